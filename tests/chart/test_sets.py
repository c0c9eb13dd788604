"""The set measures ignore what nobody can feel, and never hold one game against another."""

import numpy as np
import pytest
from chart.test_lanes import walk

import earmark
from earmark.chart import corruptions, from_lanes
from earmark.chart.demo import compose
from earmark.chart.embedding import felt_vector, of_like_games
from earmark.core.errors import Undefined
from earmark.core.sample import Sample, Shelf

pytestmark = pytest.mark.filterwarnings("error")
TAIKO = [compose(seed) for seed in range(12)]
STEPS = [walk(seed) for seed in range(12)]


def frechet(charts, ref, **options):
    return earmark.evaluate(charts, ref, only="frechet", unpaired=True, jobs=1, **options).sets["frechet"]


def test_unfelt_changes_move_nothing_and_damage_does():
    random = np.random.default_rng(0)
    jittered = [corruptions.jitter(chart, 3, random) for chart in TAIKO]
    rounded = [chart.with_hits(chart.times.round(3), chart.types) for chart in TAIKO]
    assert max(frechet(jittered, TAIKO), frechet(rounded, TAIKO)) < 0.01
    assert frechet([corruptions.type_shuffle(chart, 0.2, random) for chart in TAIKO], TAIKO) > 10
    assert frechet([corruptions.jitter(chart, 20, random) for chart in TAIKO], TAIKO) > 10
    assert frechet(jittered, TAIKO, embedding="profile") > 10


def test_jitter_within_chords_splits_none():
    chart, random = walk(0), np.random.default_rng(0)
    time, end, lane, _ = chart.objects
    moves = random.uniform(-0.003, 0.003, len(time))
    loose = from_lanes(time + moves, lane, end + moves, game=chart.game, map=chart.map)
    score = earmark.Scorer("lanes,n_notes,repetition")
    assert score(loose) == score(chart)
    assert felt_vector(loose) == pytest.approx(felt_vector(chart), rel=1e-3)


def sample(*charts):
    shelf = Shelf()
    return Sample.of([(str(at), "", shelf.put(felt_vector(chart))) for at, chart in enumerate(charts)], shelf)


def test_the_reference_is_cut_to_the_generated_games():
    reference = sample(TAIKO[0], STEPS[0], walk(1, keys=8, game="dance-double"), TAIKO[1])
    assert of_like_games(sample(TAIKO[2]), reference)[1].ids == ("0", "3")
    assert of_like_games(sample(STEPS[2]), reference)[1].ids == ("1",)


@pytest.mark.parametrize(
    ("ours", "theirs", "reason"),
    [
        (TAIKO, STEPS, "the reference has no taiko chart"),
        (STEPS, TAIKO, "the reference has no chart of 4 lanes"),
        (TAIKO + STEPS, TAIKO + STEPS, "both taiko charts and charts with lanes"),
    ],
)
def test_unlike_games_are_refused(ours, theirs, reason):
    with pytest.raises(Undefined, match=reason):
        of_like_games(sample(*ours), sample(*theirs))


def test_a_run_gives_the_reason_and_ignores_the_other_game():
    report = earmark.evaluate(STEPS, TAIKO, only="frechet", unpaired=True, jobs=1)
    assert report.sets_missing["frechet"] == "the reference has no chart of 4 lanes"
    nameless = [walk(seed, course=None) for seed in range(12)]
    assert frechet(nameless, nameless + TAIKO) == pytest.approx(0, abs=1e-6)


def test_the_papers_embedding_is_for_taiko():
    report = earmark.evaluate(STEPS, TAIKO, only="frechet", embedding="profile", unpaired=True, jobs=1)
    assert "is for taiko" in report.sets_missing["frechet"]
