"""MIDI as the runner sees it."""

import earmark.midi.metrics  # noqa: F401
from earmark.core.kind import Kind
from earmark.core.settings import Settings
from earmark.midi.readers import read
from earmark.midi.theory import parse_key


def _settle(settings: Settings) -> Settings:
    if settings.key is not None:
        parse_key(settings.key)
    return settings


KIND = Kind(
    name="midi",
    read=lambda source, settings: {"": read(source)},
    seconds=0.001,
    settle=_settle,
)
