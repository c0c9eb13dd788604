"""The chart profile, a module for each part. Each metric is a plain function of a `Chart`.

Many charts can fit one song, so only `reconstruction` looks at the reference's notes.
"""

from earmark.chart.metrics import timing, lanes, sequence, form, distance, difficulty, length, response, reconstruction  # isort: skip

__all__ = ["difficulty", "distance", "form", "lanes", "length", "reconstruction", "response", "sequence", "timing"]
