"""How far each item lies from the nearest item of another song. It is 0 where two prompts get one answer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from earmark.analysis.curves import Curve, curve_of_means
from earmark.analysis.set_tests import is_embedding
from earmark.core.arrays import Array
from earmark.core.embedding import Embedding
from earmark.core.scores import Scores
from earmark.run.plan import Plan
from earmark.stats.distances import distances_between, some_rows
from earmark.stats.diversity import item_means

_MOST_ITEMS = 500
_FEWEST_METRICS = 3


def with_vectors(plan: Plan) -> Plan:
    """The plan with the kind's embedding, if it has none and that one needs no network."""
    embedding = plan.settings.embedding
    if _embedding(plan) or not isinstance(embedding, Embedding) or embedding.embed_batch:
        return plan
    return replace(plan, extra=(*plan.extra, embedding.step))


def variety(plan: Plan, steps: Sequence[Scores], reference: Scores | None, paired: bool) -> tuple[Curve, float | None]:
    """The steps' curve, and the reference's own mean."""
    embedding, clouds = _embedding(plan), [_cloud(plan, scores, _MOST_ITEMS) for scores in steps]
    variances = [vectors.var(axis=0) for vectors, _ in clouds if len(vectors)]
    if len({len(variance) for variance in variances}) != 1:
        return Curve({}), None
    scale = np.sqrt(np.mean(variances, axis=0))
    if embedding:
        scale = np.maximum(scale, embedding.least_spread) if embedding.standardise else np.ones(len(scale))
    scale[scale == 0] = 1
    distances = [(_nearest(vectors, songs, scale), songs) for vectors, songs in clouds]
    # A few odd items lie far from all others, and would hide what happens to the rest.
    furthest = max((np.median(own) for own, _ in distances if np.isfinite(own).any()), default=0) or np.inf
    curve = curve_of_means([(np.minimum(own, furthest), songs) for own, songs in distances], paired)
    if not (embedding and reference is not None and reference.samples.get(embedding.step.name)):
        return curve, None
    # A larger set has nearer neighbours.
    human = _nearest(*_cloud(plan, reference, max(len(songs) for _, songs in clouds)), scale)
    return curve, None if np.isnan(human).any() else float(np.minimum(human, furthest).mean())


def _embedding(plan: Plan) -> Embedding | None:
    return next((step.model for step in plan.steps if is_embedding(step) and isinstance(step.model, Embedding)), None)


def _cloud(plan: Plan, scores: Scores, most: int) -> tuple[Array, Sequence[str]]:
    """Some items as a vector each, with their songs. Without an embedding, an item is its own descriptive values."""
    if embedding := _embedding(plan):
        sample = scores.samples[embedding.step.name]
        sample = sample.subset(some_rows(len(sample), most).tolist())
        return item_means(sample), sample.songs
    own = [scores.names.index(m.name) for m in plan.runnable if m.scope == "item" and not m.direction]
    whole = np.flatnonzero(~np.isnan(scores.values[:, own]).any(axis=1) & (len(own) >= _FEWEST_METRICS))
    some = scores.rows(whole[some_rows(len(whole), most)].tolist())
    return some.values[:, own], some.songs


def _nearest(vectors: Array, songs: Sequence[str], scale: Array) -> Array:
    if len(set(songs)) < 2:
        return np.full(len(songs), np.nan)
    points, song = vectors / scale, np.unique(songs, return_inverse=True)[1]
    distances = distances_between(points, points).reshape(len(points), -1)
    return np.where(song[:, None] == song, np.inf, distances).min(axis=1)
