"""The notes that a listener can hear, in seconds. The controls are measured on these."""

from typing import NamedTuple

import numpy as np

from earmark.core.arrays import Array, percentile
from earmark.core.item import feature
from earmark.midi.hearing.sounding import settled, sounding
from earmark.midi.piece import Piece

_FIRST_UNPITCHED = 115
"""General MIDI's programs from the woodblock on are drums and sound effects."""
_FAINTEST = 0.1
"""Of the loud notes' velocity, which General MIDI plays 40 dB below them."""


class Tones(NamedTuple):
    """Notes with a pitch, in order of onset. The pedal holds them."""

    start: Array
    end: Array
    pitch: Array
    track: Array


def is_audible(piece: Piece) -> Array:
    loud = percentile(piece.velocity, 90) if len(piece.velocity) else 0
    return piece.velocity > _FAINTEST * loud


@feature
def tones(piece: Piece) -> Tones:
    piece = settled(piece)
    # Rounding keeps float noise, which varies with the tempo map, from deciding anything.
    start, end = (times.round(5) for times in sounding(piece))
    kept = is_audible(piece) & (piece.program < _FIRST_UNPITCHED) & (end > start)
    return Tones(start[kept], end[kept], piece.pitch[kept], piece.track[kept])
