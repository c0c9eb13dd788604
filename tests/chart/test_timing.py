"""Lateness and fit to the grid are told apart, and the grid follows the beats."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from chart.samples import osu, sm, tja

import earmark
from earmark import Chart, TimingMap
from earmark.chart.demo import compose

pytestmark = pytest.mark.filterwarnings("error")
CASES = Path(__file__).parent / "cases"
SCORE = earmark.Scorer("timing")
STEADY = Chart.from_hits([], map=TimingMap.from_bars([(0, 4, 4)], end=2))


def timing(times, ref=STEADY):
    values = SCORE(Chart.from_hits(times), ref)
    return values["on_grid"], values["phase_offset_ms"]


@pytest.mark.parametrize("ms", [-30, 0, 10, 14, 60])
def test_only_the_offset_reports_lateness(ms):
    chart = compose(0)
    assert timing(chart.times + ms / 1000, chart) == pytest.approx((1, ms))


def test_a_late_and_slightly_loose_generator_beats_noise():
    chart = compose(1)
    on_grid, offset = timing(chart.times + np.random.default_rng(0).normal(0.012, 0.005, len(chart.times)), chart)
    assert 0.65 < on_grid < 0.85
    assert offset == pytest.approx(12, abs=1.5)


@pytest.mark.parametrize("beats", [1 / 12, 1 / 6, 1 / 4, 1 / 3, -1 / 4])
def test_a_shift_onto_another_subdivision_gains_nothing_and_is_reported(beats):
    chart = compose(2)
    loose, shift = (
        chart.times + np.random.default_rng(0).normal(0, 0.004, len(chart.times)),
        60 / chart.map.tempo_bpm[0],
    )
    (before, _), (after, offset) = timing(loose, chart), timing(loose + beats * shift, chart)
    assert after == pytest.approx(before, abs=0.02)
    assert offset == pytest.approx(1000 * beats * shift, abs=1.5)


@pytest.mark.parametrize("count", [4, 8, 30, 400])
def test_random_notes_score_nothing_and_have_no_offset(count):
    random = np.random.default_rng(count)
    found = [timing(random.uniform(0, count / 3, count)) for _ in range(300)]
    assert abs(np.mean([on_grid for on_grid, _ in found if on_grid is not None])) < 0.05
    assert sum(offset is not None for _, offset in found) <= 2


@pytest.mark.parametrize(
    "times",
    [np.arange(400) * 30 / 137, np.arange(400) * 30 / 144, 3.1 + np.arange(40) / 5000],
    ids=["another tempo", "six to five", "one cluster"],
)
def test_notes_on_no_grid_have_no_offset(times):
    assert SCORE(Chart.from_hits(times), STEADY).missing["phase_offset_ms"] == "no offset stands out"


def test_scattered_but_late_charts_keep_their_offset():
    random = np.random.default_rng(0)
    charts = [compose(seed) for seed in range(20)]
    offsets = [timing(c.times + 0.03 + random.uniform(-0.03, 0.03, len(c.times)), c)[1] for c in charts]
    assert None not in offsets
    assert np.mean(offsets) == pytest.approx(30, abs=5)


def test_four_exact_notes_have_an_offset():
    assert timing(np.arange(4) / 2 + 0.01) == pytest.approx((1, 10))


@pytest.mark.parametrize("name", ["midbar_tempo.tja", "sixths.tja"])
def test_cases(name):
    (chart,) = earmark.chart.read_charts(CASES / name).values()
    assert timing(chart.times, chart) == pytest.approx((1, 0))
    assert timing(chart.times + 0.02, chart) == pytest.approx((1, 20))
    assert abs(timing(np.random.default_rng(0).uniform(0, chart.times[-1], 2000), chart)[0]) < 0.05


def test_sixths_count_only_in_a_chart_that_plays_them():
    beats = [0, 0.5, 1, 1.5, 2 + 1 / 12, 3]
    assert timing(beats)[0] == pytest.approx((5 / 6 - 0.144) / (1 - 0.144))
    assert timing([*beats, 2, 2.53])[0] == pytest.approx((7 / 8 - 0.192) / (1 - 0.192))


def steps(timing, beat="1011"):
    return sm(timing, "\n,\n".join(["\n".join(f"{mark}000" for mark in beat * 4)] * 3))


UNEVEN = [0, 0.25, 0.5, 0.75, 1, 1.2, 1.4, 1.6, 1.8, 2, 2.2, 2.4, 2.6, 2.85, 3.1, 3.35]
TEMPOS = {"bars": [[0, 4, 4], [1.8, 4, 4]], "end": 3.6, "tempos": [[0, 120], [1, 150], [2.6, 120]]}
FILES = {
    "tja delay": tja("1111\n#DELAY 0.07\n1111,\n11111111,\n#DELAY 0.21\n11111111,"),
    "tja negative delay": tja("1111\n#DELAY -0.04\n1111,\n11111111,"),
    "tja seven eighths": tja("#MEASURE 7/8\n" + "1011011,\n" * 4),
    "tja tempo within a beat": tja("111\n#BPMCHANGE 173\n11111,\n11111\n#BPMCHANGE 91\n111,"),
    "sm tempo": steps("#BPMS:0=120,1.5=170,6.25=133;"),
    "sm stops": steps("#BPMS:0=120;#STOPS:1=0.07,4=0.31,5.25=0.1;"),
    "sm stop at the start": steps("#BPMS:0=120;#STOPS:0=0.07;"),
    "sm delays": steps("#BPMS:0=120;#DELAYS:1=0.07,4=0.31;"),
    "sm warps": steps("#BPMS:0=120;#WARPS:1=0.333,3.5=1.2;"),
    "sm negative stop": steps("#BPMS:0=120;#STOPS:1=-0.2;"),
    "sm sixths": steps("#BPMS:0=140;", beat="111100"),
    "osu tempo": osu("0,500,4\n1000,400,4\n2600,500,4", "\n".join(f"0,0,{1000 * t:.0f},1,0" for t in UNEVEN)),
    "json tempo": (".json", json.dumps({"times": UNEVEN, **TEMPOS})),
}


@pytest.mark.parametrize("name", FILES)
def test_the_grid_follows_the_beats(one, name):
    chart = one(FILES[name])
    assert timing(chart.times, chart) == pytest.approx((1, 0))
    assert timing(chart.times - 0.015, chart) == pytest.approx((1, -15))


def test_an_uneven_map_extends_by_its_own_bars():
    ref = replace(STEADY, map=TimingMap.from_bars(TEMPOS["bars"], TEMPOS["end"], TEMPOS["tempos"]))
    first, last = np.split(np.array(UNEVEN), 2)
    assert timing(np.concatenate([first - 1.8, UNEVEN, last + 1.8]), ref) == pytest.approx((1, 0))


def test_every_ranking_rate_that_an_offset_moves_needs_equal_offsets():
    chart = compose(3)
    before, *later = (SCORE(replace(chart, times=chart.times + ms / 1000), chart) for ms in (0, 10, 17, 22, 47))
    for metric in earmark.metrics("chart"):
        if metric.family == "timing" and metric.direction in ("higher", "lower"):
            moved = any(values[metric.name] != pytest.approx(before[metric.name]) for values in later)
            assert metric.needs_equal == {"phase_offset_ms": 2} or not moved, metric.name


def unlike(chart, seed):
    """Another chart for the same song: a third of the notes are gone, and some are new."""
    random = np.random.default_rng(seed)
    times = chart.times[random.random(len(chart.times)) < 0.67]
    new = 1 + random.integers(48 * 8, size=60) * 30 / chart.map.tempo_bpm[0]
    return np.unique(np.append(times, new).round(4))


@pytest.mark.parametrize("ms", [20, 100, 150, 250, 333, 500, 750, 1000, -500, -1000])
def test_a_chart_that_only_resembles_its_reference_has_its_whole_offset(ms):
    for seed in range(5):
        chart = compose(seed)
        assert timing(unlike(chart, seed) + ms / 1000, chart) == pytest.approx((1, ms))


def test_notes_unrelated_to_the_references_are_on_time():
    for seed in range(40):
        chart, other = compose(seed), compose(seed + 100)
        times = 1 + (other.times - 1) * other.map.tempo_bpm[0] / chart.map.tempo_bpm[0]
        assert timing(times, chart) == pytest.approx((1, 0))


def test_an_early_chart_may_run_on_past_the_map():
    chart = compose(0)
    times = np.append(chart.times, chart.map.edges[-1] + 240 / chart.map.tempo_bpm[0] * np.arange(1, 4))
    assert timing(times - 1, chart) == pytest.approx((1, -1000))


def test_the_later_of_two_systems_is_the_worse():
    refs = [compose(seed) for seed in range(12)]
    systems = {
        f"{ms} ms": [Chart.from_hits(unlike(ref, seed) + ms / 1000) for seed, ref in enumerate(refs)]
        for ms in (500, 20, 150, 300, 1000)
    }
    tests = earmark.compare(systems, ref=refs, only="phase_offset_ms", jobs=1).tests
    assert [test["verdict"] for test in tests] == ["better", "better", "better", "worse"]
