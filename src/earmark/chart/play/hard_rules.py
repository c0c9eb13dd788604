"""What makes a chart impossible to play, whatever its course and tempo. Nearly every human chart keeps these rules."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from earmark.chart.chart import TAIKO, Chart
from earmark.chart.features import last_hit
from earmark.chart.lanes import rules as lane_rules
from earmark.chart.objects import LEAST_GAP, Shape
from earmark.chart.play.breaches import Breaches, listed
from earmark.chart.play.coverage import referred
from earmark.chart.song import Song
from earmark.chart.timing_map import EDGE
from earmark.core.arrays import differences
from earmark.core.errors import Inapplicable, InputError
from earmark.core.item import feature
from earmark.core.scores import Violation

MOST_HITS_A_SECOND = 30
FEWEST_HITS, MOST_SECONDS_A_HIT = 10, 5
_NOISE = 1e-5


@feature
def hard_violations(chart: Chart, song: Song | None = None) -> list[Violation]:
    ref = chart.context.ref
    if ref is not None and len(ref.times) and chart.game and ref.game and _sort(ref) != _sort(chart):
        return [Violation(0.0, "another game", "its reference is for another game, or has other lanes")]
    if chart.game != TAIKO and not chart.lanes:
        raise Inapplicable("only taiko charts and those with lanes have rules")
    seconds = _length(song)
    own = lane_rules.violations(chart) if chart.lanes else listed(_taiko_breaches(chart))
    return [*too_few_hits(chart, seconds), *own, *listed(_outside(chart, seconds))]


def _sort(chart: Chart) -> tuple[int, bool]:
    """Four keys are four panels, whichever game a file's format suggests."""
    return chart.lanes, chart.game == TAIKO


def too_few_hits(chart: Chart, song_seconds: float | None = None) -> list[Violation]:
    """A chart that hardly begins breaks no other rule."""
    wanted = referred(chart)
    seconds = wanted.seconds if wanted is not None else song_seconds or 0
    fewest = max(FEWEST_HITS, int(seconds / MOST_SECONDS_A_HIT))
    if len(chart.times) >= fewest:
        return []
    return [Violation(last_hit(chart), "too few hits", f"it has {len(chart.times):,}, and needs {fewest:,}")]


def _length(song: Song | None) -> float | None:
    """A song that cannot be read is `song_coverage`'s problem, and the other rules hold without it."""
    with suppress(InputError):
        return None if song is None else song.clip.seconds
    return None


def _taiko_breaches(chart: Chart) -> Iterator[Breaches]:
    times = chart.times
    later, gaps = times[1:], differences(times)
    is_same = gaps < 0.001 - _NOISE
    is_close = ~is_same & (gaps < LEAST_GAP - _NOISE)
    yield Breaches("hits at one time", later[is_same], gaps[is_same], "two hits fall together")
    wording = f"{{:.1f}} ms apart, and the least is {1000 * LEAST_GAP:g}"
    yield Breaches("hits too close", later[is_close], 1000 * gaps[is_close], wording)
    yield _too_fast(chart)
    yield _inside_rolls(chart)


def _outside(chart: Chart, song_seconds: float | None) -> Iterator[Breaches]:
    times = chart.times
    early = times[times < -EDGE]
    yield Breaches("hit outside the song", early, early, "before it starts")
    if song_seconds is not None:
        late = times[times > song_seconds + EDGE]
        yield Breaches("hit outside the song", late, late, f"it ends at {song_seconds:.3f} s")


def _too_fast(chart: Chart) -> Breaches:
    """A stretch of such seconds counts once."""
    within = chart.times.searchsorted(chart.times + 1 - EDGE) - np.arange(len(chart.times))
    over = (within > MOST_HITS_A_SECOND).nonzero()[0]
    first = over[differences(np.concatenate([[-np.inf], chart.times[over]])) > 1]
    wording = f"{{}} hits in a second, and the most is {MOST_HITS_A_SECOND}"
    return Breaches("hits too fast", chart.times[first], within[first], wording)


def _inside_rolls(chart: Chart) -> Breaches:
    """A hit may fall on a roll's end, but not on its start."""
    time, end, _, shape = chart.objects
    is_roll = (shape == Shape.DRUMROLL.value) | (shape == Shape.SPINNER.value)
    reach = np.fmax.accumulate(np.concatenate([[-np.inf], end[is_roll]]))
    until = reach[time[is_roll].searchsorted(chart.times + _NOISE)]
    inside = chart.times < until - EDGE
    return Breaches("hit inside a roll", chart.times[inside], until[inside], "the roll or spinner lasts until {:.3f} s")
