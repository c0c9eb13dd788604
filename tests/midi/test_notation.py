"""MusicXML, ABC and the objects of mido, muspy and music21. MuseScore 3.2 exported trio_by_musescore.mid."""

import io
import shutil
import sys
import zipfile

import numpy as np
import pytest
from support import DATA, ROOT, needs_data

import earmark
from earmark import InputError
from earmark.midi import read
from earmark.midi.notation import abc, layout, musicxml
from earmark.midi.notation.layout import Signs, playing_order

music21 = pytest.importorskip("music21")
pytest.importorskip("symusic")

SCORES = ROOT / "tests" / "midi" / "scores"
TRIO, DUET, EXPORT = (SCORES / name for name in ("trio.musicxml", "duet.abc", "trio_by_musescore.mid"))
TUNE = "M:2/4\nL:1/4\nK:C\nC D | E F |\nG A | B c |]\n"


def rows(piece, track=None):
    """Start and length in quarter notes, and pitch."""
    columns = [piece.start / piece.resolution, (piece.end - piece.start) / piece.resolution, piece.pitch]
    return list(map(tuple, np.column_stack(columns)[piece.track == track if track is not None else ...].tolist()))


def onsets(piece):
    return sorted(zip(piece.start / piece.resolution, piece.pitch, piece.program, strict=True))


def score(*measures):
    opening = "<attributes><divisions>4</divisions></attributes>"
    body = "".join(f"<measure>{opening * (at == 0)}{measure}</measure>" for at, measure in enumerate(measures))
    parts = f'<part-list><score-part id="a"><part-name/></score-part></part-list><part id="a">{body}</part>'
    return f"<score-partwise>{parts}</score-partwise>".encode()


def note(step, length=4, before="", after=""):
    time = f"<duration>{length}</duration>" if length else ""
    return f"<note>{before}<pitch><step>{step}</step><octave>4</octave></pitch>{time}{after}</note>"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_musicxml_gives_the_notes_of_musescores_export():
    assert onsets(read(TRIO)) == onsets(read(EXPORT))


def test_musicxml_worked_by_hand():
    piece = read(TRIO)
    tied, second_time = [(1, 2, 62), (3, 2, 64), (5, 2, 65)], [(7, 2, 62), (9, 1, 64), (10, 3, 67)]
    from_the_sign = [(16, 2, 62), (18, 1, 64), (19, 3, 67)]
    assert rows(piece, 0) == [(0, 1, 60), *tied, *second_time, (13, 3, 69), *from_the_sign]
    assert piece.track_names == ("Clarinette en si♭", "Piano", "Kit")
    assert piece.meters == ((0, 3, 4), (960, 3, 4))
    assert piece.tempos == ((0, 666_667), (13 * 960, 400_000), (16 * 960, 666_667))
    assert not piece.repairs


def test_cues_graces_tremolos_and_dynamics():
    cues = note("C", before="<cue/>") + note("E", before="<cue/><chord/>")
    grace = note("D", 0, "<grace/>") + note("E")
    roll = note("F", after="<type>quarter</type><notations><ornaments><tremolo>1</tremolo></ornaments></notations>")
    soft = "<direction><direction-type><dynamics><p/></dynamics></direction-type></direction>"
    muted = note("G").replace("<note>", '<note dynamics="0">')
    piece = read(score(cues + grace + soft + roll + muted))
    assert rows(piece) == [(15 / 16, 1 / 16, 62), (1, 1, 64), (2, 0.5, 65), (2.5, 0.5, 65)]
    assert piece.velocity.tolist() == [80, 80, 49, 49]


def test_a_tie_that_is_only_drawn_is_held():
    drawn = [note("C", 16, after=f'<notations><tied type="{end}"/></notations>') for end in ("start", "stop")]
    assert rows(read(score(*drawn))) == [(0, 8, 60)]


def test_jumps_follow_the_sound_element_in_any_language():
    marks = ['<sound tocoda="c"/>', '<sound dacapo="yes"/>', '<sound coda="c"/>']
    piece = read(score(*(note(step, 16) + mark for step, mark in zip("CDE", marks, strict=True))))
    assert piece.pitch.tolist() == [60, 62, 60, 64]


