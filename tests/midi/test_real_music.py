import numpy as np
import pytest
from support import DATA, needs_data

import earmark
from earmark.midi import read, recognize_chords

pytestmark = needs_data
MIDI = DATA / "midi"


def test_every_file_is_read():
    report = earmark.evaluate(MIDI, only="harmony,rhythm,quality")
    assert not report.problems
    assert len(report.items) == sum(path.suffix in (".mid", ".mxl", ".musicxml") for path in MIDI.rglob("*"))


def note_ons(file):
    import mido

    # mido stops at a chunk of another kind, and takes data after a SysEx for another SysEx.
    if file.stem in ("test-non-midi-track", "test-running-status-sysex"):
        return 8
    tracks = mido.MidiFile(file).tracks
    return sum(event.type == "note_on" and event.velocity > 0 for track in tracks for event in track)


@pytest.mark.parametrize("corpus", sorted({file.relative_to(MIDI).parts[0] for file in MIDI.rglob("*.mid")}))
def test_every_note_on_is_a_note(corpus):
    for file in (MIDI / corpus).rglob("*.mid"):
        assert len(read(file).start) == note_ons(file), file


@pytest.mark.parametrize("name", ["running-status-sysex", "running-status-metaevent", "non-midi-track", "vlq-4-byte"])
def test_conformance_scales_are_whole(name):
    assert read(MIDI / "conformance_jazzsoft" / f"test-{name}.mid").pitch.tolist() == [60, 62, 64, 65, 67, 69, 71, 72]


def test_groove_does_not_depend_on_resolution():
    generated, true = (earmark.evaluate(MIDI / "gen_d3pia" / side, only="gs").summary["gs"] for side in ("gen", "gt"))
    assert (generated["n"], true["n"]) == (370, 371)
    assert abs(generated["mean"] - true["mean"]) < 0.01


@pytest.mark.parametrize(("songs", "qualities"), [(30, None), (150, "maj,min,7,maj7,min7")])
def test_chords_against_corrected_labels(songs, qualities):
    import mir_eval

    scores = []
    for file in sorted((MIDI / "pop909_cl" / "score").iterdir())[:songs]:
        spans, labels = mir_eval.io.load_labeled_intervals(str(MIDI / "pop909_cl" / "labels" / f"{file.stem}.lab"))
        found = [
            chord
            for chord in recognize_chords(file, method="dp", qualities=qualities)
            if chord.start < spans.max() - 1e-6
        ]
        estimate = mir_eval.util.adjust_intervals(
            np.array([chord[:2] for chord in found]),
            [chord.label for chord in found],
            spans.min(),
            spans.max(),
            "N",
            "N",
        )
        merged, ours, theirs = mir_eval.util.merge_labeled_intervals(*estimate, spans, labels)
        scores.append(mir_eval.chord.weighted_accuracy(mir_eval.chord.majmin(theirs, ours), np.diff(merged)[:, 0]))
    assert np.mean(scores) >= 0.89


def test_agreement_with_smg_metrics():
    pytest.importorskip("smg_metrics", reason="needs the peers extra")
    from benchmarks.agreement import disagreements

    for file in sorted((MIDI / "smg_pairs" / "gen").iterdir()):
        assert disagreements(file, MIDI / "smg_pairs" / "gt" / file.name) == {}
