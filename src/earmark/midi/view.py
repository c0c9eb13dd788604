"""A piece as a report draws and plays it: its notes as they sound, over its bars."""

from contextlib import suppress

import numpy as np

from earmark.core import scene
from earmark.core.errors import Undefined
from earmark.midi.grid import on_grid
from earmark.midi.hearing.sounding import sounding
from earmark.midi.piece import DRUMS, Piece
from earmark.midi.timebase import bars, seconds


def scene_of(piece: Piece) -> scene.Scene:
    (start, end), is_drum, layers = sounding(piece), piece.program == DRUMS, []
    with suppress(Undefined):
        gridded = on_grid(piece)
        ruler = bars(gridded)
        count = min(ruler.count(int(gridded.end.max(initial=0))), scene.MOST_MARKS)
        layers.append(scene.lines("", seconds(gridded, ruler.ticks(np.arange(count))), True))
    columns = start, end, piece.pitch, piece.velocity, piece.program
    if is_drum.any():
        layers.append(scene.notes("Notes", *(column[~is_drum] for column in columns)))
        layers.append(scene.notes("Drums", *(column[is_drum] for column in columns)))
    else:
        layers.append(scene.notes("Notes", *columns))
    return scene.Scene(end.max(initial=0), layers, piece.origin)
