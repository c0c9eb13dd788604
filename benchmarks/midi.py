"""MIDI: earmark beside smg-metrics and muspy, on any folder. The peers know only the declared grid."""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import muspy
import smg_metrics

import earmark
from benchmarks.timing import Row, cpu_seconds, duration, files_in, ratio, shell
from earmark.kinds import KINDS
from earmark.midi.hearing.aspects import passage_vectors
from earmark.models import chord_encoder
from earmark.smg import GROUPS

SINGLE = [*GROUPS["harmony"], *GROUPS["rhythm"], *GROUPS["quality"]]
PAIR = [name for name in (*GROUPS["pairwise"], *GROUPS["distribution"]) if name != "cs"]
MUSPY = {
    "pce": muspy.pitch_class_entropy,
    "sc": muspy.scale_consistency,
    "pisr": lambda music: muspy.pitch_in_scale_rate(music, 0, "major"),
    "ebr": muspy.empty_beat_rate,
    **{name: getattr(muspy, name) for name in GROUPS["quality"]},
}


def smg_single(path: Path) -> None:
    smg_metrics.single_file_harmony(path)
    smg_metrics.single_file_rhythm(path)
    smg_metrics.single_file_quality(path)


def smg_pair(pair: tuple[Path, Path]) -> None:
    smg_metrics.pair_eval(*pair, enable_cs=False)
    smg_metrics.distribution_eval(*pair)


def muspy_all(path: Path) -> None:
    music = muspy.read_midi(path)
    for function in MUSPY.values():
        function(music)


def first_bars(piece: earmark.Piece) -> dict:
    """The first 32 beats as plain columns, so that every call starts from nothing."""
    start = piece.start - piece.start[0]
    keep = start < 32 * piece.resolution
    ends = piece.end[keep] - piece.start[0]
    return {"start": start[keep], "end": ends, "pitch": piece.pitch[keep], "resolution": piece.resolution}


def evaluate_pairs(pieces: list[Path], refs: list[Path]) -> None:
    """Keys pair the files, whose own names differ."""
    generated, reference = ({str(at): file for at, file in enumerate(side)} for side in (pieces, refs))
    earmark.evaluate(generated, reference, jobs=1, fresh=True)


def disjoint_pairs(files: list[Path]) -> list[tuple[Path, Path]]:
    return list(zip(files[::2], files[1::2], strict=False)) or [(files[0], files[0])]


def default_run(folder: Path, count: int) -> Iterator[Row]:
    """The chord encoder keeps what it has seen, so it is warmed on other files, and no file is in two pairs."""
    files = files_in(folder, KINDS["midi"].suffixes)
    others, files = files[: len(files) // 15 + 1], files[len(files) // 15 :]
    many = disjoint_pairs(files)
    few = many[:: max(len(many) // count, 1)][:count]

    def seconds_a_pair(run: Callable[[list[Path], list[Path]], object], pairs: list[tuple[Path, Path]]) -> float:
        chord_encoder.unload()
        run(others, others[::-1])
        started = time.process_time()
        run([piece for piece, _ in pairs], [ref for _, ref in pairs])
        return (time.process_time() - started) / len(pairs)

    their_cs = cpu_seconds(lambda pair: smg_metrics.compute_cs(*pair), few)
    their_all = their_cs + cpu_seconds(lambda pair: (smg_single(pair[0]), smg_pair(pair)), few)
    for work, theirs, run, pairs, target in (
        ("`cs`", their_cs, earmark.Scorer("cs", grid="declared").batch, few, 60),
        ("Every default metric of a pair, by `Scorer`", their_all, earmark.Scorer().batch, few, 100),
        (f"A whole default run on {len(few)} pairs, a pair", their_all, evaluate_pairs, few, 100),
        (f"The same on {len(many)} pairs", their_all, evaluate_pairs, many, 100),
    ):
        yield ratio(work, "smg-metrics", theirs, min(seconds_a_pair(run, pairs) for _ in range(3)), target)


def audit_row(folder: Path) -> Row:
    used = shell("earmark", "audit", folder, "--jobs", 2)
    return Row("A default audit of 80 songs, on two cores (wall time)", "", f"{used.wall:.0f} s", "", "120 s")


def rows(folder: Path, count: int, long: Path | None = None) -> Iterator[Row]:
    files = files_in(folder, KINDS["midi"].suffixes, count)
    pairs = list(zip(files, files[1:] + files[:1], strict=True))
    singles = [(file,) for file in files]
    for work, peer_name, peer, inputs, only, target in (
        ("15 single-file MIDI metrics", "smg-metrics", lambda one: smg_single(*one), singles, SINGLE, 1200),
        ("muspy's 10 of them", "muspy", lambda one: muspy_all(*one), singles, list(MUSPY), 50),
        ("9 pair metrics without `cs`", "smg-metrics", smg_pair, pairs, PAIR, 400),
    ):
        score = earmark.Scorer(only, grid="declared")
        ours = cpu_seconds(lambda arguments, score=score: score(*arguments), inputs, 5)
        yield ratio(work, peer_name, cpu_seconds(peer, inputs), ours, target)

    yield from default_run(folder, count)
    pieces = list(map(earmark.midi.read, files))
    embedding = cpu_seconds(lambda piece: passage_vectors(replace(piece)), pieces, 5)  # A copy has no features yet.
    yield Row("The embedding of a song", "", duration(embedding), "", "5 ms")
    beats = cpu_seconds(lambda piece: earmark.midi.track_beats(replace(piece)), pieces, 5)
    yield Row("Its beats and bars, from the notes", "", duration(beats), "", "10 ms")

    with tempfile.TemporaryDirectory() as scratch:
        passages = [first_bars(earmark.midi.read(file)) for file in files]
        paths = [Path(scratch) / f"{number}.mid" for number in range(len(files))]
        for passage, path in zip(passages, paths, strict=True):
            earmark.midi.write(earmark.midi.read(passage), path)
        score = earmark.Scorer(SINGLE, grid="declared")
        ours = cpu_seconds(score, passages * 20, 5)
        yield ratio(
            "The 15 by `Scorer`, on 8 bars of notes in memory", "smg-metrics", cpu_seconds(smg_single, paths), ours, 100
        )

    theirs = shell("smg-eval", "-m", files[0], repeats=5).wall
    yield ratio(
        "One MIDI file from the shell (wall time)",
        "smg-eval",
        theirs,
        shell("earmark", "eval", files[0], repeats=9).wall,
        10,
    )

    by_size = sorted(files_in(long or folder, KINDS["midi"].suffixes), key=lambda file: file.stat().st_size)
    minutes = earmark.midi.recognize_chords(by_size[-1], method="dp", grid="declared")[-1].end / 60
    used = shell("earmark", "eval", by_size[-1], "--ref", by_size[-2 % len(by_size)])
    yield Row(
        f"All metrics on the largest pair ({minutes:.0f} minutes)",
        "",
        duration(used.wall),
        f"{used.megabytes:.0f} MB",
        "300 MB",
    )
