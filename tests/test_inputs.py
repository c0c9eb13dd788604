"""Controls, prompts and samples: where they come from, and what a metric receives."""

import json
import shutil

import numpy as np
import pytest
from support import CORPORA, key_name, needs_data

import earmark
from earmark.controls.chords import Chords, read_chords
from earmark.controls.keys import parse_key
from earmark.controls.pace import parse_meter, parse_tempo
from earmark.inputs.gathering import gather
from earmark.midi.demo import compose
from earmark.stats.diversity import diversity

LAB = "0\t2\tC:maj\n2\t4.5\tF#:min7/b3\n4.5\t6\tN\n"


@pytest.fixture
def songs(tmp_path):
    (tmp_path / "songs").mkdir()
    for name in "abc":
        earmark.midi.write(compose(ord(name), 4), tmp_path / "songs" / f"{name}.mid")

    @earmark.metric("midi", inputs="tempo")
    def asked_tempo(piece, tempo):
        return -1 if isinstance(tempo, earmark.Piece) else tempo

    @earmark.metric("midi", inputs="chords")
    def asked_until(piece, chords):
        return chords.end[-1] if isinstance(chords, Chords) else -1

    return tmp_path / "songs"


def column(report, name):
    return [item["values"][name] for item in report.items]


def test_keys_tempos_and_meters_as_people_write_them():
    keys = {
        "F# minor": ["F# minor", "Gbm", "f#", "F\u266f min", "f sharp MINOR", "Gb:min", "F#_minor"],
        "A minor": ["a", "Am", "A min."],
        "Bb major": ["Bb", "A#", "B flat", "b-flat major", "BbM", "bb maj"],
        "Bb minor": ["bb", "Bbm"],
        "B minor": ["b", "Bm", "b minor"],
    }
    assert {name: {key_name(parse_key(text)) for text in texts} for name, texts in keys.items()} == {
        k: {k} for k in keys
    }
    assert {parse_tempo(text) for text in ("92.5", "92,5", "92.5 BPM")} == {92.5}
    assert {parse_meter(text) for text in ("3/4", "3", " 3 / 4", "[3, 4]")} == {(3, 4)}


@pytest.mark.parametrize(
    ("parse", "text"),
    [(parse_key, "H"), (parse_key, "D dorian"), (parse_tempo, "fast"), (parse_tempo, "0"), (parse_meter, "4/5")],
)
def test_what_is_no_control_is_named(parse, text):
    with pytest.raises(earmark.InputError, match=repr(text)):
        parse(text)


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfMy song\r\n\r\nStart;End;Chord\r\n0;2;C:maj\r\n2;4,5;F#:min7/b3\r\n;;\r\n4,5;6;N\r\n",
        b'start,end,label\r0,2,"C:maj"\r4.5,6,N\r2,4.5,F#:min7/b3\r',
        "# by ear\n0.0  2.0 C:maj\n2 4.5 F#:min7/b3 # or A\n4.5 6e0 N".encode("utf-16"),
    ],
)
def test_chord_files_as_people_save_them(content, tmp_path):
    (tmp_path / "a.lab").write_bytes(content)
    chords = read_chords(tmp_path / "a.lab")
    assert (chords.start.tolist(), chords.end.tolist()) == ([0, 2, 4.5], [2, 4.5, 6])
    assert chords.labels == ("C:maj", "F#:min7/b3", "N")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LAB + "6 7 H:maj", "line 4: 'H:maj' is not a Harte"),
        (LAB + "6 7 C:major7th", "line 4: 'C:major7th' is not a Harte"),
        (LAB + "6 C", "line 4: '6 C' is not a start, an end and a chord"),
        ("x 2 C\n" + LAB, "line 1: 'x 2 C' is not"),
        (LAB + "8 7 C", "line 4: 8 and 7 are not"),
        (LAB + "5 7 C", "line 4: its chord starts before that of line 3 ends"),
        ("My song", "no row"),
    ],
)
def test_a_bad_chord_file_names_its_line(text, cause, tmp_path):
    (tmp_path / "a.lab").write_text(text)
    with pytest.raises(earmark.InputError, match=cause):
        read_chords(tmp_path / "a.lab")


