"""The HTML reports and SVG figures, from their numbers to a real browser."""

import json
import re
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pytest

import earmark
from earmark.audio.clip import Clip
from earmark.chart import demo as demo_chart
from earmark.output.columns import Run
from earmark.output.findings import highlights
from earmark.output.html import of_report, table
from earmark.output.html.svg import Scale

NAMES = ['<b>&"x', "</script><script>document.title='run'</script>", "=1+1", "a_b%", "\udcff", "<!--", "{{ 7 * 7 }}"]
SPELT = [name.replace("\udcff", "\\udcff") for name in NAMES]


def tune(seed, notes=64, spread=12):
    start = np.arange(notes) * 240
    return earmark.Piece.from_notes(start, start + 200, 60 + np.random.default_rng(seed).integers(0, spread, notes))


def tunes(count, spread=12):
    return {f"song{seed}": tune(seed, spread=spread) for seed in range(count)}


def document(columns, human=None, ids=None, direction=None):
    """An evaluation with these values, where NaN is undefined."""
    rows = np.array(list(columns.values()), dtype=float).T.tolist()
    declared = {"family": "made", "scope": "item", "role": "descriptive", "direction": direction, "unit": ""}
    declared |= {"source": "", "evidence": "", "definition": "A made-up value.", "gamed_by": []}
    summary = {}
    for name, values in columns.items():
        known = np.array(values, dtype=float)[np.isfinite(values)]
        summary[name] = {"mean": float(known.mean()) if len(known) else None, "ci": None, "n": len(known)}
        summary[name] |= {"reference": {"range": human}} if human else {}
    items = [
        {
            "id": ids[at] if ids else f"item{at}",
            "values": {n: v if v == v else None for n, v in zip(columns, row, strict=True)},
        }
        for at, row in enumerate(rows)
    ]
    report = {"schema": 1, "signature": "earmark:test", "kind": "midi", "items": items, "summary": summary}
    report |= {"problems": [], "metrics": dict.fromkeys(columns, declared), "copying": None}
    return report | {
        key: {} for key in ("sets", "sets_missing", "set_sizes", "sets_left_out", "set_details", "by_group")
    }


def page(report):
    return of_report(report).html()


def table_of(html):
    return json.loads(re.search('<script type="application/json">(.*?)</script>', html)[1])


def check_figures(made):
    for name, svg in made.figures().items():
        assert re.fullmatch(r"[a-z_]+\.svg", name)
        assert ElementTree.fromstring(svg.encode()).tag == "{http://www.w3.org/2000/svg}svg"
        assert not re.search(r"\b(nan|inf)\b|var\(", svg)


@pytest.fixture(scope="module")
def results():
    """A real result of each sort, with awkward names throughout."""
    quiet = {"jobs": 1, "progress": False}
    gen, ref = ({name: tune(seed + at) for at, name in enumerate(NAMES)} for seed in (0, 50))
    charts = {f"{name}{c}": demo_chart.compose(at, c) for at, name in enumerate(NAMES[:2]) for c in ("normal", "oni")}
    time = np.arange(24_000) / 8000
    clips = {
        name: Clip.from_samples(np.sin(2765 * time) * np.sin(time + at), 8000) for at, name in enumerate(NAMES[:3])
    }
    only = "pce,pitch_range,note_f1"
    return {
        "midi": earmark.evaluate(gen, ref, only=f"{only},frechet,feature_overlap", train=gen, **quiet),
        "chart": earmark.evaluate(charts, charts, only="timing,note_rate", **quiet),
        "audio": earmark.evaluate(clips, clips, only="melody,dynamics", **quiet),
        "comparison": earmark.compare(
            {NAMES[1]: tunes(20, 24), NAMES[0]: tunes(20), NAMES[4]: tunes(20, 3)}, tunes(20), only=only, **quiet
        ),
        "audit": earmark.audit(tunes(6), only=only, corruptions="wrong_notes,silence", replicates=1, **quiet),
    }


