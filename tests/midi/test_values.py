import json
import subprocess
import sys
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from support import MIDI_CASES, needs_weights, value

import earmark
from earmark import Piece
from earmark.midi import read, recognize_chords
from earmark.midi.chords import dp, viterbi, vocabulary
from earmark.midi.matching import largest_matching
from earmark.midi.theory import SCALES

CASES = json.loads((MIDI_CASES / "expected.json").read_text())
IN_SECONDS = {"mean_ioi", "note_overlap", "note_overlap_matched", "si_short", "si_mid", "si_long"}


def random_piece(seed, notes=40, resolution=12, meters=()):
    random = np.random.default_rng(seed)
    start = random.integers(0, 20 * resolution, notes)
    end = start + random.integers(0, 4 * resolution, notes)
    return Piece.from_notes(start, end, random.integers(55, 70, notes), resolution=resolution, meters=meters)


@pytest.mark.parametrize(
    "case",
    [pytest.param(c, id=c["id"], marks=[needs_weights("chord-encoder")] if c["metric"] == "cs" else []) for c in CASES],
)
def test_known_answer(case):
    found = value(case["metric"], *(MIDI_CASES / name for name in case["files"]), **case["args"])
    tolerance = 5e-4 if case["metric"] == "cs" else 1e-6  # The chord encoder rounds its products.
    assert found == (None if case["expected"] is None else pytest.approx(case["expected"], abs=tolerance))


@pytest.mark.parametrize("method", ["dp", "viterbi"])
@pytest.mark.parametrize("file", sorted(p.stem for p in (MIDI_CASES / "invariance").iterdir() if p.stem != "ref"))
def test_invariance(file, method):
    folder, score = MIDI_CASES / "invariance", earmark.Scorer(method=method)
    base, variant = (score(folder / f"{name}.mid", folder / "ref.mid") for name in ("base", file))
    may_change = IN_SECONDS if "tempo" in file else {"note_f1", "notei_f1", "ebr"} if "drums" in file else set()
    may_change = may_change | ({"seconds"} if "tempo" in file else {"seconds", "n_notes"} if "drums" in file else set())
    may_change |= {"groove_consistency", "drum_in_pattern_rate", "bar_groove"} if "drums" in file else set()
    for name in base.keys() - may_change:
        assert variant[name] == pytest.approx(base[name], abs=1e-12), name


