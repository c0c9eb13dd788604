"""The song that a chart is for: finding its file, and estimating a timing map from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from earmark.audio.recognising import SUFFIXES
from earmark.chart.courses import split_course
from earmark.chart.timing_map import TimingMap
from earmark.core.arrays import Array
from earmark.core.errors import InputError, Undefined
from earmark.core.files import Folder, as_stored, files_in, read_bytes
from earmark.core.item import Item, feature
from earmark.core.provenance import LARGEST_FILE
from earmark.core.text import spelling

if TYPE_CHECKING:
    from earmark.audio.clip import Clip


@dataclass(frozen=True, eq=False)
class Song(Item):
    """An audio file, which is decoded only if a metric listens to it."""

    path: str

    @property
    @feature
    def clip(self) -> "Clip":
        try:
            return _decoded(read_bytes(self.path, LARGEST_FILE))
        except InputError as error:
            raise InputError(f"its song {Path(self.path).name}: {error}") from error


def find_song(*guesses: str | Path | None) -> str | None:
    """The first audio file among these paths, or beside one of them under the same name."""
    listed: dict[Path, tuple[Path, dict[str, str]]] = {}
    for parent, names in map(_parent_and_names, filter(None, guesses)):
        if parent not in listed:
            folder = as_stored(parent)
            listed[parent] = folder, _songs_in(files_in(folder))
        folder, songs = listed[parent]
        if found := next(filter(None, map(songs.get, names)), None):
            return str(folder.absolute() / found)
    return None


@lru_cache(maxsize=64)
def _parent_and_names(guess: str | Path) -> tuple[Path, tuple[str, ...]]:
    """Every course of a file asks for the same ones."""
    path = Path(guess)
    return path.parent, tuple(spelling(name).casefold() for name in (path.name, path.stem, split_course(path.stem)[0]))


@lru_cache(maxsize=64)
def _songs_in(listing: Folder) -> dict[str, str]:
    """A folder's audio files, by name with and without the extension."""
    names = [name for name in reversed(listing.names) if name.lower().endswith(SUFFIXES)]
    return {spelling(key).casefold(): name for name in names for key in (name.rpartition(".")[0], name)}


@lru_cache(maxsize=1)
def _decoded(content: bytes) -> "Clip":
    """The courses of a song come one after another, so the last is kept, under its bytes."""
    from earmark.audio.readers import read

    return read(content)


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
