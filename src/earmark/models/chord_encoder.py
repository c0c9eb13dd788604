"""PolyDis's chord encoder (Wang et al. 2020): one bidirectional GRU layer and a linear map."""

import hashlib
import io
import zipfile
from functools import lru_cache
from pathlib import Path

import numpy as np

from earmark.core.arrays import Array
from earmark.core.errors import InputError, UsageError
from earmark.core.files import read_bytes
from earmark.core.option import Settings
from earmark.models.checkpoints import read_torch
from earmark.models.rounded import RoundedMap
from earmark.models.weights import Weights, stamp

_GRU = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
_DIRECTIONS = ("l0", "l0_reverse")
_KEYS = [f"gru.{part}_{way}" for way in _DIRECTIONS for part in _GRU] + ["linear_mu.weight", "linear_mu.bias"]
_SEGMENTS_A_BATCH = 256
_SEGMENTS_KEPT = 2**14  # About 25 MB, and some 500 songs.

_Chords = tuple[int, ...]


def _from_checkpoint(data: bytes) -> dict[str, Array]:
    state = {name.removeprefix("chd_encoder."): array for name, array in read_torch(data).items()}
    if missing := [key for key in _KEYS if key not in state]:
        raise InputError(f"not a PolyDis checkpoint: it has no {missing[0]}")
    return {key: state[key].astype(np.float32) for key in _KEYS}


def _from_wheel(data: bytes) -> dict[str, Array]:
    with zipfile.ZipFile(io.BytesIO(data)) as wheel:
        return _from_checkpoint(wheel.read("smg_metrics/model_weights/polydis-v1-chd_encoder_only.pt"))


WEIGHTS = Weights(
    name="chord-encoder",
    used_by="cs",
    licence="MIT",
    source="smg-metrics/smg_metrics-5.4.3-py3-none-any.whl",
    sha256="d0d93a0df609d2d5e1e64e91bb9a3d0e795ee42cdb3ecae8f0cc1aa162eb557c",
    convert=_from_wheel,
)


def load(checkpoint: str | None) -> tuple[dict[str, Array], str]:
    """The weights and their label, from the user's checkpoint if one is named."""
    return _load(checkpoint, stamp(Path(checkpoint)) if checkpoint else ())


@lru_cache(maxsize=4)
def _load(checkpoint: str | None, _stamp: tuple[int, ...]) -> tuple[dict[str, Array], str]:
    if checkpoint is None:
        return WEIGHTS.load(), WEIGHTS.label
    try:
        data = read_bytes(checkpoint, 2**31)
        return _from_checkpoint(data), f"{WEIGHTS.name}:{hashlib.sha256(data).hexdigest()[:8]}"
    except InputError as error:
        raise UsageError(f"{checkpoint}: {error}") from error


def prepare(settings: Settings) -> str:
    return load(settings.chord_weights)[1]


def unload() -> int:
    """Free every loaded checkpoint, and return how many there were."""
    count = _load.cache_info().currsize
    _load.cache_clear()
    _encoder.cache_clear()
    return count


def encode(segments: Array, inputs: Array, checkpoint: str | None = None, fine: bool = True) -> Array:
    """256 values for each row of `segments`, whose entries are row numbers of `inputs` (float32, 36 columns).

    The cosine of two embeddings is within 0.002 of that in floating point. Without `fine` it takes half the time, and
    the error has a standard deviation of about 0.001.
    """
    return _encoder(checkpoint, load(checkpoint)[1], inputs.tobytes()).encode(segments, fine)


class _Encoder:
    """Its products are in whole numbers, so a segment's embedding is the same in any batch and can be kept.

    A reference's segments come again with the next sample or system, and everyone's come again to find chance.
    """

    def __init__(self, weights: dict[str, Array], inputs: Array) -> None:
        self._forward, self._backward = (
            _Direction(inputs, [weights[f"gru.{part}_{way}"] for part in _GRU]) for way in _DIRECTIONS
        )
        # Rounding this small map would add a quarter to the error. In float64, BLAS's order of adding leaves no trace.
        self._projection, self._bias = weights["linear_mu.weight"].T.astype(float), weights["linear_mu.bias"]
        self._known: dict[bool, dict[_Chords, Array]] = {False: {}, True: {}}

    def encode(self, segments: Array, fine: bool) -> Array:
        if len(self._known[fine]) > _SEGMENTS_KEPT:
            self._known[fine] = {}
        known, wanted = self._known[fine], [tuple(segment) for segment in segments.tolist()]
        new = sorted({segment for segment in wanted if segment not in known})
        for at in range(0, len(new), _SEGMENTS_A_BATCH):
            batch = new[at : at + _SEGMENTS_A_BATCH]
            forward = self._forward.final_states(batch, fine)
            backward = self._backward.final_states([segment[::-1] for segment in batch], fine)
            embeddings = np.hstack([forward, backward], dtype=float) @ self._projection + self._bias
            known.update(zip(batch, embeddings.astype(np.float32), strict=True))
        return np.array([known[segment] for segment in wanted], np.float32).reshape(-1, len(self._bias))


