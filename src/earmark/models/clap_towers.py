"""CLAP's two networks, for inference only: HTS-AT (Chen et al. 2022) for sound and RoBERTa for text."""

from collections.abc import Callable
from functools import partial
from itertools import count, takewhile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from earmark.core.arrays import Array
from earmark.models.clap import Checkpoint
from earmark.models.device import GPU_BATCH
from earmark.models.inference import Linear, Network, exact, one_copy

Layer = Callable[[Tensor], Tensor]
_IMAGE, _PATCH, _WINDOW = 256, 4, 8
_QKV = ("query", "key", "value")
_MAX_CHARACTERS = 100_000  # Far more than fills the tokens, so the rest need not be split.


class _State:
    """A checkpoint's tensors by name. The file is mapped, so only those that are used are read.

    precision: that of the layers which `linear` gives. All else is float32.
    """

    def __init__(self, path: Path, device: str, precision: str = "float32") -> None:
        from safetensors.torch import load_file

        self.device, self.precision = device, getattr(torch, precision)
        self.tensors = (
            load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True, mmap=True)
        )

    def __getitem__(self, name: str) -> Tensor:
        return self.tensors[name].to(self.device, torch.float32)

    def numbered(self, prefix: str) -> list[str]:
        names = (f"{prefix}.{number}." for number in count())
        return list(takewhile(lambda name: any(key.startswith(name) for key in self.tensors), names))

    def pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self[f"{name}.weight"], self[f"{name}.bias"]

    def linear(self, *names: str, activation: str = "none") -> Linear:
        """One layer with the outputs of all those named, side by side."""
        weight, bias = (torch.cat(parts) for parts in zip(*map(self.pair, names), strict=True))
        return Linear(weight.to(self.precision), bias, activation)

    def norm(self, name: str, eps: float = 1e-5) -> Layer:
        weight, bias = self.pair(name)
        return partial(functional.layer_norm, normalized_shape=weight.shape, weight=weight, bias=bias, eps=eps)

    def projection(self, name: str) -> Layer:
        first, second = Linear(*self.pair(f"{name}.linear1"), "relu"), Linear(*self.pair(f"{name}.linear2"))
        return lambda x: functional.normalize(second(first(x)), dim=-1)


