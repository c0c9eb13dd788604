"""Chords, key, tempo and meter of sound, and the comparisons with a reference's chroma and onsets."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from support import DATA, needs_data, needs_weights, run_json, value

import earmark
from earmark import Clip, Piece
from earmark.audio import Controls, chords, read, view
from earmark.audio.metrics import controls, reconstruction
from earmark.audio.onsets import onsets
from earmark.audio.pulse import pulse_in, pulse_of
from earmark.audio.references import read_reference
from earmark.audio.tonality import key_of
from earmark.cli.main import main
from earmark.controls.chords import Chords, read_chords
from earmark.controls.keys import ROOTS, parse_key
from earmark.controls.pace import Meter
from earmark.core.errors import InputError, Undefined

RATE = 22_050
C, F, G, A_MINOR = (48, 60, 64, 67), (41, 60, 65, 69), (43, 59, 62, 67), (45, 60, 64, 69)
SONG, LABELS = (C, A_MINOR, F, G, C), ("C:maj", "A:min", "F:maj", "G:maj", "C:maj")
ROWS = [(2 * bar, 2 * bar + 2, label) for bar, label in enumerate(LABELS)]
needs_chords, needs_beats = needs_weights("madmom-chords"), needs_weights("madmom")


def played(bars=SONG, tempo=120, beats=4, up=0):
    """A chord for each bar, struck on every beat, with a bass drum on the first."""
    age, random, parts = np.arange(round(RATE * 60 / tempo)) / RATE, np.random.default_rng(0), []
    for pitches in bars:
        hertz = 440 * 2 ** ((np.array(pitches) + up - 69) / 12)
        chord = sum(np.sin(2 * np.pi * n * np.outer(age, hertz)).sum(axis=1) / n**2 for n in (1, 2, 3, 4))
        for beat in range(beats):
            drum = 0.5 * random.standard_normal(len(age)) if beat else 6 * np.sin(2 * np.pi * 60 * age)
            parts.append(chord * np.exp(-4 * age) * (0.6 if beat else 1) + drum * np.exp(-40 * age))
    return np.concatenate(parts) / 15


def clip(samples, **more):
    return Clip.from_samples(samples, RATE, **more)


def tones(*pitches, seconds=4):
    return (
        np.concatenate(
            [np.sin(2 * np.pi * 440 * 2 ** ((p - 69) / 12) * np.arange(seconds * RATE) / RATE) for p in pitches]
        )
        / 3
    )


def clicks(times, seconds=5):
    sound = np.zeros(seconds * RATE)
    for start in np.rint(np.array(times) * RATE).astype(int):
        sound[start : start + 500] = np.random.default_rng(start).normal(0, 0.2, 500) * np.linspace(1, 0, 500)
    return sound


NO_MUSIC = {
    "silence": np.zeros(10 * RATE),
    "noise": np.random.default_rng(0).normal(0, 0.1, 10 * RATE),
    "one tone": tones(60, seconds=10),
    "one bar": np.pad(played([C]), (0, 8 * RATE)),
}


@pytest.mark.parametrize("tonic", range(12))
def test_a_cadence_gives_its_key(tonic):
    for mode, steps in enumerate(([(0, "maj"), (5, "maj"), (7, "7")], [(0, "min"), (5, "min"), (7, "maj")])):
        rows = [(at, at + 1, f"{ROOTS[(tonic + step) % 12]}:{quality}") for at, (step, quality) in enumerate(steps)]
        assert key_of(Chords.of([*rows, (3, 9, "N"), (9, 20, "D:dim")])) == 2 * tonic + mode
    assert key_of(Chords.of([(0, 1, "N")])) is key_of(Chords.of([])) is None


@pytest.mark.parametrize("seed", range(10))
def test_tempo_is_finer_than_a_frame_and_survives_a_lost_beat(seed):
    tempo = np.random.default_rng(seed).uniform(60, 210)
    times = np.arange(0, 10, 60 / tempo).round(2)
    pulse = pulse_in(np.delete(times, 4), times[::3])
    assert pulse.tempo == pytest.approx(tempo, rel=0.003)
    assert pulse_in(times, times[::3]).beats_a_bar == 3


@needs_chords
def test_chords_are_scored_over_the_control_and_within_the_span():
    wanted, whole = read_chords(ROWS), played()
    assert controls.chord_accuracy(clip(whole), wanted) > 0.95
    assert controls.chord_accuracy(clip(played(up=1)), wanted) == 0
    assert controls.chord_accuracy(clip(whole[: 4 * RATE]), wanted) == pytest.approx(0.4, abs=0.03)
    assert controls.chord_accuracy(clip(whole[: 4 * RATE], span=(4, 10)), wanted) == 0
    assert controls.chord_accuracy(clip(played([C, A_MINOR, G, G, C])), clip(whole)) == pytest.approx(0.8, abs=0.04)


@needs_chords
def test_chord_accuracy_equals_mir_eval():
    import mir_eval

    sound = clip(played([C, F, F, G]))
    found, wanted = chords.chords_of(sound), read_chords(ROWS)
    sides = [part for side in (wanted, found) for part in (np.column_stack([side.start, side.end]), list(side.labels))]
    assert controls.chord_accuracy(sound, wanted) == pytest.approx(mir_eval.chord.evaluate(*sides)["majmin"])


@needs_chords
def test_blocks_leave_no_seams(monkeypatch):
    whole = chords._frame_scores(clip(played()))
    monkeypatch.setattr(chords, "_BLOCK", 7)
    assert chords._frame_scores(clip(played())) == pytest.approx(whole, abs=1e-3)


@needs_chords
def test_keys_get_mirex_weights():
    sound = clip(played())
    assert [controls.key_score(sound, parse_key(key)) for key in ("C", "F", "Am", "Cm", "D")] == [1, 0.5, 0.3, 0.2, 0]
    assert [controls.key_accuracy(sound, parse_key(key)) for key in ("C", "F")] == [1, 0]
    assert controls.key_score(clip(played(up=7)), sound) == 0.5


@needs_beats
@pytest.mark.parametrize("tempo", [83, 120, 137])
def test_tempo_is_right_within_4_percent(tempo):
    sound = clip(played(tempo=tempo))
    assert pulse_of(sound, "madmom").tempo == pytest.approx(tempo, rel=0.005)
    assert [controls.tempo_accuracy(sound, tempo * by) for by in (1.03, 0.97, 1.05, 0.95)] == [1, 1, 0, 0]
    assert [controls.tempo_accuracy_octave(sound, tempo * by) for by in (2, 1 / 3, 1.5)] == [1, 1, 0]
    with pytest.raises(Undefined, match="55 to 215"):
        controls.tempo_accuracy(sound, 300)


@needs_beats
def test_meters_are_duple_or_triple():
    march, waltz = clip(played()), clip(played(SONG * 2, beats=3))
    assert [controls.meter_accuracy(march, Meter(count, 4)) for count in (2, 3, 4)] == [1, 0, 1]
    assert [controls.meter_accuracy(waltz, Meter(count, 4)) for count in (2, 3, 4)] == [0, 1, 0]
    assert controls.meter_accuracy(march, waltz) == 0
    with pytest.raises(Undefined, match="count 7"):
        controls.meter_accuracy(march, Meter(7, 8))


@needs_chords
@needs_beats
@pytest.mark.parametrize("name", NO_MUSIC)
def test_what_is_no_music_has_no_key_tempo_or_meter(name):
    sound = clip(NO_MUSIC[name])
    assert not any(controls.key_score(sound, key) for key in range(24))
    assert not any(controls.tempo_accuracy_octave(sound, tempo) for tempo in range(60, 120, 3))
    assert not any(controls.meter_accuracy(sound, Meter(count, 4)) for count in (3, 4))
    assert controls.chord_accuracy(sound, read_chords(ROWS)) < 0.41


@needs_chords
@needs_beats
def test_only_the_span_gives_the_key_and_tempo():
    sound = clip(np.concatenate([played(SONG * 2), played(tempo=100, up=2)]), span=(20, 32))
    assert (controls.key_accuracy(sound, parse_key("D")), controls.tempo_accuracy(sound, 100)) == (1, 1)
    short = clip(played()[: 4 * RATE], span=(0, 30))
    assert (controls.key_score(short, parse_key("C")), controls.tempo_accuracy(short, 120)) == (0, 0)


@needs_chords
@needs_beats
def test_level_changes_nothing():
    loud, quiet = clip(played()), clip(played() / 128)
    assert earmark.audio.recognize_chords(quiet) == earmark.audio.recognize_chords(loud)
    assert pulse_of(quiet, "madmom") == pulse_of(loud, "madmom")
    assert reconstruction.onset_f1(quiet, loud) == reconstruction.chroma_cosine(quiet, loud) == 1


@needs_chords
@needs_beats
def test_midi_and_beats_serve_as_references():
    starts, pitches = zip(*((1920 * bar, pitch) for bar, chord in enumerate(SONG) for pitch in chord), strict=True)
    piece = Piece.from_notes(starts, np.add(starts, 1920), pitches, resolution=480)
    sound, scorer = clip(played()), earmark.Scorer("controls", kind="audio")
    assert min(scorer(sound, read_reference(piece)).values()) > 0.95
    (item,) = earmark.evaluate(sound, ref=read_reference(piece), only="chord_accuracy", span="4-8").items
    assert item["values"]["chord_accuracy"] > 0.9
    listed = Controls.from_arrays(beats=np.arange(20) / 2, downbeats=np.arange(7) * 1.5)
    assert (controls.tempo_accuracy(sound, listed), controls.meter_accuracy(sound, listed)) == (1, 0)
    with pytest.raises(Undefined, match="neither sound nor notes"):
        controls.key_score(sound, listed)


@needs_chords
@needs_beats
def test_printed_chords_and_a_manifest_are_controls(tmp_path, capsys):
    soundfile.write(tmp_path / "song.wav", played(), RATE)
    assert main(["chords", str(tmp_path / "song.wav")]) == 0
    (tmp_path / "song.lab").write_text(capsys.readouterr().out)
    assert read_chords(tmp_path / "song.lab").labels == LABELS
    (tmp_path / "asked.csv").write_text("id,chords,key,bpm\nsong,song.lab,A minor,60\n")
    _, report = run_json(capsys, "eval", tmp_path / "song.wav", "--manifest", tmp_path / "asked.csv")
    values = report["items"][0]["values"]
    assert [
        values[name] for name in ("chord_accuracy", "key_score", "tempo_accuracy", "tempo_accuracy_octave")
    ] == pytest.approx([1, 0.3, 0, 1])
    assert values.keys().isdisjoint(("meter_accuracy", "chroma_cosine", "onset_f1"))
    assert main(["chords", str(tmp_path / "song.wav"), "--qualities", "maj"]) == 2


def test_chroma_cosine_counts_frames_of_the_reference():
    wanted = clip(tones(60, 64))
    assert value("chroma_cosine", clip(tones(72, 65)), wanted) == pytest.approx(0.5, abs=0.02)
    assert value("chroma_cosine", clip(tones(60)), wanted) == pytest.approx(0.5, abs=0.02)
    assert value("chroma_cosine", replace(clip(tones(61, 64)), span=(5, 8)), wanted) == 1
    assert value("chroma_cosine", clip(np.zeros(8 * RATE)), wanted) == 0


@needs_data
def test_strongest_classes_equal_librosa():
    librosa = pytest.importorskip("librosa", reason="needs the peers extra")
    path = DATA / "audio" / "hyperrogue" / "hr3_caves.ogg"
    theirs = librosa.feature.chroma_stft(
        y=librosa.load(path, sr=32_000)[0], sr=32_000, n_fft=2**14, hop_length=2**12, tuning=0
    )
    ours = reconstruction.strongest_classes(read(path))
    assert np.mean(ours == theirs.argmax(axis=0)[: len(ours)]) >= 0.995


def test_onset_f1_by_hand():
    wanted = clip(clicks([1, 2, 3, 4]))
    assert onsets(wanted) == pytest.approx([1, 2, 3, 4], abs=0.02)
    assert value("onset_f1", clip(clicks([1.03, 2.1, 3])), wanted) == pytest.approx(2 * 2 / (3 + 4))
    assert value("onset_f1", clip(NO_MUSIC["noise"]), clip(clicks(np.arange(1, 45) / 10))) < 0.1
    assert value("onset_f1", wanted, clip(np.zeros(RATE))) is None


@pytest.mark.parametrize("seed", range(5))
def test_onset_f1_equals_mir_eval(seed):
    import mir_eval

    ours, theirs = (clip(clicks(times)) for times in np.random.default_rng(seed).uniform(0, 4.9, (2, 25)))
    expected = mir_eval.onset.f_measure(onsets(theirs), onsets(ours))[0]
    assert 0 < reconstruction.onset_f1(ours, theirs) == pytest.approx(expected)


def test_downbeats_that_were_rounded_in_another_way_are_drawn_heavier():
    given = Controls.from_arrays(beats=[0.1, 0.6, 1.1, 1.6], downbeats=np.array([0.1, 1.1], np.float32))
    (lines,) = view.scene_of(given, (), "madmom").layers
    assert lines.columns["heavy"].tolist() == [1, 0, 1, 0]


def test_a_damaged_compressed_control_is_named(tmp_path):
    np.savez_compressed(file := tmp_path / "control.npz", dynamics=np.arange(999.0))
    data = file.read_bytes()
    file.write_bytes(data[:62] + b"\xff" * 40 + data[102:])
    with pytest.raises(InputError, match="damaged"):
        read_reference(file)
