"""A chart with lanes from plain arrays."""

import numpy as np
from numpy.typing import ArrayLike

from earmark.chart.chart import Chart
from earmark.chart.games import MANIA, STYLES
from earmark.chart.objects import MAX_LANES, Objects, Shape
from earmark.chart.timing_map import TimingMap
from earmark.core.errors import InputError


def from_lanes(
    times: ArrayLike,
    lanes: ArrayLike,
    ends: ArrayLike | None = None,
    *,
    game: str = MANIA,
    keys: int | None = None,
    course: str | None = None,
    bpm: float | None = None,
    map: TimingMap | None = None,
) -> Chart:
    """A chart from each note's second and lane, in any order. Lanes count from 0 at the left.

    ends: a note is a hold if its end is after its time. A tap's end may be its time, 0, None or NaN.
    keys: how many lanes the game has. By default that is a StepMania game's number, or enough for the notes.
    """
    try:
        seconds, lane, end = (np.array(c, dtype=float) for c in (times, lanes, times if ends is None else ends))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError("times, lanes and ends must be numbers") from error
    if seconds.ndim != 1 or not seconds.shape == lane.shape == end.shape:
        raise InputError("times, lanes and ends must be flat arrays of one length")
    if keys is not None and keys not in range(1, MAX_LANES + 1):
        raise InputError(f"a game has 1 to {MAX_LANES} lanes, not {keys}")
    stated = keys or STYLES.get(game)
    if not (is_lane := np.isin(lane, np.arange(stated or MAX_LANES))).all():
        last = (stated or MAX_LANES) - 1
        raise InputError(f"a note is in lane {lane[~is_lane][0]:g}; lanes are whole numbers from 0 to {last}")
    is_hold = end > seconds
    end = np.where(is_hold, np.where(np.isinf(end), np.nan, end), seconds)
    objects = Objects.of(seconds, end, lane, np.where(is_hold, Shape.HOLD, Shape.TAP))
    count = int(stated or lane.max(initial=0) + 1)
    return Chart.from_objects(objects, game=game, course=course, bpm=bpm, map=map, lanes=count)
