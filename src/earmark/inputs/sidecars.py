"""Files that belong to an item by their names: its controls, and the prompt beside it."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from earmark.core.errors import InputError, UsageError
from earmark.core.files import read_bytes
from earmark.core.kind import Kind
from earmark.core.metric import Input
from earmark.core.scores import Problem
from earmark.core.text import decode, spelling
from earmark.inputs.jobs import Job, Source
from earmark.inputs.rows import columns_for, refuse_foreign, with_keywords, with_row
from earmark.inputs.sources import Listing, list_sources
from earmark.inputs.tables import known_cells

_ROWS = (".txt", ".json")
_MAX_BYTES = 2**20


class Controls:
    """What `--controls` names: a folder of files that pair by name, one file for all items, or a mapping by id."""

    def __init__(self, given: Any, kind: Kind) -> None:
        self._kind, self._keywords = kind, given if isinstance(given, Mapping) else None
        self._suffixes = [*(s for entry in kind.inputs for s in entry.suffixes), *_ROWS * bool(kind.columns)]
        if not self._suffixes:
            raise UsageError(f"a {kind.noun} takes no controls")
        if self._keywords is None:
            self._listing = list_sources(given)

    def apply(self, jobs: Sequence[Job], problems: list[Problem]) -> list[Job]:
        if (keywords := self._keywords) is not None:
            rows = {str(name): row for name, row in keywords.items()}
            found = [rows.get(job.id, rows.get(job.asked)) for job in jobs]
            if not all(row is None or isinstance(row, Mapping) for row in found):
                raise UsageError("controls must map each id to a mapping, such as {'song': {'key': 'A minor'}}")
            done = [with_keywords(job, row or {}, self._kind) for job, row in zip(jobs, found, strict=True)]
        else:
            files = _files_of(jobs, self._listing, self._suffixes)
            done = [self._with_files(job, own, problems) for job, own in zip(jobs, files, strict=True)]
            found = [own or None for own in files]
            problems += self._listing.problems
        if all(own is None for own in found):
            sought = "" if keywords is not None else f" (looked for {' '.join(self._suffixes)})"
            raise UsageError(f"no control has the name of a generated item{sought}")
        lacking = [job for job, own in zip(jobs, found, strict=True) if own is None]
        problems += [Problem(job.source.name, "no control has this name") for job in lacking]
        return done

    def _with_files(self, job: Job, files: Sequence[Source], problems: list[Problem]) -> Job:
        for file in (file for file in files if file.suffix.lower() in _ROWS):
            row = _row_in(file, columns_for(self._kind), problems)
            refuse_foreign(row, self._kind, file.name)
            job = with_row(job, row, self._kind, [Path(file.value).parent], Problem(file.name, ""))
        return _with_partners(job, files, self._kind.inputs)


def with_controls_of_reference(jobs: Sequence[Job], reference: Listing, kind: Kind) -> list[Job]:
    """A reference's folder may hold controls too, such as a `.lab` file beside each piece."""
    inputs = [entry for entry in kind.inputs if entry.optional]
    files = _files_of(jobs, reference, [suffix for entry in inputs for suffix in entry.suffixes])
    return [_with_partners(job, own, inputs) for job, own in zip(jobs, files, strict=True)]


def holds_only_controls(reference: Listing, kind: Kind) -> bool:
    suffixes = {suffix for entry in kind.inputs if entry.optional for suffix in entry.suffixes}
    works = reference.of(kind, kind.reference_suffixes)
    is_control = [source.suffix.lower() in suffixes for source in works or reference.sources]
    return all(is_control) and bool(works) if works else any(is_control)


def with_prompts_beside(jobs: Sequence[Job], listing: Listing, kind: Kind, problems: list[Problem]) -> list[Job]:
    """The text in a `.txt` or `.json` file of an item's name. Whatever else such a file holds is not read."""
    columns = {heading: meaning for heading, meaning in kind.columns.items() if meaning == "caption"}
    if not listing.is_folder:
        stems = {job.source.stem: Path(job.source.path) for job in jobs if job.source.path}
        beside = [Source(stem, s, str(path.with_suffix(s))) for stem, path in stems.items() for s in _ROWS]
        listing = Listing("", [source for source in beside if os.path.isfile(source.value)], [])  # noqa: PTH113
    done = []
    for job, files in zip(jobs, _files_of(jobs, listing, _ROWS), strict=True):
        for file in () if "text" in job.details else files:
            job = with_row(job, _row_in(file, columns, problems), kind, [], Problem(file.name, ""))
        done.append(job)
    return done


def _files_of(jobs: Sequence[Job], listing: Listing, suffixes: Sequence[str]) -> list[list[Source]]:
    """Each job's files: those of its own name before those of its prompt's, and then in the order of `suffixes`."""
    wanted = [source for source in listing.sources if source.suffix.lower() in suffixes]
    if listing.is_single or not wanted:
        return [wanted] * len(jobs)
    by_stem = defaultdict(list)
    for source in sorted(wanted, key=lambda source: suffixes.index(source.suffix.lower())):
        by_stem[spelling(source.stem)].append(source)
    stems = [dict.fromkeys(map(spelling, (job.source.stem, job.source.name, job.asked))) for job in jobs]
    return [[source for stem in own for source in by_stem.get(stem, ())] for own in stems]


def _with_partners(job: Job, files: Sequence[Source], inputs: Iterable[Input]) -> Job:
    found = {e.name: (file,) for e in inputs for file in reversed(files) if file.suffix.lower() in e.suffixes}
    return job._replace(partners=found | dict(job.partners)) if found else job


def _row_in(file: Source, columns: Mapping[str, str], problems: list[Problem]) -> dict[str, str]:
    try:
        text = decode(read_bytes(file.value, _MAX_BYTES))
        content = json.loads(text) if file.suffix.lower() == ".json" else " ".join(text.split())
    except (ValueError, RecursionError) as error:
        problems.append(Problem(file.name, str(error) if isinstance(error, InputError) else f"not JSON: {error}"))
        return {}
    cells = {"caption": content} if isinstance(content, str) else content if isinstance(content, dict) else {}
    return known_cells(cells.items(), columns)
