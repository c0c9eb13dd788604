"""Sweeps over checkpoints, and flat scalars for loggers."""

import json
import math
import pickle
import shutil

import numpy as np
import pytest
from support import run_json

import earmark
from benchmarks.sweeps import BEST, COLLAPSE, STEPS, collapses, equal_run, false_alarms, planted, slipped
from earmark.analysis.onsets import _fisher
from earmark.chart import demo as charts
from earmark.cli.main import main
from earmark.inputs.checkpoints import in_order
from earmark.midi import corruptions, smf
from earmark.midi.demo import compose

SONGS = [compose(seed, 8) for seed in range(20)]
RANDOM = np.random.default_rng


def write(folder, pieces):
    folder.mkdir(parents=True, exist_ok=True)
    for at, piece in enumerate(pieces):
        smf.write(piece, folder / f"song{at}.mid")


def imitations(*shares):
    random = RANDOM(0)
    return {step: [slipped(song, share, random) for song in SONGS] for step, share in enumerate(shares, 1)}


@pytest.mark.parametrize(
    "steps",
    [
        {"step_500": 500, "step10000": 10000, "last": "last", "final": "final"},
        {"ckpt-500": 500, "ckpt-1.5k": 1500, "ckpt-2M": 2_000_000},
        {"epoch=3-step=1200": 1200, "epoch=3-step=1300": 1300, "epoch=10-step=4000": 4000},
        {"epoch1_step90": "epoch1_step90", "epoch2_step10": "epoch2_step10"},
        {"v2_step_20": 20, "v2_step_100": 100, "v2_final": "v2_final"},
        {"step_20/samples": 20, "step_100/samples": 100},
        {"step=20-loss=0.9": 20, "step=100-loss=0.31": 100},
        {"gpt2_9_16bit": 9, "gpt2_10_16bit": 10},
    ],
)
def test_names_are_put_in_order(steps):
    assert list(in_order(sorted(steps)).items()) == list(steps.items())


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["step_1", "best"], "best has no number"),
        (["step_100", "step_0100"], "same step"),
        (["a1_9", "a2_3"], "several numbers vary"),
        (["step_100", "epoch_3"], "some count epochs"),
        (["a_1", "a_1_2"], "more numbers"),
    ],
)
def test_an_ambiguous_order_names_its_cause(names, cause):
    with pytest.raises(earmark.UsageError, match=cause):
        in_order(names)


def test_fishers_test_agrees_with_scipy():
    from scipy.stats import fisher_exact

    assert _fisher(6, 24, 2, 96) == pytest.approx(fisher_exact([[6, 18], [2, 94]], "greater").pvalue)


def test_a_planted_best_and_collapse_fit_one_screen(tmp_path, capsys):
    write(tmp_path / "ref", SONGS)
    for step, pieces in planted(SONGS, collapses("midi")["one output"]).items():
        write(tmp_path / f"step_{step}", pieces)
    (tmp_path / "step_500.pt").touch()
    command = ["sweep", f"{tmp_path}/step_*", "--ref", f"{tmp_path}/ref", "--only", "note_f1,frechet", "--jobs", "1"]
    assert main([*command, "--out", f"{tmp_path}/out"]) == 0
    screen = capsys.readouterr().out
    assert f"The best is step_{BEST}" in screen and f"Collapse begins at step_{COLLAPSE}" in screen
    *lines, saved_line = screen.splitlines()
    assert len(lines) < 30 and max(map(len, lines)) <= 100
    assert saved_line == f"Saved the report: {tmp_path}/out/report.html"  # A path is never wrapped.
    saved = earmark.Sweep.load(tmp_path / "out")
    assert saved.steps == list(STEPS) and saved.best["note_f1"]["trend"] == "rises, then falls"
    assert run_json(capsys, *command) == (0, saved.to_dict())
    assert saved.scalars("run/")["run/note_f1/best_step"] == BEST and list(saved.history()) == list(STEPS)
    assert len((tmp_path / "out" / "items.csv").read_text().splitlines()) == 1 + 2 * len(STEPS)
    assert "<svg" in saved.to_html() and saved.to_markdown().count(" ▲ ") >= 1


@pytest.mark.parametrize("name", ["three outputs", "half are cut short"])
def test_charts_collapse(name, tmp_path):
    human = [charts.compose(seed, bars=16) for seed in range(20)]
    result = earmark.sweep(planted(human, collapses("chart")[name]), human, only="on_grid", out=tmp_path)
    assert result.collapse["step"] == COLLAPSE and BEST in [
        result.best["on_grid"]["step"],
        *result.best["on_grid"]["tied"],
    ]
    assert earmark.Sweep.load(tmp_path) == result


