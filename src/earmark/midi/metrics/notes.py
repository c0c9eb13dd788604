"""Note-for-note agreement with a reference."""

from functools import partial

import numpy as np

from earmark.core.arrays import Array, expand_ranges, run_starts
from earmark.core.builtin import metric
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.midi.grid import needs_grid
from earmark.midi.matching import largest_matching
from earmark.midi.piece import DRUMS, Piece, pitched
from earmark.midi.timebase import nearest_sixteenth, seconds

MAX_CANDIDATES = 5_000_000

_agreement = partial(metric, "midi", "notes", direction="higher", bounds=(0, 1))
_in_sixteenths = partial(_agreement, source="Ou et al. 2024")
_in_seconds = partial(_agreement, source="Raffel et al. 2014", varies_with="tempo")


@_in_sixteenths(
    catches="wrong_notes,dropped_notes,bar_shuffle,bar_loop,one_note,looped_start,reversed_bars", unnoticed=0.006
)
@needs_grid
def note_f1(piece: Piece, ref: Piece) -> float:
    """F1 of notes matched one-to-one on nearest sixteenth and pitch. Drums count, and match only drums."""
    return _f1(*(_sixteenth_and_pitch(side) | (side.program == DRUMS) for side in (piece, ref)))


@_in_sixteenths(catches="thinned_voices", unnoticed=0.006)
@needs_grid
def notei_f1(piece: Piece, ref: Piece) -> float:
    """`note_f1` with the program matched too."""
    return _f1(*(_sixteenth_and_pitch(side) | side.program for side in (piece, ref)))


@_in_seconds(catches="onset_jitter")
def note_overlap(piece: Piece, ref: Piece, *, onset_tolerance: float = 0.05, offset_ratio: float | None = 0.2) -> float:
    """Mean intersection over union, in seconds, of the matched notes.

    Notes of positive length match one-to-one on pitch, onsets within 50 ms, and offsets within
    50 ms or 20% of the reference note. One match alone scores 1: read it with `note_overlap_matched`.
    """
    ours, theirs = _matched_spans(piece, ref, onset_tolerance, offset_ratio)
    if not ours.size:
        return 0.0
    inner, outer = np.minimum(ours, theirs), np.maximum(ours, theirs)
    return max(((inner[1] - outer[0]) / (outer[1] - inner[0])).mean(), 0.0)


@_in_seconds(catches="stretched_lengths")
def note_overlap_matched(piece: Piece, ref: Piece) -> float:
    """Share of both pieces' notes that `note_overlap` matched."""
    ours, _ = _matched_spans(piece, ref, 0.05, 0.2)
    return 2 * ours.shape[1] / (len(_timed_notes(piece)[0]) + len(_timed_notes(ref)[0]))


@feature
def _sixteenth_and_pitch(piece: Piece) -> Array:
    """One number for each note, whose lowest 8 bits are left free for its program."""
    return (nearest_sixteenth(piece.start, piece.resolution) << 7 | piece.pitch) << 8


def _f1(ours: Array, theirs: Array) -> float:
    if not len(ours) and not len(theirs):
        raise Undefined("neither piece has notes")
    tagged = np.sort(np.concatenate([ours << 1, theirs << 1 | 1]))
    # Within each run of equal notes, the side with fewer sets the number of matches.
    excess = np.add.reduceat(2 * (tagged & 1) - 1, run_starts(tagged >> 1).nonzero()[0])
    return (len(tagged) - int(np.abs(excess).sum())) / len(tagged)


@feature
def _timed_notes(piece: Piece) -> tuple[Array, Array]:
    """Pitches, and (start, end) rows in seconds, of the notes that have a length; by pitch, then onset."""
    notes = pitched(piece)
    order = notes.pitch.astype(np.uint8).argsort(kind="stable")
    order = order[(notes.end > notes.start)[order]]
    return notes.pitch[order], seconds(piece, np.array([notes.start[order], notes.end[order]]))


@feature
def _matched_spans(piece: Piece, ref: Piece, tolerance: float, offset_ratio: float | None) -> tuple[Array, Array]:
    (our_pitch, ours), (their_pitch, theirs) = _timed_notes(piece), _timed_notes(ref)
    if not ours.size and not theirs.size:
        raise Undefined("neither piece has pitched notes")
    # Each pitch gets its own stretch of one axis, so one search finds every near onset.
    lane = max(ours.max(initial=0), theirs.max(initial=0)) + 2 * tolerance + 1
    our_axis, their_axis, reach = our_pitch * lane + ours[0], their_pitch * lane + theirs[0], tolerance + 1e-3
    low, high = our_axis.searchsorted(their_axis - reach), our_axis.searchsorted(their_axis + reach)
    if (high - low).sum() > MAX_CANDIDATES:
        raise Undefined(f"notes are stacked so densely that over {MAX_CANDIDATES:,} pairs could match")
    their_index, our_index = expand_ranges(low, high)
    distance = np.abs(ours.take(our_index, axis=1) - theirs.take(their_index, axis=1)).round(4)
    fits = distance[0] <= tolerance
    if offset_ratio is not None:
        allowed = np.maximum(offset_ratio * (theirs[1] - theirs[0]), 0.05)
        # The margin keeps float noise from deciding a distance that equals the tolerance.
        fits &= distance[1] <= allowed[their_index] + 1e-9
    their_index, our_index = largest_matching(their_index[fits], our_index[fits])
    return ours.take(our_index, axis=1), theirs.take(their_index, axis=1)
