"""Weights that are fetched on first use, checked against a pinned hash, and kept as plain arrays."""

import hashlib
import os
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark.core.arrays import Array
from earmark.core.errors import EarmarkError, Unavailable, explain
from earmark.core.files import models_folder, replacing
from earmark.core.notices import notice


@dataclass(frozen=True)
class Weights:
    """
    source: the URL of the download, or "project/archive" for a published Python package.
    sha256: the download's hash, or the start of it.
    convert: the arrays in the downloaded bytes.
    """

    name: str
    used_by: str
    licence: str
    source: str
    sha256: str
    convert: Callable[[bytes], dict[str, Array]]

    @property
    def path(self) -> Path:
        return models_folder() / f"{self.name}-{self.sha256[:8]}.npz"

    @property
    def label(self) -> str:
        """Its entry in a signature."""
        return f"{self.name}:{self.sha256[:8]}"

    def installed(self) -> bool:
        return self.path.exists()

    def verify(self) -> str:
        """Check the stored copy, and say what was checked. Raises `Unavailable` if it is damaged."""
        self._read()
        return "checksums match"

    def load(self) -> dict[str, Array]:
        """The arrays, fetched first if they are absent or damaged."""
        try:
            return self._read()
        except Unavailable as fault:
            if self.installed():
                notice(str(fault))
        return self.fetch()

    def install(self, local: Path | None = None) -> None:
        """Have a sound copy stored."""
        if local is None:
            self.load()
        else:
            self.fetch(local)

    def fetch(self, local: Path | None = None) -> dict[str, Array]:
        """Download the weights, or take the same download from a local file, and store them."""
        try:
            data = local.read_bytes() if local else self._download()
            if not hashlib.sha256(data).hexdigest().startswith(self.sha256):
                raise EarmarkError("the file is cut short or is another file: its SHA-256 is not the pinned one")
        except (EarmarkError, OSError) as error:
            raise Unavailable(
                f"the {self.name} weights are not installed ({explain(error)}); when online, run "
                f"`earmark models fetch {self.name}`, or add `--from {self.source.rpartition('/')[2]}`"
            ) from error
        arrays = self.convert(data)
        try:
            with replacing(self.path) as temporary, temporary.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
        except OSError as error:
            notice(f"cannot keep {self.path} ({explain(error)}); set EARMARK_MODELS")
        return arrays

    def _download(self) -> bytes:
        if is_offline():
            raise EarmarkError("downloads are off")
        from earmark.models.download import download

        return download(self.source, f"{self.name} ({self.licence})")

    def _read(self) -> dict[str, Array]:
        try:
            with self.path.open("rb") as file, np.load(file) as stored:
                return dict(stored)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise Unavailable(f"{self.path} is damaged, so it must be fetched again") from error


def stamp(path: Path) -> tuple[int, ...]:
    """What changes when a file is replaced, even with its time stamp kept. It keys what a process keeps in memory."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def is_offline() -> bool:
    return os.environ.get("EARMARK_OFFLINE", "0") not in ("", "0")
