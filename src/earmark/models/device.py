"""Where torch runs. Importing it takes seconds, so that waits until there is work for it or a GPU to ask about."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from earmark.core.errors import Unavailable, UsageError

GPU_BATCH = 16


def require(model: str, *packages: str) -> None:
    if missing := [name for name in packages if find_spec(name) is None]:
        raise Unavailable(f'{model} needs {", ".join(missing)}; in earmark\'s folder, run `pip install ".[models]"`')


def on_gpu(device: str) -> bool:
    return resolve(device) != "cpu"


def may_be_gpu(device: str) -> bool:
    """`on_gpu` as far as that can be told without torch."""
    name = device_name(device)
    return _has_gpu_driver() if name == "auto" else name != "cpu"


def device_name(device: object) -> str:
    name = str(device).strip().lower()
    if not re.fullmatch(r"auto|cpu|mps(:0)?|cuda(:[0-9]{1,3})?", name):
        raise UsageError(f"device cannot be {device!r}; choose from auto, cpu, cuda, cuda:N, mps")
    return name


def resolve(device: object) -> str:
    """One name for each device: cpu, cuda:N or mps."""
    name = device_name(device)
    return "cpu" if name == "cpu" or find_spec("torch") is None else _find(name)


@cache
def _find(name: str) -> str:
    if name == "auto" and not _has_gpu_driver():
        return "cpu"
    import torch

    if name == "auto":
        return "cuda:0" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    found = torch.cuda.device_count() if kind == "cuda" else int(torch.backends.mps.is_available())
    if int(number or 0) >= found:
        raise UsageError(f"device cannot be {name!r}: torch finds {found or 'no'} {kind} device{'s' * (found != 1)}")
    return f"cuda:{int(number or 0)}" if kind == "cuda" else kind


@cache
def _has_gpu_driver() -> bool:
    import ctypes

    for library in ("libcuda.so.1", "nvcuda.dll"):
        try:
            ctypes.CDLL(library)
        except OSError:
            continue
        return True
    return Path("/dev/kfd").exists()  # AMD's, which torch also calls cuda.
