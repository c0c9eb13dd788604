"""Results in the terminal. Each result's module has a `first_screen`, and `everything` for `--all`."""

from earmark.output.terminal.pieces import as_text, by_family, calibration, plain, problems, show, table

__all__ = ["as_text", "by_family", "calibration", "plain", "problems", "show", "table"]
