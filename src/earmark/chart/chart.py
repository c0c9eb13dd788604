"""One course of a rhythm-game chart, as arrays."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from earmark.chart.courses import standard_course
from earmark.chart.objects import Objects
from earmark.chart.timing_map import TimingMap, check_times
from earmark.core.arrays import Array
from earmark.core.errors import InputError, Undefined
from earmark.core.item import Item, feature

if TYPE_CHECKING:
    from earmark.chart.song import Song

MAX_HITS = 200_000
CHORD_GAP = 0.006
"""Outside taiko, notes so many seconds apart are struck together, as two are that are each 3 ms off."""
TAIKO = "taiko"
TYPES = ("don", "ka", "don_big", "ka_big")
"""A type's number has the colour in bit 0 and the size in bit 1."""


@dataclass(frozen=True)
class Context:
    """What a chart is judged by, from outside itself. `no_map` is the reason when `map` is None.

    ref: its reference, which says how long the song is. guess: a note on a course that nothing states.
    """

    map: TimingMap | None = None
    bpm: float | None = None
    no_map: str = "no timing map: give --ref, or --audio for an estimated one"
    _: KW_ONLY
    ref: "Chart | None" = field(default=None, repr=False)
    song: "Song | None" = None
    guess: str = ""
    cohort: str | None = None

    def against(self, ref: "Chart") -> "Context":
        return replace(self, map=ref.map, bpm=ref.bpm, no_map="no timing map: the reference has no bars", ref=ref)


@dataclass(frozen=True, eq=False)
class Chart(Item):
    """Hits sorted by time. Build one with `from_hits` or `from_objects`.

    times: seconds from the start of the song.
    types: indices into TYPES, or None for a chart of bare onsets.
    course: one of COURSES, a game's own name for a difficulty, or None if unknown.
    bpm: a single stated tempo, which takes precedence over the map's.
    map: the bars that the chart itself declares.
    song: the path of the audio file that it names.
    context: filled in by `against`.
    game: TAIKO, another osu! mode such as "mania", a StepMania style such as "dance-single", or None if unknown.
    lanes: how many the game has; 0 if none.
    level: the rating that its author gave it, as TJA's LEVEL or StepMania's meter.
    overall_difficulty: osu!'s setting for how strictly hits are judged.
    slider_multiplier: osu!'s setting for how fast the notes scroll.
    scrolls: rows of seconds and the factor on the scroll speed from then on, in order.
    osu_offset_ms: for a chart from an .osu file, how much later its times are than the file says.
    table: the objects as they were given. Read `objects`, which checks them against `times`.
    """

    times: Array
    types: Array | None
    course: str | None = None
    bpm: float | None = None
    map: TimingMap | None = None
    song: str | None = None
    context: Context = Context()
    _: KW_ONLY
    game: str | None = None
    lanes: int = 0
    level: float | None = None
    overall_difficulty: float | None = None
    slider_multiplier: float | None = None
    scrolls: Array | None = field(default=None, repr=False)
    osu_offset_ms: float | None = None
    table: Objects | None = field(default=None, repr=False)

    @classmethod
    def from_hits(
        cls,
        times: ArrayLike,
        types: ArrayLike | None = None,
        *,
        course: str | None = None,
        bpm: float | None = None,
        map: TimingMap | None = None,
        song: str | None = None,
    ) -> "Chart":
        """A chart from hit times in seconds, in any order, and their types by name or number."""
        try:
            seconds = np.array(times, dtype=float)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError("hit times must be numbers") from error
        if seconds.ndim != 1:
            raise InputError(f"hit times must be a flat array, not of shape {seconds.shape}")
        if len(seconds) > MAX_HITS:
            raise InputError(f"too many hits: {len(seconds):,}, and the limit is {MAX_HITS:,}")
        if bpm is not None and not 0 < bpm < 1e9:
            raise InputError(f"the tempo is {bpm}; it must be finite and above zero")
        order = check_times(seconds).argsort(kind="stable")
        numbers = None if types is None else _type_numbers(np.asarray(types), len(seconds))[order]
        course = None if course in (None, "") else standard_course(course)
        bpm, game = None if bpm is None else float(bpm), None if types is None else TAIKO
        return cls(seconds[order], numbers, course, bpm, map, song, game=game)

    @classmethod
    def from_objects(
        cls,
        objects: Objects,
        types: ArrayLike | None = None,
        *,
        game: str | None,
        course: str | None = None,
        bpm: float | None = None,
        **fields: Any,
    ) -> "Chart":
        """A chart from objects in any order, the types of those that are hits, and any of its other fields."""
        chart = cls.from_hits(counted(objects.time[objects.is_hit], game), types, course=course, bpm=bpm)
        return replace(chart, game=game, table=objects.in_order(), **fields)

    @property
    @feature
    def objects(self) -> Objects:
        """Every object in order of time. In taiko, the rows that are hits line up with `times` and `types`."""
        if self.table is None:
            return Objects.of(self.times)
        if not self._describes_hits(self.table):
            raise Undefined("the hits were replaced without their lanes, holds and rolls; use `Chart.with_hits`")
        return self.table

    def _describes_hits(self, table: Objects) -> bool:
        return np.array_equal(counted(table.time[table.is_hit], self.game), counted(self.times, self.game))

    def with_hits(self, times: Array, types: Array | None, kept: Array | None = None) -> "Chart":
        """This chart with its hits moved, and its objects along with them.

        times: the new time of each hit, or of each whose index is in `kept`; then those of any new hits.
        """
        table = self.table
        if table is not None and self._describes_hits(table):
            kept = np.arange(len(self.times)) if kept is None else kept
            after = np.full(len(self.times), np.nan)
            after[kept] = times[: len(kept)]
            table = table.moved(self.times, after, times[len(kept) :])
        order = times.argsort(kind="stable")
        return replace(self, times=times[order], types=None if types is None else types[order], table=table)

    def hit_at(self, times: Array) -> Array:
        """For the times of notes, the hit that each is part of."""
        return self.times.searchsorted(times, side="right") - 1

    def against(self, ref: "Chart") -> "Chart":
        """This chart, to be judged by a reference's map and tempo."""
        return replace(self, context=self.context.against(ref))

    @property
    def group(self) -> str | None:
        return self.course


def counted(hits: Array, game: str | None) -> Array:
    """Outside taiko, a chord counts once, at the time of its first note."""
    if game in (TAIKO, None):
        return hits
    ordered = np.sort(hits)
    # A time that is not finite stays, so that it is refused.
    return ordered[~(np.diff(ordered, prepend=-np.inf).round(6) <= CHORD_GAP)]


def _type_numbers(types: Array, count: int) -> Array:
    if types.shape != (count,):
        raise InputError("there must be one type for each hit")
    matches = (np.array(TYPES) if types.dtype.kind in "UO" else np.arange(len(TYPES)))[:, None] == types
    known = matches.any(axis=0)
    if not known.all():
        raise InputError(f"unknown hit type {str(types[~known][0])!r}; the types are {', '.join(TYPES)} (or 0 to 3)")
    return np.arange(len(TYPES)) @ matches
