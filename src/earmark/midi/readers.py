"""A `Piece` from whatever holds MIDI: a path, bytes, note arrays or another library's object."""

import io
import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from earmark.core.arrays import Array
from earmark.core.errors import InputError, explain
from earmark.core.files import read_bytes
from earmark.core.text import spelling
from earmark.midi import smf
from earmark.midi.channels import PEDAL_DOWN, SUSTAIN, pedal_spans
from earmark.midi.grid import Beats, beats_from_notes, with_setting
from earmark.midi.options import GRID
from earmark.midi.piece import DRUMS, Piece, check_note_count

_ABC_FIELD = re.compile(rb"^[XK]:", re.MULTILINE)
_OPTIONAL_COLUMNS = ("program", "velocity", "track", "track_names", "pedals", "resolution", "tempos", "meters")


class _Part(NamedTuple):
    """Another library's track, with rows of (start, end, pitch, velocity) and of the pedal's (tick, depth)."""

    track: Any
    notes: Array
    pedal_moves: Array


def read(source: Any, *, grid: str | None = None) -> Piece:
    """Read a path, bytes, notes, or a symusic, pretty_midi, miditoolkit, mido, muspy or music21 object.

    A file is MIDI, MusicXML or ABC. Notes are an array with the columns start, end, pitch and perhaps velocity, at 480
    ticks a quarter, or a mapping or structured array with the arguments of `Piece.from_notes`.

    grid: "auto" or "declared", for the metrics that are then called on the piece. Without it they use its ticks.
    """
    return _piece(source) if grid is None else with_setting(_piece(source), GRID.checked(grid))


def track_beats(source: Any) -> Beats:
    """The beats of anything that `read` takes, from its notes in seconds alone. Without a pulse there are none."""
    return beats_from_notes(_piece(source))


def _piece(source: Any) -> Piece:
    if isinstance(source, Piece):
        return source
    if isinstance(source, str | os.PathLike):
        return _from_file(read_bytes(source, smf.MAX_BYTES), os.fspath(source).rpartition(".")[2].lower())
    if isinstance(source, bytes | bytearray | memoryview):
        return _from_bytes(bytes(source))
    if isinstance(source, io.BufferedIOBase):
        return _from_bytes(source.read(smf.MAX_BYTES + 1))
    if isinstance(source, Mapping):
        return _from_columns(source)
    if hasattr(source, "classSet"):
        from earmark.midi.notation import streams

        return streams.played(source)
    if hasattr(source, "ticks_per_beat") and hasattr(source, "save"):
        return _from_mido(source)
    if hasattr(source, "to_note_representation"):
        return _from_muspy(source)
    if hasattr(source, "ticks_per_quarter"):
        return _from_symusic(source if str(source.ttype).lower() == "tick" else source.to("tick"))
    if hasattr(source, "ticks_per_beat") and hasattr(source, "instruments"):
        tempos = [(change.time, round(60e6 / change.tempo)) for change in source.tempo_changes]
        return _from_instruments(source, source.ticks_per_beat, tempos, np.asarray)
    if hasattr(source, "get_tempo_changes"):
        return _from_pretty_midi(source)
    if hasattr(source, "__array__") or isinstance(source, list | tuple):
        return _from_array(np.asarray(source))
    raise InputError(f"cannot read MIDI from a {type(source).__name__}")


def _from_file(data: bytes, extension: str) -> Piece:
    if extension in ("musicxml", "mxl", "xml"):
        from earmark.midi.notation import musicxml

        return musicxml.parse(data)
    if extension == "abc":
        from earmark.midi.notation import abc

        return abc.parse(data)
    return smf.parse(data)


def _from_bytes(data: bytes) -> Piece:
    if data.startswith(b"PK") or (b"MThd" not in data and b"<score-" in data):
        return _from_file(data, "musicxml")
    return _from_file(data, "abc" if b"MThd" not in data and _ABC_FIELD.search(data) else "mid")


def _from_array(notes: Array) -> Piece:
    if notes.dtype.names:
        return _from_columns({name: notes[name] for name in notes.dtype.names})
    if notes.size and (notes.ndim != 2 or notes.shape[1] not in (3, 4)):
        raise InputError(
            f"a note array has three columns (start, end, pitch) or a fourth for velocity, not the shape {notes.shape}"
        )
    columns = notes.T if notes.size else np.empty((3, 0))
    return _from_columns(dict(zip(("start", "end", "pitch", "velocity"), columns, strict=False)))


