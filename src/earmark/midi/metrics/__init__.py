"""The MIDI metrics, a module for each family. Each is a plain function of a `Piece`.

Unless a definition says otherwise, it counts pitched notes only, in integer ticks, and logs are base 2.
"""

import earmark.midi.embeddings  # noqa: F401

# isort: off
from earmark.midi.metrics import naturalness, harmony, rhythm, quality, structure, expression
from earmark.midi.metrics import notes, bars, aligned, distribution, controls, length, sets

__all__ = ["bars", "distribution", "expression", "harmony", "length", "naturalness", "notes", "quality", "rhythm"]
__all__ += ["aligned", "controls", "sets", "structure"]
