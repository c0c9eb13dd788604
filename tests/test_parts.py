"""Bars, seconds and tracks, from options and from a manifest."""

from dataclasses import replace

import numpy as np
import pytest
from support import DATA, needs_data, run_json

import earmark
from earmark import Piece
from earmark.core.parts import parse_bars, parse_span, parse_tracks
from earmark.midi.demo import compose
from earmark.midi.excerpts import Choice, part_of
from earmark.midi.piece import NOTE_COLUMNS
from earmark.midi.timebase import bars, seconds

BAR = 1920
PAIRS = "note_f1,notei_f1,note_overlap,ca,sim_chr"


def song(seed, length=16):
    piece = compose(seed, length)
    track = (piece.end - piece.start >= 960) | (piece.pitch < 60)
    return replace(piece, track=track.astype(int), track_names=("Melody", "Piano"))


def where(piece, kept, earlier=0):
    notes = {name: getattr(piece, name)[kept] for name in NOTE_COLUMNS}
    return replace(piece, **notes | {"start": notes["start"] - earlier, "end": notes["end"] - earlier})


def in_bars(piece, first, last):
    return where(piece, (piece.start >= (first - 1) * BAR) & (piece.start < last * BAR), (first - 1) * BAR)


def write(folder, pieces):
    folder.mkdir(exist_ok=True)
    for name, piece in pieces.items():
        earmark.midi.write(piece, folder / f"{name}.mid")
    return folder


@pytest.mark.parametrize(
    ("parse", "written", "meant"),
    [
        (parse_bars, ["3-8", " 3 - 8", "3\u20138", "3 to 8", (3, 8), "[3, 8]"], "3-8"),
        (parse_bars, ["3-", (3, None)], "3-"),
        (parse_bars, ["3", 3], "3-3"),
        (parse_span, ["1.5-4", "1,5-4", (1.5, 4), "1.5,4", "1.5 to 4.0"], "1.5-4"),
        (parse_span, ["4-", (4, None), (4, float("inf"))], "4-"),
        (
            parse_tracks,
            ["a b,2,!drums", "a b; 2; ! drums", ["a b", 2, "!drums"], "['a b', 2, '!drums']"],
            "a b,2,!drums",
        ),
    ],
)
def test_parts_as_people_write_them(parse, written, meant):
    assert {str(parse(text)) for text in (*written, parse(meant))} == {meant}


@pytest.mark.parametrize(
    "choice",
    [{"bars": b} for b in ("0-4", "8-3", "3-0", "1.5-4", "3-Aug", "")]
    + [{"span": s} for s in ("4", "4-4", "9-2", "-3-4", "soon")]
    + [{"tracks": t} for t in ("", "!")],
)
def test_a_bad_choice_is_an_error(choice):
    with pytest.raises(earmark.UsageError, match=f"{next(iter(choice))}"):
        earmark.evaluate(song(0), **choice)


@pytest.mark.parametrize("seed", range(4))
def test_a_part_scores_as_the_same_notes_in_a_file_of_their_own(seed):
    piece, ref = compose(seed, slips=0.2), compose(seed)
    first, last = sorted(np.random.default_rng(seed).integers(1, 17, 2).tolist())
    by_hand = earmark.evaluate(in_bars(piece, first, last), ref=in_bars(ref, first, last)).items
    assert earmark.evaluate(piece, ref=ref, bars=(first, last)).items == by_hand
    span = seconds(piece, np.array([first - 1, last]) * BAR).round(6).tolist()
    assert earmark.evaluate(piece, ref=ref, span=span).items == by_hand


def test_a_span_keeps_beats_and_bar_lines_where_they_were():
    piece = Piece.from_notes(np.arange(32) * 240, np.arange(1, 33) * 240, 60 + np.arange(32))
    part = part_of(piece, Choice(None, parse_span("0.7-2.5"), None))
    assert (part.pitch.tolist(), part.start[0], part.window) == (list(range(63, 70)), 240, (0.5, 0.7, 2.5))
    _, offset, length = bars(part).locate(part.start[-2:])
    assert (offset / length).tolist() == [0, 1 / 8]


def test_bars_follow_changes_of_meter():
    starts = np.arange(14) * 480
    piece = Piece.from_notes(starts, starts + 480, 60 + np.arange(14), meters=[(0, 4, 4), (1920, 3, 4), (4800, 2, 4)])
    part = part_of(piece, Choice(parse_bars("3-4"), None, None))
    assert (part.pitch.tolist(), part.meters) == ([67, 68, 69, 70, 71], ((0, 3, 4), (1440, 2, 4)))


