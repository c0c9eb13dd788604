"""The audit's faults and controls for MIDI. Each is a plain function that returns a changed copy of a `Piece`."""

from earmark.midi.corruptions.disobedience import *  # noqa: F403
from earmark.midi.corruptions.faults import *  # noqa: F403
from earmark.midi.corruptions.neutral import *  # noqa: F403
