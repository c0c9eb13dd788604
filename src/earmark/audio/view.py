"""A clip, or its controls, as a report draws it; and its sound as a browser can play it."""

import io
import wave
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from earmark.audio import beats, features, levels
from earmark.audio.clip import Clip, sample_blocks
from earmark.audio.controls import Controls, Curve, is_among
from earmark.audio.readers import read
from earmark.controls.keys import ROOTS
from earmark.core import scene
from earmark.core.errors import InputError, Undefined
from earmark.core.files import read_bytes

LONGEST_SECONDS = 1200
_LEVEL, _MELODY, _BEATS = "Level in dB", "Strongest pitch class", "Beats, with downbeats heavier"
_PLAYABLE = (".mp3", ".ogg", ".oga", ".opus", ".flac")
_LARGEST = 40 * 2**20
_HIGHEST_RATE = 48_000
_QUIETEST_DB = -80


def scene_of(source: Clip | Controls, scored: Collection[str], tracker: str) -> scene.Scene:
    """`scored` are the metrics that have a value. Only what they measured is drawn, so that drawing costs nothing."""
    return scene.Scene(
        source.seconds or 0, list(_layers(source, scored, tracker)), source.origin, isinstance(source, Clip)
    )


def _layers(source: Clip | Controls, scored: Collection[str], tracker: str) -> Iterator[scene.Layer]:
    is_clip = isinstance(source, Clip)
    if isinstance(source, Clip):
        level = 10 * np.log10(np.maximum(levels.frame_power(source), 10 ** (_QUIETEST_DB / 10)))
        yield scene.curve(_LEVEL, level.round(1), source.rate / levels.frame_length(source))
    elif source.dynamics:
        yield scene.curve("Level that was asked for, in dB", _masked(source.dynamics), source.dynamics.rate)
    if "melody_accuracy" in scored:
        melody = Curve.whole(features.melody(source)) if isinstance(source, Clip) else source.melody
        if melody is not None:
            yield scene.curve(_MELODY, np.where(melody.values < 0, np.nan, _masked(melody)), melody.rate, ROOTS)
    if not is_clip or "beat_f1" in scored or "downbeat_f1" in scored:
        with suppress(Undefined):
            yield _beats(source, tracker)


def _masked(curve: Curve) -> Any:
    return np.where(curve.mask, curve.values, np.nan)


def _beats(source: Clip | Controls, tracker: str) -> scene.Layer:
    if isinstance(source, Clip):
        times, places = beats.beats_of(source, tracker)
    elif source.beats is not None:
        downbeats = np.empty(0) if source.downbeats is None else source.downbeats
        return scene.lines(_BEATS, source.beats, is_among(source.beats, downbeats))
    elif source.rhythm is not None:
        times, places = beats.decode(source.rhythm.values, source.rhythm.rate, tracker)
    else:
        raise Undefined("the control has no beats")
    return scene.lines(_BEATS, times, places == 1)


def playable(source: Any, sample_rate: int | None = None) -> bytes:
    """A file that every browser reads is taken as it is. Anything else becomes the mono sound that was scored."""
    if isinstance(source, str) and source.lower().endswith(_PLAYABLE):
        return read_bytes(source, _LARGEST)
    clip, file = read(source, sample_rate), io.BytesIO()
    if clip.seconds > LONGEST_SECONDS:
        raise InputError(f"it is longer than {LONGEST_SECONDS // 60} minutes")
    rate = min(max(clip.rate, 8000), _HIGHEST_RATE)
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        for block in sample_blocks(clip, rate):
            writer.writeframes((block.clip(-1, 1) * (2**15 - 1)).astype(np.int16).tobytes())
    return file.getvalue()
