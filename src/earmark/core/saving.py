"""Writing where the user says. earmark replaces only what it can prove that it wrote, and never leaves half a file."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO, TypeAlias

from earmark.core.errors import UsageError, explain
from earmark.core.files import files_in, replacing

Write: TypeAlias = Callable[[TextIO], object]

# How each of earmark's single files begins.
_OPENINGS = {
    "report": re.compile(rb'\{\s*"schema":\s*\d+,\s*"signature":\s*"earmark:'),
    "calibration": re.compile(rb'\{\s*"calibration":\s*\d+,\s*"kind":'),
    "evidence file": re.compile(rb'\{\s*"evidence":\s*\d+,\s*"signature":\s*"earmark:'),
    "listeners file": re.compile(rb'\{\s*"listeners":\s*\d+,\s*"studies":'),
    "statistics file": re.compile(rb'PK.{28}earmark\.json.{0,32}\{"statistics":', re.DOTALL),
    "training index": re.compile(rb'PK.{28}earmark\.json.{0,32}\{"index":', re.DOTALL),
}
_LEDGER = ".earmark-output"
"""Beside a result's files: the hashes that they had when earmark wrote them."""
_RESULT_FILES = ("report.json", "items.csv", "table.md", "table.tex", "report.html")
ITEM_FOLDER, ITEM_OPENING = "report_files", "earmarkFile(1,"
"""Where a page's items lie, and how each of their scripts begins, with its format."""
_ITEM_FILE = re.compile(r"(items|sound)-\d+\.js")
_SECONDS_TO_WRITE = 0.25
_FIGURES = (
    "profile",
    "distributions",
    "intervals",
    "dose_curves",
    "matrix",
    "by_item",
    "by_system",
    "curves",
    "other_curves",
)


def own_format(path: str | Path) -> str | None:
    """Which of earmark's files this is, if any."""
    file = Path(path)
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                opening = stream.read(128)
            return next((name for name, pattern in _OPENINGS.items() if pattern.match(opening)), None)
    return None


def check_file(path: str | os.PathLike[str], what: str) -> Path:
    """Refuse a path that holds anything but an earlier file of this format, or an empty one."""
    file = Path(path).expanduser()
    if os.path.lexists(file) and own_format(file) != what and not (file.is_file() and not file.stat().st_size):
        raise UsageError(f"{path} exists and is no {what} of earmark's, so it is left alone; choose another name")
    return file


@contextmanager
def saving(path: Path) -> Iterator[Path]:
    """`replacing`, with a message for a fault of the disk."""
    try:
        with replacing(path) as temporary:
            yield temporary
    except OSError as error:
        raise UsageError(f"cannot write {path}: {explain(error)}") from error


def save_text(path: str | os.PathLike[str], what: str, text: str) -> None:
    with saving(check_file(path, what)) as temporary:
        _fill(temporary, lambda file: file.write(text))


def check_folder(path: str | os.PathLike[str]) -> dict[str, str]:
    """Refuse a folder in which a result would replace a file of the user's. Returns earmark's, with their hashes."""
    folder = Path(path).expanduser()
    if os.path.lexists(folder) and not folder.is_dir():
        raise UsageError(f"{path} is not a folder")
    names = [*_RESULT_FILES, *(f"figures/{name}.svg" for name in _FIGURES), *_item_names(folder)]
    present = {name: _hash(folder / name) for name in names if os.path.lexists(folder / name)}
    ledger = _read_ledger(folder)
    for name, digest in present.items():
        if not (_is_untouched(folder, name) if ledger is None else f"{name} {digest}" in ledger):
            raise UsageError(
                f"{folder / name} was not written by earmark, or has been changed since, so it is left alone; "
                "move it, or choose another folder"
            )
    return present


def save_folder(path: str | os.PathLike[str], files: Iterable[tuple[str, Write]]) -> None:
    """Replace the result in a folder. No file is touched until all the new ones are written."""
    folder, earlier = Path(path).expanduser(), check_folder(path)
    with ExitStack() as renames:
        written = {}
        for name, write in files:
            temporary = renames.enter_context(saving(folder / name))
            _fill(temporary, write)
            written[name] = _hash(temporary)
        # The ledger lists the old files too, so that a kill between two renames leaves none unaccounted for.
        entries = sorted({f"{name} {digest}" for name, digest in (*earlier.items(), *written.items())})
        with saving(folder / _LEDGER) as temporary:
            temporary.write_text(json.dumps(entries, indent=0))
    for name in earlier.keys() - written.keys():
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        (folder / ITEM_FOLDER).rmdir()


def item_files(folder: Path) -> Iterator[tuple[str, str]]:
    """The name and text of each script of a saved result's items."""
    for name in _item_names(folder):
        if (text := (folder / name).read_text("ascii", "replace")).startswith(ITEM_OPENING):
            yield name, text


def _item_names(folder: Path) -> list[str]:
    return [f"{ITEM_FOLDER}/{name}" for name in files_in(folder / ITEM_FOLDER).names if _ITEM_FILE.fullmatch(name)]


def _fill(path: Path, write: Write) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        write(file)


def _hash(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_ledger(folder: Path) -> list[str] | None:
    try:
        return list(json.loads((folder / _LEDGER).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _is_untouched(folder: Path, name: str) -> bool:
    """The proof where there is no ledger: a file that reads as ours, and is no newer than the one written after it."""
    if own_format(folder / "report.json") != "report" or not all(
        (folder / n).is_file() for n in (name, *_RESULT_FILES)
    ):
        return False
    if name.startswith(ITEM_FOLDER):
        with (folder / name).open("rb") as file:
            return file.read(len(ITEM_OPENING)) == ITEM_OPENING.encode()
    written = [(folder / other).stat().st_mtime for other in _RESULT_FILES]
    latest = dict(zip(_RESULT_FILES, written[1:], strict=False)).get(name, written[-2] + _SECONDS_TO_WRITE)
    pattern = rb"\A(id|system|corruption|metric)[,\r]" if name == "items.csv" else rb"earmark:\d"
    return (folder / name).stat().st_mtime <= latest and re.search(pattern, (folder / name).read_bytes()) is not None
