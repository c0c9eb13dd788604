"""Tables for a paper, in Markdown and LaTeX, with the signature. The terminal shows a comparison from the same grid."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from earmark.analysis.documents import AgreementJson, AuditJson, ComparisonJson, Estimate, ReportJson, Summary
from earmark.core.evidence import LEVELS
from earmark.core.text import printable
from earmark.output import listeners
from earmark.output.alarms import alarms
from earmark.output.changes import cautions
from earmark.output.estimates import shown
from earmark.output.wording import NOTHING, counted, legend, marks, number, span

VERDICT_MARKS = {"better": "▲", "worse": "▼", "nearer": "◆", "further": "◇", "higher": "△", "lower": "▽"}
_MEANINGS = {"nearer": "nearer the reference", "further": "further from the reference"}
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': "''",
    "`": r"\`{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "→": r"$\to$",
    **{mark: f"$^{{{sign}}}$" for mark, sign in zip("▲▼◆◇△▽", ("+", "-", r"\bullet", r"\circ", ">", "<"), strict=True)},
}


class Grid(NamedTuple):
    """Plain text: a heading row, a row for each metric, and the sentences that go below."""

    heading: list[str]
    rows: dict[str, list[str]]
    notes: list[str]
    cautions: list[str]

    def markdown(self) -> str:
        def text(cell: str) -> str:
            return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(cell))

        lines = [f"| {' | '.join(map(text, row))} |" for row in (self.heading, *self.rows.values())]
        lines.insert(1, "|---" * len(self.heading) + "|")
        return "\n\n".join(["\n".join(lines), *map(text, self.cautions + self.notes)]) + "\n"

    def latex(self) -> str:
        """It needs the booktabs package."""

        def text(cell: str) -> str:
            return "".join(_LATEX.get(character, character) for character in printable(cell))

        first, *body = (" & ".join(map(text, row)) + r" \\" for row in (self.heading, *self.rows.values()))
        caption = " ".join(map(text, self.cautions + self.notes)).replace(r"\textbar{}", r"\textbar{}\allowbreak{}")
        columns = "l" + "r" * (len(self.heading) - 1)
        opening = [r"\begin{table}", r"\centering\small", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
        closing = [r"\bottomrule", r"\end{tabular}", rf"\caption{{{caption}}}", r"\end{table}", ""]
        return "\n".join([*opening, first, r"\midrule", *body, *closing])


def of_audit(audit: AuditJson) -> Grid:
    heading, rows = ["fault", "metric", "dose rho", "interval", "contrast", "verdict"], {}
    for at, test in enumerate(audit["tests"]):
        numbers = number(test["dose_rho"]), span(test["dose_ci"]), number(test["contrast"])
        rows[str(at)] = [test["corruption"], test["metric"], *numbers, test["verdict"] or ""]
    return Grid(heading, rows, [f"Intervals are {audit['level']:.2%}, over songs.", audit["signature"]], [])


def of_agreement(agreement: AgreementJson) -> Grid:
    leading, ranked, metrics = agreement["leading"], listeners.rows(agreement), agreement["metrics"]
    for_choices = ["choices right", "choices"] if agreement["choices"] else []
    heading = ["metric", f"{leading['item']} by item", "items", f"{leading['system']} by system", "systems"]
    of_items, of_systems = (listeners.estimate(listeners.ceiling(agreement, level)) for level in LEVELS)
    rows = {"": ["listeners' ceiling", of_items, "", of_systems, "", *[""] * len(for_choices)]}
    for name, (by_item, by_system, choices) in ranked.items():
        rows[name] = [name + marks(metrics[name])]
        for found in (by_item, by_system):
            rows[name] += [listeners.estimate(found["rho"], found["ci"]), listeners.basis(found)]
        if choices:
            rows[name] += [listeners.estimate(choices["share"], choices["ci"]), f"{choices['n']:,}"]
    notes = [f"Spearman correlations with 95% intervals over songs. {listeners.SIGNS}"]
    notes += [f"{legend(metrics[name] for name in ranked)}.", agreement["signature"]]
    return Grid(heading + for_choices, rows, notes, list(agreement["notes"]))


def of_report(report: ReportJson) -> Grid:
    reference = {name: entry["reference"] for name, entry in report["summary"].items() if "reference" in entry}
    grid = _of_systems({"generated": report}, reference, {}, {})
    grid.cautions.extend(map(str, alarms(report)))
    if report["problems"]:
        grid.cautions.append(f"The run had {counted(len(report['problems']), 'problem')} with its files.")
    return grid


def of_comparison(comparison: ComparisonJson) -> Grid:
    verdicts = {(test["metric"], test["system"]): test["verdict"] for test in comparison["tests"]}
    grid = _of_systems(comparison["systems"], comparison["reference"], verdicts, comparison.get("tested_sets", {}))
    if used := [
        f"{mark} {_MEANINGS.get(name, name)}" for name, mark in VERDICT_MARKS.items() if name in verdicts.values()
    ]:
        level = "at p of 0.05 or less, Holm-adjusted within the primary metrics and within the others"
        grid.notes.insert(1, f"Against {comparison['baseline']}, {level}: {'; '.join(used)}.")
    return grid._replace(cautions=cautions(comparison))


def _of_systems(
    systems: Mapping[str, ReportJson],
    reference: Mapping[str, Estimate],
    verdicts: Mapping[tuple[str, str], str],
    tested: Mapping[str, Summary],
) -> Grid:
    first, rows = next(iter(systems.values())), {}
    has_chance = any("chance" in entry for report in systems.values() for entry in report["summary"].values())
    for name, declared in sorted(first["metrics"].items(), key=lambda entry: not entry[1].get("primary")):
        entries = {system: shown(report, name, tested.get(system)) for system, report in systems.items()}
        cells = [estimate_cell(e, len(systems[s]["items"]), verdicts.get((name, s), "")) for s, e in entries.items()]
        if set(cells) != {NOTHING}:
            human = [number(reference[name]["mean"]) if name in reference else ""] if reference else []
            chances = [entry["chance"] for entry in entries.values() if "chance" in entry]
            chance = [" / ".join(map(number, chances))] if has_chance else []
            rows[name] = [name + marks(declared), *cells, *human, *chance]
    heading = ["metric", *(f"{system} ({_size(report)})" for system, report in systems.items())]
    notes = [f"Means with 95% intervals over songs. {legend(first['metrics'][name] for name in rows)}."]
    return Grid(
        heading + ["reference"] * bool(reference) + ["chance"] * has_chance, rows, [*notes, first["signature"]], []
    )


def _size(report: ReportJson) -> str:
    items, songs = len(report["items"]), len({item.get("song", item["id"]) for item in report["items"]})
    return f"n={items:,}" + (f" in {counted(songs, 'song')}" if songs < items else "")


def estimate_cell(entry: Estimate, items: int, verdict: str) -> str:
    text = number(entry["mean"]) + (f" [{', '.join(map(number, entry['ci']))}]" if entry["ci"] else "")
    text += f" n={entry['n']:,}" if 0 < entry.get("n", 0) < items else ""
    return f"{text} {VERDICT_MARKS[verdict]}" if verdict in VERDICT_MARKS else text
