"""What each page shows, at a desk and on a phone, and what a saved result keeps to itself."""

import json
import os
import re
import zlib
from base64 import b64decode
from typing import get_args

import pytest

import earmark
from earmark.analysis.documents import Verdict
from earmark.chart import demo as demo_chart
from earmark.core.errors import explain
from earmark.core.text import last_name, printable
from earmark.midi import smf
from earmark.midi.demo import compose
from earmark.output.html import of_audit, of_comparison, of_report, plots
from earmark.output.html.svg import GREEN, RED, SYSTEMS
from earmark.output.wording import number, span

QUIET = {"jobs": 1, "progress": False}
ONLY = "pce,pitch_range,note_f1,frechet"
SLIPS = {"poor": 0.5, "fair": 0.2, "good": 0.02}
SORTS = ["midi", "chart", "comparison", "sweep", "agreement", "audit"]
SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll("svg text")].filter((text) => text.getClientRects().length)
    .map((text) => text.getAttribute("font-size") * text.ownerSVGElement.getScreenCTM().a))"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("private")
    for folder, slips in {**{f"heard/{name}": slips for name, slips in SLIPS.items()}, "truth": 0}.items():
        (root / folder).mkdir(parents=True)
        for song in range(10):
            smf.write(compose(song, 8, slips), root / folder / f"song{song}.mid")
    rows = [f"{name}/song{at}.mid,{6 - 8 * slips + at % 3 / 4}" for name, slips in SLIPS.items() for at in range(10)]
    (root / "ratings.csv").write_text("\n".join(["file,quality", *rows, f"{root}/nowhere/x.mid,3"]))
    return root


@pytest.fixture(scope="module")
def results(root):
    heard, truth = root / "heard", root / "truth"
    charts = {f"song{at}{course}": demo_chart.compose(at, course) for at in range(2) for course in ("normal", "oni")}
    steps = {at: heard / name for at, name in enumerate(["poor", "fair", "good"])}
    steps |= {step: {f"song{at}": earmark.Piece.from_notes([0], [9], [60]) for at in range(10)} for step in (3, 4)}
    return {
        "midi": earmark.evaluate(heard / "poor", truth, only=ONLY, train=truth, **QUIET),
        "chart": earmark.evaluate(charts, charts, only="timing,note_rate", **QUIET),
        "comparison": earmark.compare([heard / "poor", heard / "good"], truth, only=f"{ONLY},sc", **QUIET),
        "sweep": earmark.sweep(steps, truth, only="note_f1,pce", **QUIET),
        "agreement": earmark.agreement(heard, root / "ratings.csv", truth, only="note_f1,pitch_range", **QUIET),
        "audit": earmark.audit(truth, only="pce,pitch_range,note_f1", songs=5, replicates=1, **QUIET),
    }


@pytest.mark.parametrize("sort", SORTS)
def test_plots_stay_legible_and_every_link_and_region_can_be_reached(results, visit, sort):
    tab = visit(results[sort].to_html())
    for width in (360, 390, 561, 621, 900, 1280):
        tab.set_viewport_size({"width": width, "height": 700})
        assert 10 <= tab.evaluate(SMALLEST_TEXT) < 20
        assert tab.evaluate("document.documentElement.scrollWidth") == width
    scrolling = "[...document.querySelectorAll('main *')].filter((e) => getComputedStyle(e).overflowX === 'auto')"
    assert set(tab.evaluate(f"{scrolling}.map((region) => region.tabIndex)")) == {0}
    targets = (
        "(links) => links.map((a) => document.getElementById(decodeURIComponent(a.getAttribute('href').slice(1))))"
    )
    assert None not in tab.eval_on_selector_all("a[href^='#']:not([data-item])", targets)
    link = tab.locator("svg a:visible").first
    link.click()
    assert f"#{tab.evaluate('document.activeElement.id')}" == link.get_attribute("href")
    assert not any("<a " in figure for figure in results[sort]._page().figures().values())