def test_controls_come_from_a_row_then_a_folder_then_the_reference(songs, tmp_path):
    (folder := tmp_path / "controls").mkdir()
    for name in "ab":
        (folder / f"{name}.JSON").write_text('{"BPM": 90, "composer": "me"}')
    (folder / "a.lab").write_text(LAB)
    (songs / "b.lab").write_text("0 3 C")
    (tmp_path / "m.csv").write_text("file,tempo\na,120\n")
    report = earmark.evaluate(songs, ref=songs, controls=folder, manifest=tmp_path / "m.csv", only="custom")
    assert (column(report, "asked_tempo"), column(report, "asked_until")) == ([120, 90, -1], [6, 3, -1])
    assert report.problems == [{"path": "c.mid", "message": "no control has this name"}]


def test_a_control_s_metrics_run_by_default_only_when_it_is_given(songs):
    assert "asked_tempo" not in earmark.evaluate(songs, ref=songs).metrics
    report = earmark.evaluate(songs, controls={"a": {"tempo": 80}, "b": {}, "c": {}})
    assert (column(report, "asked_tempo"), "asked_until" in report.metrics) == ([80, None, None], False)
    assert report.items[1]["missing"]["asked_tempo"] == "it has no tempo"


def test_a_folder_of_labels_serves_as_the_reference(songs, tmp_path):
    (tmp_path / "labels").mkdir()
    for name in "abc":
        (tmp_path / "labels" / f"{name}.lab").write_text(LAB)
    report = earmark.evaluate(songs, ref=tmp_path / "labels")
    assert (column(report, "asked_until"), "note_f1" in report.metrics, report.problems) == ([6] * 3, False, [])


def test_a_bad_control_costs_only_its_own_values(songs, tmp_path):
    (tmp_path / "a.lab").write_text(LAB)
    (tmp_path / "b.lab").write_text(LAB + "6 7 H")
    (tmp_path / "m.csv").write_text("file,tempo,chords\na,fast,a.lab\nb,70,b.lab\nc,80,a.lab\n")
    report = earmark.evaluate(songs, ref=songs, manifest=tmp_path / "m.csv", only="custom")
    assert (column(report, "asked_tempo"), column(report, "asked_until")) == ([None, 70, 80], [6, None, 6])
    assert [(p["path"], p["message"][:26]) for p in report.problems] == [
        ("b.lab", "in the chords: line 4: 'H'"),
        ("m.csv", "line 2: 'fast' is not a te"),
    ]


def test_a_scorer_takes_a_row_as_keywords(songs):
    scorer, piece = earmark.Scorer("custom"), earmark.Piece.from_notes([0, 1920], [1920, 3840], [60, 62])
    assert scorer(piece, bpm=99, chords=[(0, 3, "C")], bars="2-") == {"asked_tempo": 99, "asked_until": 1}
    assert scorer.batch([piece], controls=[{"tempo": "x"}])[0].missing["asked_tempo"].startswith("'x' is not a tempo")
    with pytest.raises(earmark.UsageError, match="did you mean 'tempo'"):
        scorer(piece, tempp=99)


def test_an_edited_control_is_not_resumed(songs, tmp_path):
    for end in (6, 7):
        (tmp_path / "all.lab").write_text(f"0 {end} C")
        assert (
            column(earmark.evaluate(songs, controls=tmp_path / "all.lab", only="asked_until"), "asked_until")
            == [end] * 3
        )


def prompts(*arguments, **options):
    (found,) = gather(*arguments, **options)
    return {job.id: job.details.get("text") for job in found.jobs}, found


def test_a_prompt_beside_its_clip(example, tmp_path):
    folder = shutil.copytree(example("audio") / "generated", tmp_path / "clips")
    (folder / "song01.txt").write_bytes("\ufeffSlow\r\nstrings\r\n".encode())
    (folder / "song02.json").write_text(json.dumps({"description": "A banjo", "start": "x", "bars": 8}))
    (folder / "song03.json").write_text("{")
    texts, found = prompts([folder])
    assert texts == {"song01": "Slow strings", "song02": "A banjo", "song03": None, "song04": None}
    assert [problem.path for problem in found.problems] == ["song03.json"]
    assert prompts([folder / "song02.wav"])[0] == {"song02": "A banjo"}


