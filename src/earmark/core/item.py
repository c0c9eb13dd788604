"""The thing that is scored, and the features that its metrics share."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Self, TypeVar, cast

import numpy as np

from earmark.core.parts import Window

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Item:
    """One work of any kind. It never changes, and its arrays are read-only, so what is computed from it can be kept.

    repairs: what its reader had to mend or leave out. A report shows them among the item's notes.
    window: where it lies in its file, if it is a part of one.
    """

    repairs: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    window: Window | None = field(default=None, kw_only=True, repr=False)
    features: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self.__setstate__(self.__dict__)

    @property
    def group(self) -> str | None:
        """The group within which it is summarised and compared with human work."""
        return None

    @property
    def origin(self) -> float:
        """The second of its file from which its own time counts."""
        return self.window.origin if self.window else 0.0

    def within(self, window: Window) -> Self:
        """As a control: what applies to that part of its item, in the part's time."""
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "features": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update({name: read_only(value) for name, value in state.items()})


def read_only(value: Any) -> Any:
    """An array, or a tuple of them, that cannot be written. The caller's own array stays as it was."""
    if isinstance(value, np.ndarray):
        value = value.view()
        value.setflags(write=False)
    elif isinstance(value, tuple) and value and isinstance(value[0], np.ndarray):
        return getattr(value, "_make", tuple)(map(read_only, value))
    return value


def feature(compute: Function) -> Function:
    """Compute `compute(item, ...)` once for each item and set of arguments."""

    @wraps(compute)
    def shared(item: Item, *args: Hashable, **options: Hashable) -> Any:
        key = (shared, args, *options.items()) if args or options else shared
        found = item.features.get(key)
        if found is None:
            found = item.features[key] = read_only(compute(item, *args, **options))
        return found

    return cast(Function, shared)


def content_digest(item: Item) -> str:
    """A hash of everything that an item holds."""
    import cloudpickle

    return hashlib.sha256(cloudpickle.dumps(item)).hexdigest()
