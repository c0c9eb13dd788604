"""A chart as a report draws and plays it: its objects over its bars and its song, and each hit's timing error."""

from contextlib import suppress

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.grid import any_bars
from earmark.chart.metrics.timing import TOLERANCE, grid_errors
from earmark.chart.objects import Objects, Shape
from earmark.chart.song import Song, find_song
from earmark.core import scene
from earmark.core.errors import Undefined

_TYPES = ("don", "ka", "big don", "big ka")
_SHAPES = {Shape.TAP: "tap", Shape.LIFT: "tap", Shape.DRUMROLL: "roll"}
_LOOKS = (*(_SHAPES.get(shape, shape.name.lower()) for shape in Shape), *_TYPES)


def scene_of(chart: Chart, song: Song | None) -> scene.Scene:
    try:
        objects = chart.objects
    except Undefined:
        objects = Objects.of(chart.times)
    look, end = objects.shape.copy(), np.where(np.isnan(objects.end), objects.time, objects.end)
    if chart.types is not None:
        look[objects.is_hit] = len(Shape) + chart.types
    layers = [scene.hits("Chart", objects.time, end, objects.lane.clip(0), look, max(chart.lanes, 1), _LOOKS)]
    with suppress(Undefined):
        layers.append(scene.lines("", any_bars(chart).edges, True))
    with suppress(Undefined):
        title = "Timing error in ms, late upwards"
        layers.append(scene.dots(title, chart.times, 1000 * grid_errors(chart), 1000 * TOLERANCE))
    return scene.Scene(end.max(initial=0), layers, sound=song.path if song else find_song(chart.song) or False)
