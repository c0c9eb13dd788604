"""How closely a clip follows its controls and its prompt.

Scores run over the control's length, within its mask and span. What the control has past the end
of a shorter clip is missed, and so is what it has in the silence that pads a clip which is cut short.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from earmark.audio import beats, embeddings, features, flaws
from earmark.audio.clip import Clip, is_silent
from earmark.audio.controls import Controls, Curve
from earmark.audio.features import FRAME_RATE, NO_CLASS
from earmark.audio.levels import SILENT_BELOW_DB
from earmark.audio.options import CLAP_MODEL, CONTROL, LEVEL, TEXT, TRACKER
from earmark.core.arrays import Array, correlation, event_f1
from earmark.core.builtin import metric
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.core.sample import Sample

Reference = Clip | Controls
BEAT_TOLERANCE = 0.07 - 1e-9
_FLAT_DB = 1e-6
# Codecs and generators work in whole blocks, so a clip that lacks no more than either of these is of full length.
_SLACK_SECONDS, _SLACK_SHARE = 0.1, 0.03
# Looped or reversed blocks keep the beat wherever they hold a whole number of beats.
_BEATLESS = "stopping_early,one_note"
_FAILURES = f"{_BEATLESS},looped_start,reversed_bars"

adherence = partial(metric, "audio", direction="higher", source="Wu et al. 2023", inputs=CONTROL)


@adherence("melody", bounds=(0, 1), catches=f"pitch_shift,{_FAILURES}", unnoticed=0.025)
def melody_accuracy(clip: Clip, ref: Reference) -> float:
    """Share of frames whose strongest pitch class is the control's. Chance is 1/12.

    Frames where the control is silent are left out, and those where only the clip is silent are missed.
    """
    control = _curve(ref, "melody", features.melody)
    scored = control.mask & (control.values != NO_CLASS) & _in_span(control.times, clip, ref)
    if not scored.any():
        raise Undefined("the control has no melody to score: it is silent, masked or outside the span")
    heard = np.append(features.melody(clip)[: _frames_played(clip, ref)], NO_CLASS)
    found = heard.take(np.rint(control.times[scored] * FRAME_RATE).astype(np.int64), mode="clip")
    return np.count_nonzero(found == control.values[scored]) / len(found)


@adherence("dynamics", bounds=(-1, 1), catches=f"flattened_dynamics,inverted_dynamics,{_FAILURES}", unnoticed=0.002)
def dynamics_micro(clip: Clip, ref: Reference) -> float:
    """Pearson's r between the clip's smoothed level in dB and the control's.

    If the clip stops early, a positive r is multiplied by the share of the control's frames that it reaches.
    """
    (ours, theirs), missed = _levels(clip, ref)
    if is_silent(clip):
        raise Undefined("the clip's level is constant")
    if not len(ours):
        return 0.0
    r = correlation(ours, theirs)
    if r is None or min(np.ptp(ours), np.ptp(theirs)) < _FLAT_DB:
        raise Undefined(f"the {'clip' if np.ptp(ours) < _FLAT_DB else 'control'}'s level is constant")
    return _less_misses(r, len(ours), missed)


def level_moments(clip: Clip, ref: Reference) -> Array:
    """The numbers of frames reached and missed, both mean levels, and their 2 by 2 scatter matrix."""
    levels, missed = _levels(clip, ref)
    means = levels.mean(axis=1) if levels.size else np.zeros(2)
    centred = levels - means[:, None]
    return np.concatenate([[levels.shape[1], missed], means, (centred @ centred.T).ravel()])


@adherence(
    "dynamics", bounds=(-1, 1), statistic=level_moments, catches=f"inverted_dynamics,{_FAILURES}", unnoticed=0.002
)
def dynamics_macro(clips: Sample) -> float:
    """Pearson's r between levels and their controls, over the frames of all clips pooled.

    If clips stop early, a positive r is multiplied by the share of the controls' frames that they reach.
    """
    moments = np.array(list(clips))
    frames, missed, means = moments[:, 0], moments[:, 1], moments[:, 2:4]
    if not frames.any():
        return 0.0
    offsets = means - frames @ means / frames.sum()
    scatter = moments[:, 4:].sum(axis=0).reshape(2, 2) + (offsets.T * frames) @ offsets
    if scatter.diagonal().min() < frames.sum() * _FLAT_DB**2:
        raise Undefined("the level of the clips, or of the controls, is constant")
    r = np.clip(scatter[0, 1] / np.sqrt(scatter[0, 0] * scatter[1, 1]), -1, 1)
    return _less_misses(r, frames.sum(), missed.sum())


@adherence(
    "rhythm",
    bounds=(0, 1),
    options=TRACKER,
    model=beats.prepare,
    catches=f"time_shift,tempo_drift,{_BEATLESS}",
)
def beat_f1(clip: Clip, ref: Reference, *, tracker: str = "madmom") -> float:
    """F1 of the tracked beats against the control's, matched one-to-one under 70 ms apart."""
    return _rhythm_f1(clip, ref, "beats", tracker)


