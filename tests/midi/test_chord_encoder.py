"""The chord encoder's products in whole numbers: exact on every processor, and close to floating point."""

import numpy as np
import pytest
from support import needs_weights

from earmark.core.arrays import unit_rows
from earmark.midi.chords.vocabulary import POLYDIS_INPUT
from earmark.models import chord_encoder, integer_kernel
from earmark.models.rounded import RoundedMap

PROCESSORS = {
    "this one": integer_kernel.for_this_processor,
    "AVX2 only": lambda: integer_kernel.Kernel("haswell", "", 16),
}


@pytest.mark.skipif(integer_kernel.for_this_processor() is None, reason="needs a processor with AVX2")
@pytest.mark.parametrize("processor", PROCESSORS)
@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(0, 8, 8), (1, 1, 1), (5, 33, 70), (13, 1024, 192)])
def test_the_kernel_equals_blas_to_the_last_bit(monkeypatch, processor, rows, inputs, outputs):
    random = np.random.default_rng(rows)
    weights, states = (random.standard_normal((count, inputs), np.float32) for count in (outputs, rows))
    states[:1] = weights[:1]  # The largest sum that there can be.
    monkeypatch.setattr(integer_kernel, "for_this_processor", PROCESSORS[processor])
    found = RoundedMap(weights)(states)
    monkeypatch.setattr(integer_kernel, "for_this_processor", lambda: None)
    assert found.shape == (rows, outputs)
    assert np.array_equal(found, RoundedMap(weights)(states))


def test_rounding_costs_little_at_any_scale():
    random = np.random.default_rng(0)
    weights, states = (random.standard_normal((count, 1024), np.float32) for count in (100, 4))
    states *= np.array([[1], [1e-6], [1e6], [0]], np.float32)
    exact = states @ weights.T
    assert ((RoundedMap(weights)(states) - exact).std(axis=1) <= 0.004 * exact.std(axis=1)).all()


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
    monkeypatch.setattr(chord_encoder, "RoundedMap", lambda weights: lambda rows: rows @ weights.T)
    exact = unit_rows(encode_afresh(segments))
    assert 0 < np.abs(rounded @ rounded.T - exact @ exact.T).max() < 0.002
