"""From what the user names (a folder, files, objects) to a list of sources with ids."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from earmark.core.errors import InputError, UsageError, explain
from earmark.core.files import read_bytes
from earmark.kinds import SUFFIXES, load_kind
from earmark.objects import is_one_object, kind_of_object

_KIND_OF_SUFFIX = {suffix: kind for kind, suffixes in SUFFIXES.items() for suffix in suffixes}


class Problem(NamedTuple):
    path: str
    message: str


class Source(NamedTuple):
    """
    stem: the path below the folder without its extension, or an object's key or position.
    suffix: a file's extension as it is written.
    value: a path, or the object itself.
    """

    stem: str
    suffix: str
    value: Any

    @property
    def name(self) -> str:
        return self.stem + self.suffix

    @property
    def path(self) -> str | None:
        return self.value if isinstance(self.value, str) else None


class Listing(NamedTuple):
    """Everything found in one argument, before it is narrowed to a kind."""

    label: str
    sources: list[Source]
    problems: list[Problem]
    is_folder: bool = False
    is_single: bool = False

    def of(self, suffixes: Collection[str]) -> list[Source]:
        """A folder's files with these extensions. What the user named outright is always kept."""
        return [source for source in self.sources if not self.is_folder or source.suffix.lower() in suffixes]


def list_sources(given: Any) -> Listing:
    """List a folder, a file, an object, or a list or mapping of files and objects."""
    if isinstance(given, str | os.PathLike):
        if not os.fspath(given):
            raise UsageError("the path is empty")
        path = Path(given).expanduser().absolute()
        if path.is_dir():
            problems: list[Problem] = []
            files = sorted(_walk(str(path), "", problems, frozenset()), key=lambda source: source[:2])
            return Listing(str(given), files, problems, is_folder=True)
        if not os.path.lexists(path):
            raise UsageError(f"{given}: no such file or folder")
        return Listing(str(given), [Source(path.stem, path.suffix, str(path))], [], is_single=True)
    if is_one_object(given):
        return Listing("the input", [Source("0", "", given)], [], is_single=True)
    if isinstance(given, Mapping):
        return Listing("the input", [Source(str(key), "", _plain(value)) for key, value in given.items()], [])
    values = [_plain(value) for value in given]
    if values and all(isinstance(value, str) for value in values):
        paths = [Path(value).absolute() for value in values]
        root = os.path.commonpath([path.parent for path in paths])
        stems = [path.relative_to(root).with_suffix("").as_posix() for path in paths]
        sources = [Source(stem, path.suffix, value) for stem, path, value in zip(stems, paths, values, strict=True)]
        return Listing("the input", list({source.name: source for source in sources}.values()), [])
    return Listing("the input", [Source(str(index), "", value) for index, value in enumerate(values)], [])


def _plain(value: Any) -> Any:
    """Paths are absolute, since a worker may start in another folder."""
    return str(Path(value).expanduser().absolute()) if isinstance(value, str | os.PathLike) else value


def _walk(folder: str, prefix: str, problems: list[Problem], above: frozenset[str]) -> Iterator[Source]:
    real = os.path.realpath(folder)
    if real in above:  # A link back to a parent.
        return
    try:
        with os.scandir(folder) as scan:
            entries = [entry for entry in scan if not entry.name.startswith(".")]
    except OSError as error:
        problems.append(Problem(prefix or folder, f"the folder cannot be listed: {explain(error)}"))
        return
    for entry in entries:
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}{entry.name}/", problems, above | {real})
        else:
            stem, dot, suffix = entry.name.rpartition(".")
            if dot:
                yield Source(prefix + stem, dot + suffix, entry.path)


def _is_other_json(source: Source) -> bool:
    """Settings and captions are often saved as JSON beside music; they do not make it a mix of kinds."""
    if source.suffix.lower() != ".json":
        return False
    try:
        return not re.search(rb'"(t|hits|times)"\s*:', read_bytes(source.value, 2**24))
    except InputError:
        return True


def single_source(given: Any) -> Source:
    """One path or object, without looking at the disk."""
    return Source("", "", _plain(given))


def kind_of(source: Source) -> str | None:
    if source.path is None:
        return kind_of_object(source.value)
    return _KIND_OF_SUFFIX.get("." + source.path.rpartition(".")[2].lower())


def choose_kind(listing: Listing, named: str | None) -> str:
    """The kind that the user named, or the one that the listing holds."""
    if named is not None:
        return load_kind(named).name
    found: defaultdict[str, list[Source]] = defaultdict(list)
    for source in listing.sources:
        if kind := kind_of(source):
            found[kind].append(source)
    if len(found) > 1 and "chart" in found and all(map(_is_other_json, found["chart"])):
        del found["chart"]
    if "chart" in found and "audio" in found:
        chart_folders = {source.stem.rpartition("/")[0] for source in found["chart"]}
        if all(source.stem.rpartition("/")[0] in chart_folders for source in found["audio"]):
            del found["audio"]
    if len(found) > 1:
        mix = " and ".join(f"{len(found[kind])} {kind}" for kind in sorted(found))
        raise UsageError(f"{listing.label} holds {mix} files; choose one with --kind")
    if not found:
        raise UsageError(f"{listing.label}: found nothing to evaluate (looked for {' '.join(_KIND_OF_SUFFIX)})")
    return next(iter(found))
