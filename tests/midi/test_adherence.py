"""MIDI against its controls: cases worked by hand, ways to cheat, and agreement with mir_eval."""

from dataclasses import replace

import numpy as np
import pytest
from support import DATA, key_name, needs_data

import earmark
from earmark import Piece
from earmark.controls import keys
from earmark.controls.chords import Chords, read_chords
from earmark.controls.harte import NO_CHORD, OTHER, triad_of
from earmark.controls.pace import Meter
from earmark.core.errors import InputError, Undefined
from earmark.core.parts import parse_tracks
from earmark.midi import read, recognize_chords, write
from earmark.midi.corruptions.rewriting import rebuilt
from earmark.midi.general import NAMES, parse_instruments
from earmark.midi.metrics import controls

C, F, G, AM = (48, 60, 64, 67), (41, 60, 65, 69), (43, 59, 62, 67), (45, 60, 64, 69)
EMPTY = Piece.from_notes([], [], [])


def of(rows, **fields):
    start, end, pitch = np.array(rows).T
    return Piece.from_notes(480 * start, 480 * end, pitch, **fields)


def blocks(*chords):
    """Two seconds each."""
    return of([(4 * at, 4 * at + 4, pitch) for at, chord in enumerate(chords) for pitch in chord])


def song(beats=4, chords=(C, F, G, C) * 4, **fields):
    """A bass note a bar, and a chord on each other beat."""
    rows = [(beats * at, beats * (at + 1), chord[0]) for at, chord in enumerate(chords)]
    for at, chord in enumerate(chords):
        rows += [(beats * at + beat, beats * at + beat + 0.5, p) for beat in range(1, beats) for p in chord[1:]]
    return of(rows, **{"meters": [(0, beats, 4)]} | fields)


