"""A `Clip` from whatever holds sound: a path, a file's bytes, or samples with their rate."""

import io
import os
from typing import Any

import numpy as np

from earmark.audio.clip import Clip
from earmark.audio.decoding import read_file
from earmark.core.errors import InputError


def read(source: Any, sample_rate: int | None = None) -> Clip:
    """Read a path, bytes, a (samples, rate) tuple, or an array or tensor at `sample_rate`."""
    if isinstance(source, Clip):
        return source
    if isinstance(source, str | os.PathLike):
        return read_file(os.fspath(source))
    if isinstance(source, bytes | bytearray | memoryview | io.BufferedIOBase):
        return read_file(source.read() if isinstance(source, io.BufferedIOBase) else bytes(source))
    if isinstance(source, tuple) and len(source) == 2:
        samples, rate = source if np.ndim(source[0]) else source[::-1]
        return Clip.from_samples(samples, rate.item() if hasattr(rate, "item") else rate)
    if not hasattr(source, "__array__"):
        raise InputError(f"cannot read audio from a {type(source).__name__}")
    if sample_rate is None:
        raise InputError(
            "samples need their rate: give (samples, rate), or set sample_rate; for onset times, set kind='chart'"
        )
    return Clip.from_samples(source, sample_rate)
