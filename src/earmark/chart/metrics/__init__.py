"""The chart profile, a module for each part. Each metric is a plain function of a `Chart`.

Many charts can fit one song, so only `reconstruction` scores the match with the reference's notes.
"""

from earmark.chart.metrics import (
    difficulty,
    distance,
    form,
    lanes,
    length,
    play,
    reconstruction,
    response,
    sequence,
    timing,
)  # isort: skip

__all__ = [
    "difficulty",
    "distance",
    "form",
    "lanes",
    "length",
    "play",
    "reconstruction",
    "response",
    "sequence",
    "timing",
]
