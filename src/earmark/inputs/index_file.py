"""A training set's index, saved so that the set is read only once."""

import json
import os
import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from earmark.core.copying import CopyIndex
from earmark.core.errors import UsageError, explain
from earmark.core.kind import Kind
from earmark.core.saving import own_format, saving

FORMAT = 1
WHAT = "training index"
_HEADER = "earmark.json"


class Indexed(NamedTuple):
    """`name` is the training set's, in signatures."""

    name: str
    search: CopyIndex


def is_index_file(path: Any) -> bool:
    """A damaged one is known by its extension, since no kind's items have that."""
    if not isinstance(path, str | os.PathLike) or (file := Path(path).expanduser()).is_dir():
        return False
    return own_format(file) == WHAT or file.suffix.lower() in (".npz", ".index")


def save(path: Path, kind: Kind, indexed: Indexed) -> None:
    """A zip of one .npy for each array, with a header that holds the rest."""
    values = {entry.name: getattr(indexed.search, entry.name) for entry in fields(indexed.search)}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    header = {"index": FORMAT, "kind": kind.name, "name": indexed.name}
    header["fields"] = {name: value for name, value in values.items() if name not in arrays}
    with saving(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(_HEADER, json.dumps(header))
        for name, array in arrays.items():
            # Only tables that are mostly empty are worth the time that unpacking takes.
            archive.compression = (
                zipfile.ZIP_DEFLATED if np.count_nonzero(array) < array.size / 10 else zipfile.ZIP_STORED
            )
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def load(path: str | os.PathLike[str], kind: Kind) -> Indexed:
    try:
        with Path(path).expanduser().open("rb") as file, np.load(file) as stored:
            header = json.loads(stored[_HEADER])
            if header["index"] > FORMAT:
                raise UsageError(f"it has format {header['index']}; upgrade earmark to open it")
            if header["kind"] != kind.name:
                raise UsageError(f"it is an index of {header['kind']}, and these files are {kind.name}")
            arrays = {name: stored[name] for name in stored.files if name != _HEADER}
            return Indexed(header["name"], kind.copying().index(**header["fields"], **arrays))
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error
    except Exception as error:  # A damaged archive can raise nearly anything.
        cause = explain(error) if isinstance(error, OSError) else "not a file from `earmark index`, or a damaged one"
        raise UsageError(f"{path}: {cause}") from error
