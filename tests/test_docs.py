"""Every shell and Python block of the README and the docs runs, on the demo's files."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support import ROOT, needs_weights

import earmark
from earmark.cli.main import main
from earmark.core.evidence import studies
from earmark.models.catalogue import CATALOGUE

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCKS = [
    pytest.param(language, code, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, (language, code) in enumerate(
        re.findall(r"^ *```(sh|python)\n(.*?)^ *```", page.read_text(), re.M | re.S)
    )
    # `.ci/install` runs the README's set-up commands.
    if not code.startswith("make ")
]
# SLURM's commands, as one machine on loopback.
STAND_INS = 'srun() { exec "$@"; }; hostname() { echo 127.0.0.1; }; export -f hostname\n'


@pytest.fixture
def folder(example, tmp_path):
    shutil.copytree(example("midi"), tmp_path, dirs_exist_ok=True)
    for kind in ("midi", "chart", "audio"):
        (tmp_path / kind).symlink_to(example(kind))
    (tmp_path / "song.wav").symlink_to(example("audio") / "reference" / "song01.wav")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return tmp_path


@pytest.mark.parametrize(("language", "code"), BLOCKS)
def test_block_runs(language, code, folder):
    if re.search("earmark beats|track_beats", code) and not all(
        CATALOGUE[n].installed() for n in ("madmom", "beatnet")
    ):
        pytest.skip("needs `earmark models fetch madmom beatnet`")
    if re.search(r"earmark chords \S+\.wav", code) and not CATALOGUE["madmom-chords"].installed():
        pytest.skip("needs `earmark models fetch madmom-chords`")
    command = ["bash", "-ec", STAND_INS + code] if language == "sh" else [sys.executable, "-c", code]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with (folder / ".log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True)
        try:
            assert process.wait(timeout=240) == 0, (folder / ".log").read_text()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@needs_weights("chord-encoder")
def test_the_first_comparison_shows_what_is_printed(folder, monkeypatch, capsys):
    page = (ROOT / "docs" / "first-comparison.md").read_text()
    command, shown = re.search(r"```sh\nearmark (compare .*?)\n```.*?```text\n(.*?)```", page, re.S).groups()
    monkeypatch.chdir(folder)
    assert main(command.split()) == 0
    printed, shown = (re.sub(r"earmark:[^|]+", "", text).split() for text in (capsys.readouterr().out, shown))
    assert printed == shown


def test_the_audit_counts_are_those_of_the_stored_evidence():
    page, readme = ((ROOT / name).read_text() for name in ("docs/audit.md", "README.md"))
    supported, gamed = [], []
    for file in (ROOT / "src" / "earmark").glob("*/evidence*.json"):
        audit = json.loads(file.read_text())
        found = audit["metrics"]
        tried = {fault for effects in found.values() for faults in effects.values() for fault in faults}
        metrics = [metric for metric in earmark.metrics(file.parent.name) if metric.name in found and metric.direction]
        own = [fault in found[m.name].get("detects", ()) for m in metrics for fault in tried.intersection(m.catches)]
        names = [f"`{name}`" for name, effects in found.items() if "rewards" in effects]
        row = f"| {audit['corpus']['songs']} | {sum(own)} of {len(own)} | {', '.join(names)} |"
        assert row.replace("  ", " ") in page
        supported, gamed = supported + own, gamed + names
    assert f"{sum(supported)} of {len(supported)} tests" in readme
    assert f"improves {len(gamed)} metrics" in readme


@pytest.mark.parametrize("metric", ["naturalness", "frechet", "kernel_distance", "pce"])
def test_the_listener_figures_are_those_of_the_stored_evidence(metric):
    page = (ROOT / "docs" / "agreement.md").read_text()
    row = re.search(rf"^\| `{metric}`.*", page, re.M)[0]
    for study in studies("midi").values():
        for level in study["metrics"][metric].values():
            assert "{:.2f} [{:.2f}, {:.2f}]".format(level["rho"], *level["ci"]) in row


def test_the_training_example_learns():
    printed = subprocess.check_output([sys.executable, ROOT / "examples" / "training_loop.py"], text=True)
    first, *_, last = map(float, re.findall(r"reward +(\S+)", printed))
    assert first < 0.2 < 0.9 < last


def test_the_midi_training_example_learns():
    printed = subprocess.check_output([sys.executable, ROOT / "examples" / "training_loop_midi.py"], text=True)
    first, *_, last = map(float, re.findall(r"reward +(\S+)", printed))
    assert first < 0.05 < 0.3 < last


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.M)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page.name, anchor)
