"""A run reads and describes each file as seldom as it can, and keeping files changes no value."""

from collections import Counter

import pytest

import earmark
from earmark.kinds import KINDS
from earmark.midi import readers
from earmark.run.recent import Recent

QUIET = {"jobs": 1, "fresh": True}


@pytest.fixture
def reads(monkeypatch):
    counts, read = Counter(), readers.read_bytes
    monkeypatch.setattr(readers, "read_bytes", lambda path, *rest: counts.update([str(path)]) or read(path, *rest))
    return counts


def test_a_small_comparison_reads_each_file_once(example, reads):
    folder = example("midi")
    result = earmark.compare([folder / "generated", folder / "improved"], folder / "reference", **QUIET)
    assert "chance" in result.systems["generated"]["summary"]["note_f1"]
    assert set(reads.values()) == {1} and len(reads) == len(list(folder.rglob("*.mid")))


def test_more_systems_add_no_reading_of_a_reference_that_is_too_large_to_keep(example, reads, monkeypatch):
    folder = example("midi")
    monkeypatch.setattr(type(KINDS["midi"]), "kept_bytes", 0)

    def readings(systems):
        reads.clear()
        earmark.compare(dict.fromkeys("abcd"[:systems], folder / "generated"), folder / "reference", **QUIET)
        return sum(count for path, count in reads.items() if "reference" in path)

    assert readings(2) == readings(4)


def test_keeping_files_changes_no_value(example, monkeypatch):
    folder = example("midi")
    kept = earmark.evaluate(folder / "generated", folder / "reference", **QUIET)
    monkeypatch.setattr(type(KINDS["midi"]), "kept_bytes", 0)
    assert earmark.evaluate(folder / "generated", folder / "reference", **QUIET) == kept


def test_only_the_first_files_and_those_of_the_job_before_are_kept(tmp_path):
    (file := tmp_path / "file").write_bytes(bytes(10_000))
    recent = Recent()
    for key in range(6):
        recent.next_job()[key] = found = {"": key}
        recent.offer(key, found, str(file), 25_000)
    recent.next_job()
    assert [key for key in range(6) if recent.get(key)] == [0, 1, 5]
    recent.close()
    assert not any(map(recent.get, range(6)))
