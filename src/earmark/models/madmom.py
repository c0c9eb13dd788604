"""The weights of madmom's downbeat tracker (Böck et al. 2016): eight networks of three bidirectional LSTM layers."""

import io
import tarfile
from typing import Any

import numpy as np

from earmark.core.arrays import Array
from earmark.core.pickles import AllowListUnpickler
from earmark.models.weights import Weights

NETWORKS = 8
LAYERS = 3


class _Record:
    """Holds the attributes of a pickled madmom object."""


def _allowed() -> dict[tuple[str, str], Any]:
    layers: tuple[str, ...] = ("FeedForwardLayer", "BidirectionalLayer", "LSTMLayer", "Gate", "Cell")
    layers += ("ConvolutionalLayer", "BatchNormLayer", "MaxPoolLayer")
    return {
        ("madmom.ml.nn", "NeuralNetwork"): _Record,
        ("madmom.ml.crf", "ConditionalRandomField"): _Record,
        **{("madmom.ml.nn.layers", name): _Record for name in layers},
        **{("madmom.ml.nn.activations", name): name for name in ("sigmoid", "softmax", "tanh", "linear", "relu")},
        ("numpy", "ndarray"): np.ndarray,
        ("numpy", "dtype"): np.dtype,
        ("numpy.core.multiarray", "_reconstruct"): lambda *_: np.empty(0),
    }


def unpickled(archive: tarfile.TarFile, model: str) -> Any:
    file = archive.extractfile(f"madmom-0.16.1/madmom/models/{model}.pkl")
    assert file is not None
    return AllowListUnpickler(file, _allowed()).load()


def _from_archive(data: bytes) -> dict[str, Array]:
    """Keys are "network.layer.direction.part", and gates are stacked as input, forget, cell, output."""
    arrays = {}
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        for network in range(NETWORKS):
            *layers, last = unpickled(archive, f"downbeats/2016/downbeats_blstm_{network + 1}").layers
            arrays[f"{network}.weights"], arrays[f"{network}.bias"] = last.weights, last.bias
            for depth, layer in enumerate(layers):
                for way, lstm in (("forward", layer.fwd_layer), ("backward", layer.bwd_layer)):
                    gates = (lstm.input_gate, lstm.forget_gate, lstm.cell, lstm.output_gate)
                    for part in ("weights", "recurrent_weights", "bias", "peephole_weights"):
                        parts = [getattr(gate, part) for gate in gates if getattr(gate, part, None) is not None]
                        arrays[f"{network}.{depth}.{way}.{part}"] = np.concatenate(parts, axis=-1)
    return {key: array.astype(np.float32) for key, array in arrays.items()}


WEIGHTS = Weights(
    name="madmom",
    used_by="beat_f1, downbeat_f1, and tempo and meter of audio",
    licence="CC BY-NC-SA 4.0: non-commercial use only; --tracker beatnet allows commercial use",
    source="madmom/madmom-0.16.1.tar.gz",
    sha256="64a86a29106e7c4e0c5f4ec96801c2d1a8492db710e4fe27e097da5517d68cb2",
    convert=_from_archive,
)
