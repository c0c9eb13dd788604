"""The controls as inputs that a metric can ask for. Where one is not given, the item's reference takes its place."""

from functools import partial
from typing import Any

from earmark.controls.keys import parse_key
from earmark.controls.pace import parse_meter, parse_tempo
from earmark.core.item import Item
from earmark.core.metric import Input


def _read_chords(source: Any) -> Item:
    from earmark.controls.chords import read_chords

    return read_chords(source)


control = partial(Input, stand_in="ref", optional=True)

CHORDS = control(
    "chords", "no chords were given: use --controls or --manifest", ("chords",), suffixes=(".lab",), read=_read_chords
)
"""`Chords`."""
KEY = control("key", "no key was given: use --manifest or --controls")
"""A key's number."""
TEMPO = control("tempo", "no tempo was given: use --manifest or --controls")
"""Beats a minute."""
METER = control("meter", "no meter was given: use --manifest or --controls")
"""A `Meter`."""
TEXT = Input("text", "no prompt was given: use --manifest")

INPUTS = (CHORDS, KEY, TEMPO, METER)
PARSERS = {"key": parse_key, "tempo": parse_tempo, "meter": parse_meter}
COLUMNS = {"key": "key", "tempo": "tempo", "bpm": "tempo", "meter": "meter", "metre": "meter", "timesignature": "meter"}
COLUMNS |= dict.fromkeys(("caption", "prompt", "text", "description"), "caption")
