"""Every option that can move a number. Flags and keywords are both derived from this table."""

import difflib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from earmark.core.errors import UsageError

_PATHS = ("audio", "chord_weights", "clap_model", "vggish_weights")


def option(default: Any, text: str, *, parse: type = str, choices: Iterable[Any] | None = None) -> Any:
    return field(default=default, metadata={"help": text, "type": parse, "choices": choices})


@dataclass(frozen=True)
class Settings:
    """A metric receives the settings that it names as keyword-only parameters."""

    root: int = option(0, "MIDI: the tonic for pisr, 0 (C) to 11 (B)", parse=int, choices=range(12))
    mode: str = option("major", "MIDI: the scale for pisr", choices=("major", "minor"))
    key: str | None = option(None, "MIDI: the key for ook, such as 'F# minor' (default: estimated)")
    polyphony_threshold: int = option(
        2, "MIDI: the pitches that polyphony_rate asks for", parse=int, choices=range(1, 129)
    )
    method: str = option("dp", "MIDI: the chord recogniser for ca", choices=("dp", "viterbi"))
    chord_weights: str | None = option(None, "MIDI: a PolyDis checkpoint for cs (default: fetched)")
    course: str | None = option(None, "charts: score only this course; it also names a chart that has none")
    audio: str | None = option(None, "charts: the song, or a folder of songs named like the charts")
    tracker: str = option("madmom", "audio: the beat tracker's weights", choices=("madmom", "beatnet"))
    caption: str | None = option(None, "audio: the prompt of every clip that the manifest gives none")
    sample_rate: int | None = option(None, "audio: the rate of arrays that are given without one", parse=int)
    clap_model: str = option("laion/clap-htsat-fused", "audio: a CLAP checkpoint's name or folder")
    fad_protocol: str = option("google", "audio: how VGGish embeds clips for fad", choices=("google", "fadtk"))
    vggish_weights: str | None = option(None, "audio: torchvggish's checkpoint (default: fetched)")
    device: str = option("auto", "audio: where CLAP and VGGish run, such as cpu, cuda or cuda:1")
    calibration: Any = option(None, "a file from `earmark calibrate` (charts have a built-in one)")

    @classmethod
    def of(cls, **given: Any) -> "Settings":
        """Settings from keywords. A misspelt name or a wrong value is an error, never ignored."""
        known = {entry.name: entry.metadata["choices"] for entry in fields(cls)}
        chosen: dict[str, Any] = {}
        for name, value in given.items():
            if name not in known:
                raise UsageError(unknown("option", name, known))
            if value is None:
                continue
            choices = known[name]
            if choices is not None and value not in choices:
                allowed = f"{choices[0]} to {choices[-1]}" if isinstance(choices, range) else ", ".join(choices)
                raise UsageError(f"{name} cannot be {value!r}; choose from {allowed}")
            value = os.fspath(value) if isinstance(value, os.PathLike) else value
            # A worker may start in another folder.
            is_file = name in _PATHS and isinstance(value, str) and Path(value).expanduser().exists()
            chosen[name] = str(Path(value).expanduser().absolute()) if is_file else value
        return cls(**chosen)


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that does not exist, with the likeliest intended one."""
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"unknown {what} {name!r}" + (f"; did you mean {close[0]!r}?" if close else "")


def names_in(given: str | Iterable[str]) -> set[str]:
    """The names in one or more texts, which may each hold several between commas. A function gives its own."""
    texts = [
        getattr(text, "__name__", text)
        for text in (given if isinstance(given, Iterable) and not isinstance(given, str) else [given])
    ]
    return {name.strip() for text in texts for name in str(text).split(",")} - {""}
