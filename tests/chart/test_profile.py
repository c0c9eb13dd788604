import json
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from support import run_json, value

import earmark
from earmark import Chart, TimingMap
from earmark.chart.chart import TYPES
from earmark.chart.demo import as_tja, compose
from earmark.chart.features import tokens

SCORE = earmark.Scorer()
STEADY = TimingMap.from_bars([(0, 4, 4)], end=2)
TIMING = [metric.name for metric in earmark.metrics("chart") if metric.family == "timing"]


def test_on_grid_by_hand():
    # At 120 BPM a beat has six grid points, so 6 x 12 ms of every 500 ms is near one.
    times = [0, 0.5, 1.06, 1.5, 2]
    assert value("on_grid", Chart.from_hits(times), Chart.from_hits([], map=STEADY)) == pytest.approx(
        (0.8 - 0.144) / (1 - 0.144)
    )


@pytest.mark.parametrize("shift", [-0.04, 0, 0.0235])
def test_phase_offset_is_positive_when_late(shift):
    chart = compose(0)
    assert value("phase_offset_ms", replace(chart, times=chart.times + shift), chart) == pytest.approx(1000 * shift)


def test_two_notes_cannot_share_an_anchor():
    values = SCORE(Chart.from_hits([0, 0.5, 0.501, 1]), Chart.from_hits([], map=STEADY))
    assert (values["clean_rate"], values["unmatched_rate"]) == (0.75, 0.25)


def test_the_references_notes_change_only_onset_f1_and_the_stars_error():
    chart = compose(1)
    ref = replace(chart, map=replace(chart.map, tempo_times=np.array([0, 60.0]), tempo_bpm=np.array([150, 75.0])))
    before, after = SCORE(chart, ref), SCORE(chart, replace(ref, times=ref.times[-9:], types=ref.types[-9:]))
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {"onset_f1", "onset_f1_20ms", "stars_error"}


def test_a_charts_own_map_never_judges_its_timing():
    chart = compose(2)
    honest, other = SCORE(chart, chart), SCORE(replace(chart, map=STEADY, bpm=99.0), chart)
    assert [other[name] for name in TIMING] == [honest[name] for name in TIMING]
    assert all("no timing map" in SCORE(chart).missing[name] for name in TIMING)


def test_one_chart_scores_alike_in_three_formats(tmp_path):
    chart = compose(3)
    bpm = chart.map.tempo_bpm[0]
    hits = list(zip(chart.times.tolist(), chart.types.tolist(), strict=True))
    (tmp_path / "a.tja").write_text(as_tja(chart))
    bars = [[start, 4, 4] for start in chart.map.edges[:-1].tolist()]
    (tmp_path / "a_oni.json").write_text(
        json.dumps({"hits": [{"t": t, "type": TYPES[k]} for t, k in hits], "bars": bars})
    )
    circles = "".join(f"0,0,{round(1000 * t)},1,{(0, 2, 4, 6)[k]}\n" for t, k in hits)
    (tmp_path / "a.osu").write_text(
        f"osu file format v14\n[General]\nMode: 1\n[Metadata]\nVersion:Oni\n"
        f"[TimingPoints]\n1000,{60000 / bpm},4,1,0,100,1,0\n[HitObjects]\n{circles}"
    )
    tja, as_json, osu = (SCORE(tmp_path / name, tmp_path / name) for name in ("a.tja", "a_oni.json", "a.osu"))
    assert None not in [tja[name] for name in ("on_grid", "reciprocity", "human_distance")]
    assert as_json == pytest.approx(tja, abs=1e-6)
    assert [osu[name] for name in tja.missing] == [None, None]
    for name in tja.keys() - tja.missing.keys():
        assert osu[name] == pytest.approx(tja[name], rel=0.005, abs=1e-6), name


@pytest.mark.parametrize("septuplets", [False, True])
def test_a_microsecond_flips_no_value(septuplets):
    random = np.random.default_rng(0)
    beats = np.sort(random.choice(700, 400, replace=False)) * (2 / 7 if septuplets else 1 / 8)
    chart = Chart.from_hits(
        beats * 0.4, random.integers(2, size=400), course="oni", map=TimingMap.from_bars([(0, 4, 4)], 1.6)
    )
    moved = replace(chart, times=chart.times + random.choice([-1e-6, 1e-6], 400))
    before, after = SCORE(chart, chart), SCORE(moved, chart)
    assert after.pop("timing_p99_ms") == pytest.approx(before.pop("timing_p99_ms"), abs=2e-3)
    assert after == pytest.approx(before, abs=1e-5)


