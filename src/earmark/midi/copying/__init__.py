"""The copy check for MIDI: the lines of a piece, aligned with those of a training set.

`lines` takes the lines from a piece, `figures` proposes where two may run together, and `alignment` scores that
by what `commonness` makes of each note. `index` puts these together.
"""

from earmark.core.copying import Copying
from earmark.core.metric import Step
from earmark.midi.copying.index import LineIndex
from earmark.midi.copying.lines import fingerprint

__all__ = ["COPYING", "fingerprint"]

COPYING = Copying(Step(name="fingerprint", function=fingerprint), LineIndex)
