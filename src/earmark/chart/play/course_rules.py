"""What osu!taiko's ranking criteria allow each course.

The limits are those of the osu! wiki's "osu!taiko ranking criteria", in beats at about 180 BPM.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from earmark.chart.chart import TAIKO, Chart
from earmark.chart.features import hit_types, known_course
from earmark.chart.play.breaches import Breaches
from earmark.chart.timing_map import EDGE, TimingMap
from earmark.core.arrays import Array, differences, expand_ranges, run_starts
from earmark.core.errors import Inapplicable, Undefined
from earmark.core.item import feature

BASE_BPM = 180.0
_FITTING_GAPS = 2 / 3


class Rules(NamedTuple):
    """A number that names a gap cuts the beat: 4 is a quarter of a beat.

    no_big: a big note may not be this close to another hit.
    big_last: this close, it must end its pattern and change the colour.
    longest: for each gap, the most hits in a row that are at most so far apart.
    rests: each way to rest, as a number of gaps in a row and the beats that each must last.
    chain: the most beats without a rest.
    """

    least_gap: int
    no_big: int
    big_last: int | None
    longest: dict[int, int]
    rests: tuple[tuple[int, float], ...]
    chain: int


RULES = {
    "easy": Rules(2, 2, None, {1: 7}, ((1, 3),), 36),
    "normal": Rules(3, 3, None, {2: 7, 3: 2}, ((1, 2),), 36),
    "hard": Rules(6, 4, None, {4: 5, 6: 4}, ((1, 1.5), (3, 1)), 36),
    "oni": Rules(8, 6, 4, {4: 9, 8: 2}, ((1, 1),), 20),
}


@feature
def course_breaches(chart: Chart) -> list[Breaches]:
    if chart.game != TAIKO:
        raise Inapplicable("only taiko's courses have rules of their own")
    types, course = hit_types(chart), known_course(chart)
    if (rules := RULES.get(course)) is None:
        raise Undefined(f"the ranking criteria set no rules for the course {course}")
    beats = _beats_at(chart, chart.times[:-1])
    return [
        _least_gap(chart.times, beats, rules),
        *_big_notes(chart.times, types, beats, rules),
        *(_long_patterns(chart.times, beats, cut, most) for cut, most in rules.longest.items()),
        _long_chains(chart, rules),
    ]


def scaled_beat(bpm: Array) -> Array:
    """The seconds that the rules take for a beat.

    The wiki doubles and halves rhythms far from 180 BPM, and leaves the change gradual. The steps are those of
    Mapset Verifier: a tempo is halved from 270 and doubled up to 110, and then one of up to 130 grows by half.
    """
    bpm = bpm.round(6)
    bpm = bpm / 2 ** np.maximum(np.floor(np.log2(bpm / 135)), 0)
    bpm = bpm * 2 ** np.maximum(np.floor(np.log2(220 / bpm)), 0)
    return 60 / np.where(bpm <= 130, 1.5 * bpm, bpm)


def _beats_at(chart: Chart, times: Array) -> Array:
    source = _trusted_tempo(chart)
    if isinstance(source, TimingMap):
        return _scaled_beats(source)[source.tempo_span(times + EDGE)]
    return scaled_beat(np.array([source])).repeat(len(times))


@feature
def _scaled_beats(bars: TimingMap) -> Array:
    return scaled_beat(bars.tempo_bpm)


@feature
def _trusted_tempo(chart: Chart) -> TimingMap | float:
    """The song's tempo. The chart's own serves only in want of that, and only if its rhythms bear it out."""
    if outside := chart.context.map or chart.context.bpm:
        return outside
    if (own := chart.map or chart.bpm) is None:
        return BASE_BPM
    gaps, beat = differences(chart.times), 60 / (own.tempo_at(chart.times[:-1]) if isinstance(own, TimingMap) else own)
    quarters, sixths = (np.abs(gaps - np.rint(gaps / step) * step) <= EDGE for step in (beat / 4, beat / 6))
    return own if np.count_nonzero(quarters | sixths) >= _FITTING_GAPS * len(gaps) else BASE_BPM


def _least_gap(times: Array, beats: Array, rules: Rules) -> Breaches:
    gaps = differences(times)
    short = gaps < beats / rules.least_gap - EDGE
    wording = f"{{:.2f}} of a beat, and the least is 1/{rules.least_gap}"
    return Breaches("gap too short", times[1:][short], gaps[short] / beats[short], wording)


def _joined(times: Array, beats: Array, cut: int) -> Array:
    """For each hit, and for one past the last, whether it is in one pattern with the hit before."""
    return np.concatenate([[False], differences(times) <= beats / cut + EDGE, [False]])


def _big_notes(times: Array, types: Array, beats: Array, rules: Rules) -> Iterator[Breaches]:
    rule, is_big = "big note in a fast pattern", types >= 2
    joined = _joined(times, beats, rules.no_big)
    banned = is_big & (joined[:-1] | joined[1:])
    yield Breaches(rule, times[banned], types[banned], f"within 1/{rules.no_big} of a beat of another hit")
    if rules.big_last:
        joined, keeps_colour = _joined(times, beats, rules.big_last), ~run_starts(types & 1)
        misplaced = is_big & ~banned & (joined[1:] | (joined[:-1] & keeps_colour))
        wording = f"it must end its 1/{rules.big_last} pattern and change the colour"
        yield Breaches(rule, times[misplaced], types[misplaced], wording)


def _long_patterns(times: Array, beats: Array, cut: int, most: int) -> Breaches:
    """A pattern breaks the rule again for each further `most` hits, or one endless stream would count once."""
    bounds = (~_joined(times, beats, cut)).nonzero()[0]
    lengths = differences(bounds)
    pattern, again = expand_ranges(0, (lengths - 1) // most)
    wording = f"{{}} hits at 1/{cut}, and the most is {most}"
    return Breaches("pattern too long", times[bounds[pattern] + most * again], lengths[pattern], wording)


def _long_chains(chart: Chart, rules: Rules) -> Breaches:
    """A roll is no rest. Like a pattern, a chain breaks the rule again for each further limit's length."""
    objects = chart.objects.played()
    time, end = objects.time, np.maximum.accumulate(np.fmax(objects.end, objects.time))
    beats = _beats_at(chart, time)
    is_rest = np.zeros(len(time) - 1, dtype=bool)
    for count, length in rules.rests:
        is_long = time[1:] - end[:-1] >= length * beats[:-1] - EDGE
        for step in range(count):
            is_rest[_runs_of(is_long, count) + step] = True
    rests = is_rest.nonzero()[0]
    first, last = np.concatenate([[0], rests + 1]), np.concatenate([rests, [len(time) - 1]])
    position = np.concatenate([[0], (differences(time) / beats[:-1]).cumsum()])
    lengths = position[last] - position[first] + np.minimum(end[last] - time[last], 3600) / beats[last]
    # Only whole beats count, so that rounding to milliseconds decides nothing.
    whole = (lengths + EDGE / beats[last]).astype(np.int64)
    chain, again = expand_ranges(0, np.maximum(whole - 1, 0) // rules.chain)
    times = np.interp(position[first[chain]] + rules.chain * again, position, time)
    wording = f"{{}} beats without a gap of {Fraction(rules.rests[0][1])}, and the most is {rules.chain}"
    return Breaches("no rest", times, whole[chain], wording)


def _runs_of(flags: Array, count: int) -> Array:
    """The indices at which `count` true values in a row begin."""
    true = flags.nonzero()[0]
    firsts = true[: max(len(true) - count + 1, 0)]
    return firsts[true[count - 1 :] - firsts == count - 1]
