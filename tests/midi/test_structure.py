"""The structureness indicators, against hand cases and a direct computation."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

from earmark import Piece
from earmark.core.errors import Undefined
from earmark.midi.demo import compose
from earmark.midi.metrics.structure import si_long, si_mid, si_short

INDICATORS = (si_short, si_mid, si_long)


def values(piece):
    found = []
    for indicator in INDICATORS:
        try:
            found.append(indicator(piece))
        except Undefined:
            found.append(None)
    return found


def melody(pitches, bpm=120):
    start = 480 * np.arange(len(pitches))
    return Piece.from_notes(start, start + 480, pitches, tempos=[(0, 6e7 / bpm)])


def varied_repeats(seed):
    """Notes at 12 ticks a quarter: a few phrases in random order, with some notes changed and some rests."""
    rng = np.random.default_rng(seed)
    phrases = rng.integers([0, 1, 48], [84, 20, 72], (3, 16, 3))
    notes = np.concatenate([phrases[rng.integers(3)] + [96 * place + 30, 0, 0] for place in range(rng.integers(3, 8))])
    return notes[:, 0], notes[:, 0] + notes[:, 1], notes[:, 2] + (rng.random(len(notes)) < 0.1)


def direct(start, end, pitch, beat_seconds):
    chroma = np.zeros((-(-end.max() // 12), 12))
    for low, high, key in zip(start, end, pitch, strict=True):
        for tick in range(low, high):
            chroma[tick // 12, key % 12] += 1
    chroma = chroma[start.min() // 12 :]
    size, norm = len(chroma), np.linalg.norm(chroma, axis=1)
    sounding = np.flatnonzero(norm)
    cosine = {(i, j): round(1024 * chroma[i] @ chroma[j] / norm[i] / norm[j]) for i in sounding for j in sounding}
    cut = min(sorted(cosine.values(), reverse=True)[len(cosine) // 4], 1023)

    def points(i, j):
        if i == j or not (norm[i] or norm[j]):
            return 256 * (i == j)
        return (cosine[i, j] - cut) * 256 // (1024 - cut) if cosine.get((i, j), 0) > cut else -512

    table = [[points(i, j) for j in range(size)] for i in range(size)]
    best = [None] * 3
    for length in (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32):
        band = sum(length * beat_seconds >= edge for edge in (3, 8, 15)) - 1
        if band < 0 or 2 * length > size:
            continue
        for begin in range(0, size - length + 1, 4):
            family = [(0, 0)] * length
            for place in range(size - length + 1):
                total, fewest = family[place]
                gain = sum(table[begin + k][place + k] for k in range(length))
                family.append(max(family[-1], (total + gain, fewest - 1)))
            total, count = Fraction(family[-1][0], 256), -family[-1][1]
            score, coverage = (total - length) / (count * length), Fraction((count - 1) * length, size)
            best[band] = max(best[band] or 0.0, float(score and 2 / (1 / score + 1 / coverage)))
    return best


@pytest.mark.parametrize("seed", range(20))
def test_agrees_with_a_direct_computation(seed):
    notes, beat_seconds = varied_repeats(seed), (0.5, 0.8, 1.6)[seed % 3]
    piece = Piece.from_notes(*notes, resolution=12, tempos=[(0, 1e6 * beat_seconds)])
    assert values(piece) == pytest.approx(direct(*notes, beat_seconds))


def test_a_segment_heard_k_times_scores_one_less_one_over_k():
    assert values(melody(list(range(60, 68)) * 8)) == pytest.approx([7 / 8, 3 / 4, 1 / 2])


def test_no_repeat_scores_zero_and_a_short_piece_is_undefined():
    assert values(melody(range(60, 72))) == [0, None, None]
    with pytest.raises(Undefined, match="too short"):
        si_short(melody(range(60, 71)))
    with pytest.raises(Undefined, match="length"):
        si_short(Piece.from_notes([0, 48000], [0, 48000], [60, 60]))


def test_silence_is_not_structure():
    assert values(Piece.from_notes([0, 96000], [480, 96480], [60, 61])) == [0, 0, 0]


@pytest.mark.parametrize("seed", range(10))
def test_resolution_key_octave_and_a_late_start_change_nothing(seed):
    start, end, pitch = varied_repeats(seed)
    slow = [(0, 9e5)]
    expected = values(Piece.from_notes(start, end, pitch, resolution=12, tempos=slow))
    for scale, shift, delay in ((40, 0, 0), (1, 12, 0), (7, -5, 0), (1, 0, 12 * 2**20)):
        ticks = (start * scale + delay, end * scale + delay)
        assert values(Piece.from_notes(*ticks, pitch + shift, resolution=12 * scale, tempos=slow)) == expected


def test_a_long_piece_is_scored_in_parts_in_little_memory():
    piece = melody(list(range(60, 68)) * 640)
    tracemalloc.start()
    found, peak = values(piece), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == pytest.approx([127 / 128, 63 / 64, 31 / 32])
    assert peak < 50e6
    with pytest.raises(Undefined, match="the limit is 32,768"):
        si_long(Piece.from_notes([0, 2**28], [9, 2**28 + 9], [60, 60]))


def test_lengths_taken_in_several_passes_give_the_same_values(monkeypatch):
    at_once = values(compose(0, bars=32))
    monkeypatch.setattr("earmark.midi.metrics.structure._PAIRS_A_PASS", 5000)
    assert min(at_once) > 0
    assert values(compose(0, bars=32)) == at_once
