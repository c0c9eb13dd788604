"""The copy check for audio."""

import json
import tracemalloc
from functools import cache

import numpy as np
import pytest
import soundfile
import soxr
from support import DATA, needs_data

import earmark
from benchmarks import copying_audio as benchmark
from benchmarks.copying import index_of
from earmark.audio import Clip, copying
from earmark.audio.copying.alignment import Warp, follow
from earmark.audio.copying.index import FLOOR
from earmark.audio.copying.peaks import Peaks

RATE = 8000


def seconds(length):
    return np.arange(round(length * RATE)) / RATE


def played(events, length):
    samples = np.zeros((length + 2) * RATE)
    for start, sound in events:
        samples[round(start * RATE) :][: len(sound)] += sound
    return samples[: length * RATE]


@cache
def note(key, length=0.8):
    time, hertz = seconds(length), 440 * 2 ** ((key - 69) / 12)
    return sum(np.sin(2 * np.pi * n * hertz * time) / n for n in (1, 2, 3)) * np.exp(-6 * time) / 10


@cache
def tune(seed, length=20, tempo=1):
    """Two voices of one instrument, in one scale and on one grid whatever the seed."""
    random, scale = np.random.default_rng(seed), np.array([48, 50, 52, 53, 55, 57, 59, 60])
    starts = np.arange(0, length, 0.25) / tempo
    voices = [(start, random.choice(scale) + octave) for start in starts for octave in (0, 19) if random.random() < 0.7]
    return played([(start, note(key)) for start, key in voices if start < length], length)


def drums(bar, length=20):
    random, time = np.random.default_rng(0), seconds(0.25)
    kit = [
        (random.normal(size=len(time)) / 8 + np.sin(2 * np.pi * hertz * time) / 3) * np.exp(-25 * time)
        for hertz in (70, 190, 900)
    ]
    pattern = [0, 2, 1, 2, 0, 0, 1, 2]
    return played([(step * bar / 8, kit[pattern[step % 8]]) for step in range(int(8 * length / bar))], length)


def clicks(gap, length=20):
    return played([(start, np.array([0.9, -0.5])) for start in np.arange(0, length, gap)], length)


def peaks_of(samples, rate=RATE):
    return copying.fingerprint(Clip.from_samples(samples, rate))


def index_over(songs, song=str):
    return index_of(copying, ((f"{n:03}", Clip.from_samples(samples, RATE)) for n, samples in enumerate(songs)), song)


def spliced(excerpt):
    return np.concatenate([tune(100)[: 6 * RATE], excerpt, tune(101)[: 9 * RATE]])


@pytest.fixture(scope="module")
def tunes():
    return index_over(map(tune, range(24)))


def test_a_peak_lies_at_its_sounds_time_and_pitch():
    time = seconds(2)
    found = peaks_of(np.sin(2 * np.pi * 1003 * time) * np.exp(-(((time - 0.7) / 0.05) ** 2)))
    assert found[:, 0] == pytest.approx([0.7], abs=0.001)
    assert found[:, 1] == pytest.approx([1200 * np.log2(1003 / 62.5)], abs=1)


def test_a_score_worked_by_hand():
    """Ten peaks a second for 4 s, in which each clip has 5 that the other lacks: (35 - 5) / 10 seconds."""
    time, density = np.arange(40, dtype=np.float32) / 10, np.full(40, 10)
    pitch = np.random.default_rng(0).permutation(40) * 150
    changed = pitch + 7000 * np.isin(np.arange(40), [5, 12, 19, 26, 33])
    ours, theirs = Peaks(time, pitch, density), Peaks(time + 7, changed, density)
    assert follow(ours, theirs, Warp(2, 9.01, 1, 0)).score(ours) == pytest.approx(3)


@pytest.mark.parametrize("seed", range(8))
def test_a_quiet_noisy_excerpt_is_found_and_placed_at_any_sample_and_rate(tunes, seed):
    random = np.random.default_rng(seed)
    first, rate = random.integers(15 * RATE), int(random.choice([8000, 22_050, 48_000]))
    excerpt = tune(seed)[first : first + 5 * RATE] / 4
    samples = spliced(excerpt) + random.normal(0, excerpt.std() / 10, 20 * RATE)
    found = tunes.find(peaks_of(soxr.resample(samples, RATE, rate), rate))
    assert (found["source"], found["flagged"]) == (f"{seed:03}", True)
    assert [found["start"], found["end"]] == pytest.approx([6, 11], abs=0.7)
    assert found["source_start"] - found["start"] == pytest.approx(first / RATE - 6, abs=0.02)
    assert found["share"] == pytest.approx(0.25, abs=0.06)
    assert json.loads(json.dumps(found)) == found


@pytest.mark.parametrize(("tempo", "speed"), [(1.1, 1), (0.9, 1), (1, 1.1), (1, 0.97), (1.12, 1 / 1.12)])
def test_another_pitch_or_tempo_is_followed_throughout(tunes, tempo, speed):
    found = tunes.find(peaks_of(soxr.resample(tune(3, tempo=tempo)[: 16 * RATE], RATE * speed, RATE)))
    assert (found["source"], found["flagged"]) == ("003", True)
    assert found["share"] > 0.9
    assert found["source_end"] == pytest.approx(found["end"] * tempo * speed, abs=0.05)


def test_other_pieces_on_the_same_instrument_have_a_nearest_source_and_no_flag(tunes):
    for seed in range(100, 120):
        found = tunes.find(peaks_of(tune(seed)))
        assert found["source"] is not None
        assert 0 < found["score"] < tunes.threshold
        assert "too_sparse" not in found


def test_level_does_not_move_the_score(tunes):
    assert tunes.find(peaks_of(tune(2) / 4)) == tunes.find(peaks_of(tune(2)))


