"""Resuming, dying workers, failing disks and Dask. Commands run as real processes."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import needs_weights

import earmark
from earmark.chart.demo import as_tja
from earmark.chart.demo import compose as compose_chart
from earmark.core.errors import Unavailable
from earmark.midi.demo import compose

COMMAND = [sys.executable, "-m", "earmark"]
# It logs each call, dies on a piece with a marked resolution, and waits at the 13th call while told to.
PLUGIN = """
import os, time
from pathlib import Path
import earmark

HERE = Path(__file__).parent

@earmark.metric("midi", version=1)
def logged(piece):
    print("chatter")
    with open(HERE / "calls", "a") as calls:
        calls.write("x")
    if piece.resolution == 13:
        os._exit(1)
    while (HERE / "hold").exists() and (HERE / "calls").stat().st_size > 12:
        time.sleep(0.02)
    return int(piece.pitch.sum())
"""


@pytest.fixture
def run(example, tmp_path):
    """A copy of 24 songs, and the command that scores them with the plugin."""
    shutil.copytree(example("midi") / "reference", tmp_path / "songs")
    (tmp_path / "logging_plugin.py").write_text(PLUGIN)
    return [
        *COMMAND,
        "eval",
        tmp_path / "songs",
        "--plugin",
        tmp_path / "logging_plugin.py",
        "--only",
        "logged,pce",
        "--json",
    ]


def finish(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    return json.loads(done.stdout), done.stderr


def calls(folder):
    count = len((folder / "calls").read_text())
    (folder / "calls").unlink()
    return count


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def logs():
    return list(Path(os.environ["EARMARK_CACHE"]).glob("runs/*/*.log"))


@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_same_result(run, tmp_path, stop, jobs):
    (tmp_path / "hold").touch()
    with subprocess.Popen([*run, "--jobs", jobs], stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: any(b"pce" in log.read_bytes() for log in logs()) and (tmp_path / "calls").stat().st_size > 12)
        process.send_signal(stop)
        said = process.communicate(timeout=30)[1]  # It returns only when the workers have gone too.
    assert stop == signal.SIGKILL or (process.returncode, "same command resumes" in said) == (130, True)
    (tmp_path / "hold").unlink()
    calls(tmp_path)
    resumed, _ = finish(run)
    assert calls(tmp_path) < 24
    assert resumed == finish([*run, "--fresh"])[0]
    assert calls(tmp_path) == 24


def test_only_what_changed_is_done_again(run, tmp_path):
    run += ["--jobs", "1"]
    before = sorted((tmp_path / "songs").iterdir())
    finish(run)
    calls(tmp_path)
    earmark.midi.write(compose(99), tmp_path / "songs" / "song03.mid")
    (tmp_path / "songs" / "song04.mid").touch()
    assert finish(run)[0]["items"][2]["values"]["logged"] == compose(99).pitch.sum()
    assert (calls(tmp_path), len(logs())) == (1, 1)
    finish([*run, "--root", "2"])
    assert calls(tmp_path) == 24
    (tmp_path / "logging_plugin.py").write_text(PLUGIN.replace("int(piece.pitch.sum())", "7").replace("=1", "=2"))
    assert finish(run)[0]["summary"]["logged"]["mean"] == 7
    assert sorted((tmp_path / "songs").iterdir()) == before


def test_a_metric_without_a_version_never_resumes(example):
    weights = [0]
    earmark.metric("midi", name="weighted")(lambda piece: weights[0])
    for weights[0] in (1, 22):
        assert (
            earmark.evaluate(example("midi") / "reference", only="weighted").summary["weighted"]["mean"] == weights[0]
        )
    assert not logs()


def test_a_null_from_the_environment_is_not_kept(example):
    installed = []

    @earmark.metric("midi", version=1)
    def learned(piece):
        if not installed:
            raise Unavailable("no weights")
        return 1

    for count in (0, 24):
        assert earmark.evaluate(example("midi") / "reference", only="learned").summary["learned"]["n"] == count
        installed.append(True)


@needs_weights("madmom")
def test_a_map_is_estimated_once_the_weights_are_there(example, tmp_path, monkeypatch):
    from earmark.audio.beats import networks

    for name in ("song01", "song02"):
        shutil.copy(example("chart") / "generated" / f"{name}_oni.json", tmp_path)
    options = {"audio": example("audio") / "reference", "only": "on_grid"}
    networks.load.cache_clear()
    with monkeypatch.context() as bare:
        bare.setenv("EARMARK_MODELS", str(tmp_path / "none"))
        assert earmark.evaluate(tmp_path, **options).summary["on_grid"]["n"] == 0
    assert earmark.evaluate(tmp_path, **options).summary["on_grid"]["n"] == 2


@pytest.mark.parametrize("during_the_run", [False, True])
def test_a_song_replaced_with_its_time_stamp_kept_is_noticed(example, tmp_path, during_the_run):
    for name in ("a", "b"):
        (tmp_path / f"{name}.tja").write_text("WAVE:song.wav\n" + as_tja(compose_chart(1, bars=5)))
    song = Path(shutil.copy(example("audio") / "reference" / "song01.wav", tmp_path / "song.wav"))
    sound, status = song.read_bytes(), song.stat()

    def silence():
        song.write_bytes(sound[:100] + bytes(len(sound) - 100))
        os.utime(song, ns=(status.st_atime_ns, status.st_mtime_ns))
        return 0

    earmark.metric("chart", name="meddling", version=1)(lambda chart: silence() if during_the_run else 0)
    first = earmark.evaluate(tmp_path, only="onset_support,meddling").items[0]["values"]
    silence()
    second = earmark.evaluate(tmp_path, only="onset_support,meddling").items[0]["values"]
    assert first["onset_support"] != second["onset_support"]
    assert second == earmark.Scorer("onset_support,meddling")(tmp_path / "a.tja")


def test_a_changed_song_is_noticed(example, tmp_path):
    for name in ("song01", "song02"):
        shutil.copy(example("chart") / "reference" / f"{name}.tja", tmp_path)
    assert earmark.evaluate(tmp_path, only="onset_support").summary["onset_support"]["n"] == 0
    shutil.copy(example("audio") / "reference" / "song01.wav", tmp_path)
    assert earmark.evaluate(tmp_path, only="onset_support").summary["onset_support"]["n"] == 2


def test_a_damaged_record_costs_only_itself(run, tmp_path):
    whole, _ = finish(run)
    calls(tmp_path)
    (log,) = logs()
    content = bytearray(log.read_bytes())
    content[len(content) // 2] ^= 0xFF
    log.write_bytes(content[:-5])
    again, said = finish(run)
    assert (again, calls(tmp_path), "damaged" in said) == (whole, 2, True)


def test_two_runs_share_a_cache(run):
    processes = [subprocess.Popen([*run, "--jobs", "1"], stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (json.loads(process.communicate(timeout=120)[0]) for process in processes)
    assert first == second == finish(run)[0]


def test_an_unwritable_cache_is_said_and_loses_nothing(run, tmp_path):
    report, said = finish(run, env=os.environ | {"EARMARK_CACHE": str(tmp_path / "logging_plugin.py" / "cache")})
    assert (len(report["items"]), "cannot write to the cache" in said) == (24, True)


def test_a_full_disk_keeps_the_old_output_and_prints_the_new(run, tmp_path):
    earmark.evaluate(tmp_path / "songs", only="sc", out=tmp_path / "out")
    old = {file: file.read_bytes() for file in (tmp_path / "out").rglob("*.*")}
    command = [*run, "--jobs", "1", "--out", tmp_path / "out"]
    report, said = finish(command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert len(report["items"]) == 24
    assert "cannot write to the cache" in said
    assert f"cannot write {tmp_path / 'out'}" in said and "file too large" in said
    assert {file: file.read_bytes() for file in (tmp_path / "out").rglob("*.*")} == old


def poison(folder):
    earmark.midi.write(earmark.Piece.from_notes([0], [13], [60], resolution=13), folder / "songs" / "song10x.mid")


def test_a_dying_worker_costs_only_its_file(run, tmp_path):
    poison(tmp_path)
    report, _ = finish([*run, "--jobs", "2"])
    assert len(report["items"]) == 24
    assert [(problem["path"], "died" in problem["message"]) for problem in report["problems"]] == [
        ("song10x.mid", True)
    ]


@pytest.fixture
def client(tmp_path, monkeypatch):
    """A scheduler and two worker processes on loopback."""
    import dask
    from distributed import Client, LocalCluster

    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1, "temporary-directory": str(tmp_path)}),
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as connected,
    ):
        yield connected


def test_dask_gives_the_local_values_even_when_a_worker_is_killed(client, example):
    victim = next(iter(client.run(os.getpid).values()))
    earmark.metric("midi", name="fatal")(lambda piece: os.kill(victim, signal.SIGKILL) if os.getpid() == victim else 1)
    for kind, only in (("midi", None), ("chart", None), ("audio", "melody,dynamics,rhythm")):
        folders = example(kind) / "generated", example(kind) / "reference"
        remote = earmark.evaluate(*folders, only=only, scheduler=client.scheduler.address, fresh=True)
        assert remote == earmark.evaluate(*folders, only=only, jobs=1, fresh=True)
    assert victim not in client.run(os.getpid).values()

    folders = [example("midi") / side for side in ("generated", "improved")]
    for job in (
        lambda **where: earmark.compare(folders, only="quality", **where),
        lambda **where: earmark.calibrate(folders[0], **where),
        lambda **where: earmark.audit(folders[0], only="pd", replicates=1, **where),
    ):
        assert job(scheduler=client, fresh=True).to_dict() == job(jobs=1, fresh=True).to_dict()


def test_a_file_that_kills_dask_workers_is_named(client, run, tmp_path):
    poison(tmp_path)
    report, _ = finish([*run, "--scheduler", client.scheduler.address])
    assert (len(report["items"]), [problem["path"] for problem in report["problems"]]) == (24, ["song10x.mid"])
