"""The default embedding and `naturalness` go by how a piece sounds."""

import pickle

import numpy as np
import pytest
from support import DATA, ROOT, needs_data

import earmark
from benchmarks import hearing
from benchmarks.beat_naturalness import climb, tricks
from benchmarks.edits import DAMAGE, NEUTRAL
from earmark import Piece
from earmark.midi.demo import compose
from earmark.midi.embeddings import HEARD
from earmark.midi.hearing.aspects import passage_features
from earmark.midi.hearing.judge import fit_judge
from earmark.midi.hearing.motifs import motif_share
from earmark.midi.hearing.passages import passages
from earmark.midi.hearing.sounding import sounding

REFERENCE = {f"r{seed}": compose(seed, 32) for seed in range(30)}
SONGS = {f"s{seed}": compose(100 + seed, 32) for seed in range(16)}


@pytest.fixture(scope="module")
def natural():
    scorer = earmark.Scorer("naturalness", ref=REFERENCE)
    return lambda piece: scorer(piece)["naturalness"]


def test_the_pedal_holds_a_note_until_it_is_struck_again():
    piece = Piece.from_notes(
        [0, 0, 960, 0], [96, 96, 1056, 96], [60, 64, 60, 67], track=[0, 0, 0, 1], pedals=[(0, 1920, 0)]
    )
    assert sounding(piece)[1].tolist() == [1, 2, 0.1, 2]