@needs_data
def test_data_sets_tables_work_as_downloaded(example, tmp_path):
    clip, tables = example("audio") / "reference" / "song01.wav", CORPORA / "cases" / "text"
    for name in ("caps/-aaaaaaaaa1.wav", "described/1.wav", "described/2.wav", "audio/34/1000034.2min.mp3"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, tmp_path / name)
    texts, found = prompts([tmp_path / "caps"], manifest=tables / "musiccaps_layout.csv")
    assert (texts, found.problems) == ({"-aaaaaaaaa1": "Slow strings, no drums."}, [])
    assert found.jobs[0].details.keys() == {"text", "prompt"}
    for ref in (None, tmp_path / "audio"):
        texts, found = prompts([tmp_path / "described"], ref, manifest=tables / "song_describer_layout.csv")
        assert (texts, found.problems) == ({"1": "A calm synthesiser piece", "2": "Soft pads and a slow beat"}, [])
        assert {(job.song, bool(job.partners)) for job in found.jobs} == {("34/1000034", bool(ref))}


@pytest.mark.parametrize(("layout", "pattern"), [("seed{s}/{p}", r"^seed\d+"), ("{p}_s{s}", r"_s\d+$")])
def test_samples_find_their_prompt_and_are_one_song(layout, pattern, songs, tmp_path):
    for prompt in "abc":
        for seed in range(2):
            (path := tmp_path / "out" / f"{layout.format(p=prompt, s=seed)}.mid").parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy(songs / f"{prompt}.mid", path)
    (tmp_path / "m.csv").write_text("file,tempo\na.mid,60\nb,70\nc,80\n")
    report = earmark.evaluate(tmp_path / "out", ref=songs, sample_pattern=pattern, manifest=tmp_path / "m.csv")
    rows = sorted((i["song"], i["prompt"], i["sample"][-1], i["values"]["asked_tempo"]) for i in report.items)
    assert rows == [
        (prompt, prompt, seed, tempo) for prompt, tempo in zip("abc", (60, 70, 80), strict=True) for seed in "01"
    ]
    assert (report.summary["note_f1"]["mean"], report.sets["sample_diversity"], report.problems) == (1, 0, [])


def test_a_sample_pattern_must_match(songs):
    with pytest.raises(earmark.UsageError, match="matches no id"):
        earmark.evaluate(songs, sample_pattern=r"_s\d+")


def test_diversity_by_hand():
    # Within prompts the distances are 1 and 3, and between them 10, 13, 9 and 12.
    assert diversity(np.array([[0.0], [1], [10], [13]]), np.array([0, 0, 1, 1])) == pytest.approx(2 / 11)


def test_compare_tells_a_generator_that_ignores_its_seed():
    def system(seed_of):
        return {f"p{prompt}_s{seed}": compose(seed_of(prompt, seed), 12) for prompt in range(10) for seed in range(3)}

    systems = {"varied": system(lambda prompt, seed: 3 * prompt + seed), "stuck": system(lambda prompt, seed: prompt)}
    result = earmark.compare(systems, sample_pattern=r"_s\d+", only="sample_diversity")
    values = [report["sets"]["sample_diversity"] for report in result.systems.values()]
    assert (values, result.tests[0]["verdict"]) == ([pytest.approx(1, abs=0.15), 0], "lower")


def test_systems_share_the_work_on_their_reference(example):
    seen = []

    @earmark.feature
    def costly(piece):
        seen.append(piece)
        return 1

    @earmark.metric("midi")
    def paired(piece, ref):
        return costly(ref)

    folders = [example("midi") / name for name in ("generated", "improved", "reference")]
    earmark.compare(folders, ref=folders[2], only="paired", jobs=1)
    assert len(seen) == 24
