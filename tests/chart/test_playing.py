"""What the `play` family makes of generators that fail, and of archives."""

import zipfile

import numpy as np
import pytest
from support import DATA, ROOT, needs_data

import earmark
from earmark import Chart
from earmark.chart import from_lanes
from earmark.chart.demo import compose


def rules_broken(chart, ref=None):
    (item,) = earmark.evaluate(chart, ref, only="playable").items
    return item["values"]["playable"], {violation["rule"] for violation in item.get("violations", ())}


def test_an_empty_chart_misses_all_its_stars():
    assert earmark.Scorer("stars_error")(Chart.from_hits([], []), stars=3.5) == {"stars_error": 3.5}


@pytest.mark.parametrize(
    ("first", "gap", "found"),
    [(1, 0.02, (1, set())), (1, 0.019, (0, {"notes too close"})), (-1, 0.5, (0, {"hit outside the song"}))],
)
def test_lanes_keep_the_least_gap_and_stay_within_the_song(first, gap, found):
    times = np.append([first, first + gap], 2 + np.arange(12))
    assert rules_broken(from_lanes(times, [0, 0, *[1, 2, 3] * 4])) == found


@needs_data
def test_nearly_all_human_step_charts_are_playable():
    assert earmark.evaluate(DATA / "charts" / "stepmania_thumbsy", only="playable").summary["playable"]["mean"] >= 0.98


def test_a_chart_for_another_game_is_not_playable():
    assert rules_broken(from_lanes(np.arange(40), [0, 1, 2, 3] * 10), compose(0)) == (0, {"another game"})


@pytest.mark.parametrize("name", ["song.osz", "song", "maps/song.osz"])
def test_a_row_may_name_an_archive(name, tmp_path):
    (tmp_path / "maps").mkdir()
    with zipfile.ZipFile(tmp_path / "maps" / "song.osz", "w") as archive:
        archive.write(ROOT / "tests" / "chart" / "cases" / "dup_red.osu", "a [Oni].osu")
    (tmp_path / "m.csv").write_text(f"file,stars\n{name},9\n")
    for generated in (tmp_path / "maps", tmp_path / "maps" / "song.osz"):
        report = earmark.evaluate(generated, manifest=tmp_path / "m.csv", only="stars,stars_error")
        assert (sum(report.items[0]["values"].values()), report.problems) == (pytest.approx(9), [])
