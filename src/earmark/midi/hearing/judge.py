"""How free of damage a passage is, judged by how the reference's own passages vary."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from earmark.core.arrays import Array
from earmark.core.kind import Fitted, Fitting, Member
from earmark.core.metric import Step
from earmark.midi.hearing.aspects import learnt, passage_features
from earmark.midi.hearing.motifs import motif_share

FEWEST_SONGS = 5
RIDGE = 0.3
_FOLDS = 5
_PRIOR_SONGS = 30
"""What was learnt in advance counts for as much as this many songs of the reference."""
_USUAL_DAMAGE = 0.76
"""The median cost of leanings that are normal."""
_ENOUGH_MOTIFS = 0.25


class Judge(NamedTuple):
    """Three tests of a passage, each in deviations of the reference.

    The columns of `weights` are the sharpest tests for each damage. A search can fool them, since they set features
    against each other. The second test is harder to fool: it only adds up the signs of disorder in each aspect.
    The last test is for what no known damage explains: features far from the reference's.

    centres, scales: of the reference's own results, by test.
    motifs: the motif share that three quarters of the reference's pieces reach.
    """

    mean: Array
    spread: Array
    weights: Array
    centres: Array
    scales: Array
    motifs: Array

    def results(self, rows: Array) -> Array:
        """For each passage: its leaning to each damage, its disorder in each aspect, and its strangeness."""
        centred, disorder = rows - self.mean, learnt().disorder
        deviations = centred / self.spread
        signs = np.maximum(deviations, 0) @ np.maximum(disorder, 0) + np.minimum(deviations, 0) @ np.minimum(
            disorder, 0
        )
        # A quartet is no less natural for being played on a piano, so the instruments' features are left out.
        strangeness = np.sqrt((deviations[:, disorder.any(axis=1)] ** 2).mean(axis=1))
        return (np.column_stack([centred @ self.weights, signs, strangeness]) - self.centres) / self.scales

    def costs(self, rows: Array) -> Array:
        """A little over 1 for a median passage of the reference. The worse of the first two tests counts most."""
        leanings, disorder, strangeness = np.split(self.results(rows), [self.weights.shape[1], -1], axis=1)
        # Avoiding a damage earns little, and avoiding it more than people ever do is a fault of its own.
        damage = (np.logaddexp(0, leanings) + np.maximum(-leanings - 3, 0)).mean(axis=1) / _USUAL_DAMAGE
        worse = np.maximum(damage, 0.7 + 0.35 * disorder.max(axis=1))
        return (2 * worse + damage) / 3 + 0.3 * np.maximum(strangeness[:, 0] - 2, 0)

    def score(self, rows: Array, motifs: float) -> float:
        """A piece without a motif loses up to two fifths, if the reference's pieces have them."""
        lacking = max(min(self.motifs[0], _ENOUGH_MOTIFS) - motifs, 0) / _ENOUGH_MOTIFS
        return (1 - 0.4 * lacking) / (1 + self.costs(rows).mean() ** 3 / 4)


def fit_judge(songs: Sequence[Array]) -> Judge:
    """Its scales come from songs that were left out of the fit, so that a new song is judged as they were."""
    # Neighbours are left out together, since neighbouring files are often cut from one song.
    folds = pairwise(len(songs) * fold // _FOLDS for fold in range(_FOLDS + 1))
    held_out = np.vstack([_unscaled([*songs[:a], *songs[b:]]).results(np.vstack(songs[a:b])) for a, b in folds])
    return _unscaled(songs)._replace(centres=held_out.mean(axis=0), scales=np.maximum(held_out.std(axis=0), 0.15))


def _unscaled(songs: Sequence[Array]) -> Judge:
    """Fisher's discriminants, with the reference's covariance drawn towards the learnt one."""
    prior, rows = learnt(), np.vstack(songs, dtype=float)
    trust = len(songs) / (len(songs) + _PRIOR_SONGS)
    covariance = trust * np.cov(rows.T) + (1 - trust) * prior.covariance + RIDGE * np.eye(rows.shape[1])
    weights = np.linalg.solve(covariance + prior.inaudible, prior.damage.T)
    weights /= np.sqrt(np.einsum("id,id->d", weights, covariance @ weights))
    return Judge(rows.mean(axis=0), np.sqrt(covariance.diagonal()), weights, np.zeros(1), np.ones(1), np.zeros(1))


def _fit(groups: Mapping[str, Sequence[Member]]) -> Fitted:
    fitted: Fitted = {}
    for group, members in groups.items():
        by_song: dict[str, list[Array]] = {}
        heard = [member for member in members if {_FEATURES.name, _MOTIFS.name} <= member.statistics.keys()]
        for member in heard:
            by_song.setdefault(member.song, []).append(member.statistics[_FEATURES.name])
        if len(by_song) >= FEWEST_SONGS:
            judge = fit_judge([np.vstack(by_song[song]) for song in sorted(by_song)])
            motifs = np.quantile([member.statistics[_MOTIFS.name] for member in heard], [0.25])
            fitted[group] = judge._replace(motifs=motifs)._asdict(), {}
    return fitted


_FEATURES = Step(name="passage_features", function=passage_features)
_MOTIFS = Step(name="motif_share", function=motif_share)
FITTING = Fitting((_FEATURES, _MOTIFS), _fit)
