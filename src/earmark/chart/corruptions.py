"""ChartGenEval's nine faults, the ways in which generators fail, and controls. Each returns a changed `Chart`."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from earmark.chart.chart import Chart, counted
from earmark.chart.features import (
    SECOND,
    SLACK,
    TOKENS,
    beat_length,
    hit_types,
    interval_classes,
    known_course,
    microseconds,
    need_hits,
    tempo,
)
from earmark.chart.grid import any_bars, beat_grid
from earmark.chart.lanes import corruptions as lanes  # noqa: F401  Importing them declares them.
from earmark.chart.sequence_model import model_for
from earmark.chart.timing_map import EDGE, TICKS_A_BEAT, TimingMap
from earmark.core.arrays import Array, distinct, expand_ranges, ngram_codes
from earmark.core.builtin import control, corruption
from earmark.core.calibration import Calibration
from earmark.core.corruption import CROP
from earmark.core.errors import Undefined

_CHART_ONLY = (
    "lanes",
    "sequence",
    "distance",
    "difficulty",
    "repetition",
    "repetition_typicality",
    "self_similarity",
    "self_bleu",
)


def _with(chart: Chart, times: Array, types: Array | None, kept: Array | None = None) -> Chart:
    """The chart with other hits, judged at the tempo that it had."""
    has_tempo = len(chart.times) and (chart.bpm or chart.map or chart.context.map)
    context = replace(chart.context, bpm=tempo(chart)) if has_tempo else chart.context
    moved = chart.with_hits(times, types, kept)
    # Rows of lanes that land on one another become one chord.
    return replace(moved, times=counted(moved.times, chart.game) if chart.lanes else moved.times, context=context)


def _first_hits(chart: Chart, count: int) -> Chart:
    """The chart up to that many hits, without the rolls and mines that follow."""
    need_hits(chart, 1)
    kept = np.arange(min(count, len(chart.times)))
    short = _with(chart, chart.times[kept], None if chart.types is None else chart.types[kept], kept)
    return replace(short, table=short.table and short.table.rows(short.table.time <= short.times[-1]))


def _bar_of_hit(chart: Chart) -> Array:
    bar = any_bars(chart).edges.searchsorted(chart.times + EDGE) - 1
    if bar[0] == bar[-1]:
        raise Undefined("the notes lie in one bar")
    return bar


def _copy_bars(chart: Chart, source_bar: Array) -> Chart:
    """Each bar from the first hit's on gets the hits of the bar that `source_bar` names.

    A hit keeps its beat within the bar, whatever the tempo there, and is dropped if the bar is too short for it.
    """
    bars, bar = any_bars(chart), _bar_of_hit(chart)
    ticks, first_tick = beat_grid(bars, TICKS_A_BEAT)[0], np.append(0, bars.tick_counts.cumsum())
    numbers = np.arange(len(ticks))
    within_bar = np.interp(chart.times, ticks, numbers) - first_tick[bar]
    target, hit = expand_ranges(bar.searchsorted(source_bar), bar.searchsorted(source_bar, side="right"))
    target += bar[0]
    times = np.interp(first_tick[target] + within_bar[hit], numbers, ticks)
    fits = times + EDGE <= bars.edges[target + 1]
    hit, times = hit[fits], times[fits]
    copied = _with(replace(chart, table=None), times, None if chart.types is None else chart.types[hit])
    return replace(copied, table=chart.table and chart.objects.copied(chart.times, hit, times))


@corruption("chart", (10, 20, 30), control="color_swap")
def jitter(chart: Chart, ms: float, random: Generator) -> Chart:
    """Every note moves by a uniform amount of up to the dose in ms."""
    return _with(chart, chart.times + random.uniform(-ms, ms, len(chart.times)) / 1000, chart.types)


@corruption("chart", (0.005, 0.01, 0.02), control="color_swap")
def sparse_errors(chart: Chart, share: float, random: Generator) -> Chart:
    """That share of the notes, and at least one, moves by 60 ms either way."""
    need_hits(chart, 1)
    times, count = chart.times.copy(), max(1, round(len(chart.times) * share))
    times[random.choice(len(times), count, replace=False)] += random.choice([-0.06, 0.06], count)
    return _with(chart, times, chart.types)


@corruption("chart", (15, 30, 60), control="origin_shift")
def shift(chart: Chart, ms: float) -> Chart:
    """All notes move later by the dose in ms."""
    return _with(chart, chart.times + ms / 1000, chart.types)


@corruption("chart", (0.2, 0.4, 0.8), control="note_shift")
def type_shuffle(chart: Chart, chance: float, random: Generator) -> Chart:
    """Each colour flips with that probability."""
    return _with(chart, chart.times, hit_types(chart) ^ (random.random(len(chart.times)) < chance))


@corruption("chart", (0.3, 0.6, 1), control="note_shift")
def loop_collapse(chart: Chart, share: float) -> Chart:
    """That first share of the types becomes the commonest run of four types, repeated."""
    types = hit_types(chart, 4).copy()
    grams = ngram_codes(types, 4, 4)
    first, count = (grams == np.bincount(grams).argmax()).argmax(), round(len(types) * share)
    types[:count] = np.resize(types[first : first + 4], count)
    return _with(chart, chart.times, types)


@corruption("chart", (0.3, 0.6, 1), control="note_shift")
def bland_rewrite(chart: Chart, share: float, *, calibration: Calibration) -> Chart:
    """At that evenly spaced share of notes, the type becomes the sequence model's likeliest."""
    types, classes = hit_types(chart, 3), interval_classes(chart)
    counts = model_for(calibration, known_course(chart)).trigrams.counts.reshape(TOKENS, TOKENS, -1, 4)
    tokens = (4 * classes + types).tolist()
    for at in np.linspace(2, len(tokens) - 1, round((len(tokens) - 2) * share)).round().astype(int).tolist():
        interval = tokens[at] >> 2
        tokens[at] = 4 * interval + int(counts[tokens[at - 2], tokens[at - 1], interval].argmax())
    return _with(chart, chart.times, np.array(tokens) & 3)


