"""Onsets as steps of their bars, at a number of steps a quarter note that does not depend on the file's ticks."""

import numpy as np

from earmark.core.arrays import Array
from earmark.core.item import feature
from earmark.midi.piece import Piece
from earmark.midi.timebase import bars

STEPS_A_QUARTER = 12
"""The fewest that hold both sixteenths and triplets. FIGARO and MMT use as many."""


@feature
def onset_steps(piece: Piece, steps_a_quarter: int = STEPS_A_QUARTER) -> tuple[Array, Array]:
    """The bar and the nearest step of every note, drums included. A note just before a bar line is in the next bar."""
    ruler = bars(piece)
    bar, offset, length = ruler.locate(piece.start)
    quarter = ruler.scale * piece.resolution
    step = (2 * steps_a_quarter * offset + quarter) // (2 * quarter)
    early = step * quarter >= steps_a_quarter * length
    step[early] = 0
    return bar + early, step


def quarters_in(piece: Piece, bar: Array) -> Array:
    """The length of each of these bars."""
    ruler = bars(piece)
    if len(ruler.begin) == 1:
        return np.full(len(bar), ruler.length[0] / (ruler.scale * piece.resolution))
    return (ruler.ticks(bar + 1) - ruler.ticks(bar)) / piece.resolution


def steps_in(piece: Piece, bar: Array) -> Array:
    """How many steps start in each of these bars."""
    return np.ceil(STEPS_A_QUARTER * quarters_in(piece, bar) - 1e-9).astype(np.int64)
