"""One direction of an LSTM layer, with peepholes."""

from typing import Any

import numpy as np

from earmark.audio.beats.compiled import compiled
from earmark.core.arrays import Array

BLOCK = 512
_LANES = 32
_HALF, _LIMIT = np.float32(0.5), np.float32(7.9053111)
# The rational approximation of tanh that Eigen uses, within 4e-7. Unlike libm's, it runs on whole vectors.
_ODD = tuple(
    np.float32(c)
    for c in (
        -2.76076848e-16,
        2.0001879e-13,
        -8.60467152e-11,
        5.12229709e-8,
        1.48572236e-5,
        6.37261929e-4,
        4.89352456e-3,
    )
)
_EVEN = tuple(np.float32(c) for c in (1.19825839e-6, 1.18534706e-4, 2.26843463e-3, 4.89352519e-3))


class Lstm:
    """The last axis of each array holds the input, forget, cell and output gates; the cell has no peephole."""

    def __init__(self, weights: Array, recurrent: Array, bias: Array, peepholes: Array | None = None) -> None:
        self.units = units = len(recurrent)
        self.weights = np.ascontiguousarray(weights)
        # Idle units, which stay at zero, fill out the vectors of the processor.
        self.width = -(-units // _LANES) * _LANES
        self.recurrent = np.pad(self._widened(recurrent), ((0, self.width - units), (0, 0)))
        self.bias = self._widened(bias)
        self.peepholes = self._widened(np.zeros(3 * units, np.float32) if peepholes is None else peepholes)

    def _widened(self, gates: Array) -> Array:
        wide = np.zeros((gates.size // self.units, self.width), np.float32)
        wide[:, : self.units] = gates.reshape(-1, self.units)
        return wide.reshape(*gates.shape[:-1], -1)

    def run(self, inputs: Array, outputs: Array, backward: bool = False) -> None:
        """Fill `outputs`, a row for each row of `inputs`, starting from a zero state."""
        hidden, cell = np.zeros((2, self.width), np.float32)
        for at in range(0, len(inputs), BLOCK)[:: -1 if backward else 1]:
            driven = inputs[at : at + BLOCK] @ self.weights
            outputs[at : at + BLOCK] = _steps(driven, self.recurrent, self.bias, self.peepholes, hidden, cell, backward)


@compiled
def _tanh(x: Any) -> Any:
    x = min(max(x, -_LIMIT), _LIMIT)
    s, p, q = x * x, _ODD, _EVEN
    odd = (((((p[0] * s + p[1]) * s + p[2]) * s + p[3]) * s + p[4]) * s + p[5]) * s + p[6]
    return x * odd / (((q[0] * s + q[1]) * s + q[2]) * s + q[3])


@compiled
def _sigmoid(x: Any) -> Any:
    return _HALF + _HALF * _tanh(_HALF * x)


@compiled
def _steps(
    driven: Array, recurrent: Array, bias: Array, peepholes: Array, hidden: Array, cell: Array, backward: bool
) -> Array:
    """The outputs for a block of weighted inputs. `hidden` and `cell` carry the state from block to block."""
    count, units, width = len(driven), driven.shape[1] // 4, len(cell)
    outputs = np.empty((count, units), np.float32)
    gates = np.empty(4 * width, np.float32)
    for step in range(count):
        frame = count - 1 - step if backward else step
        for j in range(4 * width):
            gates[j] = bias[j]
        for gate in range(4):
            for j in range(units):
                gates[gate * width + j] += driven[frame, gate * units + j]
        for k in range(0, units, 5):
            a, b, c, d, e = hidden[k], hidden[k + 1], hidden[k + 2], hidden[k + 3], hidden[k + 4]
            for j in range(4 * width):
                gates[j] += (
                    a * recurrent[k, j]
                    + b * recurrent[k + 1, j]
                    + c * recurrent[k + 2, j]
                    + d * recurrent[k + 3, j]
                    + e * recurrent[k + 4, j]
                )
        for j in range(width):
            admit = _sigmoid(gates[j] + peepholes[j] * cell[j])
            keep = _sigmoid(gates[width + j] + peepholes[width + j] * cell[j])
            cell[j] = state = keep * cell[j] + admit * _tanh(gates[2 * width + j])
            hidden[j] = _sigmoid(gates[3 * width + j] + peepholes[2 * width + j] * state) * _tanh(state)
        for j in range(units):
            outputs[frame, j] = hidden[j]
    return outputs
