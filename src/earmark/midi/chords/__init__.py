"""Chord recognition: `learnt` goes by onsets in seconds, `dp` labels half beats, and `viterbi` labels bars."""

from typing import Any, NamedTuple

import numpy as np

from earmark.core.arrays import Array, run_starts
from earmark.core.errors import UsageError
from earmark.midi.chords import dp, learnt, viterbi, vocabulary
from earmark.midi.grid import on_grid
from earmark.midi.options import RECOGNISER
from earmark.midi.piece import Piece, last_end
from earmark.midi.readers import read
from earmark.midi.timebase import bars, beats, seconds

__all__ = ["Chord", "chords_by_step", "dp", "learnt", "recognize_chords", "viterbi", "vocabulary"]


class Chord(NamedTuple):
    """A Harte label, or N for no chord, and its span in seconds."""

    start: float
    end: float
    label: str


def chords_by_step(piece: Piece, method: str) -> Array:
    """The chord at the start of each beat ("dp") or of each bar ("viterbi"), as vocabulary indices."""
    return dp.frame_chords(piece)[::2] if method == "dp" else viterbi.bar_chords(piece)


def recognize_chords(
    source: Any, *, method: str | None = None, qualities: str | None = None, grid: str | None = None
) -> list[Chord]:
    """The chords of a piece, from time 0 to the end of its last pitched note, or of that note's beat or bar.

    method: "learnt", "dp" or "viterbi". The default is "learnt", or "dp" if there are `qualities`.
    qualities: a smaller vocabulary for "dp", such as "maj,min".
    grid: as for the metrics. "dp" and "viterbi" raise `Undefined` if the beats must be found and there is no pulse.
    """
    method = RECOGNISER.checked(method or ("dp" if qualities else RECOGNISER.default))
    if qualities and method != "dp":
        raise UsageError("only the dp method takes qualities")
    if grid and method == "learnt":
        raise UsageError("the learnt method uses no grid; choose dp or viterbi")
    piece = read(source, grid=grid or "auto")
    if method == "learnt":
        heard = learnt.heard_chords(piece)
        return list(map(Chord, heard.start.tolist(), heard.end.tolist(), heard.labels))
    if not last_end(piece):
        return []
    piece = on_grid(piece)
    if method == "dp":
        allowed = frozenset(qualities.replace(",", " ").split()) if qualities else None
        chords, ruler, step = dp.frame_chords(piece, allowed), beats(piece), 0.5
    else:
        chords, ruler, step = viterbi.bar_chords(piece), bars(piece), 1.0
    changes = run_starts(chords).nonzero()[0]
    times = seconds(piece, ruler.ticks(step * np.append(changes, len(chords)))).tolist()
    return [Chord(times[i], times[i + 1], vocabulary.LABELS[chord]) for i, chord in enumerate(chords[changes])]
