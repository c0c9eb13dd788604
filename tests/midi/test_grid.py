import json
import time
from dataclasses import replace

import numpy as np
import pytest
from support import DATA, needs_data

import earmark
from earmark import Piece, smg
from earmark.cli.main import main
from earmark.core.arrays import event_f1
from earmark.core.errors import UsageError
from earmark.midi import on_grid, read, recognize_chords, track_beats, write
from earmark.midi.timebase import seconds

ONE = ["gs", "ebr", "che", "ook", "n_bars", "si_short"]
PAIR = ["note_f1", "ca", "sim_chr", "sim_grv", "dd", "onset_xor"]


def song(seed=0, bars=24, size=4, between=0.5):
    """Starts and ends in beats, and pitches: a chord a bar, a bass note a beat, and a tune in eighths."""
    random, notes = np.random.default_rng(seed), []
    for bar, root in enumerate(np.cumsum(random.choice([2, 5, 7], bars)) % 12):
        notes += [(bar * size, size, 48 + root + step) for step in (-12, 4, 7)]
        for beat in bar * size + np.arange(size):
            notes += [(beat, 0.9, 48 + root)]
            notes += [(beat + late, 0.3, 72 + root + random.choice([0, 4, 7])) for late in (0, between)]
    start, length, pitch = np.array(notes).T
    return start, start + length, pitch


def written(start, end, pitch, **fields):
    return Piece.from_notes(np.rint(start * 480), np.rint(end * 480), pitch, **fields)


def time_of(beats):
    """About 100 BPM, with rubato."""
    return 0.83 + 0.6 * beats + 0.25 * np.sin(beats / 5)


