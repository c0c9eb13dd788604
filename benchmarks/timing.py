"""Clocks, and the rows that every benchmark prints."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple


class Row(NamedTuple):
    work: str
    peer: str
    earmark: str
    result: str
    target: str


class Usage(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def cpu_seconds(work: Callable[[Any], object], inputs: Iterable[Any], repeats: int = 2) -> float:
    """Mean CPU time for an input, after one call to warm up. Noise only adds time, so each input's least counts."""

    def timed(value: Any) -> float:
        started = time.process_time()
        work(value)
        return time.process_time() - started

    inputs = list(inputs)
    work(inputs[0])
    passes = [list(map(timed, inputs)) for _ in range(repeats)]
    return sum(map(min, zip(*passes, strict=True))) / len(inputs)


def yardstick() -> float:
    """The unit in which the cost of a peer that cannot be installed is stated."""
    return cpu_seconds(lambda count: sum(i * i for i in range(count)), [10**7], 7)


# A child's peak memory starts from its parent's, so a small go-between does the measuring.
_MEASURE = """
import os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status) not in (0, 1))
"""


def shell(program: str, *arguments: object, repeats: int = 1) -> Usage:
    """A command in a new process with an empty result cache; the quickest of the runs."""
    path = shutil.which(program, path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-S", "-c", _MEASURE, str(path), *map(str, arguments)]
            done = subprocess.run(command, env=os.environ | {"EARMARK_CACHE": cache}, capture_output=True, text=True)
        if done.returncode or "Traceback" in done.stderr:  # A crash exits with 1, as a run with problems does.
            raise SystemExit(f"{program} failed:\n{done.stderr}")
        runs.append(Usage(*map(float, done.stdout.split())))
    return min(runs)


def duration(seconds: float) -> str:
    return (
        f"{seconds:.2f} s"
        if seconds >= 1
        else f"{seconds * 1000:.{0 if seconds >= 0.1 else 1 if seconds >= 0.01 else 2}f} ms"
    )


def ratio(work: str, peer_name: str, peer: float, ours: float, target: float) -> Row:
    return Row(
        work,
        f"{peer_name} {duration(peer)}",
        duration(ours),
        f"{peer / ours:.{0 if peer > 20 * ours else 1}f}x",
        f"{target:g}x",
    )


def print_table(rows: Iterable[Row]) -> None:
    print("| Work | Peer | earmark | Result | Target |\n|---|---|---|---|---|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def files_in(folder: Path, suffixes: Iterable[str], count: int | None = None) -> list[Path]:
    """A folder's files with these extensions; `count` of them, evenly spread, if it is given."""
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in suffixes)
    if not files:
        raise SystemExit(f"no {', '.join(suffixes)} files in {folder}")
    return files if count is None or count >= len(files) else [files[i * len(files) // count] for i in range(count)]