def test_equal_steps_show_nothing():
    copies = earmark.sweep(dict.fromkeys(STEPS, imitations(0.1)[1]), SONGS, only="note_f1,frechet")
    for result in (copies, equal_run("chart", 0, paired=False, songs=16)):
        assert not any(false_alarms(result).values())


def test_samples_that_become_alike_collapse():
    random = RANDOM(0)
    run = {
        step: {
            f"{at}_s{n}": slipped(song, 0.2, random) if step < 4 else song
            for at, song in enumerate(SONGS)
            for n in range(2)
        }
        for step in range(1, 6)
    }
    assert earmark.sweep(run, only="sample_diversity", sample_pattern=r"_s\d$").collapse["steps"] == [4, 5]


def test_copying_does_not_win():
    train = [compose(seed, 8) for seed in range(100, 120)]

    @earmark.metric("midi", "mine", direction="higher")
    def familiar(piece):
        """Whether it is a training piece."""
        return float(any(np.array_equal(piece.pitch, own.pitch) for own in train))

    result = earmark.sweep(imitations(0.2, 0.2, 0.2) | {4: train, 5: train}, only="familiar", train=train)
    assert result.copying["step"] == 4 and result.best["familiar"]["step"] is None
    assert result.best["familiar"]["passed_over"]["4"] == "it copies the training set"


def test_length_failures_and_gamed_metrics_do_not_win():
    @earmark.metric("midi", "mine", direction="lower")
    def notes(piece):
        """Its notes."""
        return len(piece.pitch)

    run = imitations(0.3, 0.1, 0.3)
    short = earmark.sweep(run | {4: [compose(seed, 4) for seed in range(20)]}, only="notes").best["notes"]
    assert short["step"] is None and short["passed_over"] == {"4": "its items are of another length"}
    run[4] = [corruptions.one_note(song, 1) if at < 2 else song for at, song in enumerate(imitations(0.1)[1])]
    best = earmark.sweep(run, SONGS, only="notes,note_f1,recall").best
    assert best["note_f1"]["step"] == 2 and best["notes"]["step"] != 4
    assert best["recall"]["reason"] == "some fault improves it"


@pytest.mark.parametrize("version", [1, None])
def test_old_steps_are_recalled_unless_changed_or_unversioned(version, tmp_path):
    calls = []

    def pitches(piece):
        return piece.pitch.astype(float)

    @earmark.metric("midi", "mine", direction="higher", statistic=pitches, version=version)
    def height(sample):
        """The mean pitch."""
        calls.append(1)
        return np.mean([own.mean() for own in sample])

    def run(**options):
        calls.clear()
        return earmark.sweep(tmp_path / "step_*", only="height", jobs=1, **options), len(calls)

    for step, pieces in imitations(0.1, 0.2, 0.3).items():
        write(tmp_path / f"step_{step}", pieces)
    _, three = run()
    write(tmp_path / "step_4", SONGS)
    assert run()[1] == (three // 3 if version else 4 * three // 3)
    smf.write(compose(99, 8), tmp_path / "step_1" / "song0.mid")
    (edited, _), (fresh, count) = run(), run(fresh=True)
    assert edited == fresh and count == 4 * three // 3


def test_compare_mentions_sweep_for_the_shells_order(example, tmp_path, caplog):
    folders = [shutil.copytree(example("midi") / "generated", tmp_path / name) for name in ("step10000", "step500")]
    earmark.compare(folders[::-1], only="pce")
    assert "sweep" not in caplog.text
    result = earmark.compare(folders, only="pce")
    assert result.baseline == "step10000" and caplog.text.count("earmark sweep") == 1
    assert set(result.scalars()) == {f"step{n}/{name}" for n in (500, 10000) for name in ("pce", "failed_share")}


def test_scalars_are_flat_finite_floats():
    report = earmark.evaluate([*SONGS[:-1], b"not MIDI"], SONGS, only="pce,frechet")
    expected = {
        "val/pce": report.summary["pce"]["mean"],
        "val/frechet": report.sets["frechet"],
        "val/failed_share": 0.05,
    }
    assert report.scalars("val/") == expected == json.loads(json.dumps(expected))
    score = earmark.Scorer("pce,n_notes,note_f1")
    batch = pickle.loads(pickle.dumps(score.batch([*SONGS[:3], b"not MIDI"])))
    assert isinstance(batch, list) and batch.scalars()["failed_share"] == 0.25
    assert batch.scalars()["pce"] == pytest.approx(np.mean([values["pce"] for values in batch[:3]]))
    assert set(single := score(SONGS[0]).scalars()) == {"pce", "n_notes", "failed_share"}
    assert all(type(value) is float and math.isfinite(value) for value in (*single.values(), *expected.values()))
