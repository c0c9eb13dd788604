"""When notes start."""

import numpy as np

from earmark.core.arrays import covered, distinct, ngram_codes
from earmark.core.builtin import metric
from earmark.core.errors import Undefined, UsageError
from earmark.midi.features import pitch_classes
from earmark.midi.grid import needs_grid
from earmark.midi.piece import DRUMS, Piece, some_pitched
from earmark.midi.steps import onset_steps, steps_in
from earmark.midi.timebase import bars, onset_grid, seconds

_DRUM_STEPS = 24
_DRUM_PULSES = {"duple": 4, "triple": 3}


@metric("midi", "rhythm", unit="s", bounds=(0, None), source="Choi et al. 2026", varies_with="tempo")
def mean_ioi(piece: Piece) -> float:
    """Mean time from one onset to the next. The notes of a chord add intervals of zero."""
    onsets = some_pitched(piece).start
    if len(onsets) < 2:
        raise Undefined("fewer than 2 notes")
    first, last = seconds(piece, onsets[:: len(onsets) - 1])
    return (last - first) / (len(onsets) - 1)


@metric("midi", "rhythm", bounds=(0, 1), source="Wu and Yang 2020", unnoticed=0.02)
@needs_grid
def gs(piece: Piece) -> float:
    """Grooving similarity: over all pairs of bars, the share of 64 places that agree on having an onset."""
    some_pitched(piece)
    filled, count = onset_grid(piece, 64)
    if count < 2:
        raise Undefined("fewer than 2 bars")
    bars_with_place = np.bincount(filled & 63)
    return 1 - int(bars_with_place @ (count - bars_with_place)) / (32 * count * (count - 1))


@metric("midi", "rhythm", bounds=(0, 1), source="Dong et al. 2020; Dong et al. 2023", unnoticed=0.02)
@needs_grid
def groove_consistency(piece: Piece) -> float:
    """Over neighbouring bars, the share of steps, 12 to a quarter note, that agree on having an onset. Drums count.

    Two bars of unequal length are compared over the longer. Few onsets score high, as steady ones do.
    """
    if not len(piece.start):
        raise Undefined("no notes")
    bar, step = onset_steps(piece)
    last = max(bars(piece).count(int(piece.end.max())) - 1, int(bar[-1]))
    if not last:
        raise Undefined("fewer than 2 bars")
    # In this order, an onset that the next bar repeats is followed by the next number.
    filled = distinct(step * (last + 2) + bar)
    bar = filled % (last + 2)
    differing = np.count_nonzero(bar > 0) + np.count_nonzero(bar < last) - 2 * np.count_nonzero(np.diff(filled) == 1)
    return 1 - differing / _steps_of_neighbours(piece, last)


def _steps_of_neighbours(piece: Piece, last: int) -> int:
    """The steps of the longer of each two neighbouring bars, summed. They change only around a time signature."""
    changes = distinct(np.append(bars(piece).first[:, None] - [2, 1, 0], last).clip(0, last))
    return int(np.maximum(steps_in(piece, changes[:-1]), steps_in(piece, changes[:-1] + 1)) @ np.diff(changes))


@metric("midi", "rhythm", bounds=(0, 1), source="Dong et al. 2018; Dong et al. 2020")
@needs_grid
def drum_in_pattern_rate(piece: Piece, *, meter: str | None = None) -> float:
    """Share of drum notes that fall on sixteenths, or on triplet eighths if more do, to the nearest 24th of a quarter.

    In the plain function, `meter="duple"` or `"triple"` fixes the choice.
    """
    if meter not in (None, *_DRUM_PULSES):
        raise UsageError(f"the meter is duple or triple, not {meter!r}")
    is_drum = piece.program == DRUMS
    if not is_drum.any():
        raise Undefined("no drum notes")
    step = onset_steps(piece, _DRUM_STEPS)[1][is_drum]
    pulses = [_DRUM_PULSES[meter]] if meter else _DRUM_PULSES.values()
    return max(np.count_nonzero(step * pulse % _DRUM_STEPS == 0) for pulse in pulses) / len(step)


@metric("midi", "rhythm", bounds=(0, 1), source="Yang and Lerch 2020", misled_by="humanised")
def ngram_div(piece: Piece, *, n: int = 4) -> float:
    """Share of the 4-grams of pitch classes that are distinct, with notes ordered by onset and then pitch."""
    if len(some_pitched(piece).pitch) < n:
        raise Undefined(f"fewer than {n} notes")
    grams = ngram_codes(pitch_classes(piece), n, 12)
    return len(distinct(grams)) / len(grams)


@metric("midi", "rhythm", bounds=(0, 1), source="Dong et al. 2018", unnoticed=0.006)
@needs_grid
def ebr(piece: Piece) -> float:
    """Share of quarter-note beats, up to the last note end, that no note overlaps.

    Drums count, and a note without length fills its beat.
    """
    if not len(piece.start):
        raise Undefined("no notes")
    first = piece.start // piece.resolution
    last = np.maximum((piece.end - 1) // piece.resolution, first) + 1
    beats = int(last.max())
    return (beats - covered(first, last)) / beats


@metric(
    "midi",
    "rhythm",
    direction="lower",
    bounds=(0, 1),
    source="Choi et al. 2026",
    catches="onset_jitter,silence",
    unnoticed=0.006,
)
@needs_grid
def onset_xor(piece: Piece, ref: Piece, *, places: int = 16) -> float:
    """Share of places, 16 to a bar, where only one of the two pieces has an onset.

    The shorter piece is padded with empty bars.
    """
    (ours, our_bars), (theirs, their_bars) = onset_grid(piece, places), onset_grid(ref, places)
    if not our_bars and not their_bars:
        raise Undefined("neither piece has pitched notes")
    either = len(distinct(np.concatenate([ours, theirs])))
    return (2 * either - len(ours) - len(theirs)) / (places * max(our_bars, their_bars))
