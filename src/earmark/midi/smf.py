"""Standard MIDI files. symusic parses the events; this module covers what it rejects or misreads."""

import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import symusic

from earmark.core.errors import InputError
from earmark.core.files import check_size
from earmark.midi.piece import DRUMS, MAX_TICK, Piece

MAX_BYTES = 64 * 2**20
# A tempo or time signature that is too short, or a denominator above 128.
_DAMAGED_META = re.compile(rb"\xff(?:\x51[\x00-\x02]|\x58[\x00\x01]|\x58\x04.[\x08-\xff])", re.DOTALL)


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
    tracks = [_checked(track) for track in _tracks(data, 8 + header_size, count)]
    chunks = [b"MTrk" + len(track).to_bytes(4) + track for track in tracks]
    try:
        score = symusic.Score.from_midi(struct.pack(">4sIHHH", b"MThd", 6, 1, len(chunks), division) + b"".join(chunks))
    except (RuntimeError, ValueError, IndexError) as error:
        raise InputError(f"damaged MIDI events (symusic says: {' '.join(str(error).split())[:160]})") from error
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
    score: Any = symusic.Score(piece.resolution)
    for program in np.unique(piece.program).tolist():
        track: Any = symusic.Track(program=program % DRUMS, is_drum=program == DRUMS)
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


def _status_candidates(track: bytes, status: int) -> Iterator[int]:
    """Where an event with this status could begin: right after what could end a delta time."""
    at = 0
    while (at := track.find(status, at + 1)) > 0:
        if track[at - 1] < 0x80:
            yield at


def _may_mislead_symusic(track: bytes) -> bool:
    """A quick search, with false alarms, for anything that `_checked` acts on."""
    high = np.frombuffer(track, dtype=np.uint8) >= 0x80
    long_deltas = high[:-1] & high[1:]
    most_ticks = (len(track) << 12) + (np.count_nonzero(long_deltas) << 21)
    if most_ticks > MAX_TICK or (long_deltas[:-1] & high[2:]).any() or _DAMAGED_META.search(track):
        return True
    terminators = set()
    for at in _status_candidates(track, 0xF0):
        size, body = _quantity(track, at + 1)
        following = _quantity(track, body + size)[1]
        if following < len(track) and (track[following] < 0x80 or track[following] == 0xFF):
            return True
        terminators.add(body + size - 1)
    return not terminators.issuperset(_status_candidates(track, 0xF7))


def _checked(track: bytes) -> bytes:
    """Refuse what symusic would silently misread, and turn SysEx, after which it loses notes, into text."""
    if not _may_mislead_symusic(track):
        return track
    repaired = bytearray()
    at = copied = running = tick = 0
    while True:
        delta, at = _quantity(track, at)
        if at >= len(track) or track.startswith(b"\xff\x2f", at):
            break
        status, tick = track[at], tick + delta
        if tick > MAX_TICK:
            raise InputError(f"too long: events run past the limit of {MAX_TICK:,} ticks")
        if _DAMAGED_META.match(track, at):
            raise InputError(f"damaged MIDI events: the tempo or time signature at tick {tick} is not valid")
        if status in (0xF0, 0xF7):
            repaired += track[copied:at] + b"\xff\x01"
            copied = at + 1
        if status in (0xF0, 0xF7, 0xFF):
            at = sum(_quantity(track, at + 1 + (status == 0xFF)))
        elif status > 0xF0:
            at += {0xF1: 2, 0xF2: 3, 0xF3: 2}.get(status, 1)
        else:
            running = status if status >= 0x80 else running
            at += (status >= 0x80) + (1 if 0xC0 <= running < 0xE0 else 2)
    return bytes(repaired) + track[copied:]
