"""What a row of cells says of an item, wherever it is written: in a manifest, in a file of its own, or in Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from earmark.core.errors import InputError, Undefined, UsageError
from earmark.core.files import as_stored
from earmark.core.kind import Kind
from earmark.core.option import unknown
from earmark.core.parts import SPAN_COLUMNS
from earmark.core.scores import Problem
from earmark.core.text import spelling
from earmark.inputs.jobs import Job, Source
from earmark.inputs.sources import plain
from earmark.inputs.tables import heading_key, known_cells
from earmark.kinds import KINDS

_FOREIGN = "not for this kind: "


def columns_for(kind: Kind) -> dict[str, str]:
    """What each heading means. Those that choose a part or a control of another kind are marked, to be refused."""
    foreign = {
        heading: _FOREIGN + heading
        for other in KINDS.values()
        for heading, meaning in _own_columns(other).items()
        if meaning in {*SPAN_COLUMNS.values(), *(o.name for o in other.parts), *(e.name for e in other.inputs)}
    }
    own = _own_columns(kind)
    return own | {heading: mark for heading, mark in foreign.items() if heading not in own}


def _own_columns(kind: Kind) -> dict[str, str]:
    return {"song": "song", **kind.columns} | {h: entry.name for entry in kind.inputs for h in entry.columns}


def refuse_foreign(cells: Iterable[str], kind: Kind, where: str) -> None:
    if heading := next((name.removeprefix(_FOREIGN) for name in cells if name.startswith(_FOREIGN)), None):
        owners = " and ".join(other.name for other in KINDS.values() if heading in _own_columns(other))
        raise UsageError(f"{where}: `{heading}` is for {owners}, and these files are {kind.name}; remove or rename it")


def with_row(job: Job, row: Mapping[str, Any], kind: Kind, folders: Sequence[Path], place: Problem) -> Job:
    """The job with what the row adds to it. A cell that cannot be read is kept as the reason for what it costs.

    folders: where the files that it names may lie.
    place: the row's file, and its line as the start of a message.
    """
    files = [entry.name for entry in kind.inputs if entry.columns and entry.name in row]
    details = kind.details(row)
    faults = {name: place.message + str(error) for name, error in details.items() if isinstance(error, InputError)}
    details |= {name: Undefined(f"{place.path}: {message}".removeprefix(": ")) for name, message in faults.items()}
    return job._replace(
        song=job.song or spelling(row.get("song", "")),
        partners={column: (source_named(row[column], folders),) for column in files} | dict(job.partners),
        details=details | dict(job.details),
        places=dict.fromkeys(details, place) | dict(job.places),
    )


def with_keywords(job: Job, keywords: Mapping[str, Any], kind: Kind) -> Job:
    """`with_row` for Python's values. An input that has a file may be an object."""
    columns = columns_for(kind)
    if strangers := [name for name in keywords if heading_key(name) not in columns]:
        raise UsageError(unknown("control", strangers[0], columns))
    row: dict[str, Any] = known_cells(keywords.items(), columns)
    refuse_foreign(row, kind, "controls")
    partners = {entry.name for entry in kind.inputs if entry.columns}
    objects = {columns[heading_key(name)]: value for name, value in keywords.items() if value is not None}
    row |= {name: plain(value) for name, value in objects.items() if name in partners}
    return with_row(job, row, kind, [Path()], Problem("", ""))


def faults_in(jobs: Iterable[Job]) -> list[Problem]:
    """The cells that could not be read."""
    return [
        Problem(job.places[name].path or job.source.name, str(value).removeprefix(f"{job.places[name].path}: "))
        for job in jobs
        for name, value in job.details.items()
        if isinstance(value, Undefined)
    ]


def source_named(name: Any, folders: Sequence[Path]) -> Source:
    if not isinstance(name, str):
        return Source("", "", name)
    name = spelling(name.replace("\\", "/"))
    candidates = [as_stored(folder / name) for folder in folders]
    found = next(filter(os.path.exists, candidates), candidates[0])
    return Source(name.removesuffix(found.suffix), found.suffix, str(found.absolute()))
