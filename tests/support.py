"""Paths, skip conditions and small helpers that the tests share."""

import json
import os
from pathlib import Path

import pytest

import earmark
from earmark.cli.main import main
from earmark.controls.keys import ROOTS
from earmark.models.catalogue import CATALOGUE

ROOT = Path(__file__).parent.parent
MIDI_CASES = ROOT / "tests" / "midi" / "cases"
# Real music and known answers cannot be committed. See docs/development.md.
CORPORA = Path(os.environ.get("EARMARK_TEST_DATA", ROOT.parent / "shared"))
DATA = CORPORA / "data"
EXPECTED = CORPORA / "expected"

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the real corpora: set EARMARK_TEST_DATA")


def needs_weights(name):
    return pytest.mark.skipif(not CATALOGUE[name].installed(), reason=f"needs `earmark models fetch {name}`")


def value(name, item, ref=None, **settings):
    return earmark.Scorer([name], **settings)(item, ref)[name]


def run_json(capsys, *arguments):
    """The exit status and JSON of a command."""
    status = main([*map(str, arguments), "--json"])
    return status, json.loads(capsys.readouterr().out)


def key_name(key):
    return f"{ROOTS[key // 2]} {'minor' if key % 2 else 'major'}"
