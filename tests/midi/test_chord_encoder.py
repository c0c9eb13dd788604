"""The chord encoder's products in whole numbers: exact on every processor, and close to floating point."""

from itertools import pairwise

import numpy as np
import pytest
from support import DATA, needs_data, needs_weights

import earmark
from earmark.core.arrays import unit_rows
from earmark.midi.chords.vocabulary import POLYDIS_INPUT
from earmark.models import chord_encoder
from earmark.models.rounded import RoundedMap


@pytest.mark.parametrize("fine", [False, True])
@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(0, 8, 8), (1, 1, 1), (5, 33, 70), (13, 1024, 192)])
def test_whole_numbers_multiply_exactly(rows, inputs, outputs, fine):
    random = np.random.default_rng(rows)
    weights, states = (random.integers(-127, 128, (count, inputs)).astype(np.float32) for count in (outputs, rows))
    weights[:, 0] = states[:, 0] = 127
    assert np.array_equal(RoundedMap(weights)(states, fine), states.astype(int) @ weights.T.astype(int))


@pytest.mark.parametrize(("fine", "error"), [(False, 0.014), (True, 0.01)])
def test_rounding_costs_little_at_any_scale(fine, error):
    random = np.random.default_rng(0)
    weights, states = (random.standard_normal((count, 1024), np.float32) for count in (100, 4))
    states *= np.array([[1], [1e-6], [1e6], [0]], np.float32)
    exact = states @ weights.T
    assert ((RoundedMap(weights)(states, fine) - exact).std(axis=1) <= error * exact.std(axis=1)).all()


def some_segments(count):
    """Chords held for 1, 2, 4 or 8 beats, from so few that many segments begin or end alike."""
    random = np.random.default_rng(0)
    chords = random.choice(len(POLYDIS_INPUT), 12)
    return np.array([random.choice(chords, 8 // held).repeat(held) for held in random.choice([1, 2, 4, 8], count)])


def encode_afresh(*batches):
    chord_encoder.unload()
    embeddings = np.vstack([chord_encoder.encode(batch, POLYDIS_INPUT) for batch in batches])
    chord_encoder.unload()
    return embeddings


@needs_weights("chord-encoder")
def test_an_embedding_does_not_depend_on_its_batch_or_on_what_is_kept(monkeypatch):
    segments = some_segments(40)
    together = encode_afresh(segments)
    assert np.array_equal(encode_afresh(*segments[::-1, None])[::-1], together)
    monkeypatch.setattr(chord_encoder, "_SEGMENTS_KEPT", 5)
    monkeypatch.setattr(chord_encoder, "_SEGMENTS_A_BATCH", 3)
    assert np.array_equal(encode_afresh(segments[:0], *np.split(segments, 4)), together)


@needs_weights("chord-encoder")
def test_every_cosine_is_close_to_that_in_floating_point(monkeypatch):
    segments = some_segments(100)
    rounded = unit_rows(encode_afresh(segments))
    monkeypatch.setattr(chord_encoder, "RoundedMap", lambda weights: lambda rows, fine: rows @ weights.T)
    exact = unit_rows(encode_afresh(segments))
    assert 0 < np.abs(rounded @ rounded.T - exact @ exact.T).max() < 0.002


@needs_data
@needs_weights("chord-encoder")
def test_cs_of_songs_and_of_excerpts_is_close_to_that_in_floating_point(monkeypatch):
    songs = sorted((DATA / "midi" / "pop909").rglob("*.mid"))[:20]
    excerpts = sorted((DATA / "midi" / "gen_d3pia" / "gen").rglob("*.mid"))[:60]

    def values():
        chord_encoder.unload()
        score = earmark.Scorer("cs", grid="declared")
        return np.array([score(*pair)["cs"] for files in (songs, excerpts) for pair in pairwise(files)], float)

    rounded = values()
    monkeypatch.setattr(chord_encoder, "RoundedMap", lambda weights: lambda rows, fine: rows @ weights.T)
    exact = values()
    chord_encoder.unload()
    assert 0 < np.nanmax(np.abs(rounded - exact)) < 0.002
