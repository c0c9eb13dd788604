"""A metric over a sweep's steps, in a form in which any weighing of the steps can be tested."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median

import numpy as np

from earmark.analysis.memo import Memo
from earmark.analysis.set_tests import Measured, by_statistic, is_embedding, measure_cut, measures_of
from earmark.core.arrays import Array
from earmark.core.metric import Metric
from earmark.core.sample import Sample
from earmark.core.scores import Scores
from earmark.run.plan import Plan
from earmark.stats.equal_sizes import Entry, Songs, equal_shapes
from earmark.stats.significance import FEWEST_SONGS, Test, jackknife_test

_MOST_GROUPS = 200
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Curve:
    """Points by the places of their steps. `small` are those that rest on too little to be held against the rest."""

    points: Mapping[int, Measured]
    small: Collection[int] = ()

    @property
    def testable(self) -> list[int]:
        return [at for at, point in self.points.items() if point.left_out is not None and at not in self.small]

    def weighed(self, weights: Mapping[int, float]) -> tuple[float, Array]:
        """A weighted sum of testable points; and the same without each group of songs."""
        values = np.array([[self.points[at].value, *self.points[at].left_out] for at in weights])  # type: ignore[misc]
        sums = np.array(list(weights.values())) @ values
        sums[np.abs(sums) <= _ROUNDING * np.abs(values).max()] = 0
        return float(sums[0]), sums[1:]

    def test(self, weights: Mapping[int, float]) -> Test:
        return jackknife_test(*self.weighed(weights), min(self.points[at].songs for at in weights))

    def slope(self) -> Test:
        """Of the rise from the first step to the last, along a straight line through all of them, evenly spaced."""
        if len(places := self.testable) < 2:
            return Test()
        centred = np.array(places) - np.mean(places)
        return self.test(dict(zip(places, centred / (centred @ centred) * (places[-1] - places[0]), strict=True)))


def against(at: int, others: Collection[int]) -> dict[int, float]:
    """The weights of one step minus the mean of some others."""
    return dict.fromkeys(others, -1 / len(others)) | {at: 1.0}


def curve_of_means(steps: Sequence[tuple[Array, Sequence[str]]], paired: bool) -> Curve:
    """From each step's item values, with NaN for none, and their songs. Paired steps leave out a song together."""
    known = [(values[~np.isnan(values)], np.array(songs, dtype=object)[~np.isnan(values)]) for values, songs in steps]
    sizes = [len(set(songs)) for _, songs in known]
    shared = _ranks([song for _, songs in known for song in songs])
    usual = len(shared) if paired else min((size for size in sizes if size >= FEWEST_SONGS), default=1)
    groups, points = min(usual, _MOST_GROUPS), {}
    for at, (values, songs) in enumerate(known):
        if len(values):
            ranks = shared if paired else _ranks(songs.tolist())
            group = np.array([ranks[song] % groups for song in songs])
            sums, counts = np.bincount(group, values, groups), np.bincount(group, minlength=groups)
            is_enough = np.count_nonzero(counts) >= FEWEST_SONGS
            left_out = (sums.sum() - sums) / (len(values) - counts) if is_enough else None
            points[at] = Measured(float(values.mean()), left_out, sizes[at], len(values))
    return Curve(points)


def set_curves(
    plan: Plan,
    steps: Sequence[tuple[Scores, str]],
    reference: Scores | None,
    *,
    paired: bool,
    failing: Collection[int],
    memo: Memo,
) -> dict[str, Curve]:
    """The set metrics, on samples of one size. Each step comes with its digest. `failing` steps set no size."""
    curves: dict[str, Curve] = {}
    for statistic, metrics in by_statistic(plan).items():
        samples = {at: sample for at, (scores, _) in enumerate(steps) if (sample := scores.samples.get(statistic))}
        of_vectors = is_embedding(metrics[0].per_item)
        whole = {at: equal_shapes({"": sample}, [], of_vectors)[""] for at, sample in samples.items()}
        kept, small = _of_one_size(whole, failing)
        shared = _ranks([song for sample in samples.values() for song in sample.songs]) if paired else {}
        points: defaultdict[str, dict[int, Measured]] = defaultdict(dict)
        for at, songs in kept.items():
            (scores, digest), slots = steps[at], _in_slots(samples[at], songs, shared)
            compute = partial(_measured, plan, metrics, scores, reference, slots, of_vectors)
            for name, (value, left_out, items) in memo.recall([digest, statistic, slots], compute).items():
                is_enough = left_out and len(songs) >= FEWEST_SONGS
                points[name][at] = Measured(value, np.array(left_out) if is_enough else None, len(songs), items)
        curves |= {metric.name: Curve(points[metric.name], small) for metric in metrics}
    return curves


