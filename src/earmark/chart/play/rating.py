"""osu!'s star rating. rosu-pp-py reads only beatmaps, so every chart is written as the least one that rates alike."""

from bisect import bisect_right
from functools import lru_cache

import numpy as np

from earmark.chart.chart import TAIKO, Chart
from earmark.chart.courses import COURSES
from earmark.chart.features import hit_types
from earmark.chart.games import MANIA
from earmark.chart.objects import Objects
from earmark.core.arrays import Array, clamp, run_starts
from earmark.core.errors import Inapplicable, Undefined
from earmark.core.item import feature

OVERALL_DIFFICULTY, SLIDER_MULTIPLIER = 5, 1.4
"""osu!'s values for a beatmap that states none."""
COURSE_EDGES = (1.5, 2.7, 3.7, 6.95)
"""The stars at which each course after the first begins. `benchmarks.play` fits them on half of OpenTaiko's songs."""
MOST_OBJECTS, LONGEST_STREAK, MOST_KEYS = 30_000, 5_000, 18

_NO_COLOUR = -1
# The lines of a don, a ka and, as the last, a roll. A roll's length and kind have no effect.
_TAIKO_LINES = np.array(["0,0,%s,1,0\n", "0,0,%s,1,8\n", "0,0,%s,8,0,0\n"], dtype=object)


def need_rated_game(chart: Chart) -> None:
    if chart.game not in (TAIKO, MANIA):
        raise Inapplicable("only taiko and mania charts have stars")


@feature
def star_rating(chart: Chart) -> float:
    return _rated(as_beatmap(chart))


def as_beatmap(chart: Chart) -> str:
    need_rated_game(chart)
    objects = chart.objects.played()
    if not len(objects.time):
        raise Undefined("no notes")
    if len(objects.time) > MOST_OBJECTS:
        raise Undefined(f"too many objects to rate: {len(objects.time):,}, and the limit is {MOST_OBJECTS:,}")
    return _taiko_beatmap(chart, objects) if chart.game == TAIKO else _mania_beatmap(chart, objects)


@lru_cache(maxsize=8)
def _rated(beatmap: str) -> float:
    """The library takes most of the time, and a chart whose course it has told is a new item with the same text."""
    import rosu_pp_py

    return rosu_pp_py.Difficulty().calculate(rosu_pp_py.Beatmap(content=beatmap)).stars


def course_of(stars: float) -> str:
    return COURSES[bisect_right(COURSE_EDGES, stars)]


def _taiko_beatmap(chart: Chart, objects: Objects) -> str:
    colours = np.full(len(objects.time), _NO_COLOUR)
    colours[objects.is_hit] = hit_types(chart, 0) & 1
    _refuse_long_streaks(colours)
    times = _milliseconds(chart, objects.time)
    strictness = OVERALL_DIFFICULTY if chart.overall_difficulty is None else chart.overall_difficulty
    multiplier = SLIDER_MULTIPLIER if chart.slider_multiplier is None else chart.slider_multiplier
    rows = "".join(_TAIKO_LINES[colours].tolist()) % tuple(times.tolist())
    return (
        f"osu file format v14\n[General]\nMode:1\n[Difficulty]\nOverallDifficulty:{strictness}\n"
        f"SliderMultiplier:{multiplier}\n[TimingPoints]\n{_timing_points(chart, times)}[HitObjects]\n{rows}"
    )


def _refuse_long_streaks(colours: Array) -> None:
    """The library's time grows with the square of each streak of one colour."""
    if len(colours) <= LONGEST_STREAK:  # Even a single streak would be quick.
        return
    starts = run_starts(colours).nonzero()[0]
    lengths = np.diff(starts, append=len(colours))[colours[starts] != _NO_COLOUR]
    if lengths @ lengths > LONGEST_STREAK**2:
        raise Undefined(f"its streaks of one colour, of up to {lengths.max():,} hits, would take too long to rate")


def _timing_points(chart: Chart, times: Array) -> str:
    """A pair of points at each object whose tempo or scroll speed differs from that of the one before."""
    bpm, scroll = _tempos(chart, times), np.ones(len(times))
    if chart.scrolls is not None:
        changes, speeds = chart.scrolls.T
        scroll = np.concatenate([[1], speeds])[_milliseconds(chart, changes).searchsorted(times, side="right")]
    at = (run_starts(bpm) | run_starts(scroll)).nonzero()[0]
    changed = zip(times[at].tolist(), bpm[at].tolist(), scroll[at].tolist(), strict=True)
    return "".join([f"{time},{_beat_line(tempo)}{time},{_speed_line(speed)}" for time, tempo, speed in changed])


# Writing a float in full is slow, and a chart has few tempos and speeds.
@lru_cache(maxsize=256)
def _beat_line(bpm: float) -> str:
    return f"{60_000 / min(max(bpm, 1), 10_000)},4,1,0,100,1\n"


@lru_cache(maxsize=256)
def _speed_line(scroll: float) -> str:
    return f"{-100 / min(max(scroll, 0.01), 10)},4,1,0,100,0\n"


def _tempos(chart: Chart, times: Array) -> Array:
    """The tempo sets how fast the notes scroll, so here the chart's own comes first."""
    borrowed = () if chart.osu_offset_ms is not None else (chart.context.map, chart.context.bpm)
    source = next((source for source in (chart.map, chart.bpm, *borrowed) if source is not None), 60.0)
    if isinstance(source, float | int):
        return np.full(len(times), source)
    return source.tempo_bpm[_milliseconds(chart, source.tempo_times)[1:].searchsorted(times, side="right")]


def _mania_beatmap(chart: Chart, objects: Objects) -> str:
    if not 0 < chart.lanes <= MOST_KEYS or (objects.lane < 0).any():
        raise Undefined(f"a rating needs every note in one of at most {MOST_KEYS} lanes")
    places = ((objects.lane + 0.5) * 512 / chart.lanes).astype(int)
    times, ends = _milliseconds(chart, objects.time), _milliseconds(chart, np.fmax(objects.end, objects.time))
    rows = "".join(
        f"{x},0,{time},128,0,{end}:0:0:0:0:\n" if end > time else f"{x},0,{time},1,0\n"
        for x, time, end in zip(places.tolist(), times.tolist(), ends.tolist(), strict=True)
    )
    return f"osu file format v14\n[General]\nMode:3\n[Difficulty]\nCircleSize:{chart.lanes}\n[HitObjects]\n{rows}"


def _milliseconds(chart: Chart, seconds: Array) -> Array:
    """The times as an .osu file has them: as they were written, or else whole."""
    offset = chart.osu_offset_ms
    exact = (1000 * clamp(seconds, -1e6, 1e6) - (offset or 0)).round(3 if offset is None else 6)
    whole = np.rint(exact).astype(np.int64)
    return whole if offset is None or (whole == exact).all() else exact
