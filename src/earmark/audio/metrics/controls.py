"""Whether a clip has the chords, key, tempo and meter that were asked for, or those of its reference.

Anything has a likeliest key and tempo. So a clip misses them unless it is a real attempt, and has chords, or a
steady beat, for enough of the time that was asked for.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from earmark.audio import beats, chords, flaws
from earmark.audio.clip import Clip
from earmark.audio.controls import Controls
from earmark.audio.excerpts import part_of
from earmark.audio.options import TRACKER
from earmark.audio.pulse import Pulse, pulse_in, pulse_of
from earmark.audio.references import chords_in
from earmark.audio.repetition import steady_tone
from earmark.audio.tonality import key_of, triad_seconds
from earmark.controls import inputs, keys
from earmark.controls.chords import Chords, accuracy
from earmark.controls.pace import OCTAVES, TEMPO_TOLERANCE, Meter, is_at_tempo
from earmark.core.builtin import metric
from earmark.core.errors import Undefined
from earmark.core.parts import Range, Window

Reference = Clip | Controls
_LEAST_HELD = 0.4
_IS_TRIPLE = {2: False, 4: False, 8: False, 3: True, 9: True}
_NO_ATTEMPT = "stopping_early,one_note"

control = partial(metric, "audio", "controls", direction="higher", bounds=(0, 1))
of_key = partial(control, inputs=inputs.KEY, model=chords.prepare, catches=f"pitch_shift,{_NO_ATTEMPT}")
of_pulse = partial(control, options=TRACKER, model=beats.prepare, catches=_NO_ATTEMPT)


@control(
    inputs=inputs.CHORDS,
    model=chords.prepare,
    source="Raffel et al. 2014",
    catches=f"pitch_shift,{_NO_ATTEMPT},looped_start,reversed_bars",
)
def chord_accuracy(clip: Clip, wanted: Chords | Reference) -> float:
    """Share of the control's time in which the clip's chord has the right root, and is rightly major or minor.

    It is mir_eval's majmin. Silence, noise and the time after the clip's end have no chord.
    """
    start, end = flaws.span_of(clip, _reference(wanted))
    wanted = wanted if isinstance(wanted, Chords) else chords_in(wanted)
    return accuracy(chords.chords_of(clip), wanted.within(Window(0, start, end)))


@of_key()
def key_accuracy(clip: Clip, wanted: int | Reference) -> float:
    """1 if the clip's chords are in the key that was asked for, and else 0. A clip with too few chords has no key."""
    return float(key_score(clip, wanted) == 1)


@of_key(source="MIREX")
def key_score(clip: Clip, wanted: int | Reference) -> float:
    """1 for the key that was asked for, 0.5 for the one a fifth above, 0.3 for its relative, 0.2 for its parallel."""
    asked = _asked(clip, ref := _reference(wanted))
    if isinstance(wanted, Reference):
        theirs = chords_in(wanted).within(Window(0, *asked.span))
        if (key := key_of(theirs)) is None:
            raise Undefined("the reference has no chord to tell its key by")
        seconds = triad_seconds(theirs).sum()
    else:
        key, seconds = wanted, asked.seconds
    if not _is_attempt(clip, ref, asked):
        return 0.0
    ours = chords.chords_of(_within(clip, asked.span))
    found = key_of(ours)
    return 0.0 if found is None or triad_seconds(ours).sum() < _LEAST_HELD * seconds else keys.key_score(found, key)


@of_pulse(inputs=inputs.TEMPO, catches=f"tempo_drift,{_NO_ATTEMPT}")
def tempo_accuracy(clip: Clip, wanted: float | Reference, *, tracker: str = "madmom") -> float:
    """1 if the tracked beats are within 4% of the tempo that was asked for, and else 0."""
    return _is_at_tempo(clip, wanted, tracker, (1,))


@of_pulse(inputs=inputs.TEMPO, catches=f"tempo_drift,{_NO_ATTEMPT}")
def tempo_accuracy_octave(clip: Clip, wanted: float | Reference, *, tracker: str = "madmom") -> float:
    """As `tempo_accuracy`, but 2, 3, 1/2 and 1/3 times the tempo count too."""
    return _is_at_tempo(clip, wanted, tracker, OCTAVES)