def test_a_comparison_shows_its_tests_with_the_primary_metrics_first(results, visit):
    doc = json.loads(json.dumps(results["comparison"].to_dict()))
    doc["tests"][0] |= {"verdict": "higher", "reason": "some fault improves it"}
    tab = visit(of_comparison(doc).html())
    for test in doc["tests"]:
        row = tab.locator(".compared tr", has=tab.locator(f"th a[href='#metric-{test['metric']}']")).inner_text()
        p = "< 0.001" if test["p_adjusted"] < 0.001 else number(test["p_adjusted"])
        for fact in (test["verdict"], number(test["difference"]), span(test["ci"]), f"p {p}", test.get("reason", "")):
            assert fact in row
    is_primary = [doc["metrics"][name]["primary"] for name in tab.locator(".compared tbody th a").all_inner_texts()]
    assert is_primary == sorted(is_primary, reverse=True) and len(set(is_primary)) == 2
    assert set(tab.locator(".verdicts span").all_inner_texts()) == set(get_args(Verdict))
    tones = tab.eval_on_selector_all(".verdicts span", "(all) => all.map((chip) => getComputedStyle(chip).color)")
    systems = {"rgb({}, {}, {})".format(*bytes.fromhex(colour[1:])) for colour in SYSTEMS}
    assert systems.isdisjoint(tones) and {GREEN, RED}.isdisjoint(SYSTEMS)


@pytest.mark.parametrize(("name", "means"), [("frechet", (50.0, 51.0)), ("note_f1", (0.0, 0.02))])
def test_a_small_gap_without_intervals_looks_small(results, name, means):
    rows = [(str(mean), SYSTEMS[0], {"mean": mean, "ci": None, "n": 3}) for mean in means]
    panel = plots.intervals(name, results["comparison"].metrics[name], rows, None).__html__()
    first, second = map(float, re.findall('cx="(.*?)"', panel))
    assert 0 < second - first < 10


def test_the_matrix_keeps_its_labels_and_decides_the_marks(results, visit):
    doc = json.loads(json.dumps(results["audit"].to_dict()))
    for cell in doc["matrix"]:
        cell["effect"] = "rewards" if cell["metric"] == "note_f1" else "blind"
    doc["metrics"]["pce"]["gamed_by"] = ["silence"]
    tab = visit(of_audit(doc).html(), 390)
    assert [name.split()[0] for name in tab.locator(".matrix tbody th").all_inner_texts() if "!" in name] == ["note_f1"]
    region = tab.locator("#matrix .scroll")
    region.evaluate("(region) => { region.style.height = '220px'; region.scrollTo(9999, 9999) }")
    assert min(region.evaluate("(region) => [region.scrollLeft, region.scrollTop]")) > 0
    corner = region.bounding_box()
    assert tab.locator(".matrix tbody th").last.bounding_box()["x"] == pytest.approx(corner["x"], abs=2)
    assert tab.locator(".matrix thead th").last.bounding_box()["y"] == pytest.approx(corner["y"], abs=2)


def test_a_page_names_its_folders_and_its_colours(results, visit):
    tab = visit(results["midi"].to_html())
    assert tab.inner_text("h1") == "10 MIDI pieces in poor"
    assert tab.locator("header .origin span").all_inner_texts() == [
        "Reference: truth",
        "The human range is that of the reference.",
    ]
    assert tab.locator(".item .key").first.locator("span").all_inner_texts() == ["generated", "reference"]
    tab = visit(results["chart"].to_html())
    assert f"the calibration {results['chart'].names['calibration']}." in tab.inner_text("header")
    assert {"don", "ka"} < set(tab.locator(".item .key").first.locator("span").all_inner_texts())


@pytest.mark.parametrize("name", ['"><b>a %41#', "\udcff é", "x" * 60 + "_end"])
def test_any_name_stays_text_and_keeps_its_link(results, visit, name):
    doc = json.dumps(results["midi"].to_dict())
    for own in ('"pce"', '"poor"'):
        doc = doc.replace(own, json.dumps(name))
    tab = visit(of_report(json.loads(doc)).html())
    assert tab.inner_text("h1").endswith(name[-2:]) and len(tab.inner_text("h1")) < 70
    tab.locator(".profile a").first.click()
    assert tab.locator(".glossary div:focus dt").inner_text().startswith(printable(name))


def test_counts_have_no_decimals(root):
    report = earmark.evaluate(root / "truth/song0.mid", only="pitch_range,pce", **QUIET).to_dict()
    figure, values = of_report(report).figures()["profile.svg"], report["items"][0]["values"]
    assert f">{values['pitch_range']:.0f}</text>" in figure and f">{values['pitch_range']:.0f}." not in figure
    assert f">{number(values['pce'])}</text>" in figure


def test_a_sweep_marks_its_best_step_and_its_collapse(results, visit):
    tab = visit(results["sweep"].to_html())
    assert {"best: 2", "collapse"} < set(tab.locator("#curves svg text").all_text_contents())
    rows = tab.locator("#steps tbody tr").all_inner_texts()
    assert ["▲" in row for row in rows] == [False, False, True, False, False]
    assert ["collapse" in row for row in rows] == [False, False, False, True, True]


