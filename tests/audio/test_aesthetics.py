import hashlib
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import needs_weights

import earmark
from earmark.audio.clip import Clip, length_at
from earmark.audio.sinc import sinc_blocks
from earmark.core.errors import Unavailable
from earmark.core.evidence import stored
from earmark.models import aesthetics

AXES = ["content_enjoyment", "content_usefulness", "production_complexity", "production_quality"]
RATE = aesthetics.RATE


def tune(seconds, rate=RATE):
    """Plucked notes, four a second, over a hi-hat whose top a resampler has to deal with."""
    random, times = np.random.default_rng(0), np.arange(round(seconds * rate)) / rate
    hertz = 220 * 2 ** (np.array([0, 4, 7, 12, 9, 5, 2])[(4 * times).astype(int) % 7] / 12)
    notes = sum(np.sin(2 * np.pi * partial * hertz * times) / partial for partial in range(1, 6))
    since = times % 0.25
    return (0.2 * notes * np.exp(-12 * since) + 0.1 * random.normal(size=len(times)) * np.exp(-60 * since)).astype("f")


def ratings(samples, rate=RATE, **options):
    values = earmark.Scorer("aesthetics", device="cpu", **options)((samples, rate))
    return [values[name] for name in AXES]


@pytest.fixture
def heard(monkeypatch):
    """The windows given to a stand-in network. It rates each 4, 5, 6 and 7, and one more if it is a whole 10 s."""
    windows = []

    def predict(batch):
        windows.extend(batch)
        return np.array([np.arange(4.0, 8) + (len(window) == 10 * RATE) for window in batch])

    monkeypatch.setitem(sys.modules, "earmark.models.aesthetics_network", SimpleNamespace(predictor=lambda *_: predict))
    monkeypatch.setattr(aesthetics, "require", lambda *_: None)
    monkeypatch.setattr(aesthetics, "WEIGHTS", SimpleNamespace(**vars(aesthetics.WEIGHTS), install=lambda: None))
    return windows


@needs_weights("aesthetics")
@pytest.mark.parametrize(("precision", "seconds", "tolerance"), [("float32", 11.5, 0.001), ("auto", 2, 0.02)])
def test_it_agrees_with_its_own_package(precision, seconds, tolerance):
    pytest.importorskip("torch", reason="needs the models extra")
    from_version_0_0_4 = {11.5: [5.0357, 7.8472, 2.0327, 8.2191], 2: [5.6533, 7.9115, 2.2222, 8.1511]}
    found = ratings(tune(seconds, 44_100), 44_100, level="raw", aesthetics_precision=precision)
    assert found == pytest.approx(from_version_0_0_4[seconds], abs=tolerance)


@needs_weights("aesthetics")
def test_a_window_is_rated_the_same_in_a_padded_batch():
    pytest.importorskip("torch", reason="needs the models extra")
    from earmark.models.aesthetics_network import predictor

    network, windows = predictor("float32", "cpu"), [tune(0.7), tune(0.2), tune(1)[-1:]]
    np.testing.assert_allclose(network(windows), [network([window])[0] for window in windows], atol=1e-3)


def test_the_axes_share_one_pass_whose_windows_count_by_their_length(heard):
    sound = tune(25)
    assert ratings(sound, level="raw") == pytest.approx([4.8, 5.8, 6.8, 7.8])
    assert [len(window) / RATE for window in heard] == [10, 10, 5]
    np.testing.assert_array_equal(np.concatenate(heard), sound)


def test_gain_does_not_reach_the_network(heard):
    for gain in (1, 0.03):
        ratings(gain * tune(1, 22_050), 22_050)
    np.testing.assert_allclose(*heard, atol=1e-5)


@pytest.mark.parametrize("level", ["peak", "raw"])
@pytest.mark.parametrize("samples", [np.zeros(1), np.zeros(RATE), np.full(RATE, 0.5), tune(1) / 1e4])
def test_silence_takes_the_lowest_rating(heard, samples, level):
    assert ratings(samples, level=level) == [1, 1, 1, 1]


