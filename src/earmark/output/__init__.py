"""From results to text, tables and pages."""
