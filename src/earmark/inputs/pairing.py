"""Pairing jobs with their references: by id, never by position."""

from collections import defaultdict
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

from earmark.core.kind import Kind
from earmark.core.scores import Problem
from earmark.core.text import spelling
from earmark.inputs.jobs import Job, Source
from earmark.inputs.sources import Listing

UNPAIRED = "the reference is an unpaired set: no name in it matches, or --unpaired was given"


class Paired(NamedTuple):
    """The jobs with their references; the references that nothing was generated for; and both sides' problems."""

    jobs: list[Job]
    absent: list[Source]
    problems: list[Problem]


def apart(jobs: list[Job]) -> Paired:
    return Paired([job._replace(unpaired=UNPAIRED) for job in jobs], [], [])


def pair(jobs: list[Job], generated: Listing, reference: Listing, refs: Sequence[Source], kind: Kind) -> Paired:
    if generated.is_single and reference.is_single:
        return Paired([job._replace(partners={"ref": tuple(refs), **job.partners}) for job in jobs], [], [])

    def song_of(stem: str) -> str:
        return kind.song_of(spelling(stem))

    by_song: defaultdict[str, list[Source]] = defaultdict(list)
    for ref in refs:
        by_song[song_of(ref.stem)].append(ref)
    if reference.is_folder and not generated.is_folder:
        jobs = [_with_its_folders(job, by_song, kind) for job in jobs]
    stand_ins = {"ref", *(entry.stand_in for entry in kind.inputs if entry.name == "ref")}

    def has_partner(job: Job) -> bool:
        return not stand_ins.isdisjoint(job.partners)

    by_alias: defaultdict[str, list[Source]] = defaultdict(list)
    for ref in refs:
        for alias in dict.fromkeys(map(song_of, [ref.stem, *_aliases(ref, kind)])):
            by_alias[alias].append(ref)

    def candidates(job: Job) -> list[Source]:
        names = map(song_of, [job.asked, *_aliases(job.source, kind)])
        return by_song.get(song_of(job.asked)) or next((by_alias[name] for name in names if name in by_alias), [])

    by_name_alone = not any(map(has_partner, jobs))
    used = {song_of(ref.stem) for job in jobs for ref in candidates(job)}
    jobs = [_paired(job, candidates(job), kind) for job in jobs]
    if not any(map(has_partner, jobs)):
        return apart(jobs)

    reason, absent = "no reference has this name", []
    if by_name_alone and not (generated.is_single and generated.sources[0].path):
        absent = [by_song[song][0] for song in sorted(by_song.keys() - used)]
    problems = [Problem(job.source.name, reason) for job in jobs if not has_partner(job)]
    problems += [Problem(ref.name, "nothing generated has this name").within("the reference") for ref in absent]
    return Paired([job._replace(unpaired=reason) for job in jobs], absent, problems)


def _aliases(source: Source, kind: Kind) -> list[str]:
    """A file in an archive also goes by the archive's name, and by its own as if it lay beside the archive."""
    if source.path is None or (archive := Path(source.path).parent).suffix.lower() not in kind.archives:
        return []
    above = source.folder.rpartition("/")[0]
    return [f"{above}/{name}".removeprefix("/") for name in (archive.stem, Path(source.path).stem)]


def _with_its_folders(job: Job, songs: Container[str], kind: Kind) -> Job:
    """A file that was named outright takes as its id the longest end of its path that a reference has."""
    if job.source.path is None or not job.source.suffix or job.prompt:
        return job
    parts = Path(spelling(job.source.path)).absolute().with_suffix("").parts
    for stem in ("/".join(parts[at:]) for at in range(1, len(parts))):
        if kind.song_of(stem) in songs and len(stem) > len(job.source.stem):
            return job._replace(id=stem + job.id.removeprefix(job.source.stem), source=job.source._replace(stem=stem))
    return job


def _paired(job: Job, candidates: list[Source], kind: Kind) -> Job:
    """The job with its song's reference of the same name; or, without one, with all of the song's references."""
    if "ref" in job.partners or not candidates:
        return job
    named = [ref for ref in candidates if spelling(ref.stem) == spelling(job.asked)]
    if len(named) > 1:
        # A file that can only be a reference is preferred, and then one of the item's own format.
        first = [suffix for suffix in kind.reference_suffixes[:1] if suffix not in kind.suffixes]
        order = [*first, job.source.suffix.lower(), *kind.suffixes, *kind.reference_suffixes]
        named = [min(named, key=lambda ref: [*order, ref.suffix.lower()].index(ref.suffix.lower()))]
        note = f"several references have this name, and the {named[0].suffix} file is used"
        job = job._replace(notes=() if job.partners else (note,))
    return job._replace(partners={"ref": tuple(named or candidates), **job.partners})
