"""Results as one offline page, and as SVG figures."""

from earmark.output.html.pages import figures, page

__all__ = ["figures", "page"]
