"""From what the user names (a folder, files, objects) to a list of sources with ids."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from earmark.core.errors import UsageError
from earmark.core.files import as_stored
from earmark.core.kind import Kind
from earmark.core.scores import Problem
from earmark.core.text import spelling
from earmark.inputs.folders import member_suffix, members, unpacked, walk
from earmark.inputs.jobs import Source
from earmark.kinds import KINDS, is_one_object, kind_of_object, load_kind

# What often lies beside music. Any other file that no kind reads is mentioned.
_NOT_MUSIC = {
    *(".txt", ".md", ".csv", ".tsv", ".jsonl", ".html", ".js", ".tex", ".pdf"),
    *(".yaml", ".yml", ".toml", ".ini", ".log"),
    *(".py", ".ipynb", ".sh", ".db", ".lab", ".osb", ".lrc", ".old", ".bak"),
    *(".png", ".jpg", ".jpeg", ".gif", ".bmp", ".svg", ".webp", ".avi"),
}


class Listing(NamedTuple):
    """Everything found in one argument, before it is narrowed to a kind."""

    label: str
    sources: list[Source]
    problems: list[Problem]
    is_folder: bool = False
    is_single: bool = False
    name: str = ""  # The last name of its path, which a result may hold.

    def of(self, kind: Kind, suffixes: Collection[str] = ()) -> list[Source]:
        """A folder's files with the kind's extensions, or with these. What the user named outright is always kept."""
        if not self.is_folder:
            return self.sources
        found = [source for source in self.sources if source.suffix.lower() in (suffixes or kind.suffixes)]
        present = {(source.stem.lower(), source.suffix.lower()) for source in found if kind.superseded}
        return [
            source
            for source in found
            if present.isdisjoint((source.stem.lower(), end) for end in kind.superseded.get(source.suffix.lower(), ()))
        ]

    def passed_over(self) -> str:
        """How many of a folder's files may be music in a format that no kind reads; empty if none."""
        known = {*_NOT_MUSIC, *(s for kind in KINDS.values() for s in kind.suffixes + kind.reference_suffixes)}
        suffixes = (source.suffix.lower() for source in self.sources if self.is_folder)
        counts = Counter(suffix for suffix in suffixes if suffix not in known)
        listed = ", ".join(f"{count:,} {suffix}" for suffix, count in counts.most_common(8))
        return listed and f"passed over files that earmark does not read: {listed}" + ", ..." * (len(counts) > 8)


def list_sources(given: Any) -> Listing:
    """List a folder, an archive, a file, an object, or a list or mapping of files and objects."""
    problems: list[Problem] = []
    if isinstance(given, str | os.PathLike):
        if not os.fspath(given):
            raise UsageError("the path is empty")
        path = as_stored(Path(given).expanduser().absolute())
        if not os.path.lexists(path):
            raise UsageError(f"{given}: no such file or folder")
        file = Source(spelling(path.stem), path.suffix, str(path))
        if os.path.isdir(path):  # noqa: PTH112  It never raises.
            found = unpacked(walk(str(path), problems), problems)
        elif member_suffix(file):
            found = members(file, "", problems)
        else:
            return Listing(str(given), [file], [], is_single=True, name=file.name)
        ordered, name = sorted(_spelt(found), key=lambda source: source[:2]), Path(os.path.normpath(path)).name
        return Listing(str(given), ordered, problems, is_folder=True, name=spelling(name))
    if is_one_object(given):
        return Listing("the input", [Source("0", "", given)], [], is_single=True)
    if isinstance(given, Mapping):
        sources = [Source(str(key), "", plain(value)) for key, value in given.items()]
    elif (values := [plain(value) for value in given]) and all(isinstance(value, str) for value in values):
        sources = _below_common_folder([Path(value) for value in dict.fromkeys(values)])
    else:
        sources = [Source(str(index), "", value) for index, value in enumerate(values)]
    return Listing("the input", _spelt(unpacked(sources, problems)), problems)


def plain(value: Any) -> Any:
    """Paths are absolute, since a worker may start in another folder."""
    return str(Path(value).expanduser().absolute()) if isinstance(value, str | os.PathLike) else value


def _below_common_folder(paths: Sequence[PurePath]) -> list[Source]:
    """Files on two drives have no common folder, and keep their drive in their ids."""
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [
        Source("/".join(part.strip("\\") for part in path.with_suffix("").parts[shared:]), path.suffix, str(path))
        for path in paths
    ]


def _spelt(sources: list[Source]) -> list[Source]:
    """Ids are spelt alike on every system, unless two names differ only in how they store an accent."""
    uses = Counter(spelling(source.name) for source in sources if not source.stem.isascii())
    return [s._replace(stem=spelling(s.stem)) if uses[spelling(s.name)] == 1 else s for s in sources]


def kind_of(source: Source) -> Kind | None:
    if source.path is None:
        return kind_of_object(source.value)
    suffix = "." + source.path.rpartition(".")[2].lower()
    return next((kind for kind in reversed(KINDS.values()) if suffix in kind.suffixes), None)


def choose_kind(listing: Listing, named: str | None) -> Kind:
    """The kind that the user named, or the one that the listing holds."""
    if named is not None:
        return load_kind(named)
    found: defaultdict[str, list[Source]] = defaultdict(list)
    for source in listing.sources:
        if kind := kind_of(source):
            found[kind.name].append(source)
    for name in list(found):
        if len(found) > 1 and not any(s.path is None or KINDS[name].is_sure_of(s.path) for s in found[name]):
            del found[name]
    folders = {name: {source.folder for source in sources} for name, sources in found.items()}
    for name in folders:
        for other in KINDS[name].companions:
            if other in found and folders[other] <= folders[name]:
                del found[other]
    if len(found) > 1:
        mix = " and ".join(f"{len(found[name])} {name}" for name in sorted(found))
        raise UsageError(f"{listing.label} holds {mix} files; choose one with --kind")
    if not found:
        sought = " ".join(suffix for kind in KINDS.values() for suffix in (*kind.suffixes, *kind.archives))
        causes = [f"looked for {sought}", listing.passed_over(), *map(": ".join, listing.problems[:1])]
        raise UsageError(f"{listing.label}: found nothing to evaluate ({'; '.join(filter(None, causes))})")
    return load_kind(next(iter(found)))
