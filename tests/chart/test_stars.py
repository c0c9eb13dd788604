"""The star rating, and the course that follows from it."""

import json
import zipfile
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pytest
import rosu_pp_py
from chart.samples import osu, sm, tja
from support import DATA, needs_data, run_json, value

import earmark
from earmark import Chart, TimingMap
from earmark.chart import read_charts
from earmark.chart.courses import course_named
from earmark.chart.demo import as_tja, compose


def library(path):
    return rosu_pp_py.Difficulty().calculate(rosu_pp_py.Beatmap(path=str(path))).stars


def beatmap(chart, version="Oni"):
    circles = "\n".join(f"0,0,{round(1000 * t)},1,{8 * (k & 1)}" for t, k in zip(chart.times, chart.types, strict=True))
    return osu(f"1000,{60000 / chart.map.tempo_bpm[0]},4,1,0,100,1,0", circles, version=version)[1]


@pytest.mark.parametrize("seed", range(40))
def test_stars_are_the_librarys_on_random_beatmaps(tmp_path, seed):
    random, is_mania = np.random.default_rng(seed), seed % 3 == 0
    times = np.cumsum(random.choice([0, 41, 83, 167, 333], random.choice([3, 300]))) - 400
    times = times + random.random(len(times)).round(2) if seed % 4 == 0 else times
    kinds = ["1,0", "1,8", "1,6", "128,0,{}:0:0:0:0:" if is_mania else "2,0,L|99:0,1,140", "8,0,{}"]
    objects = [f"{random.integers(512)},0,{t}," + random.choice(kinds).format(t + 500) for t in times]
    points = [
        f"{t},{random.uniform(150, 600)},4,1,0,100,1,0"
        if random.random() < 0.3
        else f"{t},{-random.choice([5, 40, 100, 130, 3000])},4,1,0,100,0,0"
        for t in np.sort(random.choice(times, seed % 7 * 3))
    ]
    settings = f"OverallDifficulty:{seed % 11}\nSliderMultiplier:{seed / 10}\nCircleSize:{1 + seed % 9}"
    text = osu("\n".join(points), "\n".join(objects), mode=3 if is_mania else 1)[1]
    text = text.replace("v14", f"v{random.choice([4, 14])}").replace("[Tim", f"[Difficulty]\n{settings}\n[Tim")
    (path := tmp_path / "a.osu").write_text(text)
    assert value("stars", path, compose(0)) == pytest.approx(library(path), abs=1e-9)


@needs_data
def test_stars_are_the_librarys_on_human_beatmaps():
    files = sorted((DATA / "charts").rglob("*.osu"))
    assert len(files) == 10
    assert [value("stars", file) for file in files] == pytest.approx(list(map(library, files)), abs=1e-9)


def test_one_chart_has_the_same_stars_in_three_formats(one):
    notes = "1120102210201122,\n" * 6 + "5008,\n#BPMCHANGE 210\n#SCROLL 2\n" + "1210112210221012,\n" * 6
    chart = one(tja(notes, "BPM:173\nOFFSET:-0.5"))
    change, hits = chart.map.edges[7], list(zip(chart.times.tolist(), chart.types.tolist(), strict=True))
    roll = chart.map.edges[6]
    rows = sorted([*((t, f"1,{8 * k}") for t, k in hits), (roll, "2,0,L|99:0,1,420")])
    at = round(1000 * change)
    points = f"500,{60000 / 173},4,1,0,100,1,0\n{at},{60000 / 210},4,1,0,100,1,0\n{at},-50,4,1,0,100,0,0"
    as_osu = one(osu(points, "\n".join(f"0,0,{round(1000 * t)},{rest}" for t, rest in rows)))
    content = {
        "hits": [{"t": round(t, 6), "type": k} for t, k in hits] + [{"t": roll, "type": "roll", "end": roll + 1}],
        "bars": [[start, 4, 4] for start in chart.map.edges[:-1].tolist()],
        "scrolls": [[change, 2]],
    }
    rated = [value("stars", each) for each in (chart, as_osu, one((".json", json.dumps(content))))]
    assert rated == pytest.approx([rated[0]] * 3, abs=1e-7)
    assert value("stars", replace(chart, scrolls=None)) < rated[0] - 0.05


def test_scroll_speeds_may_be_negative_complex_or_junk(one):
    chart = one(tja("#SCROLL -2\n1\n#SCROLL 3+4i\n1,\n#SCROLL fast\n1,"))
    assert chart.scrolls.tolist() == [[0, 2], [1, 5], [2, 1]]


@pytest.mark.parametrize(("types", "cause"), [([0] * 5001, "streaks"), ([0, 1] * 15001, "too many objects")])
def test_a_chart_that_would_be_slow_is_not_rated(types, cause):
    assert cause in earmark.Scorer("stars")(Chart.from_hits(np.arange(len(types)) / 10, types)).missing["stars"]


