"""The chart profile, a module for each part. Each metric is a plain function of a `Chart`.

Many charts can fit one song, so only `reconstruction` scores the match with the reference's notes.
"""

from earmark.chart.metrics import play, timing, sequence, form, distance, difficulty, length, response, reconstruction  # isort: skip

__all__ = ["difficulty", "distance", "form", "length", "play", "reconstruction", "response", "sequence", "timing"]