def test_a_long_silence_costs_its_share_and_a_rest_costs_nothing(heard):
    def with_gap(seconds):
        return np.concatenate([tune(9 - seconds), np.zeros(seconds * RATE, "f"), tune(1)])

    assert ratings(with_gap(1)) == ratings(with_gap(7), level="raw") == [5, 6, 7, 8]
    assert ratings(with_gap(7)) == pytest.approx([3, 3.5, 4, 4.5])


def test_any_clip_gets_a_rating_on_the_scale(heard):
    random = np.random.default_rng(0)
    for _ in range(30):
        rate, size = int(random.integers(1000, 50_000)), int(10 ** random.uniform(0, 5))
        samples = random.normal(0, 0.1, size) * (np.arange(size) < random.integers(1, 2 * size))
        assert all(1 <= value <= 8 for value in ratings(samples, rate))


@pytest.mark.parametrize("rate", [8000, 16_000, 22_050, 44_101, 96_000])
def test_resampling_keeps_a_tone_across_its_blocks(rate):
    clip = Clip.from_samples(np.sin(2 * np.pi * 440 * np.arange(round(3.3 * rate)) / rate), rate)
    found = np.concatenate(list(sinc_blocks(clip, RATE)))
    expected = np.sin(2 * np.pi * 440 * np.arange(length_at(clip, RATE)) / RATE)
    np.testing.assert_allclose(found[20:-20], expected[20:-20], atol=2e-3)


def test_it_runs_only_when_asked_for_and_then_from_the_cache(heard):
    clips = [(tune(1 + index / 8), RATE) for index in range(24)]
    assert not set(AXES) & set(earmark.Scorer(kind="audio")(clips[0]))
    assert not set(AXES) & set(earmark.evaluate(clips[:2], jobs=1).items[0]["values"])
    earmark.compare({"a": clips[:2], "b": clips[2:4]}, jobs=1)
    earmark.calibrate(clips, jobs=1)
    assert not heard
    for only, names in (("aesthetics", AXES), ("production_quality,seconds", ["production_quality", "seconds"])):
        assert set(earmark.evaluate(clips[:2], only=only, jobs=1).items[0]["values"]) == set(names)
    assert len(heard) == 2


def test_a_users_metric_can_wait_to_be_asked_for():
    earmark.metric("midi", name="slow", on_request=True)(lambda piece: 3)
    piece = earmark.Piece.from_notes([0], [1], [60])
    assert "slow" not in earmark.Scorer()(piece)
    assert earmark.Scorer("custom")(piece)["slow"] == 3


def test_the_signature_names_the_precision(heard, monkeypatch):
    for is_fast, asked, used in ((True, "auto", "bfloat16"), (False, "auto", "float32"), (True, "float32", "float32")):
        monkeypatch.setattr("earmark.models.precision.cpu_has_bfloat16", lambda is_fast=is_fast: is_fast)
        report = earmark.evaluate((tune(1), RATE), only="aesthetics", aesthetics_precision=asked, device="cpu")
        assert report.signature.endswith(f"level:peak|aesthetics:a5a3c241:{used}")
    assert len(heard) == 2


def test_each_audit_keeps_its_own_corpus():
    assert "aesthetics:" in stored("audio", "production_quality")["signature"]
    assert stored("audio", "production_quality")["corpus"] != stored("audio", "beat_f1")["corpus"]


def test_only_the_pinned_weights_are_installed(monkeypatch, tmp_path):
    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path / "models"))
    for name in aesthetics.WEIGHTS.pins:
        (tmp_path / name).write_text(name)
    with pytest.raises(Unavailable, match=r"not the pinned one.*earmark models fetch aesthetics"):
        aesthetics.WEIGHTS.install(tmp_path)
    pins = {name: hashlib.sha256(name.encode()).hexdigest() for name in aesthetics.WEIGHTS.pins}
    (weights := replace(aesthetics.WEIGHTS, pins=pins)).install(tmp_path)
    assert (weights.path.name, weights.verify()) == ("aesthetics-9b1dd8e5", "checksums match")


def test_without_torch_the_reason_says_what_to_install():
    code = """import sys; sys.modules["torch"] = None
import earmark, numpy
print(earmark.evaluate((numpy.sin(numpy.arange(8000)), 8000), only="aesthetics").items[0]["missing"])"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).count("Aesthetics needs torch") == 4
