"""Clips that fail outright are named, and failing does not pay."""

from dataclasses import replace

import numpy as np
import pytest
from support import DATA, needs_data, needs_weights, value

import earmark
from earmark import Clip
from earmark.audio import Controls, corruptions, features, read
from earmark.audio.demo import RATE, render
from earmark.core.errors import Undefined
from earmark.kinds import load_kind

AUDIO = load_kind("audio")
SONG = render(0, 5)
SOUND, LENGTH = SONG.source, SONG.length
TIME = np.arange(LENGTH) / RATE
TONE = 0.3 * np.sin(2 * np.pi * 440 * TIME)
HISS = np.random.default_rng(0).normal(0, 3e-5, LENGTH)


def clip_of(samples, **details):
    return Clip.from_samples(samples, RATE, **details)


def padded(samples):
    return np.pad(samples, (0, LENGTH - len(samples)))


def cause(samples, control=None, **details):
    found = AUDIO.flaw(clip_of(samples, **details), {} if control is None else {"control": control})
    return found and found.cause


@pytest.mark.parametrize("control", [SONG, Controls.from_arrays(melody=features.melody(SONG)), None, Undefined("none")])
@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        (SOUND, None),
        (SOUND / 16, None),
        (SOUND[: LENGTH * 9 // 10], None),
        (0 * SOUND, "silent"),
        (HISS, "silent"),
        (0 * SOUND + 0.2, "silent"),
        (padded(SOUND[: LENGTH // 2]), "cut short"),
        (padded(SOUND[: LENGTH // 2]) + HISS, "cut short"),
        (SOUND[: RATE // 2], "nearly empty"),
        (padded(SOUND[: RATE // 2])[::-1], "nearly empty"),
        (padded(SOUND[: LENGTH // 5])[::-1], "nearly empty"),
        (TONE, "stuck on one note"),
        (np.sign(TONE) * np.exp(-TIME / 4) / 2 + 30 * HISS, "stuck on one note"),
        (np.resize(SOUND[:RATE], LENGTH), "looped"),
        (np.resize(SOUND[:43_211], LENGTH) + 30 * HISS, "looped"),
    ],
)
def test_each_flaw_is_named(samples, expected, control):
    assert cause(samples, control) == expected


def test_what_the_control_asks_for_is_no_flaw():
    half = SOUND[: LENGTH // 2]
    assert (cause(half, SONG), cause(half), cause(half, clip_of(padded(half)))) == ("cut short", None, None)
    assert cause(half, Controls.from_arrays(beats=np.arange(SONG.seconds))) == "cut short"
    assert (
        cause(half, Controls.from_arrays(dynamics=np.zeros(10), dynamics_mask=np.arange(10) < 4, frame_rate=1)) is None
    )
    assert cause(TONE, Controls.from_arrays(melody=np.full(100, 9))) is None
    for samples in (0 * SOUND, SOUND[: RATE // 2], padded(half), TONE, np.resize(SOUND[:RATE], LENGTH)):
        assert cause(samples, clip_of(samples)) is None
    assert AUDIO.flaw(clip_of(half), {"ref": SONG}).cause == "cut short"


def test_only_the_span_must_be_filled():
    four_seconds = SOUND[: 4 * RATE]
    assert cause(four_seconds, SONG, span=(1, 4)) is cause(padded(four_seconds), span=(1, 4)) is None
    assert cause(four_seconds, SONG, span=(2, 8)) == "cut short"
    assert cause(four_seconds, SONG, span=(5, 8)) == "silent"
    assert cause(SOUND, span=(1, 1.5)) is cause(SOUND, SONG, span=(1, 1.5)) is cause(SOUND, SONG, span=(98, 99)) is None


@pytest.mark.parametrize("seed", range(60))
def test_any_clip_can_be_judged(seed):
    random = np.random.default_rng(seed)

    def anything():
        rate = int(random.choice([1000, 8000, 44_100]))
        length = int(np.exp(random.uniform(0, np.log(6 * rate))))
        gate = np.repeat(random.random(8) < 0.6, length // 8 + 1)[:length]
        span = tuple(np.sort(random.uniform(0, 3, 2))) if random.random() < 0.3 else None
        return Clip.from_samples(random.normal(0, 0.1, length) * gate, rate, span=span)

    clip = anything()
    for control in (None, anything(), Controls.from_arrays(beats=random.uniform(0, 3, seed % 3))):
        found = AUDIO.flaw(clip, {"control": control})
        assert found is None or found.cause in ("silent", "nearly empty", "cut short")
        assert control is None or not earmark.evaluate(clip, control, only="melody,dynamics,level").problems


def test_a_streamed_clip_has_the_same_flaw():
    held = clip_of(np.resize(SOUND[:RATE], LENGTH))
    assert AUDIO.flaw(replace(held, source=np.array_split(held.source, 9)), {}) == AUDIO.flaw(held, {}) is not None


@needs_data
def test_real_music_has_no_flaw():
    files = sorted((DATA / "audio").glob("*/*.o[gp]*"))
    assert files
    assert [file.name for file in files if AUDIO.flaw(read(file), {})] == []


@pytest.mark.parametrize("share", [0.03, 0.2, 0.5, 0.7])
@pytest.mark.parametrize("fill", [np.asarray, padded])
def test_dynamics_score_what_is_missing_as_a_miss(share, fill):
    fading = clip_of(SOUND * np.geomspace(1, 0.05, LENGTH))  # Silence would follow this well.
    report = earmark.evaluate([clip_of(fill(fading.source[: int(share * LENGTH)]))] * 2, [fading] * 2, only="dynamics")
    for found in (report.items[0]["values"]["dynamics_micro"], report.sets["dynamics_macro"]):
        assert found == pytest.approx(share, abs=0.04)


def test_stopping_early_does_not_raise_a_negative_correlation():
    swell = clip_of((TONE * np.geomspace(0.01, 1, LENGTH))[: LENGTH // 2])
    assert value("dynamics_micro", swell, {"dynamics": np.linspace(6, -6, 100), "frame_rate": 10}) < -0.99


def test_a_clip_that_lacks_a_moment_or_only_silence_misses_nothing():
    assert value("dynamics_micro", clip_of(SOUND[: -RATE // 5]), SONG) > 0.999
    ramp = TONE * np.geomspace(0.1, 1, LENGTH)
    control = np.append(features.dynamics(clip_of(ramp)), np.full(500, -100))
    assert value("dynamics_micro", clip_of(ramp), {"dynamics": control}) == pytest.approx(1)


def test_silence_does_not_pay_where_the_control_is_quiet():
    refs = [clip_of(SOUND), clip_of(SOUND / 30)]
    assert earmark.evaluate([refs[0], clip_of(0 * SOUND)], refs, only="dynamics").sets["dynamics_macro"] <= 0.5
    assert value("melody_accuracy", clip_of(HISS), SONG) == value("dynamics_micro", clip_of(HISS), SONG) == 0


@needs_weights("madmom")
def test_failures_score_below_an_imitation():
    def means(clips):
        return earmark.evaluate(clips, songs, only=names, jobs=1).to_frame()[names].mean().to_numpy()

    names, random = ["melody_accuracy", "dynamics_micro", "beat_f1"], np.random.default_rng(0)
    songs = [render(seed, 6) for seed in range(4)]
    honest = [AUDIO.imitate(song, random) for song in songs]
    for song, clip in zip(songs, honest, strict=True):
        np.testing.assert_array_equal(clip.source[: song.length // 5], song.source[: song.length // 5])
        assert AUDIO.flaw(clip, {"control": song}) is None
    scores = means(honest)
    assert ((scores > means(songs[1:] + songs[:1]) + 0.2) & (scores < 0.9)).all()
    catches = {metric.name: metric.catches for metric in earmark.metrics("audio")}
    for fault in ("stopping_early", "one_note", "looped_start", "reversed_bars"):
        fallen = means([getattr(corruptions, fault)(clip, 0.8) for clip in honest]) < scores - 0.1
        assert fallen[[fault in catches[name] for name in names]].all(), fault


def test_the_faults_do_what_they_say():
    blocks = Clip.from_samples(np.repeat([1, 2, 3, 4, 5], 2000) / 8, 1000)

    def order(clip):
        return (8 * clip.source[::2000]).tolist()

    assert order(corruptions.reversed_bars(blocks, 1)) == [5, 4, 3, 2, 1]
    assert order(corruptions.reversed_bars(blocks, 0.4)) == [1, 2, 3, 5, 4]
    assert order(corruptions.looped_start(blocks, 0.4)) == [1, 2, 3, 1, 1]
    assert (corruptions.stopping_early(blocks, 0.3).seconds, corruptions.crop(blocks).seconds) == (7, 3.333)
    assert cause(corruptions.one_note(SONG, 1).source) == "stuck on one note"
    assert AUDIO.imitate(silent := clip_of(0 * SOUND), np.random.default_rng(0)) is silent


def test_primary_metrics_and_aspects_exist():
    declared = earmark.metrics("audio")
    assert set(AUDIO.primary) <= {metric.name for metric in declared}
    named = {name for names in AUDIO.aspects.values() for name in names}
    assert named <= {name for metric in declared for name in (metric.name, metric.family)}
    assert [metric.name for metric in declared if named.isdisjoint((metric.name, metric.family))] == [
        "sample_diversity"
    ]
