import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit
from support import DATA, EXPECTED, needs_data
from threadpoolctl import threadpool_limits

from earmark.audio.beats import METRES, decode, networks, prepare, track_beats
from earmark.audio.beats.decoder import tempo_model
from earmark.audio.beats.features import spectral_features
from earmark.audio.beats.lstm import BLOCK, Lstm
from earmark.audio.clip import Clip
from earmark.core.arrays import event_f1
from earmark.core.errors import InputError, UsageError
from earmark.core.option import Settings
from earmark.models import beatnet, madmom


def needs(weights):
    return pytest.mark.skipif(not weights.installed(), reason=f"needs `earmark models fetch {weights.name}`")


TRACKERS = [pytest.param(model.WEIGHTS.name, marks=needs(model.WEIGHTS)) for model in (madmom, beatnet)]


def full_viterbi(probabilities, frame_rate, metre):
    """The likeliest path's log probability and beats, with every state and transition spelt out."""
    lengths, changes = tempo_model(frame_rate)
    states = [(p, t, at) for p in range(metre) for t, length in enumerate(lengths) for at in range(length)]
    index = {state: i for i, state in enumerate(states)}
    moves = np.zeros((len(states), len(states)))
    for i, (place, tempo, at) in enumerate(states):
        if at + 1 < lengths[tempo]:
            moves[i, i + 1] = 1
        else:
            moves[i, [index[(place + 1) % metre, new, 0] for new in range(len(lengths))]] = changes[tempo]
    with np.errstate(divide="ignore"):
        moves = np.log(moves)
    kinds = np.array([2 if at / lengths[tempo] >= 1 / 16 else int(place == 0) for place, tempo, at in states])
    scores, pointers = np.full(len(states), -np.log(len(states))), []
    for beat, downbeat in probabilities:
        options = scores[:, None] + moves
        pointers.append(options.argmax(axis=0))
        scores = options.max(axis=0) + np.log([beat, downbeat, (1 - beat - downbeat) / 15])[kinds]
    path = [scores.argmax()]
    for pointer in pointers[:0:-1]:
        path.insert(0, pointer[path[0]])
    heads = np.flatnonzero(kinds[path] < 2)
    runs = [run for run in np.split(heads, np.flatnonzero(np.diff(heads) > 1) + 1) if len(run)]
    frames = [run[probabilities[run].max(axis=1).argmax()] for run in runs]
    return scores.max(), frames, [states[path[frame]][0] + 1 for frame in frames]


@pytest.mark.parametrize("seed", range(12))
def test_decoder_equals_a_full_viterbi(seed):
    rng = np.random.default_rng(seed)
    frame_rate, tracker = (9.0, 17.3, 20.0)[seed % 3], ("madmom", "beatnet")[seed % 2]
    probabilities = rng.dirichlet((0.4, 0.2, 3), rng.integers(6, 70))[:, :2].clip(1e-6) * 0.99
    probabilities[[0, -1], 0] = 0.06
    probabilities[[0, -1], 1] = 0.02
    _, frames, places = max(full_viterbi(probabilities, frame_rate, metre) for metre in METRES[tracker])
    quiet = np.full((7, 2), 0.04)
    found = decode(np.vstack([quiet, probabilities, quiet]), frame_rate, tracker)
    assert found.times == pytest.approx((np.array(frames) + 7) / frame_rate)
    assert found.places.tolist() == places


def test_beat_lengths_are_madmoms():
    slow = [58, 59, 60, 61, 63, 64, 65, 67, 68, 70, 71, 73, 74, 76, 78, 79, 81, 83, 84, 86, 88, 90, 92, 94, 96, 98]
    assert tempo_model(100)[0].tolist() == [*range(28, 57), *slow, 100, 102, 105, 107, 109]


@pytest.mark.parametrize(("tracker", "metre"), [(name, metre) for name in METRES for metre in METRES[name]])
@pytest.mark.parametrize("frame_rate", [10, 50, 22050 / 256, 100])
@pytest.mark.parametrize("downbeats_are_beats", [False, True])
def test_drawn_pulses_are_recovered(tracker, metre, frame_rate, downbeats_are_beats):
    frames, places = np.rint(np.arange(1, 25) * frame_rate / 2).astype(int), (np.arange(24) + 1) % metre + 1
    probabilities = np.zeros((round(13 * frame_rate), 2))
    probabilities[frames, 0] = (places > 1) | downbeats_are_beats
    probabilities[frames, 1] = places == 1
    found = decode(probabilities, frame_rate, tracker)
    assert found.times == pytest.approx(frames / frame_rate)
    assert found.places.tolist() == places.tolist()