@pytest.mark.parametrize("sort", ["midi", "chart", "audio", "comparison", "audit"])
def test_every_page_works_offline_on_a_phone_and_in_the_dark(results, visit, sort):
    doc = results[sort].to_dict()
    tab = visit(results[sort].to_html())
    assert tab.inner_text("footer code") == doc["signature"]
    tab.wait_for_function(
        "() => [...document.querySelectorAll('.item canvas')].every((canvas) => canvas.width !== 300)"
    )
    assert tab.locator(".item canvas").count() == {"midi": 6, "chart": 4, "audio": 3, "comparison": 6, "audit": 0}[sort]
    assert tab.locator("script").count() == (1 if sort == "audit" else 3)
    tab.set_viewport_size({"width": 360, "height": 740})
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    ink = "getComputedStyle(document.querySelector('svg text')).fill"
    by_day = tab.evaluate(ink)
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate(ink) != by_day
    check_figures(results[sort]._page())


def test_names_stay_text(results, visit):
    doc = document({name: np.arange(7) for name in NAMES}, human=[10, 20], ids=NAMES)
    doc["problems"] = [{"path": name, "message": name} for name in NAMES]
    tab = visit(page(doc))
    assert tab.locator("#items td a").evaluate_all("(links) => links.map((link) => link.title)") == SPELT
    assert tab.locator("#items th").all_text_contents()[2:] == SPELT
    assert tab.locator("#problems li b").all_text_contents() == SPELT
    assert tab.title() == "7 MIDI pieces · earmark"
    check_figures(of_report(doc))
    assert NAMES[0] in "".join(ElementTree.fromstring(of_report(doc).figures()["profile.svg"]).itertext())

    tab = visit(results["comparison"].to_html())
    headings = tab.locator(".compared thead th").all_text_contents()[1:4]
    assert all(SPELT[at] in heading for at, heading in zip((1, 0, 4), headings, strict=True))


def test_verdicts_are_marked_and_changes_come_first(results, visit):
    doc = results["comparison"].to_dict()
    tab = visit(results["comparison"].to_html())
    assert tab.locator("section").first.locator("li").count() == len(doc["changes"]) > 0
    verdicts = sorted(test["verdict"] for test in doc["tests"] if test["verdict"] != "unclear")
    assert "better" in verdicts
    assert sorted(tab.locator(".compared .chip").all_text_contents()) == verdicts


def test_a_long_table_sorts_filters_and_pages(visit):
    values = np.random.default_rng(0).normal(size=(40, 10_000))
    values[0, :3] = 9, -9, np.nan
    html = page(document({f"m{at}": row for at, row in enumerate(values)}, human=[-1.3, 1.3]))
    assert len(html.encode()) < 10e6
    tab = visit(html)
    first, count = tab.locator("#items tbody td.text").first, tab.locator("#items output")
    assert tab.locator("#items tbody tr").count() == 15
    for expected in ("item1", "item0"):
        tab.get_by_role("button", name="m0", exact=True).click()
        assert first.inner_text() == expected
    tab.get_by_role("button", name="Next").click()
    assert count.inner_text() == "16 to 30 of 10,000"
    for query, found in {"M0 > 8": 1, "m0<=-9": 1, "m0 < -9": 0, "item999": 11, "(": 0}.items():
        tab.fill("#items input", query)
        assert count.inner_text() == (f"1 to {found} of {found}" if found else "No item matches")


def test_the_filter_takes_comparisons_and_says_what_it_does_not_understand(visit):
    doc = document({**{f"m{at}": [0] * 4 for at in range(30)}, "a": [0, 0.5, 2 / 3, np.nan], "b": [1, 3, 19, 3]})
    for at, item in enumerate(doc["items"]):
        item["copy"] = {"source": "x", "share": at / 4, "score": at, "flagged": at == 3}
    tab = visit(page(doc))
    queries = {"a = 0": "0", "a < 1 and b > 2": "12", "copy_share > 0.5": "3", "a=0.667 or a == null": "23"}
    for query, rows in (
        queries
        | {"flagged": "3", "item1 && b != 1": "1", "COPY = flagged": "3", "item0 or item1": "01", "not flagged": "012"}
    ).items():
        tab.fill("#items input", query)
        assert "".join(sorted(name[-1] for name in tab.locator("#items td a").all_text_contents())) == rows, query
    tab.fill("#items input", "b >= 19")
    assert tab.locator("#items tbody td").all_text_contents()[1:3] == ["item2", "19"]
    for query, cause in {
        "c < 1": "no column is called",
        "a < b": "not a number",
        "a <": "give a number",
        "a is 0": "compare a",
    }.items():
        tab.fill("#items input", query)
        assert re.fullmatch(f"Not understood: .*{cause}.*", tab.inner_text("#items output"))


