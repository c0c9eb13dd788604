import numpy as np
import pytest

import earmark
from earmark.core.text import JAPANESE, decode
from earmark.inputs.gathering import gather
from earmark.inputs.tables import read_table

PROMPT = {"text": "An audio of calm jazz music", "prompt": "template", "scored": (1.5, 4.0)}


@pytest.mark.parametrize(
    "content",
    [
        b"file,mood,genre,start,end\nsong01.wav,calm,jazz,1.5,4\n",
        b"\xef\xbb\xbfMy prompts;;;;\r\n;;;;\r\nFile;Mood;Genre;Start;End\r\n;;;;\r\nsong01;calm;jazz;1,5;4\r\n",
        "ID\tmood\tgenre\tspan\tother\rsong01\t calm \tjazz\t1.5-4\t7\r".encode("utf-16"),
        b'\n{"file": "song01.wav", "mood": "calm", "genre": "jazz", "span": [1.5, 4]}\n',
        b'[\n {"file": "song01", "mood": "calm", "genre": "jazz", "span": [1.5, 4.0], "caption": NaN}\n]',
        b'"","file","mood","genre","span","caption","key"\n"1","song01","calm","jazz","1.5-4",NA,NA\n',
    ],
)
def test_manifests_as_people_save_them(example, tmp_path, content):
    (tmp_path / "m.csv").write_bytes(content)
    (inputs,) = gather([example("audio") / "generated"], manifest=tmp_path / "m.csv")
    assert ([job.details for job in inputs.jobs], inputs.problems) == ([PROMPT, {}, {}, {}], [])


def test_rows_name_references_and_bad_rows_cost_only_themselves(example, tmp_path):
    folder = example("audio") / "reference"
    rows = ["file,ref,span", f"song01,{folder}/song01.wav,", f"song02,{folder}/song03.wav,", "song09,,", "song03,,soon"]
    (tmp_path / "m.csv").write_text("\n".join(rows))
    report = earmark.evaluate(folder, manifest=tmp_path / "m.csv", only="melody")
    first, second, *rest = (item["values"]["melody_accuracy"] for item in report.items)
    assert (first, second < 0.5, rest) == (1, True, [None, None])
    assert [problem["message"][:7] for problem in report.problems] == ["line 4:", "line 5:"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("song01.wav,calm\n", "no header row"),
        ("file,mood\n", "no rows below its header"),
        ("file,Key,key\nsong01,C,D\n", "two columns are called `key`"),
        ('[{"file": "song01"},', "not JSON"),
    ],
)
def test_a_manifest_that_cannot_be_used_is_refused(example, tmp_path, text, message):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(earmark.UsageError, match=message):
        gather([example("audio") / "generated"], manifest=tmp_path / "m.csv")


def test_a_cell_means_the_same_however_it_is_stored(example, tmp_path):
    (tmp_path / "m.jsonl").write_text('{"file": "song01", "bars": [5.0, 8.0], "caption": "cafe\\u0301"}')
    (inputs,) = gather([example("midi") / "generated"], manifest=tmp_path / "m.jsonl")
    assert inputs.jobs[0].details == {"bars": (5, 8), "text": "caf\xe9"}


def test_a_repeated_heading_loses_no_column(tmp_path):
    (tmp_path / "r.csv").write_text("file,Rating,Rating\na,1,2\n")
    rows = read_table(tmp_path / "r.csv", {"file": "file"}, "file", keep_others=True)
    assert rows == [(2, {"file": "a", "Rating": "1", "Rating (2)": "2"})]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["a singer\u2019s ballad", "caf\xe9 music", "\u201cdreamy\u201d \u2013 slow, ni\xf1o"])
def test_text_is_read_as_it_was_written(text, encoding):
    assert decode(f"file,caption\na,{text}\n".encode(encoding)) == f"file,caption\na,{text}\n"


def test_valid_utf8_is_never_misread():
    random = np.random.default_rng(0)
    for _ in range(500):
        text = "a," + "".join(
            map(chr, random.integers(32, random.choice([256, 0x3100, 0xD000]), random.integers(1, 9)))
        )
        assert decode(text.encode()) == decode(text.encode(), JAPANESE) == text


def test_an_item_without_the_control_that_others_have_says_so():
    from earmark.midi.demo import compose

    pieces = {"asked": compose(0), "free": compose(1)}
    asked, free = earmark.evaluate(pieces, pieces, controls={"asked": {"key": "C"}}, only="key_accuracy").items
    assert "notes" not in asked and free["notes"] == ["it was given no key, so it is held against its reference's"]
