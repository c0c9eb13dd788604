"""FIGARO's measurements bar by bar, and muspy's two of rhythm."""

from statistics import NormalDist

import numpy as np
import pytest
from support import value

import earmark
from earmark import Piece
from earmark.midi.metrics import aligned, rhythm

FAMILY = [metric.name for metric in earmark.metrics("midi") if metric.family == "aligned"]
SIMILARITIES = [name for name in FAMILY if name != "bar_density_error"]
C, F, A_MINOR = (60, 64, 67), (53, 57, 60), (57, 60, 64)


def notes(start, pitch=60, length=1, **fields):
    """At 12 ticks a quarter, so 48 to a bar."""
    start = np.array(start, dtype=int)
    return Piece.from_notes(start, start + length, np.broadcast_to(pitch, start.shape), **{"resolution": 12} | fields)


def chords(*halves):
    return notes(np.arange(len(halves)).repeat(3) * 24, np.ravel(halves), 24)


def random_piece(seed, bar=48, factor=1, **fields):
    random = np.random.default_rng(seed)
    start = np.append(random.integers(0, 6 * bar - 6, 90), 6 * bar - 6)
    length, pitch, velocity = random.integers(1, 6, 91), random.integers(50, 70, 91), random.integers(40, 90, 91)
    fields |= {"program": random.choice([0, 24, 40, 128], 91), "velocity": velocity, "resolution": 12 * factor}
    return notes(start * factor, pitch, length * factor, **fields)


def test_cases_worked_by_hand():
    assert aligned.bar_chroma(chords(C, C, A_MINOR, A_MINOR), chords(C, C, C, C)) == pytest.approx((1 + 2 / 3) / 2)
    # 1 4 1 against the same a step later shares 4 + 4 of 18.
    assert aligned.bar_groove(notes([13]), notes([12])) == pytest.approx(8 / 18)
    assert aligned.bar_instrument_f1(notes([0]), notes([0, 0], program=[0, 128])) == pytest.approx(2 / 3)
    assert aligned.bar_chord_f1(chords(C, F, F, F), chords(C, C, F, F)) == pytest.approx((2 / 3 + 1) / 2)
    six_eight = notes([0, 36], meters=[(0, 3, 4), (36, 6, 8)])
    assert aligned.bar_meter_accuracy(six_eight, notes([0, 36], meters=[(0, 3, 4)])) == 0.5
    two_apart = 2 * NormalDist().cdf(-1)
    assert aligned.bar_pitch_overlap(notes([0, 6], [62, 64]), notes([0, 6], [60, 62])) == pytest.approx(two_apart)
    loud, soft = notes([0, 6], velocity=[70, 90]), notes([0, 6], velocity=[50, 70])
    assert aligned.bar_velocity_overlap(loud, soft) == pytest.approx(two_apart)
    long, short = notes([0, 24], length=[12, 18]), notes([0, 24], length=[6, 12])
    assert aligned.bar_length_overlap(long, short) == pytest.approx(two_apart)
    assert aligned.bar_density_error(notes([0, 48, 60]), notes([0, 12, 48, 60])) == pytest.approx(0.5**0.5 / 2)


@pytest.mark.parametrize("name", SIMILARITIES)
def test_a_bar_that_one_side_lacks_is_a_miss_and_silence_earns_nothing(name):
    ref = notes([0, 48, 144, 192], length=48)
    assert value(name, ref, ref) == pytest.approx(1)
    assert value(name, notes([0, 48], length=48), ref) == pytest.approx(2 / 4)
    assert value(name, notes([0, 48, 96, 144, 192], length=48), ref) == pytest.approx(4 / 5)
    assert value(name, notes([0, 48, 144, 192, 240], length=48), ref) == pytest.approx(1)
    assert value(name, notes([]), ref) == 0
    assert value(name, ref, notes([])) is None


def test_no_density_is_worse_than_silence():
    ref = notes([0, 12, 48])
    assert [aligned.bar_density_error(piece, ref) for piece in (ref, notes([]), notes(range(96)))] == [0, 1, 1]


def test_a_note_just_before_the_bar_line_belongs_to_the_next_bar():
    early, exact = notes([0, 1915], [60, 62], resolution=480), notes([0, 48], [60, 62])
    assert aligned.bar_chroma(early, exact) == aligned.bar_groove(early, exact) == pytest.approx(1)


