"""The two networks that turn a clip into beat and downbeat probabilities."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.beats.features import HOP, spectral_features
from earmark.audio.beats.lstm import BLOCK, Lstm
from earmark.audio.clip import Clip
from earmark.core.arrays import Array
from earmark.core.threads import one_blas_thread
from earmark.models import beatnet, madmom
from earmark.models.weights import Weights


class Network:
    weights: Weights
    rate: int
    branches: tuple[tuple[int, int, int], ...]

    @property
    def frame_rate(self) -> float:
        return self.rate / HOP

    def probabilities(self, clip: Clip) -> Array:
        """A row of (beat, downbeat) for each frame."""
        features = spectral_features(clip, self.rate, self.branches)
        with one_blas_thread():
            return self.run(features)

    def run(self, features: Array) -> Array:
        raise NotImplementedError


class Madmom(Network):
    weights = madmom.WEIGHTS
    rate = 44_100
    branches = ((1024, 3, 1), (2048, 6, 1), (4096, 12, 2))

    def __init__(self) -> None:
        self.arrays = self.weights.load()
        parts = ("weights", "recurrent_weights", "bias", "peephole_weights")
        self.layers = {
            (network, depth): [
                Lstm(*(self.arrays[f"{network}.{depth}.{way}.{part}"] for part in parts))
                for way in ("forward", "backward")
            ]
            for network in range(madmom.NETWORKS)
            for depth in range(madmom.LAYERS)
        }

    def run(self, features: Array) -> Array:
        total = np.zeros((len(features), 2))
        for network in range(madmom.NETWORKS):
            values = features
            for depth in range(madmom.LAYERS):
                forward, backward = self.layers[network, depth]
                inputs, values = values, np.empty((len(values), 2 * forward.units), np.float32)
                forward.run(inputs, values[:, : forward.units])
                backward.run(inputs, values[:, forward.units :], backward=True)
            total += _softmax(values @ self.arrays[f"{network}.weights"] + self.arrays[f"{network}.bias"])[:, 1:]
        return total / madmom.NETWORKS


class BeatNet(Network):
    weights = beatnet.WEIGHTS
    rate = 22_050
    branches = ((1411, 24, 1),)

    def __init__(self) -> None:
        self.arrays = arrays = self.weights.load()
        self.layers = [
            Lstm(
                arrays[f"lstm.weight_ih_l{depth}"].T,
                arrays[f"lstm.weight_hh_l{depth}"].T,
                arrays[f"lstm.bias_ih_l{depth}"] + arrays[f"lstm.bias_hh_l{depth}"],
            )
            for depth in range(2)
        ]

    def run(self, features: Array) -> Array:
        values = np.concatenate([self._embed(features[at : at + BLOCK]) for at in range(0, len(features), BLOCK)])
        for layer in self.layers:
            layer.run(values, values)
        return _softmax(self._linear("linear", values))[:, :2]

    def _embed(self, features: Array) -> Array:
        kernels = self.arrays["conv1.weight"][:, 0]
        windows = sliding_window_view(features, kernels.shape[1], axis=1)
        channels = kernels @ windows.transpose(0, 2, 1).copy() + self.arrays["conv1.bias"][:, None]
        pooled = np.maximum(channels[..., :-1:2], channels[..., 1::2]).clip(min=0)
        return self._linear("linear0", pooled.reshape(len(features), -1))

    def _linear(self, name: str, values: Array) -> Array:
        return values @ self.arrays[f"{name}.weight"].T + self.arrays[f"{name}.bias"]


@cache
def load(tracker: str) -> Network:
    return {"madmom": Madmom, "beatnet": BeatNet}[tracker]()


def _softmax(scores: Array) -> Array:
    odds = np.exp(scores - np.maximum.reduce(list(scores.T))[:, None])
    return odds / np.einsum("ij->i", odds)[:, None]
