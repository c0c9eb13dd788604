"""Each bar against the reference's bar of the same number, after FIGARO.

The bars run to the reference's last onset. One in which only one piece starts notes is a miss, and one in which
neither does is left out, so that silence earns nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from earmark.core.arrays import Array, count_table, distinct
from earmark.core.builtin import metric
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.midi.chords import dp, vocabulary
from earmark.midi.grid import needs_grid, on_grid
from earmark.midi.piece import DRUMS, Piece
from earmark.midi.steps import onset_steps, quarters_in, steps_in
from earmark.midi.theory import PITCH_CLASS
from earmark.midi.timebase import bars, beats

MAX_BARS = 50_000
MAX_STEPS = 48 * MAX_BARS
LEAST_DEVIATION = 0.01

_QUALITIES = frozenset({"maj", "min", "dim", "aug", "7", "maj7", "min7"})
_ROOT_POSITION = np.array([vocabulary.LABELS.index(label.partition("/")[0]) for label in vocabulary.LABELS])

_aligned = partial(metric, "midi", "aligned", direction="higher", bounds=(0, 1), source="von Rütte et al. 2023")
_on_request = partial(_aligned, on_request=True)


class _Side(NamedTuple):
    """One piece of a pair: the bars that are compared, the indices of its notes in them, and each note's row."""

    piece: Piece
    bars: Array
    notes: Array
    row: Array

    def counts(self, column: Array, width: int) -> Array:
        """A row for each bar, from a column for each note of the piece."""
        return count_table(self.row, column[self.notes], (len(self.bars), width))

    def sums(self, values: Array | None = None) -> Array:
        """The sum of `values` in each bar, or its number of notes."""
        return np.bincount(self.row, values, len(self.bars))


@_aligned(catches="wrong_notes,reharmonised_bars,bar_shuffle,stopping_early")
@needs_grid
def bar_chroma(piece: Piece, ref: Piece) -> float:
    """Mean cosine between each bar's onset counts by pitch class and those of the same bar of the reference.

    As in the whole family, a bar that only one of the two plays in scores 0, and a bar that neither plays in, or that
    comes after the reference's last, is left out.
    """
    return _mean_cosine(*(side.counts(PITCH_CLASS[side.piece.pitch], 12) for side in _sides(piece, ref, drums=False)))


@_aligned(catches="onset_jitter,silence,stopping_early")
@needs_grid
def bar_groove(piece: Piece, ref: Piece) -> float:
    """`bar_chroma` on onset counts in 12 steps a quarter note, smoothed with the weights 1, 4, 1. Drums count."""
    sides = _sides(piece, ref, drums=True)
    steps = np.maximum(*(steps_in(side.piece, side.bars) for side in sides))
    width = int(steps.max())
    if width * len(steps) > MAX_STEPS:
        raise Undefined(f"the bars with notes have more than {MAX_STEPS:,} steps")
    in_bar = np.arange(width) < steps[:, None]
    return _mean_cosine(*(in_bar * _smoothed(side.counts(onset_steps(side.piece)[1], width)) for side in sides))


@_on_request(catches="random_instruments")
@needs_grid
def bar_instrument_f1(piece: Piece, ref: Piece) -> float:
    """Mean F1 between the programs that start a note in each bar and the reference's. Drums are one instrument."""
    return _mean_f1(*(side.counts(side.piece.program, DRUMS + 1) > 0 for side in _sides(piece, ref, drums=True)))


@_on_request(seconds=0.002, catches="reharmonised_bars")
@needs_grid
def bar_chord_f1(piece: Piece, ref: Piece) -> float:
    """Mean F1 between the chords of each bar and the reference's, by root and quality.

    The `dp` recogniser chooses among major, minor, diminished, augmented and the three common sevenths.
    """
    return _mean_f1(*map(_chords_present, _sides(piece, ref, drums=False)))


@_on_request(catches="stopping_early")
def bar_meter_accuracy(piece: Piece, ref: Piece) -> float:
    """Share of bars with the time signature of the reference's bar. 3/4 and 6/8 differ.

    Each piece is on its own grid, since on the reference's it would have the reference's meter.
    """
    ref = on_grid(ref)
    try:
        piece = on_grid(piece)
    except Undefined:
        return 0.0
    ours, theirs = _sides(piece, ref, drums=True)
    return ((_meters(ours) == _meters(theirs)).all(axis=1) & (ours.sums() > 0) & (theirs.sums() > 0)).mean()


@_on_request(catches="thinned_voices")
@needs_grid
def bar_pitch_overlap(piece: Piece, ref: Piece) -> float:
    """Mean area shared by Gaussians fitted to the pitches of each bar and of the reference's.

    A standard deviation is at least 0.01, so two bars that each hold one value score 0 unless it is the same.
    """
    return _mean_overlap(piece, ref, lambda side: side.pitch)


@_on_request(catches="silence")
@needs_grid
def bar_velocity_overlap(piece: Piece, ref: Piece) -> float:
    """`bar_pitch_overlap` on velocities."""
    return _mean_overlap(piece, ref, lambda side: side.velocity)


