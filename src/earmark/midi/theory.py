"""Pitch classes, scales and chord qualities."""

import re
from collections.abc import Iterable

import numpy as np

from earmark.core.arrays import Array
from earmark.core.errors import UsageError

ROOTS = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")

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


def key_number(root: int, mode: str) -> int:
    return 2 * root + (mode == "minor")


def parse_key(name: str) -> int:
    """The number of a key such as "F# minor", "Bb", "Am" or "D:maj"."""
    match = re.fullmatch(r"([A-Ga-g])([#b]?)[ :_-]*(m|(?i:maj|major|min|minor))?", str(name).strip())
    if not match:
        raise UsageError(f"{name!r} is not a key; write it like 'C major' or 'F# minor'")
    letter, accidental, mode = match.groups("major")
    root = (ROOTS.index(letter.upper()) + {"#": 1, "b": -1, "": 0}[accidental]) % 12
    return key_number(root, "major" if mode.lower().startswith("maj") else "minor")
