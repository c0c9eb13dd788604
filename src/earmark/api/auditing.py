"""`earmark.audit`."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from earmark.analysis.audit import judge
from earmark.api.calibration import fit_corpus
from earmark.api.options import resolved
from earmark.api.results import Audit
from earmark.core.corruption import IDENTITY, Control, Corruption
from earmark.core.errors import UsageError
from earmark.core.option import CALIBRATION, HUMAN, names_in, unknown
from earmark.core.registry import DECLARED
from earmark.core.saving import check_folder
from earmark.core.scores import Problem
from earmark.inputs.gathering import REFERENCE, REFERENCE_SET, SETS, gather
from earmark.inputs.jobs import Job
from earmark.run.parts import check_parts
from earmark.run.plan import Plan, make_plan
from earmark.run.settling import settle
from earmark.run.variants import Design, audit_all, generator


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
    if out is not None:
        check_folder(out)
    with resolved(options) as (given, runner):
        (found,) = gather([corpus], kind=kind, manifest=manifest, song_pattern=song_pattern)
        settings, name = settle(found.kind, given), name or found.name
        check_parts([found], settings)
        partners = [entry.name for entry in found.kind.inputs if entry.may_be_partner]
        offers = found.given(settings) | {REFERENCE, REFERENCE_SET, SETS, *partners}
        plan = make_plan(found.kind, settings, only, offers)
        with_human = make_plan(found.kind, settings, only, {*offers, HUMAN.name})
        faults, controls = _faults_and_controls(plan, corruptions)

        jobs, calibration = _split(found.jobs, songs, False, seed)[0], None
        is_needed = with_human.lacks_human or any(CALIBRATION in step.options for step in (*plan.runnable, *faults))
        if given.get("calibration") is None and is_needed:
            held_out, others = _split(found.jobs, songs, True, seed)
            try:
                fitted = fit_corpus(found.kind, others, [], settings, runner, name)
            except UsageError as error:
                used = "the built-in one" if settings.calibration else "none"
                calibration = f"{used}, since none can be fitted on the other songs ({error})"
            else:
                jobs, plan = held_out, make_plan(found.kind, settings.changed(calibration=fitted), only, offers)
                calibration = f"fitted on {fitted.corpus['songs']} other songs"
                found.problems += [Problem(**problem) for problem in fitted.problems]
        design = Design(plan, faults, controls, replicates, seed)
        variants = audit_all(design, jobs, runner)
        variants.problems += found.problems
        result = Audit(judge(design, variants, name, calibration))
    if out is not None:
        result.save(out)
    return result


def _faults_and_controls(
    plan: Plan, names: str | Iterable[str] | None
) -> tuple[Sequence[Corruption], Sequence[Control]]:
    plan.kind.declare_faults()
    declared = DECLARED[plan.kind.name]
    known, controls = declared.corruptions, {IDENTITY.name: IDENTITY} | declared.controls
    wanted = set(known) if names is None else names_in(names)
    if strangers := sorted(wanted - known.keys()):
        raise UsageError(
            unknown(f"{plan.kind.name} corruption", strangers[0], known) + f" (choose from {', '.join(known)})"
        )
    faults = [fault for name, fault in known.items() if name in wanted]
    # A misspelt name in a declaration would silently drop a test.
    named = [(m.name, "corruption", name, set(known)) for m in plan.metrics for name in m.catches]
    named += [(m.name, "control", name, set(controls)) for m in plan.metrics for name in m.varies_with]
    named += [(fault.name, "control", fault.control, set(controls)) for fault in faults]
    for owner, what, name, names_known in named:
        if name not in names_known:
            raise UsageError(f"{owner} names an {unknown(what, name, names_known)}")
    return faults, list(controls.values())


def _split(jobs: list[Job], count: int | None, fits: bool, seed: int) -> tuple[list[Job], list[Job]]:
    """The jobs of the songs to audit, and the rest."""
    songs = sorted({job.song for job in jobs}, key=lambda song: generator(seed, song).random())
    held_out = set(songs[: count or min(80, -(-len(songs) // 2) if fits else len(songs))])
    return [job for job in jobs if job.song in held_out], [job for job in jobs if job.song not in held_out]
