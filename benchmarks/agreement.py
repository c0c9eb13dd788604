"""Compare the metrics that share smg-metrics' definition, file by file: `python -m benchmarks.agreement DIR...`.

With `--gs`, print instead each tool's mean `gs` for each folder, a metric on which the two differ.
"""

import argparse
import math
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import smg_metrics

from benchmarks.timing import files_in
from earmark import smg

SINGLE = (
    "pitch_class_entropy",
    "scale_consistency",
    "pitch_in_scale_rate",
    "mean_ioi",
    "polyphony",
    "pitch_entropy",
    "pitch_range",
    "n_pitches_used",
    "n_pitch_classes_used",
)


def values(library: object, file: Path, partner: Path) -> Iterator[tuple[str, float]]:
    calls = {name: lambda name=name: getattr(library, name)(file) for name in SINGLE}
    calls["pd"] = lambda: library.distribution_eval(file, partner).pd
    calls["note_overlap"] = lambda: library.note_overlap(file, partner)
    for name, call in calls.items():
        try:
            yield name, call()
        except Exception:  # smg-metrics fails in many ways.
            yield name, math.nan


def disagreements(file: Path, partner: Path) -> dict[str, tuple[float, float]]:
    """(earmark's, smg-metrics') value for each metric on which they differ by over 1e-9."""
    with warnings.catch_warnings(action="ignore"):
        ours, theirs = dict(values(smg, file, partner)), dict(values(smg_metrics, file, partner))
    return {
        name: (value, theirs[name])
        for name, value in ours.items()
        if not (abs(value - theirs[name]) <= 1e-9 or (math.isnan(value) and math.isnan(theirs[name])))
    }


def partner_of(file: Path, siblings: list[Path]) -> Path:
    """The file of the same name in a `gt` folder beside its own, or else the next file."""
    truth = file.parent.parent / "gt" / file.name
    return truth if truth.exists() and truth != file else siblings[(siblings.index(file) + 1) % len(siblings)]


def print_disagreements(folders: list[Path], count: int) -> None:
    differing: Counter[str] = Counter()
    total = agreeing = 0
    for folder in folders:
        files = files_in(folder, (".mid",), count)
        for file in files:
            if found := disagreements(file, partner_of(file, files)):
                differing.update(found.keys())
                print(file, partner_of(file, files).name, found, flush=True)
            total, agreeing = total + 1, agreeing + (not found)
    print(f"{agreeing} of {total} files agree on everything; disagreements by metric: {dict(differing)}")


def print_mean_gs(folders: list[Path]) -> None:
    for folder in folders:
        files = files_in(folder, (".mid",))
        ours, theirs = (np.nanmean(list(map(tool.grooving_pattern_similarity, files))) for tool in (smg, smg_metrics))
        print(f"{folder}, {len(files)} files: earmark {ours:.3f}, smg-metrics {theirs:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=30, help="the most files to compare from each folder")
    parser.add_argument("--gs", action="store_true")
    options = parser.parse_args()
    if options.gs:
        print_mean_gs(options.folders)
    else:
        print_disagreements(options.folders, options.count)
