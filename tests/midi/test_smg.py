import math

import pytest
from support import MIDI_CASES, run_json

import earmark
from earmark import smg

PRED, REF = MIDI_CASES / "invariance" / "base.mid", MIDI_CASES / "invariance" / "ref.mid"


def test_python_view_gives_earmarks_values():
    values = earmark.Scorer(root=2)(PRED, REF)
    results = (
        smg.single_file_harmony(PRED, root=2),
        smg.single_file_rhythm(PRED),
        smg.single_file_quality(PRED),
        smg.pair_eval(PRED, REF, enable_cs=False),
        smg.distribution_eval(PRED, REF),
    )
    found = {name: number for result in results for name, number in result.to_dict().items()}
    assert len(found) == 25
    assert math.isnan(found.pop("cs"))
    assert found == {name: values[name] for name in found}
    assert smg.grooving_pattern_similarity(midi_path=PRED) == values["gs"]
    assert math.isnan(smg.mean_ioi(MIDI_CASES / "one_note.mid"))


@pytest.mark.parametrize(
    ("flags", "keys"),
    [
        (["-m", PRED, "--rhythm"], ["mean_ioi", "gs", "ngram_div", "ebr"]),
        (["-p", PRED, "-r", REF, "-d"], [*smg.GROUPS["pairwise"], "pd", "dd"]),
        (["-m", PRED, "-p", PRED, "-r", REF, "--only", "pce,dd"], ["pce", "dd"]),
    ],
)
def test_command_keys(capsys, flags, keys):
    status, printed = run_json(capsys, "smg", *flags)
    assert (status, list(printed)) == (0, keys)


def test_folders(capsys, example):
    folder = example("midi")
    assert list(run_json(capsys, "smg", "-m", folder / "generated", "--only", "pce")[1]["song01.mid"]) == ["pce"]
    _, means = run_json(
        capsys, "smg", "--pred_dir", folder / "reference", "--ref_dir", folder / "reference", "--only", "ebr,note_f1"
    )
    assert means == {"[pred] ebr": 0, "note_f1": 1}