@pytest.mark.parametrize(
    ("bars", "order"),
    [
        ([{}, {"times": 2}, {}, {"times": 3}], "0101232323"),
        ([{}, {"opens": True}, {}], "012"),
        ([{}, {"endings": {1, 2}, "times": 2}, {"endings": {3}}, {"times": 2}], "01010233"),
        ([{"times": 2, "fine": True}, {"jump": "start"}], "0010"),
        ([{}, {"segno": True, "to_coda": True}, {"jump": "segno"}, {"coda": True, "times": 2}], "012133"),
    ],
)
def test_playing_order(bars, order):
    assert "".join(map(str, playing_order([Signs(**signs) for signs in bars]))) == order


def test_compressed_and_utf16_scores_are_the_same_score(tmp_path):
    container = '<container><rootfiles><rootfile full-path="a/b.xml"/></rootfiles></container>'
    text = TRIO.read_text(encoding="utf-8")
    (tmp_path / "x.MXL").write_bytes(
        zipped({"other.xml": "<a/>", "META-INF/container.xml": container, "a/b.xml": text})
    )
    (tmp_path / "y.xml").write_text(text.replace("UTF-8", "UTF-16"), encoding="utf-16")
    assert rows(read(tmp_path / "x.MXL")) == rows(read(tmp_path / "y.xml")) == rows(read(TRIO))


ENDLESS = '<barline><repeat direction="backward" times="999999999"/></barline>'
REFUSED = {
    "entities": lambda: b'<!DOCTYPE a [<!ENTITY b "c">]>' + score(note("C")),
    "well-formed": lambda: TRIO.read_bytes()[:3000],
    "outer element is <html>": lambda: b"<html/>",
    "timewise": lambda: b"<score-timewise/>",
    "damaged MusicXML": lambda: score(note("H")),
    "too large": lambda: zipped({"a.xml": bytes(musicxml.MAX_BYTES + 1)}),
    "deflate": lambda: zipped({"a.xml": "<a/>"}, zipfile.ZIP_BZIP2),
    "no score": lambda: zipped({"a.txt": "b"}),
    "damaged .mxl": lambda: zipped({"a.xml": "<a/>"})[:40],
    f"{layout.MAX_PLAYED_BARS:,} bars": lambda: score(note("C") + ENDLESS),
    "segno": lambda: score(note("C") + '<sound dalsegno="s"/>'),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_musicxml_is_refused_with_its_cause(cause):
    with pytest.raises(InputError, match=cause):
        musicxml.parse(REFUSED[cause]())


def test_abc_worked_by_hand():
    piece = read(DUET)
    tracks = {name: at for at, name in enumerate(piece.track_names)}
    first_time = [(0, 1, 62), (1, 2, 67), (3, 1, 66), (4, 5 / 3, 69), (17 / 3, 2 / 3, 71), (19 / 3, 2 / 3, 72)]
    assert rows(piece, tracks["Flûte"]) == [*first_time, (7, 2, 67), (9, 1, 66), (10, 3, 71), (10, 3, 74)]
    assert rows(piece, tracks["Bass"]) == [(1, 3, 55), (4, 3, 50), (7, 3, 55), (10, 3, 43)]
    assert {*zip(piece.track, piece.program, strict=True)} == {(tracks["Flûte"], 73), (tracks["Bass"], 32)}
    assert piece.meters == ((0, 3, 4), (480, 3, 4))
    assert piece.tempos == ((0, pytest.approx(666_667, abs=1)),)


def test_abc_agrees_with_music21():
    text = "X:1\nM:6/8\nL:1/8\nK:Dmix\n|: A>BA d2e | f3- f2^g | (3efe d c2_B | A,3 d'3 :|\n"
    assert rows(read(text.encode())) == rows(read(music21.converter.parseData(text, format="abc")))


@pytest.mark.parametrize(
    "text",
    [
        TUNE,
        f"Here is a cheerful tune:\n\n```abc\nX:1\n{TUNE}```\n\nA | marks a bar.",
        f"Sure! Here it is.\nX:7\n{TUNE}This melody ends on a C.\nEnjoy!",
        "X:1\n\n" + TUNE.replace("\n", "\n\n  "),
        "\ufeffX:1\r\n" + TUNE.replace("\n", "\r\n"),
        TUNE.replace("E F |", "vkE F H|"),
        "X:1\n" + TUNE.replace("K:C\n", ""),
        TUNE.replace("C D |", '"Am7"C "^softly now"D [|]'),
    ],
)
def test_abc_as_language_models_write_it(text):
    assert rows(abc.parse(text.encode())) == [(at, 1, key) for at, key in enumerate([60, 62, 64, 65, 67, 69, 71, 72])]


def test_abc_says_what_it_mended():
    repairs = abc.parse(b"Try this one\n\nC D | E # F |").repairs
    assert [repair.partition(":")[0] for repair in repairs[:2]] == [
        "left out lines of text that are not ABC",
        "took C major for a missing K",
    ]
    assert "line 3" in repairs[2]


@pytest.mark.parametrize("voices", ["", "V:2\nZ6|"])
def test_bars_that_end_in_rests_or_ties_keep_their_lines(voices):
    piece = abc.parse(f"M:3/4\nL:1/4\nK:C\nV:1\nC z | D3- | D z2 | z3 | [M:2/4] A2 | B2 |]\n{voices}".encode())
    assert piece.meters == ((0, 3, 4), (2 * 480, 3, 4), (11 * 480, 2, 4))


def test_a_tune_on_one_long_line_is_read_whole():
    piece = abc.parse(b"M:2/4\nL:1/4\nK:C\nG | " + b"C D | " * 900)
    assert (len(piece.start), piece.meters) == (1801, ((0, 2, 4), (480, 2, 4)))


def test_a_bar_split_by_a_repeat_keeps_the_bar_lines():
    piece = abc.parse(b"M:3/4\nL:1/4\nK:C\n|: C | D3 | E z :| F | G3 | [M:2/4] A2 | B2 |]")
    assert piece.meters == ((0, 3, 4), (480, 3, 4), (16 * 480, 2, 4))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"X:1\n{TUNE}\nX:2\n{TUNE}", "2 tunes"),
        (f"```\n{TUNE}```\nor\n```\n{TUNE}```", "2 tunes"),
        ("I cannot write music.", "not ABC"),
        (f"X:1\n%%abc-include other.abc\n{TUNE}", "line 2: abc-include"),
        (TUNE + " " * abc.MAX_BYTES, "too large"),
    ],
    ids=range(5),
)
def test_bad_abc_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        abc.parse(text.encode())


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "music21.musicxml.xmlToM21", None)
    monkeypatch.setitem(sys.modules, "symusic", None)
    for path in (TRIO, DUET):
        with pytest.raises(InputError, match=r"\[notation\]"):
            read(path)


