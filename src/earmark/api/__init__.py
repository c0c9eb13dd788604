"""The functions and results that `earmark` exports."""
