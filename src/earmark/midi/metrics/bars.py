"""How well each bar is matched by some bar of the reference."""

from collections.abc import Callable

import numpy as np

from earmark.core.arrays import Array, unit_rows
from earmark.core.builtin import metric
from earmark.core.errors import Undefined
from earmark.midi.features import classes_by_bar, counts_by_bar
from earmark.midi.grid import needs_grid
from earmark.midi.piece import Piece, reference_notes
from earmark.midi.timebase import bar_count, onsets_in_bars

MAX_FILLED_BARS = 50_000


@metric("midi", "bars", direction="higher", bounds=(0, 1), source="Wu and Yang 2023", catches="wrong_notes")
@needs_grid
def sim_chr(piece: Piece, ref: Piece) -> float:
    """Mean over bars of the best cosine with any reference bar, on onset counts by pitch class.

    An empty bar counts as uniform.
    """
    return _mean_best_cosine(piece, ref, classes_by_bar)


@metric("midi", "bars", direction="higher", bounds=(0, 1), source="Wu and Yang 2023", catches="onset_jitter")
@needs_grid
def sim_grv(piece: Piece, ref: Piece) -> float:
    """`sim_chr` on onset counts in 48 places a bar."""
    return _mean_best_cosine(piece, ref, _places_by_bar)


def _places_by_bar(piece: Piece) -> Array:
    _, offset, length = onsets_in_bars(piece)
    return counts_by_bar(piece, 48 * offset // length, 48)


def _mean_best_cosine(piece: Piece, ref: Piece, counts_of: Callable[[Piece], Array]) -> float:
    reference_notes(ref)
    (ours, empty), (theirs, _) = _directions(piece, counts_of), _directions(ref, counts_of)
    best = np.concatenate([(theirs @ ours[at : at + 128].T).max(axis=0) for at in range(0, len(ours), 128)])
    return min((best.sum() + best[-1] * max(empty - 1, 0)) / bar_count(piece), 1.0)


def _directions(piece: Piece, counts_of: Callable[[Piece], Array]) -> tuple[Array, int]:
    """A unit row for each bar with onsets, one last row for all the empty ones, and their number."""
    counts = counts_of(piece)
    if len(counts) > MAX_FILLED_BARS:
        raise Undefined(f"more than {MAX_FILLED_BARS:,} bars have notes")
    empty = bar_count(piece) - len(counts)
    return unit_rows(np.vstack([counts, np.ones(counts.shape[1])]) if empty else counts), empty