@_on_request(catches="stretched_lengths")
@needs_grid
def bar_length_overlap(piece: Piece, ref: Piece) -> float:
    """`bar_pitch_overlap` on note lengths in quarter notes."""
    return _mean_overlap(piece, ref, lambda side: (side.end - side.start) / side.resolution)


@_on_request(direction="lower", catches="dropped_notes")
@needs_grid
def bar_density_error(piece: Piece, ref: Piece) -> float:
    """Root mean square error of the bars' notes a quarter, over the reference's mean. Drums count.

    It is at most 1, so that playing nothing is never better than playing too much.
    """
    ours, theirs = (side.sums() / quarters_in(side.piece, side.bars) for side in _sides(piece, ref, drums=True))
    return min(np.sqrt(np.mean((ours - theirs) ** 2)) / theirs.mean(), 1.0)


@feature
def _sides(piece: Piece, ref: Piece, *, drums: bool) -> tuple[_Side, _Side]:
    if not (drums and len(ref.start)) and (ref.program == DRUMS).all():
        raise Undefined("the reference has no notes" if drums else "the reference has no pitched notes")
    last = onset_steps(ref)[0][-1]
    found = []
    for side in (piece, ref):
        bar = onset_steps(side)[0]
        notes = np.flatnonzero(bar <= last if drums else (bar <= last) & (side.program != DRUMS))
        found.append((side, notes, bar[notes]))
    compared = distinct(np.concatenate([bar for _, _, bar in found]))
    if len(compared) > MAX_BARS:
        raise Undefined(f"more than {MAX_BARS:,} bars have notes")
    ours, theirs = (_Side(side, compared, notes, compared.searchsorted(bar)) for side, notes, bar in found)
    return ours, theirs


def _mean_cosine(ours: Array, theirs: Array) -> float:
    """Of rows of counts, so the product of two rows' squares is 0 or at least 1."""
    ours, theirs = ours.astype(float), theirs.astype(float)
    squares = np.vecdot(ours, ours) * np.vecdot(theirs, theirs)
    return min((np.vecdot(ours, theirs) / np.sqrt(np.maximum(squares, 1))).sum() / len(ours), 1.0)


def _mean_f1(ours: Array, theirs: Array) -> float:
    return (2 * (ours & theirs).sum(axis=1) / (ours.sum(axis=1) + theirs.sum(axis=1))).mean()


def _smoothed(counts: Array) -> Array:
    smooth = 4 * counts
    smooth[:, 1:] += counts[:, :-1]
    smooth[:, :-1] += counts[:, 1:]
    return smooth


def _meters(side: _Side) -> Array:
    return np.array(side.piece.meters)[bars(side.piece).run_of(side.bars), 1:]


def _chords_present(side: _Side) -> Array:
    """Which chords each bar has. A bar with notes and no chord has the label for that, and an empty bar has none."""
    chords = _ROOT_POSITION[dp.frame_chords(side.piece, _QUALITIES)]
    ticks = np.ceil(beats(side.piece).ticks(np.arange(len(chords)) / 2)).astype(np.int64)
    bar = bars(side.piece).locate(ticks)[0]
    compared = np.isin(bar, side.bars)
    present = np.zeros((len(side.bars), len(vocabulary.LABELS)), dtype=bool)
    present[side.bars.searchsorted(bar[compared]), chords[compared]] = True
    present[:, vocabulary.NO_CHORD] = False
    present[:, vocabulary.NO_CHORD] = ~present.any(axis=1)
    return present & (side.sums() > 0)[:, None]


def _mean_overlap(piece: Piece, ref: Piece, values_of: Callable[[Piece], Array]) -> float:
    ours, theirs = _sides(piece, ref, drums=False)
    shared = gaussian_overlap(*_gaussians(ours, values_of(piece)), *_gaussians(theirs, values_of(ref)))
    return (shared * (ours.sums() > 0) * (theirs.sums() > 0)).mean()


def _gaussians(side: _Side, values: Array) -> tuple[Array, Array]:
    """Each bar's mean and standard deviation."""
    values, count = values[side.notes], side.sums().clip(min=1)
    mean = side.sums(values) / count
    return mean, np.sqrt(side.sums((values - mean[side.row]) ** 2) / count).clip(min=LEAST_DEVIATION)


def gaussian_overlap(mean: Array, deviation: Array, other_mean: Array, other_deviation: Array) -> Array:
    """The area under the lower of two normal densities."""
    from scipy.special import ndtr

    # In units of the narrower, they are N(0, 1) and N(gap, ratio²), and the narrower is on top from `low` to `high`.
    narrow = np.minimum(deviation, other_deviation)
    gap, ratio = np.abs(mean - other_mean) / narrow, np.maximum(deviation, other_deviation) / narrow
    reach = gap + ratio * np.sqrt(gap**2 + 2 * (ratio**2 - 1) * np.log(ratio))
    with np.errstate(divide="ignore", invalid="ignore"):  # With equal deviations they cross once, or are the same.
        low, high = -reach / (ratio**2 - 1), (gap**2 + 2 * ratio**2 * np.log(ratio)) / reach
    excess = ndtr(high) - ndtr(low) - (ndtr((high - gap) / ratio) - ndtr((low - gap) / ratio))
    return np.where(reach > 0, 1 - excess, 1.0).clip(0, 1)
