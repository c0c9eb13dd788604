"""Pitch classes, scales and chord qualities."""

from collections.abc import Iterable

import numpy as np

from earmark.core.arrays import Array

PITCH_CLASS = np.arange(128) % 12
"""Looking a pitch up here is several times as fast as dividing it."""
QUALITIES = {
    "maj": (0, 4, 7),
    "min": (0, 3, 7),
    "aug": (0, 4, 8),
    "dim": (0, 3, 6),
    "sus4": (0, 5, 7),
    "sus2": (0, 2, 7),
    "7": (0, 4, 7, 10),
    "maj7": (0, 4, 7, 11),
    "min7": (0, 3, 7, 10),
    "minmaj7": (0, 3, 7, 11),
    "maj6": (0, 4, 7, 9),
    "min6": (0, 3, 7, 9),
    "9": (0, 2, 4, 7, 10),
    "maj9": (0, 2, 4, 7, 11),
    "min9": (0, 2, 3, 7, 10),
    "dim7": (0, 3, 6, 9),
    "hdim7": (0, 3, 6, 10),
}


def templates(shapes: Iterable[Iterable[int]]) -> Array:
    """Each shape on each root from C to B, as rows of twelve 0s and 1s; the root varies slowest."""
    on_c = np.array([[float(tone in shape) for tone in range(12)] for shape in map(set, shapes)])
    return rotations(on_c)


def rotations(on_c: Array) -> Array:
    """Rows of twelve values moved to each root; the root varies slowest."""
    moved = (np.arange(12) - np.arange(12)[:, None]) % 12
    return on_c[:, moved].transpose(1, 0, 2).reshape(-1, 12)


# A key is numbered 2 x tonic, plus 1 if minor. Minor is natural minor.
SCALES = templates([(0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10)])
