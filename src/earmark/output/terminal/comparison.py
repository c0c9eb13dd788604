"""A comparison in the terminal: its first screen, or every table."""

import re
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from earmark.analysis.documents import ComparisonJson
from earmark.kinds import described
from earmark.output import paper
from earmark.output.caveats import system_problems, undefined_values, why_no_value
from earmark.output.changes import changes, leading_changes
from earmark.output.estimates import has_value, leading_metrics, shown
from earmark.output.paper import VERDICT_MARKS
from earmark.output.terminal.pieces import by_family, indented, label, plain, problems, section, table
from earmark.output.terminal.screen import MOST_FINDINGS, WIDTH, Screen
from earmark.output.wording import counted, legend, number, shortened, some, span

_STYLES = {"▲": "green", "◆": "green", "▼": "red", "◇": "yellow"}
_SYSTEMS_WITH_INTERVALS = 3
_SYSTEMS_SHOWN = 5


def first_screen(result: ComparisonJson) -> RenderableType:
    systems, metrics = result["systems"], result["metrics"]
    reports = list(systems.values())
    names = leading_metrics(reports, [test["metric"] for test in result["tests"] if test["verdict"] in VERDICT_MARKS])
    others = sum(any(has_value(report, name) for report in reports) for name in metrics) - len(names)
    key = legend(metrics[name] for name in names)
    if len(systems) > 2:
        verdicts = {test["verdict"] for test in result["tests"] if test["metric"] in names}
        key = "; ".join([*(f"{mark} {word}" for word, mark in VERDICT_MARKS.items() if word in verdicts), key])
    sizes = sorted({len(report["items"]) for report in reports})
    size = f"{sizes[0]:,} to " * (len(sizes) > 1) + counted(sizes[-1], described(result["kind"]).noun)
    found = changes(result)
    leading = leading_changes(found, names, MOST_FINDINGS)
    counts = {"more finding": len(found) - len(leading), "system": len(systems) - _SYSTEMS_SHOWN, "metric": others}
    more = [counted(count, noun) for noun, count in counts.items() if count > 0]
    return Screen(
        f"What changed from {shortened(result['baseline'], 30)}: {len(systems)} systems of {size}",
        [("plain", change.text) for change in leading],
        len(names),
        lambda rows: (_of_two if len(systems) == 2 else _of_several)(result, names[:rows]),
        [*why_no_value(reports), *_copy_counts(result)],
        system_problems(systems),
        key,
        result["signature"],
        [*more, "intervals"] if len(systems) <= _SYSTEMS_WITH_INTERVALS else [*more, "sizes"],
    )


def _mean(result: ComparisonJson, system: str, name: str) -> str:
    return number(shown(result["systems"][system], name, result.get("tested_sets", {}).get(system))["mean"])


def _of_two(result: ComparisonJson, names: Sequence[str]) -> Table:
    tests = {test["metric"]: test for test in result["tests"]}
    grid = table(["metric"], [*(shortened(system, 10) for system in result["systems"]), "change, 95%"])
    grid.add_column("verdict", no_wrap=True)
    for name in names:
        cells = [plain(_mean(result, system, name)) for system in result["systems"]]
        if test := tests.get(name):
            style = _STYLES.get(VERDICT_MARKS.get(test["verdict"], ""), "")
            cells += [plain(span(test["ci"])), plain(test["verdict"], style)]
        grid.add_row(label(name, result["metrics"][name], 21), *cells)
    return grid


def _of_several(result: ComparisonJson, names: Sequence[str]) -> Table:
    marks = {(test["metric"], test["system"]): VERDICT_MARKS.get(test["verdict"], "") for test in result["tests"]}
    baseline, *others = result["systems"]
    # Where not all fit, those that differ most from the baseline are shown.
    telling = sorted(others, key=lambda system: -sum(bool(marks.get((name, system))) for name in names))
    systems = [baseline, *(system for system in others if system in telling[: _SYSTEMS_SHOWN - 1])]
    labels = {name: label(name, result["metrics"][name], 21) for name in names}
    room = WIDTH - max(len("metric"), *map(len, labels.values()))
    grid = table(["metric"], [shortened(system, room // len(systems) - 2) for system in systems])
    for name in names:
        own = {system: marks.get((name, system), "") for system in systems}
        cells = (plain(f"{_mean(result, s, name)} {mark}".strip(), _STYLES.get(mark, "")) for s, mark in own.items())
        grid.add_row(labels[name], *cells)
    return grid


def _copy_counts(result: ComparisonJson) -> Iterator[str]:
    checks = {system: report["copying"] or {} for system, report in result["systems"].items()}
    counts = [f"{c['flagged']:,} of {c['checked']:,} in {system}" for system, c in checks.items() if "flagged" in c]
    if counts:
        yield f"Flagged as copies: {some(counts)}."


def everything(result: ComparisonJson) -> RenderableType:
    heading, rows, notes, _ = paper.of_comparison(result)
    crowded = len(result["systems"]) > _SYSTEMS_WITH_INTERVALS
    if crowded:
        notes[0] = notes[0].replace("Means with 95% intervals over songs.", "Means; --out saves their intervals.")
    cells = {
        name: [plain(re.sub(r" \[.*\]", "", cell) if crowded else cell, _STYLES.get(cell[-1:], "")) for cell in row[1:]]
        for name, row in rows.items()
    }
    reasons = dict.fromkeys(
        f"{names}: {reason}" for report in result["systems"].values() for reason, names in undefined_values(report)
    )
    return Group(
        Text("What changed", style="bold"),
        *map(indented, result["changes"]),
        Text(""),
        by_family(table(heading[:1], heading[1:]), result["metrics"], cells),
        *(plain(note, "dim") for note in notes),
        *section("Undefined values", list(reasons)),
        *problems(system_problems(result["systems"])),
    )
