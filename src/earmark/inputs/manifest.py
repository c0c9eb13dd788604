"""A manifest: a row for each item, with its song, its part, its controls and its partners' files."""

import os
from collections import defaultdict
from pathlib import Path

from earmark.core.errors import InputError, UsageError
from earmark.core.kind import Kind
from earmark.core.notices import notice
from earmark.core.scores import Problem
from earmark.core.text import last_name, spelling
from earmark.inputs.jobs import Job, Source
from earmark.inputs.rows import columns_for, refuse_foreign, source_named, with_row
from earmark.inputs.sources import Listing
from earmark.inputs.tables import read_table

_NAMING = dict.fromkeys(("file", "filename", "path", "id"), "file")
_NO_VALUE = ("NA", "NaN", "nan")  # What R and NumPy write in an empty cell.
_DATA_SETS = {"ytid": "video", "captionid": "description"}
"""What names an item in the tables of MusicCaps and of Song Describer."""


class Manifest:
    def __init__(self, path: str | os.PathLike[str], kind: Kind, reference: Listing | None) -> None:
        self._file, self._kind = Path(path).expanduser(), kind
        self._folders = [self._file.parent, *([Path(reference.label)] if reference and reference.is_folder else [])]
        self._rows = read_table(path, _NAMING | _DATA_SETS | columns_for(kind), "file", "video")
        if not self._rows:
            raise UsageError(f"{path}: it has no rows below its header")
        refuse_foreign((name for _, row in self._rows if isinstance(row, dict) for name in row), kind, str(path))

    def apply(self, jobs: list[Job], problems: list[Problem]) -> tuple[list[Job], list[Source]]:
        """The jobs with their rows, and the references that the rows name.

        A row names its item by id, by path below the generated folder, or by path from the manifest.
        A row that names a prompt serves all its samples, and one that names an archive all that it holds.
        """
        jobs, named, unused = list(jobs), _by_name(jobs, self._kind), 0
        used: dict[int, dict[str, str]] = {}
        for line, cells in self._rows:
            try:
                if isinstance(cells, InputError):
                    raise cells
                row = {column: cell for column, cell in cells.items() if cell not in _NO_VALUE or column == "file"}
                name = spelling(row.pop("file", "").replace("\\", "/").removeprefix("./"))
                indices = named.get(name) or named.get(_located(self._file.parent / name), [])
                if not indices and (entry := row.get("description", row.get("video"))):
                    indices = named.get(entry, [])
                    unused += not indices
                    row = self._with_recording(name) | row if "description" in row and indices else row
                elif not indices:
                    raise InputError(f"no generated file is called {last_name(name)!r}" if name else "it names no file")
                for index in indices:
                    if used.setdefault(index, row) != row:
                        raise InputError(f"{last_name(name) or entry} already has a different row")
                    place = Problem(self._file.name, f"line {line}: ")
                    jobs[index] = with_row(jobs[index], row, self._kind, self._folders, place)
            except InputError as error:
                problems.append(Problem(self._file.name, f"line {line}: {error}"))
        if unused and not used:
            raise UsageError(f"{self._file.name}: no generated file is named by a row's ytid or caption_id")
        if unused:  # A data set's table serves for any share of it.
            notice(f"{self._file.name}: {unused:,} of its {len(self._rows):,} rows have no generated file")
        return jobs, list({ref.value: ref for job in jobs for ref in job.partners.get("ref", ())}.values())

    def _with_recording(self, path: str) -> dict[str, str]:
        """The cells that Song Describer's `path` stands for. Its audio is a download of its own, with longer names."""
        stem, dot, suffix = path.rpartition(".")
        present = [
            n for n in (path, f"{stem}.2min{dot}{suffix}") if Path(source_named(n, self._folders).value).is_file()
        ]
        is_expected = len(self._folders) > 1
        return {"song": stem} | ({"ref": [*present, path][0]} if present or is_expected else {})


def _by_name(jobs: list[Job], kind: Kind) -> dict[str, list[int]]:
    shared = defaultdict(list)
    for index, job in enumerate(jobs):
        for name in (job.prompt, job.prompt + job.source.suffix) if job.prompt else ():
            shared[name].append(index)
    for index, job in enumerate(jobs):
        if archive := _archive_of(job.source, kind):
            folder = job.source.folder or archive.stem
            for name in dict.fromkeys((folder, folder + archive.suffix, _located(archive))):
                shared[spelling(name)].append(index)
    own = {spelling(name): [index] for index, job in enumerate(jobs) for name in (job.id, job.source.name)}
    own |= {_located(Path(job.source.path)): [index] for index, job in enumerate(jobs) if job.source.path}
    return shared | own | {job.prompt: shared[job.prompt] for job in jobs if job.prompt}


def _archive_of(source: Source, kind: Kind) -> Path | None:
    parents = Path(source.path).parents if kind.archives and source.path else ()
    return next((parent for parent in parents if parent.suffix.lower() in kind.archives), None)


def _located(path: Path) -> str:
    return spelling(os.path.realpath(path)) if "\0" not in str(path) else ""
