"""Faults of a generator that makes good music, but not the music that it was asked for."""

import numpy as np
from numpy.random import Generator

from earmark.core.arrays import Array
from earmark.core.builtin import corruption
from earmark.midi.corruptions.rewriting import bars_of, rebuilt, with_notes
from earmark.midi.piece import NOTE_COLUMNS, Piece, some_pitched
from earmark.midi.timebase import bars, beats


@corruption("midi", (0.4, 0.55, 1))
def wrong_key(piece: Piece, share: float, random: Generator) -> Piece:
    """That last share of the bars is in another key, 1 to 6 semitones up or down."""
    (bar, first_tick), notes = bars_of(piece), some_pitched(piece)
    steps = random.integers(1, 7) * random.choice([-1, 1])
    return with_notes(piece, notes._replace(pitch=notes.pitch + steps * (bar >= round(len(first_tick) * (1 - share)))))


@corruption("midi", (0.05, 0.08, 0.25))
def wrong_tempo(piece: Piece, most: float, random: Generator) -> Piece:
    """The tempo is off by a third of that share to all of it."""
    speed = 1 + most * random.uniform(1 / 3, 1) * random.choice([-1, 1])
    return rebuilt(piece, tempos=[(tick, quarter / speed) for tick, quarter in piece.tempos])


@corruption("midi", (0.4, 0.6, 1))
def wrong_meter(piece: Piece, share: float) -> Piece:
    """That last share of the bars each lose their last beat, drums included. The time signature stays."""
    count = len(bars_of(piece)[1])
    ends = np.ceil(bars(piece).ticks(np.arange(round(count * (1 - share)), count) + 1)).astype(np.int64)
    starts = np.ceil(beats(piece).ticks(beats(piece).locate(ends - 1)[0])).astype(np.int64)
    removed = np.append(0, (ends - starts).cumsum())
    knots, losses = np.column_stack([starts, ends]).ravel(), np.column_stack([removed[:-1], removed[1:]]).ravel()

    def closed_up(ticks: Array) -> Array:
        return ticks - np.rint(np.interp(ticks, knots, losses)).astype(np.int64)

    kept = knots.searchsorted(piece.start, side="right") % 2 == 0
    notes = {name: getattr(piece, name)[kept] for name in NOTE_COLUMNS}
    pedals = np.column_stack([closed_up(piece.pedals[:, :2]), piece.pedals[:, 2]])
    return rebuilt(piece, **notes | {name: closed_up(notes[name]) for name in ("start", "end")}, pedals=pedals)
