"""Reading a pickle without running its code."""

import pickle
from collections.abc import Mapping
from typing import IO, Any

from earmark.core.errors import InputError


class AllowListUnpickler(pickle.Unpickler):
    """Builds only what `allowed` maps a (module, name) to."""

    def __init__(self, file: IO[bytes], allowed: Mapping[tuple[str, str], Any]) -> None:
        super().__init__(file, encoding="latin-1")
        self.allowed = allowed

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in self.allowed:
            raise InputError(f"the file holds a {module}.{name}, which is not plain data")
        return self.allowed[module, name]

    def persistent_load(self, pid: Any) -> Any:
        return pid
