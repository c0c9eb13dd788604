"""A `Piece` from whatever holds MIDI: a path, bytes, note arrays or another library's object."""

import io
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from earmark.core.arrays import Array
from earmark.core.errors import InputError
from earmark.core.files import read_bytes
from earmark.midi import smf
from earmark.midi.piece import DRUMS, Piece


def read(source: Any) -> Piece:
    """Read a path, bytes, notes, or a symusic, pretty_midi or miditoolkit object.

    Notes are an array with the columns start, end and pitch, at 480 ticks a quarter, or a mapping
    or structured array with the arguments of `Piece.from_notes`.
    """
    if isinstance(source, Piece):
        return source
    if isinstance(source, str | os.PathLike):
        return smf.parse(read_bytes(source, smf.MAX_BYTES))
    if isinstance(source, bytes | bytearray | memoryview):
        return smf.parse(bytes(source))
    if isinstance(source, io.BufferedIOBase):
        return smf.parse(source.read(smf.MAX_BYTES + 1))
    if isinstance(source, Mapping):
        return _from_columns(source)
    if hasattr(source, "ticks_per_quarter"):
        return smf.from_symusic(source if str(source.ttype).lower() == "tick" else source.to("tick"))
    if hasattr(source, "ticks_per_beat") and hasattr(source, "instruments"):
        tempos = [(change.time, round(60e6 / change.tempo)) for change in source.tempo_changes]
        return _from_instruments(source, source.ticks_per_beat, tempos, np.asarray)
    if hasattr(source, "get_tempo_changes"):
        return _from_pretty_midi(source)
    if hasattr(source, "__array__") or isinstance(source, list | tuple):
        return _from_array(np.asarray(source))
    raise InputError(f"cannot read MIDI from a {type(source).__name__}")


def _from_array(notes: Array) -> Piece:
    if notes.dtype.names:
        return _from_columns({name: notes[name] for name in notes.dtype.names})
    if notes.size and (notes.ndim != 2 or notes.shape[1] != 3):
        raise InputError(f"a note array has three columns (start, end, pitch), not the shape {notes.shape}")
    return Piece.from_notes(*notes.reshape(-1, 3).T)


def _from_columns(columns: Mapping[str, Any]) -> Piece:
    given = {name: column for name, column in columns.items() if name != "velocity"}
    required = {"start", "end", "pitch"}
    if not required <= given.keys() <= required | {"program", "resolution", "tempos", "meters"}:
        raise InputError(
            "notes need start, end and pitch, and may have program, resolution, tempos and meters; "
            f"these have {', '.join(given)}"
        )
    return Piece.from_notes(**given)


def _from_pretty_midi(music: Any) -> Piece:
    changes, bpm = music.get_tempo_changes()
    ticks_a_second = bpm / 60 * music.resolution
    change_ticks = np.concatenate([[0], np.cumsum(np.diff(changes) * ticks_a_second[:-1])])

    def to_ticks(seconds: Any) -> Array:
        span = np.maximum(np.searchsorted(changes, seconds, side="right") - 1, 0)
        return np.rint(change_ticks[span] + (seconds - changes[span]) * ticks_a_second[span])

    tempos = list(zip(np.rint(change_ticks), np.rint(60e6 / bpm), strict=True))
    return _from_instruments(music, music.resolution, tempos, to_ticks)


def _from_instruments(
    music: Any, resolution: int, tempos: list[tuple[int, float]], to_ticks: Callable[[Any], Any]
) -> Piece:
    """pretty_midi and miditoolkit share a layout, and differ in their unit of time."""
    rows = [
        (note.start, note.end, note.pitch, DRUMS if track.is_drum else track.program)
        for track in music.instruments
        for note in track.notes
    ]
    start, end, pitch, program = np.array(rows).reshape(-1, 4).T
    meters = [(to_ticks(m.time), m.numerator, m.denominator) for m in music.time_signature_changes]
    return Piece.from_notes(
        to_ticks(start),
        to_ticks(end),
        pitch,
        program=program,
        resolution=resolution,
        tempos=tempos,
        meters=meters,
    )
