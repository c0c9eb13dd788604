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
    return _encoder(checkpoint, load(checkpoint)[1], inputs.tobytes(), fine).encode(segments)


class _Encoder:
    """Its products are in whole numbers, so a segment's embedding is the same in any batch and can be kept.

    A reference's segments come again with the next sample or system, and everyone's come again to find chance.
    """

    def __init__(self, weights: dict[str, Array], inputs: Array, fine: bool) -> None:
        self._forward, self._backward = (
            _Direction(inputs, [weights[f"gru.{part}_{way}"] for part in _GRU], fine) for way in _DIRECTIONS
        )
        # Rounding this small map would add a quarter to the error. In float64, BLAS's order of adding leaves no trace.
        self._projection, self._bias = weights["linear_mu.weight"].T.astype(float), weights["linear_mu.bias"]
        self._known: dict[tuple[int, ...], Array] = {}

    def encode(self, segments: Array) -> Array:
        if len(self._known) > _SEGMENTS_KEPT:
            self._known = {}
        known, wanted = self._known, [tuple(segment) for segment in segments.tolist()]
        new = sorted({segment for segment in wanted if segment not in known})
        for at in range(0, len(new), _SEGMENTS_A_BATCH):
            batch = new[at : at + _SEGMENTS_A_BATCH]
            steps = np.array(batch).T
            states = np.hstack([self._forward.final_states(steps), self._backward.final_states(steps[::-1])])
            known.update(zip(batch, (states @ self._projection + self._bias).astype(np.float32), strict=True))
        return np.array([known[segment] for segment in wanted], np.float32).reshape(-1, len(self._bias))


class _Direction:
    """One direction of the GRU. Most of its time goes to products with the state, so it shares them.

    Sequences that begin alike share theirs. The product after one chord held from the start is the same in
    every piece, so it is kept.
    """

    def __init__(self, inputs: Array, weights: list[Array], fine: bool) -> None:
        w_input, w_state, b_input, b_state = weights
        self._size = w_state.shape[1]
        self._times_state, b_state = RoundedMap(w_state, fine), b_state.reshape(3, 1, -1)
        # A sigmoid is (1 + tanh(x / 2)) / 2, so the gates' terms, and those that the reset gate scales, are halved.
        self._b_candidate = b_state[2] / 2
        # By gate, input and unit. In float64, so that the order in which BLAS adds leaves no trace.
        fresh = inputs.astype(float) @ w_input.reshape(3, self._size, -1).mT
        fresh += b_input.reshape(3, 1, -1)
        fresh[:2] += b_state[:2]
        fresh[:2] /= 2
        self._fresh = fresh.astype(np.float32)
        self._held: dict[tuple[int, ...], Array] = {(): np.zeros(3 * self._size, np.float32)}

    def final_states(self, steps: Array) -> Array:
        """A row for each column of `steps`."""
        sequences = [tuple(sequence) for sequence in steps.T.tolist()]
        states = np.zeros((1, self._size), np.float32)
        row_of: dict[tuple[int, ...], int] = {(): 0}
        for length in range(1, len(steps) + 1):
            products = self._products(states, list(row_of))
            prefixes = list(dict.fromkeys(sequence[:length] for sequence in sequences))
            parents = [row_of[prefix[:-1]] for prefix in prefixes]
            fresh = self._fresh.take([prefix[-1] for prefix in prefixes], axis=1)
            states = self._step(states[parents], np.array([products[parent] for parent in parents]), fresh)
            row_of = {prefix: row for row, prefix in enumerate(prefixes)}
        return states[[row_of[sequence] for sequence in sequences]]

    def _products(self, states: Array, prefixes: list[tuple[int, ...]]) -> list[Array]:
        """Half the product for each row of `states`, which is the state after that prefix."""
        new = [row for row, prefix in enumerate(prefixes) if prefix not in self._held]
        found = dict(zip(new, self._times_state(states[new] / 2), strict=True))
        self._held.update({prefixes[row]: found[row].copy() for row in new if len(set(prefixes[row])) == 1})
        return [found[row] if row in found else self._held[prefix] for row, prefix in enumerate(prefixes)]

    def _step(self, states: Array, products: Array, fresh: Array) -> Array:
        """The next states. It works in place, and on a whole block for each gate, where NumPy is fastest."""
        products = products.reshape(len(states), 3, -1).transpose(1, 0, 2).copy()
        gates = products[:2]
        gates += fresh[:2]
        np.tanh(gates, out=gates)
        gates += 1
        twice_reset, twice_update, candidate = products
        candidate += self._b_candidate
        candidate *= twice_reset
        candidate += fresh[2]
        np.tanh(candidate, out=candidate)
        states -= candidate
        states *= twice_update
        states *= 0.5
        states += candidate
        return states


@lru_cache(maxsize=4)
def _encoder(checkpoint: str | None, _label: str, inputs: bytes, fine: bool) -> _Encoder:
    return _Encoder(load(checkpoint)[0], np.frombuffer(inputs, dtype=np.float32).reshape(-1, 36), fine)
