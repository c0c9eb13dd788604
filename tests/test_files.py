"""What earmark lists, and what it may replace."""

import json
import os
import shutil
import subprocess
import sys
import time
import unicodedata
import zipfile
from pathlib import PureWindowsPath

import pytest
from support import ROOT

import earmark
from earmark.chart.demo import as_tja, compose
from earmark.cli.main import main
from earmark.core import archives
from earmark.inputs.sources import _below_common_folder

NFC, NFD = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))
BEATMAP = """osu file format v14
[General]
AudioFilename: {song}
Mode: 1
[Metadata]
Version: {course}
[TimingPoints]
0,500,4,1,0,100,1,0
[HitObjects]
""" + "".join(f"0,0,{500 * beat},1,{8 * (beat % 3 == 0)}\n" for beat in range(16))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def songs(example, tmp_path):
    return shutil.copytree(example("midi") / "reference", tmp_path / "songs")


@pytest.mark.parametrize("name", ["table.tex", "report.json", "items.csv", "figures/profile.svg"])
def test_out_replaces_no_file_of_the_users(songs, tmp_path, name, capsys):
    paper = tmp_path / "paper"
    (paper / "figures").mkdir(parents=True)
    (paper / name).write_text("id,mine")
    assert main(["eval", str(songs), "--only", "pce", "--out", str(paper)]) == 2
    assert f"{name} was not written by earmark" in capsys.readouterr().err
    assert contents(paper) == {paper / name: b"id,mine"}


@pytest.mark.parametrize("has_ledger", [True, False])
def test_an_edited_table_is_the_users(songs, tmp_path, has_ledger):
    report = earmark.evaluate(songs, only="pce", out=tmp_path / "out")
    if not has_ledger:
        (tmp_path / "out" / ".earmark-output").unlink()
    time.sleep(0.02)
    with (tmp_path / "out" / "table.tex").open("a") as table:
        table.write("% my edit")
    with pytest.raises(earmark.UsageError, match=r"table\.tex .* changed since"):
        report.save(tmp_path / "out")


@pytest.mark.parametrize("has_ledger", [True, False])
def test_an_earlier_result_is_replaced_whole(songs, tmp_path, has_ledger):
    out = tmp_path / "out"
    earmark.compare([songs, songs], only="pce", out=out)
    (out / "figures" / "mine.svg").write_text("mine")
    if not has_ledger:
        (out / ".earmark-output").unlink()
    earmark.evaluate(songs, only="sc", out=out)
    assert sorted(path.name for path in (out / "figures").iterdir()) == ["distributions.svg", "mine.svg", "profile.svg"]
    assert list(earmark.Report.load(out).summary) == ["sc"]


@pytest.mark.parametrize(
    "command",
    [["calibrate", "--out"], ["stats", "--out"], ["audit", "--only", "pd", "--replicates", "1", "--evidence"]],
)
def test_one_file_replaces_only_its_own_sort(songs, tmp_path, command):
    before = contents(songs)
    assert main([command[0], str(songs), *command[1:], str(songs / "song01.mid")]) == 2
    assert contents(songs) == before
    assert [main([command[0], str(songs), *command[1:], str(tmp_path / "own")]) for _ in range(2)] == [0, 0]


def test_the_demo_keeps_off_the_users_files(tmp_path):
    assert [main(["demo", "midi", "--keep", str(tmp_path)]) for _ in range(2)] == [0, 0]
    (tmp_path / "midi" / "generated" / "song01.mid").write_text("mine")
    before = contents(tmp_path)
    assert (main(["demo", "midi", "--keep", str(tmp_path)]), contents(tmp_path)) == (2, before)


def test_own_output_is_no_input(example, tmp_path):
    charts = shutil.copytree(example("chart") / "generated", tmp_path / "charts")
    first = earmark.evaluate(charts, only="n_notes", out=charts / "results")
    shutil.copytree(ROOT / "tests" / "formats", charts, dirs_exist_ok=True)
    assert earmark.evaluate(charts, only="n_notes").to_dict() == first.to_dict()


