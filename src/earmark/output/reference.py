"""The metric declarations, as a listing, an explanation and the Markdown reference."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Group, RenderableType
from rich.text import Text

from earmark.core import evidence
from earmark.core.metric import BUILT_IN, Metric
from earmark.core.option import HUMAN
from earmark.output import terminal
from earmark.output.listeners import estimate
from earmark.output.wording import first_sentence, role

_SCOPES = {"item": "each item", "pair": "each item and its reference", "set": "the whole set"}


def listing(metrics: Sequence[Metric]) -> RenderableType:
    tables = []
    for kind, group in groupby(metrics, key=lambda metric: metric.kind):
        declared = {metric.name: metric.describe() for metric in group}
        cells = {name: [entry["scope"], first_sentence(entry["definition"])] for name, entry in declared.items()}
        tables.append(terminal.by_family(terminal.table([kind, "scope", "what it measures"]), declared, cells))
    return Group(*(part for table in tables for part in (table, Text())), Text("`earmark metrics NAME` explains one."))


def explanation(metric: Metric) -> RenderableType:
    facts = [terminal.plain(f"{label}: {value}") for label, value in _facts(metric)]
    heading = terminal.plain(f"{metric.name} ({metric.kind}, {metric.family})", "bold")
    return Group(heading, *map(terminal.plain, _paragraphs(metric)), Text(), *facts, Text())


def markdown(metrics: Sequence[Metric]) -> str:
    lines = [
        "# Metric reference",
        "",
        "Generated from the metrics' declarations by `earmark metrics --markdown`.",
    ]
    for (kind, family), group in groupby(metrics, key=lambda metric: (metric.kind, metric.family)):
        lines += ["", f"## {kind}: {family}"]
        for metric in group:
            lines += ["", f"### `{metric.name}`", "", " ".join(_paragraphs(metric)), ""]
            lines += [f"- {label}: {value}" for label, value in _facts(metric)]
    return "\n".join(lines) + "\n"


def _paragraphs(metric: Metric) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in metric.definition.split("\n\n")]


def _facts(metric: Metric) -> Iterator[tuple[str, str]]:
    yield "Role", role(metric.describe())
    yield "Computed on", _SCOPES[metric.scope]
    if metric.on_request:
        yield "Runs", f"when asked for, as with `--only {metric.family}`"
    low, high = (None if bound is None else f"{bound:.4g}" for bound in metric.bounds)
    limits = f"{low} to {high}" if low and high else f"{low} or more" if low else f"at most {high}" if high else "any"
    yield "Range", limits + (f" ({metric.unit})" if metric.unit else "")
    if metric.unnoticed:
        yield "Negligible", f"a difference under {metric.unnoticed:g}, which a change that nobody notices can cause"
    if metric.is_misled:
        yield "Ranks no systems", "it also moves with how a file is written"
    declared = (option for step in (metric, metric.per_item) for option in step.options)
    if options := dict.fromkeys(option.name for option in declared if option != HUMAN):
        yield "Settings", ", ".join(f"`--{name.replace('_', '-')}`" for name in options)
    if metric.evidence:
        yield "Evidence level", metric.evidence
    for effect, label in evidence.EFFECTS.items():
        if effect in metric.findings:
            yield label, ", ".join(metric.findings[effect])
    audit = evidence.stored(metric.kind, metric.name) if metric.findings else None
    yield "Audit", f"{audit['corpus']['songs']} songs ({audit['corpus']['name']})" if audit else "none"
    for name, study in studies_of(metric).items():
        said = [_followed(study, level, found) for level, found in study["metrics"][metric.name].items()]
        yield "Listeners", name + f" ({study['credit']})" * bool(study["credit"]) + f": Spearman {'; '.join(said)}"
    if metric.source:
        yield "Source", metric.source


def studies_of(metric: Metric) -> dict[str, evidence.Study]:
    """The listening tests of a built-in metric, each with that metric's results alone."""
    return {
        name: {**study, "metrics": {metric.name: study["metrics"][metric.name]}}
        for name, study in evidence.studies(metric.kind).items()
        if metric.version == BUILT_IN and metric.name in study["metrics"]
    }


def _followed(study: evidence.Study, level: evidence.Level, found: evidence.Followed) -> str:
    size, ceiling = study["sizes"][level], study["ceilings"][level]
    count = f"{found['n']} of {size}" if found["n"] < size else size
    said = f"{estimate(found['rho'], found['ci'])} with {study['questions'][level]} over {count} {level}s"
    return said if ceiling is None else f"{said} (ceiling {estimate(ceiling)})"
