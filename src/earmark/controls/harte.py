"""Chord labels in the syntax of Harte, Sandler, Abdallah and Gómez (2005), such as "F#:min7/b3"."""

import re
from functools import lru_cache
from typing import NamedTuple

from earmark.core.errors import InputError

_SHORTHANDS = {
    "maj": "1,3,5",
    "min": "1,b3,5",
    "aug": "1,3,#5",
    "dim": "1,b3,b5",
    "sus4": "1,4,5",
    "sus2": "1,2,5",
    "maj6": "1,3,5,6",
    "min6": "1,b3,5,6",
    "dim7": "1,b3,b5,bb7",
    "hdim7": "1,b3,b5,b7",
    "minmaj7": "1,b3,5,7",
    "aug7": "1,3,#5,b7",
    "1": "1",
    "5": "1,5",
}
# Degrees beyond the octave decide nothing here, so an extended chord is its seventh.
_SHORTHANDS |= {
    f"{family}{top}": degrees
    for family, degrees in {"": "1,3,5,b7", "maj": "1,3,5,7", "min": "1,b3,5,b7"}.items()
    for top in (7, 9, 11, 13)
}
_SCALE = (0, 2, 4, 5, 7, 9, 11, 12, 14, 16, 17, 19, 21)
_DEGREE = r"[b#]*(?:1[0-3]|[1-9])"
_LABEL = re.compile(rf"([a-g])([b#]*)(?::(?=[\w(])(\w*)(?:\((\*?{_DEGREE}(?:,\*?{_DEGREE})*)\))?)?(?:/({_DEGREE}))?")
_TRIADS = (frozenset({0, 4, 7}), frozenset({0, 3, 7}))

NO_CHORD, OTHER = 24, -1


class Harmony(NamedTuple):
    """A root from C, and the semitones above it that sound, the bass included."""

    root: int
    tones: frozenset[int]


def parse_label(label: str) -> Harmony | None:
    """None for N, no chord, and for X, an unknown one."""
    if (text := label.lower().replace("♯", "#").replace("♭", "b")) in ("n", "x"):
        return None
    if not (match := _LABEL.fullmatch(text)) or (match[3] and match[3] not in _SHORTHANDS):
        raise InputError(f"{label[:40]!r} is not a Harte chord label, such as C:maj, F#:min7 or N")
    letter, accidentals, shorthand, changes, bass = match.groups("")
    tones = {0, *map(_semitones, _SHORTHANDS[shorthand or ("1" if changes else "maj")].split(","))}
    added = {_semitones(degree) for degree in changes.split(",") if degree and degree[0] != "*"}
    removed = {_semitones(degree[1:]) for degree in changes.split(",") if degree[:1] == "*"}
    tones = {tone % 12 for tone in (tones | added) - removed if tone < 12} | {_semitones(bass or "1") % 12}
    return Harmony((_SCALE["cdefgab".index(letter)] + _shift(accidentals)) % 12, frozenset(tones))


@lru_cache(maxsize=4096)
def triad_of(label: str) -> int:
    """2 x root, plus 1 if minor, for a label whose tones up to the fifth are such a triad. Else NO_CHORD or OTHER."""
    if (harmony := parse_label(label)) is None:
        return NO_CHORD if label.upper() == "N" else OTHER
    low = frozenset(tone for tone in harmony.tones if tone <= 7)
    return 2 * harmony.root + _TRIADS.index(low) if low in _TRIADS else OTHER


def _semitones(degree: str) -> int:
    return _SCALE[int(degree.lstrip("b#")) - 1] + _shift(degree)


def _shift(text: str) -> int:
    return text.count("#") - text.count("b")
