"""Faults of audio generators, and changes that mean nothing. Each returns a changed copy of a `Clip`."""

from dataclasses import replace

import numpy as np
import soxr
from numpy.random import Generator

from earmark.audio.clip import Clip, frame_blocks
from earmark.audio.features import FRAME_RATE, NO_CLASS, dynamics, melody
from earmark.core.arrays import Array
from earmark.core.builtin import control, corruption
from earmark.core.corruption import CROP
from earmark.core.errors import Undefined

_SIZE, _HOP = 2048, 512
_BAR_SECONDS = 2
_MIDDLE_C = 261.63


def _samples(clip: Clip) -> Array:
    if not isinstance(clip.source, np.ndarray) or not clip.source.any():
        raise Undefined("the clip is silent, or over 10 minutes long")
    return clip.source


def _with(clip: Clip, samples: Array) -> Clip:
    """The clip with other samples, cut or padded to its length."""
    return replace(
        clip, source=np.pad(samples[: clip.length], (0, max(clip.length - len(samples), 0))).astype(np.float32)
    )


def _first(clip: Clip, share: float) -> Clip:
    samples = _samples(clip)[: max(round(share * clip.length), 1)]
    return replace(clip, source=samples, length=len(samples))


def _ending_in(clip: Clip, share: float, samples: Array) -> Clip:
    """The clip with its last share replaced by the samples, repeated as needed."""
    kept = round((1 - share) * clip.length)
    return _with(clip, np.concatenate([_samples(clip)[:kept], np.resize(samples, clip.length - kept)]))