def test_a_looping_link_is_one_problem(songs):
    (songs / "loop").symlink_to("loop")
    (songs / "parent").symlink_to(".")
    report = earmark.evaluate(songs, only="pce").to_dict()
    assert (len(report["items"]), [problem["path"] for problem in report["problems"]]) == (24, ["loop"])


def test_unread_formats_are_counted(songs, capsys):
    for name in ("a.gp5", "b.GP5", "c.mscz", "notes.txt", "cover.png"):
        (songs / name).touch()
    assert main(["eval", str(songs), "--only", "pce"]) == 0
    assert capsys.readouterr().err.endswith("passed over files that earmark does not read: 2 .gp5, 1 .mscz\n")


def test_accents_match_however_they_are_stored(example, tmp_path):
    for system, name in (("a", NFC), ("b", NFD)):
        (tmp_path / system / name).mkdir(parents=True)
        for number in range(2):
            shutil.copy(example("midi") / "reference" / "song01.mid", tmp_path / system / name / f"{number}.mid")
    result = earmark.compare([tmp_path / "a", tmp_path / "b"], only="pce").to_dict()
    assert result["tests"][0]["paired"]
    assert [item["id"] for item in result["systems"]["b"]["items"]] == [f"{NFC}/0", f"{NFC}/1"]

    rows = [f"b/{name}/{number}.mid,{name},a/{NFD}/0.mid" for number, name in enumerate((NFC, NFD))]
    (tmp_path / "rows.csv").write_text("\n".join(["file,song,reference", *rows]))
    report = earmark.evaluate(tmp_path / "b", manifest=tmp_path / "rows.csv", only="note_f1").to_dict()
    assert [(item["song"], item["values"]["note_f1"]) for item in report["items"]] == [(NFC, 1.0)] * 2


def test_a_song_is_found_however_its_accents_are_stored(example, tmp_path):
    (tmp_path / NFD).mkdir()
    shutil.copy(example("audio") / "reference" / "song01.wav", tmp_path / NFD / f"{NFD}.wav")
    (tmp_path / "chart.tja").write_text(f"WAVE:{NFC}/{NFC}.wav\n" + as_tja(compose(0)))
    assert earmark.Scorer("onset_support")(tmp_path / "chart.tja")["onset_support"] is not None


def test_a_song_in_both_stepmania_formats_counts_once(tmp_path):
    notes = "1000\n0100\n0010\n0001\n;"
    for name in ("song.sm", "other.sm"):
        (tmp_path / name).write_text(f"#BPMS:0=120;#NOTES:dance-single::Hard:1::\n{notes}")
    (tmp_path / "song.SSC").write_text(
        f"#BPMS:0=120;#NOTEDATA:;#STEPSTYPE:dance-single;#DIFFICULTY:Easy;#NOTES:{notes}"
    )
    items = earmark.evaluate(tmp_path, only="n_notes").to_dict()["items"]
    assert [item["id"] for item in items] == ["other:dance-single-hard", "song:dance-single-easy"]


def test_an_archive_is_the_folder_that_it_holds(example, tmp_path):
    folder = tmp_path / "unpacked" / "set"
    folder.mkdir(parents=True)
    shutil.copy(example("audio") / "reference" / "song01.wav", folder / "曲.wav")
    for course in ("Oni", "Kantan"):
        (folder / f"A - 曲 [{course}].osu").write_text(BEATMAP.format(song="曲.wav", course=course))
    packed = tmp_path / "packed" / "set.osz"
    packed.parent.mkdir()
    os.rename(shutil.make_archive(tmp_path / "set", "zip", folder), packed)  # noqa: PTH104
    for ours, theirs in ((packed.parent, folder.parent), (packed, folder)):
        report = earmark.evaluate(ours, ref=theirs).to_dict()
        assert report == earmark.evaluate(theirs, ref=ours).to_dict() | {"names": report["names"]}
        assert (report["summary"]["onset_support"]["n"], report["summary"]["on_grid"]["mean"]) == (2, 1)
    assert list(earmark.chart.read_charts(packed)) == ["easy", "oni"]
    assert list(packed.parent.iterdir()) == [packed]


