"""Everything that the user named, resolved into jobs for each system."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from earmark.core.errors import Undefined, UsageError
from earmark.core.kind import Kind
from earmark.core.metric import Input
from earmark.core.notices import notice
from earmark.core.option import HUMAN, Settings
from earmark.core.scores import Failure, Problem
from earmark.core.text import spelling
from earmark.inputs import sidecars
from earmark.inputs.jobs import Job, Source, jobs_of
from earmark.inputs.pairing import apart, pair
from earmark.inputs.rows import faults_in
from earmark.inputs.sources import Listing, choose_kind, list_sources
from earmark.inputs.statistics_file import is_statistics_file

# What a run can be given, beside its kind's inputs.
REFERENCE, REFERENCE_SET, SETS, SAVED_SET = "reference", "reference set", "sets", "saved set"
SAMPLES = "samples"


@dataclass
class Gathered:
    """One system, or one corpus. The reference set is either `reference_jobs` or the saved `statistics`."""

    kind: Kind
    listing: Listing
    jobs: list[Job]
    problems: list[Problem]
    absent: list[Failure] = field(default_factory=list)
    reference_jobs: list[Job] = field(default_factory=list)
    statistics: Path | None = None
    has_reference: bool = False
    reference_name: str = ""

    @property
    def name(self) -> str:
        return Path(self.listing.label).resolve().name if self.listing.is_folder else "corpus"

    def given(self, settings: Settings) -> set[str]:
        """What a plan can count on."""
        given = offered(self.kind, self.jobs, settings)
        given |= {REFERENCE} if self.has_reference else set()
        given |= {REFERENCE, SAVED_SET} if self.statistics else set()
        given |= {SETS} if len(self.jobs) > 1 and (len(self.reference_jobs) > 1 or self.statistics) else set()
        given |= {HUMAN.name} if len(self.reference_jobs) > 4 or self.statistics else set()
        given |= {SAMPLES} if any(job.prompt for job in self.jobs) else set()
        return given | ({REFERENCE_SET} if self.reference_jobs or self.statistics else set())


def offered(kind: Kind, jobs: Sequence[Job], settings: Settings) -> set[str]:
    """The inputs that some job has, with `itself` of each that is no stand-in, and `by_item` of each part."""
    given = {name for job in jobs for name in kind.offers(job.source.value, job.details, settings)}
    own = {name for job in jobs for name in (*job.partners, *job.details)}
    partners = {entry.name for entry in kind.inputs if entry.name in own or any(job.sources_of(entry) for job in jobs)}
    given |= {itself(entry.name) for entry in kind.inputs if entry.name in own}
    given |= {by_item(option.name) for option in kind.parts if option.name in own}
    return given | partners | ({REFERENCE} if "ref" in partners else set())


def itself(name: str) -> str:
    return f"{name} itself"


def by_item(name: str) -> str:
    return f"{name}:by item"


def gather(
    systems: Iterable[Any],
    ref: Any = None,
    *,
    kind: str | None = None,
    manifest: str | os.PathLike[str] | None = None,
    ref_stats: str | os.PathLike[str] | None = None,
    controls: Any = None,
    song_pattern: str | None = None,
    sample_pattern: str | None = None,
    unpaired: bool = False,
) -> list[Gathered]:
    """The reference is listed, and the manifest read, once for all the systems."""
    listings = [list_sources(system) for system in systems]
    of_kind, *others = dict.fromkeys(choose_kind(listing, kind) for listing in listings)
    if others:
        raise UsageError(
            f"the systems are of different kinds: {' and '.join(sorted(k.name for k in (of_kind, *others)))}"
        )
    if unpaired and ref is None and len(listings) == 1:
        raise UsageError("unpaired has no effect without a reference")
    if ref_stats is None and is_statistics_file(ref):
        ref, ref_stats = None, ref
    reference = None if ref is None else list_sources(ref)
    folders = [] if controls is None else [sidecars.Controls(controls, of_kind)]
    if reference is not None and sidecars.holds_only_controls(reference, of_kind):
        folders, reference = [*folders, sidecars.Controls(ref, of_kind)], None
    for listing in filter(None, (*listings, reference)):
        if line := listing.passed_over():
            notice(f"{listing.label}: {line}")
    refs = _sources(reference, of_kind, of_kind.reference_suffixes) if reference else []
    if manifest is not None:
        from earmark.inputs.manifest import Manifest

        rows = Manifest(manifest, of_kind, reference)
    gathered = []
    for listing in listings:
        found = Gathered(of_kind, listing, jobs_of(_sources(listing, of_kind), listing.is_single), [*listing.problems])
        gathered.append(found)
        found.jobs = _with_samples(found.jobs, sample_pattern)
        if manifest is not None:
            found.jobs, named = rows.apply(found.jobs, found.problems)
            found.reference_jobs = [Job(source.name, source) for source in named]
        for folder in folders:
            found.jobs = folder.apply(found.jobs, found.problems)
        if of_kind.has_prompt_files:
            found.jobs = sidecars.with_prompts_beside(found.jobs, listing, of_kind, found.problems)
        found.problems += faults_in(found.jobs)
        if reference is not None:
            found.jobs, absent, problems = (
                apart(found.jobs) if unpaired else pair(found.jobs, listing, reference, refs, of_kind)
            )
            if not unpaired:
                found.jobs = sidecars.with_controls_of_reference(found.jobs, reference, of_kind)
            found.problems += [*problems, *(problem.within("the reference") for problem in reference.problems)]
            found.absent = [
                Failure(job.key(), "missing") for job in _with_songs(jobs_of(absent), of_kind, song_pattern)
            ]
            found.reference_jobs = jobs_of(reference.of(of_kind), reference.is_single) or found.reference_jobs
            found.has_reference, found.reference_name = True, reference.name
        found.jobs = _noting_stand_ins(found.jobs, of_kind)
        if ref_stats is not None:
            found.reference_jobs, found.statistics = [], Path(ref_stats).expanduser()
            found.reference_name = found.reference_name or found.statistics.name
        whole_works = [job for job in found.reference_jobs if of_kind.joins_reference_set(job.source.value)]
        found.reference_jobs = _with_songs(whole_works, of_kind, song_pattern)
        found.jobs = _with_songs(found.jobs, of_kind, song_pattern, must_match=True)
    return gathered


def _noting_stand_ins(jobs: list[Job], kind: Kind) -> list[Job]:
    """Where only some items were given a control, a mean mixes them with those that follow their reference."""

    def has(job: Job, control: Input) -> bool:
        return control.name in job.details or control.name in job.partners

    for control in (entry for entry in kind.inputs if entry.optional and any(has(job, entry) for job in jobs)):
        note = f"it was given no {control.name}, so it is held against its reference's"
        jobs = [
            job._replace(notes=(*job.notes, note)) if not has(job, control) and job.sources_of(control) else job
            for job in jobs
        ]
    return jobs


def _sources(listing: Listing, kind: Kind, suffixes: Sequence[str] = ()) -> list[Source]:
    if not (sources := listing.of(kind, suffixes)):
        raise UsageError(f"{listing.label}: found no files that end in {' '.join(suffixes or kind.suffixes)}")
    return sources


def with_parts_of(references: Sequence[Job], jobs: Sequence[Job], kind: Kind) -> list[Job]:
    """The reference set, with each work once for each part of it that a row chooses."""
    chosen: defaultdict[int | str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for job in sorted(jobs, key=lambda job: job.id) if kind.parts else ():
        part = {option.name: job.details[option.name] for option in kind.parts if option.name in job.details}
        for source in job.partners.get("ref", ()):
            parts = chosen[source.path or id(source.value)]
            if not any(isinstance(value, Undefined) for value in part.values()):
                parts[" ".join(f"{name}:{value}" for name, value in part.items())] = part
    return [
        job._replace(id=f"{job.id} {label}".strip() if len(parts) > 1 else job.id, details=part)
        for job in references
        for parts in [chosen.get(job.source.path or id(job.source.value), {"": {}})]
        for label, part in parts.items()
    ]


def _compiled(pattern: str | None, what: str) -> re.Pattern[str]:
    try:
        return re.compile(spelling(pattern or ""))
    except re.error as error:
        raise UsageError(f"the {what} pattern {pattern!r} is not a regular expression: {error}") from error


def _with_samples(jobs: list[Job], pattern: str | None) -> list[Job]:
    """A job's prompt is its stem without all that the pattern matches, and without a slash that is then left over."""
    if pattern is None:
        return jobs
    compiled, named = _compiled(pattern, "sample"), []
    for job in jobs:
        prompt = "/".join(filter(None, compiled.sub("", job.source.stem).split("/")))
        if not prompt:
            raise UsageError(f"the sample pattern {pattern!r} leaves nothing of the id {job.id!r}")
        sample = "".join(match[0] for match in compiled.finditer(job.source.stem))
        named.append(job._replace(prompt=prompt, sample=sample.strip("/_-. ")))
    if all(job.prompt == job.source.stem for job in named):
        raise UsageError(f"the sample pattern {pattern!r} matches no id; one is {jobs[0].source.stem!r}")
    return named


def _with_songs(jobs: list[Job], kind: Kind, pattern: str | None, must_match: bool = False) -> list[Job]:
    """A job's song is the manifest's; or what the pattern's first group, or its whole, matches; or the kind's."""
    search, named = _compiled(pattern, "song").search, []
    for job in jobs:
        match = search(job.prompt or job.id) if pattern else None
        song = job.song or (match and match[min(match.re.groups, 1)])
        if must_match and pattern is not None and not song:
            raise UsageError(f"the song pattern {pattern!r} does not match the id {job.id!r}")
        named.append(job._replace(song=song or kind.song_of(job.asked)))
    return named