def _warped(samples: Array, source_times: Array) -> Array:
    """A phase vocoder: output frame i sounds as input frame `source_times[i]`, at the same pitch."""
    window = np.hanning(_SIZE + 1)[:-1]
    frames = frame_blocks([samples], _SIZE, _HOP, int(source_times.max()) + 2, _SIZE // 2)
    spectra = np.concatenate([np.fft.rfft(block * window) for block in frames]).astype(np.complex64)
    angles, at = np.angle(spectra), source_times.astype(np.int64)
    advance = angles[at + 1] - angles[at]
    phase = angles[0] + advance.cumsum(axis=0, dtype=float) - advance
    parts = (
        np.fft.irfft(np.abs(spectra[np.rint(source_times).astype(np.int64)]) * np.exp(1j * phase)) * window
    ).reshape(len(at), -1, _HOP)
    sound = np.zeros((len(at) + parts.shape[1], _HOP))
    for offset in range(parts.shape[1]):
        sound[offset : offset + len(at)] += parts[:, offset]
    return sound.ravel()[_SIZE // 2 :] / 1.5


def _with_level(clip: Clip, change: float) -> Clip:
    """The level's swings about its median, within 20 dB, are lowered by that share."""
    level = dynamics(clip)
    gain = 10 ** (-change * (level - np.median(level)).clip(-20, 20) / 20)
    return _with(
        clip, _samples(clip) * np.interp(np.arange(clip.length) * FRAME_RATE / clip.rate, np.arange(len(gain)), gain)
    )


@corruption("audio", (0.3, 0.6, 1))
def pitch_shift(clip: Clip, semitones: float) -> Clip:
    """The pitch rises by that many semitones, at the same tempo."""
    ratio = 2 ** (semitones / 12)
    slower = _warped(_samples(clip), np.arange(0, clip.length / _HOP, 1 / ratio))
    return _with(clip, soxr.resample(slower, clip.rate * ratio, clip.rate))


@corruption("audio", (40, 80, 160))
def time_shift(clip: Clip, ms: float) -> Clip:
    """Everything comes that many ms late."""
    return _with(clip, np.pad(_samples(clip), (round(ms * clip.rate / 1000), 0)))


@corruption("audio", (0.02, 0.05, 0.12))
def tempo_drift(clip: Clip, share: float) -> Clip:
    """The tempo sags steadily, and ends that share slower, at the same pitch."""
    frames = np.arange(clip.length // _HOP + 1)
    return _with(clip, _warped(_samples(clip), frames * (1 - share * frames / len(frames) / 2)))


@corruption("audio", (0.5, 0.8, 1))
def flattened_dynamics(clip: Clip, share: float) -> Clip:
    """That share of the level's rise and fall is removed."""
    return _with_level(clip, share)


@corruption("audio", (1.2, 1.5, 2))
def inverted_dynamics(clip: Clip, share: float) -> Clip:
    """More than all of the level's rise and fall is removed, so that loud becomes soft."""
    return _with_level(clip, share)


@corruption("audio", (20, 10, 0))
def noise(clip: Clip, decibels: float, random: Generator) -> Clip:
    """White noise is added at that signal-to-noise ratio."""
    samples = _samples(clip)
    return _with(clip, samples + random.normal(0, samples.std() * 10 ** (-decibels / 20), clip.length))


@corruption("audio", (4000, 1500, 500))
def low_pass(clip: Clip, hertz: float) -> Clip:
    """Everything above that frequency is removed."""
    return _with(clip, soxr.resample(soxr.resample(_samples(clip), clip.rate, 2 * hertz), 2 * hertz, clip.rate))


@corruption("audio", (0.05, 0.2, 0.5))
def clipping(clip: Clip, share: float) -> Clip:
    """That share of the samples is clipped."""
    limit = np.quantile(np.abs(_samples(clip)), 1 - share)
    return _with(clip, _samples(clip).clip(-limit, limit))


@corruption("audio", (0.3, 0.55, 0.8))
def stopping_early(clip: Clip, share: float) -> Clip:
    """That share of the clip is missing from its end."""
    return _first(clip, 1 - share)


@corruption("audio", (0.4, 0.7, 1))
def one_note(clip: Clip, share: float) -> Clip:
    """The last share of the clip is one steady tone, of its commonest pitch class and at its mean power."""
    classes = melody(clip)
    hertz = _MIDDLE_C * 2 ** (np.bincount(classes[classes != NO_CLASS], minlength=12).argmax() / 12)
    tone = np.sin(2 * np.pi * hertz * np.arange(clip.length) / clip.rate)
    return _ending_in(clip, share, np.sqrt(2) * _samples(clip).std() * tone)


@corruption("audio", (0.4, 0.7, 1))
def looped_start(clip: Clip, share: float) -> Clip:
    """The last share of the clip is its first 2 s over and over, or its first quarter if that is shorter."""
    return _ending_in(clip, share, _samples(clip)[: min(_BAR_SECONDS * clip.rate, clip.length // 4 + 1)])


@corruption("audio", (0.4, 0.7, 1))
def reversed_bars(clip: Clip, share: float) -> Clip:
    """The last share of the clip's 2 s blocks, and at least two, come in reverse order. Under 4 s, its halves do."""
    size = min(_BAR_SECONDS * clip.rate, -(-clip.length // 2))
    blocks = np.split(_samples(clip), range(size, clip.length, size))
    kept = len(blocks) - max(round(share * len(blocks)), 2)
    return _with(clip, np.concatenate([*blocks[:kept], *reversed(blocks[kept:])]))


def imitation(clip: Clip, random: Generator) -> Clip:
    """The first fifth is right, as a prompt is. One later fifth is a tone sharp, and two in a row come 160 ms late.

    Its level strays by about as much as the clip's own varies. A clip too short or silent for that stays as it is.
    """
    sharp_at, late_at = random.integers(1, 5), random.integers(1, 4)
    try:
        swing = np.clip(dynamics(clip).std(), 1, 6)
        fifths, late = (np.array_split(_samples(version), 5) for version in (clip, time_shift(clip, 160)))
    except Undefined:
        return clip
    fifths[late_at : late_at + 2] = late[late_at : late_at + 2]
    if fifths[sharp_at].any():
        fifths[sharp_at] = _samples(pitch_shift(Clip.from_samples(fifths[sharp_at], clip.rate), 2))
    knots = np.linspace(len(fifths[0]), clip.length, max(round(clip.seconds / _BAR_SECONDS), 4) + 1)
    decibels = np.interp(np.arange(clip.length), knots, [0, *random.uniform(-1.5, 1.5, len(knots) - 1) * swing])
    return _with(clip, np.concatenate(fifths) * 10 ** (decibels / 20))


# Resampling is not exact, and a frame or a beat that was a near tie can flip.
@control("audio", tolerance=0.02)
def sample_rate(clip: Clip) -> Clip:
    """The clip is resampled to twice its rate."""
    samples = soxr.resample(_samples(clip), clip.rate, 2 * clip.rate, quality="VHQ")
    return replace(clip, source=samples, rate=2 * clip.rate, length=len(samples))


@control("audio")
def stereo(clip: Clip) -> Clip:
    """The clip is copied to two channels."""
    return Clip.from_samples(np.stack([_samples(clip)] * 2), clip.rate, text=clip.text, span=clip.span)


@control(
    "audio",
    only=("melody", "dynamics", "controls", "reconstruction", "text", "realism", "aesthetics", "level", "length"),
    tolerance=0.02,
)
def gain(clip: Clip) -> Clip:
    """The clip is 6 dB quieter."""
    return _with(clip, _samples(clip) / 2)


@control("audio", name=CROP, moves_reference=True)
def crop(clip: Clip) -> Clip:
    """Only the first third is kept."""
    return _first(clip, 1 / 3)
