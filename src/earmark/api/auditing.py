"""`earmark.audit`."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from earmark.analysis.audit import Table, judge
from earmark.analysis.audit_sets import set_table
from earmark.api.calibration import fit_corpus
from earmark.api.document import Document
from earmark.api.options import resolve
from earmark.core.corruption import CONTROLS, CORRUPTIONS, Corruption
from earmark.core.errors import UsageError
from earmark.core.metric import option_names
from earmark.core.sample import Shelf
from earmark.core.settings import names_in, unknown
from earmark.core.threads import one_blas_thread
from earmark.kinds import load_corruptions
from earmark.run.inputs import Inputs, gather
from earmark.run.jobs import Job
from earmark.run.plan import Plan, make_plan
from earmark.run.results import problem_list, song_of
from earmark.run.sources import Problem
from earmark.run.variants import Audited, Design, audit_job, generator

if TYPE_CHECKING:
    from rich.console import RenderableType


@dataclass(repr=False)
class Audit(Document):
    """Its fields are the keys of the JSON document, which docs/audit.md describes."""

    signature: str
    kind: str
    corpus: dict[str, Any]
    level: float
    tests: list[dict[str, Any]]
    controls: list[dict[str, Any]]
    matrix: list[dict[str, Any]]
    corruptions: dict[str, dict[str, Any]]
    metrics: dict[str, dict[str, Any]]
    not_audited: dict[str, str]
    excluded: list[dict[str, Any]]
    problems: list[dict[str, str]]

    def __rich__(self) -> "RenderableType":
        from earmark.output.terminal_audit import audit

        return audit(self.to_dict())

    def _rows(self) -> list[dict[str, Any]]:
        shown = ("corruption", "metric", "declared", "songs", "dose_rho", "contrast", "effect", "verdict", "reason")
        return [{key: cell[key] for key in shown} for cell in self.matrix]


def audit(
    corpus: Any,
    *,
    only: str | Iterable[str] | None = None,
    corruptions: str | Iterable[str] | None = None,
    songs: int | None = None,
    name: str | None = None,
    replicates: int = 5,
    seed: int = 0,
    kind: str | None = None,
    manifest: str | os.PathLike[str] | None = None,
    song_pattern: str | None = None,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Audit:
    """Corrupt human work at growing doses, and find which metrics detect, ignore or reward each fault.

    corruptions: the faults to try; by default all.
    songs: how many songs to audit; by default 80. Metrics that need a calibration get one from the
        other songs, so then at most half of a small corpus is audited.
    name: what to call the corpus; by default, its folder.
    replicates: how often each random fault is drawn.

    The other arguments are as for `evaluate`.
    """
    if replicates < 1 or seed < 0 or (songs is not None and songs < 1):
        raise UsageError("songs and replicates must be at least 1, and the seed at least 0")
    settings, runner = resolve(options)
    inputs = gather(corpus, kind=kind, manifest=manifest, song_pattern=song_pattern)
    given = inputs.given(settings) | {"ref", "pairs", "reference set", "sets"}
    faults, plan = _chosen(inputs.kind.name, corruptions), make_plan(inputs.kind, settings, only, given)

    _check_names(plan, faults)

    users = [*(metric.options for metric in plan.runnable), *(option_names(fault.function) for fault in faults)]
    fits = settings.calibration is None and any("calibration" in names for names in users)
    audited_jobs, other_jobs = _split(inputs, songs, fits, seed)
    about: dict[str, Any] = {"name": name or inputs.name, "calibration": None}
    if fits:
        try:
            fitted = fit_corpus(inputs.kind, other_jobs, [], settings, runner, about["name"])
        except UsageError:
            about["calibration"] = "the built-in one, since the corpus is too small to fit one"
            audited_jobs = _split(inputs, songs, False, seed)[0]
        else:
            plan = make_plan(inputs.kind, replace(settings, calibration=fitted), only, given)
            about["calibration"] = f"fitted on {fitted.corpus['songs']} other songs"
            inputs.problems += [Problem(**problem) for problem in fitted.problems]
    design = Design(plan, faults, tuple(CONTROLS[plan.kind.name].values()), replicates, seed)

    results: list[tuple[str, Audited]] = []
    shelf, shelved = Shelf(), defaultdict(list)
    work, also = partial(audit_job, design), (*faults, *design.controls, replicates, seed)
    for job, outcome in runner.run(work, plan, audited_jobs, "Auditing", scorings=150, also=also):
        inputs.problems += outcome.problems
        for item in outcome.results:
            results.append((song_of(job, plan.kind), item))
            while item.statistics:
                key, array = item.statistics.popitem()
                shelved[key].append((item.id, results[-1][0], shelf.put(array)))
    if not results:
        raise UsageError(
            "nothing could be read" + "".join(f": {': '.join(problem)}" for problem in inputs.problems[:1])
        )
    results.sort(key=lambda result: result[1].id)

    with one_blas_thread():
        item_songs = [song for song, _ in results]
        by_item = Table(
            np.stack([item.values for _, item in results]), item_songs, [m for m in plan.metrics if m.scope != "set"]
        )
        tables = [_defined(table) for table in (by_item, set_table(design, shelf, shelved, sorted(set(item_songs))))]
        judged = judge(
            design, [table for table in tables if table.metrics], {name for _, item in results for name in item.crashed}
        )
    covered = {metric.name for table in tables for metric in table.metrics}
    if not covered:
        raise UsageError("no chosen metric has a value on this corpus; `earmark eval` gives the reasons")
    excluded = sum((item.excluded for _, item in results), Counter())
    about |= {
        "songs": len(set(item_songs)),
        "items": len(results),
        "evaluations": sum(item.evaluations for _, item in results),
    }
    result = Audit(
        signature=f"{plan.signature}|seed:{seed}|replicates:{replicates}",
        kind=plan.kind.name,
        corpus=about,
        corruptions={
            f.name: {"doses": list(f.doses), "control": f.control, "definition": f.definition} for f in faults
        },
        metrics={metric.name: metric.describe() for metric in plan.metrics if metric.name in covered},
        not_audited={
            m.name: plan.unavailable.get(m.name, "it has no value on this corpus")
            for m in plan.metrics
            if m.name not in covered
        },
        excluded=[
            {"name": name, "reason": reason, "variants": count} for (name, reason), count in sorted(excluded.items())
        ],
        problems=problem_list(inputs.problems),
        **judged,
    )
    if out is not None:
        result.save(out)
    return result


def _chosen(kind: str, names: str | Iterable[str] | None) -> tuple[Corruption, ...]:
    load_corruptions(kind)
    known = CORRUPTIONS[kind]
    wanted = set(known) if names is None else names_in(names)
    if strangers := sorted(wanted - known.keys()):
        raise UsageError(unknown(f"{kind} corruption", strangers[0], known) + f" (choose from {', '.join(known)})")
    return tuple(fault for name, fault in known.items() if name in wanted)


def _check_names(plan: Plan, faults: Sequence[Corruption]) -> None:
    """A misspelt name in a declaration would silently drop a test."""
    kind = plan.kind.name
    named = [(m.name, "corruption", name, CORRUPTIONS[kind].keys()) for m in plan.metrics for name in m.catches]
    controls = [
        *((m.name, name) for m in plan.metrics for name in m.varies_with),
        *((f.name, f.control) for f in faults),
    ]
    for owner, what, name, known in [
        *named,
        *((owner, "control", name, CONTROLS[kind].keys()) for owner, name in controls),
    ]:
        if name not in known:
            raise UsageError(f"{owner} names an {unknown(what, name, known)}")


def _split(inputs: Inputs, count: int | None, fits: bool, seed: int) -> tuple[list[Job], list[Job]]:
    """The jobs of the songs to audit, and the rest."""
    songs = sorted({song_of(job, inputs.kind) for job in inputs.jobs}, key=lambda song: generator(seed, song).random())
    held_out = set(songs[: count or min(80, -(-len(songs) // 2) if fits else len(songs))])
    return (
        [job for job in inputs.jobs if song_of(job, inputs.kind) in held_out],
        [job for job in inputs.jobs if song_of(job, inputs.kind) not in held_out],
    )


def _defined(table: Table) -> Table:
    """The table without the metrics that no intact item has."""
    kept = np.flatnonzero(~np.isnan(table.values[:, 0]).all(axis=0)).tolist()
    return Table(table.values[..., kept], table.songs, [table.metrics[column] for column in kept])
