"""The copy check for charts: runs of hit types and rhythm.

A figure is a run of a few hits. An index of figures proposes alignments with training charts, and the likeliest are
compared in full. So a query's cost hardly depends on the size of the training set.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.chart.chart import Chart
from earmark.chart.features import beat_length, interval_classes, microseconds, tokens
from earmark.core.arrays import Array, distinct, expand_ranges, ngram_codes, run_starts
from earmark.core.copying import Copy, CopyIndex, Copying, calibrate
from earmark.core.errors import Undefined
from earmark.core.metric import Step
from earmark.core.sample import Sample

SPAN = 9
"""The hits in a figure."""
FLOOR, CEILING = 14, 30
_JUDGED_BEATS = 32
_HOLDERS = 32
"""A figure proposes only this many of the charts that hold it. Dropping it would hide a much duplicated song."""
_ALIGNMENTS = 16
_DRIFT = 4
"""Hits by which a passage may run ahead of its source or behind it, as notes are added or lost."""
_VERSION_SHARE = 1 / 3
_MIX = 0x2545F4914F6CDD1D
_LOW_BITS = 2**32 - 1


def fingerprint(chart: Chart) -> Array:
    """For each hit: its type with its interval, its second, and its beat. Bare onsets count as don."""
    if len(chart.times) < SPAN:
        raise Undefined(f"fewer than {SPAN} onsets")
    symbols = tokens(chart) if chart.lanes else 4 * interval_classes(chart)
    if chart.types is not None:  # Colours count by whether they change, so that swapping the two hides nothing.
        symbols = symbols + (chart.types & 2) + (np.diff(chart.types, prepend=0) & 1)
    return np.column_stack([symbols, chart.times, microseconds(chart) / beat_length(chart)]).astype(np.float32)


def _figures(fingerprint: Array) -> Array:
    """A 31-bit hash of the figure that starts at each hit. The first hit's own interval is no part of it."""
    # The tokens are the digits of one number, which wraps at 64 bits. A shift and a product stir it, and the
    # upper bits, which depend on every token, are kept.
    codes = ngram_codes(fingerprint[1:, 0].astype(np.int64), SPAN - 1, _MIX)
    return ((codes ^ codes >> 29) * _MIX >> 33 & 2**31 - 1).astype(np.int32)


class _Passage(NamedTuple):
    score: int
    item: int
    first: int
    last: int
    source_first: int
    source_last: int


