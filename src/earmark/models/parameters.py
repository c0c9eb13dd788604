"""The tensors of a checkpoint, and the layers that are made of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import count, takewhile

import torch
from torch import Tensor
from torch.nn import functional

from earmark.models.inference import Linear

Layer = Callable[[Tensor], Tensor]
EPSILON = 1e-5


@dataclass(frozen=True)
class Parameters:
    """Those whose names start with `prefix`. The products of `linear` run in `precision`, and all else in float32."""

    state: Mapping[str, Tensor]
    device: str
    precision: torch.dtype = torch.float32
    prefix: str = ""

    def __getitem__(self, name: str) -> Tensor:
        return self.state[self.prefix + name].to(self.device, torch.float32)

    def under(self, name: str) -> "Parameters":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def numbered(self, name: str) -> list["Parameters"]:
        """The members of a list of layers."""
        members = (self.under(f"{name}.{number}") for number in count())
        return list(takewhile(lambda member: any(key.startswith(member.prefix) for key in self.state), members))

    def pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self[f"{name}.weight"], self[f"{name}.bias"]

    def linear(self, *names: str, activation: str = "none") -> Linear:
        """One layer with the outputs of all those named, side by side."""
        weight, bias = (torch.cat(parts) for parts in zip(*map(self.pair, names), strict=True))
        return Linear(weight.to(self.precision), bias, activation)

    def norm(self, name: str, epsilon: float = EPSILON) -> Layer:
        weight, bias = (part.clone() for part in self.pair(name))  # Copies, so that a mapped file can be let go.
        return lambda x: functional.layer_norm(x.float(), weight.shape, weight, bias, epsilon)
