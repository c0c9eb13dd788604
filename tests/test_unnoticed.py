"""A change that nobody hears or feels ranks no system, and one that anybody would still does."""

import numpy as np
import pytest
from support import DATA, needs_data

import earmark
from benchmarks.gallery import read_items
from earmark.audio.demo import render
from earmark.chart import demo as charts
from earmark.midi import corruptions
from earmark.midi.corruptions.rewriting import keeping, moved_in_time
from earmark.midi.demo import compose

RANKINGS = ("better", "worse", "nearer", "further")


def ranked(baseline, change, ref, **options):
    systems = {"before": baseline, "after": [change(item) for item in baseline]}
    tests = earmark.compare(systems, ref, jobs=1, **options).tests
    return {test["metric"]: test["verdict"] for test in tests if test["verdict"] in RANKINGS}


def shaken(piece, low, high):
    return moved_in_time(piece, np.random.default_rng(0).uniform(low, high, len(piece.start)) / 1000)


def moved(chart, low, high, kept=slice(None)):
    times = chart.times[kept]
    shifts = np.random.default_rng(0).uniform(low, high, len(times)) / 1000
    return earmark.Chart.from_hits(times + shifts, chart.types[kept], course=chart.course)


@needs_data
@pytest.mark.parametrize("bars", [None, "5-8"])
@pytest.mark.parametrize("ms", [(-3, 3), (-2, -2)])
def test_a_few_milliseconds_of_midi(ms, bars):
    human, random = read_items("midi", DATA / "midi" / "gen_d3pia" / "gt", 20), np.random.default_rng(0)
    generated = [corruptions.wrong_notes(piece, 0.1, random) for piece in human]
    assert ranked(generated, lambda piece: shaken(piece, *ms), human, bars=bars) == {}


@needs_data
@pytest.mark.parametrize("ms", [(-3, 3), (1, 1), (3, 3)])
def test_a_few_milliseconds_of_a_chart(ms):
    human = read_items("chart", DATA / "charts" / "opentaiko" / "songs", 20)
    thinned = [moved(chart, 0, 0, np.arange(len(chart.times)) % 7 > 0) for chart in human]
    assert ranked(thinned, lambda chart: moved(chart, *ms), human) == {}


def test_a_chart_offset_that_is_felt_is_worse():
    human = [charts.compose(seed, bars=16) for seed in range(10)]
    verdicts = [ranked(human, lambda c, ms=ms: moved(c, ms, ms), human, only="phase_offset_ms") for ms in (1, 8)]
    assert verdicts == [{}, {"phase_offset_ms": "worse"}]


def test_a_few_milliseconds_of_audio():
    def delayed(clip):
        return earmark.Clip.from_samples(np.pad(clip.source, (clip.rate * 3 // 1000, 0))[: clip.length], clip.rate)

    human = [render(seed) for seed in range(8)]
    assert ranked(human, delayed, human, only="melody,dynamics") == {}


def test_a_downbeat_that_is_a_hair_early_stays_in_its_bar_but_makes_no_part_of_a_prompt():
    human, score = compose(0), earmark.Scorer("note_f1,n_notes", bars="5-8", grid="declared")
    early = shaken(human, -5, -5)
    assert score(early, human) == score(human, human)
    prompt = keeping(early, early.start < 16 * early.resolution)
    assert score(prompt, human) == {"note_f1": 0, "n_notes": 0}


def test_a_chart_of_one_colour_fails_and_wins_nothing():
    def dons(chart):
        return earmark.Chart.from_hits(chart.times, chart.types & 2, course=chart.course)

    human = [charts.compose(seed) for seed in range(10)]
    assert {failure["cause"] for failure in earmark.evaluate(list(map(dons, human)), human).failures} == {
        "stuck on one note"
    }
    assert "better" not in ranked(human, dons, human).values()
    assert earmark.evaluate(dons(human[0]), dons(human[0])).failures == []
