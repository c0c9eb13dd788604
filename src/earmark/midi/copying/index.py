"""The lines of a training set, and the search among them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from earmark.core.arrays import Array
from earmark.core.copying import Copy, CopyIndex, calibrate
from earmark.core.errors import UsageError
from earmark.core.sample import Sample
from earmark.midi.copying import alignment, figures
from earmark.midi.copying.alignment import BAND, MARGIN, Stakes
from earmark.midi.copying.commonness import Commonness
from earmark.midi.copying.lines import FIRST_TRACK, TEXTURE, Lines, role_name

FLOOR, CEILING = 40, 55
_MOST_ONSETS = 2**31 - 2 * MARGIN
_ROWS = 16_000
"""The rows of all the bands that are aligned for one query."""
_FINALISTS = 6
_FOR_SIZE = 1.75
"""The bits that a source loses each time its size doubles, since a long piece holds more by chance."""
_FOR_LIKENESS = 20
_FOR_SUPPORT = 0.6
_BY_CHANCE = 14
"""The bits that two unrelated lines often reach."""
_VERSION_SHARE = 1 / 3


class _Match(NamedTuple):
    """A band of the query's line `ours` and the training line `theirs`."""

    score: float
    job: Array
    ours: int
    theirs: int


@dataclass(frozen=True, eq=False, kw_only=True)
class LineIndex(CopyIndex):
    """
    step, pace, time: as in `Lines`, for all onsets of all items, with a margin at each end.
    edges, role, owner: for each line, its first onset, what it is, and its item. The last edge ends the last line.
    keys, places: the figures in sorted order, and the onset at which each starts.
    step_counts, pace_counts: as in `Commonness`.
    """

    step: Array
    pace: Array
    time: Array
    edges: Array
    role: Array
    owner: Array
    keys: Array
    places: Array
    step_counts: Array
    pace_counts: Array

    @classmethod
    def of(cls, train: Sample) -> Self:
        if train.rows > _MOST_ONSETS:
            raise UsageError(f"the training set has {train.rows:,} onsets in its lines; the limit is {_MOST_ONSETS:,}")
        size = train.rows + 2 * MARGIN
        step, pace, time = np.zeros(size, np.int8), np.zeros(size, np.int8), np.zeros(size, np.float32)
        at, starts, roles, listed = MARGIN, [], [], figures.FirstUses(train.rows)
        for lines in map(Lines.of, train):
            own = slice(at, at + len(lines.step))
            step[own], pace[own], time[own] = lines.step, lines.pace, lines.time
            starts.append(at + lines.edges[:-1])
            roles.append(lines.role[lines.edges[:-1]])
            listed.add(lines, at)
            at = own.stop
        keys, places = listed.in_order()
        step_counts, pace_counts = figures.counts(keys)
        index = cls(
            ids=train.ids,
            step=step,
            pace=pace,
            time=time,
            edges=np.concatenate([*starts, [at]]),
            role=np.concatenate(roles),
            owner=np.arange(len(train)).repeat([len(own) for own in roles]),
            keys=keys,
            places=places,
            step_counts=step_counts,
            pace_counts=pace_counts,
        )
        threshold, how = calibrate(train, index._nearest_other, FLOOR, CEILING)
        rule = (
            f"An item is flagged when one of its lines follows a training item's with more than {threshold:.1f} bits "
            f"of evidence ({how})."
        )
        return replace(index, threshold=round(threshold, 1), rule=rule)

    def find(self, fingerprint: Array) -> Copy:
        lines = Lines.of(fingerprint)
        stakes = Stakes.of(lines.step, *self._commonness.chances(lines))
        if (best := self._best(lines, stakes, None)) is None:
            return self.verdict()
        first, last, source_first, source_last = self._passage(lines, stakes, best)
        seconds = (*lines.time[[first, last]], *self.time[[source_first, source_last]])
        share = self._share(lines, best, first, last)
        copy = self.verdict(self.owner[best.theirs], round(max(best.score, 0.0), 1), share, seconds)
        copy["line"], copy["source_line"] = role_name(lines.role[first]), role_name(self.role[best.theirs])
        # Against itself, each line earns all that it can.
        most = np.add.reduceat(stakes.step_kept + stakes.pace_kept, lines.edges[:-1]).max() - np.median(self._costs)
        if not copy["flagged"] and most + _FOR_LIKENESS <= self.threshold:
            copy["too_sparse"] = "it is too short or too plain for even an exact copy to be flagged"
        return copy

    @cached_property
    def _commonness(self) -> Commonness:
        return Commonness(self.step_counts, self.pace_counts)

    @cached_property
    def _costs(self) -> Array:
        """For each item, the bits that its size costs."""
        return _FOR_SIZE * np.log2(np.bincount(self.owner, np.diff(self.edges)))

    def _nearest_other(self, fingerprint: Array, others: Array) -> float | None:
        lines = Lines.of(fingerprint)
        stakes = Stakes.of(lines.step, *self._commonness.chances(lines))
        if (best := self._best(lines, stakes, others)) is None:
            return 0
        is_version = (
            best.score > FLOOR and self._share(lines, best, *self._passage(lines, stakes, best)[:2]) > _VERSION_SHARE
        )
        return None if is_version else best.score

    def _best(self, lines: Lines, stakes: Stakes, among: Array | None) -> _Match | None:
        """The best alignment, less the cost of its source's size, plus how alike the two lines are as wholes."""
        jobs, ours, theirs = self._jobs(lines, among)
        if not len(jobs):
            return None
        found = alignment.scores(lines.step, lines.pace, stakes, self.step, self.pace, jobs)
        found -= self._costs[self.owner[theirs]]
        pairs: dict[tuple[int, int], int] = {}
        for at in np.argsort(-found, kind="stable").tolist():
            if len(pairs) == _FINALISTS or found[at] + _FOR_LIKENESS < found.max():
                break
            pairs.setdefault((int(ours[at]), int(theirs[at])), at)
        # A passage may run on beyond the figures that proposed it, so the finalists' bands are aligned whole.
        chosen = list(pairs.values())
        ours, theirs, shifts = ours[chosen], theirs[chosen], jobs[chosen, 2] + BAND // 2 - jobs[chosen, 0]
        jobs = self._bands(lines.edges[ours] + 1, lines.edges[ours + 1], shifts, theirs)
        found = alignment.scores(lines.step, lines.pace, stakes, self.step, self.pace, jobs)
        found += self._support(found, lines, jobs, ours, theirs) - self._costs[self.owner[theirs]]
        for at, (our_line, their_line) in enumerate(pairs):
            steps = lines.step[_span(lines.edges, our_line)], self.step[_span(self.edges, their_line)]
            found[at] += _FOR_LIKENESS * self._commonness.likeness(*steps)
        best = found.argmax()
        return _Match(float(found[best]), jobs[best], ours[best], theirs[best])

    def _support(self, found: Array, lines: Lines, jobs: Array, ours: Array, theirs: Array) -> Array:
        """For each finalist, the evidence of another pair of tracks that follow each other in the same source.

        A band's riffs may each be plain, and yet be a copy together.
        """
        is_track = (lines.role[jobs[:, 0]] >= FIRST_TRACK) & (self.role[theirs] >= FIRST_TRACK)
        owners = self.owner[theirs]
        joins = (owners[:, None] == owners) & (ours[:, None] != ours) & (theirs[:, None] != theirs) & is_track
        return _FOR_SUPPORT * (joins * (np.minimum(found, found[:, None]) - _BY_CHANCE)).max(axis=1, initial=0)

    def _jobs(self, lines: Lines, among: Array | None) -> tuple[Array, Array, Array]:
        """The likeliest bands, with the query's line and the training line of each."""
        first, last, at, place = figures.proposals(lines, self.keys, self.places)
        ours, theirs = lines.edges.searchsorted(at, side="right") - 1, self.edges.searchsorted(place, side="right") - 1
        first, stop = np.maximum(first, lines.edges[ours] + 1), np.minimum(last, lines.edges[ours + 1])
        jobs = self._bands(first, stop, place - at, theirs)
        rows = jobs[:, 1] - jobs[:, 0]
        usable = np.flatnonzero((rows > 0) & (among is None or among[self.owner[theirs]]))
        kept = usable[: rows[usable].cumsum().searchsorted(_ROWS) + 1]
        return jobs[kept], ours[kept], theirs[kept]

    def _bands(self, first: Array, stop: Array, shift: Array, theirs: Array) -> Array:
        """Jobs for `alignment`: those onsets of the query, against a training line's that are about `shift` later."""
        low, high = self.edges[theirs], self.edges[theirs + 1]
        first, stop = np.maximum(first, low - shift - BAND // 2), np.minimum(stop, high - shift + BAND // 2)
        return np.column_stack([first, stop, first + shift - BAND // 2, low, high])

    def _passage(self, lines: Lines, stakes: Stakes, match: _Match) -> list[int]:
        """Its first and last onset in each. Where nothing aligns, they are only held within the two lines."""
        ends = alignment.passage(lines.step, lines.pace, stakes, self.step, self.pace, match.job)
        spans = [_span(lines.edges, match.ours)] * 2 + [_span(self.edges, match.theirs)] * 2
        return [min(max(end, span.start), span.stop - 1) for end, span in zip(ends, spans, strict=True)]

    def _share(self, lines: Lines, match: _Match, first: int, last: int) -> float:
        """Of the item's onsets, those within the passage, or within a figure that the two lines share exactly."""
        ours, theirs = _span(lines.edges, match.ours), _span(self.edges, match.theirs)
        copied = figures.in_shared_runs(lines.step[ours], lines.pace[ours], self.step[theirs], self.pace[theirs])
        copied[first - ours.start : last + 1 - ours.start] = True
        onsets = lines.time[_span(lines.edges, TEXTURE)]
        nearest = lines.time[ours].searchsorted(onsets, side="right") - 1
        following = np.minimum(lines.time[ours].searchsorted(onsets), len(copied) - 1)
        return float((copied[nearest] & copied[following] & (nearest >= 0) & (onsets <= lines.time[ours][-1])).mean())


def _span(edges: Array, line: int) -> slice:
    return slice(int(edges[line]), int(edges[line + 1]))
