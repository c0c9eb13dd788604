"""What a clip was asked to follow: melody, dynamics and rhythm, given directly or taken from a reference."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from earmark.audio.features import FRAME_RATE, NO_CLASS
from earmark.core.arrays import Array
from earmark.core.errors import InputError
from earmark.core.item import Item
from earmark.core.option import unknown

if TYPE_CHECKING:
    from earmark.midi.piece import Piece

SAME_BEAT_SECONDS = 0.01
CURVES = ("melody", "dynamics", "rhythm")
KEYS = (
    *(f"{name}{part}" for name in CURVES for part in ("", "_rate", "_mask")),
    *("beats", "downbeats", "frame_rate", "span", "seconds"),
)


class Curve(NamedTuple):
    """Values at `rate` frames a second, of which those under `mask` count."""

    values: Array
    rate: float
    mask: Array

    @classmethod
    def whole(cls, values: Array, rate: float = FRAME_RATE) -> "Curve":
        return cls(values, rate, np.ones(len(values), dtype=bool))

    @property
    def times(self) -> Array:
        return np.arange(len(self.values)) / self.rate

    def counts_at(self, times: Array) -> Array:
        """The mask at the frames nearest to those seconds."""
        return self.mask.take(np.rint(times * self.rate).astype(np.int64), mode="clip")


@dataclass(frozen=True, eq=False)
class Controls(Item):
    """Build them with `from_arrays`. Any part may be absent.

    melody: pitch classes from C, and -1 for none. dynamics: dB. rhythm: beat and downbeat probabilities.
    beats, downbeats: seconds; they take the place of `rhythm`.
    span: the seconds within which they apply. seconds: their length.
    piece: the MIDI that they were taken from, which gives chords and a key.
    """

    melody: Curve | None = None
    dynamics: Curve | None = None
    rhythm: Curve | None = None
    beats: Array | None = None
    downbeats: Array | None = None
    span: tuple[float, float] | None = None
    seconds: float | None = None
    piece: "Piece | None" = None

    @classmethod
    def from_arrays(cls, **given: Any) -> "Controls":
        """Controls from the keys of a control file, which docs/audio.md lists."""
        for name in given:
            if name not in KEYS:
                raise InputError(unknown("control", name, KEYS))
        arrays = {name: _numbers(name, value) for name, value in given.items()}
        if "rhythm_mask" in arrays and "beats" in arrays:
            arrays.setdefault("rhythm", np.zeros((arrays["rhythm_mask"].size, 2)))
        if strays := [name for name in CURVES if f"{name}_mask" in arrays and name not in arrays]:
            raise InputError(f"{strays[0]}_mask is given without {strays[0]}")
        curves: dict[str, Any] = {name: _curve(name, arrays) for name in CURVES if name in arrays}
        if not curves and "beats" not in arrays and "downbeats" not in arrays:
            raise InputError("no control: give melody, dynamics, rhythm or beats")
        beats, downbeats = (_times(name, arrays) for name in ("beats", "downbeats"))
        if beats is not None and downbeats is not None:
            beats = np.sort(np.concatenate([beats, downbeats[~is_among(downbeats, beats)]]))
        lengths = [(len(curve.values) - 0.5) / curve.rate for curve in curves.values()]
        seconds = _positive("seconds", arrays) if "seconds" in arrays else max(lengths, default=None)
        span = check_span(arrays["span"].ravel().tolist()) if "span" in arrays else None
        return cls(**curves, beats=beats, downbeats=downbeats, span=span, seconds=seconds)


def is_among(times: Array, others: Array) -> Array:
    """Whether each time is one of the sorted others, which may have been rounded in another way."""
    return others.searchsorted(times + SAME_BEAT_SECONDS) > others.searchsorted(times - SAME_BEAT_SECONDS)


def check_span(span: Any) -> tuple[float, float]:
    if len(span) != 2 or not 0 <= span[0] < span[1]:
        raise InputError(f"a span is a start and a later end in seconds, not {span}")
    return float(span[0]), float(span[1])


def _numbers(name: str, value: Any) -> Array:
    try:
        return np.array(value.tolist() if hasattr(value, "detach") else value, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers") from error


def _positive(name: str, arrays: Mapping[str, Array]) -> float:
    if arrays[name].size != 1 or not 0 < arrays[name].item() < np.inf:
        raise InputError(f"{name} must be one positive number")
    return arrays[name].item()


def _times(name: str, arrays: Mapping[str, Array]) -> Array | None:
    if name not in arrays:
        return None
    if arrays[name].ndim != 1 or not np.isfinite(arrays[name]).all():
        raise InputError(f"{name} must be a flat array of seconds; probabilities go under rhythm")
    return np.sort(arrays[name])


def _curve(name: str, arrays: Mapping[str, Array]) -> Curve:
    values, width = arrays[name], {"melody": 12, "rhythm": 2}.get(name)
    if values.ndim == 2 and values.shape[1] != width and len(values) == width:
        values = values.T
    if name == "melody" and values.ndim == 2 and values.shape[1] == 12:
        values = np.where(values.any(axis=1), values.argmax(axis=1), NO_CLASS)
    if not values.size or values.shape[1:] != ((2,) if name == "rhythm" else ()) or not values.ndim:
        raise InputError(
            f"{name} has the shape {values.shape}; it needs {'2 values' if name == 'rhythm' else 'one'} a frame"
        )
    mask = arrays.get(f"{name}_mask", np.ones(len(values))) != 0
    if mask.shape != (len(values),):
        raise InputError(f"{name}_mask must have one value for each of the {len(values)} frames")
    values[~mask] = 0
    if not np.isfinite(values).all():
        raise InputError(f"{name} has NaN or infinite values; leave frames out with {name}_mask")
    if name == "melody" and not np.isin(values, np.arange(NO_CLASS, 12)).all():
        raise InputError("melody must hold pitch classes, 0 (C) to 11, and -1 for none")
    if name == "rhythm" and not 0 <= values.min() <= values.max() <= 1:
        raise InputError("rhythm must hold probabilities, 0 to 1")
    rates = [_positive(key, arrays) for key in (f"{name}_rate", "frame_rate") if key in arrays]
    return Curve(values, rates[0] if rates else FRAME_RATE, mask)
