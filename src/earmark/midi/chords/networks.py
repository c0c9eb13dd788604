"""The two small networks of the learnt recogniser. `benchmarks/fit_chords.py` trains these same functions.

They use only what NumPy arrays and torch tensors share.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from earmark.core.arrays import Array

WEIGHTS = Path(__file__).with_name("learnt.npz")
REACH = 4
"""The frames on each side that bear on a change of chord."""
_FROM_EACH_ROOT = (np.arange(12)[:, None] + np.arange(12)) % 12

Weights = Mapping[str, Array]


@cache
def weights() -> Weights:
    with np.load(WEIGHTS) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}


def _layer(inputs: Array, learnt: Weights, name: str) -> Array:
    return inputs @ learnt[name] + learnt[f"{name}_bias"]


def change_odds(features: Array, learnt: Weights) -> Array:
    """The log odds that a chord begins with each frame."""
    count = len(features)
    near = (np.arange(count)[:, None] + np.arange(-REACH, REACH + 1)).clip(0, count - 1)
    alone = _layer(features, learnt, "frame").clip(0)
    together = _layer(alone[near].reshape(count, -1), learnt, "context").clip(0)
    return _layer(together, learnt, "change")[:, 0]


def triad_scores(channels: Array, numbers: Array, learnt: Weights) -> tuple[Array, Array]:
    """For each segment, the scores of the 24 triads and that of no chord. One network judges every root."""
    count = len(channels)
    turned = channels[:, :, _FROM_EACH_ROOT].swapaxes(1, 2).reshape(12 * count, -1)
    first = _layer(turned, learnt, "classes").reshape(count, 12, -1) + (numbers @ learnt["numbers"])[:, None]
    second = _layer(first.clip(0).reshape(12 * count, -1), learnt, "hidden").clip(0)
    scores = _layer(second, learnt, "triads").reshape(count, 12, 3)
    return scores[:, :, :2].reshape(count, 24), scores[:, :, 2].mean(1)
