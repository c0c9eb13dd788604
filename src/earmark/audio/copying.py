"""The copy check for audio: the nearest CLAP embedding of any 10 s window."""

import numpy as np

from earmark.audio.clip import Clip, sample_blocks
from earmark.audio.embeddings import CLAP
from earmark.audio.options import LEVEL
from earmark.core.arrays import Array
from earmark.core.errors import Undefined
from earmark.core.kind import Copying
from earmark.core.metric import Step
from earmark.core.sample import Sample
from earmark.core.scores import Copy
from earmark.models import clap
from earmark.stats.copy_index import calibrate, verdict

_FLOOR, _CEILING = 0.95, 0.97
_WINDOW_SECONDS = 10
_SILENCE = 1e-3
_BLOCK = 4096


def fingerprint(
    clip: Clip, *, clap_model: str = clap.DEFAULT, level: str = LEVEL.default, device: str = "auto"
) -> Array:
    """For each window: its start and end in seconds, then its embedding. Silent ones, all alike, are left out."""
    windows = CLAP.of(clip, clap_model=clap_model, level=level, device=device)
    length = min(clip.seconds, _WINDOW_SECONDS)
    start = np.linspace(0, min(clip.seconds - length, length * (len(windows) - 1)), len(windows))
    spans = np.column_stack([start, start + length])
    heard, offset = np.zeros(len(windows), dtype=bool), 0
    for block in sample_blocks(clip, clip.rate):
        before = np.flatnonzero(np.abs(block) > _SILENCE).searchsorted(spans * clip.rate - offset)
        heard |= before[:, 0] < before[:, 1]
        offset += len(block)
    if not heard.any():
        raise Undefined("silent")
    return np.column_stack([spans + clip.origin, windows])[heard].astype(np.float32)


class WindowIndex:
    """The windows of a training set. An item's score is the greatest cosine between one of its windows and these."""

    def __init__(self, train: Sample) -> None:
        self._train = train
        self._owner = np.repeat(np.arange(len(train)), [place.shape[0] for place in train.places])
        self._blocks = list(train.blocks(_BLOCK))
        threshold, how = calibrate(train, self._nearest_other, _FLOOR, _CEILING)
        self.threshold = round(threshold, 4)
        self.rule = (
            f"An item is flagged when a 10 s window's CLAP embedding has a cosine above {self.threshold} "
            f"with a training window's ({how})."
        )

    def find(self, fingerprint: Array) -> Copy:
        """The nearest pair of windows. The share counts the item's windows that pass the threshold with that source."""
        if not self._blocks:
            return verdict(self.threshold)
        item = int(self._owner[self._closeness(fingerprint).argmax()])
        source = self._train.shelf.get(self._train.places[item])
        cosines = np.minimum(fingerprint[:, 2:] @ source[:, 2:].T, 1).astype(float).round(4)
        ours, theirs = np.unravel_index(cosines.argmax(), cosines.shape)
        share = float(np.mean(cosines.max(axis=1) > self.threshold))
        seconds = (*fingerprint[ours, :2], *source[theirs, :2])
        return verdict(self.threshold, self._train.ids[item], float(cosines.max()), share, seconds)

    def _closeness(self, fingerprint: Array) -> Array:
        """Each training window's greatest cosine with any of the item's."""
        return np.concatenate([(block[:, 2:] @ fingerprint[:, 2:].T).max(axis=1) for block in self._blocks])

    def _nearest_other(self, probe: int, same_song: Array) -> float:
        """An item's score against other songs. One that is near beyond doubt is a version, and is left out."""
        closeness = self._closeness(self._train.shelf.get(self._train.places[probe]))
        left_out = same_song.copy()
        left_out[self._owner[closeness > _CEILING]] = True
        return float(closeness[~left_out[self._owner]].max(initial=0))


COPYING = Copying(Step(name="fingerprint", function=fingerprint, options=CLAP.options, model=CLAP), WindowIndex)
