"""How much a generator's answers to one prompt differ."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np

from earmark.core.arrays import Array
from earmark.core.builtin import metric
from earmark.core.embedding import Embedding
from earmark.core.errors import Undefined
from earmark.core.sample import Sample
from earmark.stats.distances import distances_within, some_rows
from earmark.stats.set_metrics import chosen

_MOST_VECTORS = 1000


def diversity(vectors: Array, prompts: Array) -> float:
    """The mean distance between rows of one prompt, over that between rows of different ones.

    Each prompt that has several rows counts equally above the line.
    """
    rows = defaultdict(list)
    for row, prompt in enumerate(prompts.tolist()):
        rows[prompt].append(row)
    within = [distances_within(vectors[own[:_MOST_VECTORS]]).mean() for own in rows.values() if len(own) > 1]
    if not within or len(rows) < 2:
        raise Undefined("it needs several prompts, and several samples of one")
    # A large set gives a seeded choice of its rows, with two prompts among them at least.
    some = np.union1d(some_rows(len(vectors), _MOST_VECTORS), [own[0] for own in rows.values()][:2])
    first, second = np.triu_indices(len(some), 1)
    between = distances_within(vectors[some])[prompts[some][first] != prompts[some][second]].mean()
    # A generator that ignores its prompt as well as its seed has no distance of either kind.
    return float(np.mean(within) / between) if between else 0.0


def item_means(sample: Sample) -> Array:
    """A row for each item: the mean of its vectors."""
    return np.array([np.atleast_2d(rows).mean(axis=0, dtype=float) for rows in sample])


def _of_sample(sample: Sample, *, embedding: Embedding) -> float:
    vectors = item_means(sample)
    if embedding.standardise:
        vectors /= np.maximum(vectors.std(axis=0), embedding.least_spread)
    prompts = np.unique([sample.prompts.get(name, name) for name in sample.ids], return_inverse=True)[1]
    return diversity(vectors, prompts)


def declare(kind: str) -> None:
    function = partial(_of_sample)
    function.__doc__ = (
        "Mean distance between the samples of a prompt, over that between prompts. An item is the mean of its vectors."
        "\n\nIt is 0 for a generator that ignores its seed, and about 1 for one that ignores its prompt, as noise does."
        " So neither end is better."
    )
    options: dict[str, Any] = {"bounds": (0, None), "source": "earmark", "needs": ("samples",)}
    metric(kind, "samples", name="sample_diversity", statistic=chosen, **options)(function)
