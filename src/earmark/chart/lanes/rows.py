"""A chart with lanes as rows: the notes that are struck together."""

import math
from typing import NamedTuple

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.games import mirrors
from earmark.chart.objects import NO_LANE, Objects, Shape
from earmark.chart.timing_map import EDGE
from earmark.core.arrays import Array, entropy, ngram_codes
from earmark.core.errors import Inapplicable, Undefined
from earmark.core.item import feature

SHAPES = 1031
"""A row's lanes are bits, modulo this prime. That is exact up to 10 lanes, and a hash of bounded size beyond."""
SYMBOLS = 2 * SHAPES


class Rows(NamedTuple):
    """By row and lane, whether a note begins there, and whether it is a hold. Each of a chart's `times` is a row."""

    struck: Array
    held: Array


def need_lanes(chart: Chart) -> None:
    if not chart.lanes:
        raise Inapplicable("the chart has no lanes")


def notes(chart: Chart) -> Objects:
    """The objects that begin with a hit."""
    need_lanes(chart)
    objects = chart.objects
    return objects.rows(objects.is_hit)


def is_long(objects: Objects) -> Array:
    return (objects.shape == Shape.HOLD.value) | (objects.shape == Shape.ROLL.value)


@feature
def rows(chart: Chart) -> Rows:
    played = notes(chart)
    if not len(played.time):
        raise Undefined("no notes")
    if played.lane.min() == NO_LANE:
        raise Undefined("some notes have no lane")
    row = chart.hit_at(played.time)
    struck, held = np.zeros((2, len(chart.times), chart.lanes), dtype=bool)
    struck[row, played.lane] = True
    lasts = is_long(played) & ((played.end - played.time).round(6) > EDGE)
    held[row[lasts], played.lane[lasts]] = True
    return Rows(struck, held)


@feature
def shapes(chart: Chart) -> Array:
    """Each row's lanes as a number below SHAPES, which no mirror of the chart changes.

    A row is read in the view of the game that makes the two rows before it, and then the row itself, least.
    So it still says where the row lies from those two.
    """
    struck = rows(chart).struck
    lane_bits = np.array([pow(2, lane, SHAPES) for lane in range(chart.lanes)])
    in_view = np.zeros((len(struck) + 2, len(views := mirrors(chart.game, chart.lanes))), dtype=np.int64)
    in_view[2:] = np.einsum("rl,vl->rv", struck, lane_bits[views]) % SHAPES
    return ((in_view[1:-1] * SHAPES + in_view[:-2]) * SHAPES + in_view[2:]).min(axis=1) % SHAPES


@feature
def row_symbols(chart: Chart) -> Array:
    """Each row's shape, and whether a hold begins there, as one number below SYMBOLS."""
    return shapes(chart) + SHAPES * rows(chart).held.any(axis=1)


@feature
def jacks(chart: Chart) -> Array:
    """Whether each row strikes a lane of the row before."""
    struck = rows(chart).struck
    return np.append(False, (struck[1:] & struck[:-1]).any(axis=1))


@feature
def sizes(chart: Chart) -> Array:
    """How many lanes each row strikes."""
    return rows(chart).struck.sum(axis=1)


def lane_counts(chart: Chart) -> Array:
    return rows(chart).struck.sum(axis=0)


def hold_share(chart: Chart) -> float:
    found = rows(chart)
    return np.count_nonzero(found.held) / np.count_nonzero(found.struck)


def balance(chart: Chart) -> float:
    return entropy(np.sort(lane_counts(chart))) / math.log2(max(chart.lanes, 2))


def pair_entropy(chart: Chart) -> float:
    """Of the shapes of neighbouring rows, in bits."""
    return entropy(np.unique(ngram_codes(shapes(chart), 2, SHAPES), return_counts=True)[1])
