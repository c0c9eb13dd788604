"""The options of MIDI, and the inputs that its metrics can ask for."""

from earmark.controls import inputs as controls
from earmark.controls.keys import parse_key
from earmark.core.metric import REF, Input
from earmark.core.option import Option, absolute_if_file
from earmark.core.parts import BARS, SPAN, TRACKS, parse_tracks


def _checked_key(name: str) -> str:
    parse_key(str(name))
    return name


ROOT = Option("root", 0, "the tonic for pisr, 0 (C) to 11 (B)", choices=range(12))
MODE = Option("mode", "major", "the scale for pisr", choices=("major", "minor"))
KEY = Option("key", None, "the key for ook, such as 'F# minor' (default: estimated)", settle=_checked_key)
POLYPHONY_THRESHOLD = Option(
    "polyphony_threshold", 2, "the pitches that polyphony_rate asks for", choices=range(1, 129)
)
METHOD = Option("method", "dp", "the chord recogniser for ca", choices=("dp", "viterbi"))
RECOGNISER = Option("method", "learnt", "the recogniser of `earmark chords`", choices=("learnt", "dp", "viterbi"))
CHORD_WEIGHTS = Option(
    "chord_weights", None, "a PolyDis checkpoint for cs (default: fetched)", settle=absolute_if_file, signed=False
)
GRID = Option(
    "grid", "auto", "auto finds beats and bars from notes that ignore the file's own", choices=("auto", "declared")
)
MELODY_TRACK = Option(
    "melody_track", None, "the melody for melody_fit: a track's name or number (default: found)", settle=parse_tracks
)
PARTS = (BARS, SPAN, TRACKS)
OPTIONS = (*PARTS, GRID, ROOT, MODE, KEY, POLYPHONY_THRESHOLD, METHOD, CHORD_WEIGHTS, MELODY_TRACK)

INSTRUMENTS = controls.control("instruments", "no instruments were given: use --manifest or --controls")
"""For each instrument, the programs that may play it."""
MELODY = Input("melody", stand_in="ref", spared=(TRACKS.name,))
"""The piece that holds the melody: the reference, or without one the item itself."""
INPUTS = (REF, *controls.INPUTS, INSTRUMENTS, MELODY, controls.TEXT)