def _from_columns(columns: Mapping[str, Any]) -> Piece:
    required = {"start", "end", "pitch"}
    if not required <= columns.keys() <= required.union(_OPTIONAL_COLUMNS):
        raise InputError(
            f"notes need start, end and pitch, and may have {', '.join(_OPTIONAL_COLUMNS)}; "
            f"these have {', '.join(columns)}"
        )
    velocity = np.asarray(columns.get("velocity", ()))
    if velocity.size and velocity.dtype.kind in "iuf":
        # Generators give velocities as floats, from 0 to 1 or past the range, and no value should be lost to that.
        scale = 127 if velocity.dtype.kind == "f" and velocity.max() <= 1 else 1
        columns = {**columns, "velocity": np.nan_to_num(scale * velocity.astype(float)).round().clip(0, 127)}
    return Piece.from_notes(**columns)


def _from_symusic(score: Any) -> Piece:
    check_note_count(score.note_num())
    parts = []
    for track in score.tracks:
        notes, controls, pedals = track.notes.numpy(), track.controls.numpy(), track.pedals.numpy()
        start, sustain = notes["time"].astype(np.int64), controls["number"] == SUSTAIN
        moves = np.column_stack([controls["time"][sustain], controls["value"][sustain]])
        if not len(moves):  # A score built in Python may have spans but no controllers.
            ticks = np.column_stack([pedals["time"], pedals["time"] + pedals["duration"]]).ravel()
            moves = np.column_stack([ticks, np.tile([127, 0], len(pedals["time"]))])
        rows = np.column_stack([start, start + notes["duration"], notes["pitch"], notes["velocity"]])
        parts.append(_Part(track, rows, moves))
    tempos = score.tempos.numpy()
    return _from_parts(
        parts,
        resolution=score.ticks_per_quarter,
        tempos=zip(tempos["time"].tolist(), tempos["mspq"].tolist(), strict=True),
        meters=[(meter.time, meter.numerator, meter.denominator) for meter in score.time_signatures],
    )


def _from_mido(midi: Any) -> Piece:
    """Its messages are a file's, so they are read by the same rules."""
    file = io.BytesIO()
    try:
        midi.save(file=file)
    except Exception as error:  # mido checks few values before it packs them.
        raise InputError(f"mido cannot write these messages ({explain(error)})") from error
    return smf.parse(file.getvalue())


def _from_muspy(music: Any) -> Piece:
    check_note_count(sum(len(track.notes) for track in music.tracks))
    parts = []
    for track in music.tracks:
        notes = np.array([(note.time, note.end, note.pitch, note.velocity) for note in track.notes]).reshape(-1, 4)
        parts.append(_Part(track, notes, np.empty((0, 2))))
    return _from_parts(
        parts,
        resolution=music.resolution,
        tempos=[(tempo.time, round(60e6 / tempo.qpm) if tempo.qpm else 0) for tempo in music.tempos],
        meters=[(meter.time, meter.numerator, meter.denominator) for meter in music.time_signatures],
    )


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
    check_note_count(sum(len(track.notes) for track in music.instruments))
    parts = []
    for track in music.instruments:
        notes = np.array([(note.start, note.end, note.pitch, note.velocity) for note in track.notes]).reshape(-1, 4)
        moves = np.array([(c.time, c.value) for c in track.control_changes if c.number == SUSTAIN]).reshape(-1, 2)
        if not len(moves):  # miditoolkit may have spans but no controllers.
            spans = getattr(track, "pedals", ())
            moves = np.array([(span.start, 127, span.end, 0) for span in spans]).reshape(-1, 2)
        notes[:, :2], moves[:, 0] = to_ticks(notes[:, :2]), to_ticks(moves[:, 0])
        parts.append(_Part(track, notes, moves))
    meters = [(to_ticks(m.time), m.numerator, m.denominator) for m in music.time_signature_changes]
    return _from_parts(parts, resolution=resolution, tempos=tempos, meters=meters)


def _from_parts(parts: list[_Part], **time_base: Any) -> Piece:
    numbers = np.arange(len(parts))
    track = numbers.repeat([len(part.notes) for part in parts])
    start, end, pitch, velocity = np.concatenate([part.notes for part in parts] or [np.empty((0, 4))]).T

    owner = numbers.repeat([len(part.pedal_moves) for part in parts])
    tick, depth = np.concatenate([part.pedal_moves for part in parts] or [np.empty((0, 2))]).T
    order = np.lexsort([tick, owner])
    pedals = pedal_spans(owner[order], tick[order], depth[order] >= PEDAL_DOWN, end.max(initial=0))
    return Piece.from_notes(
        start,
        end,
        pitch,
        program=np.array([DRUMS if part.track.is_drum else part.track.program for part in parts])[track],
        # These libraries check no velocity until they write a file, and no value should be lost to one.
        velocity=velocity.round().clip(0, 127),
        track=track,
        track_names=[spelling(part.track.name or "") for part in parts],
        pedals=pedals.round().clip(0),
        **time_base,
    )
