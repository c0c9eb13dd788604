"""How human taiko charts fare by the rules, how their stars follow their levels, and what the `play` family costs.

Run `python -m benchmarks.play FOLDER` on TJA files.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from rosu_pp_py import Beatmap, Difficulty
from scipy.stats import spearmanr

import earmark
from benchmarks.timing import cpu_seconds
from earmark import Chart
from earmark.chart import read_charts
from earmark.chart.courses import COURSES
from earmark.chart.metrics.play import rule_breaks, stars
from earmark.chart.play.breaches import listed
from earmark.chart.play.course_rules import RULES, course_breaches
from earmark.chart.play.hard_rules import hard_violations
from earmark.chart.play.rating import COURSE_EDGES, as_beatmap

Songs = dict[str, list[Chart]]


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def rules(songs: Songs) -> None:
    broken = {course: [] for course in COURSES}
    for name, charts in songs.items():
        for chart in charts:
            hard = hard_violations(chart)
            own = listed(course_breaches(chart)) if chart.course in RULES else ()
            broken[chart.course].append({found.rule for found in (*hard, *own)})
            if hard:
                print(f"Unplayable: {name}:{chart.course}, with {len(hard)} violations, first {min(hard)}")
    row("Courses that break the rule", *(f"{course} ({len(broken[course])})" for course in COURSES))
    for rule in sorted({rule for sets in broken.values() for found in sets for rule in found}):
        row(rule, *(f"{np.mean([rule in found for found in broken[course]]):.0%}" for course in COURSES))
    rates = [[rule_breaks(c) for charts in songs.values() for c in charts if c.course == course] for course in RULES]
    for label, percent in (("Median", 50), ("90th percentile of", 90)):
        row(f"{label} `rule_breaks`", *(f"{np.percentile(own, percent):.1f}" for own in rates))


def rated(songs: list[list[Chart]]) -> np.ndarray:
    """The stars, the number of the course and the level of each chart, as three rows."""
    return np.array([(stars(c), COURSES.index(c.course), c.level) for charts in songs for c in charts], dtype=float).T


def fitted_edges(values: np.ndarray, courses: np.ndarray) -> list[float]:
    """Between each course and the next, the edge that puts fewest charts on its wrong side."""
    edges = np.arange(0, 10, 0.05)
    wrong = [((values[:, None] >= edges) != (courses[:, None] >= upper)).sum(axis=0) for upper in range(1, 5)]
    return [round(float(edges[count.argmin()]), 2) for count in wrong]


def ratings(songs: Songs) -> None:
    values, courses, levels = rated(list(songs.values()))
    row("Course", "All", *COURSES)
    chosen = [np.isfinite(levels), *(np.isfinite(levels) & (courses == at) for at in range(len(COURSES)))]
    row("Median stars", *(f"{np.median(values[own]):.2f}" for own in chosen))
    row("Spearman correlation with `LEVEL`", *(f"{spearmanr(values[own], levels[own])[0]:.2f}" for own in chosen))
    print("Edges fitted on every other song:", fitted_edges(*rated(list(songs.values())[::2])[:2]))
    values, courses, _ = rated(list(songs.values())[1::2])
    off = np.abs(np.searchsorted(COURSE_EDGES, values, side="right") - courses)
    print(f"On the other {len(off)} courses, {COURSE_EDGES} are within one course for {np.mean(off <= 1):.0%}")
    row("Right", f"{np.mean(off == 0):.0%}", *(f"{np.mean(off[courses == at] == 0):.0%}" for at in range(5)))


def cost(charts: list[Chart]) -> None:
    score = earmark.Scorer("play")
    for label, controls, has_notes in (("a manifest", {"stars": 4}, False), ("the reference", {}, True)):

        def fresh(chart: Chart, controls: dict = controls, has_notes: bool = has_notes) -> None:
            # With its colours swapped, the reference has to be rated too.
            score(replace(chart), replace(chart, types=chart.types ^ 1) if has_notes else chart.map, **controls)

        print(f"`play` with the stars from {label}: {1000 * cpu_seconds(fresh, charts, 3):.2f} ms a course")
    rating = cpu_seconds(lambda text: Difficulty().calculate(Beatmap(content=text)), map(as_beatmap, charts), 3)
    print(f"Of that, rosu-pp-py takes {1000 * rating:.2f} ms for each chart that it rates")


def main(folder: Path) -> None:
    read = {file.stem: read_charts(file).values() for file in sorted(folder.rglob("*.tja"))}
    songs = {name: [c.against(c) for c in charts if isinstance(c, Chart) and c.course] for name, charts in read.items()}
    rules(songs)
    ratings(songs)
    cost([replace(chart, song=None) for charts in read.values() for chart in charts if isinstance(chart, Chart)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
