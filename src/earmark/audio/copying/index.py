"""The peaks of a training set, and the search among them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from earmark.audio.copying.alignment import WINDOW, Passage, Warp, against_itself, follow
from earmark.audio.copying.figures import SOUGHT, STORED, Figures, figures_of
from earmark.audio.copying.peaks import Peaks
from earmark.core.arrays import Array, expand_ranges, run_starts
from earmark.core.copying import Copy, CopyIndex, calibrate
from earmark.core.errors import UsageError
from earmark.core.sample import Sample

FLOOR, CEILING = 1.7, 3.0
_MOST_PEAKS = 2**31 - 1
_CHUNK = 4
"""The seconds of a query that vote together."""
_HOLDERS = 32
"""A key proposes only this many of its uses. Dropping it would hide a much duplicated song."""
_RATE_LIMIT = 1.2
"""The greatest ratio of tempos that is sought."""
_CELL = 0.3
"""Votes agree if they put the middle of a chunk within the same so many seconds of a source."""
_ALIGNMENTS = 4
"""For each chunk: how many are proposed, and how many passages may cover it before its own are ignored."""
_PROBE_SECONDS = 30
_COPIED = 1.0
"""The seconds that a further passage must earn to count in the share."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PeakIndex(CopyIndex):
    """
    time, pitch, density: as in `Peaks`, for all items.
    offsets: where each item's peaks begin, and where the last one's end.
    keys, anchors, spans: as in `Figures`, in the order of the keys.
    """

    time: Array
    pitch: Array
    density: Array
    offsets: Array
    keys: Array
    anchors: Array
    spans: Array

    @classmethod
    def of(cls, train: Sample) -> Self:
        if train.rows > _MOST_PEAKS:
            raise UsageError(f"the training set has {train.rows:,} spectral peaks; the limit is {_MOST_PEAKS:,}")
        offsets = np.cumsum([0, *(place.shape[0] for place in train.places)])
        keys, anchors, spans = _listed(train, offsets)
        time, pitch, density = map(np.concatenate, zip(*map(Peaks.of, train), strict=True))
        index = cls(
            ids=train.ids,
            time=time,
            pitch=pitch,
            density=density,
            offsets=offsets,
            keys=keys,
            anchors=anchors,
            spans=spans,
        )
        threshold, how = calibrate(train, index._nearest_other, FLOOR, CEILING)
        rule = (
            f"A clip is flagged when its spectral peaks follow a training clip's for more than {threshold:.2f} s "
            f"in {WINDOW:.0f} s, after what differs or loops is taken off ({how})."
        )
        return replace(index, threshold=round(threshold, 2), rule=rule)

    def find(self, fingerprint: Array) -> Copy:
        peaks, matches = Peaks.of(fingerprint), self._matches(fingerprint)
        copy = self.verdict()
        if matches:
            score, item, best = _best(peaks, matches)
            source_ends = best.warp.to_source(best.ends).clip(*self._of_item(item).time[[0, -1]])
            others = [passage for other, passage in matches if other == item and passage.upper_bound() > _COPIED]
            seconds = (*best.ends.clip(*peaks.time[[0, -1]]), *source_ends)
            copy = self.verdict(item, score, _share(peaks, [best, *others]), seconds)
        if not copy["flagged"] and not self._could_flag(fingerprint):
            copy["too_sparse"] = "it is too short, sparse, steady or repetitive for even an exact copy to be flagged"
        return copy

    def _could_flag(self, fingerprint: Array) -> bool:
        """An exact copy needs a figure to be proposed by, and then enough to score."""
        has_figures = len(figures_of(fingerprint, STORED).key) > 0
        return has_figures and round(against_itself(Peaks.of(fingerprint)), 2) > self.threshold

    def _of_item(self, item: int) -> Peaks:
        return Peaks(self.time, self.pitch, self.density).part(slice(*self.offsets[item : item + 2]))

    def _nearest_other(self, fingerprint: Array, others: Array) -> float | None:
        """For the middle of a long item. A score above the ceiling is not chance, but a version or a sample."""
        probe, time = fingerprint, fingerprint[:, 0]
        if len(time):
            probe = fingerprint[np.abs(time - time[len(time) // 2]) <= _PROBE_SECONDS / 2]
        score = _best(Peaks.of(probe), matches)[0] if (matches := self._matches(probe, others)) else 0
        return None if score > CEILING else score

    def _matches(self, fingerprint: Array, among: Array | None = None) -> list[tuple[int, Passage]]:
        """Items and passages, likeliest first. Since few may cover one chunk, their length in all is bounded."""
        peaks, matches = Peaks.of(fingerprint), []
        covering: defaultdict[int, list[tuple[int, Passage]]] = defaultdict(list)
        for _, item, warp in sorted(self._proposals(fingerprint, among), key=lambda proposal: -proposal[0]):
            known = covering[int(warp.ours // _CHUNK)]
            if len(known) >= _ALIGNMENTS or any(other == item and passage.holds(warp) for other, passage in known):
                continue
            if passage := follow(peaks, self._of_item(item), warp):
                matches.append((item, passage))
                for chunk in range(*(round(end / _CHUNK) for end in passage.ends.tolist())):
                    covering[chunk].append((item, passage))
        return matches

    def _proposals(self, fingerprint: Array, among: Array | None) -> Iterator[tuple[int, int, Warp]]:
        """The likeliest alignments of each chunk, each with its votes and its item."""
        time, pitch = fingerprint[:, 0], fingerprint[:, 1]
        for first, stop in pairwise([*np.flatnonzero(run_starts(time // _CHUNK)).tolist(), len(time)]):
            ours, theirs, rate = self._seeds(figures_of(fingerprint, SOUGHT, first, stop))
            items = self.offsets.searchsorted(theirs, side="right") - 1
            if among is not None:
                ours, theirs, rate, items = (column[among[items]] for column in (ours, theirs, rate, items))
            shift = self.pitch[theirs] - pitch[ours]
            # Where each seed puts the middle of the chunk in its source.
            middle = self.time[theirs] + rate * ((time[first] // _CHUNK + 0.5) * _CHUNK - time[ours])
            # A cell is an item, over 20 bits for a place in it, over 4 for a shift in semitones.
            cells = items << 24 | ((middle + _CHUNK) // _CELL).astype(int) << 4 | np.rint(shift / 100).astype(int) + 8
            cell, votes = np.unique(cells, return_counts=True)
            for chosen in np.argsort(-votes, kind="stable")[:_ALIGNMENTS]:
                voters = cells == cell[chosen]
                warp = Warp.through(time[ours[voters]], self.time[theirs[voters]], rate[voters], shift[voters])
                yield int(votes[chosen]), int(items[voters][0]), warp

    def _seeds(self, figures: Figures) -> tuple[Array, Array, Array]:
        """For each use of one of these figures in training: its first peak here and there, and their ratio of spans."""
        keys = (figures.key[:, None] + np.arange(-1, 2, dtype=np.int32)).ravel()
        low, high = self.keys.searchsorted(keys), self.keys.searchsorted(keys, side="right")
        key, entry = expand_ranges(low, np.minimum(high, low + _HOLDERS))
        rate = self.spans[entry] / figures.span[key // 3]
        likely = (rate < _RATE_LIMIT) & (rate > 1 / _RATE_LIMIT)
        return figures.anchor[key // 3][likely], self.anchors[entry][likely], rate[likely]


def _listed(train: Sample, offsets: Array) -> Figures:
    """All items' figures in the order of their keys, with anchors counted through the whole set."""
    each = (figures_of(fingerprint, STORED) for fingerprint in train)
    moved = (own._replace(anchor=own.anchor + int(offset)) for own, offset in zip(each, offsets, strict=False))
    keys, anchors, spans = map(np.concatenate, zip(*moved, strict=True))
    order = np.argsort(keys, kind="stable")
    return Figures(keys[order], anchors[order], spans[order])


def _best(peaks: Peaks, matches: list[tuple[int, Passage]]) -> tuple[float, int, Passage]:
    best = (-1.0, *matches[0])
    for item, passage in matches:
        if passage.upper_bound() > best[0] and (score := round(passage.score(peaks), 2)) > best[0]:
            best = score, item, passage
    return best


def _share(peaks: Peaks, passages: list[Passage]) -> float:
    """Of the time that the clip's peaks stand for, which leaves out silence, how much lies within the passages."""
    copied = np.zeros(len(peaks.time), dtype=bool)
    for passage in passages:
        start, end = passage.ends.astype(np.float32)
        copied[peaks.time.searchsorted(start) : peaks.time.searchsorted(end, side="right")] = True
    return float(peaks.seconds[copied].sum() / peaks.seconds.sum())
