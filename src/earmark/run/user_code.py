"""Which of the user's own source files a process has loaded, so that results are reused only under the same code."""

import os
import sys
import sysconfig
import time
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

Stamp: TypeAlias = tuple[str, int, int]

PACKAGE = Path(__file__).parent.parent
_STARTED = time.time_ns() - time.process_time_ns()
_loaded: dict[str, Stamp] = {}


def stamp(file: str | Path) -> Stamp:
    """A file's path, size and time of change."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return str(file), -1, -1
    return str(file), status.st_size, status.st_mtime_ns


def loaded(homes: frozenset[str]) -> frozenset[Stamp]:
    """The files of the modules `homes`, and of all others outside the installed libraries, as they were loaded."""
    return _scan(homes, len(sys.modules))


def just_imported(names: Collection[str]) -> None:
    """These modules are known to match their files now."""
    _loaded.update((file, stamp(file)) for file in map(_file_of, names) if file)


@lru_cache(maxsize=1)
def _scan(homes: frozenset[str], module_count: int) -> frozenset[Stamp]:
    installed = (str(PACKAGE), *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))
    files = [
        file
        for name in list(sys.modules)
        if (file := _file_of(name)) and (name in homes or not file.startswith(installed))
    ]
    for file in set(files) - _loaded.keys():
        found = stamp(file)
        # A file edited while this process ran may differ from what was loaded, so its stamp matches nothing.
        _loaded[file] = found if found[2] < _STARTED else (file, -2, -2)
    return frozenset(_loaded[file] for file in files)


def _file_of(name: str) -> str | None:
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else None
