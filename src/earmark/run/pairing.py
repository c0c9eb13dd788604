"""Pairing sources with their references: by id, never by position."""

import unicodedata
from collections import Counter, defaultdict
from typing import NamedTuple

from earmark.core.errors import UsageError
from earmark.core.kind import Kind
from earmark.kinds import SUFFIXES
from earmark.run.sources import Listing, Problem, Source


class Job(NamedTuple):
    """One file's work. `unpaired` says why it has no reference."""

    id: str
    source: Source
    refs: tuple[Source, ...] = ()
    unpaired: str = "no reference was given"


class Pairing(NamedTuple):
    jobs: list[Job]
    problems: list[Problem]

    @property
    def is_paired(self) -> bool:
        return any(job.refs for job in self.jobs)


def jobs_of(listing: Listing, kind: Kind) -> list[Job]:
    """A job for each source. Files that differ only in extension keep it in their ids."""
    sources = listing.of(SUFFIXES[kind.name])
    if not sources:
        raise UsageError(f"{listing.label}: found no {kind.name} files (looked for {' '.join(SUFFIXES[kind.name])})")
    uses = Counter(source.stem for source in sources)
    return [Job(source.stem if uses[source.stem] == 1 else source.name, source) for source in sources]


def pair(generated: Listing, reference: Listing | None, kind: Kind) -> Pairing:
    jobs, problems = jobs_of(generated, kind), list(generated.problems)
    if reference is None:
        return Pairing(jobs, problems)
    refs = [job.source for job in jobs_of(reference, kind)]
    problems += [reference_problem(*problem) for problem in reference.problems]
    if generated.is_single and reference.is_single:
        return Pairing([jobs[0]._replace(refs=tuple(refs))], problems)

    by_stem: defaultdict[str, list[Source]] = defaultdict(list)
    for ref in refs:
        by_stem[_spelling(ref.stem)].append(ref)
    partners = [_closest(job.source, by_stem.get(_spelling(job.source.stem), [])) for job in jobs]
    if not any(partners):
        reason = "no name in the reference matches, so it is used as an unpaired set"
        return Pairing([job._replace(unpaired=reason) for job in jobs], problems)

    reason = "no reference has this name"
    problems += [Problem(job.source.name, reason) for job, found in zip(jobs, partners, strict=True) if not found]
    if not generated.is_single:
        used = {ref.stem for found in partners for ref in found}
        problems += [
            reference_problem(ref.name, "nothing generated has this name") for ref in refs if ref.stem not in used
        ]
    paired = [job._replace(refs=found, unpaired=reason) for job, found in zip(jobs, partners, strict=True)]
    return Pairing(paired, problems)


def reference_problem(name: str, message: str) -> Problem:
    return Problem(name, f"in the reference: {message}")


def _spelling(stem: str) -> str:
    """macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", stem)


def _closest(source: Source, candidates: list[Source]) -> tuple[Source, ...]:
    """Of references that differ only in extension, the one with the source's."""
    alike = [ref for ref in candidates if ref.suffix.lower() == source.suffix.lower()]
    return tuple((alike or candidates)[:1])
