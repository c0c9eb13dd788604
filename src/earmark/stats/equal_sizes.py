"""Cutting samples to one shape, since set measures are biased by size.

The bias follows the number of independent vectors, and neither a song's items nor an item's windows are independent.
So the cut samples have as many songs, as many items in each song, and as many vectors in each item.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple, TypeVar

import numpy as np

from earmark.core.sample import Sample, Stored

Thing = TypeVar("Thing")


class Entry(NamedTuple):
    """An item, and how many of its vectors are kept. An array that must stay whole counts as one."""

    id: str
    vectors: int


Songs = list[list[Entry]]


def equal_shapes(samples: Mapping[str, Sample], paired: Sequence[str], of_vectors: bool) -> dict[str, Songs]:
    """What to keep of each sample. Songs at one position in the lists have one shape.

    paired: the samples that must keep the same ids as each other.
    of_vectors: whether an array is a matrix of vectors, some of which may be left out.
    """
    teams = [[name] for name in samples if name not in paired] + ([list(paired)] if paired else [])
    shared = [_shared_songs([samples[name] for name in team], of_vectors) for team in teams]
    kept: list[Songs] = [[] for _ in teams]
    count, random = min(map(len, shared)), Random(0)
    # Chance picks what stays. Only then does size decide what is matched with what, so that little more is lost.
    for songs in zip(*(sorted(_some(songs, count, random), key=_size) for songs in shared), strict=True):
        fewest = min(map(len, songs))
        items = [sorted(_some(song, fewest, random), key=lambda entry: entry.vectors) for song in songs]
        vectors = [min(entry.vectors for entry in matched) for matched in zip(*items, strict=True)]
        for own, entries in zip(kept, items, strict=True):
            own.append([Entry(entry.id, most) for entry, most in zip(entries, vectors, strict=True)])
    return {name: songs for team, songs in zip(teams, kept, strict=True) for name in team}


def cut(sample: Sample, songs: Songs, of_vectors: bool, anywhere: bool = False) -> Sample:
    """The sample with only those entries.

    An item keeps its first vectors, which a shorter item would have had; or a run from `anywhere`, as an excerpt is.
    """
    kept = dict(entry for song in songs for entry in song)
    entries = [
        (name, song, _run_of(place, kept[name], name if anywhere else None) if of_vectors else place)
        for name, song, place in zip(sample.ids, sample.songs, sample.places, strict=True)
        if name in kept
    ]
    # What has been computed of a whole sample stays with it.
    is_whole = [place for *_, place in entries] == list(sample.places)
    return sample if is_whole else Sample.of(entries, sample.shelf, prompts=sample.prompts)


def _shared_songs(team: Sequence[Sample], of_vectors: bool) -> Songs:
    """The items that all have, by song."""
    rows = [
        {name: _rows(place) if of_vectors else 1 for name, place in zip(sample.ids, sample.places, strict=True)}
        for sample in team
    ]
    songs = defaultdict(list)
    for name, song in zip(team[0].ids, team[0].songs, strict=True):
        if vectors := min(own.get(name, 0) for own in rows):
            songs[song].append(Entry(name, vectors))
    return [songs[song] for song in sorted(songs)]


def _some(things: list[Thing], count: int, random: Random) -> list[Thing]:
    return things if len(things) == count else random.sample(things, count)


def _size(song: list[Entry]) -> tuple[int, int]:
    return len(song), sum(entry.vectors for entry in song)


def _rows(place: Stored) -> int:
    return place.shape[0] if len(place.shape) > 1 else 1


def _run_of(place: Stored, rows: int, seed: str | None) -> Stored:
    if rows == _rows(place):
        return place
    first = 0 if seed is None else Random(seed).randint(0, _rows(place) - rows)
    offset = place.offset + first * place.shape[1] * np.dtype(place.dtype).itemsize
    return Stored(offset, place.dtype, (rows, *place.shape[1:]))
