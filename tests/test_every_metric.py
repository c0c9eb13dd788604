"""The checks that every declared metric gets."""

import numpy as np
import pytest
from support import ROOT

import earmark
from earmark import Chart, Piece, TimingMap
from earmark.output.reference import markdown

TINY = {
    "midi": lambda: [Piece.from_notes([], [], []), Piece.from_notes([0], [0], [60]), Piece.from_notes([5], [9], [0])],
    "chart": lambda: [
        Chart.from_hits(times, types, course="oni", map=TimingMap.from_bars([(0, 4, 4)], end=2))
        for times, types in (([], []), ([1], [0]), ([1] * 20, [1] * 20), ([0, 1, 2, 3, 900], None))
    ],
    "audio": lambda: [(np.zeros(size), 8000) for size in (1, 12000)] + [(np.sin(np.arange(800)), 8000)],
}


def check(report):
    declared = {metric.name: metric for metric in earmark.metrics(report.kind)}
    assert not report.problems
    for item in report.items:
        assert {name for name, value in item["values"].items() if value is None} == item["missing"].keys()
        assert not [reason for reason in item["missing"].values() if not reason or "the metric gave" in reason]
        for name, value in item["values"].items():
            low, high = declared[name].bounds
            assert value is None or (
                (low is None or value >= low - 1e-12) and (high is None or value <= high + 1e-12)
            ), name


@pytest.mark.parametrize("kind", TINY)
def test_tiny_input_gives_a_value_in_range_or_a_reason(kind):
    tiny = TINY[kind]()
    check(earmark.evaluate([a for a in tiny for _ in tiny], ref=tiny * len(tiny), jobs=1))


@pytest.mark.parametrize("kind", TINY)
def test_workers_change_nothing(kind, example, monkeypatch, tmp_path):
    reports = []
    for jobs in (1, 2):
        monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / str(jobs)))
        reports.append(earmark.evaluate(example(kind) / "generated", ref=example(kind) / "reference", jobs=jobs))
    check(reports[0])
    assert reports[0] == reports[1]


def test_the_reference_page_is_current():
    assert all(metric.definition for metric in earmark.metrics())
    assert (ROOT / "docs" / "metrics.md").read_text() == markdown(earmark.metrics()), "run `make docs`"
