"""WavLM Base (Chen et al. 2022), for windows of one length that may end in padding.

transformers has this network too, but takes seconds to import, runs on all of the padding, and has one precision.
"""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from earmark.models.inference import Linear
from earmark.models.parameters import EPSILON, Parameters

_STRIDES = (5, 2, 2, 2, 2, 2, 2)
_HOP, _FRAME = math.prod(_STRIDES), 400
_LAYERS, _HEADS, _POSITION_GROUPS = 12, 12, 16
_FARTHEST = 800
_FRAMES_A_PASS = 50  # Few enough that the convolutions' outputs stay in a CPU's cache.


class _Convolutions:
    """From samples to a frame every 20 ms. Each convolution is a dense layer over neighbouring steps."""

    def __init__(self, parameters: Parameters) -> None:
        first, *rest = (parameters[f"{index}.0.weight"] for index in range(len(_STRIDES)))
        self.filters, self.precision = first[:, 0].double(), parameters.precision
        self.gain, self.offset = (part.clone() for part in parameters.pair("0.2"))
        self.layers = [(Linear(w.mT.flatten(1).to(self.precision), None, "gelu"), w.shape[2]) for w in rest]

    def __call__(self, samples: Tensor, frames: int) -> Tensor:
        filters, bias = self._normalised_filters(samples)
        passes = []
        for start in range(0, frames, _FRAMES_A_PASS):
            last = min(start + _FRAMES_A_PASS, frames) - 1
            x = torch.baddbmm(bias, self._steps(samples[:, start * _HOP : last * _HOP + _FRAME]), filters)
            x = functional.gelu(x.to(self.precision))
            for (layer, width), stride in zip(self.layers, _STRIDES[1:], strict=True):
                x = layer(x.unfold(1, width, stride).mT.flatten(2).contiguous())
            passes.append(x)
        return torch.cat(passes, dim=1)

    def _steps(self, samples: Tensor) -> Tensor:
        return samples.unfold(1, self.filters.shape[1], _STRIDES[0])

    def _normalised_filters(self, samples: Tensor) -> tuple[Tensor, Tensor]:
        """Each channel of the first layer is standardised over the whole window, padding included.

        The layer is linear, so its mean and variance follow from those of its ten inputs, and fold into its weights.
        """
        steps = self._steps(samples.double())
        mean = steps.mean(dim=1, keepdim=True)
        covariance = (steps - mean).mT @ (steps - mean) / steps.shape[1]
        variance = (self.filters @ covariance * self.filters).sum(dim=2)
        filters = self.filters.T * (self.gain * (variance + EPSILON).rsqrt())[:, None]
        return filters.float(), (self.offset - mean @ filters).float()


class _Layer:
    def __init__(self, parameters: Parameters) -> None:
        attention = parameters.under("self_attn")
        self.project, self.mix = attention.linear("q_proj", "k_proj", "v_proj"), attention.linear("out_proj")
        self.widen, self.narrow = parameters.linear("fc1", activation="gelu"), parameters.linear("fc2")
        self.norms = parameters.norm("self_attn_layer_norm"), parameters.norm("final_layer_norm")
        # Each of the two gates is the sum of four outputs.
        self.gates = [part.unflatten(0, (2, 4)).sum(dim=1) for part in attention.pair("grep_linear")]
        self.gate_scale = attention["grep_a"].clone()

    def __call__(self, x: Tensor, position_bias: Tensor, padding_bias: Tensor) -> Tensor:
        by_head = x.unflatten(2, (_HEADS, -1)).transpose(1, 2)
        update, reset = functional.linear(by_head, *self.gates).sigmoid().chunk(2, dim=3)
        bias = torch.addcmul(padding_bias, update * (reset * self.gate_scale - 1) + 2, position_bias)
        queries, keys, values = self.project(x).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        bias = bias if bias.is_cpu else bias.to(queries.dtype)  # A GPU's kernels take only one precision.
        attended = functional.scaled_dot_product_attention(queries, keys, values, bias)
        x = self.norms[0](x + self.mix(attended.transpose(1, 2).flatten(2)))
        return self.norms[1](x + self.narrow(self.widen(x)))


def _position_bias(table: Tensor, frames: int) -> Tensor:
    """(heads, query, key). Each direction has half of the table: a row for each near distance, then logarithmic."""
    offsets = torch.arange(frames) - torch.arange(frames)[:, None]
    distance, half, near = offsets.abs(), len(table) // 2, len(table) // 4
    far = near + ((distance.clamp(min=near) / near).log() / math.log(_FARTHEST / near) * near).long()
    rows = half * (offsets > 0) + torch.where(distance < near, distance, far.clamp(max=half - 1))
    return table[rows.to(table.device)].permute(2, 0, 1).contiguous()


class WavLM:
    def __init__(self, parameters: Parameters, window: int) -> None:
        self.frames, self.precision = (window - _FRAME) // _HOP + 1, parameters.precision
        self.convolutions = _Convolutions(parameters.under("feature_extractor.conv_layers"))
        self.frame_norm, self.project = parameters.norm("layer_norm"), parameters.linear("post_extract_proj")
        encoder = parameters.under("encoder")
        direction, length = encoder["pos_conv.0.weight_v"], encoder["pos_conv.0.weight_g"]
        weight = direction * length / direction.norm(dim=(0, 1), keepdim=True)
        self.position = weight.to(self.precision), encoder["pos_conv.0.bias"].to(self.precision)
        self.position_bias = _position_bias(encoder["layers.0.self_attn.relative_attention_bias.weight"], self.frames)
        self.norm = encoder.norm("layer_norm")
        self.layers = [_Layer(encoder.under(f"layers.{index}")) for index in range(_LAYERS)]

    def __call__(self, samples: Tensor, lengths: Tensor) -> Iterator[Tensor]:
        """The input to the first layer and the output of each, averaged over the frames that start within `lengths`."""
        is_heard = torch.arange(self.frames, device=samples.device) * _HOP < lengths[:, None]
        if samples.is_cpu:  # A GPU keeps one shape, so that a window meets the same kernels in any company.
            is_heard = is_heard[:, : int(is_heard.sum(dim=1).max())]
        frames, shares = is_heard.shape[1], (is_heard / is_heard.sum(dim=1, keepdim=True))[..., None]
        x = self.project(self.frame_norm(self.convolutions(samples, frames))) * is_heard[..., None]
        weight, bias = self.position
        position = functional.conv1d(x.mT, weight, bias, padding=weight.shape[2] // 2, groups=_POSITION_GROUPS)
        x = self.norm(x + functional.gelu(position[..., :frames].float()).mT)
        yield (x * shares).sum(dim=1)
        padding_bias = torch.where(is_heard, 0.0, -math.inf)[:, None, None]
        for layer in self.layers:
            x = layer(x, self.position_bias[:, :frames, :frames], padding_bias)
            yield (x * shares).sum(dim=1)