class _SwinBlock:
    """Attention within 8 by 8 windows of a square of tokens, then a two-layer perceptron."""

    def __init__(self, state: _State, name: str, side: int, shift: int) -> None:
        self.before, self.after = state.norm(f"{name}layernorm_before"), state.norm(f"{name}layernorm_after")
        self.qkv = state.linear(*(f"{name}attention.self.{part}" for part in _QKV))
        self.mix = state.linear(f"{name}attention.output.dense")
        self.widen = state.linear(f"{name}intermediate.dense", activation="gelu")
        self.narrow = state.linear(f"{name}output.dense")

        # Shifting the square and cutting it into windows is one permutation of the tokens.
        across = side // _WINDOW
        tokens = torch.arange(side * side).view(side, side).roll((-shift, -shift), (0, 1))
        order = tokens.view(across, _WINDOW, across, _WINDOW).transpose(1, 2).reshape(across**2, -1)
        self.order = order.flatten().to(state.device)
        self.inverse = self.order.argsort()

        place = torch.arange(_WINDOW**2)
        place = place // _WINDOW * (2 * _WINDOW - 1) + place % _WINDOW
        table = state[f"{name}attention.self.relative_position_bias_table"]
        self.bias = table[place[:, None] - place + place[-1]].permute(2, 0, 1)[None].contiguous()
        if shift:  # Tokens that the shift wrapped around an edge do not see those that it did not.
            region = (2 * (order // side < shift) + (order % side < shift)).to(state.device)
            self.bias = self.bias - 100 * (region[:, None, :, None] != region[:, None, None, :])
        self.bias = self.bias.to(state.precision)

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

    def __init__(self, state: _State, name: str, side: int) -> None:
        self.half = side // 2
        self.norm = state.norm(f"{name}.norm")
        self.reduce = Linear(state[f"{name}.reduction.weight"].to(state.precision), None)

    def __call__(self, x: Tensor) -> Tensor:
        squares = x.view(len(x), self.half, 2, self.half, 2, -1).permute(0, 1, 3, 4, 2, 5)
        return self.reduce(self.norm(squares.reshape(len(x), self.half**2, -1))).float()


class AudioTower:
    """Unit embeddings of log-mel spectrograms, (windows, frames, bands). Fusion, meant for long sounds, is left out."""

    def __init__(self, checkpoint: Checkpoint, precision: str, device: str) -> None:
        state, name = _State(checkpoint.weights, device, precision), "audio_model.audio_encoder"
        gain, offset = state.pair(f"{name}.batch_norm")
        self.gain = gain / (state[f"{name}.batch_norm.running_var"] + 1e-5).sqrt()
        self.offset = offset - self.gain * state[f"{name}.batch_norm.running_mean"]
        kernel, bias = state.pair(f"{name}.patch_embed.proj")
        self.layers: list[Layer] = [Linear(kernel.flatten(1), bias), state.norm(f"{name}.patch_embed.norm")]
        stages, side = state.numbered(f"{name}.layers"), _IMAGE // _PATCH
        for stage in stages:
            for number, block in enumerate(state.numbered(f"{stage}blocks")):
                self.layers.append(_SwinBlock(state, block, side, _WINDOW // 2 if number % 2 and side > _WINDOW else 0))
            if stage != stages[-1]:
                self.layers.append(_Merge(state, f"{stage}downsample", side))
                side //= 2
        self.layers += [state.norm(f"{name}.norm"), partial(torch.mean, dim=1), state.projection("audio_projection")]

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

        self.state = state = _State(checkpoint.weights, device)
        # Weights stay in the mapped file, which worker processes share.
        state.tensors = {name: state[name] for name in state.tensors if name.startswith("text_")}
        self.layers, self.project = state.numbered("text_model.encoder.layer"), state.projection("text_projection")
        self.heads = checkpoint.text_config.get("num_attention_heads", 12)
        self.eps = checkpoint.text_config.get("layer_norm_eps", 1e-12)
        first = checkpoint.text_config.get("pad_token_id", 1) + 1
        self.positions = state["text_model.embeddings.position_embeddings.weight"][first:]
        self.tokenizer = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(len(self.positions))

    def __call__(self, text: str) -> Array:
        state = self.state

        def dense(name: str, x: Tensor) -> Tensor:
            return functional.linear(x, *state.pair(name))

        def added(name: str, update: Tensor, x: Tensor) -> Tensor:
            return state.norm(f"{name}.LayerNorm", self.eps)(dense(f"{name}.dense", update) + x)

        with exact():
            ids = self.tokenizer.encode(text[:_MAX_CHARACTERS].encode(errors="replace").decode()).ids
            name = "text_model.embeddings"
            x = state[f"{name}.word_embeddings.weight"][ids] + state[f"{name}.token_type_embeddings.weight"][0]
            x = state.norm(f"{name}.LayerNorm", self.eps)(x + self.positions[: len(ids)])
            for name in self.layers:
                query, key, value = (
                    dense(f"{name}attention.self.{part}", x).view(len(x), self.heads, -1).transpose(0, 1)
                    for part in _QKV
                )
                attended = functional.scaled_dot_product_attention(query, key, value).transpose(0, 1).flatten(1)
                x = added(f"{name}attention.output", attended, x)
                x = added(f"{name}output", functional.gelu(dense(f"{name}intermediate.dense", x)), x)
            return np.array(self.project(dense("text_model.pooler.dense", x[:1]).tanh())[0].cpu().numpy())


@one_copy
def audio_tower(checkpoint: Checkpoint, precision: str, device: str) -> Network:
    return Network(AudioTower(checkpoint, precision, device), device, GPU_BATCH)


text_tower = one_copy(TextTower)
