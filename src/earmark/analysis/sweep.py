"""The checkpoints of one run, as one document."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import median

from earmark.analysis import onsets
from earmark.analysis.contest import are_paired, typical_length
from earmark.analysis.curves import Curve, set_curves
from earmark.analysis.documents import (
    SCHEMA,
    Estimate,
    OnsetJson,
    ReportJson,
    StepJson,
    SweepJson,
    failed_share,
    is_at_chance,
)
from earmark.analysis.evaluation import Evaluation, System
from earmark.analysis.memo import Memo, digest_of
from earmark.analysis.onsets import Tally
from earmark.analysis.selection import Entrant, Selection, for_judging
from earmark.analysis.variety import variety
from earmark.core.metric import Metric
from earmark.core.scores import Failure, Scores
from earmark.inputs.checkpoints import Checkpoint
from earmark.run.plan import Plan

_MORE_COPIES = 0.1


def sweep_steps(
    evaluation: Evaluation,
    checkpoints: Sequence[Checkpoint],
    systems: Sequence[System],
    *,
    chosen: Collection[str] | None,
    may_pair: bool,
    training_stamp: str | None,
    findings_of: Callable[[ReportJson], list[str]],
) -> SweepJson:
    """chosen: the metrics to judge, in place of the primary ones.

    training_stamp: stands for the training set's content, or is None if that is not known.
    """
    plan, reference, memo = evaluation.plan, evaluation.reference, Memo.of(evaluation)
    tables, digests = [system.scores for system in systems], [digest_of(system.scores) for system in systems]
    is_known = evaluation.training is None or training_stamp is not None
    reports = [
        memo.recall(
            [digest, system.chances, training_stamp] if is_known else None,
            partial(_step_report, evaluation, system, findings_of),
        )
        for system, digest in zip(systems, digests, strict=True)
    ]
    fullest = max(tables, key=len)
    paired = may_pair and all(are_paired(fullest, scores) for scores in tables if scores)

    lost = _lost(tables)
    failure_causes, failing = _failing(tables, lost)
    sets = set_curves(plan, [*zip(tables, digests, strict=True)], reference, paired=paired, failing=failing, memo=memo)
    varied, human_variety = variety(plan, tables, reference, paired)
    at_chance = [report["at_chance"] for report in reports]
    collapsed = onsets.variety_lost(varied, human_variety, sets, at_chance) | failure_causes
    copying, copies_more = _copying(tables, reports)
    barred = (
        dict.fromkeys(copies_more, "it copies more than the other steps")
        | dict.fromkeys(failing, "it fails on many items")
        | dict.fromkeys(collapsed, "it has collapsed")
        | dict.fromkeys(copying, "it copies the training set")
    )

    judging = for_judging(plan, _judged(plan, chosen))
    entrants = [
        Entrant(name, step, _columns(scores, judging.names), at_chance[at], barred.get(at, ""), len(lost[at]))
        for at, ((name, step, _), scores) in enumerate(zip(checkpoints, tables, strict=True))
    ]
    return {
        "schema": SCHEMA,
        "signature": plan.signature,
        "kind": plan.kind.name,
        "names": evaluation.names(),
        "findings": [],
        "steps": [checkpoint.step for checkpoint in checkpoints],
        "best": Selection(judging, entrants, sets, paired, typical_length(reference) if reference else None).best(),
        "collapse": _onset(collapsed, checkpoints),
        "copying": _onset(copying, checkpoints),
        "curves": {metric.name: _estimates(metric, reports, sets) for metric in plan.runnable},
        "variety": [varied.points[at].value if at in varied.points else None for at in range(len(tables))],
        "reference": evaluation.reference_summary,
        "metrics": {metric.name: metric.describe() for metric in plan.metrics},
        "systems": {checkpoint.name: report for checkpoint, report in zip(checkpoints, reports, strict=True)},
    }


def _step_report(evaluation: Evaluation, system: System, findings_of: Callable[[ReportJson], list[str]]) -> StepJson:
    report = evaluation.report(system)
    for sample in system.scores.samples.values():
        sample.features.clear()
    return {
        "size": len(report["items"]),
        "findings": findings_of(report),
        "failures": report["failures"],
        "failed_share": failed_share(report),
        "copied": [item["id"] for item in report["items"] if "copy" in item and item["copy"]["flagged"]],
        "at_chance": is_at_chance(report),
        "length": report["length"],
        "summary": report["summary"],
        "sets": report["sets"],
        "sets_missing": report["sets_missing"],
        "copying": report["copying"],
        "by_group": report["by_group"],
        "problems": report["problems"],
    }


def _lost(tables: Sequence[Scores]) -> list[list[Failure]]:
    """What each step has no row of. A name that is missing from every step was never asked for."""
    missing = [{key.id for key, cause in scores.failures if cause == "missing"} for scores in tables]
    never = set.intersection(*missing)
    return [[failure for failure in scores.failures if failure.key.id not in never] for scores in tables]


def _failing(tables: Sequence[Scores], lost: Sequence[Sequence[Failure]]) -> tuple[dict[int, str], set[int]]:
    """The cause for each step that fails clearly more than earlier ones; and the steps that fail on many items.

    The second are the first, with any that fail on most items, unless every step does.
    """
    failures = [
        [*(Failure(key, flaw.cause) for key, flaw in zip(scores.keys, scores.flaws, strict=True) if flaw), *absent]
        for scores, absent in zip(tables, lost, strict=True)
    ]
    tallies = [
        Tally.of([key for key, _ in failed], [*scores.keys, *(key for key, _ in absent)])
        for scores, failed, absent in zip(tables, failures, lost, strict=True)
    ]
    causes = {}
    for at in onsets.more_spoilt(tallies):
        (cause, count), *others = Counter(cause for _, cause in failures[at]).most_common()
        causes[at] = f"{count:,} of {tallies[at].items:,} items are {cause}"
        if others:
            causes[at] += ", and more fail otherwise"
    mostly = onsets.mostly_spoilt(tallies)
    return causes, {*causes, *(mostly if len(mostly) < len(tables) else ())}


def _copying(tables: Sequence[Scores], reports: Sequence[StepJson]) -> tuple[dict[int, str], list[int]]:
    """The steps that copy, with how much; and those that copy enough more than the others for it to pay."""
    tallies = [
        Tally.of([key for key in scores.keys if key.id in copied], scores.keys)
        for scores, copied in zip(tables, (set(report["copied"]) for report in reports), strict=True)
    ]
    found = sorted({*onsets.more_spoilt(tallies), *onsets.mostly_spoilt(tallies)})
    usual = median([tally.share for at, tally in enumerate(tallies) if at not in found] or [0.0])
    return (
        {at: f"{tallies[at].spoilt:,} of {tallies[at].items:,} items may copy the training set" for at in found},
        [at for at, tally in enumerate(tallies) if tally.share > usual + _MORE_COPIES],
    )


def _onset(causes: Mapping[int, str], checkpoints: Sequence[Checkpoint]) -> OnsetJson | None:
    if not causes:
        return None
    first = onsets.beginning(list(causes), len(checkpoints))
    name, step, _ = checkpoints[first]
    return {
        "step": step,
        "system": name,
        "cause": causes[first],
        "steps": [checkpoints[at].step for at in sorted(causes)],
    }


def _judged(plan: Plan, chosen: Collection[str] | None) -> list[str]:
    if chosen is not None:
        return [metric.name for metric in plan.runnable if metric.name in chosen]
    primary = [metric.name for metric in plan.runnable if metric.primary]
    return primary or [metric.name for metric in plan.runnable if metric.role == "directional"]


def _columns(scores: Scores, names: Sequence[str]) -> Scores:
    return replace(scores, names=names, values=scores.values[:, [scores.names.index(name) for name in names]])


def _estimates(metric: Metric, reports: Sequence[StepJson], sets: Mapping[str, Curve]) -> list[Estimate]:
    if metric.scope == "set":
        points, none = sets[metric.name].points, Estimate(mean=None, ci=None, n=0)
        return [points[at].estimate(metric) if at in points else none.copy() for at in range(len(reports))]
    entries = (report["summary"][metric.name] for report in reports)
    shown = (entry.get("size", entry) for entry in entries)
    return [{"mean": entry["mean"], "ci": entry["ci"], "n": entry["n"]} for entry in shown]
