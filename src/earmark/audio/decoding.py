"""Audio files, through libsndfile."""

import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from earmark.audio.clip import BLOCK, HELD_SECONDS, Clip, check_format, to_mono
from earmark.core.arrays import Array
from earmark.core.errors import InputError, explain

_UNKNOWN_LENGTH = 2**62
_SHORT_DATA = re.compile(r"^ *(?:data|SSND) *: (\d+) \(should be (\d+)\)", re.MULTILINE)


def read_file(source: str | bytes) -> Clip:
    """Decode a path or a file's bytes to the end, so that damage is found before anything is scored."""
    with _opened(source) as sound:
        rate = sound.samplerate
    length, held = 0, []
    for block in decode(source):
        length += len(block)
        held.append(block)
        if isinstance(source, str) and length > HELD_SECONDS * rate:
            held.clear()
    if not length:
        raise InputError("no samples")
    return Clip(source if isinstance(source, str) and not held else np.concatenate(held), rate, length)


def decode(source: str | bytes) -> Iterator[Array]:
    """Blocks of mono samples at the file's own rate."""
    with _opened(source) as sound:
        promised, length = sound.frames if sound.frames < _UNKNOWN_LENGTH else 0, 0
        check_format(sound.samplerate, promised, sound.channels)
        while len(block := sound.read(BLOCK, dtype="float32", always_2d=True)):
            length += len(block)
            check_format(sound.samplerate, length, sound.channels)
            yield to_mono(block)
        if _is_truncated(sound, source, promised, length):
            raise InputError(f"truncated: the sound breaks off after {length / sound.samplerate:.1f} s")


def _is_truncated(sound: Any, source: str | bytes, promised: int, length: int) -> bool:
    """libsndfile reads most cut files without complaint, and only notes it in its log."""
    if sound.format == "OGG":
        return sound.frames >= _UNKNOWN_LENGTH or "lacks an end-of-stream" in sound.extra_info
    if sound.format == "MP3":
        # Without a Xing or Info header, the promised length is only an estimate.
        with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
            return length < promised - 2304 and re.search(rb"\0(Xing|Info)\0\0\0", file.read(2**20)) is not None
    short = _SHORT_DATA.search(sound.extra_info)
    # A file that was written to a pipe declares the largest size, for want of the real one.
    return length < promised or (short is not None and int(short[2]) + 1 < int(short[1]) < 0x7FFF0000)


@contextmanager
def _opened(source: str | bytes) -> Iterator[Any]:
    try:
        if isinstance(source, str):
            status = Path(source).stat()
            if not stat.S_ISREG(status.st_mode) or not status.st_size:
                raise InputError("empty file (0 bytes)" if stat.S_ISREG(status.st_mode) else "not a regular file")
        name = (
            io.BytesIO(source) if isinstance(source, bytes) else os.fsencode(source) if os.name == "posix" else source
        )
        with soundfile.SoundFile(name) as sound:
            yield sound
    except OSError as error:
        raise InputError(f"cannot be read: {explain(error)}") from error
    except soundfile.LibsndfileError as error:
        raise InputError(f"damaged, truncated or not audio (libsndfile says: {error.error_string})") from error
