"""Arrays out of pickled checkpoints, without torch and without running the pickle's code."""

import io
import zipfile
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.core.arrays import Array
from earmark.core.errors import InputError
from earmark.core.pickles import AllowListUnpickler

_STORAGE_TYPES = {"FloatStorage": "<f4", "DoubleStorage": "<f8", "HalfStorage": "<f2", "LongStorage": "<i8"}


@dataclass
class _Tensor:
    key: str
    dtype: np.dtype[Any]
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def read(self, storage: bytes) -> Array:
        size = self.dtype.itemsize
        strides = [step * size for step in self.strides]
        # This constructor refuses a view that reaches outside the buffer.
        return np.ndarray(self.shape, self.dtype, storage, self.offset * size, strides).copy()


def read_torch(data: bytes) -> dict[str, Array]:
    """The tensors of a state dict that `torch.save` wrote, in its zip format or the older one."""
    dtypes: dict[str, np.dtype[Any]] = {}

    def rebuild(storage: Any, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *_: Any) -> _Tensor:
        _, dtype, key = storage[:3]
        dtypes[key] = np.dtype(dtype)
        return _Tensor(key, dtypes[key], offset, shape, strides)

    allowed: dict[tuple[str, str], Any] = {("torch", name): dtype for name, dtype in _STORAGE_TYPES.items()}
    allowed["collections", "OrderedDict"] = OrderedDict
    allowed["torch._utils", "_rebuild_tensor_v2"] = rebuild
    allowed["torch._utils", "_rebuild_parameter"] = lambda tensor, *_: tensor
    stream = io.BytesIO(data)
    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(stream) as archive:
                folder = archive.namelist()[0].partition("/")[0]
                state = AllowListUnpickler(archive.open(f"{folder}/data.pkl"), allowed).load()
                storages = {key: archive.read(f"{folder}/data/{key}") for key in dtypes}
        else:
            *_, state, keys = (AllowListUnpickler(stream, allowed).load() for _ in range(5))
            storages = {
                key: stream.read(int.from_bytes(stream.read(8), "little") * dtypes[key].itemsize) for key in keys
            }
        return {name: t.read(storages[t.key]) for name, t in state.items() if isinstance(t, _Tensor)}
    except InputError:
        raise
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(f"not a PyTorch state dict, or a damaged one ({error})") from error
