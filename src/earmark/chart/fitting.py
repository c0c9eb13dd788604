"""The part of a calibration that is particular to charts: the sequence model and the neighbour cloud."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.embedding import FELT, chart_vector, neighbour_distance, standardise
from earmark.chart.features import tokens
from earmark.chart.sequence_model import SequenceModel, trigrams
from earmark.core.arrays import Array
from earmark.core.calibration import FEWEST_ITEMS, Band
from earmark.core.kind import Fitted, Fitting, Member
from earmark.core.metric import Step


def fit(groups: Mapping[str, Sequence[Member]]) -> Fitted:
    """Every band here is of values for which each song was left out of the model that judged it."""
    usable = {course: _of_one_game(members) for course, members in groups.items()}
    alphabets: defaultdict[int, set[int]] = defaultdict(set)
    for member in (member for members in usable.values() for member in members):
        alphabets[_lanes(member)].update(member.statistics["tokens"].tolist())
    fitted = {}
    for course, members in usable.items():
        if len(members) >= FEWEST_ITEMS and len({member.song for member in members}) > 1:
            lanes = _lanes(members[0])
            counts, sequence_bands = _fit_sequences(members, len(alphabets[lanes]), lanes)
            # Easy charts with lanes have no chords at all, and one chord must not decide a distance.
            cloud, cloud_bands = _fit_cloud(members, FELT.least_spread if lanes else 1e-9)
            fitted[course] = (counts | cloud, sequence_bands | cloud_bands)
    return fitted


def _lanes(member: Member) -> int:
    return member.statistics["lanes"].item()


def _of_one_game(members: Sequence[Member]) -> list[Member]:
    """Those that have a vector, and the commonest number of lanes."""
    usable = [member for member in members if "chart_vector" in member.statistics]
    commonest = [lanes for lanes, _ in Counter(map(_lanes, usable)).most_common(1)]
    return [member for member in usable if _lanes(member) in commonest]


def _fit_sequences(members: Sequence[Member], vocabulary: int, lanes: int) -> tuple[dict[str, Array], dict[str, Band]]:
    by_song = defaultdict(list)
    for member in members:
        by_song[member.song].append(trigrams(member.statistics["tokens"], lanes))
    model = SequenceModel.of(
        np.concatenate([codes for charts in by_song.values() for codes in charts]), None, vocabulary, lanes
    )
    judged = []
    for charts in by_song.values():
        model.add(charts, -1)
        judged += [model.judge(codes) for codes in charts]
        model.add(charts, 1)
    loss, unseen = np.array(judged).T
    seen = model.trigrams.codes
    arrays = {"trigrams": seen, "counts": model.trigrams.of(seen), "vocabulary": np.array(vocabulary)}
    arrays |= {"lanes": np.array(lanes)} if lanes else {}
    return arrays, {"lm_loss": Band.of(loss), "perplexity": Band.of(np.exp(loss)), "unseen_rate": Band.of(unseen)}


def _fit_cloud(members: Sequence[Member], least_spread: float) -> tuple[dict[str, Array], dict[str, Band]]:
    vectors = np.array([member.statistics["chart_vector"] for member in members])
    songs = np.unique([member.song for member in members], return_inverse=True)[1]
    mean, spread = vectors.mean(axis=0), np.maximum(vectors.std(axis=0), least_spread)
    cloud = standardise(vectors, mean, spread).round(4)
    distances = [neighbour_distance(point, cloud[songs != song]) for point, song in zip(cloud, songs, strict=True)]
    return {"cloud": cloud, "mean": mean, "spread": spread}, {"human_distance": Band.of(np.array(distances))}


def lanes(chart: Chart) -> Array:
    return np.array([chart.lanes])


FITTING = Fitting(tuple(Step(name=step.__name__, function=step) for step in (tokens, chart_vector, lanes)), fit)
