"""A reference set's arrays, saved so that it is embedded only once. A kind may read other tools' files too."""

import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from earmark.core.errors import Undefined, UsageError, explain
from earmark.core.kind import Kind
from earmark.core.option import Settings
from earmark.core.sample import Sample, Shelf
from earmark.core.saving import own_format, saving

FORMAT = 2
"""Format 2 adds the header's `settings`."""
_HEADER = "earmark.json"


def is_statistics_file(path: Any) -> bool:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path).lower().endswith(".npz"):
        return False
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as archive:
            return any(name == _HEADER or name.endswith("cov.npy") for name in archive.namelist())
    except Exception:  # Loading it then says that it is damaged.
        return own_format(Path(path).expanduser()) == "statistics file"


def save(
    path: Path, kind: Kind, samples: Mapping[str, Sample], recipes: Mapping[str, str], settings: Mapping[str, Any]
) -> None:
    """A zip of one .npy for each statistic and item, with a header that says how they were made."""
    samples = {name: sample for name, sample in samples.items() if len(sample)}
    arrays = {name: {"recipe": recipes.get(name, ""), "ids": s.ids, "songs": s.songs} for name, s in samples.items()}
    header = {"statistics": FORMAT, "kind": kind.name, "settings": settings, "arrays": arrays}
    with saving(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(_HEADER, json.dumps(header, default=str))
        for name, sample in samples.items():
            for index, array in enumerate(sample):
                with archive.open(f"{name}/{index}.npy", "w") as entry:
                    np.save(entry, array, allow_pickle=False)


def settings_of(path: Path, kind: Kind) -> dict[str, Any]:
    """The settings that a file was made with, which a run on it takes unless told otherwise."""
    with _opened(path, kind) as (_, header):
        return dict(header["settings"]) if header else {}


def load(path: Path, kind: Kind, recipes: Mapping[str, str], settings: Settings) -> dict[str, Sample]:
    """A sample for each recipe. One that the file does not have, made in that way, is empty with the reason."""
    samples = {}
    with _opened(path, kind) as (stored, header):
        for name, recipe in recipes.items():
            try:
                if header:
                    samples[name] = _sample(stored, header["arrays"], name, recipe)
                else:
                    samples[name] = Sample([], [], [], Shelf(), moments=kind.foreign_moments(stored, name, settings))
            except Undefined as reason:
                samples[name] = Sample.of([], Shelf(), [f"{path.name} {reason}"])
    return samples


@contextmanager
def _opened(path: Path, kind: Kind) -> Iterator[tuple[Any, Any]]:
    """The file's arrays, and its header if it is one of ours."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            header = json.loads(stored[_HEADER]) if _HEADER in stored else None
            if header and header["statistics"] > FORMAT:
                raise UsageError(f"it has format {header['statistics']}; upgrade earmark to open it")
            if header and header["kind"] != kind.name:
                raise UsageError(f"it holds statistics of {header['kind']}, and these files are {kind.name}")
            yield stored, _upgraded(header) if header and header["statistics"] == 1 else header
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error
    except Exception as error:  # A damaged archive can raise nearly anything.
        cause = explain(error) if isinstance(error, OSError) else "not a statistics file, or a damaged one"
        raise UsageError(f"{path}: {cause}") from error


def _upgraded(header: Any) -> Any:
    """Format 1 has its settings only in its recipes, and dates from when CLAP took sound at its own level."""
    if clap := header["arrays"].get("clap_windows"):
        clap["recipe"] = f"level:raw|{clap['recipe']}"
    entries = [entry.partition(":") for array in header["arrays"].values() for entry in array["recipe"].split("|")]
    settings = {"level": "raw"} | {name: value for name, _, value in entries if name == "fad_protocol"}
    for name, embedding in (("piece_vector", "notation"), ("chart_vector", "profile")):
        settings |= {"embedding": embedding} if name in header["arrays"] else {}
    return header | {"settings": settings}


def _sample(stored: Any, entries: Any, name: str, recipe: str) -> Sample:
    if name not in entries:
        raise Undefined(f"holds no {name}")
    entry, shelf = entries[name], Shelf()
    if entry["recipe"] != recipe:
        raise Undefined(f"was made with {entry['recipe']}, and this run uses {recipe}")
    places = [shelf.put(stored[f"{name}/{index}"]) for index in range(len(entry["ids"]))]
    return Sample.of(zip(map(str, entry["ids"]), map(str, entry["songs"]), places, strict=True), shelf)