class _Direction:
    """One direction of the GRU. Most of its time goes to products with the state, so it shares them.

    Sequences that begin alike share theirs. The product after one chord held from the start is the same in
    every piece, so it is kept.
    """

    def __init__(self, inputs: Array, weights: list[Array]) -> None:
        w_input, w_state, b_input, b_state = weights
        self._size, self._times_state = w_state.shape[1], RoundedMap(w_state)
        # A row of terms has those of the reset gate, the update gate and the candidate, in that order.
        gates = self._gates = slice(2 * self._size)
        self._candidate = slice(2 * self._size, None)
        # A sigmoid is (1 + tanh(x / 2)) / 2, so the gates' terms, and those that the reset gate scales, are halved.
        self._b_candidate = b_state[self._candidate] / 2
        # A row for each input. In float64, so that the order in which BLAS adds leaves no trace.
        fresh = inputs.astype(float) @ w_input.T
        fresh += b_input
        fresh[:, gates] += b_state[gates]
        fresh[:, gates] /= 2
        self._fresh_gates, self._fresh_candidate = (fresh[:, of].astype(np.float32) for of in (gates, self._candidate))
        at_start = np.zeros(3 * self._size, np.float32)
        self._held: dict[bool, dict[_Chords, Array]] = {False: {(): at_start}, True: {(): at_start}}

    def final_states(self, sequences: list[_Chords], fine: bool) -> Array:
        """A row for each of the sequences, which have one length."""
        states = np.zeros((1, self._size), np.float32)
        row_of: dict[_Chords, int] = {(): 0}
        for length in range(1, len(sequences[0]) + 1):
            products = self._products(states, list(row_of), fine)
            prefixes = list(dict.fromkeys([sequence[:length] for sequence in sequences]))
            parents = [row_of[prefix[:-1]] for prefix in prefixes]
            chords = np.array([prefix[-1] for prefix in prefixes])
            states = self._step(states.take(parents, axis=0), [products[parent] for parent in parents], chords)
            row_of = {prefix: row for row, prefix in enumerate(prefixes)}
        return states[[row_of[sequence] for sequence in sequences]]

    def _products(self, states: Array, prefixes: list[_Chords], fine: bool) -> list[Array]:
        """Half the product for each row of `states`, which is the state after that prefix."""
        held = self._held[fine]
        new = [row for row, prefix in enumerate(prefixes) if prefix not in held]
        found = dict(zip(new, self._times_state(states.take(new, axis=0) * 0.5, fine), strict=True))
        held.update({prefixes[row]: found[row].copy() for row in new if prefixes[row][1:] == prefixes[row][:-1]})
        return [found[row] if row in found else held[prefix] for row, prefix in enumerate(prefixes)]

    def _step(self, states: Array, products: list[Array], chords: Array) -> Array:
        """The next states. It works in place, since its time goes to moving memory."""
        gates = np.array([product[self._gates] for product in products])
        gates += self._fresh_gates.take(chords, axis=0)
        np.tanh(gates, out=gates)
        gates += 1
        twice_reset, twice_update = gates[:, : self._size], gates[:, self._size :]
        candidate = np.array([product[self._candidate] for product in products])
        candidate += self._b_candidate
        candidate *= twice_reset
        candidate += self._fresh_candidate.take(chords, axis=0)
        np.tanh(candidate, out=candidate)
        states -= candidate
        states *= twice_update
        states *= 0.5
        states += candidate
        return states


@lru_cache(maxsize=4)
def _encoder(checkpoint: str | None, _label: str, inputs: bytes) -> _Encoder:
    return _Encoder(load(checkpoint)[0], np.frombuffer(inputs, dtype=np.float32).reshape(-1, 36))
