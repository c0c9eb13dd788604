"""Users' metrics, options and embeddings."""

import copy
import json
import pickle
import re
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from support import ROOT

import earmark
from earmark.audio.demo import render
from earmark.chart import demo as charts
from earmark.core.registry import DECLARED
from earmark.midi.demo import compose

SONGS = {f"s{seed}": compose(seed, 4) for seed in range(12)}
OTHERS = {f"s{seed}": compose(seed, 4, slips=0.3) for seed in range(12)}


def test_a_metric_keeps_its_own_defaults():
    earmark.metric("midi", name="own")(lambda piece, *, method="median", root=5: len(method) + root)
    earmark.metric("midi", name="asking", options="root")(lambda piece, *, root=5: root)
    assert earmark.Scorer("own,asking", method="viterbi", root=2)(compose(0)) == {"own": 11, "asking": 2}


def test_a_declared_option_is_a_keyword_a_flag_and_in_the_signature(example, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import earmark\n"
        "@earmark.metric('midi', options=earmark.Option('lowest_pitch', 60, 'counts notes from 100% here'))\n"
        "def high(piece, *, lowest_pitch): return int((piece.pitch >= lowest_pitch).sum())\n"
    )
    song = example("midi") / "reference" / "song01.mid"
    command = [sys.executable, "-m", "earmark", "eval", song, "--plugin", tmp_path / "mine.py", "--only", "high"]
    report = json.loads(subprocess.check_output([*command, "--lowest-pitch", "0", "--json"]))
    assert (report["summary"]["high"]["mean"], report["signature"].split("|")[-2]) == (
        len(compose(0).pitch),
        "lowest_pitch:0",
    )
    assert "100% here (default: 60)" in " ".join(subprocess.check_output([*command, "--help"], text=True).split())


@pytest.mark.parametrize(("name", "message"), [("method", "two different options"), ("seed", "own keywords")])
def test_an_option_cannot_take_the_name_of_another(name, message):
    with pytest.raises(earmark.UsageError, match=message):
        earmark.metric("midi", name="mine", options=earmark.Option(name, "median"))(lambda piece, **options: 0)
    assert earmark.evaluate(compose(0), only="n_bars").summary["n_bars"]["mean"] == 16


def test_a_value_too_large_for_an_interval_is_a_null():
    earmark.metric("midi", name="huge")(lambda piece: 1e200 * len(piece.start))
    assert "the metric gave" in earmark.compare({"a": SONGS, "b": OTHERS}, only="huge,pce").to_html()


def test_an_embedding_that_fails_to_load_costs_only_its_metrics():
    earmark.Embedding("broken", "midi", 1, load=lambda: {}["weights"])
    report = earmark.evaluate(SONGS, OTHERS, embedding="broken", only="frechet,gs")
    assert (report.summary["gs"]["n"], report.sets_missing["frechet"][:24]) == (12, "its model failed to load")
    with pytest.raises(earmark.UsageError, match="names no set measure that uses it"):
        earmark.evaluate(SONGS, OTHERS, embedding="notation", only="gs")


@pytest.mark.parametrize(
    ("make", "array"),
    [
        (compose, lambda piece: piece.pitch),
        (compose, lambda piece: earmark.midi.piece.pitched(piece).start),
        (charts.compose, lambda chart: chart.times),
        (charts.compose, lambda chart: chart.map.edges),
        (render, lambda clip: clip.source),
    ],
)
def test_a_metric_cannot_change_an_item(make, array):
    item = make(0)
    kind, before = earmark.kinds.kind_of_object(item).name, array(item).copy()
    earmark.metric(kind, name="vandal")(lambda item: array(item).fill(0))
    for given in (item, copy.deepcopy(item), pickle.loads(pickle.dumps(item))):
        assert "read-only" in earmark.Scorer("vandal")(given).missing["vandal"]
        np.testing.assert_array_equal(array(given), before)


@pytest.mark.parametrize("jobs", [1, 2])
def test_partial_functions_are_metrics_statistics_and_faults(jobs):
    def share_above(piece, pitch):
        """Share of high notes."""
        return (piece.pitch > pitch).mean()

    def moved(piece, dose, up):
        return earmark.Piece.from_notes(piece.start, piece.end, piece.pitch + (dose if up else -dose))

    earmark.metric("midi", direction="higher")(partial(share_above, pitch=60))
    earmark.metric("midi", name="of_set", statistic=partial(share_above, pitch=60))(
        lambda shares: np.mean(list(shares))
    )
    earmark.corruption("midi", (3, 6, 12), name="lowered")(partial(moved, up=False))
    report = earmark.evaluate(SONGS, only="custom", jobs=jobs)
    assert report.summary["share_above"]["mean"] == pytest.approx(report.sets["of_set"])
    assert report.metrics["share_above"]["definition"] == "Share of high notes."
    assert earmark.audit(SONGS, only="custom", corruptions="lowered", jobs=jobs).tests[0]["verdict"] == "supported"


@pytest.mark.parametrize(
    ("measure", "reason"),
    [
        (lambda ours, theirs: 1 / 0, "odd failed: ZeroDivisionError"),
        (lambda ours, theirs: np.nan, "the metric gave nan"),
    ],
)
def test_a_faulty_set_metric_is_a_named_null_in_every_command(measure, reason):
    earmark.metric("midi", name="odd", direction="lower", statistic=lambda piece: piece.pitch[:2])(measure)
    report = earmark.evaluate(OTHERS, ref=SONGS, only="odd,pd")
    result = earmark.compare({"a": OTHERS, "b": SONGS}, ref=SONGS, only="odd,pd")
    audit = earmark.audit(SONGS, only="odd,pd", corruptions="wrong_notes", replicates=1)
    assert (report.sets, [test["metric"] for test in result.tests], list(audit.metrics)) == (
        {"odd": None},
        ["pd"],
        ["pd"],
    )
    for reasons in (report.sets_missing, result.systems["b"]["sets_missing"], audit.not_audited):
        assert reasons["odd"].startswith(reason)


