"""The copy check for audio: the peaks of a spectrogram, aligned with those of a training set.

`peaks` takes the peaks from a clip, `figures` proposes where two clips may run together, and `alignment` follows
and scores such a passage. `index` puts these together.
"""

from earmark.audio.copying.index import PeakIndex
from earmark.audio.copying.peaks import fingerprint
from earmark.core.copying import Copying
from earmark.core.metric import Step

__all__ = ["COPYING", "fingerprint"]

COPYING = Copying(Step(name="fingerprint", function=fingerprint), PeakIndex)
