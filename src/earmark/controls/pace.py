"""Tempo and meter, as they are asked for."""

import re
from typing import NamedTuple

from earmark.core.errors import InputError

TEMPO_TOLERANCE = 0.04
OCTAVES = (1, 2, 3, 1 / 2, 1 / 3)
_TEMPOS = (10, 1000)


class Meter(NamedTuple):
    numerator: int
    denominator: int


def parse_tempo(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:[.,]\d*)?(?:e\+?\d\d?)?)\s*(?:bpm)?", text.strip(), re.IGNORECASE)
    if not match or not _TEMPOS[0] <= (tempo := float(match[1].replace(",", "."))) <= _TEMPOS[1]:
        raise InputError(f"{text!r} is not a tempo; give beats a minute, from {_TEMPOS[0]} to {_TEMPOS[1]}")
    return tempo


def parse_meter(text: str) -> Meter:
    """From "3/4" or "[6, 8]". A lone number counts quarter notes."""
    match = re.fullmatch(r"[\[(]?([1-9]\d?)(?:\.0|\s*[/:,]\s*(1|2|4|8|16|32|64))?[\])]?", text.strip())
    if not match:
        hint = (
            "; a spreadsheet may have taken it for a date" if re.search(r"\d\d+[-./]|[-. ][A-Z][a-z]{2}", text) else ""
        )
        raise InputError(f"{text!r} is not a meter such as 3/4{hint}")
    return Meter(int(match[1]), int(match[2] or 4))


def is_at_tempo(found: float, wanted: float, multiples: tuple[float, ...] = (1,)) -> bool:
    """Whether a tempo is within 4% of any of those multiples of the wanted one."""
    return any(abs(found / (wanted * multiple) - 1) <= TEMPO_TOLERANCE + 1e-9 for multiple in multiples)
