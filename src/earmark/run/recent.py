"""Files that a run has read, kept with their features for its later jobs and passes."""

import os
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from earmark.core.kind import Parts

_LEAST_BYTES = 4096
"""What a tiny file counts for, since its features do not shrink with it."""


class Recent:
    """It keeps the files of the job before, which the systems and samples of one reference share.

    It also keeps the run's first small files, since a reference is read as a set, in its pair, and to find chance.
    Each pass goes through all the files, so dropping the oldest to make room would leave none that it asks for.
    """

    def __init__(self) -> None:
        self._before: dict[Hashable, Parts] = {}
        self._current: dict[Hashable, Parts] = {}
        self._kept: dict[Hashable, Parts] = {}
        self._kept_bytes = 0
        self._run = ""

    def next_job(self) -> dict[Hashable, Parts]:
        """Where the job that now begins puts its files."""
        self._before, self._current = self._current, {}
        return self._current

    def get(self, key: Hashable) -> Parts | None:
        return self._kept.get(key) or self._before.get(key)

    def offer(self, key: Hashable, found: Parts, path: str, most_bytes: int) -> None:
        """Keep a file for the whole run, if all those kept then take at most so many bytes on disk."""
        if key not in self._kept and self._kept_bytes < most_bytes:
            with suppress(OSError):
                self._kept_bytes += max(Path(path).stat().st_size, _LEAST_BYTES)
                if self._kept_bytes <= most_bytes:
                    self._kept[key] = found

    def close(self) -> None:
        self._before, self._current, self._kept = {}, {}, {}

    def __reduce__(self) -> tuple[Callable[[str], "Recent"], tuple[str]]:
        """Each worker has one of its own, for all the passes of the run."""
        self._run = self._run or os.urandom(16).hex()
        return _of_run, (self._run,)


@lru_cache(maxsize=1)
def _of_run(_run: str) -> Recent:
    return Recent()
