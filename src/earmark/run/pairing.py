"""Pairing sources with their references: by id, never by position."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from earmark.core.errors import UsageError
from earmark.core.kind import Kind
from earmark.kinds import SUFFIXES
from earmark.run.plan import NEEDS
from earmark.run.sources import Listing, Problem, Source


class Job(NamedTuple):
    """One file's work. `unpaired` says why it has no reference."""

    id: str
    source: Source
    refs: tuple[Source, ...] = ()
    unpaired: str = NEEDS["ref"]
    details: Mapping[str, Any] = {}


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

    by_song: defaultdict[str, list[Source]] = defaultdict(list)
    for ref in refs:
        by_song[kind.song_of(_spelling(ref.stem))].append(ref)
    if reference.is_folder and not generated.is_folder:
        jobs = [_with_its_folders(job, by_song, kind) for job in jobs]
    songs = [kind.song_of(_spelling(job.source.stem)) for job in jobs]
    partners = [_closest(job.source, by_song.get(song, [])) for job, song in zip(jobs, songs, strict=True)]
    if not any(partners):
        return Pairing([job._replace(unpaired=NEEDS["pairs"]) for job in jobs], problems)

    reason = "no reference has this name"
    problems += [Problem(job.source.name, reason) for job, found in zip(jobs, partners, strict=True) if not found]
    if not generated.is_single:
        spare = [ref for song in by_song.keys() - set(songs) for ref in by_song[song]]
        problems += [reference_problem(ref.name, "nothing generated has this name") for ref in spare]
    paired = [job._replace(refs=found, unpaired=reason) for job, found in zip(jobs, partners, strict=True)]
    return Pairing(paired, problems)


def reference_problem(name: str, message: str) -> Problem:
    return Problem(name, f"in the reference: {message}")


def _with_its_folders(job: Job, songs: Container[str], kind: Kind) -> Job:
    """A file that was named outright takes as its id the longest end of its path that a reference has."""
    if job.source.path is None or not job.source.suffix:
        return job
    parts = Path(job.source.path).absolute().with_suffix("").parts
    for stem in ("/".join(parts[at:]) for at in range(1, len(parts))):
        if kind.song_of(_spelling(stem)) in songs and len(stem) > len(job.source.stem):
            return job._replace(id=stem + job.id.removeprefix(job.source.stem), source=job.source._replace(stem=stem))
    return job


def _spelling(stem: str) -> str:
    """macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", stem)


def _closest(source: Source, candidates: list[Source]) -> tuple[Source, ...]:
    """The song's reference with the source's name, and extension if need be; or else all its references."""
    named = [ref for ref in candidates if _spelling(ref.stem) == _spelling(source.stem)]
    alike = [ref for ref in named if ref.suffix.lower() == source.suffix.lower()]
    return tuple((alike or named)[:1] or candidates)
