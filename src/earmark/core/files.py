"""Reading users' files within limits, and writing earmark's own without leaving half of one."""

import os
import stat
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO

from earmark.core.errors import InputError, explain
from earmark.core.text import spelling


def read_bytes(path: str | os.PathLike[str], limit: int) -> bytes:
    """A file's content, unless it is larger than `limit` bytes or is not a regular file."""
    with opened(path, limit) as file:
        return file.read()


@contextmanager
def opened(path: str | os.PathLike[str], limit: int) -> Iterator[IO[bytes]]:
    """A regular file, or a member of an archive, of at most `limit` bytes."""
    try:
        if not os.path.exists(path) and (inside := _in_archive(Path(path))):  # noqa: PTH110
            from earmark.core import archives

            with archives.opened(inside[0]) as (archive, members):
                if inside[1] not in members:
                    raise InputError("the archive has no such file")
                check_size(members[inside[1]].file_size, limit)
                yield archive.open(members[inside[1]])
            return
        status = os.stat(path)  # noqa: PTH116  Making a Path takes longer than reading a small file.
        if not stat.S_ISREG(status.st_mode):
            raise InputError("not a regular file")
        check_size(status.st_size, limit)
        with open(path, "rb") as file:  # noqa: PTH123
            yield file
    except OSError as error:
        raise InputError(f"cannot be read: {explain(error)}") from error


@dataclass(frozen=True, eq=False)
class Folder:
    """The sorted names in a folder at one moment. What is derived from them can be cached under it."""

    names: tuple[str, ...] = ()

    @cached_property
    def by_spelling(self) -> dict[str, str]:
        return {spelling(name): name for name in self.names}


def files_in(folder: Path) -> Folder:
    """The names in a folder, or the paths below one in an archive; none if it cannot be listed."""
    archive, below = (None if os.path.isdir(folder) else _in_archive(folder / "*")) or (folder, "")  # noqa: PTH112
    try:
        status = archive.stat()
        # The clock that stamps a folder is coarse, so one that has only just changed may change again unseen.
        settled = abs(time.time_ns() - status.st_ctime_ns) > 20_000_000
        stamp = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
        return (_listed if settled else _listed.__wrapped__)(archive.absolute(), below, stamp)
    except (OSError, ValueError):
        return Folder()


@lru_cache(maxsize=64)
def _listed(folder: Path, below: str, stamp: tuple[int, ...]) -> Folder:
    if not below:
        return Folder(tuple(sorted(entry.name for entry in folder.iterdir())))
    from earmark.core import archives

    prefix = below.removesuffix("*")
    with archives.opened(folder) as (_, members):
        return Folder(tuple(sorted(name.removeprefix(prefix) for name in members if name.startswith(prefix))))


def as_stored(path: Path) -> Path:
    """The path with each name spelt as it is on the disk, whose accents may be stored in another way."""
    if str(path).isascii() or os.path.lexists(path) or path.parent == path:
        return path
    parent = as_stored(path.parent)
    return parent / files_in(parent).by_spelling.get(spelling(path.name), path.name)


def _in_archive(path: Path) -> tuple[Path, str] | None:
    """The file that a path runs through, which can only be an archive, and the rest of the path."""
    nearest = next(filter(os.path.exists, path.parents), None)
    return (nearest, path.relative_to(nearest).as_posix()) if nearest and nearest.is_file() else None


def check_size(size: int, limit: int) -> None:
    if size == 0:
        raise InputError("empty file (0 bytes)")
    if size > limit:
        raise InputError(f"too large: {size / 2**20:,.0f} MiB, and the limit is {limit / 2**20:,.0f} MiB")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def cache_folder() -> Path:
    """`EARMARK_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("EARMARK_CACHE") or _user_cache()).expanduser()


def models_folder() -> Path:
    """`EARMARK_MODELS`, or `models` in the user's cache folder."""
    return Path(os.environ.get("EARMARK_MODELS") or _user_cache() / "models").expanduser()


def _user_cache() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("earmark")
