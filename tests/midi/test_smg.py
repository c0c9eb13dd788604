import importlib.util
import inspect
import math
import pickle

import pytest
from support import MIDI_CASES, needs_weights, run_json

import earmark
from earmark import smg
from earmark.cli.main import main
from earmark.core.errors import UsageError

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


def test_a_folder_is_keyed_by_file_name_unless_it_holds_one_file(capsys, tmp_path):
    def keys_after_adding(name):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(PRED.read_bytes())
        return list(run_json(capsys, "smg", "-m", tmp_path, "--only", "pce")[1])

    assert keys_after_adding("a/x.mid") == ["pce"]
    assert keys_after_adding("b/y.mid") == ["x.mid", "y.mid"]
    assert keys_after_adding("c/x.mid") == ["a/x.mid", "y.mid", "c/x.mid"]


def test_chord_lists_and_vectors():
    c_f_g, a_min7, empty = (MIDI_CASES / f"{name}.mid" for name in ("c_f_g", "a_min7", "empty"))
    assert smg.midi_to_chords(c_f_g) == ["C:maj", "F:maj", "G:maj"]
    assert smg.midi_to_chords(a_min7) == ["A:m7"] * 4
    assert smg.midi_to_chords_dp(c_f_g) == ["C:maj"] * 4 + ["F:maj"] * 4 + ["G:maj"] * 4
    vectors = smg.extract_chord_vectors(c_f_g)
    assert vectors.shape == (1, 8, 36)
    assert vectors[0, 4].nonzero()[0].tolist() == [5, 12, 17, 21, 29]
    assert smg.midi_to_chords(empty) == smg.midi_to_chords_dp(empty) == []
    assert smg.extract_chord_vectors(empty).shape == (0, 8, 36)


def test_every_function_and_class_of_smg_metrics_is_there():
    peer = pytest.importorskip("smg_metrics", reason="needs the peers extra")
    for name in peer.__all__:
        if importlib.util.find_spec(f"smg_metrics.{name}") is None:
            ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (smg, peer))
            assert [(p.name, p.default) for p in ours.values()] == [(p.name, p.default) for p in theirs.values()], name


def cases(names):
    return [MIDI_CASES / f"{name}.mid" for name in names.split()]


# Each value is worked out from the definition. The last column says whether smg-metrics is right on that file.
CALLS = [
    ("pitch_class_entropy", "triad", {}, math.log2(3), True),
    ("scale_consistency", "one_sharp", {}, 15 / 16, True),
    ("chord_histogram_entropy", "c_f_g", {}, math.log2(3), True),
    ("empty_beat_rate", "two_rests", {}, 1 / 2, False),
    ("polyphony", "triad", {}, 3, True),
    ("polyphony_rate", "dyad", {}, 1, False),
    ("pitch_entropy", "dyad", {}, 1, True),
    ("pitch_range", "triad", {}, 7, True),
    ("n_pitches_used", "triad", {}, 3, True),
    ("n_pitch_classes_used", "c_f_g", {}, 7, True),
    ("pitch_in_scale_rate", "triad", {"root": 0, "mode": "minor"}, 2 / 3, True),
    ("out_of_key_fraction", "one_sharp", {}, 1 / 16, False),
    ("out_of_key_fraction", "one_sharp", {"step_resolution": 1}, 1 / 4, True),
    ("ngram_diversity", "quarter_triads", {}, 3 / 9, True),
    ("ngram_diversity", "quarter_triads", {"n": 2}, 3 / 11, True),
    ("onset_xor_distance", "even_16ths odd_16ths", {}, 1, False),
    ("onset_xor_distance", "quarter_triads offbeats", {"positions_per_bar": 8}, 1 / 4, True),
    ("note_overlap", "one_bar one_bar_staccato", {}, 0, True),
    ("note_overlap", "one_bar one_bar_staccato", {"offset_ratio": None}, 1 / 2, True),
    ("compute_ca", "stab2_c stab2_fs", {}, 2 / 3, True),
    ("compute_ca", "last_bar_wrong two_c", {"method": "viterbi"}, 1 / 2, True),
    ("compute_ca", "a_min7 a_maj", {"method": "viterbi"}, 0, False),
]


@pytest.mark.parametrize(("name", "files", "options", "expected"), [call[:4] for call in CALLS])
def test_each_function_follows_its_definition(name, files, options, expected):
    function = pickle.loads(pickle.dumps(getattr(smg, name)))  # As a process pool would.
    assert function(*cases(files), **options) == pytest.approx(expected)


def test_smg_metrics_agrees_exactly_where_it_is_right():
    peer = pytest.importorskip("smg_metrics", reason="needs the peers extra")
    for name, files, options, expected, is_right in CALLS:
        assert (getattr(peer, name)(*cases(files), **options) == pytest.approx(expected)) == is_right, (name, options)
    # Its last chord ends half a beat early.
    ours, theirs = (module.recognize_chords_beat(*cases("c_f_g")) for module in (smg, peer))
    assert [(start, label) for start, _, label in ours] == [(start, label) for start, _, label in theirs]


def test_chord_intervals():
    expected = [(0, 2, "C:maj"), (2, 4, "F:maj"), (4, 6, "G:maj")]
    assert smg.recognize_chords_beat(*cases("c_f_g")) == expected
    assert [(chord.start, chord.end, chord.label) for chord in smg.recognize_chords(*cases("c_f_g"))] == expected


@needs_weights("chord-encoder")
def test_cs_loads_its_model_once_and_frees_it():
    smg.clear_cs_model_cache()
    assert smg.compute_cs(*cases("cs_c cs_fs"), device="cuda") == pytest.approx(-0.5809, abs=0.002)
    assert smg.compute_cs(*cases("cs_same_then_other cs_ref")) == pytest.approx(0.5233, abs=0.002)
    assert [smg.clear_cs_model_cache(), smg.clear_cs_model_cache()] == [1, 0]


@pytest.mark.parametrize(
    "call",
    [
        lambda: smg.ngram_diversity(PRED, n=0),
        lambda: smg.out_of_key_fraction(PRED, step_resolution=2.5),
        lambda: smg.onset_xor_distance(PRED, REF, positions_per_bar=0),
        lambda: smg.compute_ca(PRED, REF, method="learnt"),
        lambda: smg.recognize_chords_beat(PRED, extra_division=4),
        lambda: earmark.midi.recognize_chords(PRED, qualities=","),
    ],
)
def test_an_argument_that_cannot_apply_is_refused(call):
    with pytest.raises(UsageError):
        call()


def test_folders_and_files_are_not_combined(capsys):
    assert main(["smg", "-m", str(PRED), "--pred_dir", str(PRED.parent), "--ref_dir", str(PRED.parent)]) == 2
    assert "cannot be combined" in capsys.readouterr().err
