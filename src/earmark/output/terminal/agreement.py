"""An agreement in the terminal: its first screen, or every table."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Table

from earmark.analysis.documents import AgreementJson
from earmark.core.evidence import LEVELS
from earmark.output import listeners, paper
from earmark.output.findings import agreement_highlights
from earmark.output.terminal.pieces import label, plain, problems, section, table
from earmark.output.terminal.screen import Screen
from earmark.output.wording import counted, legend

_METRICS_SHOWN = 10


def first_screen(result: AgreementJson) -> RenderableType:
    names = list(listeners.rows(result))
    leading, others = names[:_METRICS_SHOWN], len(names) - _METRICS_SHOWN
    more = [counted(others, "metric")] * (others > 0) + ["the other questions"] * (len(result["questions"]) > 1)
    return Screen(
        _title(result),
        [
            *((found.tone, str(found)) for found in agreement_highlights(result)),
            *(("odd", note) for note in result["notes"]),
        ],
        len(leading),
        lambda rows: _leading(result, leading[:rows]),
        [": ".join(row) for row in listeners.undefined(result)[:2]] if not names else [],
        result["problems"],
        "Spearman's rho with 95% intervals; positive agrees, or favours higher values. "
        f"{legend(result['metrics'][name] for name in leading)}",
        result["signature"],
        [*more, "sample sizes"],
    )


def everything(result: AgreementJson) -> RenderableType:
    heading, rows, notes, cautions = paper.of_agreement(result)
    grid, (ceiling, *metrics) = table(heading[:1], heading[1:]), rows.values()
    grid.add_row(*map(plain, ceiling), style="green")
    for row in metrics:
        grid.add_row(*map(plain, row))
    return Group(
        plain(_title(result), "bold"),
        *(plain(str(found)) for found in agreement_highlights(result)),
        *(plain(caution, "yellow") for caution in cautions),
        grid,
        *section("The best metric for each other question", list(_other_questions(result))),
        *section("Undefined values", [": ".join(row) for row in listeners.undefined(result)]),
        *problems(result["problems"]),
        *(plain(note, "dim") for note in notes),
    )


def _title(result: AgreementJson) -> str:
    return f"{result['study']}: {listeners.headline(result)}"


def _leading(result: AgreementJson, names: Sequence[str]) -> Table:
    rows, has_choices = listeners.rows(result), bool(result["choices"])
    heading = [f"by {level}" for level in LEVELS]
    grid = table(["metric"], heading + ["choices right"] * has_choices)
    ceilings = (listeners.estimate(listeners.ceiling(result, level)) for level in LEVELS)
    grid.add_row("listeners' ceiling", *ceilings, style="green")
    for name in names:
        by_item, by_system, choices = rows[name]
        cells = [listeners.estimate(own["rho"], own["ci"]) for own in (by_item, by_system)]
        cells += [listeners.estimate(choices["share"])] if choices else []
        grid.add_row(label(name, result["metrics"][name], 18 if has_choices else 28), *map(plain, cells))
    return grid


def _other_questions(result: AgreementJson) -> Iterator[str]:
    for question in result["questions"]:
        levels = [level for level in LEVELS if question != result["leading"][level]]
        best = [found for level in levels for found in listeners.ranked(result, level, question)[:1]]
        if best:
            said = (f"{found['metric']} {listeners.estimate(found['rho'])} by {found['level']}" for found in best)
            yield f"{question}: {', '.join(said)}"
