"""Two systems side by side: their items' tests, and what keeps them from being like for like."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.core.arrays import Array
from earmark.core.metric import Metric, oriented
from earmark.core.scores import Key, Scores
from earmark.stats.bootstrap import SongTotals
from earmark.stats.significance import Test, paired_tests, two_sample_tests
from earmark.stats.student import ALPHA

UNLIKE_LENGTHS = 1.25
_UNLIKE_MIXES = 0.25
_NO_SHORTER = 0.9
FEW_FAILURES = 0.05


def are_paired(first: Scores, second: Scores) -> bool:
    return 2 * len(set(first.ids) & set(second.ids)) > min(len(first), len(second))


def typical_length(scores: Scores) -> float | None:
    """The geometric mean over the items that have any."""
    lengths = scores.lengths[scores.lengths > 0]
    return math.exp(np.log(lengths).mean()) if len(lengths) else None


def unlike(first: float | None, second: float | None) -> bool:
    return bool(first and second and max(first / second, second / first) > UNLIKE_LENGTHS)


@dataclass(frozen=True)
class Contest:
    """`first` and `second` are whole systems, and `metrics` their columns. Differences are second minus first."""

    metrics: Sequence[Metric]
    first: Scores
    second: Scores
    paired: bool

    @cached_property
    def sides(self) -> tuple[Scores, Scores]:
        """The rows that are tested."""
        if not self.paired:
            return self.first, self.second
        shared = set(self.first.ids) & set(self.second.ids)
        first, second = (
            s.rows(at for at, name in enumerate(s.ids) if name in shared) for s in (self.first, self.second)
        )
        return first, second

    @cached_property
    def tests(self) -> dict[str, Test]:
        return self._named(self._tested(*((self._table(side), side.songs) for side in self.sides)))

    @cached_property
    def spreads(self) -> dict[str, float]:
        """Each metric's deviation between songs, pooled over the two systems."""
        squares, counts = np.zeros((2, len(self.metrics)))
        for side in filter(None, self.sides):
            songs = SongTotals.of(self._table(side), side.songs).one_vote_each()
            squares += (np.nan_to_num(songs.sums - songs.means()) ** 2 * songs.counts).sum(axis=0)
            counts += songs.songs
        return dict(zip(self.first.names, np.sqrt(squares / np.maximum(counts, 1)).tolist(), strict=True))

    @cached_property
    def lengths(self) -> tuple[float | None, float | None]:
        return typical_length(self.sides[0]), typical_length(self.sides[1])

    @cached_property
    def lengths_differ(self) -> bool:
        """By enough to matter, and by more than the draw of songs explains."""
        if not unlike(*self.lengths):
            return False
        logs = ((np.log(np.where(s.lengths > 0, s.lengths, np.nan))[:, None], s.songs) for s in self.sides)
        (test,) = self._tested(*logs)
        return test.p is None or test.p <= ALPHA

    @cached_property
    def groups_differ(self) -> bool:
        # Paired items were asked for alike, whichever cohorts they ended up in.
        first, second = (Counter(k.group if self.paired else k.peers for k in side.keys) for side in self.sides)
        if not first or not second:
            return False
        gaps = [abs(first[group] / first.total() - second[group] / second.total()) for group in first | second]
        return sum(gaps) / 2 > _UNLIKE_MIXES

    def gap(self, name: str) -> float:
        """How far apart the systems' means are, where no value counts as zero."""
        column = self.first.names.index(name)
        first, second = (np.nan_to_num(self._table(side)[:, column]).mean() for side in self.sides)
        return abs(second - first)

    @cached_property
    def reversed(self) -> "Contest":
        return Contest(self.metrics, self.second, self.first, self.paired)

    @cached_property
    def failed(self) -> Array:
        """Which of the second's tested rows fail outright. A flaw that the first's item shares is no advantage."""
        first, second = self.sides
        failed = np.array([flaw is not None for flaw in second.flaws], dtype=bool)
        if self.paired:
            alike = [bool(a and b and a.cause == b.cause) for a, b in zip(first.flaws, second.flaws, strict=True)]
            failed &= ~(np.array(alike, dtype=bool) & ~(second.lengths < _NO_SHORTER * first.lengths))
        return failed

    @cached_property
    def absent(self) -> list[Key]:
        """What the second was asked for and has no row of, unless the first lacks it too."""
        if not self.paired:
            both = {failure.key.id for failure in self.first.failures if failure.cause == "missing"}
            return [key for key, cause in self.second.failures if cause != "missing" or key.id not in both]
        ids, songs = set(self.second.ids), set(self.second.songs)
        lost = {failure.key.song for failure in self.second.failures}
        return [k for k in self.first.keys if k.id not in ids and (k.song in lost or (k.group and k.song in songs))]

    @property
    def failing_share(self) -> float:
        """Of the second's items, beyond those that the first fails on as well."""
        return (np.count_nonzero(self.failed) + len(self.absent)) / max(len(self.failed) + len(self.absent), 1)

    @cached_property
    def tests_at_worst(self) -> dict[str, Test]:
        """The tests again, with the worst value seen for whatever the second failed on or left undefined."""
        first, second = self.sides
        ours, theirs, worst = self._table(second), self._table(first), self._worst()
        undefined = np.isnan(ours)
        if not self.paired:  # Some music has no value, whoever makes it.
            undefined &= undefined.mean(axis=0) > np.isnan(theirs).mean(axis=0) + FEW_FAILURES
        ours = np.where(undefined | self.failed[:, None], worst, ours)
        ours, songs = np.vstack([ours, *[worst] * len(self.absent)]), [*second.songs, *(k.song for k in self.absent)]
        if not self.paired:
            return self._named(self._tested((theirs, first.songs), (ours, songs)))
        row = {key: at for at, key in enumerate(self.first.keys)}
        theirs = np.vstack([theirs, self._table(self.first)[[row[key] for key in self.absent]]])
        return self._named(self._tested((theirs, songs), (ours, songs)))

    def _worst(self) -> Array:
        seen = np.vstack([self._table(self.first), self._table(self.second)])
        ranked = np.column_stack([oriented(seen[:, at], m.direction) for at, m in enumerate(self.metrics)])
        return seen[np.nan_to_num(ranked, nan=np.inf).argmin(axis=0), np.arange(len(self.metrics))]

    def _table(self, scores: Scores) -> Array:
        """A metric whose best value is zero is compared by size."""
        return np.where([metric.direction == "zero" for metric in self.metrics], np.abs(scores.values), scores.values)

    def _named(self, tests: list[Test]) -> dict[str, Test]:
        return dict(zip(self.first.names, tests, strict=True))

    def _tested(self, first: tuple[Array, Sequence[str]], second: tuple[Array, Sequence[str]]) -> list[Test]:
        if not first[0].size or not second[0].size:
            return [Test()] * first[0].shape[1]
        if not self.paired:
            return two_sample_tests(SongTotals.of(*first), SongTotals.of(*second))
        differences = second[0] - first[0]
        # The same music written another way differs only by float noise, which is no finding.
        differences[np.abs(differences) <= 1e-12 * np.abs(first[0])] = 0
        return paired_tests(differences, first[1])