def test_a_bad_archive_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 2**25)
    members = {
        "good": BEATMAP.format(song="", course="Oni"),
        "cut": "x",
        "bomb": " " * (2**25 + 1),
        "huge": " " * (2**24 + 1),
    }
    for name, text in members.items():
        with zipfile.ZipFile(tmp_path / f"{name}.osz", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("map.osu", text)
    os.truncate(tmp_path / "cut.osz", 50)
    report = earmark.evaluate(tmp_path, only="n_notes").to_dict()
    assert [item["id"] for item in report["items"]] == ["good/map:oni"]
    causes = {problem["path"]: problem["message"][:9] for problem in report["problems"]}
    assert causes == {"bomb.osz": "too large", "cut.osz": "not a zip", "huge/map.osu": "too large"}


def test_files_on_two_drives_keep_their_drives():
    paths = [PureWindowsPath(r"C:\a\x.mid"), PureWindowsPath(r"D:\a\x.mid")]
    assert [source.stem for source in _below_common_folder(paths)] == ["C:/a/x", "D:/a/x"]


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_systems_name_stays_text_on_a_terminal(songs, tmp_path):
    import pty

    names = [tmp_path / "a[" / "b]", tmp_path / "c\x1b]0;title\x07" / "b]"]
    for name in names:
        shutil.copytree(songs, name)
    shown = bytearray()
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "earmark", "compare", *names, "--only", "pce"]
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        with pytest.raises(OSError):  # Linux ends a terminal's output with an error.
            while block := os.read(reader, 4096):
                shown += block
            raise OSError
    assert process.returncode == 0
    assert b"a[/b]" in shown
    assert b"\x1b]0;" not in shown


@pytest.mark.parametrize("redirect", [">&-", ">/dev/full"])
def test_unusable_standard_output_is_a_message(songs, redirect):
    if redirect == ">/dev/full" and not os.path.exists("/dev/full"):  # noqa: PTH110
        pytest.skip("needs /dev/full")
    command = ["sh", "-c", f'"$0" -m earmark eval "$1" --only pce --json {redirect}', sys.executable, songs]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines()), done.stderr[:9]) == (2, 1, "earmark: ")


@pytest.mark.parametrize("damage", [None, float("nan"), "text", []])
def test_a_damaged_calibration_is_a_message(example, tmp_path, damage):
    def leaves(node, path=()):
        yield path
        for key in list(node)[:5] if isinstance(node, dict) else range(1) if isinstance(node, list) else ():
            yield from leaves(node[key], (*path, key))

    sound = earmark.calibrate(example("midi") / "reference").to_dict() | {"settings": {}}
    sound["model"] = {"all": {"cloud": [[1.0], [2.0]]}}
    for *above, last in (path for path in leaves(sound) if path):
        if (damage == "text" and last in ("kind", "name", "credit")) or (damage == [] and last == "cloud"):
            continue
        node = stored = json.loads(json.dumps(sound))
        for key in above:
            node = node[key]
        node[last] = damage
        (tmp_path / "human.json").write_text(json.dumps(stored))
        with pytest.raises(earmark.UsageError, match="damaged"):
            earmark.Calibration.load(tmp_path / "human.json")


def test_damaged_statistics_are_a_message_or_harmless(songs, tmp_path):
    few = sorted(songs.iterdir())[:3]
    earmark.save_statistics(few, tmp_path / "set.npz", only="frechet")
    sound = (tmp_path / "set.npz").read_bytes()
    right = earmark.evaluate(few, ref_stats=tmp_path / "set.npz", only="frechet").sets
    refused = 0
    for at in range(0, len(sound), 11):
        (tmp_path / "set.npz").write_bytes(sound[:at] + bytes([sound[at] ^ 0x49]) + sound[at + 1 :])
        try:
            found = earmark.evaluate(few, ref_stats=tmp_path / "set.npz", only="frechet").sets
            assert found in (right, {"frechet": None})
        except earmark.UsageError:
            refused += 1
    assert refused > 100


def test_a_metric_given_a_path_says_to_read_it():
    with pytest.raises(earmark.UsageError, match=r"read it first, with earmark\.midi\.read"):
        earmark.midi.metrics.rhythm.gs("a.mid")
