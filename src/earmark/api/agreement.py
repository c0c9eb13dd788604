"""`earmark.agreement`."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark.analysis.agreement import judge
from earmark.analysis.evaluation import Evaluation, System
from earmark.analysis.stage import Stage
from earmark.api.options import resolved
from earmark.api.results import Agreement
from earmark.core.errors import UsageError
from earmark.core.evidence import Level
from earmark.core.metric import Metric
from earmark.core.option import names_in, unknown
from earmark.core.saving import check_folder
from earmark.core.scores import Problem, Scores
from earmark.inputs.gathering import Gathered, gather
from earmark.inputs.ratings import read_ratings
from earmark.inputs.study import Heard, Names, below, systems_in
from earmark.kinds import metrics as declared_metrics
from earmark.run.collecting import score_each
from earmark.run.plan import Plan, select


def agreement(
    folder: str | os.PathLike[str] | Mapping[str, Any],
    ratings: str | os.PathLike[str],
    ref: Any = None,
    *,
    by_item: str | None = None,
    by_system: str | None = None,
    name: str | None = None,
    only: str | Iterable[str] | None = None,
    kind: str | None = None,
    manifest: str | os.PathLike[str] | None = None,
    controls: Any = None,
    ref_stats: str | os.PathLike[str] | None = None,
    unpaired: bool = False,
    song_pattern: str | None = None,
    sample_pattern: str | None = None,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Agreement:
    """Find how well each metric follows a listening test.

    folder: what the listeners heard, with a subfolder for each system; or a mapping, as for `compare`.
    ratings: a CSV or JSON file with a row for each rating, or for each choice between two files.
    by_item, by_system: the question that leads the tables, the plots and the evidence. By default, it is the first.
    name: what to call the study; by default, its folder.

    The other arguments are as for `evaluate`. Only the files that were judged are scored.
    """
    if not isinstance(folder, str | os.PathLike | Mapping) or not folder:
        raise UsageError("give a folder with a subfolder for each system, or a mapping from the systems' names")
    if out is not None:
        check_folder(out)
    only = None if only is None else names_in(only)
    with resolved(options) as (given, runner):
        named = folder if isinstance(folder, Mapping) else systems_in(folder, kind)
        found = gather(
            named.values(),
            ref,
            kind=kind,
            manifest=manifest,
            ref_stats=ref_stats,
            controls=controls,
            song_pattern=song_pattern,
            sample_pattern=sample_pattern,
            unpaired=unpaired,
        )
        everything = dict(zip(map(str, named), found, strict=True))
        answers = read_ratings(ratings, Names(everything), found[0].kind.group)
        leading = _leading(answers.answers, by_item, by_system)
        files = {item._replace(group="") for item in answers.heard}
        judged = {
            system: replace(own, jobs=jobs)
            for system, own in everything.items()
            if (jobs := [job for job in own.jobs if Heard(system, job.source.name) in files])
        }
        evaluation = Evaluation.start(list(judged.values()), given, only, runner, None)
        plan = evaluation.plan
        jobs_of_each, keeps_scenes = [own.jobs for own in judged.values()], runner.keeps_scenes(out, only)
        scores = dict(zip(judged, score_each(plan, jobs_of_each, runner, keeps_scenes=keeps_scenes), strict=True))
        answers.problems.extend(_problems(everything, scores, files, manifest))
        document = judge(
            evaluation.matched_to(System(own, {}) for own in scores.values()),
            plan.metrics if only is None else _asked_for(plan, only),
            scores,
            {Heard(system, job.source.name): job.song for system, own in judged.items() for job in own.jobs},
            answers,
            name=name or ("study" if isinstance(folder, Mapping) else Path(folder).expanduser().resolve().name),
            leading=leading,
            may_pair=not unpaired,
        )
    document["names"] = evaluation.names()
    result = Agreement(document, Stage(evaluation, {name: (judged[name], scores[name]) for name in judged}))
    if out is not None:
        result.save(out)
    return result


def _asked_for(plan: Plan, only: str | Iterable[str]) -> list[Metric]:
    """A plan for several systems also holds the metrics that a comparison's verdicts would rest on."""
    chosen = {metric.name for metric in select(plan.kind.name, declared_metrics(plan.kind.name), only)[0]}
    return [metric for metric in plan.metrics if metric.name in chosen]


def _leading(questions: Collection[str], by_item: str | None, by_system: str | None) -> dict[Level, str]:
    """A question that is named for one level only leads the other too."""
    for asked in (by_item, by_system):
        if asked is not None and asked not in questions:
            raise UsageError(f"{unknown('question', asked, questions)} (choose from {', '.join(questions)})")
    first = by_item or by_system or next(iter(questions))
    return {"item": first, "system": by_system or first}


def _problems(
    systems: Mapping[str, Gathered],
    scores: Mapping[str, Scores],
    judged: Collection[Heard],
    manifest: str | os.PathLike[str] | None,
) -> Iterator[Problem]:
    manifest_name, by_line = manifest and Path(manifest).name, defaultdict(list)
    for system, found in systems.items():
        for problem in (problem for problem in found.problems if problem.path == manifest_name):
            by_line[problem.message.partition(":")[0]].append(problem)
        own = {job.source.name for job in found.jobs}
        # A listening test takes a few songs, so a reference that it leaves out is no fault.
        unused = {failure.key.source for failure in found.absent}
        problems = [
            problem for problem in found.problems if problem.path not in unused and problem.path != manifest_name
        ]
        problems += scores[system].problems if system in scores else ()
        problems += [Problem(name, "it has no ratings") for name in own if Heard(system, name) not in judged]
        yield from (Problem(below(system, path) if path in own else path, message) for path, message in problems)
    # A manifest's row is at fault only if no system can use it. The one whose file it names has the telling message.
    yield from (min(faults, key=faults.count) for faults in by_line.values() if len(faults) == len(systems))
