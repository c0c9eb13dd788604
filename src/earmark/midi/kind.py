"""MIDI as the runner sees it."""

import earmark.midi.metrics  # noqa: F401
from earmark.core.kind import Kind
from earmark.midi.readers import read
from earmark.midi.theory import parse_key

KIND = Kind(
    name="midi",
    read=lambda source, settings: {"": read(source)},
    seconds=0.001,
    check=lambda settings: settings.key is None or parse_key(settings.key),
)
