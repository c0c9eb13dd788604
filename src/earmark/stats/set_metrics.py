"""The set measures as metrics. They run on any embedding."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from earmark.core.arrays import Array
from earmark.core.builtin import metric
from earmark.core.embedding import Embedding
from earmark.core.errors import Undefined
from earmark.core.item import Item, feature
from earmark.core.metric import Metric
from earmark.core.sample import Sample
from earmark.stats import distances
from earmark.stats.extrapolation import intercept
from earmark.stats.frechet import ROWS_A_BLOCK, Gaussian, frechet_distance

MOST_VECTORS = 2000
"""Measures of pairwise distances take this many seeded vectors of a larger set, so that a run's time stays linear."""
_NEIGHBOURS = 5
Span = tuple[int, int | None]
_ALL: Span = (0, None)
_BALLS = {
    "precision": "Share of generated vectors inside any reference ball.",
    "recall": "Share of reference vectors inside any generated ball.",
    "density": "Mean number of reference balls around a generated vector, over 5. It is about 1 for a like set.",
    "coverage": "Share of reference balls that hold a generated vector.",
}


@dataclass(frozen=True, eq=False)
class Cloud(Item):
    """A sample's vectors, less `centre` and over `scale`."""

    sample: Sample
    centre: Array | float = 0.0
    scale: Array | None = None
    of_passages: bool = False

    def scaled(self, vectors: Array) -> Array:
        """Standardised features are held within 50 deviations, so that one rare feature cannot decide everything."""
        return vectors if self.scale is None else ((vectors - self.centre) / self.scale).clip(-50, 50)

    def blocks(self) -> Iterator[Array]:
        return map(self.scaled, self.sample.blocks(ROWS_A_BLOCK))


@feature
def _cloud(sample: Sample, reference: Sample, embedding: Embedding) -> Cloud:
    if not embedding.standardise:
        return Cloud(sample, of_passages=True) if embedding.passages else _raw(sample)
    raw = gaussian(_raw(reference))
    variance = (raw.root**2).sum(axis=0) if raw.covariance is None else raw.covariance.diagonal()
    return Cloud(sample, raw.mean, np.maximum(np.sqrt(variance), embedding.least_spread), embedding.passages)


@feature
def _raw(sample: Sample) -> Cloud:
    return Cloud(sample)


@feature
def gaussian(cloud: Cloud) -> Gaussian:
    if cloud.sample.moments:
        return Gaussian(*cloud.sample.moments)
    return Gaussian.of_blocks(cloud.blocks)


def matrix(sample: Sample, most: int) -> Array:
    """A sample's vectors, or a seeded choice of `most` of them."""
    if not len(sample):
        raise Undefined("the statistics file holds only a mean and a covariance")
    wanted, picked, at = distances.some_rows(sample.rows, most), [], 0
    for block in sample.blocks(ROWS_A_BLOCK):
        picked.append(block[wanted[(wanted >= at) & (wanted < at + len(block))] - at])
        at += len(block)
    return np.concatenate(picked, dtype=float)


@feature
def _points(cloud: Cloud) -> Array:
    return cloud.scaled(matrix(cloud.sample, MOST_VECTORS))


@feature
def _kernel(reference: Cloud) -> tuple[float, float]:
    return distances.kernel_of(_points(reference))


@feature
def _radii(reference: Cloud) -> Array:
    return distances.squared_radii(_points(reference), _NEIGHBOURS)


@feature
def _balls(generated: Cloud, reference: Cloud) -> distances.Neighbourhoods:
    distances.need_rows(_NEIGHBOURS + 1, _points(generated), _points(reference))
    return distances.count_balls(_points(generated), _points(reference), _radii(reference), _NEIGHBOURS)


def _frechet(generated: Cloud, reference: Cloud) -> float:
    return frechet_distance(gaussian(generated), gaussian(reference))


def _frechet_of_each(generated: Cloud, reference: Cloud) -> Iterator[float]:
    for vectors in map(np.atleast_2d, generated.sample):
        rows = generated.scaled(vectors)
        mean = rows.mean(axis=0)
        yield frechet_distance(
            Gaussian.fit(rows) if len(rows) > 1 else Gaussian(mean, rows=rows[:0]), gaussian(reference)
        )


@feature
def _frechet_at_infinity(generated: Cloud, reference: Cloud) -> float:
    return intercept(generated.blocks(), generated.sample.rows, gaussian(reference))


def extrapolates(measure: Metric) -> bool:
    """Whether it is a Fréchet distance at infinite size, which costs as much as 25 plain ones."""
    return isinstance(measure.function, partial) and _frechet_at_infinity in measure.function.args


@feature
def _passages(cloud: Cloud, span: Span) -> distances.Passages:
    counts = [math.prod(place.shape[:-1]) for place in cloud.sample.places]
    items = np.arange(len(counts)).repeat(counts)[distances.some_rows(sum(counts), MOST_VECTORS)]
    if not len(items) or items[0] == items[-1]:
        raise Undefined("each set needs at least 2 items")
    return distances.Passages(_points(cloud)[:, slice(*span)], items)


