"""The first screen of each result, its findings, and the demo."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from rich.cells import cell_len

import earmark
from earmark.chart.demo import compose
from earmark.cli.main import main
from earmark.midi.demo import compose as piece
from earmark.output.alarms import alarms
from earmark.output.changes import changes, leading_changes
from earmark.output.columns import Run
from earmark.output.findings import highlights
from earmark.output.wording import number

HUMAN = {f"s{seed}": compose(seed, ("normal", "oni")[seed % 2]) for seed in range(8)}


def moved(late, scatter=0.0):
    random = np.random.default_rng(0)
    return {
        name: chart.with_hits(np.sort(chart.times + random.normal(late, scatter, len(chart.times))), chart.types)
        for name, chart in HUMAN.items()
    }


def assert_fits(text, height=30):
    assert len(text.splitlines()) <= height, text
    assert max(map(cell_len, text.splitlines())) <= 80, text


@pytest.mark.parametrize(
    ("late", "scatter", "words"),
    [
        (0.02, 0, "8 of 8 items are late by about 20 ms"),
        (-0.03, 0, "8 of 8 items are early by about 30 ms"),
        (0, 0.01, "8 of 8 items are unsteady in timing"),
        (0, 0.025, "8 of 8 items are unsteady in timing"),
    ],
)
def test_a_timing_fault_leads_the_terminal_the_json_and_the_page(late, scatter, words):
    report = earmark.evaluate(moved(late, scatter), ref=HUMAN, only="timing,stars_error")
    assert len(report.findings) <= 2
    assert report.findings[0].startswith(words)
    assert repr(report).splitlines()[1].startswith(words)
    first = next(highlights(Run(report._result)))
    assert str(first) == report.findings[0]
    assert first.items
    assert set(alarms(report._result)[0].items) == {item["id"] for item in report.items}


def test_a_good_run_has_a_headline_and_no_alarm():
    report = earmark.evaluate(HUMAN, ref=HUMAN, only="timing")
    assert report.findings == []
    assert repr(report).splitlines()[1].startswith("No item fails outright. The items beat chance on on_grid.")


def test_a_silent_clip_is_called_silent():
    report = earmark.evaluate({"hush": (np.zeros(32000), 16000)}, only="level")
    assert repr(report).splitlines()[1].startswith("1 of 1 item is silent")
    assert alarms(report._result)[0].items == ("hush",)


@pytest.mark.parametrize("command", ["eval", "compare", "sweep"])
def test_a_troubled_run_with_long_names_fits(command, example, tmp_path, capsys):
    source = example("chart")
    folders = [tmp_path / f"{'a_long_name_' * 6}{step}" for step in range(100, 800, 100)]
    for folder in folders[: 1 if command == "eval" else None]:
        folder.mkdir()
        for file in sorted((source / "generated").iterdir())[:4]:
            shutil.copy(file, folder)
        (folder / f"{'曲' * 60}_end.json").write_text('{"hits": [')
    systems = [str(folder) for folder in folders if folder.exists()]
    reference = str(source / "reference")
    assert main([command, *systems, "--ref", reference, "--train", reference]) == 1
    screen = capsys.readouterr().out
    assert_fits(screen, 29)
    assert "problems, the first" in screen
    assert screen.splitlines()[-1].startswith("--all adds")


def test_rows_are_the_primary_or_the_named_metrics_that_have_a_value(example):
    folder = example("chart")
    report = earmark.evaluate(folder / "generated", ref=folder / "reference")
    assert_fits(repr(report))
    assert ("\non_grid ↑" in repr(report), "clean_rate" in repr(report)) == (True, False)
    assert ("clean_rate" in report.to_text(all=True), "energy_response* ↑" in report.to_text(all=True)) == (True, False)
    named = repr(earmark.evaluate(folder / "generated", ref=folder / "reference", only="clean_rate,energy_response"))
    assert "\nclean_rate ↑" in named
    assert "No value for energy_response: no song" in named
    many = earmark.evaluate(folder / "generated", ref=folder / "reference", only="timing,sequence,difficulty,form")
    assert_fits(repr(many))


def test_a_comparison_names_a_metric_once_and_keeps_side_remarks_for_the_whole():
    systems = {"late": moved(0.02, 0.004), "steady": moved(0, 0.002)}
    result = earmark.compare(systems, ref=HUMAN, only="on_grid,phase_offset_ms,clean_rate")
    (line,) = (line for line in result.changes if "clean_rate" in line)
    assert line.startswith("steady is not ranked against late on clean_rate (+0.")
    assert "is not ranked" in repr(result)
    found = changes(result._result)
    assert [change.text for change in found if change not in leading_changes(found, ["on_grid"], 5)] == [line]


def test_what_limits_several_systems_is_said_once():
    few = {name: HUMAN[name] for name in ("s0", "s1", "s2")}
    result = earmark.compare(dict.fromkeys("abcd", few), only="note_rate")
    assert result.changes == ["With 3 songs, the sample is too small to tell b, c and d from a on any metric."]


def test_all_has_no_effect_with_json(example):
    with pytest.raises(SystemExit, match="2"):
        main(["eval", str(example("chart") / "generated"), "--all", "--json"])


def test_whole_numbers_have_no_decimals():
    assert [number(value) for value in (19.0, 19.5, 0.0, -3.0, 0.9999)] == ["19", "19.50", "0", "-3", "1.000"]


def test_the_demo_ends_with_a_report_and_spares_a_changed_one(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def page():
        assert main(["demo"]) == 0
        story, _, path = capsys.readouterr().out.rpartition("Saved the report: ")
        assert_fits(story, 29)
        assert "clean_rate" not in story
        assert "step_5000 is better than step_1000" in story
        return Path(path.strip())

    first = page()
    first.write_text("mine")
    assert "step_5000" in page().read_text("utf-8")
    assert first.read_text() == "mine"


def test_names_that_match_no_reference_are_said_to():
    report = earmark.evaluate({"a": piece(0), "b": piece(1)}, {"x": piece(0), "y": piece(1)})
    assert "No value for ca, cs, note_f1: the reference is an unpaired set" in " ".join(report.to_text().split())


def test_of_many_systems_the_table_keeps_the_one_that_differs():
    human = [piece(seed) for seed in range(8)]
    systems = dict.fromkeys("abcde", human) | {"slipping": [piece(seed, slips=0.3) for seed in range(8)]}
    lines = earmark.compare(systems, human, only="note_f1", jobs=1).to_text().splitlines()
    assert next(line for line in lines if line.startswith("metric")).split()[1:] == [*"abcd", "slipping"]
