"""Arrays that are slow to compute, kept on disk under a hash of everything that decides them."""

import hashlib
import io
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import numpy as np

from earmark.core.arrays import Array
from earmark.core.errors import explain
from earmark.core.files import cache_folder, replacing

_unwritable: set[Path] = set()
_bypassed = ContextVar("bypassed", default=False)


def cached(key: tuple[str | int, ...], compute: Callable[[], Array]) -> Array:
    """The array stored under `key`, or else what `compute` returns. A failing cache costs only time."""
    if _bypassed.get():
        return compute()
    name = hashlib.sha256(ascii(key).encode()).hexdigest()
    folder = cache_folder() / "arrays"
    path = folder / name[:2] / f"{name[2:]}.npz"
    try:
        # Reading the whole member checks its CRC before NumPy parses any of it.
        with zipfile.ZipFile(path) as archive:
            return np.load(io.BytesIO(archive.read("array.npy")))
    except Exception:  # Absent, or damaged: a broken archive can raise nearly anything.
        pass
    array = compute()
    try:
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez(file, array=array)
    except OSError as error:
        warn_unwritable(error)
    return array


def warn_unwritable(error: OSError) -> None:
    folder = cache_folder()
    if folder not in _unwritable:
        _unwritable.add(folder)
        print(f"earmark: cannot write to the cache {folder} ({explain(error)}); set EARMARK_CACHE", file=sys.stderr)


@contextmanager
def bypassed() -> Iterator[None]:
    """A training loop never sees a clip twice, and would fill the disk."""
    token = _bypassed.set(True)
    try:
        yield
    finally:
        _bypassed.reset(token)


def file_digest(path: Path) -> str:
    """A large file's SHA-256, which is read again only when the file has changed."""

    def compute() -> Array:
        with path.open("rb") as file:
            return np.array(hashlib.file_digest(file, "sha256").hexdigest())

    status = path.stat()
    return str(cached(("sha256", str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns), compute))
