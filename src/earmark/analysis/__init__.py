"""From values to statistics."""