@adherence("rhythm", bounds=(0, 1), options=TRACKER, model=beats.prepare, catches=f"time_shift,{_BEATLESS}")
def downbeat_f1(clip: Clip, ref: Reference, *, tracker: str = "madmom") -> float:
    """`beat_f1` on the first beat of each bar. It is fragile on clips of a few bars."""
    return _rhythm_f1(clip, ref, "downbeats", tracker)


@adherence("text", bounds=(-1, 1), inputs=TEXT, model=embeddings.CLAP, catches="noise,one_note")
def clap_score(
    clip: Clip,
    text: str | None = None,
    *,
    clap_model: str = CLAP_MODEL.default,
    clap_precision: str = "auto",
    level: str = LEVEL.default,
    device: str = "auto",
) -> float:
    """Cosine between the CLAP embeddings of the prompt and of the clip, averaged over fixed 10 s windows."""
    if not (text := text or clip.text):
        raise Undefined("the clip has no prompt")
    windows = embeddings.CLAP.of(clip, clap_model=clap_model, clap_precision=clap_precision, level=level, device=device)
    sound = windows.mean(axis=0, dtype=float)
    return sound @ embeddings.clap_text(text, clap_model=clap_model, device=device) / np.linalg.norm(sound)


def _curve(ref: Reference, name: str, extract: Callable[[Clip], Array]) -> Curve:
    if isinstance(ref, Clip):
        try:
            return Curve.whole(extract(ref))
        except Undefined as reason:
            raise Undefined(f"the reference is {reason}") from None
    if getattr(ref, name) is None:
        raise Undefined(f"the control has no {name}")
    return getattr(ref, name)


def _in_span(times: Array, clip: Clip, ref: Reference) -> Array:
    start, end = flaws.span_of(clip, ref)
    return (times >= start) & (times < end) & (times <= (ref.seconds or np.inf) + 1 / FRAME_RATE)


def _frames_played(clip: Clip, ref: Reference) -> int:
    """How many of the clip's frames are no padding."""
    end = flaws.ends_at(clip, ref)
    return features.frame_count(clip) if end == clip.seconds else int(end * FRAME_RATE)


class _Levels(NamedTuple):
    """Rows of the clip's level and the control's, on the control's frames that the clip reaches; and how many not."""

    rows: Array
    missed: int


@feature
def _levels(clip: Clip, ref: Reference) -> _Levels:
    control = _curve(ref, "dynamics", features.dynamics)
    scored = control.mask & _in_span(control.times, clip, ref)
    place, theirs = control.times[scored] * FRAME_RATE, control.values[scored]
    if len(theirs) < 3:
        raise Undefined("the control has fewer than 3 frames to score")
    played = _frames_played(clip, ref)
    reached = int(place.searchsorted(played - 0.5))
    missed = int(np.count_nonzero(theirs[reached:] > theirs.max() - SILENT_BELOW_DB))
    if missed <= max(_SLACK_SECONDS * control.rate, _SLACK_SHARE * len(theirs)):
        missed = 0
    if reached < 3 or (missed and played < features.SMOOTHING):
        return _Levels(np.empty((2, 0)), len(theirs))
    ours = features.dynamics(clip, played)
    return _Levels(np.array([np.interp(place[:reached], np.arange(played), ours), theirs[:reached]]), missed)


def _less_misses(r: float, reached: float, missed: float) -> float:
    """A missed frame counts as no correlation, unless that would raise the value."""
    return min(r, r * reached / (reached + missed)) if missed else r


def _rhythm_f1(clip: Clip, ref: Reference, level: str, tracker: str) -> float:
    def at_level(tracked: beats.Beats) -> Array:
        return tracked.times[tracked.places == 1] if level == "downbeats" else tracked.times

    def scored(times: Array) -> Array:
        keep = _in_span(times, clip, ref)
        if isinstance(ref, Controls) and ref.rhythm is not None:
            keep &= ref.rhythm.counts_at(times)
        return times[keep]

    if isinstance(ref, Clip):
        wanted = at_level(beats.beats_of(ref, tracker))
    elif getattr(ref, level) is not None:
        wanted = getattr(ref, level)
    elif ref.rhythm is not None:
        wanted = at_level(beats.decode(ref.rhythm.values, ref.rhythm.rate, tracker))
    else:
        wanted = np.empty(0)
    if not len(wanted := scored(wanted)):
        raise Undefined(f"the control has no {level}")
    if not (end := flaws.ends_at(clip, ref)):
        return 0.0
    found = at_level(beats.beats_of(clip, tracker))  # A tracker may count on through silence.
    return event_f1(scored(found if end == clip.seconds else found[found <= end]), wanted, BEAT_TOLERANCE)