@corruption("chart", (0.5, 1.5, 2), severities=(0.5, 0.5, 1), control="color_swap")
def density_scale(chart: Chart, factor: float, random: Generator) -> Chart:
    """The number of notes is scaled: random inner ones go, or new ones come midway between neighbours."""
    need_hits(chart, 3)
    count = len(chart.times)
    change = min(round(count * abs(factor - 1)), count - (2 if factor < 1 else 1))
    if factor < 1:
        source = np.delete(np.arange(count), 1 + random.choice(count - 2, change, replace=False))
        times = chart.times[source]
    else:
        gaps = random.choice(count - 1, change, replace=False)
        source, times = (
            np.append(np.arange(count), gaps),
            np.append(chart.times, (chart.times[gaps] + chart.times[gaps + 1]) / 2),
        )
    return _with(chart, times, None if chart.types is None else chart.types[source], source[:count])


@corruption("chart", (2, 4, 8), control="color_swap")
def bursts(chart: Chart, runs: float, random: Generator) -> Chart:
    """That many runs of 8 to 16 small notes, at 12 to 20 a second, are added at random times."""
    need_hits(chart, 2)
    starts = random.uniform(chart.times[0], chart.times[-1], round(runs))
    added = np.concatenate([start + np.arange(random.integers(8, 17)) / random.uniform(12, 20) for start in starts])
    types = None if chart.types is None else np.append(chart.types, random.integers(2, size=len(added)))
    return _with(chart, np.append(chart.times, added), types)


@corruption("chart", (0.3, 0.6, 1), control="note_shift")
def bar_shuffle(chart: Chart, chance: float, random: Generator) -> Chart:
    """Four-beat windows from the first note, each chosen with that probability, change places."""
    length = 4 * beat_length(chart)
    window = ((microseconds(chart) + SLACK) // length).astype(np.int64)
    if not 1 <= window[-1] < 1_000_000:
        raise Undefined("the chart has one window, or over a million")
    chosen = (random.random(window[-1] + 1) < chance).nonzero()[0]
    moves = np.zeros(window[-1] + 1)
    moves[chosen] = random.permutation(chosen) - chosen
    return _with(chart, chart.times + moves[window] * length / SECOND, chart.types)


@corruption("chart", (0.6, 0.35, 0.15))
def stopping_early(chart: Chart, share: float) -> Chart:
    """Only that first share of the time from first to last note is played."""
    times = microseconds(chart)
    return _first_hits(chart, int(times.searchsorted(share * times[-1] + SLACK)))


@corruption("chart", (16, 4, 1))
def one_note(chart: Chart, count: int) -> Chart:
    """Only that many of the first notes are played."""
    return _first_hits(chart, count)


@corruption("chart", (4, 2, 1))
def looped_start(chart: Chart, count: int) -> Chart:
    """That many of the first bars with notes are repeated to the end."""
    bar = _bar_of_hit(chart)
    return _copy_bars(chart, np.resize(distinct(bar)[:count], bar[-1] + 1 - bar[0]))


@corruption("chart", (0.3, 0.6, 1))
def reversed_bars(chart: Chart, share: float) -> Chart:
    """That last share of the bars comes in reverse order."""
    bar = _bar_of_hit(chart)
    source = np.arange(bar[0], bar[-1] + 1)
    first = round(len(source) * (1 - share))
    return _copy_bars(chart, np.append(source[:first], source[first:][::-1]))


@corruption("chart", (0.0005, 0.002, 0.02), control="color_swap")
def doubled_hits(chart: Chart, chance: float, random: Generator) -> Chart:
    """Each hit comes again 5 ms later with that probability, as from an onset detector that fires twice."""
    types = hit_types(chart)
    doubled = random.random(len(types)) < chance
    return chart.with_hits(np.append(chart.times, chart.times[doubled] + 0.005), np.append(types, types[doubled]))


@control("chart", name=CROP, moves_reference=True)
def first_quarter(chart: Chart) -> Chart:
    """Only the first quarter of the chart is kept."""
    return stopping_early(chart, 0.25)


@control("chart", moves_reference=True)
def origin_shift(chart: Chart) -> Chart:
    """The notes and the map both move 1 s later."""

    def later(bars: TimingMap | None) -> TimingMap | None:
        return bars and replace(bars, edges=bars.edges + 1, tempo_times=bars.tempo_times + 1)

    context = replace(chart.context, map=later(chart.context.map))
    return replace(chart.with_hits(chart.times + 1, chart.types), map=later(chart.map), context=context)


@control("chart", only=("timing", "difficulty", "length", "response", "reconstruction"))
def color_swap(chart: Chart) -> Chart:
    """Don and ka change places."""
    return replace(chart, types=None if chart.types is None and not chart.lanes else hit_types(chart, 0) ^ 1)


@control("chart", only=_CHART_ONLY)
def note_shift(chart: Chart) -> Chart:
    """The notes alone move 60 ms later."""
    return shift(chart, 60)
