import numpy as np
from support import DATA, needs_data, run_json

import earmark
from earmark.midi.corruptions import wrong_notes
from earmark.midi.demo import compose

RANDOM = np.random.default_rng(0)


def test_segments_of_one_song_count_once():
    old, new = (
        {f"s{song}__{part}": compose(song, 4, slips) for song in range(3) for part in range(9)} for slips in (0.4, 0)
    )
    assert earmark.compare({"old": old, "new": new}, ref=new, only="note_f1").tests[0]["verdict"] == "better"
    grouped = earmark.compare({"old": old, "new": new}, ref=new, only="note_f1", song_pattern="(.*)__")
    assert (grouped.tests[0]["p"], grouped.tests[0]["verdict"]) == (None, "too few")
    assert "too small" in grouped.changes[0]


def test_what_changed_between_the_demos_systems(example, capsys):
    folder = example("midi")
    status, result = run_json(
        capsys, "compare", folder / "generated", folder / "improved", "--ref", folder / "reference"
    )
    verdicts = {test["metric"]: test["verdict"] for test in result["tests"]}
    assert (status, list(result["systems"])) == (0, ["generated", "improved"])
    assert [verdicts[name] for name in ("note_f1", "onset_xor", "pce", "frechet")] == [
        "better",
        "better",
        "nearer",
        "better",
    ]


def test_a_system_against_itself_shows_nothing(example):
    folder = example("chart")
    result = earmark.compare([folder / "generated"] * 2, ref=folder / "reference")
    assert {(test["difference"], test["p"]) for test in result.tests} == {(0, 1)}
    assert result.reference["on_grid"]["mean"] == 1


def test_failures_are_counted_and_names_stay_text(tmp_path):
    whole = {f"s{seed}": compose(seed, 4) for seed in range(4)}
    broken = {"s0": whole["s0"], "s1": whole["s1"], "s2": b"junk"}
    result = earmark.compare({'<b>&"x|': whole, "a_b%": broken, "=1+1": whole}, ref=whole, only="pd", out=tmp_path)
    assert result.failures == {'<b>&"x|': 0, "a_b%": 2, "=1+1": 0}
    assert r"\textless{}b\textgreater{}\&''x\textbar{} (n=4) & a\_b\% (n=2)" in (tmp_path / "table.tex").read_text()
    assert r'| \<b\>\&"x\| (n=4) |' in (tmp_path / "table.md").read_text()
    assert "'=1+1,s0" in (tmp_path / "items.csv").read_text()
    assert earmark.Comparison.load(tmp_path) == result
    assert "<iframe" in result._repr_html_()


def test_systems_on_either_side_of_the_reference_are_not_nearer():
    def spanning(width):
        return {
            f"s{i}": earmark.Piece.from_notes([0, 9], [9, 99], [40, 40 + width + (i * width) % 7]) for i in range(30)
        }

    (test,) = earmark.compare({"low": spanning(10), "high": spanning(30)}, ref=spanning(20), only="pitch_range").tests
    assert test["verdict"] == "higher"


def test_empty_output_is_said_in_the_table():
    whole = {f"s{seed}": compose(seed, 4) for seed in range(12)}
    partly = whole | {f"s{seed}": earmark.Piece.from_notes([], [], []) for seed in range(5)}
    table = earmark.compare({"a": whole, "b": partly}, ref=whole, only="frechet").to_markdown()
    assert " n=7 |" in table
    assert "b has 5 items left out of some values (no pitched notes)" in table


def test_a_copy_is_reported_with_its_source():
    train = {f"t{seed}": compose(seed) for seed in range(30)}
    report = earmark.evaluate({"copy": compose(7), "new": compose(99)}, train=train, only="pce")
    assert [item["copy"]["flagged"] for item in report.items] == [True, False]
    assert "copy: 100% is in t7" in report.to_text(all=True)


@needs_data
def test_random_halves_agree_and_a_mild_fault_is_found():
    pieces = [earmark.midi.read(file) for file in sorted((DATA / "midi" / "pop909").glob("*.mid"))[:150]]
    only, alarms = "pce,ook,rhythm,quality,frechet,kernel_distance,coverage", 0
    for _ in range(20):
        first, second, ref = ({f"{at}": pieces[at] for at in part} for part in RANDOM.permutation(150).reshape(3, -1))
        result = earmark.compare({"a": first, "b": second}, ref=ref, only=only, jobs=1)
        alarms += any(test["verdict"] not in ("unclear", "too few") for test in result.tests)
    assert alarms <= 3  # A true rate of 5% exceeds this once in 60 seeds.
    faulty = {name: wrong_notes(piece, 0.05, RANDOM) for name, piece in second.items()}
    found = earmark.compare({"a": first, "b": faulty}, ref=ref, only=only, jobs=1).tests
    assert "further" in {test["verdict"] for test in found}
