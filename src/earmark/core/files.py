"""Reading users' files within limits, and writing earmark's own without leaving half of one."""

import os
import stat
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from earmark.core.errors import InputError, UsageError, explain


def read_bytes(path: str | os.PathLike[str], limit: int) -> bytes:
    """A file's content, unless it is larger than `limit` bytes or is not a regular file."""
    file = Path(path)
    try:
        status = file.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError("not a regular file")
        check_size(status.st_size, limit)
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {explain(error)}") from error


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


def save_text(path: Path, write: Callable[[TextIO], object]) -> None:
    """Replace a file whole with what `write` puts in it, or not at all."""
    try:
        with (
            replacing(path.expanduser()) as temporary,
            temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            write(file)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {explain(error)}") from error


def cache_folder() -> Path:
    """`EARMARK_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("EARMARK_CACHE") or _user_cache()).expanduser()


def models_folder() -> Path:
    """`EARMARK_MODELS`, or `models` in the user's cache folder."""
    return Path(os.environ.get("EARMARK_MODELS") or _user_cache() / "models").expanduser()


def _user_cache() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("earmark")
