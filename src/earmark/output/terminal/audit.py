"""An audit in the terminal: its first screen, or every table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from earmark.analysis.documents import AuditJson, Cell
from earmark.output.findings import audit_highlights
from earmark.output.terminal.pieces import by_family, indented, plain, problems, section, table
from earmark.output.terminal.screen import Screen
from earmark.output.wording import EFFECT_MARKS, audit_headline, counted, number, shortened, span

_GRAVEST_FIRST = ("contradicted", "inconclusive", "supported")
_STYLES = {
    "supported": "green",
    "detects": "green",
    "contradicted": "red",
    "rewards": "bold red",
    "inconclusive": "yellow",
}


def first_screen(result: AuditJson) -> RenderableType:
    tests = sorted(result["tests"], key=lambda test: _GRAVEST_FIRST.index(test["verdict"] or "inconclusive"))
    return Screen(
        audit_headline(result),
        [(found.tone, str(found)) for found in audit_highlights(result) if found.tone != "plain"],
        len(tests),
        lambda rows: _verdicts(tests[:rows], result["level"]),
        [],
        result["problems"],
        "dose rho is the rank correlation of a metric with a fault's dose",
        result["signature"],
        ["every metric under every fault", "the controls", "what was left out"],
    )


def _verdicts(tests: Sequence[Cell], level: float) -> Table:
    grid = table(["fault", "metric", "verdict"], ["dose rho", f"{level:.2%} interval"])
    for test in tests:
        verdict = test["verdict"] or "inconclusive"
        names = plain(shortened(test["corruption"], 15)), plain(shortened(test["metric"], 21))
        grid.add_row(*names, plain(verdict, _STYLES[verdict]), number(test["dose_rho"]), span(test["dose_ci"]))
    return grid


def everything(result: AuditJson) -> RenderableType:
    parts = (*_tests(result), *_matrix(result), *_controls(result), *_left_out(result), *problems(result["problems"]))
    return Group(plain(audit_headline(result), "bold"), *parts, Text(), plain(result["signature"], "dim"))


def _tests(result: AuditJson) -> Iterator[RenderableType]:
    if not result["tests"]:
        return
    grid = table(["fault", "metric", "verdict"], ["dose rho", f"{result['level']:.2%} interval", "contrast", "songs"])
    for test in result["tests"]:
        verdict: str = test["verdict"] or "inconclusive"
        style = _STYLES[verdict]
        verdict += f": {test['effect']}" if test["verdict"] == "contradicted" else ""
        verdict += f": {test['reason']}" if test["verdict"] == "inconclusive" else ""
        numbers = number(test["dose_rho"]), span(test["dose_ci"]), number(test["contrast"]), str(test["songs"])
        grid.add_row(plain(test["corruption"]), plain(test["metric"]), plain(verdict, style), *numbers)
    yield from (Text("\nDeclared tests", style="bold"), grid)


def _matrix(result: AuditJson) -> Iterator[RenderableType]:
    cells = defaultdict(list)
    for cell in result["matrix"]:
        cells[cell["metric"]].append(plain(EFFECT_MARKS[cell["effect"]], _STYLES.get(cell["effect"], "")))
    faults = list(result["corruptions"])
    yield Text("\nEvery metric under every fault", style="bold")
    yield by_family(table(["metric"], [str(place + 1) for place in range(len(faults))]), result["metrics"], cells)
    yield plain(", ".join(f"{place + 1} {name}" for place, name in enumerate(faults)))
    yield plain("; ".join(f"{mark} {effect}" for effect, mark in EFFECT_MARKS.items()), "dim")


def _controls(result: AuditJson) -> Iterator[RenderableType]:
    by_control = defaultdict(list)
    for row in result["controls"]:
        by_control[row["control"]].append(row)
    yield Text("\nControls", style="bold")
    for name, rows in by_control.items():
        failed = [f"{row['metric']} ({number(row['max_difference'])})" for row in rows if not row["passed"]]
        largest = number(max(row["max_difference"] or 0 for row in rows))
        passed = f"passed by {counted(len(rows), 'metric')}; largest difference {largest}"
        yield indented(f"{name}: " + (f"FAILED by {', '.join(failed)}" if failed else passed))
    if moving := [row["metric"] for row in result.get("cropped", []) if row["moves"]]:
        yield indented(f"Length alone moves {', '.join(moving)}")


def _left_out(result: AuditJson) -> Iterator[RenderableType]:
    excluded = [f"{row['name']}, {counted(row['variants'], 'variant')}: {row['reason']}" for row in result["excluded"]]
    return section("Left out", excluded + [f"{name}: {reason}" for name, reason in result["not_audited"].items()])