def test_an_agreement_leads_with_its_best_metric(results, visit):
    tab = visit(results["agreement"].to_html())
    assert tab.inner_text("main li b") == "By item, note_f1 follows quality best"
    assert repr(results["agreement"]).splitlines()[1].startswith("By item, note_f1 follows quality best.")
    tab.locator("circle[data-item]").first.dispatch_event("click")
    first = tab.locator("#viewer h2", has_text="song").inner_text()
    tab.keyboard.press("]")
    assert tab.locator("#viewer h2", has_not_text=first).inner_text().startswith("song")


def assert_keeps_to_itself(saved, root):
    """Scenes are packed, so they are unpacked to be searched."""
    for file in (file for file in saved.rglob("*") if file.is_file()):
        content = file.read_bytes()
        scenes = [zlib.decompress(b64decode(scene)) for scene in re.findall(rb'"scene": ?"(.*?)"', content)]
        for text in (content, *scenes):
            assert not re.findall(f".{{0,60}}{root.name}.{{0,60}}".encode(), text), file.name


@pytest.mark.parametrize("sort", SORTS)
def test_no_result_holds_an_absolute_path(results, root, tmp_path, sort):
    results[sort].save(tmp_path)
    assert_keeps_to_itself(tmp_path, root)


def test_a_manifests_absolute_paths_are_not_saved(root, tmp_path):
    rows = [f"{root}/heard/poor/song{at}.mid,{root}/truth/song{at}.mid," for at in range(6)]
    rows += [f"song6,{root}/truth/gone.mid,{root}/gone.lab", f"{root}/heard/poor/lost.mid,,", rows[0] + "other.lab"]
    (root / "manifest.csv").write_text("\n".join(["file,reference,chords", *rows]))
    options = {"manifest": root / "manifest.csv", "only": f"{ONLY},chord_accuracy", "train": root / "truth"}
    report = earmark.evaluate(root / "heard/poor", out=tmp_path, **options, **QUIET)
    assert {"gone.mid", "gone.lab", "manifest.csv"} <= {problem["path"] for problem in report.problems}
    assert "'lost.mid'" in str(report.problems) and "song0.mid already has" in str(report.problems)
    assert_keeps_to_itself(tmp_path, root)


def test_a_plugins_paths_are_not_saved(root, tmp_path):
    (root / "own_paths.py").write_text(
        "import earmark\n"
        "@earmark.metric('midi', options=[earmark.Option('table', '')])\n"
        "def looked_up(piece, *, table):\n"
        "    '''A value from a table.'''\n"
        "    raise KeyError(f'not in {table}, says {__file__}')\n"
    )
    options = {"plugin": root / "own_paths.py", "only": "looked_up,pce", **QUIET}
    report = earmark.evaluate(root / "truth", table=root / "a/table.csv", out=tmp_path, **options)
    assert "not in table.csv, says own_paths.py" in str(report.to_dict())
    assert_keeps_to_itself(tmp_path, root)
    assert earmark.evaluate(root / "truth", table=root / "b/table.csv", **options).signature != report.signature


def test_songs_calibrations_and_locked_folders_are_not_saved(root, tmp_path, monkeypatch):
    for folder in ("charts/locked", "songs"):
        (root / folder).mkdir(parents=True)
    for name in ("broken", "absent"):
        (root / f"charts/{name}.tja").write_text(f"BPM:120\nWAVE:{root}/{name}.ogg\n#START\n" + "1212,\n" * 9 + "#END")
    (root / "songs/broken.ogg").write_bytes(b"no sound")
    earmark.calibrate([demo_chart.compose(seed, bars=8) for seed in range(21)], **QUIET).save(root / "own.json")

    def scandir(path, listing=os.scandir):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", str(path))
        return listing(path)

    monkeypatch.setattr(os, "scandir", scandir)
    options = {"audio": root / "songs", "calibration": root / "own.json", "train": root / "charts"}
    report = earmark.evaluate(root / "charts", root / "charts", out=tmp_path, **options, **QUIET)
    assert "cannot be listed" in str(report.problems) and "its song broken.ogg" in str(report.to_dict())
    assert_keeps_to_itself(tmp_path, root)


@pytest.mark.parametrize(
    ("path", "name"), [("/home/a b/c.mid", "c.mid"), ("C:\\Users\\a\\c.mid", "c.mid"), ("a/c.mid", "a/c.mid")]
)
def test_only_absolute_paths_lose_their_folders(path, name):
    assert last_name(path) == name
    assert explain(ValueError(f"3/4 of '{path}' and {path}")) == f"ValueError: 3/4 of '{name}' and {name}"