@pytest.mark.parametrize(
    ("tracks", "pitches"),
    [("lead", [60]), ("2,DRUMS", [36, 48]), ("!drums", [48, 60]), ("!1,!drums", [48]), ("lead,bass,!2", [60])],
)
def test_tracks_by_name_number_and_drums(tracks, pitches):
    names = ["Lead ", "Bass", ""]
    piece = Piece.from_notes([0] * 3, [480] * 3, [60, 48, 36], program=[0, 33, 128], track=[0, 1, 2], track_names=names)
    assert part_of(piece, Choice(None, None, parse_tracks(tracks))).pitch.tolist() == pitches


def test_returning_only_what_was_given_scores_nothing():
    ref = song(0)
    for given, asked in [
        (in_bars(ref, 1, 4), {"bars": "5-"}),
        (in_bars(ref, 1, 4), {"span": "12-"}),
        (where(ref, (ref.start < 4 * BAR) | (ref.start >= 8 * BAR)), {"bars": "5-8"}),
        (where(ref, ref.track == 0), {"tracks": "piano"}),
        (where(ref, ref.track == 0), {"tracks": "!melody"}),
    ]:
        (item,) = earmark.evaluate(given, ref=ref, only=PAIRS, **asked).items
        assert (item["flaw"], {value or 0 for value in item["values"].values()}) == ("empty", {0})
        assert min(earmark.evaluate(ref, ref=ref, only=PAIRS, **asked).items[0]["values"].values()) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(12))
def test_any_part_of_any_notes_is_scored(seed):
    random = np.random.default_rng(seed)

    def noise():
        start = random.integers(0, 40_000, random.choice([0, 1, 5, 300]))
        return Piece.from_notes(start, start + 200, 40 + start % 40, meters=[(0, 3, 8), (1000, 5, 4)], resolution=97)

    for choice in ({"bars": f"{seed + 1}-"}, {"span": (3.3 * seed, 50)}, {"bars": "2-999999", "span": "9999999-"}):
        report = earmark.evaluate(noise(), ref=noise(), **choice)
        assert (len(report.items), report.problems) == (1, [])


def test_a_part_applies_to_the_reference_set_and_is_signed(tmp_path):
    whole = write(tmp_path / "whole", {f"s{seed}": song(seed) for seed in range(8)})
    cut = write(tmp_path / "cut", {f"s{seed}": in_bars(song(seed), 3, 10) for seed in range(8)})
    others = write(tmp_path / "others", {f"s{seed}": song(seed + 9) for seed in range(8)})
    theirs = write(tmp_path / "theirs", {f"s{seed}": in_bars(song(seed + 9), 3, 10) for seed in range(8)})
    wanted = earmark.evaluate(cut, ref=theirs, only="frechet").sets
    by_option = earmark.evaluate(whole, ref=others, only="frechet", bars="3-10")
    (tmp_path / "m.csv").write_text("file,bars\n" + "".join(f"s{seed},3-10\n" for seed in range(8)))
    by_row = earmark.evaluate(whole, ref=others, only="frechet", manifest=tmp_path / "m.csv")
    assert by_option.sets == by_row.sets == wanted
    assert ("|bars:3-10|" in by_option.signature, "|bars:by item|" in by_row.signature) == (True, True)

    earmark.save_statistics(others, tmp_path / "part.npz", only="frechet", bars="3-10")
    assert earmark.evaluate(whole, ref_stats=tmp_path / "part.npz", only="frechet", bars="3-10").sets == wanted
    assert "made with bars:3-10" in earmark.evaluate(whole, ref_stats=tmp_path / "part.npz").sets_missing["frechet"]


def test_a_prompt_from_the_training_set_is_no_copy(tmp_path):
    train = write(tmp_path, {f"s{seed}": song(seed, 24) for seed in range(12)})
    known, new = song(3, 24), replace(song(50, 24), tempos=song(3).tempos)

    def joined(first, second):
        sides = where(first, first.start < 12 * BAR), where(second, second.start >= 12 * BAR)
        return replace(first, **{name: np.concatenate([getattr(s, name) for s in sides]) for name in NOTE_COLUMNS})

    items = earmark.evaluate([joined(known, new), joined(new, known)], train=train, bars="13-", only="pce").items
    assert [item["copy"]["flagged"] for item in items] == [False, True]
    assert items[1]["copy"]["start"] == pytest.approx(items[1]["copy"]["source_start"], abs=0.01)


def test_a_track_that_nothing_has_is_an_error():
    with pytest.raises(earmark.UsageError, match="has the track 'pinao'; they have Melody, Piano, 1, 2"):
        earmark.evaluate([song(0), song(1)], tracks="pinao")