def test_the_error_is_from_the_manifest_or_else_the_reference():
    ours, theirs, score = compose(0), compose(0, "normal"), earmark.Scorer("stars,stars_error")
    assert score(ours, theirs)["stars_error"] == value("stars", ours) - value("stars", theirs) > 0
    assert score(ours, theirs, stars="9,5")["stars_error"] == 9.5 - value("stars", ours)
    assert "stars_error" not in earmark.Scorer()(ours)


def test_stepmania_has_no_stars(one):
    assert earmark.Scorer()(one(sm("#BPMS:0=120;"))).keys().isdisjoint(["stars", "stars_error", "rule_breaks"])


@pytest.mark.parametrize("tail", ["", "\n", "\n[HitObjects]\n"])
def test_timing_points_alone_are_a_reference(tmp_path, capsys, tail):
    for folder in ("gen", "ref"):
        (tmp_path / folder).mkdir()
    rows = ["file,stars,course"]
    for seed in range(2):
        chart = compose(seed)
        points = f"osu file format v14\n[TimingPoints]\n1000,{60000 / chart.map.tempo_bpm[0]},4,1,0,100,1,0"
        (tmp_path / "ref" / f"{seed}.osu").write_text(points + tail)
        for name, course in (("Kyun!", ""), ("Oni", "Muzukashii")):
            (tmp_path / "gen" / f"{seed} [{name}].osu").write_text(beatmap(chart, name))
            rows.append(f"{seed} [{name}].osu,4,{course}")
    (tmp_path / "asked.csv").write_text("\n".join(rows))
    arguments = tmp_path / "gen", "--ref", tmp_path / "ref", "--manifest", tmp_path / "asked.csv"
    status, report = run_json(capsys, "eval", *arguments)
    assert (status, report["problems"], report["failures"]) == (0, [], [])
    assert f"rosu-pp-py {version('rosu-pp-py')}" in report["signature"]
    assert "frechet" not in report["sets"]
    for item in report["items"]:
        values, is_free = item["values"], "Kyun" in item["id"]
        assert (values["playable"], values["on_grid"], values["stars_error"]) == (1, 1, abs(values["stars"] - 4))
        assert None not in (values["overload"], values["rule_breaks"])
        assert ["by its stars" in note for note in item.get("notes", [])] == [True] * is_free
        assert is_free or item["course"] == "hard"


def test_timing_points_that_are_cut_are_no_reference(read):
    with pytest.raises(earmark.InputError, match="the file is cut"):
        read((".osu", "osu file format v14\n[TimingPoints]\n0,500,4,1,0,100,1,0\n9000,3"))


def test_a_nameless_course_beside_others_keeps_its_own_id(tmp_path):
    (tmp_path / "a.tja").write_text("".join(tja("1111,", f"BPM:99\nCOURSE:{name}")[1] for name in ("Easy", "Tower")))
    assert [item["id"] for item in earmark.evaluate(tmp_path, only="stars").items] == ["a", "a:easy"]


def test_a_bad_cell_costs_only_its_value(tmp_path):
    (tmp_path / "a.osu").write_text(beatmap(compose(0)))
    (tmp_path / "asked.csv").write_text("file,stars,course\na.osu,many,spicy")
    report = earmark.evaluate(tmp_path / "a.osu", manifest=tmp_path / "asked.csv", only="play")
    (item,) = report.items
    assert (item["course"], item["values"]["playable"], len(report.problems)) == ("oni", 1, 2)
    assert "not a number" in item["missing"]["stars_error"]


def test_the_name_comes_before_the_reference_and_that_before_the_stars(tmp_path):
    def course(name, ref=None):
        (tmp_path / "a.osu").write_text(beatmap(sparse, name))
        return earmark.evaluate(tmp_path / "a.osu", ref=ref, only="stars").items[0]["course"]

    sparse = Chart.from_hits(np.arange(1, 40), [0] * 39, map=TimingMap.from_bars([(1, 4, 4)], 3))
    assert [course("Futsuu", compose(0)), course("Mine", compose(0)), course("Mine")] == ["normal", "oni", "easy"]
    assert course_named("Someone's Hell Oni") == "ura"
    assert read_charts(tmp_path / "a.osu")[""].course is None


def test_the_difficulties_in_an_archive_pair_with_the_file_of_its_name(tmp_path):
    for folder in ("gen", "ref"):
        (tmp_path / folder).mkdir()
    (tmp_path / "ref" / "song.tja").write_text(as_tja(compose(0, "normal"), compose(0)))
    with zipfile.ZipFile(tmp_path / "gen" / "song.osz", "w") as archive:
        for name, course in (("Calm", "normal"), ("Wild", "oni"), ("Asked", "oni")):
            archive.writestr(f"A - B [{name}].osu", beatmap(compose(0, course), name))
    (tmp_path / "asked.csv").write_text("file,course\nsong/A - B [Asked].osu,futsuu")
    report = earmark.evaluate(tmp_path / "gen", ref=tmp_path / "ref", manifest=tmp_path / "asked.csv")
    errors = {item["id"]: item["values"]["stars_error"] > 0.01 for item in report.items}
    assert not report.problems
    assert errors == {
        "song/A - B [Asked]:normal": True,
        "song/A - B [Calm]:normal": False,
        "song/A - B [Wild]:oni": False,
    }