@dataclass(frozen=True, eq=False, kw_only=True)
class FigureIndex(CopyIndex):
    """A passage's score is the number of different figures in it, so a loop counts once.

    figures, starts, ends: those of all charts, with the seconds of each one's first and last hit.
    offsets: where each chart's figures begin, and where the last one's end.
    entries: a figure in the upper 32 bits over the place of its first use in a chart. They are sorted, so the
        holders of one figure are a run.
    """

    figures: Array
    starts: Array
    ends: Array
    offsets: Array
    entries: Array

    @classmethod
    def of(cls, train: Sample) -> Self:
        figures = [_figures(fingerprint) for fingerprint in train]
        offsets = np.cumsum([0, *map(len, figures)])
        entries = [
            keys | places + offset for (keys, places), offset in zip(map(_first_uses, figures), offsets, strict=False)
        ]
        index = cls(
            ids=train.ids,
            figures=np.concatenate(figures),
            starts=np.concatenate([fingerprint[: 1 - SPAN, 1] for fingerprint in train]),
            ends=np.concatenate([fingerprint[SPAN - 1 :, 1] for fingerprint in train]),
            offsets=offsets,
            entries=np.sort(np.concatenate(entries)),
        )
        usual, how = calibrate(train, index._nearest_other, FLOOR, CEILING)
        threshold = int(np.ceil(usual))
        rule = (
            f"A chart is flagged when one passage shares more than {threshold} different figures "
            f"of {SPAN} hits with a training chart ({how})."
        )
        return replace(index, threshold=threshold, rule=rule)

    def find(self, fingerprint: Array) -> Copy:
        figures = _figures(fingerprint)
        if (best := self._best(figures, *self._seeds(figures))) is None:
            copy = self.verdict()
        else:
            source = self.offsets[best.item]
            ours = fingerprint[[best.first, best.last + SPAN - 1], 1]
            seconds = (*ours, self.starts[source + best.source_first], self.ends[source + best.source_last])
            copy = self.verdict(best.item, best.score, self._copied(figures, best).mean(), seconds)
        if not copy["flagged"] and (usual := _figures_in_a_passage(figures, fingerprint[:, 2])) <= self.threshold:
            copy["too_sparse"] = (
                f"{_JUDGED_BEATS} beats of it usually hold {usual} different figures, and a flag needs over "
                f"{self.threshold}, so only a longer copy could be found"
            )
        return copy

    def _of_item(self, item: int) -> Array:
        return self.figures[self.offsets[item] : self.offsets[item + 1]]

    def _copied(self, figures: Array, best: _Passage) -> Array:
        """Which hits are in the passage. Outside it, a shared figure counts only in an unbroken run of them."""
        copied = np.zeros(len(figures) + SPAN - 1, dtype=bool)
        copied[best.first : best.last + SPAN] = True
        shared = np.isin(figures, self._of_item(best.item))
        for begin, stop in np.flatnonzero(np.diff(shared, prepend=False, append=False)).reshape(-1, 2).tolist():
            if stop - begin >= SPAN:
                copied[begin : stop + SPAN - 1] = True
        return copied

    def _nearest_other(self, fingerprint: Array, others: Array) -> float:
        """A chart that holds much of it is a version, and is left out."""
        figures = _figures(fingerprint)
        items, shifts = self._seeds(figures)
        versions = np.bincount(items, minlength=len(others)) > _VERSION_SHARE * len(distinct(figures))
        kept = (others & ~versions)[items]
        best = self._best(figures, items[kept], shifts[kept])
        return best.score if best else 0

    def _seeds(self, figures: Array) -> tuple[Array, Array]:
        """For each use of one of these figures in training: the chart, and how many hits later it comes there."""
        keys, places = _first_uses(figures)
        low, high = self.entries.searchsorted(keys), self.entries.searchsorted(keys | _LOW_BITS)
        figure, entry = expand_ranges(low, np.minimum(high, low + _HOLDERS))
        found = self.entries[entry] & _LOW_BITS
        items = self.offsets.searchsorted(found, side="right") - 1
        return items, found - self.offsets[items] - places[figure]

    def _best(self, figures: Array, items: Array, shifts: Array) -> _Passage | None:
        # A vote is a chart in the upper 32 bits, over a band of shifts. Adding 2^31 makes every shift positive.
        bands, votes = np.unique(items << 32 | (shifts + 2**31 + _DRIFT // 2) // _DRIFT, return_counts=True)
        likeliest = bands[np.argsort(-votes, kind="stable")[:_ALIGNMENTS]].tolist()
        passages = (self._passage(figures, band >> 32, band % 2**32 * _DRIFT - 2**31) for band in likeliest)
        return max(passages, key=lambda passage: passage.score, default=None)

    def _passage(self, figures: Array, item: int, shift: int) -> _Passage:
        """The best passage along one alignment. It may skip the figures that a changed note or two would spoil."""
        source = self._of_item(item)
        begin, stop = max(0, -shift - _DRIFT), min(len(figures), len(source) - shift + _DRIFT)
        margin = np.full(2 * _DRIFT, -1, np.int32)
        windows = sliding_window_view(np.concatenate([margin, source, margin]), stop - begin)
        equal = windows[begin + shift + _DRIFT : begin + shift + 3 * _DRIFT + 1] == figures[begin:stop]
        hits = np.flatnonzero(equal.any(axis=0))
        passage = np.cumsum(np.diff(hits, prepend=hits[0]) > 2 * SPAN)
        # With the passage's number above each figure's bits, `distinct` counts a figure once in each passage.
        scores = np.bincount(distinct(passage << 32 | figures[begin + hits]) >> 32)
        ends = hits[passage == scores.argmax()][[0, -1]]
        # In a loop an end matches at several lags; take the one at which most of the passage does.
        lags = (equal[:, ends] * equal[:, ends[0] : ends[1] + 1].sum(axis=1)[:, None]).argmax(axis=0) - _DRIFT
        return _Passage(int(scores.max()), item, *(begin + ends).tolist(), *(begin + ends + shift + lags).tolist())


def _first_uses(figures: Array) -> tuple[Array, Array]:
    """The distinct figures, moved to the upper 32 bits, and where each first occurs."""
    entries = np.sort(figures.astype(np.int64) << 32 | np.arange(len(figures)))
    entries = entries[run_starts(entries >> 32)]
    return entries >> 32 << 32, entries & _LOW_BITS


def _figures_in_a_passage(figures: Array, beats: Array) -> int:
    """The different figures within a stretch of the length that is judged: the lower quartile over the chart."""
    firsts = distinct(beats.searchsorted(np.linspace(0, max(beats[-1] - _JUDGED_BEATS, 0), 16)))
    stops = beats.searchsorted(beats[firsts] + _JUDGED_BEATS) - SPAN + 1
    counts = [len(set(figures[first : max(stop, first)].tolist())) for first, stop in zip(firsts, stops, strict=True)]
    return sorted(counts)[len(counts) // 4]


COPYING = Copying(Step(name="fingerprint", function=fingerprint), FigureIndex)