def test_an_embedding_beyond_50_gives_the_plain_distance(tmp_path):
    def vector(piece):
        return 100.0 * piece.pitch[:3]

    earmark.Embedding("large", "midi", 1, vector)
    expected = earmark.frechet_distance(*([vector(piece) for piece in side.values()] for side in (OTHERS, SONGS)))
    report = earmark.evaluate(OTHERS, ref=SONGS, embedding="large", only="frechet")
    assert report.sets["frechet"] == pytest.approx(expected)
    assert report.signature.endswith("|embedding:large|large@1|grid:auto")
    earmark.save_statistics(SONGS, tmp_path / "set.npz", embedding="large")
    assert earmark.evaluate(OTHERS, ref_stats=tmp_path / "set.npz", only="frechet").sets == report.sets
    earmark.Embedding("large", "midi", 2, vector)
    assert "was made with large@1" in earmark.evaluate(OTHERS, ref_stats=tmp_path / "set.npz").sets_missing["frechet"]


def test_batches_run_across_items_and_are_cached_by_version(example):
    sizes = []

    def windows(piece):
        yield from piece.pitch[:15].reshape(3, 5)

    def embed(rows):
        sizes.append(len(rows))
        return np.array(rows) ** 2

    folders = example("midi") / "generated", example("midi") / "reference"
    for version, expected in ((1, [32, 32, 8] * 2), (1, []), (2, [32, 32, 8] * 2), (None, [32, 32, 8] * 2)):
        sizes.clear()
        earmark.Embedding("squares", "midi", version, windows, embed, batch=32)
        assert earmark.evaluate(*folders, embedding="squares", only="frechet", jobs=1, fresh=True).sets["frechet"] > 0
        assert sizes == expected


@pytest.mark.parametrize(("fault", "reason"), [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: np.inf, "not finite")])
def test_a_bad_input_in_a_batch_costs_only_its_item(fault, reason):
    def embed(pieces):
        return [[fault() if piece is OTHERS["s3"] else piece.pitch.mean(), piece.pitch.std()] for piece in pieces]

    mine = earmark.Embedding(f"fragile {reason}", "midi", None, embed_batch=embed)
    report = earmark.evaluate(OTHERS, ref=SONGS, embedding=mine, only="frechet")
    assert report.set_sizes["frechet"] == {"generated": 11, "reference": 12}
    assert reason in next(iter(report.sets_left_out["frechet"]))


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (compose, {"course": "oni"}, "course is for chart, and these files are midi"),
        (compose, {"device": "banana"}, "device is for audio"),
        (render, {"device": "banana"}, "device cannot be 'banana'"),
        (render, {"layer": 3}, "for an encoder"),
        (compose, {"embedding": "notatoin"}, "did you mean 'notation'"),
        (compose, {"embedding": "notation"}, "has no effect"),
    ],
)
def test_an_option_that_cannot_apply_is_an_error(make, options, message):
    with pytest.raises(earmark.UsageError, match=message):
        earmark.evaluate(make(0), **options)
    with pytest.raises(earmark.UsageError, match=r"cannot be|is for|encoder|embedding"):
        earmark.Scorer(**options)(make(0))


def test_a_control_does_not_displace_the_reference(example, tmp_path):
    np.savez(tmp_path / "a.npz", melody=np.full(300, 9))
    (tmp_path / "rows.csv").write_text(f"file,control,reference\nsong01,a.npz,{example('audio')}/reference/song01.wav")
    earmark.metric("audio", name="both", inputs="ref,control,text")(
        lambda clip, ref, control, text: ref.rate + len(control.melody.values) + len(text)
    )
    report = earmark.evaluate(example("audio") / "generated", manifest=tmp_path / "rows.csv", only="both", caption="ab")
    assert [item["values"]["both"] for item in report.items] == [22_050 + 300 + 2, None, None, None]


def test_an_audit_says_why_it_fitted_no_calibration():
    nameless = [earmark.Chart.from_hits(chart.times, map=chart.map) for chart in map(charts.compose, range(50))]
    result = earmark.audit(nameless, only="on_grid,overload", corruptions="shift", replicates=1)
    assert "25 items have no known course" in result.corpus["calibration"]


def test_unpickling_a_scorer_declares_nothing():
    earmark.metric("midi", name="count")(lambda piece: len(piece.start))
    pickled = pickle.dumps(earmark.Scorer("count"))
    del DECLARED["midi"].metrics["count"]
    assert pickle.loads(pickled)(compose(0)) == {"count": len(compose(0).start)}
    assert "count" not in DECLARED["midi"].metrics


def test_a_damaged_report_is_a_message(tmp_path):
    stored = earmark.evaluate(SONGS, only="pce").to_dict()
    for damage in ({"items": [{"id": 3}]}, {"summary": {"pce": {"mean": "high"}}}, {"sets": {"a": float("nan")}}):
        (tmp_path / "report.json").write_text(json.dumps(stored | damage))
        with pytest.raises(earmark.UsageError, match="not a saved Report"):
            earmark.Report.load(tmp_path)


def test_no_shared_module_names_what_belongs_to_a_kind():
    for layer in ("core", "stats", "inputs", "run", "analysis", "output", "api"):
        for file in (ROOT / "src" / "earmark" / layer).rglob("*.[ph][yt]*"):
            if file.suffix != ".pyc":
                assert not re.findall(r"(?i)course|(?<![.\w])clips?\b|\bticks?\b", file.read_text()), file
