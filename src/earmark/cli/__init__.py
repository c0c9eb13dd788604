"""The command line: a thin layer over `earmark.api`."""
