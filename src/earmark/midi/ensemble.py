"""Who plays in a piece: its instruments, its melody and the rest."""

import re
from dataclasses import replace

import numpy as np

from earmark.core.arrays import Array, covered, distinct
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.core.parts import Tracks
from earmark.midi.audible import Tones, audible, tones
from earmark.midi.excerpts import Choice, part_of
from earmark.midi.piece import DRUMS, NOTE_COLUMNS, Piece
from earmark.midi.timebase import seconds

_FEWEST_ONSETS = 3
_LEAST_SHARE = 0.03
_NOTE_COUNTS_FOR = (0.25, 4)
_MELODY_NAMES = (r"\bmelo|旋律|メロ", r"\bvocal|\bvox\b|\bvoice\b|^lead$")
_TOGETHER = 0.05


@feature
def programs_played(piece: Piece) -> frozenset[int]:
    """Those with a real part: three onsets or more, and sound in 3% of the piece."""
    piece = audible(piece)
    start = seconds(piece, piece.start)
    end = start + np.clip(seconds(piece, piece.end) - start, *_NOTE_COUNTS_FOR)
    sounds = (piece.end > piece.start) | (piece.program == DRUMS)
    least = _LEAST_SHARE * covered(start, end)

    def plays(own: Array) -> bool:
        return len(distinct(piece.start[own])) >= _FEWEST_ONSETS and covered(start[own], end[own]) >= least

    return frozenset(number for number in distinct(piece.program).tolist() if plays(sounds & (piece.program == number)))


def melody_of(piece: Piece, chosen: Tracks | None) -> Tones:
    """The chosen tracks, or else those named as a melody, or else the highest line."""
    notes = tones(piece)
    if chosen:
        tracks = distinct(part_of(piece, Choice(None, None, chosen)).track).tolist()
    else:
        tracks = _named_melodies(piece) or _highest_line(notes)
    if not (kept := np.isin(notes.track, tracks)).any():
        raise Undefined("the melody's track has no notes in the part that is scored")
    return Tones(*(column[kept] for column in notes))


def _named_melodies(piece: Piece) -> list[int]:
    for pattern in _MELODY_NAMES:
        if found := [at for at, name in enumerate(piece.track_names) if re.search(pattern, name.casefold().strip())]:
            return found
    return []


def _highest_line(notes: Tones) -> list[int]:
    """Of the tracks that mostly play one note at a time, for a fifth of the piece or more."""
    heights, whole = {}, covered(notes.start, notes.end)
    order = notes.track.argsort(kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(notes.track[order])) + 1) if len(order) else ():
        start, end = notes.start[own], notes.end[own]
        if np.count_nonzero(np.diff(start) < _TOGETHER) < 0.2 * len(own) and covered(start, end) > 0.2 * whole:
            heights[int(notes.track[own[0]])] = notes.pitch[own].mean()
    if not heights:
        raise Undefined("no track is a melody: name one with --melody-track")
    return [max(heights, key=heights.__getitem__)]


def without(piece: Piece, melody: Tones) -> Piece:
    """The piece less each track that mostly plays the melody, in any octave, and less its very notes elsewhere."""
    start = seconds(piece, piece.start)

    def doubles(ours: Array, theirs: Array) -> Array:
        apart = max(start.max(initial=0), melody.start[-1]) + 1
        sung, played = np.sort(theirs * apart + melody.start), ours * apart + start
        return sung.searchsorted(played - _TOGETHER) < sung.searchsorted(played + _TOGETHER)

    in_octaves = np.bincount(piece.track, doubles(piece.pitch % 12, melody.pitch % 12))
    kept = (in_octaves < 0.8 * np.bincount(piece.track))[piece.track] & ~doubles(piece.pitch, melody.pitch)
    return replace(piece, **{name: getattr(piece, name)[kept] for name in NOTE_COLUMNS})