def test_a_capped_table_keeps_the_most_unusual_and_says_so(monkeypatch):
    monkeypatch.setattr(table, "MOST_ROWS", 2)
    html = page(document({"a": [0, 5, 0.5, -90, 0]}, human=[-1, 1]))
    _, names, values = table_of(html)["columns"]
    assert (names["values"], np.frombuffer(b64decode(values["packed"])).tolist()) == (["item3", "item1"], [-90, 5])
    assert "the 2 most unusual of 5 items" in html


def test_items_are_placed_against_the_range_and_what_leaves_it_is_named():
    run = Run(document({"usual": np.linspace(-1.2, 1.2, 40), "high": [0] * 10 + [3] * 30}, human=[-1, 1]))
    assert run.columns["high"].shares == [0, 0.25, 0.75]
    assert run.columns["high"].distance[[0, -1]].tolist() == [0, 2]
    assert [found.lead for found in highlights(run) if found.tone == "odd"] == [
        "high is above the human range in 75% of items"
    ]


def test_a_range_of_no_width_holds_what_is_written_as_it_is():
    assert Run(document({"share": [1, 0.9998, 0.99, 1]}, human=[1, 1])).columns["share"].shares == [0.25, 0.75, 0]


def test_compared_charts_are_placed_against_their_own_course():
    charts = {f"s{seed}": demo_chart.compose(seed, ("normal", "oni")[seed % 2]) for seed in range(10)}
    compared = earmark.compare({"a": charts, "b": charts}, charts, only="note_rate", jobs=1)._result["systems"]["a"]
    alone = earmark.evaluate(charts, only="note_rate", jobs=1)._result
    assert Run(compared).columns["note_rate"].shares == Run(alone).columns["note_rate"].shares == [0, 1, 0]


def test_a_finding_links_the_items_that_it_names_and_no_word_of_a_definition(visit):
    doc = document({"value": [0] * 10 + [3] * 30}, human=[-1, 1])
    doc["failures"] = [{"id": name, "cause": "empty", "detail": ""} for name in ("item1", "item12")]
    empty, outside, _ = visit(page(doc)).locator(".findings li").all()
    assert empty.inner_text() == "2 of 40 items are empty They are item1, item12."
    assert empty.locator("a").evaluate_all("(links) => links.map((link) => link.dataset.item)") == ["1.0", "12.0"]
    assert outside.inner_text().endswith("A made-up value. The range is -1 to 1. Open item10, item11, item12.")
    assert outside.locator("a.metric").count() == 1


def test_unusual_items_are_the_worse_ones_or_the_furthest_by_frechet():
    doc = document({"score": [5, 100, 4, 1, 5]}, human=[3, 6], direction="higher")
    assert Run(doc).order[0] == 3
    doc["items"][2]["frechet"], doc["items"][4]["frechet"] = {"frechet": 7.0}, {"frechet": 9.0}
    assert Run(doc).order[:3].tolist() == [4, 2, 3]


@pytest.mark.parametrize("seed", range(30))
def test_any_values_can_be_drawn(seed):
    random = np.random.default_rng(seed)
    count, size = random.choice([0, 1, 2, 16, 300]), 10.0 ** random.integers(-14, 14)
    columns = {
        "spread": random.normal(size=count) * size,
        "whole": (random.normal(size=count) * size).round(),
        "constant": np.full(count, size),
        "one_apart": (np.arange(count) == 1) * size,
        "gappy": np.where(random.random(count) < 0.8, np.nan, random.random(count)),
    }
    doc = document(columns, human=[None, [0, 0], [-size, size]][seed % 3])
    assert not re.search(r"\b(nan|inf|NaN|None)\b", re.sub("(?s)<script.*?</script>", "", page(doc)))
    check_figures(of_report(doc))
    scale = Scale.around(columns["spread"], 0, 1)
    assert 2 <= len(scale.steps()) <= 6
