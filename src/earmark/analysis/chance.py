"""What a system scores against the wrong reference or prompt, and whether it does any better with the right one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from earmark.core.arrays import Array
from earmark.core.metric import Metric, oriented
from earmark.core.scores import Scores
from earmark.inputs.jobs import Job
from earmark.run.collecting import score_each
from earmark.run.plan import Plan
from earmark.run.runner import Runner

PAIRINGS = 24
_FEWEST = 5
_NEAR_A_KNOWN_CHANCE = 0.05
_NO_GAIN = 0.01
"""Of a metric's range."""


class Chance(NamedTuple):
    """`reached` says that the system does no better. It is None without a direction, or with too few items to tell."""

    value: float
    reached: bool | None


def chances(plan: Plan, systems: Sequence[tuple[Sequence[Job], Scores]], runner: Runner) -> list[dict[str, Chance]]:
    swaps = [list(_swaps(jobs)) for jobs, _ in systems]
    paired = [m for m in plan.runnable if m.scope != "set" and m.chance is None]
    asking = tuple(m for m in paired if any(_differ(m, *swap) for own in swaps for swap in own))
    wrong_jobs = [[_with_inputs_of(*swap) for swap in own] if asking else [] for own in swaps]
    wrong = score_each(replace(plan, metrics=asking, extra=()), wrong_jobs, runner, "Finding chance", recipe="chance")
    return [_chances(plan, scores, wrong[at], swaps[at]) for at, (_, scores) in enumerate(systems)]


def _with_inputs_of(job: Job, donor: Job) -> Job:
    return job._replace(partners=donor.partners, details=donor.details)


def _chances(plan: Plan, scores: Scores, wrong: Scores, swaps: Sequence[tuple[Job, Job]]) -> dict[str, Chance]:
    found = {}
    for metric in (metric for metric in plan.runnable if metric.scope != "set"):
        right = _known(scores.column(metric.name))
        if metric.chance is not None and len(right):
            found[metric.name] = _judged(metric, right, np.array([metric.chance]))
        elif metric.name in wrong.names and len(right):
            changed = {job.source.name for job, donor in swaps if _differ(metric, job, donor)}
            if len(values := _known(wrong.column(metric.name)[[key.source in changed for key in wrong.keys]])):
                found[metric.name] = _judged(metric, right, values)
    return found


def _swaps(jobs: Sequence[Job]) -> Iterator[tuple[Job, Job]]:
    """One job from each of some songs, with the job of the next song, whose inputs it gets."""
    by_song = {job.song: job for job in sorted(jobs, key=lambda job: job.id) if job.partners or job.details}
    if len(songs := sorted(by_song)) > 1:
        chosen = [by_song[songs[at]] for at in np.random.default_rng(0).permutation(len(songs))[:PAIRINGS]]
        yield from zip(chosen, [*chosen[1:], chosen[0]], strict=True)


def _differ(metric: Metric, job: Job, donor: Job) -> bool:
    """One reference or one prompt for all makes no pairing wrong."""
    return any(
        [source.name for source in job.sources_of(entry)] != [source.name for source in donor.sources_of(entry)]
        or job.details.get(entry.name) != donor.details.get(entry.name)
        for entry in metric.inputs
    )


def _known(values: Array) -> Array:
    return values[~np.isnan(values)]


def _judged(metric: Metric, right: Array, wrong: Array) -> Chance:
    """A system is at chance unless its gain is clear, or large beside the spread of the values."""
    if not metric.direction or len(right) < _FEWEST or (metric.chance is None and len(wrong) < _FEWEST):
        return Chance(float(wrong.mean()), None)
    variance = right.var(ddof=1) / len(right)
    if metric.chance is None:
        margin = min(
            2.75 * np.sqrt(variance + wrong.var(ddof=1) / len(wrong)), 1.25 * max(wrong.std(ddof=1), right.std(ddof=1))
        )
    else:
        margin = _NEAR_A_KNOWN_CHANCE + min(2 * np.sqrt(variance), 3 * _NEAR_A_KNOWN_CHANCE)
    gain = oriented(right, metric.direction).mean() - oriented(wrong, metric.direction).mean()
    return Chance(float(wrong.mean()), bool(gain <= max(margin, _NO_GAIN * metric.extent)))