def performed(seed=0, bpm=120, **options):
    start, end, pitch = song(seed, **options)
    late = np.random.default_rng(seed).normal(0, 0.008, len(start))
    start, end = (np.rint((time_of(beats) + late) * 960) for beats in (start, end))
    return Piece.from_notes(start, end, pitch, resolution=960 * 60 // bpm, tempos=[(0, 60e6 / bpm)])


def noise(seed, count=400):
    random = np.random.default_rng(seed)
    start = random.integers(0, 60 * 960, count)
    return Piece.from_notes(start, start + 300, random.integers(40, 80, count))


@pytest.mark.parametrize("size", [3, 4])
@pytest.mark.parametrize("seed", range(3))
def test_beats_and_bars_follow_rubato(seed, size):
    times, places = track_beats(performed(seed, size=size))
    truth = time_of(np.arange(24 * size))
    assert event_f1(times, truth, 0.07) > 0.98
    assert event_f1(times[places == 1], truth[::size], 0.07) > 0.95


@pytest.mark.parametrize("between", [0.25, 0.5, 0.58, 0.62, 2 / 3, 0.75])
@pytest.mark.parametrize("seed", range(5))
def test_written_music_keeps_its_grid(seed, between):
    start, end, pitch = song(seed, bars=8, between=between)
    random = np.random.default_rng(seed)
    humanised = random.normal(0, 0.025, len(start))
    moved = (random.random(len(start)) < 0.2) * random.uniform(-0.5, 0.5, len(start))
    for late in (0, humanised, moved):
        assert not read(written(start + late + 4, end + late + 4, pitch), grid="auto").finds_grid


@pytest.mark.parametrize("seed", range(3))
def test_retiming_keeps_the_sound(seed):
    piece = read(replace(performed(seed), pedals=np.array([[100, 5000, 0]])), grid="auto")
    for found in (on_grid(piece), on_grid(piece, written(*song(), resolution=24, tempos=[(0, 9e5), (99, 3e5)]))):
        assert found.tempos != piece.tempos
        for name in ("start", "end"):
            ours, theirs = (np.sort(seconds(side, getattr(side, name))) for side in (found, piece))
            assert ours == pytest.approx(theirs, abs=1e-4)
        assert seconds(found, found.pedals[:, :2]) == pytest.approx(seconds(piece, piece.pedals[:, :2]), abs=1e-4)


def test_the_nominal_tempo_changes_nothing():
    fast, slow = (earmark.evaluate(performed(0, bpm), performed(1, bpm), only=ONE + PAIR) for bpm in (120, 60))
    assert None not in fast.items[0]["values"].values()
    assert slow.items[0]["values"] == pytest.approx(fast.items[0]["values"], abs=1e-9)
    assert "grid:auto" in fast.signature
    assert any("found from the notes" in note for note in fast.items[0]["notes"])
    declared = earmark.Scorer("n_bars", grid="declared")
    assert declared(performed(0, 120))["n_bars"] == pytest.approx(2 * declared(performed(0, 60))["n_bars"], abs=1)


def test_bars_of_one_beat_are_replaced():
    score, piece = earmark.Scorer(ONE + PAIR), written(*song(), meters=[(0, 1, 4)])
    assert score(piece, written(*song(1))) == score(written(*song()), written(*song(1)))
    assert score(written(*song(1)), piece) == score(written(*song(1)), written(*song()))
    assert smg.grooving_pattern_similarity(piece) == earmark.Scorer("gs", grid="declared")(piece)["gs"]


@pytest.mark.parametrize("late", [0.14, 0.3, 0.61, 2.9])
def test_a_steady_piece_between_its_declared_beats(late):
    start, end, pitch = song()
    found = on_grid(read(written(start + late, end + late, pitch), grid="auto"))
    first = found.start[0] / found.resolution
    assert found.start / found.resolution - first == pytest.approx(np.sort(start), abs=0.001)
    assert found.meters[-1][0] == found.start[0]


@pytest.mark.parametrize("seed", range(5))
def test_noise_has_no_pulse_and_still_scores_against_a_reference(seed):
    values = earmark.Scorer([*ONE, *PAIR, "pce"])(noise(seed), written(*song()))
    assert values.missing == dict.fromkeys(ONE, "no pulse was found in the notes")
    assert values["note_f1"] < 0.1
    assert earmark.Scorer("ca")(written(*song()), noise(seed)).missing["ca"].startswith("in the reference")


def test_noise_stays_in_its_set():
    people = {str(seed): performed(seed) for seed in range(8)}
    mixed = people | {f"noise{seed}": noise(seed) for seed in range(8)}
    clean, noisy = (earmark.evaluate(side, people, only="feature_overlap").sets for side in (people, mixed))
    assert noisy["feature_overlap"] < clean["feature_overlap"]


def test_a_pair_shares_the_grid_of_the_reference():
    start, end, pitch = song()
    at_96_bpm, in_seconds = written(start, end, pitch, tempos=[(0, 625_000)]), written(start * 1.1, end * 1.1, pitch)
    assert earmark.Scorer("note_f1")(in_seconds, replace(at_96_bpm, tempos=((0, 550_000.0),)))["note_f1"] == 1
    assert earmark.Scorer("note_f1")(in_seconds, at_96_bpm)["note_f1"] < 0.5
    assert earmark.Scorer("note_f1")(performed(0, 60), performed(0, 120))["note_f1"] == 1


def test_metrics_without_a_grid_track_nothing(monkeypatch):
    monkeypatch.setattr("earmark.midi.grid.tracked_beats", None)
    assert earmark.evaluate(performed(), only="pce").items[0]["values"]["pce"] > 0


def test_a_far_note_is_refused_quickly():
    piece, began = performed(), time.process_time()
    far = Piece.from_notes([*piece.start, 2**31 - 2], [*piece.end, 2**31 - 1], [*piece.pitch, 60])
    values = earmark.Scorer("gs,note_f1")(far, written(*song()))
    assert "3 hours" in values.missing["gs"]
    assert values["note_f1"] is not None
    assert time.process_time() - began < 2


def test_the_controls_of_an_audit_pass_on_performances():
    pieces = {str(seed): performed(seed) for seed in range(4)}
    audit = earmark.audit(pieces, only=ONE + PAIR, corruptions="wrong_notes", replicates=1).to_dict()
    assert audit["controls"]
    assert [entry for entry in audit["controls"] if not entry["passed"]] == []


def test_saved_files_bring_their_grid(tmp_path):
    corpus, file = {str(seed): performed(seed, bars=12) for seed in range(21)}, tmp_path / "bands.json"
    assert earmark.calibrate(corpus, file).settings["grid"] == "auto"
    stored = json.loads(file.read_text())
    del stored["settings"]["grid"]
    file.write_text(json.dumps(stored))
    assert "grid:declared" in earmark.evaluate(performed(), only="gs", calibration=file).signature
    with pytest.raises(UsageError, match="grid=declared"):
        earmark.evaluate(performed(), calibration=file, grid="auto")
    for grid in ("auto", "declared"):
        earmark.save_statistics(corpus, tmp_path / "set.npz", only="feature_kl", grid=grid)
        report = earmark.evaluate(corpus, ref_stats=tmp_path / "set.npz", only="feature_kl")
        assert f"grid:{grid}" in report.signature


def test_the_commands(tmp_path, capsys):
    write(performed(), file := tmp_path / "played.mid")
    assert main(["beats", str(file)]) == 0
    assert capsys.readouterr().out.splitlines() == [f"{t:.3f}\t{p}" for t, p in zip(*track_beats(file), strict=True)]
    assert main(["beats", str(file), "--tracker", "beatnet"]) == 2
    changes = np.array([chord.start for chord in recognize_chords(file)])
    assert event_f1(changes, time_of(np.arange(0, 96, 4)), 0.07) > 0.9
    write(noise(0), file)
    assert (main(["beats", str(file)]), capsys.readouterr().out) == (0, "")
    by_beats = ["chords", str(file), "--method", "dp"]
    assert (main(by_beats), main([*by_beats, "--grid", "declared"]), main(["chords", str(file)])) == (2, 0, 0)


@needs_data
@pytest.mark.parametrize(("pattern", "least"), [("asap/*.mid", 0.6), ("rwc/RWC_P*.mid", 0.8)])
def test_annotated_beats(pattern, least):
    from benchmarks.beats import accuracy

    assert np.mean([accuracy(file)[0] for file in sorted((DATA / "midi").glob(pattern))[::2]]) > least