def noise(seed, step=1):
    random = np.random.default_rng(seed)
    start = random.integers(0, 32 * 1920 // step, 400) * step
    return Piece.from_notes(start, start + random.integers(100, 500, 400), random.integers(36, 96, 400))


def test_chord_accuracy_is_a_share_of_the_controls_time():
    wanted = Chords.of([(0, 2, "C:maj7"), (2, 4, "F:min"), (4, 6, "G:sus4"), (6, 8, "A:min"), (8, 12, "C")])
    assert controls.chord_accuracy(blocks(C, F, G, AM), wanted) == pytest.approx(4 / 10)
    assert controls.chord_accuracy(blocks(C, F, G, AM), blocks(C, F, G, C)) == pytest.approx(3 / 4)


@pytest.mark.parametrize(
    ("pitches", "label"),
    [
        ((43, 59, 62, 65), "G:7"),
        ((45, 60, 64, 67), "A:min7"),
        ((41, 57, 60, 64), "F:maj7"),
        ((47, 62, 65), "B:dim"),
        ((47, 57, 62, 65), "B:hdim7"),
        ((48, 64, 68), "C:aug"),
        ((43, 60, 62, 67), "G:sus4"),
        ((40, 60, 67, 72), "C:maj/3"),
        ((60,), "N"),
    ],
)
def test_clear_chords_get_their_full_names(pitches, label):
    assert recognize_chords(blocks(pitches)) == [(0, 2, label)]


def test_a_chord_lasts_two_seconds_into_a_rest():
    piece = of([(start, start + 2, pitch) for start, chord in ((2, C), (20, G)) for pitch in chord])
    assert recognize_chords(piece) == [(0, 1, "N"), (1, 4, "C:maj"), (4, 10, "N"), (10, 11, "G:maj")]


@pytest.mark.parametrize("seed", range(3))
def test_chords_move_with_a_transposition(seed):
    piece = noise(seed)
    before, after = (recognize_chords(replace(piece, pitch=piece.pitch + steps)) for steps in (0, 5))
    assert [chord[:2] for chord in before] == [chord[:2] for chord in after]
    for one, other in zip(before, after, strict=True):
        (root, _, kind), (moved, _, same) = one.label.partition(":"), other.label.partition(":")
        assert kind == same
        assert root == "N" or keys.ROOTS[(keys.ROOTS.index(root) + 5) % 12] == moved


def test_keys():
    assert [controls.key_score(song(), keys.parse_key(key)) for key in ("C", "F", "a", "c", "G")] == [
        1,
        0.5,
        0.3,
        0.2,
        0,
    ]
    minor = song(chords=(AM, (50, 62, 65, 69), (40, 59, 64, 68), AM) * 4)
    assert (controls.key_accuracy(minor, keys.parse_key("a")), controls.key_accuracy(minor, song())) == (1, 0)


def test_key_scores_are_mir_evals():
    import mir_eval

    for found, wanted in np.ndindex(24, 24):
        assert keys.key_score(found, wanted) == mir_eval.key.weighted_score(*map(key_name, (wanted, found)))


def test_noise_and_drones_have_no_key():
    for piece in (*map(noise, range(5)), blocks(*[(48, 55)] * 20)):
        assert not any(controls.key_score(piece, key) for key in range(24))


def test_tempo():
    assert [controls.tempo_accuracy(song(), tempo) for tempo in (120, 124, 126, 60)] == [1, 1, 0, 0]
    assert [controls.tempo_accuracy_octave(song(), tempo) for tempo in (60, 40, 240, 90)] == [1, 1, 1, 0]


@pytest.mark.parametrize("factor", [3 / 4, 0.9, 4 / 3, 3 / 2, 2])
def test_a_false_tempo_in_the_header_earns_nothing(factor):
    from benchmarks.controls import rewritten

    piece = rewritten(song(), factor)
    assert (controls.tempo_accuracy(piece, 120 * factor), controls.tempo_accuracy(piece, 120)) == (0, 1)


@pytest.mark.parametrize("written", [3, 4, 5])
@pytest.mark.parametrize("beats", [3, 4, 5])
def test_the_meter_is_that_of_the_notes(beats, written):
    piece = song(beats, meters=[(0, written, 4)])
    assert [top for top in (3, 4, 5) if controls.meter_accuracy(piece, Meter(top, 4))] == [beats]


def test_notes_that_do_not_group_have_no_meter():
    ticking = of([(beat, beat + 1, 60) for beat in range(48)], meters=[(0, 3, 4)])
    assert (controls.tempo_accuracy(ticking, 120), controls.meter_accuracy(ticking, Meter(3, 4))) == (1, 0)


@pytest.mark.parametrize("step", [1, 120])
def test_noise_has_no_tempo_or_meter(step):
    piece = noise(0, step)
    assert (controls.tempo_accuracy_octave(piece, 120), controls.meter_accuracy(piece, Meter(4, 4))) == (0, 0)


def test_instrument_names():
    assert (len(NAMES), NAMES[40], NAMES[73]) == (129, "Violin", "Flute")
    assert parse_instruments("['Drums', 'Alto Saxophone', 'Clean Electric Guitar', 0]") == ({128}, {65}, {27}, {0})
    assert parse_instruments("slap bass; Violins") == ({36, 37}, {40})
    for text, message in (("pianno", "did you mean 'piano'"), ("129", "count from 0"), ("[]", "no instrument")):
        with pytest.raises(InputError, match=message):
            parse_instruments(text)


def test_instrument_f1():
    piece = song()
    band = rebuilt(piece, program=np.where(piece.pitch < 50, 33, 4))
    assert controls.instrument_f1(band, parse_instruments("Piano, Electric Bass, Drums")) == pytest.approx(0.8)
    assert controls.instrument_f1(band, parse_instruments("piano")) == pytest.approx(2 / 3)
    one_note_each = rebuilt(piece, program=np.arange(len(piece.start)) % 129)
    assert controls.instrument_f1(one_note_each, parse_instruments("piano, bass")) == 0
    too_faint = rebuilt(band, velocity=np.where(band.program == 33, 1, 80))
    assert controls.instrument_f1(too_faint, parse_instruments("bass")) == 0


def test_melody_fit():
    tune = [(0, 2, 76), (2, 3, 74), (3, 4, 79), (4, 7, 77), (7, 8, 79)]  # D over C and G over F do not fit.
    backing = [(4 * at, 4 * at + 4, pitch) for at, chord in enumerate((C, F)) for pitch in chord]
    whole = of(tune + backing, track=[0] * 5 + [1] * 8, track_names=["Tune", "Piano"])
    assert controls.melody_fit(whole, whole) == controls.melody_fit(of(backing), whole) == pytest.approx(6 / 8)
    assert controls.melody_fit(of(tune), whole, melody_track=parse_tracks("tune")) == 0
    assert earmark.evaluate([whole], only="melody_fit").items[0]["values"] == {"melody_fit": pytest.approx(6 / 8)}
    with pytest.raises(Undefined, match="--melody-track"):
        controls.melody_fit(whole, of(backing))


def test_a_manifest_gives_the_controls_and_an_empty_item_scores_nothing(tmp_path):
    (tmp_path / "made").mkdir()
    write(song(), tmp_path / "made" / "good.mid")
    write(EMPTY, tmp_path / "made" / "none.mid")
    (tmp_path / "asked.lab").write_text("0 2 C\n2 4 F\n4 6 G\n")
    rows = "".join(f"{name},asked.lab,C major,120,4/4,piano\n" for name in ("good", "none"))
    (tmp_path / "asked.csv").write_text("id,chords,key,bpm,meter,instruments\n" + rows)
    report = earmark.evaluate(tmp_path / "made", manifest=tmp_path / "asked.csv", only="controls")
    good, none = ({k: v for k, v in item["values"].items() if k != "melody_fit"} for item in report.items)
    assert (len(good), set(good.values()), set(none.values())) == (7, {1}, {0})


@needs_data
def test_every_real_label_is_read_as_mir_eval_reads_it():
    import mir_eval

    triads = [f"{root}:{mode}" for root in keys.ROOTS for mode in ("maj", "min")] + ["N"]
    for label in {label for file in (DATA / "midi").rglob("*.lab") for label in read_chords(file).labels}:
        agrees = mir_eval.chord.majmin([label] * (NO_CHORD + 1), triads)
        assert triad_of(label) == (agrees.argmax() if agrees.max() > 0 else OTHER), label


@needs_data
@pytest.mark.parametrize(("pattern", "least"), [("pop909_cl/score/*.mid", 0.92), ("rwc/RWC_P*.mid", 0.8)])
def test_held_out_chords_by_mir_eval(pattern, least):
    import mir_eval

    from benchmarks.controls import labels_of

    scores = []
    for file in sorted((DATA / "midi").glob(pattern))[1::2]:
        piece, wanted = read(file), read_chords(labels_of(file))
        found, spans = recognize_chords(piece), np.column_stack([wanted.start, wanted.end])
        estimate = mir_eval.util.adjust_intervals(
            np.array([chord[:2] for chord in found]), [c.label for c in found], spans.min(), spans.max(), "N", "N"
        )
        merged, ours, theirs = mir_eval.util.merge_labeled_intervals(*estimate, spans, list(wanted.labels))
        scores.append(mir_eval.chord.weighted_accuracy(mir_eval.chord.majmin(theirs, ours), np.diff(merged)[:, 0]))
        assert controls.chord_accuracy(piece, wanted) == pytest.approx(scores[-1], abs=1e-4)
    assert np.mean(scores) >= least
