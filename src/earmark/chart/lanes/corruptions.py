"""The faults and the control of games with lanes. None moves a hit, or makes a playable chart unplayable."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from earmark.chart.chart import CHORD_GAP, Chart
from earmark.chart.games import mirrors
from earmark.chart.lanes.rows import is_long, need_lanes, rows
from earmark.chart.objects import NO_LANE, Objects, Shape
from earmark.core.arrays import Array, run_starts
from earmark.core.builtin import control, corruption


def _objects(chart: Chart) -> Objects:
    """Those of a chart whose notes all have lanes."""
    rows(chart)
    return chart.objects


def _moved(objects: Objects, lanes: Array) -> Objects:
    return objects._replace(lane=np.where(objects.lane == NO_LANE, NO_LANE, lanes).astype(objects.lane.dtype))


def _as_taps(objects: Objects, which: Array) -> Objects:
    shapes = np.where(which, Shape.TAP, objects.shape).astype(objects.shape.dtype)
    return objects._replace(end=np.where(which, objects.time, objects.end), shape=shapes)


@corruption("chart", (0.3, 0.6, 1), control="mirror")
def one_lane(chart: Chart, share: float) -> Chart:
    """That first share of the rows becomes one note each in the first lane. A hold that reaches the next is a tap."""
    objects, times = _objects(chart), chart.times
    row, count = chart.hit_at(objects.time), max(round(share * len(times)), 1)
    stays = np.where(objects.is_hit, row >= count, objects.time > times[count - 1])
    hits, moves = (objects.is_hit & ~stays).nonzero()[0], np.zeros(len(objects.time), dtype=bool)
    moves[hits[run_starts(row[hits])]] = True
    following = np.append(times, np.inf)[row + 1]
    objects = _as_taps(objects, moves & (objects.end >= following))
    return replace(chart, table=_moved(objects, np.where(moves, 0, objects.lane)).rows(moves | stays))


@corruption("chart", (0.2, 0.4, 0.8), control="mirror")
def lane_shuffle(chart: Chart, chance: float, random: Generator) -> Chart:
    """In each row, with that probability, the lanes that are not being held change places at random."""
    objects, same = _objects(chart), list(range(chart.lanes))
    goes_to, held_until, lanes = same.copy(), [-np.inf] * chart.lanes, []
    columns = (run_starts(objects.time), objects.time, np.fmax(objects.end, objects.time), objects.lane)
    for begins_row, time, end, lane in zip(*(column.tolist() for column in columns), strict=True):
        if begins_row:
            free = [other for other in same if held_until[other] < time - CHORD_GAP]
            places = sorted(goes_to[other] for other in free)
            if random.random() < chance:
                random.shuffle(places)
            for other, place in zip(free, places, strict=True):
                goes_to[other] = place
        held_until[lane] = max(held_until[lane], end)
        lanes.append(goes_to[lane])
    return replace(chart, table=_moved(objects, np.array(lanes)))


@corruption("chart", (0.6, 0.9, 1), control="mirror")
def holds_dropped(chart: Chart, chance: float, random: Generator) -> Chart:
    """Each hold or roll becomes a tap with that probability."""
    objects = _objects(chart)
    return replace(chart, table=_as_taps(objects, is_long(objects) & (random.random(len(objects.time)) < chance)))


@control("chart")
def mirror(chart: Chart) -> Chart:
    """The lanes change places from left to right."""
    need_lanes(chart)
    objects = chart.objects
    return replace(chart, table=_moved(objects, np.array(mirrors(chart.game, chart.lanes)[1])[objects.lane]))
