"""Compare the metrics that share smg-metrics' definition, file by file: `python -m benchmarks.agreement DIR`."""

import math
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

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


if __name__ == "__main__":
    differing: Counter[str] = Counter()
    total = 0
    for folder in sys.argv[1:]:
        files = files_in(Path(folder), (".mid",), 30)
        total += len(files)
        for file in files:
            if found := disagreements(file, partner_of(file, files)):
                differing.update(found.keys())
                print(file, partner_of(file, files).name, found, flush=True)
    print(f"{total} files; disagreements by metric: {dict(differing)}")
