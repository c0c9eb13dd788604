"""How usual a line's steps and paces are: in music at large, in the training set, and in the line itself."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from earmark.core.arrays import Array, ngram_codes, run_starts, unit_rows
from earmark.midi.copying.lines import PACES, STEPS, WIDEST, Lines, pace_symbols, step_symbols

# Rough shares of each interval, up or down, and of each class of pace. They serve until the training set knows better.
_STEP_PRIOR = np.array([18, 6, 15, 6, 3, 4, 0.5, 2.2, 0.8, 1, 0.5, 0.2, 1.5, 0.2, 0.3, 1.5])
_STEP_PRIOR = _STEP_PRIOR[np.abs(np.arange(-WIDEST, WIDEST + 1))] / (2 * _STEP_PRIOR.sum() - _STEP_PRIOR[0])
_PACE_PRIOR = np.array([5, 6, 17, 44, 17, 6, 5]) / 100
_PRIOR_COUNTS = 100
_HEARD_BEFORE, _IN_A_SEQUENCE, _IN_A_CHORD = 1, 0.4, 0.25


class _Model(NamedTuple):
    """The chance of a symbol after the `size` - 1 before it. A run of `repeat` that a line has played is expected."""

    counts: Array
    contexts: Array
    prior: Array
    size: int
    repeat: int

    def chances(self, symbols: Array, role: Array) -> Array:
        width = len(self.counts) // len(self.contexts)
        padded = np.concatenate([np.zeros(self.repeat - 1, np.int64), symbols])
        runs = ngram_codes(padded, self.repeat, width)
        codes = runs % width**self.size
        # One holder is left out, since it may be the source.
        seen, all_seen = np.maximum(self.counts[codes] - 1, 0), np.maximum(self.contexts[codes // width] - 1, 0)
        chance = (seen + _PRIOR_COUNTS * self.prior[symbols]) / (all_seen + _PRIOR_COUNTS)
        # Sorting by line, run and place puts each first hearing before its repeats.
        ordered = np.sort((role.astype(np.int64) % 2**12 << 26 | runs) << 25 | np.arange(len(runs)))
        repeats = ordered[~run_starts(ordered >> 25)] & 2**25 - 1
        chance[repeats] = np.maximum(chance[repeats], _HEARD_BEFORE)
        return chance


def _in_figuration(step: Array) -> Array:
    """The least chance of each step that carries on a broken chord, a scale or a sequence, as any player would."""
    pitch, step = step.cumsum(dtype=np.int16), step.astype(np.int16)
    in_chord, in_sequence = np.zeros((2, len(step)), dtype=bool)
    for lag in (2, 3, 4):
        in_chord[lag:] |= (pitch[lag:] - pitch[:-lag]) % 12 == 0
    for lag in (1, 2, 3, 4, 6, 8):
        alike = np.abs(step[lag:] - step[:-lag]) <= 1
        in_sequence[lag + 2 :] |= alike[2:] & alike[1:-1] & alike[:-2]
    return np.maximum(_IN_A_CHORD * (in_chord & (np.abs(step) > 2)), _IN_A_SEQUENCE * in_sequence)


@dataclass(frozen=True, eq=False)
class Commonness:
    """How many different figures of the training set hold each run of 4 steps, and of 6 paces."""

    step_counts: Array
    pace_counts: Array

    def chances(self, lines: Lines) -> tuple[Array, Array]:
        """Of each onset's step and pace, after those before it."""
        steps, paces = self._models
        step_chance = np.maximum(steps.chances(step_symbols(lines.step), lines.role), _in_figuration(lines.step))
        return step_chance, paces.chances(pace_symbols(lines.pace), lines.role)

    def likeness(self, first: Array, second: Array) -> float:
        """The cosine between two whole lines' pairs of steps, in which rare pairs count most."""
        counts = [np.bincount(ngram_codes(step_symbols(s[1:]), 2, STEPS), minlength=STEPS**2) for s in (first, second)]
        ours, theirs = unit_rows(np.sqrt(counts) * self._rarity)
        return float(ours @ theirs)

    @cached_property
    def _models(self) -> tuple[_Model, _Model]:
        return (
            _Model(self.step_counts, self.step_counts.reshape(-1, STEPS).sum(axis=1), _STEP_PRIOR, 4, 5),
            _Model(self.pace_counts, self.pace_counts.reshape(-1, PACES).sum(axis=1), _PACE_PRIOR, 6, 8),
        )

    @cached_property
    def _rarity(self) -> Array:
        pairs = self.step_counts.reshape(STEPS**2, -1).sum(axis=1)
        return np.log((pairs.max() + 1) / (pairs + 1)) + 0.5
