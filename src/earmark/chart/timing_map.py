"""Where a song's bars fall, and how fast it goes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from earmark.core.arrays import Array, differences, expand_ranges
from earmark.core.errors import InputError
from earmark.core.item import Item, feature

MAX_SECONDS = 6 * 3600
MAX_BARS = 50_000
MAX_BEATS = 200_000
MAX_BEATS_A_BAR = 2_000
EDGE = 0.002
"""A time this close below an edge counts as on it, so that rounding to milliseconds changes nothing."""
TICKS_A_BEAT = 12


@dataclass(frozen=True, eq=False)
class TimingMap(Item):
    """Build one with `from_bars`.

    edges: the seconds at which each bar starts and, last, at which the final one ends; increasing.
    tempo_times, tempo_bpm: when each tempo begins, in order, and its quarter notes a minute.
    ticks: for each bar in turn, the seconds from its start to each twelfth of a beat; None if they are evenly spaced.
    is_open: whether the song goes on past the last bar for an unknown time, as after osu!'s last timing point.
    """

    edges: Array
    numerators: Array
    denominators: Array
    tempo_times: Array
    tempo_bpm: Array
    estimated: bool = False
    ticks: Array | None = field(default=None, repr=False)
    is_open: bool = False

    @classmethod
    def from_bars(
        cls,
        bars: ArrayLike,
        end: float | None = None,
        tempos: ArrayLike | None = None,
        clock: Callable[[Array, Array], Array] | None = None,
    ) -> "TimingMap":
        """A map from rows of (start in seconds, numerator, denominator).

        A bar that has no length, because a later one starts at or before it, is dropped.
        end: when the last bar ends. By default it keeps the tempo.
        tempos: rows of (seconds, BPM). By default each bar's tempo follows from its length.
        clock: for music that pauses or skips, the seconds at given rows of `bars` and fractions of those bars.
        """
        rows = table(bars, 3, "bars", "[start, numerator, denominator]")
        if len(rows) > MAX_BARS:
            raise InputError(f"too many bars: {len(rows):,}, and the limit is {MAX_BARS:,}")
        if not (rows[:, 1:] > 0).all():
            raise InputError("a bar's meter must be positive")
        changes = None if tempos is None else table(tempos, 2, "tempos", "[seconds, BPM]")
        if changes is not None:
            changes = changes[changes[:, 0].argsort(kind="stable")]
            if not (changes[:, 1] > 0).all():
                raise InputError("a tempo must be above zero")
        beats = 4 * rows[:, 1] / rows[:, 2]
        if beats.max() > MAX_BEATS_A_BAR or beats.sum() > MAX_BEATS:
            raise InputError(f"too many beats: the limits are {MAX_BEATS_A_BAR:,} a bar and {MAX_BEATS:,} a chart")
        if end is None:
            if changes is None and len(rows) < 2:
                raise InputError("a map of one bar needs its end or a tempo")
            beat = (rows[-1, 0] - rows[-2, 0]) / beats[-2] if len(rows) > 1 else 60 / changes[-1, 1]  # type: ignore[index]
            end = rows[-1, 0] + beats[-1] * beat
        edges = check_times(np.append(rows[:, 0], end))
        kept = edges[:-1] < np.minimum.accumulate(edges[::-1])[::-1][1:] - 1e-9
        if not kept.any():
            raise InputError("no bar has a length")
        edges = np.append(edges[:-1][kept], edges[-1])
        if changes is None:
            changes = np.column_stack([edges[:-1], (60 * beats[kept] / differences(edges)).round(6)])
        even = cls(edges, rows[kept, 1], rows[kept, 2], changes[:, 0], changes[:, 1])
        if clock is None and (tempos is None or not even._changes_within_a_bar()):
            return even
        bar, step = even.tick_places()
        fraction = step / (TICKS_A_BEAT * even.beats[bar])
        times = even._by_tempos(bar, fraction) if clock is None else clock(kept.nonzero()[0][bar], fraction)
        return replace(even, ticks=times - edges[bar])

    @property
    def beats(self) -> Array:
        """Each bar's length in quarter notes."""
        return 4 * self.numerators / self.denominators

    @property
    def tick_counts(self) -> Array:
        """How many ticks each bar has. Its last may be short."""
        return np.maximum(np.ceil(TICKS_A_BEAT * self.beats - 1e-6), 1).astype(np.int64)

    def tick_places(self) -> tuple[Array, Array]:
        """Each tick's bar, and its number within that bar."""
        counts = self.tick_counts
        return expand_ranges(0, counts)

    def tempo_at(self, times: Array) -> Array:
        return self.tempo_bpm[self.tempo_span(times + EDGE)]

    def beat_position(self, times: Array) -> Array:
        """The quarter notes from the first tempo's start to each time."""
        span, (elapsed, rates) = self.tempo_span(times), self._tempo_positions()
        return elapsed[span] + (times - self.tempo_times[span]) * rates[span]

    @property
    @feature
    def edge_positions(self) -> Array:
        return self.beat_position(self.edges)

    def tempo_span(self, times: Array) -> Array:
        """Which tempo holds at each time. The first holds before it begins, too."""
        return self.tempo_times[1:].searchsorted(times, side="right")

    @feature
    def _tempo_positions(self) -> tuple[Array, Array]:
        """For each tempo, the quarter notes before it, and its quarter notes a second."""
        rates = self.tempo_bpm / 60
        return np.concatenate([[0], (differences(self.tempo_times) * rates[:-1]).cumsum()]), rates

    def _changes_within_a_bar(self) -> bool:
        changes = self.tempo_times[1:]
        return bool((self.edges.searchsorted(changes - EDGE) == self.edges.searchsorted(changes + EDGE)).any())

    def _by_tempos(self, bar: Array, fraction: Array) -> Array:
        """The tempos share out each bar's time, and its edges stay where they are."""
        knots, lines = np.sort(np.append(self.edges, self.tempo_times)), self.edge_positions
        return np.interp(lines[bar] + fraction * differences(lines)[bar], self.beat_position(knots), knots)


def check_times(times: Array) -> Array:
    farthest = np.abs(times).max(initial=0)
    if not math.isfinite(farthest):
        raise InputError("a time is not finite")
    if farthest > MAX_SECONDS:
        raise InputError(f"a time of {farthest:,.0f} s is past the limit of 6 hours; times are in seconds")
    return times


def table(values: ArrayLike, width: int, name: str, layout: str) -> Array:
    try:
        rows = np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        rows = np.empty(0)
    if rows.ndim != 2 or rows.shape[1] != width or not len(rows):
        raise InputError(f"{name} must be a list of {layout}")
    if not np.isfinite(rows).all():
        raise InputError(f"{name} hold a value that is not finite")
    return rows