@pytest.mark.parametrize("probabilities", [np.zeros((0, 2)), np.full((500, 2), 0.049), np.full((10, 2), 0.4)])
def test_weak_or_brief_probabilities_have_no_beats(probabilities):
    times, places = decode(probabilities, 100, "madmom")
    assert len(times) == len(places) == 0


@pytest.mark.parametrize(
    ("probabilities", "frame_rate", "cause"),
    [
        (np.zeros(9), 100, "two columns"),
        (np.broadcast_to(0.0, (2**22 + 1, 2)), 100, "the limit"),
        (np.full((9, 2), np.nan), 100, "from 0 to 1"),
        (np.full((9, 2), 2), 100, "from 0 to 1"),
        (np.zeros((9, 2)), 0, "frame rate"),
        (np.zeros((9, 2)), np.nan, "frame rate"),
    ],
)
def test_bad_probabilities_are_refused(probabilities, frame_rate, cause):
    with pytest.raises(InputError, match=cause):
        decode(probabilities, frame_rate, "madmom")


@pytest.mark.parametrize(("units", "backward"), [(25, False), (25, True), (150, False)])
def test_lstm_follows_its_equations_across_blocks(units, backward):
    rng = np.random.default_rng(units)
    shapes = [(7, 4 * units), (units, 4 * units), 4 * units, 3 * units]
    weights, recurrent, bias, peepholes = (rng.normal(0, 0.1, shape).astype(np.float32) for shape in shapes)
    inputs = rng.normal(0, 15, (BLOCK + 40, 7)).astype(np.float32)
    found, expected = np.empty((2, len(inputs), units))
    Lstm(weights, recurrent, bias, peepholes).run(inputs, found, backward)
    hidden, cell, peep = np.zeros(units), np.zeros(units), peepholes.reshape(3, -1)
    for frame in range(len(inputs))[:: -1 if backward else 1]:
        i, f, g, o = (inputs[frame] @ weights + hidden @ recurrent + bias).reshape(4, -1)
        cell = expit(f + peep[1] * cell) * cell + expit(i + peep[0] * cell) * np.tanh(g)
        expected[frame] = hidden = expit(o + peep[2] * cell) * np.tanh(cell)
    assert np.abs(found - expected).max() < 2e-5


@pytest.mark.parametrize(("network", "width"), [(networks.Madmom, 314), (networks.BeatNet, 272)])
@pytest.mark.parametrize("length", [1, 441, 442, 300_000])
def test_feature_shapes(network, width, length):
    clip = Clip.from_samples(np.random.default_rng(0).normal(0, 0.1, length), network.rate)
    features = spectral_features(clip, network.rate, network.branches)
    assert features.shape == (-(-length // 441), width)
    assert features.min() >= 0


@pytest.mark.parametrize("tracker", TRACKERS)
def test_silence_and_brief_clips_have_no_beats(tracker):
    for samples in (np.zeros(96_000), np.random.default_rng(0).normal(0, 0.3, 4800), np.ones(1)):
        times, places = track_beats((samples, 48_000), tracker=tracker)
        assert len(times) == len(places) == 0
    assert prepare(Settings(tracker=tracker)).startswith(f"{tracker}:")


@pytest.mark.parametrize("tracker", TRACKERS)
def test_thread_count_changes_nothing(tracker):
    clip = Clip.from_samples(np.random.default_rng(0).normal(0, 0.1, 250_000), 44_100)
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            found.append(networks.load(tracker).probabilities(clip))
    assert np.array_equal(*found)


def test_unknown_tracker():
    with pytest.raises(UsageError, match="madmom, beatnet"):
        track_beats((np.zeros(10), 8000), tracker="other")


def test_import_is_cheap():
    code = "import sys, earmark.audio.beats; assert not {'numba', 'scipy', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def scores(found, expected):
    times, places = np.array(expected).T
    downbeats = found.times[found.places == 1], times[places == 1]
    return event_f1(found.times, times, 0.07 - 1e-9), event_f1(*downbeats, 0.07 - 1e-9)


@needs_data
@needs(madmom.WEIGHTS)
def test_agrees_with_madmom():
    expected = json.loads((EXPECTED / "madmom_beats.json").read_text())
    for name, beats in expected.items():
        found = np.column_stack(track_beats(DATA / "audio" / name))
        np.testing.assert_allclose(found, beats, atol=1e-6, err_msg=name)


@needs_data
@pytest.mark.parametrize("tracker", TRACKERS)
def test_notated_beats(tracker):
    grids = sorted((DATA / "audio" / "openmsx_rendered").glob("*.beats"))
    found = [scores(track_beats(grid.with_suffix(".ogg"), tracker=tracker), np.loadtxt(grid)) for grid in grids]
    assert np.mean(found, axis=0) == pytest.approx({"madmom": (0.87, 0.65), "beatnet": (0.72, 0.56)}[tracker], abs=0.01)
