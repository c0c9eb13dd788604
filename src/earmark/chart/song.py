"""The song that a chart is for: finding its file, and estimating a timing map from it."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from earmark.chart.courses import split_course
from earmark.chart.timing_map import TimingMap
from earmark.core.arrays import Array
from earmark.core.errors import InputError, Undefined
from earmark.core.item import feature
from earmark.kinds import SUFFIXES

if TYPE_CHECKING:
    from earmark.audio.clip import Clip


def find_song(*guesses: str | Path | None) -> str | None:
    """The first audio file among these paths, or beside one of them under the same name."""
    for guess in map(Path, filter(None, guesses)):
        names = songs_in(guess.parent)
        for name in (guess.name, guess.stem, split_course(guess.stem)[0]):
            if name.casefold() in names:
                return names[name.casefold()]
    return None


def songs_in(folder: Path) -> dict[str, str]:
    """A folder's audio files, by name with and without the extension."""
    try:
        return _listed(folder.absolute(), folder.stat().st_mtime_ns)
    except (OSError, ValueError):
        return {}


@lru_cache(maxsize=64)
def _listed(folder: Path, version: int) -> dict[str, str]:
    files = sorted(folder / name for name in os.listdir(folder) if name.lower().endswith(SUFFIXES["audio"]))  # noqa: PTH208
    return {key.casefold(): str(file) for file in reversed(files) for key in (file.stem, file.name)}


def load_song(path: str) -> "Clip":
    """The courses of a file come one after another, so the last song is kept."""
    return _loaded(path, Path(path).stat().st_mtime_ns)


@lru_cache(maxsize=1)
def _loaded(path: str, version: int) -> "Clip":
    from earmark.audio.readers import read

    try:
        return read(path)
    except InputError as error:
        raise InputError(f"its song {Path(path).name}: {error}") from error


@feature
def estimated_map(song: "Clip", tracker: str) -> TimingMap:
    """Bars from the song's tracked beats, each a quarter note."""
    from earmark.audio.beats import beats_of

    times, places = beats_of(song, tracker)
    downbeats = (places == 1).nonzero()[0]
    if len(downbeats) < 2:
        raise Undefined("no timing map: fewer than 2 bars can be tracked in the song")
    edges = np.concatenate(list(_straightened(times)))[downbeats]
    bars = np.column_stack([edges[:-1], np.diff(downbeats), np.full(len(edges) - 1, 4)])
    return replace(TimingMap.from_bars(bars, edges[-1]), estimated=True)


def _straightened(times: Array) -> Iterator[Array]:
    """Tracked beats scatter by more than timing tolerates, so steady stretches become straight lines."""
    if len(times) < 8:
        yield times
        return
    count = np.arange(len(times))
    line = np.polyval(np.polyfit(count, times, 1), count)
    if np.percentile(np.abs(line - times), 95) < 0.025:
        yield line
        return
    bend = np.abs(times - np.linspace(times[0], times[-1], len(times)))[4:-3].argmax() + 4
    yield from _straightened(times[:bend])
    yield from _straightened(times[bend:])