def test_the_share_adds_up_passages_and_leaves_out_silence(tunes):
    pieces = [tune(5)[12 * RATE : 17 * RATE], np.zeros(30 * RATE), tune(100)[: 10 * RATE], tune(5)[: 5 * RATE]]
    assert tunes.find(peaks_of(np.concatenate(pieces)))["share"] == pytest.approx(0.5, abs=0.07)
    with pytest.raises(earmark.Undefined, match="silent"):
        peaks_of(np.zeros(RATE))


PLAIN = {
    "tone": lambda: np.sin(2 * np.pi * 440 * seconds(20)) / 2,
    "low chord": lambda: sum(np.sin(2 * np.pi * hertz * seconds(20)) for hertz in (65.4, 82.4, 98)) / 4,
    **{f"clicks every {gap} s": lambda gap=gap: clicks(gap) for gap in (0.37, 0.5, 1.013)},
    **{f"a bar of {bar} s": lambda bar=bar: drums(bar) for bar in (1.41, 2, 2.67, 3.9)},
}


@pytest.mark.parametrize("name", PLAIN)
def test_a_tone_a_click_track_or_a_drum_loop_makes_no_copy(name):
    shared = PLAIN[name]()
    for gain in (0.03, 0.3, 1):
        assert not index_over([shared + gain * tune(0)]).find(peaks_of(shared + gain * tune(1)))["flagged"]
    intro = shared[: 12 * RATE]
    index = index_over([np.concatenate([intro, tune(0)])])
    assert not index.find(peaks_of(np.concatenate([intro, tune(1)])))["flagged"]
    assert index.find(peaks_of(np.concatenate([intro, tune(0)])))["flagged"]
    alone = index_over([shared]).find(peaks_of(shared))
    assert not alone["flagged"]
    assert "too_sparse" in alone


def test_a_loop_of_several_bars_can_be_copied():
    loop = np.tile(tune(0)[: 6 * RATE], 5)
    assert index_over([loop]).find(peaks_of(loop))["flagged"]


@pytest.mark.parametrize("length", [1, 300, RATE])
def test_a_short_clip_is_too_sparse_and_does_no_harm_in_training(tunes, length):
    short = np.full(1, 0.5) if length == 1 else tune(0)[RATE : RATE + length]
    for index in (tunes, index_over([short]), index_over([short] * 20)):
        found = index.find(peaks_of(short))
        assert not found["flagged"]
        assert "too_sparse" in found


def test_chords_too_far_apart_to_make_a_figure_are_too_sparse():
    chords = played([(1.5 * n, note(key + n, 1.5)) for n in range(12) for key in (50, 55, 64)], 18)
    assert "too_sparse" in index_over([chords]).find(peaks_of(chords))


def test_duplicates_neither_raise_the_threshold_nor_hide_their_song(tunes):
    index = index_over([*[tune(0)] * 80, *map(tune, range(1, 24))])
    assert index.threshold == tunes.threshold == FLOOR
    for seed, source in [(0, "000"), (23, "102")]:
        found = index.find(peaks_of(spliced(tune(seed)[12_345:][: 5 * RATE])))
        assert (found["source"], found["flagged"]) == (source, True)


def test_the_threshold_follows_what_different_songs_share():
    songs = [np.concatenate([tune(n)[: 4 * RATE], tune(100 + n // 2)[: round(2.6 * RATE)]]) for n in range(40)]
    assert index_over(songs).threshold > FLOOR + 0.3
    assert index_over(songs, song=lambda name: str(int(name) // 2)).threshold == FLOOR


def test_a_long_clip_is_searched_without_holding_its_sound(tunes):
    class Blocks:
        def __iter__(self):
            return (tune(7 if n == 50 else 100 + n % 3).astype(np.float32) for n in range(60))

    tunes.find(peaks_of(tune(7)))
    tracemalloc.start()
    found = tunes.find(copying.fingerprint(Clip(Blocks(), RATE, 1200 * RATE)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found["source"], found["flagged"]) == ("007", True)
    assert [found["start"], found["end"]] == pytest.approx([1000, 1020], abs=0.7)
    assert peak < 4 * 1200 * RATE / 2


def test_a_saved_index_gives_the_same_answer_in_the_files_seconds(tmp_path):
    (train := tmp_path / "train").mkdir()
    for seed in range(2):
        soundfile.write(train / f"{seed}.wav", tune(seed), RATE)
    soundfile.write(item := tmp_path / "item.wav", spliced(tune(1)[2 * RATE : 7 * RATE]), RATE)
    earmark.save_index(train, saved := tmp_path / "train.index")
    direct, reused = (earmark.evaluate(item, train=source, span="4-14").items[0]["copy"] for source in (train, saved))
    assert direct == reused
    assert direct["flagged"]
    assert [direct[key] for key in ("start", "end", "source_start")] == pytest.approx([6, 11, 2], abs=0.7)


@needs_data
def test_real_excerpts_are_found_in_disguise_and_pieces_on_the_same_instruments_pass():
    clips, random = benchmark.clips_in([DATA / "audio" / "openmsx_rendered"]), np.random.default_rng(0)
    train, held_out = next(benchmark.folds(clips, random))
    index, found = benchmark.index_over(clips, train), 0
    assert not any(index.find(peaks_of(clips[name], benchmark.RATE))["flagged"] for name in held_out)
    for source in train:
        excerpt = benchmark.cut(clips[source], benchmark.EXCERPT, random)
        host = benchmark.cut(clips[random.choice(held_out)], benchmark.HOST, random)
        item = benchmark.planted(excerpt, host, random, pink=True, **benchmark.TOGETHER)
        copy = index.find(copying.fingerprint(item))
        found += copy["flagged"] and copy["source"] == source
    assert found >= len(train) - 1
