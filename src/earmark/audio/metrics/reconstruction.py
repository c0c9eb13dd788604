"""MusicGen's and JASCO's comparisons of a clip with its reference, over the reference's length and within the span."""

from functools import partial

import numpy as np

from earmark.audio import flaws, levels
from earmark.audio.clip import Clip, frame_blocks, length_at, sample_blocks
from earmark.audio.controls import Controls
from earmark.audio.features import NO_CLASS, chroma_filters
from earmark.audio.onsets import onsets
from earmark.audio.spectra import standard_gain
from earmark.core.arrays import Array, event_f1
from earmark.core.builtin import metric
from earmark.core.errors import Undefined
from earmark.core.item import feature

ONSET_TOLERANCE = 0.05
_RATE, _SIZE, _HOP = 32_000, 16_384, 4096

against_reference = partial(metric, "audio", "reconstruction", direction="higher", bounds=(0, 1), on_request=True)


@against_reference(source="Copet et al. 2023", catches="pitch_shift,stopping_early,one_note,looped_start,reversed_bars")
def chroma_cosine(clip: Clip, ref: Clip | Controls) -> float:
    """Mean cosine between the clip's chroma and the reference's, by frames of 0.5 s. Chance is about 1/12.

    As in MusicGen, a frame keeps only its strongest class, so its cosine is 1 or 0.
    Frames where the reference is silent are left out, and those where only the clip is silent are missed.
    """
    wanted = strongest_classes(_sound(ref))
    frames = np.flatnonzero((wanted != NO_CLASS) & _is_scored(np.arange(len(wanted)) * _HOP / _RATE, clip, ref))
    if not len(frames):
        raise Undefined("the reference is silent, or outside the span")
    return float(np.mean(np.append(strongest_classes(clip), NO_CLASS).take(frames, mode="clip") == wanted[frames]))


@against_reference(source="Tal et al. 2024", catches="time_shift,tempo_drift,stopping_early,one_note")
def onset_f1(clip: Clip, ref: Clip | Controls) -> float:
    """F1 of the clip's onsets against the reference's, matched one-to-one at most 50 ms apart."""
    found, wanted = (times[_is_scored(times, clip, ref)] for times in (onsets(clip), onsets(_sound(ref))))
    if not len(wanted):
        raise Undefined("the reference has no onset to score")
    return event_f1(found, wanted, ONSET_TOLERANCE)


@feature
def strongest_classes(clip: Clip) -> Array:
    """The strongest pitch class of each centred frame; NO_CLASS where it is silent."""
    from scipy.fft import rfft

    count, gain = -(-length_at(clip, _RATE) // _HOP), standard_gain(clip)
    window = (gain * np.hanning(_SIZE + 1)[:-1]).astype(np.float32)
    frames = frame_blocks(sample_blocks(clip, _RATE), _SIZE, _HOP, count, _SIZE // 2)
    chroma = np.concatenate([np.abs(rfft(block * window)) ** 2 @ chroma_filters(_RATE, _SIZE) for block in frames])
    power = chroma.sum(axis=1)
    return np.where(power > power.max() * 10 ** (-levels.SILENT_BELOW_DB / 10), chroma.argmax(axis=1), NO_CLASS)


def _sound(ref: Clip | Controls) -> Clip:
    if not isinstance(ref, Clip):
        raise Undefined("the reference holds only controls, and no sound")
    return ref


def _is_scored(times: Array, clip: Clip, ref: Clip | Controls) -> Array:
    start, end = flaws.span_of(clip, ref)
    return (times >= start) & (times < min(end, _sound(ref).seconds))
