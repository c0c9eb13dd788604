"""The seconds of a clip, or of its controls, that are scored."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from earmark.audio.clip import Clip
from earmark.audio.controls import CURVES, Controls, Curve
from earmark.core.arrays import Array
from earmark.core.item import feature
from earmark.core.parts import Range, Window

_EMPTY_SECONDS = 1


@dataclass(frozen=True)
class _Stretch:
    """Some samples of a long file, which is decoded anew for each use."""

    blocks: Iterable[Array]
    first: int
    stop: int

    def __iter__(self) -> Iterator[Array]:
        at = 0
        for block in self.blocks:
            if at >= self.stop:
                return
            if at + len(block) > self.first:
                yield block[max(self.first - at, 0) : self.stop - at]
            at += len(block)


@feature
def part_of(whole: Clip | Controls, span: Range) -> Clip | Controls:
    """Time then counts from the span's start. A clip that ends before it becomes silence."""
    moved = replace(whole, window=Window(span.first, *span), span=whole.span and moved_span(whole.span, span.first))
    if isinstance(moved, Controls):
        return _controls_within(moved, span)
    first, stop = (round(min(time * moved.rate, moved.length)) for time in span)
    if first >= stop:
        return replace(moved, source=np.zeros(length := _EMPTY_SECONDS * moved.rate, np.float32), length=length)
    is_held = isinstance(moved.source, np.ndarray)
    source = np.array(moved.source[first:stop]) if is_held else _Stretch(moved.source, first, stop)  # type: ignore[index]
    return replace(moved, source=source, length=stop - first)


def moved_span(span: tuple[float, float], origin: float) -> tuple[float, float]:
    return max(span[0] - origin, 0), max(span[1] - origin, 0)


def _controls_within(controls: Controls, span: Range) -> Controls:
    changed: dict[str, object] = {name: _curve_within(getattr(controls, name), span) for name in CURVES}
    for name in ("beats", "downbeats"):
        if (times := getattr(controls, name)) is not None:
            changed[name] = times[(times >= span.first) & (times < span.last)] - span.first
    seconds = min(controls.seconds or math.inf, span.last) - span.first
    return replace(controls, **changed, seconds=seconds if controls.seconds and seconds > 0 else None)  # type: ignore[arg-type]


def _curve_within(curve: Curve | None, span: Range) -> Curve | None:
    if curve is None:
        return None
    kept = slice(*(round(min(time * curve.rate, len(curve.values))) for time in span))
    return Curve(curve.values[kept], curve.rate, curve.mask[kept]) if kept.start < kept.stop else None
