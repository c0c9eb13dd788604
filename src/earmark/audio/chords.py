"""Major and minor chords from sound: a network scores each tenth of a second, and a CRF picks the sequence."""

from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio import levels
from earmark.audio.clip import Clip
from earmark.audio.features import RATE
from earmark.audio.readers import read
from earmark.audio.spectra import band_levels
from earmark.controls.chords import Chords
from earmark.controls.harte import NO_CHORD
from earmark.controls.keys import ROOTS
from earmark.core.arrays import Array, run_starts
from earmark.core.item import feature
from earmark.core.option import Settings
from earmark.core.threads import one_blas_thread
from earmark.models.madmom_chords import CONVOLUTIONS, WEIGHTS

_FRAME_RATE = 10
_CONTEXT = 11
"""The frames on each side that a frame's scores depend on."""
_BLOCK = 300
_POOLED_AFTER = (3, 5)
_LABELS = (*(f"{root}:{quality}" for root in ROOTS for quality in ("maj", "min")), "N")


def recognize_chords(source: Any) -> list[tuple[float, float, str]]:
    """Rows of start, end and Harte label, for a path, a file's bytes, a (samples, rate) tuple or a `Clip`."""
    found = chords_of(read(source))
    return list(zip(found.start.tolist(), found.end.tolist(), found.labels, strict=True))


@feature
def chords_of(clip: Clip) -> Chords:
    scores = _frame_scores(clip)
    times = np.arange(len(scores)) / _FRAME_RATE
    # The network's context would carry a chord a second into silence.
    scores[_is_long_silence(clip, times), :NO_CHORD] = -np.inf
    path = _likeliest_path(scores)
    changes = np.flatnonzero(run_starts(path))
    edges = np.append(np.maximum(changes - 0.5, 0) / _FRAME_RATE, clip.seconds)
    return Chords(edges[:-1], edges[1:], tuple(_LABELS[triad] for triad in path[changes]))


def prepare(settings: Settings) -> str:
    """Load the weights, and return their entry in a signature."""
    _arrays()
    return WEIGHTS.label


@cache
def _arrays() -> dict[str, Array]:
    return WEIGHTS.load()


def _is_long_silence(clip: Clip, times: Array) -> Array:
    """Whether nothing sounds within half a second of each time. A shorter rest leaves the chord as it is."""
    heard = (np.flatnonzero(levels.sounding(clip)) + 0.5) * levels.frame_length(clip) / clip.rate
    return heard.searchsorted(times - 0.5) == heard.searchsorted(times + 0.5)


def _frame_scores(clip: Clip) -> Array:
    bands = np.concatenate([*band_levels(clip, 4096, RATE // _FRAME_RATE, 24, (60, 2600))])
    padded = np.pad(bands, ((_CONTEXT, _CONTEXT), (0, 0)))
    with one_blas_thread():
        return np.concatenate(
            [_network(padded[at : at + _BLOCK + 2 * _CONTEXT]) for at in range(0, len(bands), _BLOCK)]
        )


def _network(bands: Array) -> Array:
    """A row of scores for each frame that has its whole context."""
    arrays, values = _arrays(), bands[:, :, None]
    for depth in range(CONVOLUTIONS):
        values = np.maximum(_correlated(values, arrays[f"{depth}.kernels"]) + arrays[f"{depth}.bias"], 0)
        if depth in _POOLED_AFTER:
            values = np.maximum(values[:, :-1:2], values[:, 1::2])
    return sliding_window_view(values.mean(axis=1), 3, axis=0).mean(axis=2) @ arrays["weights"] + arrays["bias"]


def _correlated(values: Array, kernels: Array) -> Array:
    """(frame, band, channel) values under each kernel, as one matrix product for each frame of the kernels."""
    height, width, _, outputs = kernels.shape
    patches = sliding_window_view(values, width, axis=1).swapaxes(2, 3).copy()
    frames, bands = len(values) - height + 1, patches.shape[1]
    total = np.zeros((frames * bands, outputs), np.float32)
    for offset, kernel in enumerate(kernels):
        total += patches[offset : offset + frames].reshape(len(total), -1) @ kernel.reshape(-1, outputs)
    return total.reshape(frames, bands, outputs)


def _likeliest_path(scores: Array) -> Array:
    arrays = _arrays()
    best, came_from = arrays["first"].astype(float), np.empty(scores.shape, np.uint8)
    for frame, row in enumerate(scores):
        moves = best[:, None] + arrays["moves"]
        came_from[frame], best = moves.argmax(axis=0), moves.max(axis=0) + row
    path = [(best + arrays["last"]).argmax()]
    for sources in came_from[:0:-1]:
        path.append(sources[path[-1]])
    return np.array(path[::-1], np.int64)
