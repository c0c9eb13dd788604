"""The outcomes of a run, gathered in an order that does not depend on how it ran."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from earmark.core.kind import Kind
from earmark.core.sample import Sample, Shelf, Stored
from earmark.run.jobs import Job
from earmark.run.plan import Plan
from earmark.run.runner import Runner
from earmark.run.score import score_job
from earmark.run.sources import Problem
from earmark.run.variants import Audited, Design, audit_job


@dataclass
class Results:
    """
    items: as a report holds them, sorted by id.
    samples: each statistic's arrays. `lacking` counts the reasons of the items that have none.
    failed: the files that gave no item.
    """

    items: list[dict[str, Any]] = field(default_factory=list)
    samples: dict[str, Sample] = field(default_factory=dict)
    lacking: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    problems: list[Problem] = field(default_factory=list)
    failed: int = 0


def score_all(plan: Plan, jobs: Sequence[Job], runner: Runner, label: str = "Scoring") -> Results:
    results, shelf = Results(), Shelf()
    shelved: dict[str, list[tuple[str, str, Stored]]] = {name: [] for name in plan.statistics}
    for job, outcome in runner.run(partial(score_job, plan), plan, jobs, label):
        results.problems += outcome.problems
        results.failed += bool(outcome.problems and not outcome.results)
        song = song_of(job, plan.kind)
        for scored in outcome.results:
            for name, entries in shelved.items():
                if name in scored.statistics:
                    entries.append((scored.id, song, shelf.put(scored.statistics[name])))
                else:
                    results.lacking[name][scored.missing[name]] += 1
            item: dict[str, Any] = {"id": scored.id}
            item |= {"song": song} if song != scored.id else {}
            item |= {"course": scored.group} if scored.group else {}
            item |= {"notes": scored.notes} if scored.notes else {}
            missing = {name: reason for name, reason in scored.missing.items() if name in scored.values}
            results.items.append(item | {"values": scored.values, "missing": missing})
    results.items.sort(key=lambda item: _natural_order(item["id"]))
    results.samples = {name: Sample.of(entries, shelf) for name, entries in shelved.items()}
    return results


@dataclass
class Variants:
    """An audit's items, sorted by id, with their songs. `shelved` has their arrays by condition and statistic."""

    items: list[Audited]
    songs: list[str]
    shelf: Shelf
    shelved: dict[tuple[int, str], list[tuple[str, str, Stored]]]
    problems: list[Problem]


def audit_all(design: Design, jobs: Sequence[Job], runner: Runner) -> Variants:
    variants, songs = Variants([], [], Shelf(), defaultdict(list), []), {}
    also = (*design.corruptions, *design.controls, design.replicates, design.seed)
    for job, outcome in runner.run(partial(audit_job, design), design.plan, jobs, "Auditing", scorings=150, also=also):
        variants.problems += outcome.problems
        variants.items += outcome.results
        for item in outcome.results:
            songs[item.id] = song_of(job, design.plan.kind)
            while item.statistics:
                key, array = item.statistics.popitem()
                variants.shelved[key].append((item.id, songs[item.id], variants.shelf.put(array)))
    variants.items.sort(key=lambda item: item.id)
    variants.songs = [songs[item.id] for item in variants.items]
    return variants


def _natural_order(item_id: str) -> tuple[str, str]:
    """Numbers sort by size, so the items of a list keep their order."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), item_id), item_id


def song_of(job: Job, kind: Kind) -> str:
    return job.details.get("song") or kind.song_of(job.source.stem)


def problem_list(problems: Sequence[Problem]) -> list[dict[str, str]]:
    """Problems as a report holds them."""
    return [problem._asdict() for problem in sorted(set(problems))]