def test_a_piece_without_a_pulse_does_not_borrow_the_references_meter():
    noise = notes(np.random.default_rng(0).integers(0, 60_000, 300), resolution=480)
    assert value("bar_meter_accuracy", noise, notes(np.arange(128) * 12)) == 0


@pytest.mark.parametrize("seed", range(5))
def test_agreement_with_the_definitions_taken_a_bar_at_a_time(seed):
    piece, ref = random_piece(seed), random_piece(seed + 100)

    def by_bar(side, values, drums):
        return [values[(side.start // 48 == bar) & (drums | (side.program != 128))] for bar in range(6)]

    def mean(compare, column, drums=False):
        return np.mean(list(map(compare, *(by_bar(side, column(side), drums) for side in (piece, ref)))))

    def cosine(width, kernel):
        def compare(*bars):
            a, b = (np.convolve(np.bincount(bar, minlength=width), kernel, "same") for bar in bars)
            return a @ b / np.linalg.norm(a) / np.linalg.norm(b)

        return compare

    def overlap(a, b):
        return NormalDist(a.mean(), max(a.std(), 0.01)).overlap(NormalDist(b.mean(), max(b.std(), 0.01)))

    expected = {
        "bar_chroma": mean(cosine(12, [1]), lambda side: side.pitch % 12),
        "bar_groove": mean(cosine(48, [1, 4, 1]), lambda side: side.start % 48, drums=True),
        "bar_pitch_overlap": mean(overlap, lambda side: side.pitch),
        "bar_velocity_overlap": mean(overlap, lambda side: side.velocity),
        "bar_length_overlap": mean(overlap, lambda side: (side.end - side.start) / 12),
    }
    assert {name: getattr(aligned, name)(piece, ref) for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_resolution_changes_nothing(seed):
    score = earmark.Scorer([*FAMILY, "groove_consistency", "drum_in_pattern_rate"], grid="declared")
    ref = random_piece(seed + 100)
    assert score(random_piece(seed, factor=35), ref) == pytest.approx(score(random_piece(seed), ref))


def test_only_chroma_and_groove_run_by_default():
    assert {*earmark.evaluate(notes([0]), ref=notes([0])).items[0]["values"]} & {*FAMILY} == {*FAMILY[:2]}


def test_rhythm_worked_by_hand():
    # The piece ends on a bar line, where muspy would count one more bar.
    assert rhythm.groove_consistency(notes([0, 12, 48, 84], length=12)) == pytest.approx(1 - 2 / 48)
    mixed = notes([0, 36, 48, 84, 120], meters=[(48, 3, 4)])
    assert rhythm.groove_consistency(mixed) == pytest.approx(1 - 1 / (48 + 36 + 36))
    assert value("groove_consistency", notes([0, 12])) is None
    assert rhythm.drum_in_pattern_rate(notes([0, 3, 4, 8, 13], program=128)) == 3 / 5
    assert rhythm.drum_in_pattern_rate(notes([0, 3, 4, 8, 13], program=128), meter="duple") == 2 / 5
    assert rhythm.drum_in_pattern_rate(notes([0, 73, 147], program=128, resolution=220)) == 1
    assert value("drum_in_pattern_rate", notes([0])) is None


@pytest.mark.parametrize(("seed", "beats"), [(0, 4), (1, 4), (2, 3), (3, 5)])
def test_agreement_with_muspy(seed, beats):
    muspy = pytest.importorskip("muspy")
    piece = random_piece(seed, 12 * beats, meters=[(0, beats, 4)])
    tracks = [muspy.Track(), muspy.Track(is_drum=True)]
    for start, end, pitch, program in zip(piece.start, piece.end, piece.pitch, piece.program, strict=True):
        tracks[int(program == 128)].append(muspy.Note(int(start), int(pitch), int(end - start)))
    music = muspy.Music(resolution=12, tracks=tracks)
    assert rhythm.groove_consistency(piece) == pytest.approx(muspy.groove_consistency(music, 12 * beats))
    assert rhythm.drum_in_pattern_rate(piece) == pytest.approx(muspy.drum_pattern_consistency(music))
    for meter in ("duple", "triple"):
        assert rhythm.drum_in_pattern_rate(piece, meter=meter) == pytest.approx(
            muspy.drum_in_pattern_rate(music, meter)
        )
