"""What a run of charts does only once."""

import shutil

import pytest

import earmark
from earmark.chart import formats
from earmark.chart.demo import as_tja, compose
from earmark.chart.play import hard_rules


@pytest.fixture
def song(tmp_path):
    (path := tmp_path / "song.tja").write_text(as_tja(compose(0, bars=8)))
    return path


def calls_of(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given) or function(*given))
    return calls


def test_a_file_that_is_its_own_reference_is_read_once_and_scores_as_a_copy_does(song, tmp_path, monkeypatch):
    (tmp_path / "copies").mkdir()
    only = "timing,reconstruction,play"
    with_copy = earmark.evaluate(song, ref=shutil.copy(song, tmp_path / "copies"), only=only).to_dict()["items"]
    reads = calls_of(monkeypatch, formats, "read_bytes")
    assert earmark.evaluate(song, ref=song, only=only).to_dict()["items"] == with_copy
    assert len(reads) == 1


def test_the_hard_rules_are_checked_once_for_the_value_and_the_violations(song, monkeypatch):
    checks = calls_of(monkeypatch, hard_rules, "too_few_hits")
    assert earmark.evaluate(song, only="playable").to_dict()["items"][0]["values"] == {"playable": 1}
    assert len(checks) == 1
