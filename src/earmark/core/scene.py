"""An item as a report draws and plays it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from earmark.core.arrays import Array

MOST_MARKS = 200_000
"""A layer is cut after this many notes or hits."""


class Layer(NamedTuple):
    """One thing to draw against time. Build it with one of the functions below.

    panel: the title of the panel that it is drawn in. Lines without one run through every panel.
    columns: one value for each mark, as float32 or uint8.
    """

    shape: Literal["notes", "hits", "curve", "dots", "lines"]
    panel: str
    columns: Mapping[str, Array]
    style: Mapping[str, Any] = {}


class Scene(NamedTuple):
    """Times are in seconds. `origin` is the second of the item's file from which they count.

    sound: the path of a recording that plays with it, or True if the item itself is one.
    """

    seconds: float
    layers: Sequence[Layer]
    origin: float = 0.0
    sound: str | bool = False


class Packed(NamedTuple):
    """A scene in the form that the page reads: the length of a JSON header, the header, and then each column."""

    data: bytes
    sound: str | bool

    @classmethod
    def of(cls, scene: Scene) -> "Packed":
        layers, columns = [], []
        for shape, panel, named, style in scene.layers:
            own = {name: column if shape == "curve" else column[:MOST_MARKS] for name, column in named.items()}
            count, is_cut = len(next(iter(own.values()))), any(len(own[name]) < len(named[name]) for name in own)
            widths = {name: column.itemsize for name, column in own.items()}
            layers.append({"shape": shape, "panel": panel, "count": count, "widths": widths, "cut": is_cut, **style})
            columns += [column.tobytes() for column in own.values()]
        header = json.dumps({"seconds": float(scene.seconds), "origin": scene.origin, "layers": layers}).encode()
        return cls(b"".join([len(header).to_bytes(4, "little"), header, *columns]), scene.sound)


def notes(panel: str, time: Array, end: Array, pitch: Array, velocity: Array, program: Array) -> Layer:
    """In order of time. They are played on General MIDI's programs, where 128 is the drums."""
    small = {"pitch": _small(pitch), "velocity": _small(velocity), "program": _small(program)}
    return Layer("notes", panel, {"time": _real(time), "length": _real(end - time), **small})


def hits(panel: str, time: Array, end: Array, lane: Array, look: Array, lanes: int, looks: Sequence[str]) -> Layer:
    """In order of time. `look` is an index into `looks`, each of which is the name of a style in the page."""
    columns = {"time": _real(time), "length": _real(end - time), "lane": _small(lane), "look": _small(look)}
    return Layer("hits", panel, columns, {"lanes": lanes, "looks": looks})


def curve(panel: str, values: Array, rate: float, names: Sequence[str] = ()) -> Layer:
    """At `rate` values a second, with NaN for none. With `names`, the values are whole and index them."""
    return Layer("curve", panel, {"value": _real(values)}, {"rate": float(rate), "names": names})


def dots(panel: str, time: Array, values: Array, tolerance: float) -> Layer:
    """Values that should be within `tolerance` of zero."""
    return Layer("dots", panel, {"time": _real(time), "value": _real(values)}, {"tolerance": tolerance})


def lines(panel: str, time: Array, is_heavy: ArrayLike) -> Layer:
    return Layer("lines", panel, {"time": _real(time), "heavy": _small(np.broadcast_to(is_heavy, len(time)))})


def _real(values: Array) -> Array:
    return values.astype("<f4")


def _small(values: Array) -> Array:
    return values.astype(np.uint8)