def test_a_bad_row_names_its_line_and_costs_only_its_item(tmp_path, capsys):
    folder = write(tmp_path / "songs", {name: song(0) for name in "abcd"})
    (tmp_path / "m.csv").write_text("file,bars,tracks\na,1-2,melody\nb,9-3,\nc,,pinao\nd,,\n")
    status, report = run_json(capsys, "eval", folder, "--manifest", tmp_path / "m.csv", "--only", "n_notes")
    melody = int(((song(0).track == 0) & (song(0).start < 2 * BAR)).sum())
    assert [item["values"]["n_notes"] for item in report["items"]] == [melody, None, None, len(song(0).start)]
    first, second = (problem["message"] for problem in report["problems"])
    assert (status, first[:22], second[:50]) == (
        1,
        "line 3: the bars '9-3'",
        "line 4: no item or reference has the track 'pinao'",
    )


@pytest.mark.parametrize(
    ("kind", "name"), [("audio", "bars"), ("audio", "tracks"), ("chart", "span"), ("chart", "bars")]
)
def test_a_part_that_the_kind_lacks_is_an_error(kind, name, example, tmp_path):
    (tmp_path / "m.csv").write_text(f"file,{name}\nsong01,1-2\n")
    for choice in ({name: "1-2"}, {"manifest": tmp_path / "m.csv"}):
        with pytest.raises(earmark.UsageError, match=f"{name}`? is for midi"):
            earmark.evaluate(example(kind) / "generated", **choice)


def test_a_span_crops_a_clip_and_its_long_reference(example):
    source = earmark.audio.read(example("audio") / "reference" / "song01.wav")
    opening, only = (source.source[: 2 * source.rate], source.rate), "melody_accuracy,dynamics_micro"
    assert earmark.Scorer(only)(opening, source)["melody_accuracy"] < 0.6
    assert earmark.Scorer(only, span="0-2")(opening, source) == pytest.approx(dict.fromkeys(only.split(","), 1))
    assert earmark.Scorer(only, span="2-")(opening, source)["melody_accuracy"] == 0


def test_a_span_crops_controls_and_a_file_that_is_not_held(example, monkeypatch):
    path = example("audio") / "reference" / "song01.wav"
    control = {"melody": earmark.audio.features.melody(earmark.audio.read(path))}
    held = earmark.Scorer("melody_accuracy", span="1-4")(path, control)
    monkeypatch.setattr("earmark.audio.decoding.HELD_SECONDS", 1)
    assert not isinstance(earmark.audio.read(path).source, np.ndarray)
    assert held == earmark.Scorer("melody_accuracy", span="1-4")(path, control)
    assert held["melody_accuracy"] > 0.9


@needs_data
def test_real_songs_equal_themselves_and_their_prompts_score_nothing():
    for path in [
        *sorted((DATA / "midi" / "pop909").glob("00*.mid")),
        *sorted((DATA / "midi" / "asap").glob("*.mid"))[:3],
    ]:
        ref = earmark.midi.read(path)
        prompt = where(ref, seconds(ref, ref.start) < 20)
        scorer = earmark.Scorer("note_f1,note_overlap_matched", span="20-50")
        assert (set(scorer(ref, ref).values()), set(scorer(prompt, ref).values())) == ({1}, {0}), path


def test_a_melody_is_held_against_tracks_that_leave_it_out():
    piece = compose(0)
    values = [
        earmark.Scorer("melody_fit", **part)(piece, ref)
        for part in ({}, {"tracks": "!melody"})
        for ref in (None, piece)
    ]
    assert values == [{"melody_fit": pytest.approx(values[0]["melody_fit"])}] * 4
    assert earmark.Scorer("melody_fit", tracks="!melody")(where(piece, piece.track == 0), piece)["melody_fit"] == 0


def test_a_given_control_leads_the_report(example):
    report = earmark.evaluate(
        example("midi") / "improved", example("midi") / "reference", controls=example("midi") / "chords"
    )
    primary = [name for name, metric in report.metrics.items() if metric["primary"]]
    assert ("chord_accuracy" in primary, len(primary)) == (True, 6)


def test_short_bars_are_pointed_out():
    (item,) = earmark.evaluate(replace(compose(0), meters=((0, 2, 4),)), bars="5-8", only="pce").items
    assert item["notes"] == ["its bars are in 2/4, so bar 5 starts on beat 9"]


def test_controls_from_a_reference_follow_its_beats_and_want_a_real_attempt():
    ref, scorer = compose(0), earmark.Scorer("chord_accuracy,key_accuracy")
    assert scorer(replace(ref, tempos=((0, 350_000.0),)), ref) == pytest.approx(
        {"chord_accuracy": 1, "key_accuracy": 1}, abs=0.01
    )
    scrap = scorer(in_bars(ref, 1, 2), ref)
    assert (scrap["key_accuracy"], scrap.flaw) == (0, "cut short")