def test_a_midi_file_supersedes_its_score(tmp_path):
    for name, source in {"x.midi": EXPORT, "x.musicxml": TRIO, "x.abc": DUET, "y.abc": DUET, "z.xml": TRIO}.items():
        shutil.copy(source, tmp_path / name)
    report = earmark.evaluate(tmp_path, only="n_notes")
    counts = {item["id"]: item["values"]["n_notes"] for item in report.items}
    assert counts == {"x": len(read(EXPORT).start), "y": 14}


def objects():
    mido, muspy = pytest.importorskip("mido"), pytest.importorskip("muspy")
    return [mido.MidiFile(EXPORT), muspy.read_midi(EXPORT), music21.corpus.parse("bwv66.6")]


def test_objects_give_the_notes_that_their_libraries_write():
    *of_the_export, chorale = objects()
    for source in of_the_export:
        assert onsets(read(source)) == onsets(read(EXPORT))
        assert read(source).meters == read(EXPORT).meters
    assert rows(read(chorale)) == rows(read(music21.midi.translate.streamToMidiFile(chorale).writestr()))


def test_an_object_that_iterates_is_one_item():
    for source in objects():
        assert len(earmark.evaluate(source, only="n_notes").items) == 1
    assert len(earmark.evaluate(objects(), only="n_notes").items) == 3


def test_a_stream_without_measures():
    stream = music21.stream.Stream([music21.meter.TimeSignature("3/4"), music21.tempo.MetronomeMark(number=60)])
    stream.append([music21.note.Note("C4"), music21.note.Rest(), music21.chord.Chord("E4 G4", quarterLength=5)])
    piece = read(stream)
    assert rows(piece) == [(0, 1, 60), (2, 5, 64), (2, 5, 67)]
    assert (piece.meters, piece.tempos) == (((0, 3, 4),), ((0, 1e6),))


def test_a_fourth_column_is_velocity():
    assert read(np.array([[0, 480, 60, 30], [480, 960, 64, 100]])).velocity.tolist() == [30, 100]
    assert read([[0, 480, 60, 0.5], [480, 960, 64, 1.0]]).velocity.tolist() == [64, 127]


@needs_data
def test_a_real_song_with_repeats_has_as_many_notes_as_musescore_exports():
    assert len(read(DATA / "midi" / "lieder_musicxml" / "lc6075217.mxl").start) == 1341
