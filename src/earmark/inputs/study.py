"""A listening test's music: a system for each subfolder, and the item that a name in the ratings means."""

import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from earmark.core.errors import InputError
from earmark.core.files import as_stored
from earmark.core.text import last_name, spelling
from earmark.inputs.gathering import Gathered
from earmark.inputs.sources import choose_kind, list_sources
from earmark.kinds import KINDS

LOOSE = "."
"""The system of the files that lie beside the subfolders."""


class Heard(NamedTuple):
    """What a listener judged: a system's file, or one group in it."""

    system: str
    source: str
    group: str = ""


def systems_in(folder: str | os.PathLike[str], kind: str | None) -> dict[str, Any]:
    """What `gather` takes for each subfolder that holds music. A folder without any is one system."""
    listing, root = list_sources(folder), Path(folder).expanduser()
    systems: dict[str, Any] = {}
    for source in listing.of(choose_kind(listing, kind)):
        top, nested, _ = source.stem.partition("/")
        if nested and (top in systems or as_stored(root / top).is_dir()):
            systems[top] = root / top
        else:
            systems.setdefault(LOOSE, []).append(source.value)
    return systems if systems.keys() - {LOOSE} else {root.resolve().name: folder}


def below(system: str, name: str) -> str:
    return name if system == LOOSE else f"{system}/{name}"


class Names:
    """Finds a file by its path below the folder, by a longer path that ends in that, or by a name that only it has.

    The extension may be left off, or be another one, since listeners often hear a rendering.
    """

    def __init__(self, systems: Mapping[str, Gathered]) -> None:
        self._suffixes = {suffix for kind in KINDS.values() for suffix in kind.suffixes}
        self._paths: defaultdict[str, set[Heard]] = defaultdict(set)
        self._short: defaultdict[str, set[Heard]] = defaultdict(set)
        self._has_groups = any(system.kind.groups for system in systems.values())
        for system, found in systems.items():
            for source in (job.source for job in found.jobs):
                for name in map(spelling, (source.name, source.stem)):
                    self._paths[spelling(below(system, name))].add(Heard(system, source.name))
                    for short in (name, name.rpartition("/")[2], below(system, name).casefold(), name.casefold()):
                        self._short[short].add(Heard(system, source.name))

    def find(self, name: str, system: str = "", group: str = "") -> Heard:
        """`system` and `group` are the row's own cells. A group may also follow the name, after a colon."""
        path = spelling(name.replace("\\", "/").removeprefix("./"))
        found = (system and self._files(f"{spelling(system)}/{path}")) or self._files(path)
        if not found and ":" in path and self._has_groups:
            path, _, group = path.rpartition(":")
            found = (system and self._files(f"{spelling(system)}/{path}")) or self._files(path)
        if not found:
            raise InputError(f"no file is called {last_name(name)!r}")
        if len(found) > 1:
            raise InputError(f"{len(found)} files are called {last_name(name)!r}; give its path below the folder")
        return next(iter(found))._replace(group=group.casefold())

    def _files(self, path: str) -> set[Heard]:
        stem, dot, suffix = path.rpartition(".")
        for name in (path, stem) if (dot + suffix).lower() in self._suffixes else (path,):
            parts = name.split("/")
            # The last part alone is not tried: in a folder that is not here, it would be another system's file.
            ends = (self._paths.get("/".join(parts[at:])) for at in range(max(len(parts) - 1, 1)))
            if found := next(filter(None, ends), None) or self._short.get(name) or self._short.get(name.casefold()):
                return found
        return set()
