"""CLAP's two networks, for inference only: HTS-AT (Chen et al. 2022) for sound and RoBERTa for text."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from earmark.core.arrays import Array
from earmark.models.clap import Checkpoint
from earmark.models.device import GPU_BATCH
from earmark.models.inference import Linear, Network, exact, one_copy
from earmark.models.parameters import EPSILON, Layer, Parameters

_IMAGE, _PATCH, _WINDOW = 256, 4, 8
_QKV = ("query", "key", "value")
_MAX_CHARACTERS = 100_000  # Far more than fills the tokens, so the rest need not be split.


def _tensors(checkpoint: Checkpoint) -> dict[str, Tensor]:
    """The file is mapped, so only those that are used are read."""
    from safetensors.torch import load_file

    path = checkpoint.weights
    return load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True, mmap=True)


def _projection(parameters: Parameters) -> Layer:
    first, second = parameters.linear("linear1", activation="relu"), parameters.linear("linear2")
    return lambda x: functional.normalize(second(first(x)), dim=-1)


class _SwinBlock:
    """Attention within 8 by 8 windows of a square of tokens, then a two-layer perceptron."""

    def __init__(self, block: Parameters, side: int, shift: int) -> None:
        self.before, self.after = block.norm("layernorm_before"), block.norm("layernorm_after")
        self.qkv, self.mix = block.under("attention.self").linear(*_QKV), block.linear("attention.output.dense")
        self.widen, self.narrow = block.linear("intermediate.dense", activation="gelu"), block.linear("output.dense")

        # Shifting the square and cutting it into windows is one permutation of the tokens.
        across = side // _WINDOW
        tokens = torch.arange(side * side).view(side, side).roll((-shift, -shift), (0, 1))
        order = tokens.view(across, _WINDOW, across, _WINDOW).transpose(1, 2).reshape(across**2, -1)
        self.order = order.flatten().to(block.device)
        self.inverse = self.order.argsort()

        place = torch.arange(_WINDOW**2)
        place = place // _WINDOW * (2 * _WINDOW - 1) + place % _WINDOW
        table = block["attention.self.relative_position_bias_table"]
        self.bias = table[place[:, None] - place + place[-1]].permute(2, 0, 1)[None].contiguous()
        if shift:  # Tokens that the shift wrapped around an edge do not see those that it did not.
            region = (2 * (order // side < shift) + (order % side < shift)).to(block.device)
            self.bias = self.bias - 100 * (region[:, None, :, None] != region[:, None, None, :])
        self.bias = self.bias.to(block.precision)

    def __call__(self, x: Tensor) -> Tensor:
        heads = self.bias.shape[1]
        size = x.shape[-1] // heads
        tokens = self.qkv(self.before(x).index_select(1, self.order))
        query, key, value = tokens.view(len(x), -1, _WINDOW**2, 3, heads, size).permute(3, 0, 1, 4, 2, 5).contiguous()
        # On windows this small, torch's fused attention is slower than its three steps.
        scores = query @ key.mT
        attended = torch.add(self.bias, scores, alpha=size**-0.5, out=scores).softmax(dim=-1) @ value
        x = x + self.mix(attended.transpose(2, 3).reshape(x.shape)).index_select(1, self.inverse)
        return x.add_(self.narrow(self.widen(self.after(x))))


class _Merge:
    """Each 2 by 2 square of tokens becomes one token."""

    def __init__(self, merge: Parameters, side: int) -> None:
        self.half = side // 2
        self.norm, self.reduce = merge.norm("norm"), Linear(merge["reduction.weight"].to(merge.precision), None)

    def __call__(self, x: Tensor) -> Tensor:
        squares = x.view(len(x), self.half, 2, self.half, 2, -1).permute(0, 1, 3, 4, 2, 5)
        return self.reduce(self.norm(squares.reshape(len(x), self.half**2, -1))).float()


class AudioTower:
    """Unit embeddings of log-mel spectrograms, (windows, frames, bands). Fusion, meant for long sounds, is left out."""

    def __init__(self, checkpoint: Checkpoint, precision: str, device: str) -> None:
        model = Parameters(_tensors(checkpoint), device)
        encoder = replace(model.under("audio_model.audio_encoder"), precision=getattr(torch, precision))
        gain, offset = encoder.pair("batch_norm")
        self.gain = gain / (encoder["batch_norm.running_var"] + EPSILON).sqrt()
        self.offset = offset - self.gain * encoder["batch_norm.running_mean"]
        kernel, bias = encoder.pair("patch_embed.proj")
        self.layers: list[Layer] = [Linear(kernel.flatten(1), bias), encoder.norm("patch_embed.norm")]
        stages, side = encoder.numbered("layers"), _IMAGE // _PATCH
        for stage in stages:
            for number, block in enumerate(stage.numbered("blocks")):
                self.layers.append(_SwinBlock(block, side, _WINDOW // 2 if number % 2 and side > _WINDOW else 0))
            if stage is not stages[-1]:
                self.layers.append(_Merge(stage.under("downsample"), side))
                side //= 2
        self.layers += [encoder.norm("norm"), partial(torch.mean, dim=1), _projection(model.under("audio_projection"))]

    def __call__(self, mel: Tensor) -> Tensor:
        windows, _, bands = mel.shape
        strips, side = _IMAGE // bands, _IMAGE // _PATCH
        x = (mel * self.gain + self.offset)[:, None]
        x = functional.interpolate(x, (strips * _IMAGE, bands), mode="bicubic", align_corners=True)
        # Time is folded into strips that stack into a square image, which is then cut into patches.
        x = x.view(windows, strips, side, _PATCH, bands // _PATCH, _PATCH).permute(0, 1, 4, 2, 5, 3)
        x = x.reshape(windows, side * side, _PATCH**2)
        for layer in self.layers:
            x = layer(x)
        return x


class TextTower:
    """The unit embedding of a text, of which the first 512 tokens count."""

    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        from tokenizers import Tokenizer

        # On a CPU the weights stay in the mapped file, which worker processes share.
        tensors = _tensors(checkpoint).items()
        model = Parameters(
            {name: t.to(device, torch.float32) for name, t in tensors if name.startswith("text_")}, device
        )
        self.embeddings, self.pooler = model.under("text_model.embeddings"), model.under("text_model.pooler")
        self.layers, self.project = (
            model.numbered("text_model.encoder.layer"),
            _projection(model.under("text_projection")),
        )
        self.heads = checkpoint.text_config.get("num_attention_heads", 12)
        self.eps = checkpoint.text_config.get("layer_norm_eps", 1e-12)
        first = checkpoint.text_config.get("pad_token_id", 1) + 1
        self.positions = self.embeddings["position_embeddings.weight"][first:]
        self.tokenizer = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(len(self.positions))

    def __call__(self, text: str) -> Array:
        with exact():
            ids = self.tokenizer.encode(text[:_MAX_CHARACTERS].encode(errors="replace").decode()).ids
            x = self.embeddings["word_embeddings.weight"][ids] + self.embeddings["token_type_embeddings.weight"][0]
            x = self.embeddings.norm("LayerNorm", self.eps)(x + self.positions[: len(ids)])
            for layer in self.layers:
                query, key, value = (
                    _dense(layer, f"attention.self.{part}", x).view(len(x), self.heads, -1).transpose(0, 1)
                    for part in _QKV
                )
                attended = functional.scaled_dot_product_attention(query, key, value).transpose(0, 1).flatten(1)
                x = self._added(layer.under("attention.output"), attended, x)
                x = self._added(layer.under("output"), functional.gelu(_dense(layer, "intermediate.dense", x)), x)
            return np.array(self.project(_dense(self.pooler, "dense", x[:1]).tanh())[0].cpu().numpy())

    def _added(self, output: Parameters, update: Tensor, x: Tensor) -> Tensor:
        return output.norm("LayerNorm", self.eps)(_dense(output, "dense", update) + x)


def _dense(parameters: Parameters, name: str, x: Tensor) -> Tensor:
    """A dense layer that, unlike `Linear`, makes no copy of its weights."""
    return functional.linear(x, *parameters.pair(name))


@one_copy
def audio_tower(checkpoint: Checkpoint, precision: str, device: str) -> Network:
    return Network(AudioTower(checkpoint, precision, device), device, GPU_BATCH)


text_tower = one_copy(TextTower)
