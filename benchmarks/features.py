"""Every feature, small and large, from the shell and from Python: `python -m benchmarks.features --help`."""

import os
import shutil
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import earmark
from benchmarks.timing import duration, files_in, shell
from earmark.kinds import KINDS

Case = tuple[str, list[Any], Callable[[], object]]


def corpus(files: list[Path], count: int, folder: Path, turn: int = 0) -> Path:
    """`count` links with numbered names. `turn` gives each name another file, to act as another system."""
    folder.mkdir(parents=True)
    for number in range(count):
        file = files[(number + turn) % len(files)]
        (folder / f"{number:06}{file.suffix}").symlink_to(file.absolute())
    return folder


def listening_test(files: list[Path], count: int, scratch: Path) -> tuple[Path, Path]:
    """A folder of three systems, and a file of made-up ratings of their items."""
    heard = [file for turn in range(3) for file in corpus(files, count, scratch / "study" / f"s{turn}", turn).iterdir()]
    rows = [f"{f.parent.name}/{f.name},{rater},{(at + rater) % 7}" for at, f in enumerate(heard) for rater in range(3)]
    (scratch / "ratings.csv").write_text("\n".join(["file,rater,quality", *rows]))
    return scratch / "study", scratch / "ratings.csv"


def cases(kind: str, files: list[Path], count: int, scratch: Path) -> Iterator[Case]:
    a, b, ref = (corpus(files, count, scratch / name, turn) for turn, name in enumerate(("a", "b", "ref")))
    ref, out = a if kind == "chart" else ref, scratch / "out"
    yield "eval", ["eval", a], partial(earmark.evaluate, a)
    yield "eval --ref", ["eval", a, "--ref", ref], partial(earmark.evaluate, a, ref)
    yield "eval --ref --out", ["eval", a, "--ref", ref, "--out", out], partial(earmark.evaluate, a, ref, out=out)
    yield "eval --train", ["eval", a, "--train", b], partial(earmark.evaluate, a, train=b)
    yield (
        "compare --ref --out",
        ["compare", a, b, "--ref", ref, "--out", out],
        partial(earmark.compare, [a, b], ref, out=out),
    )
    steps = [corpus(files, count, scratch / f"step_{turn}", turn) for turn in range(3)]
    sweep_ref = steps[0] if kind == "chart" else ref
    yield "sweep of 3 steps", ["sweep", *steps, "--ref", sweep_ref], partial(earmark.sweep, steps, sweep_ref)
    study, ratings = listening_test(files, min(count, 50), scratch)
    yield "agreement", ["agreement", study, "--ratings", ratings], partial(earmark.agreement, study, ratings)
    yield "index", ["index", a, "--out", scratch / "i.npz"], partial(earmark.save_index, a, scratch / "i.npz")
    yield "stats", ["stats", a, "--out", scratch / "s.npz"], partial(earmark.save_statistics, a, scratch / "s.npz")
    if kind != "audio" and count > 21:
        yield "calibrate", ["calibrate", a, "--out", scratch / "c.json"], partial(earmark.calibrate, a)
    only = {"midi": "notes,bars,rhythm,quality", "chart": "timing,form", "audio": "melody,dynamics"}[kind]
    songs = min(count, 5 if kind == "audio" else 20)
    flags = ["--only", only, "--songs", songs, "--replicates", 1]
    yield (
        f"audit of {songs} songs",
        ["audit", a, *flags],
        partial(earmark.audit, a, only=only, songs=songs, replicates=1),
    )
    if kind != "chart":
        file = sorted(files, key=lambda file: file.stat().st_size)[0 if count < 10 else -1]
        yield "chords of one file", ["chords", file], partial(getattr(earmark, kind).recognize_chords, file)
        yield "beats of one file", ["beats", file], partial(getattr(earmark, kind).track_beats, file)


def in_python(work: Callable[[], object], cache: Path) -> float:
    """Wall time with an empty cache, in a process that has earmark loaded."""
    shutil.rmtree(cache, ignore_errors=True)
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.features")
    for kind in KINDS:
        parser.add_argument(f"--{kind}", type=Path, metavar="DIR")
    options = vars(parser.parse_args())
    sizes = {"midi": (3, 300), "chart": (3, 100), "audio": (2, 17)}
    print("| Kind | Feature | Small: shell | Python | Large: shell | Python | Peak memory |\n" + "|---" * 7 + "|")
    for kind, folder in options.items():
        if folder is None:
            continue
        timings: dict[str, dict[int, list[str]]] = {}
        for count in sizes[kind]:
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["EARMARK_CACHE"] = str(cache := Path(scratch) / "cache")
                for name, command, work in cases(kind, files_in(folder, KINDS[kind].suffixes), count, Path(scratch)):
                    used = shell("earmark", *command)
                    cells = [duration(used.wall), duration(in_python(work, cache)), f"{used.megabytes:.0f} MB"]
                    timings.setdefault(name.partition(" of ")[0], {})[count] = cells
        for name, by_size in timings.items():
            small, large = (by_size.get(count, [""] * 3) for count in sizes[kind])
            print(f"| {kind} | `{name}` | {' | '.join(small[:2] + large)} |", flush=True)


if __name__ == "__main__":
    main()
