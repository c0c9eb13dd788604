"""Standard MIDI files. symusic parses the events; this module covers what it rejects or misreads."""

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import symusic

from earmark.core.errors import InputError
from earmark.core.files import check_size
from earmark.midi.piece import DRUMS, Piece

MAX_BYTES = 64 * 2**20


def parse(data: bytes) -> Piece:
    """The piece in a MIDI file's bytes, which may be RIFF-wrapped."""
    check_size(len(data), MAX_BYTES)
    if data.startswith(b"RIFF") and data[8:12] == b"RMID":
        data = _unwrap(data)
    if not data.startswith(b"MThd"):
        raise InputError("not a MIDI file: it does not start with MThd")
    if len(data) < 14:
        raise InputError("truncated: the header is incomplete")
    header_size, _, count, division = struct.unpack_from(">IHHH", data, 4)
    if division & 0x8000:
        raise InputError("SMPTE timing has no beats or bars; save the file with ticks per quarter note")
    if division == 0 or header_size < 6:
        raise InputError("damaged header: it gives no ticks per quarter note")
    tracks = [_restate_status(track) for track in _tracks(data, 8 + header_size, count)]
    chunks = [b"MTrk" + len(track).to_bytes(4) + track for track in tracks]
    try:
        score = symusic.Score.from_midi(
            struct.pack(">4sIHHH", b"MThd", 6, 1, len(chunks), division) + b"".join(chunks)
        )
    except (RuntimeError, ValueError, IndexError) as error:
        raise InputError(f"damaged MIDI events: {' '.join(str(error).split())[:160]}") from error
    return from_symusic(score)


def from_symusic(score: Any) -> Piece:
    """A piece from a symusic score in ticks."""
    tracks = [(track.notes.numpy(), DRUMS if track.is_drum else track.program) for track in score.tracks]
    start, length, pitch = (
        np.concatenate([notes[column] for notes, _ in tracks] or [np.empty(0, int)], dtype=np.int64)
        for column in ("time", "duration", "pitch")
    )
    programs = np.array([program for _, program in tracks], dtype=np.int64)
    tempos = score.tempos.numpy()
    return Piece.from_notes(
        start,
        start + length,
        pitch,
        program=programs.repeat([len(notes["time"]) for notes, _ in tracks]),
        resolution=score.ticks_per_quarter,
        tempos=zip(tempos["time"].tolist(), tempos["mspq"].tolist(), strict=True),
        meters=[(meter.time, meter.numerator, meter.denominator) for meter in score.time_signatures],
    )


def write(piece: Piece, path: str | os.PathLike[str]) -> None:
    """Save a piece as a MIDI file, one track for each program."""
    score = symusic.Score(piece.resolution)
    for program in np.unique(piece.program).tolist():
        track = symusic.Track(program=program % DRUMS, is_drum=program == DRUMS)
        own = piece.program == program
        for start, end, pitch in np.column_stack([piece.start, piece.end, piece.pitch])[own].tolist():
            track.notes.append(symusic.Note(start, end - start, pitch, 80))
        score.tracks.append(track)
    for tick, length in piece.tempos:
        score.tempos.append(symusic.Tempo(tick, mspq=round(length)))
    for meter in piece.meters:
        score.time_signatures.append(symusic.TimeSignature(*meter))
    Path(path).write_bytes(score.dumps_midi())


def _unwrap(riff: bytes) -> bytes:
    at = 12
    while at + 8 <= len(riff):
        name, size = struct.unpack_from("<4sI", riff, at)
        if name == b"data":
            return riff[at + 8 : at + 8 + size]
        at += 8 + size + size % 2
    raise InputError("truncated: the RIFF wrapper holds no MIDI data")


def _tracks(data: bytes, at: int, promised: int) -> Iterator[bytes]:
    """The events of every track, including any that the header does not count."""
    found = 0
    while at + 8 <= len(data):
        name, size = struct.unpack_from(">4sI", data, at)
        at += 8 + size
        if name == b"MTrk":
            found += 1
            if at > len(data):
                raise InputError(f"truncated: track {found} of {max(found, promised)} is cut short")
            if found > 0xFFFF:
                raise InputError("too many tracks: the limit is 65,535")
            yield data[at - size : at]
    if found < promised:
        raise InputError(f"truncated: track {found + 1} of {promised} is missing")


def _quantity(track: bytes, at: int) -> tuple[int, int]:
    """A variable-length number, and the position after it."""
    value = 0
    for byte in track[at : at + 4]:
        at += 1
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            break
    return value, at


def _may_run_on_after_sysex(track: bytes) -> bool:
    for marker in (0xF0, 0xF7):
        at = track.find(marker)
        while at >= 0:
            size, body = _quantity(track, at + 1)
            following = _quantity(track, body + size)[1]
            # An event's status byte comes right after the last byte of a delta time.
            if track[at - 1] < 0x80 and following < len(track) and track[following] < 0x80:
                return True
            at = track.find(marker, at + 1)
    return False


def _restate_status(track: bytes) -> bytes:
    """Write out the running status that follows a SysEx, where symusic would lose the notes."""
    if not _may_run_on_after_sysex(track):
        return track
    repaired = bytearray()
    at = copied = running = 0
    interrupted = False
    while (at := _quantity(track, at)[1]) < len(track):
        status = track[at]
        if status >= 0xF0:
            size, body = _quantity(track, at + 1 + (status == 0xFF))
            at, interrupted = body + size, True
            continue
        if status >= 0x80:
            running, at = status, at + 1
        elif interrupted and running:
            repaired += track[copied:at] + bytes([running])
            copied = at
        at, interrupted = at + (1 if 0xC0 <= running < 0xE0 else 2), False
    return bytes(repaired) + track[copied:]
