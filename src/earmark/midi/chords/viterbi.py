"""One chord a bar, from a hidden Markov model over 12 keys and 97 chords, after GETMusic."""

import math

import numpy as np

from earmark.controls.keys import ROOTS
from earmark.core.arrays import Array, count_table, unit_rows
from earmark.core.item import feature
from earmark.midi.chords import vocabulary
from earmark.midi.features import pitch_classes
from earmark.midi.piece import Piece, last_end, pitched
from earmark.midi.theory import SCALES
from earmark.midi.timebase import bars

_QUALITIES = ("maj", "min", "aug", "dim", "7", "maj7", "min7", "hdim7")
_INDEX = {label: index for index, label in enumerate(vocabulary.LABELS)}
_STATES = np.array([vocabulary.NO_CHORD, *(_INDEX[f"{root}:{name}"] for root in ROOTS for name in _QUALITIES)])
_TONES = vocabulary.TONES[_STATES]
_KEY_CHANGE = math.log(0.001 / 11)
_SAME_KEY = math.log(0.999 * 0.5)


@feature
def bar_chords(piece: Piece) -> Array:
    """The vocabulary index of each bar's chord."""
    if not vocabulary.beats_to_label(piece):
        return np.empty(0, dtype=np.int64)
    # Rounding keeps float noise, which varies with the resolution, from breaking ties.
    emissions = (100 * unit_rows(_time_in_class(piece)) @ unit_rows(_TONES).T).round(9)
    return _STATES[_likeliest_chords(emissions)]


def _time_in_class(piece: Piece) -> Array:
    """For each bar, the share of it that each class sounds, summed over notes."""
    ruler, notes, classes = bars(piece), pitched(piece), pitch_classes(piece)
    shape = (ruler.count(last_end(piece)) + 1, 12)
    time = np.zeros(shape)
    for sign, ticks in ((1, notes.start), (-1, notes.end)):
        bar, offset, length = ruler.locate(ticks)
        # Counted from each bar's start; then the part before the event is taken back.
        time += sign * (
            count_table(bar, classes, shape).cumsum(axis=0) - count_table(bar, classes, shape, offset / length)
        )
    return time[:-1].round(12)


def _likeliest_chords(emissions: Array) -> Array:
    inside = SCALES[::2] @ _TONES.T
    weight = 0.99**inside * 0.01 ** (_TONES.sum(axis=1) - inside)
    prior = weight / weight[0].sum()
    # Moving within a key depends on the new chord only through its prior, which takes few values.
    levels, level_of = np.unique(prior, return_inverse=True)
    moves = _SAME_KEY + np.log(levels[None, :, None] + prior[:, None, :] / 96)
    log_prior, keys = np.log(prior), np.arange(12)[:, None]
    states = np.arange(prior.size).reshape(prior.shape)
    other_keys = np.where(np.eye(12, dtype=bool), -np.inf, 0)

    score = log_prior + emissions[0]
    came_from = np.empty((len(emissions), prior.size), dtype=np.int16)
    for bar in range(1, len(emissions)):
        within = score[:, None, :] + moves
        across = other_keys + score.max(axis=1)
        best_state = states[:, 0] + score.argmax(axis=1)
        stay, move = score + _SAME_KEY, within.max(axis=2)[keys, level_of]
        modulate = across.max(axis=1)[:, None] + _KEY_CHANGE + log_prior
        source = np.where(stay >= move, states, states[:, :1] + within.argmax(axis=2)[keys, level_of])
        score = np.maximum(stay, move)
        came_from[bar] = np.where(score >= modulate, source, best_state[across.argmax(axis=1)][:, None]).ravel()
        score = np.maximum(score, modulate) + emissions[bar]
    path = [int(score.argmax())]
    for bar in range(len(emissions) - 1, 0, -1):
        path.append(int(came_from[bar, path[-1]]))
    return np.array(path[::-1]) % len(_STATES)
