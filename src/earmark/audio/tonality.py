"""The key that some chords are in."""

from functools import cache

import numpy as np

from earmark.controls.chords import Chords, triads
from earmark.controls.harte import NO_CHORD, OTHER, triad_of
from earmark.core.arrays import Array

# Rough shares of time that songs in C major, and in C minor, give each chord. They come from theory, not from a fit.
_SHARES = (
    {"C": 300, "F": 190, "G": 190, "A:min": 120, "D:min": 80, "E:min": 60}
    | {"Bb": 15, "D": 12, "E": 12, "F:min": 12, "A": 8},
    {"C:min": 330, "Ab": 160, "Bb": 130, "F:min": 110, "Eb": 80, "G": 80, "G:min": 60, "F": 15, "C": 8},
)
_OTHER_SHARE = 4


def triad_seconds(chords: Chords) -> Array:
    """The time in each of the 24 major and minor chords."""
    named = triads(chords) != OTHER
    return np.bincount(triads(chords)[named], (chords.end - chords.start)[named], NO_CHORD)[:NO_CHORD]


def key_of(chords: Chords) -> int | None:
    """The key under which the time in each chord is likeliest. None without a major or minor chord."""
    seconds = triad_seconds(chords)
    return int((_log_shares() @ seconds).argmax()) if seconds.any() else None


@cache
def _log_shares() -> Array:
    """A row for each key, and a column for each chord."""
    on_c = np.full((2, NO_CHORD), float(_OTHER_SHARE))
    for row, shares in zip(on_c, _SHARES, strict=True):
        row[list(map(triad_of, shares))] = list(shares.values())
    on_c = np.log(on_c / on_c.sum(axis=1, keepdims=True))
    return np.concatenate([np.roll(on_c, 2 * tonic, axis=1) for tonic in range(12)])
