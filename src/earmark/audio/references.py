"""The reference side of an audio pair: a clip, or controls from arrays, an .npz file, a list of beats or MIDI."""

import io
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from earmark.audio.beat_lists import read_beat_list
from earmark.audio.chords import chords_of
from earmark.audio.clip import MAX_SECONDS, Clip
from earmark.audio.controls import Controls, Curve
from earmark.audio.features import FRAME_RATE, NO_CLASS
from earmark.audio.readers import read
from earmark.audio.recognising import is_sound
from earmark.controls.chords import Chords
from earmark.core.arrays import range_minimum
from earmark.core.errors import InputError, Undefined
from earmark.core.files import check_size, read_bytes
from earmark.core.item import feature
from earmark.core.parts import Window
from earmark.core.text import decode
from earmark.midi.kind import Midi

_MAX_BYTES = 2**28
_MAX_BEATS = 1_000_000


def read_reference(source: Any, sample_rate: int | None = None) -> Clip | Controls:
    if isinstance(source, Controls):
        return source
    if isinstance(source, Mapping) and "pitch" not in source:
        return Controls.from_arrays(**source)
    suffix = Path(source).suffix.lower() if isinstance(source, str | os.PathLike) else None
    if suffix == ".npz":
        return _from_npz(read_bytes(source, _MAX_BYTES))
    if suffix == ".npy":
        raise InputError("an .npy file does not say which control it is; save it with np.savez(file, melody=...)")
    if suffix == ".beats":
        return read_beat_list(decode(read_bytes(source, _MAX_BYTES)))
    if suffix in Midi.suffixes or (suffix is None and not hasattr(source, "__array__") and not is_sound(source)):
        return from_midi(source)
    return read(source, sample_rate)


def from_midi(source: Any) -> Controls:
    """The class of the highest sounding pitch as the melody, and the notated beats and bars."""
    from earmark.midi import readers, timebase
    from earmark.midi.piece import pitched

    piece = readers.read(source)
    if not len(piece.start):
        raise InputError("the MIDI control has no notes")
    try:
        last = int(piece.end.max())
        seconds = float(timebase.seconds(piece, np.array([last]))[0])
        rulers = timebase.beats(piece), timebase.bars(piece)
    except Undefined as reason:
        raise InputError(str(reason)) from reason
    if seconds > MAX_SECONDS or rulers[0].count(last) > _MAX_BEATS:
        raise InputError(f"too long: the limits are {MAX_SECONDS // 3600} hours and {_MAX_BEATS:,} beats")
    beats, downbeats = (timebase.seconds(piece, ruler.ticks(np.arange(ruler.count(last)))) for ruler in rulers)
    notes = pitched(piece)
    first, stop = (np.ceil(timebase.seconds(piece, ticks) * FRAME_RATE).astype(np.int64) for ticks in notes[:2])
    below_top = range_minimum(first, stop, 127 - notes.pitch, int(seconds * FRAME_RATE) + 1).astype(np.int64)
    melody = Curve.whole(np.where(below_top < 128, (127 - below_top) % 12, NO_CLASS))
    return Controls(melody=melody, beats=beats, downbeats=downbeats, seconds=seconds, piece=piece)


@feature
def chords_in(ref: Clip | Controls) -> Chords:
    """A reference's chords, from its sound or its notes."""
    from earmark.midi.chords import recognize_chords

    if isinstance(ref, Clip):
        return chords_of(ref)
    if ref.piece is None:
        raise Undefined("the reference has neither sound nor notes to take chords and a key from")
    return Chords.of(recognize_chords(ref.piece)).within(ref.window or Window())


def _from_npz(data: bytes) -> Controls:
    try:
        check_size(sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()), _MAX_BYTES)
        arrays = dict(np.load(io.BytesIO(data)))
    except InputError:
        raise
    except (ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError("not an .npz file of plain arrays, or a damaged one") from error
    return Controls.from_arrays(**arrays)