@feature
def _passage_kernel(reference: Cloud, span: Span) -> tuple[float, float]:
    """The reference may not vary at all in one aspect, so there the bandwidth is that of unit deviations."""
    theirs = _passages(reference, span)
    whole = span == _ALL
    bandwidth = distances.median_distance(theirs.vectors) if whole else math.sqrt(2 * theirs.vectors.shape[1])
    return bandwidth, distances.mean_kernel(theirs, None, bandwidth)


def _passage_distance(span: Span, generated: Cloud, reference: Cloud) -> float:
    return distances.mmd(_passages(generated, span), _passages(reference, span), *_passage_kernel(reference, span))


def _kernel_distance(generated: Cloud, reference: Cloud) -> float:
    if generated.of_passages:
        return _passage_distance(_ALL, generated, reference)
    distances.need_rows(2, _points(generated), _points(reference))
    ours, theirs = (distances.Passages.apart(_points(side)) for side in (generated, reference))
    return distances.mmd(ours, theirs, *_kernel(reference))


def _ball_measure(name: str, generated: Cloud, reference: Cloud) -> float:
    return getattr(_balls(generated, reference), name)


def _on_samples(measure: Callable[[Cloud, Cloud], Any], ours: Sample, theirs: Sample, *, embedding: Embedding) -> Any:
    return measure(_cloud(ours, theirs, embedding), _cloud(theirs, theirs, embedding))


def chosen(item: Item) -> Array:
    """Stands for the embedding that a run is given, until its plan puts that in its place."""
    raise Undefined("no embedding was chosen")


def defined_on(embedding: Embedding, definition: str) -> str:
    return f"{definition}\n\nThe vectors are {embedding.description or f'those of `{embedding.name}`'}."


def declare(
    kind: str,
    family: str,
    embedding: Embedding | None = None,
    *,
    frechet: str = "frechet",
    suffix: str | None = "",
    catches: str = "",
    unnoticed_kernel: float = 0.0,
    **shared: Any,
) -> None:
    """Declare the Fréchet distance and, unless `suffix` is None, the other measures with it on their names.

    embedding: the one that they always use. Without it, they use the run's.
    unnoticed_kernel: `metric`'s `unnoticed`, for the kernel distance.
    shared: the further arguments of `metric` that they have in common.
    """
    fixed: dict[str, Any] = {"embedding": embedding} if embedding else {}

    def add(name: str, measure: Callable[[Cloud, Cloud], float], definition: str, **options: Any) -> None:
        function = partial(_on_samples, measure, **fixed)
        function.__doc__ = defined_on(embedding, definition) if embedding else definition
        faults = catches if options.get("direction") else ""
        metric(kind, family, name=name, statistic=embedding or chosen, catches=faults, **shared, **options)(function)

    add(
        frechet,
        _frechet,
        "Fréchet distance between Gaussians fitted to the two sets. It is biased upwards on small sets.",
        direction="lower",
        bounds=(0, None),
        source="Kilgour et al. 2019",
        each=partial(_on_samples, _frechet_of_each, **fixed),
    )
    definition = f"`{frechet}` extrapolated to a generated set of infinite size: its intercept against 1/n,"
    definition += " over 25 seeded subsets of a quarter to all of the vectors."
    add(f"{frechet}_inf", _frechet_at_infinity, definition, bounds=(0, None), source="Gui et al. 2024")
    if suffix is None:
        return
    definition = "100 times the unbiased squared MMD, with the reference's median distance as the Gaussian bandwidth."
    definition += " Being unbiased, it can be negative for small or alike sets."
    # Beyond the kernel's reach it only rewards spread, while the Fréchet distance keeps growing.
    name, source = f"kernel_distance{suffix}", "Chung et al. 2025"
    add(
        name,
        _kernel_distance,
        definition,
        direction="lower",
        source=source,
        checked_by=frechet,
        unnoticed=unnoticed_kernel,
    )
    for name, definition in _BALLS.items():
        options: dict[str, Any] = (
            {"bounds": (0, None)}
            if name == "density"
            else {"bounds": (0, 1), "direction": "higher", "checked_by": frechet}
        )
        ball = "A vector's ball reaches its 5th nearest neighbour in its own set."
        add(name + suffix, partial(_ball_measure, name), f"{definition} {ball}", source="Naeem et al. 2020", **options)


def declare_part(embedding: Embedding, family: str, name: str, span: Span, meaning: str, **options: Any) -> None:
    """Declare the kernel distance in some dimensions of an embedding of passages."""
    function = partial(_on_samples, partial(_passage_distance, span), embedding=embedding)
    function.__doc__ = f"`kernel_distance` in one aspect: {meaning}. Its bandwidth is fixed."
    options = {"direction": "lower", "source": "earmark", "checked_by": "frechet"} | options
    metric(embedding.kind, family, name=name, statistic=embedding, **options)(function)
