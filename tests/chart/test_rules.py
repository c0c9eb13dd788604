"""Taiko's rules, each just kept and just broken; what a chart covers; and how violations are shown."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from support import DATA, needs_data, value

import earmark
from earmark import Chart, TimingMap
from earmark.chart import read_charts
from earmark.chart.demo import compose
from earmark.chart.play.course_rules import scaled_beat
from earmark.cli.main import main

DON, KA, BIG_DON, BIG_KA = range(4)
BEAT = 1 / 3


def steady(bpm):
    return TimingMap.from_bars([(0, 4, 4)], 240 / bpm)


def planted(times, types=None, course="ura", extra=()):
    """Twelve calm hits, and from 20 s on those that are given."""
    hits = [{"t": 1.5 * at, "type": DON} for at in range(1, 13)]
    hits += [{"t": 20 + t, "type": k} for t, k in zip(times, types or [DON] * len(times), strict=True)]
    return {"hits": [*hits, *extra], "course": course}


def broken(chart, ref=None, **options):
    (item,) = earmark.evaluate(chart, ref=ref, only="playable,rule_breaks", **options).items
    return [(found["rule"], found["time"]) for found in item.get("violations", [])], item["values"]


def run(count, gap):
    return (np.arange(count) * gap).tolist()


ROLL = [{"t": 20, "type": "roll", "end": 21}]
SPINNER = [{"t": 20, "type": "spinner", "end": 21}]


@pytest.mark.parametrize(
    ("rule", "time", "keeps", "breaks"),
    [
        ("hits at one time", 20, planted([0, 0.02]), planted([0, 0])),
        ("hits too close", 20.019, planted([0, 0.02]), planted([0, 0.019])),
        ("hits too fast", 20, planted(run(60, 1 / 30)), planted(run(60, 1 / 31))),
        ("hit inside a roll", 20.99, planted([1], extra=ROLL), planted([0.99], extra=ROLL)),
        ("hit inside a roll", 20, planted([-0.01], extra=SPINNER), planted([0], extra=SPINNER)),
        ("hit outside the song", -0.01, planted([-20]), planted([-20.01])),
        ("too few hits", 8, {"times": run(10, 1), "types": [0] * 10}, {"times": run(9, 1), "types": [0] * 9}),
    ],
)
def test_each_hard_rule(rule, time, keeps, breaks):
    assert broken(keeps | {"course": "ura"}) == ([], {"playable": 1, "rule_breaks": None})
    found, values = broken(breaks | {"course": "ura"})
    assert (found, values["playable"]) == ([(rule, time)], 0)


GAP, BIG, LONG, REST = "gap too short", "big note in a fast pattern", "pattern too long", "no rest"
CUTS = {"easy": (2, 2), "normal": (3, 3), "hard": (6, 4), "oni": (8, 6)}
LENGTHS = [("easy", 1, 7), ("normal", 2, 7), ("normal", 3, 2), ("hard", 4, 5), ("hard", 6, 4), ("oni", 4, 9)]
SLIGHTLY = 0.01


def chain(beats, gap):
    """Hits over so many beats, at most `gap` apart."""
    return sorted({*(at * gap for at in range(int(np.ceil(beats / gap)))), beats})


def with_rest(rests, gap):
    first = chain(18, gap)
    later = (18 + np.cumsum(rests)).tolist()
    return first + later[:-1] + [later[-1] + beat for beat in first]


@pytest.mark.parametrize(
    ("rule", "course", "beat", "keeps", "breaks"),
    [
        *((GAP, c, 1 / n - SLIGHTLY, ([0, 1 / n],), ([0, 1 / n - SLIGHTLY],)) for c, (n, _) in CUTS.items()),
        *(
            (BIG, c, 1 / n, ([0, 1 / n + SLIGHTLY], [DON, BIG_KA]), ([0, 1 / n], [DON, BIG_KA]))
            for c, (_, n) in CUTS.items()
        ),
        (BIG, "oni", 0.25, ([0, 0.25], [DON, BIG_KA]), ([0, 0.25], [DON, BIG_DON])),
        (BIG, "oni", 0, ([0, 0.25 + SLIGHTLY], [BIG_KA, DON]), ([0, 0.25], [BIG_KA, DON])),
        *((LONG, c, 0, (run(most, 1 / n),), (run(most + 1, 1 / n),)) for c, n, most in [*LENGTHS, ("oni", 8, 2)]),
        (REST, "easy", 0, (chain(36, 2),), (chain(37, 2),)),
        (REST, "normal", 0, (chain(36, 1),), (chain(37, 1),)),
        (REST, "hard", 0, (chain(36, 0.5),), (chain(37, 0.5),)),
        (REST, "oni", 0, (chain(20, 0.5),), (chain(21, 0.5),)),
        (REST, "easy", 0, (with_rest([3], 2),), (with_rest([3 - SLIGHTLY], 2),)),
        (REST, "normal", 0, (with_rest([2], 1),), (with_rest([2 - SLIGHTLY], 1),)),
        (REST, "hard", 0, (with_rest([1.5], 0.5),), (with_rest([1.5 - SLIGHTLY], 0.5),)),
        (REST, "hard", 0, (with_rest([1, 1, 1], 0.5),), (with_rest([1, 1], 0.5),)),
        (REST, "oni", 0, (with_rest([1], 0.5),), (with_rest([1 - SLIGHTLY], 0.5),)),
    ],
)
def test_each_rule_of_a_course(rule, course, beat, keeps, breaks):
    def judged(beats, types=None):
        return broken(planted([BEAT * at for at in beats], types, course), steady(180))

    assert judged(*keeps) == ([], {"playable": 1, "rule_breaks": 0})
    found, values = judged(*breaks)
    assert (found, values["playable"]) == ([(rule, round(20 + BEAT * beat, 3))], 1)


def test_the_rate_counts_a_long_stream_again_and_no_break_as_play():
    # 28 hits pass oni's limit of 9 three times. Play lasts from 1.5 s to 20 + 27 / 12 s.
    stream = run(28, BEAT / 4)
    for times in (stream, [*stream, 500]):
        assert broken(planted(times, course="oni"), steady(180))[1]["rule_breaks"] == pytest.approx(3 * 60 / 20.75)


def test_the_rules_scale_with_the_tempo():
    bpm = np.array([30, 60, 90, 110, 111, 130, 131, 180, 269, 270, 360, 540])
    assert 60 / scaled_beat(bpm) == pytest.approx([180, 180, 180, 220, 166.5, 195, 131, 180, 269, 135, 180, 135])


def test_a_charts_own_false_tempo_is_no_excuse():
    times = np.cumsum([2, *[BEAT / 4, 2 * BEAT] * 20])
    honest = Chart.from_hits(times, [DON] * 41, course="normal", map=steady(180))
    rate = value("rule_breaks", honest)
    assert rate == pytest.approx(20 * 60 / 15)
    for bpm in (269, 45, 720):
        liar = replace(honest, map=steady(bpm))
        assert value("rule_breaks", liar, steady(180)) == value("rule_breaks", liar) == rate


@pytest.mark.parametrize(("count", "ref"), [(0, None), (3, None), (19, Chart.from_hits(run(101, 1), [DON] * 101))])
def test_a_tiny_chart_does_not_pass(count, ref):
    values = broken(Chart.from_hits(run(count, 2), [DON] * count, course="oni"), ref)[1]
    assert values == {"playable": 0, "rule_breaks": None}


def test_the_song_sets_the_end_and_the_time_to_cover(tmp_path):
    seconds = np.arange(8000 * 30) / 8000
    soundfile.write(song := tmp_path / "a.wav", np.sin(2000 * seconds) * (seconds >= 10) / 2, 8000)
    assert broken(planted([10]), audio=song, ref=steady(180))[0] == []
    assert broken(planted([10.01]), audio=song, ref=steady(180))[0] == [("hit outside the song", 30.01)]
    assert value("song_coverage", planted([0]), steady(180), audio=song) == pytest.approx(0.5, abs=0.005)


def test_coverage_leaves_out_breaks_and_endless_rolls():
    ref = Chart.from_hits(run(101, 1), [DON] * 101)
    assert value("song_coverage", ref, ref) == 1
    assert value("song_coverage", Chart.from_hits([*run(26, 1), 60, 65, 100], [DON] * 29), ref) == pytest.approx(0.3)
    assert value("song_coverage", [{"t": 0, "type": "roll", "end": 100}], ref) == pytest.approx(0.1)
    assert value("song_coverage", Chart.from_hits([], []), ref) == 0


@pytest.mark.parametrize("seed", range(10))
def test_a_planted_hit_is_found_at_its_time(seed):
    chart = compose(seed)
    time = np.random.default_rng(seed).choice(chart.times) + 0.005
    found, values = broken(chart.with_hits(np.append(chart.times, time), np.append(chart.types, DON)), chart)
    assert (value("playable", chart, chart), values["playable"]) == (1, 0)
    assert [at for rule, at in found if rule == "hits too close"] == [pytest.approx(time, abs=0.001)]


def test_violations_are_shown_everywhere(tmp_path, capsys):
    (tmp_path / "a.tja").write_text("BPM:180\n#START\n" + "1010,\n" * 6 + "11" + "0" * 126 + ",\n#END")
    main(["eval", str(tmp_path / "a.tja"), "--all", "--out", str(tmp_path / "out")])
    shown = capsys.readouterr().out
    assert "1 of 1 item is not playable" in shown
    assert "hits too close (1 item): a:oni at 8.010 s (10.4 ms apart" in shown
    assert '"rule":"hits too close","time":8.01,' in (tmp_path / "out" / "report.html").read_text()
    (row,) = csv.DictReader((tmp_path / "out" / "items.csv").read_text(encoding="utf-8-sig").splitlines())
    assert row["violations"] == "2"


@pytest.mark.parametrize("ms", [0, 150, 200, 400, -500, 1000, -1000])
def test_the_references_notes_show_a_shift_by_whole_beats(ms):
    chart = compose(0)
    late = chart.with_hits(chart.times + ms / 1000, chart.types)
    assert value("phase_offset_ms", late, chart) == ms
    assert value("on_grid", late, chart) == 1


@needs_data
def test_nearly_all_human_courses_are_playable():
    files = (DATA / "charts" / "opentaiko" / "songs").glob("*.tja")
    score = earmark.Scorer("playable")
    passes = [score(chart, chart)["playable"] for file in files for chart in read_charts(file).values()]
    assert (len(passes), sum(passes)) == (751, 750)
