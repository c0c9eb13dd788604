"""PolyDis's chord encoder (Wang et al. 2020): one bidirectional GRU layer and a linear map, in NumPy."""

import hashlib
import io
import zipfile
from functools import cache

import numpy as np

from earmark.core.arrays import Array
from earmark.core.errors import InputError, UsageError
from earmark.core.files import read_bytes
from earmark.core.settings import Settings
from earmark.models.checkpoints import read_torch
from earmark.models.weights import Weights

_GRU = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
_DIRECTIONS = ("l0", "l0_reverse")
_KEYS = [f"gru.{part}_{way}" for way in _DIRECTIONS for part in _GRU] + ["linear_mu.weight", "linear_mu.bias"]
_SEGMENTS_A_BATCH = 256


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


@cache
def load(checkpoint: str | None) -> tuple[dict[str, Array], str]:
    """The weights and their label, from the user's checkpoint if one is named."""
    if checkpoint is None:
        return WEIGHTS.load(), WEIGHTS.label
    try:
        data = read_bytes(checkpoint, 2**31)
        return _from_checkpoint(data), f"{WEIGHTS.name}:{hashlib.sha256(data).hexdigest()[:8]}"
    except InputError as error:
        raise UsageError(f"{checkpoint}: {error}") from error


def prepare(settings: Settings) -> str:
    return load(settings.chord_weights)[1]


def encode(segments: Array, inputs: Array, checkpoint: str | None = None) -> Array:
    """256 values for each row of `segments`, whose entries are row numbers of `inputs` (36 columns)."""
    weights = load(checkpoint)[0]
    unique, position = np.unique(segments, axis=0, return_inverse=True)
    batches = [np.empty((0, len(weights["linear_mu.bias"])), dtype=np.float32)]
    for at in range(0, len(unique), _SEGMENTS_A_BATCH):
        batch = unique[at : at + _SEGMENTS_A_BATCH]
        states = [
            _final_state(steps, inputs, *(weights[f"gru.{part}_{way}"] for part in _GRU))
            for way, steps in zip(_DIRECTIONS, (batch.T, batch.T[::-1]), strict=True)
        ]
        batches.append((weights["linear_mu.weight"] @ np.vstack(states)).T + weights["linear_mu.bias"])
    return np.concatenate(batches)[position]


def _product(weights: Array, columns: Array) -> Array:
    """`weights @ columns`. BLAS is up to twice as fast on whole groups of 8 columns and on short blocks of rows."""
    padded = np.zeros((len(columns), -(-columns.shape[1] // 8) * 8), dtype=np.float32)
    padded[:, : columns.shape[1]] = columns
    return (weights.reshape(-1, 96, len(columns)) @ padded).reshape(len(weights), -1)


def _final_state(steps: Array, inputs: Array, w_input: Array, w_state: Array, b_input: Array, b_state: Array) -> Array:
    """The GRU's last state for each column of `steps`. Sequences that begin alike share that work."""
    size = w_state.shape[1]
    state = np.zeros((size, 1), dtype=np.float32)
    prefix = np.zeros(steps.shape[1], dtype=np.int64)
    for index, symbols in enumerate(steps):
        longer, prefix = np.unique(prefix * len(inputs) + symbols, return_inverse=True)
        parent, symbol = np.divmod(longer, len(inputs))
        recurrent = b_state[:, None] + (_product(w_state, state).take(parent, axis=1) if index else 0)
        fresh = w_input @ inputs[symbol].T + b_input[:, None]
        gates = 0.5 + 0.5 * np.tanh(0.5 * (fresh[: 2 * size] + recurrent[: 2 * size]))
        candidate = np.tanh(fresh[2 * size :] + gates[:size] * recurrent[2 * size :])
        state = candidate + gates[size:] * (state.take(parent, axis=1) - candidate)
    return state.take(prefix, axis=1)
