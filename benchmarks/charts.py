"""Charts. ChartGenEval cannot be installed from a registry, so its cost is stated in yardsticks."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

import earmark
from benchmarks.timing import Row, cpu_seconds, duration, files_in, ratio, shell, yardstick
from earmark import Chart
from earmark.chart import read_charts
from earmark.kinds import KINDS

YARDSTICKS_A_COURSE = 0.7


def repeated(chart: Chart, times: int) -> dict:
    """A chart and its map played several times over, in the JSON layout."""
    bars = chart.map
    shifts = (bars.edges[-1] - bars.edges[0]) * np.arange(times)[:, None]
    rows = [(bars.edges[:-1] + shifts).ravel(), np.tile(bars.numerators, times), np.tile(bars.denominators, times)]
    hits = {"times": (chart.times + shifts).ravel().tolist(), "types": np.tile(chart.types, times).tolist()}
    return hits | {"course": chart.course, "bars": np.column_stack(rows).tolist()}


def rows(folder: Path) -> Iterator[Row]:
    charts = []
    for file in files_in(folder, KINDS["chart"].suffixes):
        with suppress(earmark.InputError):
            charts += [c for c in read_charts(file).values() if isinstance(c, Chart) and c.map and c.types is not None]
    # The paper has neither `play` nor `lanes`.
    families = {m.family for m in earmark.metrics("chart") if m.scope != "set"} - {"play", "lanes"}
    peer, score = YARDSTICKS_A_COURSE * yardstick(), earmark.Scorer(sorted(families))

    def profile(chart: Chart) -> None:
        fresh = replace(chart, map=replace(chart.map))  # Nothing computed earlier is reused.
        score(fresh, fresh)

    yield ratio("Whole chart profile, a course", "ChartGenEval", peer, cpu_seconds(profile, charts, 3), 250)
    command = ("earmark", "eval", folder, "--ref", folder, "--jobs", 1)
    used = shell(*command, "--only", ",".join(sorted(families)), repeats=3)
    work = f"The same from the shell, over {len(charts)} courses"
    yield ratio(work, "ChartGenEval", peer, used.cpu / len(charts), 120)
    default = shell(*command, repeats=3).cpu / len(charts)
    yield Row("A default run from the shell, which adds `play` and the set metrics", "", duration(default), "", "")

    largest = max(charts, key=lambda chart: len(chart.times))
    short, long = (cpu_seconds(profile, read_charts(repeated(largest, n)).values(), 21) for n in (1, 10))
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "long.json"
        file.write_text(json.dumps(repeated(largest, 10)))
        memory = shell("earmark", "eval", file, "--ref", file).megabytes
    result = f"{long / short:.1f}x the time, {memory:.0f} MB"
    yield Row("The largest chart, 10 times longer", "", duration(long), result, "12x, 200 MB")
