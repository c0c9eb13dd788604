"""The notes that a listener can hear, in seconds. The controls are measured on these."""

from dataclasses import replace
from typing import Literal, NamedTuple

from earmark.core.arrays import Array, percentile
from earmark.core.item import feature
from earmark.midi.hearing.sounding import settled, sounding
from earmark.midi.piece import NOTE_COLUMNS, Piece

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


def audible(piece: Piece) -> Piece:
    """The piece without the notes that are too faint to hear."""
    return _without_faint_notes(piece) or piece


@feature
def _without_faint_notes(piece: Piece) -> Piece | Literal[False]:
    """False if there are none, so that no piece holds itself."""
    kept = piece.velocity > _FAINTEST * (percentile(piece.velocity, 90) if len(piece.velocity) else 0)
    return not kept.all() and replace(piece, **{name: getattr(piece, name)[kept] for name in NOTE_COLUMNS})


@feature
def tones(piece: Piece) -> Tones:
    piece = settled(audible(piece))
    # Rounding keeps float noise, which varies with the tempo map, from deciding anything.
    start, end = ((times + 1e-9).round(5) for times in sounding(piece))
    kept = (piece.program < _FIRST_UNPITCHED) & (end > start)
    return Tones(start[kept], end[kept], piece.pitch[kept], piece.track[kept])
