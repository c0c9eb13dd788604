"""From a result's JSON document to its page and its figures."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup

from earmark.analysis.documents import AgreementJson, AuditJson, ComparisonJson, ReportJson, Stored
from earmark.analysis.stage import Stage
from earmark.core.evidence import LEVELS
from earmark.core.saving import ITEM_FOLDER
from earmark.core.text import printable
from earmark.kinds import described
from earmark.output import findings, listeners, wording
from earmark.output.alarms import copied
from earmark.output.changes import changes
from earmark.output.columns import Run, Unusual, address, by_family, human_range, primary_first, whose_range
from earmark.output.estimates import shown
from earmark.output.html import plots
from earmark.output.html.library import ITEMS_A_FILE, SOUND_MB, Library
from earmark.output.html.profile import profile
from earmark.output.html.svg import BAND, BLUE, DARK, GREEN, SYSTEMS, Svg, sheet
from earmark.output.html.table import Table
from earmark.output.wording import shortened

if TYPE_CHECKING:
    import jinja2

_TEMPLATES = Path(__file__).with_name("templates")
_SCATTERS = 12
_FIRST_HEARD = 6
_ITEMS_OFFERED = 3
_WORD = r"\w+"


class Figure(NamedTuple):
    """Panels, and how a file lays them out."""

    panels: Sequence[Svg]
    columns: int
    key: Sequence[tuple[str, str]] = ()


@dataclass
class Page:
    """`parts` gives what the template takes beside the document and the plots.

    library: the items that can be opened, of which `cards` are drawn in the page itself.
    """

    template: str
    document: Stored
    plots: Mapping[str, Figure]
    parts: Callable[[], Mapping[str, object]] = dict
    library: Library | None = None
    cards: Mapping[str, Sequence[Unusual]] = field(default_factory=dict)

    def files(self, sound_mb: float | None) -> Iterator[tuple[str, str]]:
        """The scripts that lie beside a saved page. They are made first, since they settle which sounds it has."""
        if self.library and self.library.stage:
            yield from self.library.files(SOUND_MB if sound_mb is None else sound_mb)

    def html(self, is_saved: bool = False) -> str:
        panels, kind = {name: figure.panels for name, figure in self.plots.items()}, described(self.document["kind"])
        parts = {"doc": self.document, "kind": kind, "cards": self.cards, "numbers": {}, **self.parts(), **panels}
        if self.library:
            first = [card.item["id"] for own in self.cards.values() for card in own]
            parts["numbers"] = self.library.numbers
            parts["library"] = {
                "held": self.library.inline(first, is_saved),
                "folder": ITEM_FOLDER if is_saved else None,
                "itemsAFile": ITEMS_A_FILE,
                "systems": list(self.library.systems),
                "primary": [name for name, metric in self.document["metrics"].items() if metric.get("primary")],
            }
        return _environment().get_template(self.template).render(parts)

    def figures(self) -> dict[str, str]:
        """The plots as standalone SVG, by file name."""
        return {
            f"{name}.svg": sheet(panels, columns, f"{name}: {self.document['signature']}", key)
            for name, (panels, columns, key) in self.plots.items()
            if panels
        }


def of_report(report: ReportJson, stage: Stage | None = None) -> Page:
    run = Run(report)
    columns = list(run.columns.values()) if len(run.items) > 1 else []
    banded, spreads = any(c.human for c in columns), [plots.distribution([(column, BLUE)]) for column in columns]
    table = Table({"": run})
    return Page(
        "evaluation.html",
        report,
        {"profile": Figure(profile(run), 2), "distributions": Figure(spreads, 5, [("human range", BAND)] * banded)},
        lambda: {
            "run": run,
            "banded": banded,
            "table": table,
            "narrow_profile": profile(run, is_narrow=True),
            "whose_range": whose_range(report, run.columns.values()),
        },
        _library(stage, {"": run}, table),
        {"": run.unusual(6)},
    )


def of_comparison(comparison: ComparisonJson, stage: Stage | None = None) -> Page:
    runs = {name: Run(report) for name, report in comparison["systems"].items()}
    colours, metrics = dict(zip(runs, cycle(SYSTEMS))), comparison["metrics"]
    estimates, intervals, spreads, tested = {}, [], [], comparison.get("tested_sets", {})
    for name in primary_first(metrics):
        row = {system: shown(run.report, name, tested.get(system)) for system, run in runs.items()}
        if any(estimate["mean"] is not None for estimate in row.values()):
            estimates[name] = row
            rows = [(system, colours[system], estimate) for system, estimate in row.items()]
            intervals.append(plots.intervals(name, metrics[name], rows, comparison["reference"].get(name)))
        if series := [(run.columns[name], colours[system]) for system, run in runs.items() if name in run.columns]:
            spreads.append(plots.distribution(series))
    banded = any(column.human for run in runs.values() for column in run.columns.values())
    figures = {
        "intervals": Figure(intervals, 4, [("reference", GREEN)] if comparison["reference"] else []),
        "distributions": Figure(spreads, 5, [*colours.items(), *[("human range", BAND)] * banded]),
    }
    tests = {(test["metric"], test["system"]): test for test in comparison["tests"]}
    parts = {"runs": runs, "colours": colours, "estimates": estimates, "tests": tests, "banded": banded}
    parts["whose_range"] = whose_range(comparison, (c for run in runs.values() for c in run.columns.values()))
    table, cards = Table(runs), {name: run.unusual(2) for name, run in runs.items()}
    library = _library(stage, runs, table)
    return Page(
        "comparison.html",
        comparison,
        figures,
        lambda: parts | {"table": table, "changes": changes(comparison)},
        library,
        cards,
    )


def of_audit(audit: AuditJson) -> Page:
    # An audit of 0.1.0 holds the marks of the stored evidence, which its own matrix may contradict.
    rewards = [cell for cell in audit["matrix"] if cell["effect"] == "rewards"]
    audit = audit.copy()
    audit["metrics"] = {
        name: {**declared, "gamed_by": [cell["corruption"] for cell in rewards if cell["metric"] == name]}
        for name, declared in audit["metrics"].items()
    }
    curves, matrix = (
        [plots.dose_curve(test, audit) for test in audit["tests"]],
        [plots.matrix(audit)] if audit["matrix"] else [],
    )
    cells = {(cell["metric"], cell["corruption"]): cell for cell in audit["matrix"]}
    figures = {"dose_curves": Figure(curves, 4), "matrix": Figure(matrix, 1)}
    return Page("audit.html", audit, figures, lambda: {"cells": cells, "audited": {name for name, _ in cells}})


def of_agreement(agreement: AgreementJson, stage: Stage | None = None) -> Page:
    colours = dict(zip(agreement["system_scores"], cycle(SYSTEMS)))
    systems: dict[str, dict[str, Any]] = {system: {} for system in colours}
    names = [item["id"].removeprefix(f"{item['system']}/") for item in agreement["items"]]
    for name, item in zip(names, agreement["items"], strict=True):
        systems[item["system"]][name] = item | {"id": name}
    library = Library(stage, systems, list(dict.fromkeys(names)))
    points: dict[str, list[plots.Point]] = {
        "item": [
            (item, colours[item["system"]], f"{library.numbers[name]}.{list(systems).index(item['system'])}")
            for name, item in zip(names, agreement["items"], strict=True)
        ],
        "system": [(scores, colours[system], "") for system, scores in agreement["system_scores"].items()],
    }
    figures = {}
    for level in LEVELS:
        best = listeners.ranked(agreement, level)[:_SCATTERS]
        panels = [plots.scatter(found, agreement["metrics"][found["metric"]], points[level]) for found in best]
        figures[f"by_{level}"] = Figure(panels, 4, list(colours.items()))
    rhos = {(found["metric"], found["question"], found["level"]): found["rho"] for found in agreement["correlations"]}
    parts = {"listeners": listeners, "levels": LEVELS, "colours": colours, "rhos": rhos}
    return Page("agreement.html", agreement, figures, lambda: parts, library)


def _library(stage: Stage | None, runs: Mapping[str, Run], table: Table) -> Library:
    """Flagged copies come first, since a listener must judge them."""
    systems = {name: {item["id"]: item for item in run.items} for name, run in runs.items()}
    copies = [item for run in runs.values() for item in copied(run.report)]
    wanted = [*table.items[:_FIRST_HEARD], *copies[: len(table.items)], *table.items]
    return Library(stage, systems, list(dict.fromkeys(item["id"] for item in wanted)))


def _prose(text: str) -> Markup:
    """A docstring on one line, with its `code` marked."""
    pieces = printable(" ".join(text.split())).split("`")
    if len(pieces) % 2 == 0:
        pieces = ["`".join(pieces)]
    return Markup().join(Markup("<code>%s</code>") % piece if at % 2 else piece for at, piece in enumerate(pieces))


def _linked(text: str, metrics: Collection[str], places: Mapping[str, str] | None = None) -> Markup:
    """A sentence in which these metrics' names lead to their definitions, and these items' ids open them.

    places: each item's place in the library. If the sentence names none of them, they follow it.
    """
    places = {printable(name): place for name, place in (places or {}).items()}
    item_link = Markup('<a href="#item-{0}" data-item="{0}">{1}</a>')
    metric_link = Markup('<a class="metric" href="{}">{}</a>')
    # An id that is a bare number cannot be told from a count.
    ids = [re.escape(name) for name in sorted(places, key=len, reverse=True) if re.search(r"[^\d.,]", name)]
    pieces = re.split(rf"((?<![\w./-])(?:{'|'.join([*ids, _WORD])})(?![\w/-]|\.\w))", printable(text))
    named = [piece for piece in pieces if piece in places and re.escape(piece) in ids]

    def marked(piece: str) -> str:
        if piece in named:
            return item_link.format(places[piece], piece)
        return metric_link.format(address(piece), piece) if piece in metrics else piece

    others = [] if named else [item_link.format(place, name) for name, place in places.items()]
    return Markup().join(map(marked, pieces)) + (Markup(" Open %s.") % Markup(", ").join(others) if others else "")


def _places(ids: Sequence[str], numbers: Mapping[str, int], system: int = 0) -> dict[str, str]:
    return {name: f"{numbers[name]}.{system}" for name in ids[:_ITEMS_OFFERED] if name in numbers}


def _breakable(name: str) -> Markup:
    return Markup("_<wbr>").join(printable(name).split("_"))


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
        # Control characters and lone surrogates are spelt out, so that any name can be saved as UTF-8.
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"number": wording.number, "span": wording.span, "prose": _prose, "breakable": _breakable}
    environment.globals |= {"words": wording, "findings": findings, "dark": DARK, "human_range": human_range}
    environment.filters |= {"linked": _linked, "places": _places, "shortened": shortened}
    environment.globals |= {"by_family": by_family, "primary_first": primary_first, "address": address, "plots": plots}
    environment.globals["asset"] = lambda name: Markup((_TEMPLATES / name).read_text("utf-8"))
    return environment