@of_pulse(inputs=inputs.METER)
def meter_accuracy(clip: Clip, wanted: Meter | Reference, *, tracker: str = "madmom") -> float:
    """1 if the tracked bars are duple or triple as the meter that was asked for is, and else 0.

    The trackers cannot tell 2/4 from 4/4. Meters such as 6/8, 5/4 and 7/8 have no value.
    """
    ours, theirs = _pulses(clip, _reference(wanted), tracker)
    count = wanted.numerator if isinstance(wanted, Meter) else theirs and theirs.beats_a_bar
    if not count:
        raise Undefined("the reference marks no whole bar")
    if count not in _IS_TRIPLE:
        raise Undefined(f"the tracker tells only duple bars from triple ones, and these count {count}")
    return float(ours is not None and _IS_TRIPLE.get(ours.beats_a_bar or 0) == _IS_TRIPLE[count])


class _Asked(NamedTuple):
    """The seconds that are scored, and their length. Where nothing gives their end, the clip's own does."""

    span: Range
    seconds: float


def _reference(wanted: object) -> Reference | None:
    return wanted if isinstance(wanted, Reference) else None


def _asked(clip: Clip, ref: Reference | None) -> _Asked:
    start, end = flaws.span_of(clip, ref)
    end = min(end, (ref and ref.seconds) or np.inf)
    if end <= start:
        raise Undefined("the reference ends before the span")
    return _Asked(Range(start, end), (clip.seconds if end == np.inf else end) - start)


def _within(clip: Clip, span: Range) -> Clip:
    """A clip that lies wholly within the span stays the same item, and so keeps its features."""
    if span.first == 0 and span.last >= clip.seconds:
        return clip
    part = part_of(clip, span)
    assert isinstance(part, Clip)
    return part


def _is_attempt(clip: Clip, ref: Reference | None, asked: _Asked) -> bool:
    may_be_steady = isinstance(ref, Clip) and steady_tone(_within(ref, asked.span))
    return not flaws.too_little_sound(clip, ref) and bool(may_be_steady or not steady_tone(_within(clip, asked.span)))


def _pulses(clip: Clip, ref: Reference | None, tracker: str) -> tuple[Pulse | None, Pulse | None]:
    """The clip's, or None if it keeps none for long enough; and the reference's, or None without a reference."""
    asked = _asked(clip, ref)
    theirs = None if ref is None else _reference_pulse(ref, asked.span, tracker)
    ours = pulse_of(_within(clip, asked.span), tracker) if _is_attempt(clip, ref, asked) else None
    return ours if ours and ours.seconds >= _LEAST_HELD * (theirs or asked).seconds else None, theirs


def _reference_pulse(ref: Reference, span: Range, tracker: str) -> Pulse:
    if isinstance(ref, Clip):
        pulse = pulse_of(_within(ref, span), tracker)
    else:
        times, downbeats = (np.empty(0) if given is None else given for given in (ref.beats, ref.downbeats))
        if ref.beats is None and ref.rhythm is not None:
            times, places = beats.decode(ref.rhythm.values, ref.rhythm.rate, tracker)
            downbeats = times[places == 1]
        pulse = pulse_in(*(given[(given >= span.first) & (given < span.last)] for given in (times, downbeats)))
    if pulse is None:
        raise Undefined("the reference has no steady beat")
    return pulse


def _is_at_tempo(clip: Clip, wanted: float | Reference, tracker: str, multiples: tuple[float, ...]) -> float:
    from earmark.audio.beats.decoder import FASTEST_BPM, SLOWEST_BPM

    ours, theirs = _pulses(clip, _reference(wanted), tracker)
    tempo = theirs.tempo if theirs else wanted
    assert not isinstance(tempo, Reference)
    slowest, fastest = SLOWEST_BPM * (1 - TEMPO_TOLERANCE), FASTEST_BPM * (1 + TEMPO_TOLERANCE)
    if not any(slowest <= tempo * multiple <= fastest for multiple in multiples):
        raise Undefined(f"the tracker follows {SLOWEST_BPM} to {FASTEST_BPM} beats a minute, and not {tempo:.0f}")
    return float(ours is not None and is_at_tempo(ours.tempo, tempo, multiples))