def _measured(
    plan: Plan, metrics: Sequence[Metric], scores: Scores, reference: Scores | None, songs: Songs, of_vectors: bool
) -> dict[str, tuple[float, list[float], int]]:
    sample = scores.samples[metrics[0].per_item.name]
    found = measure_cut(measures_of(plan, metrics, scores, reference), sample, songs, of_vectors)
    sample.features.clear()
    return {name: (m.value, [] if m.left_out is None else m.left_out.tolist(), m.items) for name, m in found.items()}


def _ranks(songs: Sequence[str]) -> dict[str, int]:
    return {song: rank for rank, song in enumerate(sorted(set(songs)))}


def _in_slots(sample: Sample, songs: Songs, ranks: Mapping[str, int]) -> Songs:
    """Each song at its rank, so that it is left out with the same group in every step."""
    if not ranks:
        return songs
    song_of = dict(zip(sample.ids, sample.songs, strict=True))
    by_rank = {ranks[song_of[song[0].id]]: song for song in songs}
    return [by_rank.get(rank, []) for rank in range(len(ranks))]


def _of_one_size(steps: Mapping[int, Songs], failing: Collection[int]) -> tuple[dict[int, Songs], set[int]]:
    """The steps with as many songs, items and vectors as each other; and those that have too few for that.

    A comparison matches its systems item by item. Here nearly every new step would then change what is kept of all the
    others, whereas three totals seldom move.
    """
    kept, small = dict(steps), set[int]()
    for size_of, cut_to in ((len, _fewer_songs), (_items, _fewer_items), (_vectors, _fewer_vectors)) if steps else ():
        sizes = {at: size_of(songs) for at, songs in kept.items()}
        usual = [size for at, size in sizes.items() if at not in failing and at not in small] or list(sizes.values())
        wanted = min(size for size in usual if 2 * size > median(usual))
        small |= {at for at, size in sizes.items() if size < wanted}
        kept = {at: cut_to(songs, wanted) if sizes[at] > wanted else songs for at, songs in kept.items()}
    return kept, small


def _items(songs: Songs) -> int:
    return sum(map(len, songs))


def _vectors(songs: Songs) -> int:
    return sum(entry.vectors for song in songs for entry in song)


def _lot(entry: Entry) -> bytes:
    """An order that is random, and the same in every step."""
    return hashlib.sha256(ascii(entry.id).encode()).digest()


def _fewer_songs(songs: Songs, wanted: int) -> Songs:
    return sorted(songs, key=lambda song: _lot(song[0]))[:wanted]


def _fewer_items(songs: Songs, wanted: int) -> Songs:
    counts = _levelled([len(song) for song in songs], wanted)
    return [sorted(song, key=_lot)[:count] for song, count in zip(songs, counts, strict=True) if count]


def _fewer_vectors(songs: Songs, wanted: int) -> Songs:
    counts = iter(_levelled([entry.vectors for song in songs for entry in song], wanted))
    kept = [[Entry(entry.id, count) for entry in song if (count := next(counts))] for song in songs]
    return [song for song in kept if song]


def _levelled(counts: Sequence[int], total: int) -> list[int]:
    """The counts with the largest cut down, until they come to `total`."""
    owners, turns = np.arange(len(counts)).repeat(counts), np.concatenate([np.arange(count) for count in counts])
    return np.bincount(owners[np.argsort(turns, kind="stable")[:total]], minlength=len(counts)).tolist()
