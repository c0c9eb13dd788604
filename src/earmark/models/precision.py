"""The precision of a network's large products. It is settled without torch, which a cached run never imports."""

from functools import cache
from pathlib import Path

from earmark.models.device import may_be_gpu

CHOICES = ("auto", "float32", "bfloat16")


def resolve_precision(precision: str, device: str) -> str:
    if precision != "auto":
        return precision
    return "bfloat16" if cpu_has_bfloat16() and not may_be_gpu(device) else "float32"


@cache
def cpu_has_bfloat16() -> bool:
    try:
        return "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    except OSError:
        return False
