"""Audiobox Aesthetics' network: WavLM, and for each axis a mix of its layers and a perceptron."""

import json
from collections.abc import Sequence

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from earmark.core.arrays import Array
from earmark.models.aesthetics import AXES, WEIGHTS, WINDOW
from earmark.models.device import GPU_BATCH
from earmark.models.inference import exact, one_copy, padded
from earmark.models.parameters import Parameters
from earmark.models.wavlm import WavLM


class _Axis:
    def __init__(self, parameters: Parameters, axis: str, mean: float, std: float) -> None:
        self.mix, self.mean, self.deviation = parameters[f"layer_weights.{axis}"].softmax(dim=0), mean, std
        head = parameters.under(f"proj_layer.{axis}")
        self.hidden = [(head.linear(str(index)), head.norm(str(index + 1))) for index in (0, 3, 6, 9)]
        self.last = head.linear("12")

    def __call__(self, layers: Tensor) -> Tensor:
        x = functional.normalize(layers @ self.mix, dim=1)
        for linear, norm in self.hidden:
            x = functional.gelu(norm(linear(x)))
        return self.last(x) * self.deviation + self.mean


class Predictor:
    def __init__(self, precision: str, device: str) -> None:
        state = load_file(WEIGHTS.path / "model.safetensors")
        scales = json.loads((WEIGHTS.path / "config.json").read_bytes())["target_transform"]
        self.device, self.batch = device, None if device == "cpu" else GPU_BATCH
        self.encoder = WavLM(Parameters(state, device, getattr(torch, precision), "wavlm_model."), WINDOW)
        self.axes = [_Axis(Parameters(state, device), axis, **scales[axis]) for axis in AXES]

    def __call__(self, windows: Sequence[Array]) -> Array:
        """A row of `AXES` for each window of up to 10 s."""
        samples = np.array([np.pad(window, (0, WINDOW - len(window))) for window in windows], np.float32)
        lengths = np.array([len(window) for window in windows])
        with exact():
            inputs = (torch.tensor(padded(rows, self.batch), device=self.device) for rows in (samples, lengths))
            layers = torch.stack(list(self.encoder(*inputs)), dim=2)
            return torch.cat([axis(layers) for axis in self.axes], dim=1)[: len(windows)].cpu().numpy()


predictor = one_copy(Predictor)
