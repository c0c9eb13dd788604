"""Running torch networks repeatably, from any number of threads."""

import platform
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from earmark.core.arrays import Array
from earmark.core.errors import Unavailable
from earmark.models.precision import cpu_has_bfloat16

Model = TypeVar("Model")
_MODELS_KEPT = 8
# Torch's settings belong to the whole process, so one thread at a time changes them and computes.
_turn = threading.RLock()


@contextmanager
def exact() -> Iterator[None]:
    """Full float32 on one thread, whatever the caller has set. The caller's settings come back afterwards."""
    backends: Any = torch.backends
    with _turn, ExitStack() as restore, torch.inference_mode():
        if torch.get_default_device().type != "cpu":  # Setting it slows every call, so it is set only if need be.
            restore.enter_context(torch.device("cpu"))
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        if hasattr(backends.cudnn, "conv"):  # Torch 2.9 replaced the switches below, and forbids mixing the two.
            users = (backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul, backends.mkldnn.conv)
            wanted: list[tuple[Any, str, Any]] = [
                (user, "fp32_precision", "ieee") for user in users if user.fp32_precision != "none"
            ]
        else:
            wanted = [(user, "allow_tf32", False) for user in (backends.cuda.matmul, backends.cudnn)]
        for owner, name, value in [*wanted, (backends.cudnn, "benchmark", False)]:
            if getattr(owner, name) != value:
                restore.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, value)
        for kind in ("cpu", "cuda"):
            if torch.is_autocast_enabled(kind):
                restore.enter_context(torch.autocast(kind, enabled=False))
        try:
            yield
        except torch.cuda.OutOfMemoryError as error:
            raise Unavailable("the GPU is out of memory; free some, or use --device cpu") from error


def one_copy(build: Callable[..., Model]) -> Callable[..., Model]:
    """Build a model once for each set of arguments, even when threads ask at the same moment. Old ones go."""
    built: dict[tuple[Any, ...], Model] = {}

    def model(*key: Any) -> Model:
        if (found := built.get(key)) is not None:
            return found
        with exact():
            if key not in built:
                if len(built) == _MODELS_KEPT:
                    del built[next(iter(built))]
                built[key] = build(*key)
            return built[key]

    return model


class Linear:
    """A dense layer that takes its input to the precision of its weights, and gives its output in that precision.

    On a CPU it calls oneDNN, which can be twice as fast as the BLAS behind torch's own.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, activation: str = "none") -> None:
        self.precision = weight.dtype
        # Without bfloat16 instructions, the same rounded numbers are multiplied far faster as float32.
        weight = weight.float() if weight.is_cpu and not cpu_has_bfloat16() else weight
        self.packed, self.arithmetic = weight.is_cpu and _has_onednn(), weight.dtype
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, 256) if self.packed else weight
        self.bias = bias if self.packed or bias is None else bias.to(weight.dtype)
        self.activation = activation
        # On ARM, a fused GELU sends the whole product to oneDNN's slow reference kernel.
        self.fused = self.packed and platform.machine().lower() in ("x86_64", "amd64")

    def __call__(self, x: Tensor) -> Tensor:
        x = x.to(self.precision).to(self.arithmetic)
        if self.packed:
            inside = self.activation if self.fused else "none"
            x = torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, inside, [], "none")
        else:
            x = functional.linear(x, self.weight, self.bias)
        if not self.fused and self.activation != "none":
            x = getattr(functional, self.activation)(x)
        return x.to(self.precision)


@cache
def _has_onednn() -> bool:
    return all(hasattr(torch.ops.mkldnn, name) for name in ("_reorder_linear_weight", "_linear_pointwise"))


class Network:
    """A torch network as a function of arrays, with a row for each input."""

    def __init__(self, forward: Callable[[Tensor], Tensor], device: str, gpu_batch: int) -> None:
        self.forward, self.device, self.batch = forward, device, None if device == "cpu" else gpu_batch

    def __call__(self, rows: Array) -> Array:
        with exact():
            inputs = torch.tensor(padded(rows, self.batch), dtype=torch.float32, device=self.device)
            return self.forward(inputs)[: len(rows)].cpu().numpy()


def padded(rows: Array, batch: int | None) -> Array:
    """A short batch is filled out, so that on a GPU a row meets the same kernels in any company."""
    return rows if batch is None or len(rows) >= batch else np.resize(rows, (batch, *rows.shape[1:]))
