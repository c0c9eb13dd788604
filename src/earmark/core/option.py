"""Options, which kinds, metrics and embeddings declare. Flags, keywords and the signature follow from them."""

import difflib
import os
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from earmark.core.errors import InputError, UsageError
from earmark.core.text import last_name


@dataclass(frozen=True)
class Option:
    """A keyword of the Python functions, and with dashes a flag of the commands.

    parse: turns a flag's text into a value. By default it is the type of `default`, and `bool` makes a switch.
    settle: gives a value its standard form, or raises `UsageError`.
    signed: False if it moves no number, or reaches the signature through the label of what it loads.
    """

    name: str
    default: Any = None
    help: str = ""
    _: KW_ONLY
    parse: Callable[[str], Any] | None = None
    choices: Sequence[Any] | None = None
    settle: Callable[[Any], Any] | None = None
    signed: bool = True

    def checked(self, value: Any) -> Any:
        if value is None:
            return self.default
        if (choices := self.choices) is not None and value not in choices:
            allowed = f"{choices[0]} to {choices[-1]}" if isinstance(choices, range) else ", ".join(map(str, choices))
            raise UsageError(f"{self.name} cannot be {value!r}; choose from {allowed}")
        try:
            return self.settle(value) if self.settle else value
        except InputError as error:
            raise UsageError(str(error)) from error


class Settings(SimpleNamespace):
    """The value of each option that applies to a run, as an attribute."""

    def changed(self, **values: Any) -> "Settings":
        return Settings(**vars(self) | values)

    def of(self, options: Iterable[Option]) -> dict[str, Any]:
        return {option.name: getattr(self, option.name, option.default) for option in options}

    def signed(self, options: Iterable[Option]) -> list[str]:
        """These options' entries in a signature."""
        values = self.of(option for option in options if option.signed)
        return [f"{name}:{'auto' if value is None else _shared(str(value))}" for name, value in values.items()]


def _shared(value: str) -> str:
    """An absolute path gives way to its last name and a hash, which still tells it from another."""
    name = last_name(value)
    return value if name == value else f"{name}@{zlib.crc32(value.encode(errors='replace')):08x}"


def absolute_if_file(value: Any) -> Any:
    """A worker may start in another folder. A name that is no file stays as it is."""
    if not isinstance(value, str | os.PathLike):
        return value
    path = Path(value).expanduser()
    return str(path.absolute()) if os.path.exists(path) else os.fspath(value)  # noqa: PTH110  It never raises.


CALIBRATION = Option("calibration", None, "a file from `earmark calibrate`, in place of any built-in one", signed=False)
EMBEDDING = Option("embedding", None, "the embedding that the set measures use", signed=False)
HUMAN = Option("human", signed=False)
"""A kind's model of human work, as a calibration: the given one, or one that is fitted on the reference."""
SHARED = (CALIBRATION, EMBEDDING)


def by_name(options: Iterable[Option]) -> Mapping[str, Option]:
    found: dict[str, Option] = {}
    for option in options:
        if found.setdefault(option.name, option) != option:
            raise UsageError(f"two different options are called {option.name!r}; give yours another name")
    return found


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that does not exist, with the likeliest intended one."""
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"unknown {what} {name!r}" + (f"; did you mean {close[0]!r}?" if close else "")


def names_in(given: str | Iterable[str]) -> set[str]:
    """The names in one or more texts, which may each hold several between commas. A function gives its own."""
    texts = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return {name.strip() for text in texts for name in str(getattr(text, "__name__", text)).split(",")} - {""}