@pytest.mark.parametrize("ramp", [0, 9])
def test_a_repeated_bar_is_as_stagnant_under_a_ramp(tmp_path, ramp):
    bars = [
        f"#BPMCHANGE {100 + ramp * 2 * i}\n10201100\n#BPMCHANGE {100 + ramp * (2 * i + 1)}\n10002000,"
        for i in range(16)
    ]
    (tmp_path / "a.tja").write_text("\n".join(["BPM:100", "#START", *bars, "#END"]))
    values = SCORE(tmp_path / "a.tja")
    assert (values["stagnation"], values["alienation"], values["reciprocity"]) == (13 / 16, 0, 0)


def test_alternating_phrases_are_reciprocal():
    first, second = [0, 4, 8, 16], [12, 20, 24, 28]
    slots = np.concatenate([np.array([first, second][i % 2]) + 32 * i for i in range(6)])
    assert value("reciprocity", Chart.from_hits(slots / 8, [0, 1] * 12, map=STEADY)) == 1


def test_self_bleu_follows_its_definition():
    charts = [compose(seed, bars=4 + seed) for seed in range(5)]
    sequences, scores = [tokens(chart).tolist() for chart in charts], []
    for own in sequences:
        others, product = [other for other in sequences if other is not own], Fraction(1)
        for n in range(1, 5):
            grams = [Counter(zip(*(s[i:] for i in range(n)), strict=False)) for s in (own, *others)]
            clipped = sum(min(count, max(other[gram] for other in grams[1:])) for gram, count in grams[0].items())
            product *= Fraction(clipped, grams[0].total())
        closest = min(map(len, others), key=lambda length: (abs(length - len(own)), length))
        scores.append(min(1, np.exp(1 - closest / len(own))) * float(product) ** 0.25)
    assert earmark.evaluate(charts, only="self_bleu").sets["self_bleu"] == pytest.approx(np.mean(scores))


def test_courses_pair_across_files_and_are_summarised_apart(example, capsys):
    folders = example("chart") / "generated", "--ref", example("chart") / "reference"
    status, report = run_json(capsys, "eval", *folders)
    assert (status, report["items"][0]["id"], list(report["by_course"])) == (
        0,
        "song01_normal:normal",
        ["normal", "oni"],
    )
    assert report["by_course"]["oni"]["phase_offset_ms"]["mean"] == pytest.approx(20, abs=1)
    assert {item["course"] for item in run_json(capsys, "eval", *folders, "--course", "Oni")[1]["items"]} == {"oni"}


def test_the_course_flag_picks_in_a_folder_and_names_a_lone_chart(tmp_path):
    for name in ("Kantan", "Oni"):
        (tmp_path / f"s [{name}].osu").write_text(
            f"[General]\nMode: 1\n[Metadata]\nVersion:{name}\n[HitObjects]\n0,0,9,1,0"
        )
    assert [item["id"] for item in earmark.evaluate(tmp_path, course="oni").items] == ["s [Oni]:oni"]
    assert earmark.evaluate(tmp_path / "s [Kantan].osu", course="oni").items[0]["course"] == "oni"


def test_courses_in_memory(example):
    file = example("chart") / "reference" / "song01.tja"
    assert earmark.evaluate(earmark.chart.read_charts(file), ref=file).summary["on_grid"]["mean"] == 1
    assert Chart.from_hits([], course=3).course == Chart.from_hits([], course="Oni").course == "oni"


def test_a_course_that_the_reference_lacks_is_a_problem(tmp_path):
    (tmp_path / "both.tja").write_text(as_tja(compose(0, "normal"), compose(0)))
    (tmp_path / "oni.tja").write_text(as_tja(compose(0)))
    report = earmark.evaluate(tmp_path / "both.tja", ref=tmp_path / "oni.tja", only="on_grid")
    assert [item["values"]["on_grid"] for item in report.items] == [None, 1]
    assert report.problems == [{"path": "both.tja", "message": "the reference has no normal course"}]