def test_passages_last_about_30_s_and_skip_silence():
    start = 960 * np.r_[0:30, 90:121]
    heard = passages(Piece.from_notes(start, start + 480, 60 + start // 960 % 5))
    assert (heard.count, heard.seconds, heard.heard) == (2, pytest.approx(30.125), 0.5)


@pytest.mark.parametrize("seed", range(30))
def test_any_notes_give_finite_vectors_and_a_score_within_bounds(seed, natural):
    random = np.random.default_rng(seed)
    count, reach = random.choice([4, 5, 12, 300]), random.choice([1, 50, 5000, 200_000, 2**28])
    start, program = random.integers(reach, size=count), random.choice([0, 33, 127, 128], count, p=[0.6, 0.1, 0.1, 0.2])
    piece = Piece.from_notes(
        start, start + random.choice([0, 9, 9000]), random.integers(128, size=count), program=program
    )
    assert 0 <= natural(piece) < 0.3
    try:
        assert np.isfinite(HEARD.of(piece)).all()
    except earmark.Undefined as reason:
        assert "pitched notes" in str(reason)


def test_neutral_edits_rank_nothing_and_damage_is_worse():
    only = "sets,aspects,naturalness"
    neutral = hearing.outcomes(SONGS, REFERENCE, NEUTRAL, only)
    assert {
        (edit, name)
        for edit, tests in neutral.items()
        for name, test in tests.items()
        if test["verdict"] in ("better", "worse")
    } == set()
    damage = hearing.outcomes(SONGS, REFERENCE, DAMAGE, "kernel_distance")
    assert [edit for edit, tests in damage.items() if tests["kernel_distance"]["verdict"] != "worse"] == []


@needs_data
def test_on_real_songs_each_neutral_edit_moves_a_tenth_of_the_mildest_damage():
    pieces = list(map(earmark.midi.read, sorted((DATA / "midi" / "pop909_cl" / "score").glob("*.mid"))))
    ours, reference = dict(enumerate(pieces[::2])), dict(enumerate(pieces[1::2], 100))

    def distance(edit):
        return earmark.evaluate(hearing.edited(ours, edit), reference, only="kernel_distance", jobs=1).sets[
            "kernel_distance"
        ]

    intact = earmark.evaluate(ours, reference, only="kernel_distance", jobs=1).sets["kernel_distance"]
    moves = [abs(distance(NEUTRAL[name]) - intact) for name in ("humanised by 10 ms", "a lead-in", "30 s excerpts")]
    assert 10 * max(moves) < distance(DAMAGE["bars shuffled"]) - intact


@needs_data
def test_excerpts_of_real_songs_are_neither_better_nor_worse_unless_they_are_damaged():
    pieces = list(map(earmark.midi.read, sorted((DATA / "midi" / "pop909_cl" / "score").glob("*.mid"))))
    ours, reference = dict(enumerate(pieces[::2])), dict(enumerate(pieces[1::2], 100))
    excerpt, spoil = NEUTRAL["30 s excerpts"], DAMAGE["pitches redrawn in key"]
    edits = {"excerpts": excerpt, "spoilt": lambda piece, *rest: excerpt(spoil(piece, *rest), *rest)}
    tests, spoilt = hearing.outcomes(ours, reference, edits).values()
    assert spoilt["naturalness"]["verdict"] == "worse"
    assert tests["naturalness"]["difference"] < 0
    assert {test["verdict"] for test in tests.values()}.isdisjoint({"better", "worse"})


@pytest.mark.parametrize(("edit", "aspect"), [("80 ms of jitter", "rhythm"), ("10% wrong notes", "harmony")])
def test_the_aspects_say_what_differs(edit, aspect):
    found = earmark.evaluate(hearing.edited(SONGS, DAMAGE[edit]), REFERENCE, only="aspects").sets
    assert (max(found, key=found.get), found["instruments_distance"]) == (f"{aspect}_distance", 0)


def test_no_trick_and_no_short_climb_reaches_the_median_piece(natural):
    random, median = np.random.default_rng(0), np.median(list(map(natural, SONGS.values())))
    best = {name: max(map(natural, made)) for name, made in tricks(list(SONGS.values())[:4], random).items()}
    assert (median > 0.5, [name for name, value in best.items() if value >= median]) == (True, [])
    assert climb(natural, 400, random)[1] < median


def test_a_reference_a_calibration_and_statistics_give_one_naturalness(natural, tmp_path):
    earmark.calibrate(REFERENCE, tmp_path / "human.json")
    earmark.save_statistics(REFERENCE, tmp_path / "human.npz")
    piece = SONGS["s0"]
    for source in ({"ref": REFERENCE}, {"calibration": tmp_path / "human.json"}, {"ref_stats": tmp_path / "human.npz"}):
        assert earmark.evaluate(piece, **source).summary["naturalness"]["mean"] == pytest.approx(natural(piece))
    assert earmark.Scorer("naturalness", ref_stats=tmp_path / "human.npz")(piece) == {"naturalness": natural(piece)}
    scorer = pickle.loads(pickle.dumps(earmark.Scorer("naturalness", calibration=tmp_path / "human.json")))
    assert scorer(piece)["naturalness"] == pytest.approx(natural(piece))


def test_looping_a_good_passage_loses(natural):
    piece = compose(200, 12)
    start, end, pitch = (np.tile(column, 8) for column in (piece.start, piece.end, piece.pitch))
    later = np.arange(8).repeat(len(piece.start)) * piece.end.max()
    assert natural(Piece.from_notes(start + later, end + later, pitch, tempos=piece.tempos)) < natural(piece) / 4


def test_without_human_work_naturalness_says_why():
    assert "naturalness" not in earmark.evaluate(SONGS).summary
    assert "it needs a reference" in earmark.Scorer("naturalness")(SONGS["s0"]).missing["naturalness"]


def test_another_reference_is_not_served_the_old_values(example, tmp_path):
    folder = example("midi")
    means = [
        earmark.evaluate(folder / "generated", folder / ref, only="naturalness").summary["naturalness"]["mean"]
        for ref in ("reference", "generated")
    ]
    assert means[0] + 0.2 < means[1]


def test_statistics_of_0_1_0_keep_their_embedding():
    report = earmark.evaluate(SONGS, ref_stats=ROOT / "tests" / "formats" / "statistics-1.npz", only="frechet")
    assert (report.sets["frechet"] > 0, "embedding:notation" in report.signature) == (True, True)


def test_aspects_that_are_asked_for_are_given_or_explained():
    assert "form_distance" in earmark.evaluate(SONGS, REFERENCE, embedding="notation", only="frechet,aspects").sets
    report = earmark.evaluate(SONGS, ref_stats=ROOT / "tests" / "formats" / "statistics-1.npz", only="aspects")
    assert "holds no passage_vectors" in report.sets_missing["form_distance"]


def test_expression_by_hand():
    start = 240 * np.arange(64)
    swell = Piece.from_notes(start, start + 240, [60] * 64, velocity=np.arange(64) + 1, pedals=[(0, 3840, 0)])
    assert earmark.Scorer("expression")(swell) == pytest.approx(
        {"velocity_mean": 32.5, "velocity_spread": np.sqrt((64**2 - 1) / 12), "velocity_shape": 1, "pedal_share": 0.25}
    )
    flat = Piece.from_notes(start, start + 240, [60] * 64)
    assert np.array_equal(
        HEARD.of(flat), HEARD.of(Piece.from_notes(start, start + 240, [60] * 64, velocity=swell.velocity))
    )


def test_a_motif_is_known_again_on_another_degree_but_a_trill_is_none():
    def share(pitches):
        starts = 240 * np.arange(len(pitches))
        return motif_share(Piece.from_notes(starts, starts + 240, pitches))[0]

    tune, a_third_up = [60, 62, 64, 60, 65, 64, 62, 67, 64], [64, 65, 67, 64, 69, 67, 65, 71, 67]
    assert share([*tune, 66, 61, 63, 68, 70, 69, *a_third_up]) == 18 / 24
    assert share([60, 62] * 12) == share([*tune, *tune[::-1]]) == 0


def test_a_piece_loses_for_lacking_motifs_only_if_the_reference_has_them():
    rows = [passage_features(piece) for piece in SONGS.values()]
    plain = fit_judge(rows)
    demanding = plain._replace(motifs=np.array([0.5]))
    assert demanding.score(rows[0], 0.25) == plain.score(rows[0], 0) == pytest.approx(demanding.score(rows[0], 0) / 0.6)