@pytest.mark.parametrize("seed", range(10))
def test_resolution_changes_nothing_under_odd_meters(seed):
    meters = [(0, 3, 16), (31, 6, 8), (100, 5, 4)]
    piece, ref = random_piece(seed, resolution=10, meters=meters), random_piece(seed + 100)
    finer = Piece.from_notes(
        piece.start * 37, piece.end * 37, piece.pitch, resolution=370, meters=[(t * 37, n, d) for t, n, d in meters]
    )
    for method in ("dp", "viterbi"):
        score = earmark.Scorer(method=method)
        assert score(finer, ref) == pytest.approx(score(piece, ref), abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_interval_unions_equal_a_piano_roll(seed):
    piece = random_piece(seed)
    roll = np.zeros((piece.end.max(), 128), dtype=bool)
    for start, end, pitch in zip(piece.start, piece.end, piece.pitch, strict=True):
        roll[start:end, pitch] = True
    sounding = roll.sum(axis=1)
    assert value("polyphony", piece) == pytest.approx(sounding[sounding > 0].mean())
    for least in (1, 2, 5, 100):
        assert value("polyphony_rate", piece, polyphony_threshold=least) == pytest.approx((sounding >= least).mean())
    outside = roll[piece.start[0] :, SCALES[4][np.arange(128) % 12] == 0].any(axis=1)
    steps = [outside[at : at + 3].any() for at in range(0, len(outside), 3)]
    assert value("ook", piece, key="D major") == pytest.approx(np.mean(steps))


@pytest.mark.parametrize("seed", range(4))
def test_dp_follows_its_definition_in_exact_fractions(seed):
    piece = random_piece(seed, notes=25)
    frames = 2 * -(-piece.end.max() // 12)
    chroma, lowest = np.zeros((frames, 12), dtype=object), np.full(8 * frames, 999)
    for start, end, pitch in zip(piece.start.tolist(), piece.end.tolist(), piece.pitch, strict=True):
        s, e, slack = Fraction(start, 6), Fraction(end, 6), Fraction(1, 5)
        for frame in range((s + slack) // 1, -((slack - e) // 1)):
            chroma[frame, pitch % 12] = max(chroma[frame, pitch % 12], min(e, frame + 1) - max(s, frame))
        slots = slice((8 * s + slack) // 1, (8 * e + slack) // 1)
        lowest[slots] = np.minimum(lowest[slots], pitch)
    bass = np.array([np.bincount(row[row < 999] % 12, minlength=12) for row in lowest.reshape(-1, 8)])
    chroma, size = (chroma * 6).astype(int), np.maximum(vocabulary.TONES.sum(axis=1), 1)
    best = [(0, [])]
    for end in range(1, frames + 1):
        options = []
        for first in range(end - 1, max(end - 13, -1), -1):  # In 720ths of a point.
            fit = 120 / size * ((2 * vocabulary.TONES - 1) @ chroma[first:end].sum(axis=0))
            fit += 45 * vocabulary.BASS @ bass[first:end].sum(axis=0) - 72 * size - 36 * vocabulary.INVERTED
            fit[0] = 144
            bonus = 504 * (end - first - 1) + 144 * (first % 2 == 0) + 108 * (first % 8 == 4)
            options.append((best[first][0] + fit.max() + bonus, best[first][1] + [fit.argmax()] * (end - first)))
            if first + 1 < end and (first + 1) % 8 == 0:
                break
        best.append(max(options, key=lambda option: option[0]))
    assert dp.frame_chords(piece).tolist() == best[-1][1]


def test_viterbi_equals_the_full_transition_table():
    emissions = 12 * np.random.default_rng(0).random((8, 97))
    inside = SCALES[::2] @ viterbi._TONES.T
    prior = 0.99**inside * 0.01 ** (viterbi._TONES.sum(axis=1) - inside)
    prior = (prior / prior.sum(axis=1, keepdims=True)).ravel()
    same_key = np.arange(1164)[:, None] // 97 == np.arange(1164) // 97
    table = np.where(same_key, 0.999 * 0.5 * (prior + prior[:, None] / 96), 0.001 / 11 * prior)
    np.fill_diagonal(table, 0.999 * 0.5)
    score, paths = np.log(prior) + np.tile(emissions[0], 12), np.arange(1164)[:, None]
    for row in emissions[1:]:
        total = score[:, None] + np.log(table)
        score, paths = total.max(axis=0) + np.tile(row, 12), np.c_[paths[total.argmax(axis=0)], np.arange(1164)]
    assert viterbi._likeliest_chords(emissions).tolist() == (paths[score.argmax()] % 97).tolist()


def test_an_empty_prediction_scores_zero():
    rest_then_chord = Piece.from_notes([1920] * 3, [3840] * 3, [60, 64, 67])
    values = earmark.Scorer()(MIDI_CASES / "empty.mid", rest_then_chord)
    assert [values[name] for name in ("note_f1", "notei_f1", "ca", "pd", "dd", "note_overlap")] == [0] * 6


def test_stacked_notes_match_one_to_one():
    three, two = (Piece.from_notes(np.arange(n) * 5, [480] * n, [60] * n) for n in (3, 2))
    assert value("note_overlap_matched", three, two) == pytest.approx(0.8)


@pytest.mark.parametrize("density", [0, 0.1, 0.3, 0.6, 1])
def test_a_matching_is_the_one_that_scipy_finds(density):
    near = np.abs(np.arange(6)[:, None] - np.arange(7)) < 2
    for edges in near & (np.random.default_rng(0).random((100, 6, 7)) < density):
        rows, columns = largest_matching(*edges.nonzero())
        partner = maximum_bipartite_matching(csr_array(edges), perm_type="column")
        assert rows.tolist() == np.flatnonzero(partner >= 0).tolist()
        assert columns.tolist() == partner[rows].tolist()


def test_quantised_notes_are_scored_without_scipy_or_numba():
    program = """
import sys, earmark
from earmark.midi.demo import compose
from earmark.midi.hearing.aspects import passage_vectors
song = compose(0)
columns = (column.repeat(2) for column in (song.start, song.end, song.pitch))
doubled = earmark.Piece.from_notes(*columns, tempos=song.tempos)
print(earmark.Scorer()(doubled, song)["note_overlap"], passage_vectors(song).shape[1])
print(sorted({"scipy", "numba"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["1.0", "22", "[]"]


@pytest.mark.parametrize("start", [0, 2**28])
@pytest.mark.parametrize("resolution", [1, 480, 3000])
def test_a_far_note_is_cheap(start, resolution):
    piece = Piece.from_notes([0, start], [1, 2**28 + 1], [60, 64], resolution=resolution)
    tracemalloc.start()
    values = earmark.Scorer(["rhythm", "quality", "notes", "bars", "che", "ook"])(piece, piece)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert values["note_f1"] == 1
    assert values["sim_grv"] == pytest.approx(1)
    if resolution < 3000:
        assert "limit is 100,000" in earmark.Scorer("ca")(piece, piece).missing["ca"]


def test_chords_are_timed_in_seconds():
    piece = read(MIDI_CASES / "c_f_g.mid")
    for method in ("dp", "viterbi"):
        assert recognize_chords(piece, method=method) == [(0, 2, "C:maj"), (2, 4, "F:maj"), (4, 6, "G:maj")]
    assert {c.label for c in recognize_chords(MIDI_CASES / "a_min7.mid", qualities="maj,min")} == {"A:min"}
