"""Trigram counts over tokens, for each course."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from earmark.chart.features import TOKENS, token_count
from earmark.core.arrays import Array, distinct, ngram_codes
from earmark.core.calibration import Calibration
from earmark.core.errors import Undefined
from earmark.core.item import feature

SMOOTHING = 0.05


class Tally:
    """How often each code occurs. Taiko's few codes index a table; the many of lanes are searched for in `codes`."""

    def __init__(self, codes: Array, counts: Array | None, possible: int) -> None:
        self._is_table = possible <= TOKENS**3
        self.codes = distinct(codes)
        self.counts = np.bincount(self.places(codes), counts, possible if self._is_table else len(self.codes) + 1)

    def places(self, codes: Array) -> Array:
        """Where the codes are in `counts`. Those that a search does not find share its last place, which stays 0."""
        if self._is_table:
            return codes
        found = self.codes.searchsorted(codes)
        return np.where(self.codes.take(found, mode="clip") == codes, found, len(self.codes))

    def of(self, codes: Array) -> Array:
        return self.counts[self.places(codes)]


class SequenceModel(NamedTuple):
    """Counts by trigram code and by context code, to the `base`. `vocabulary` is the distinct tokens in all courses."""

    trigrams: Tally
    contexts: Tally
    base: int
    vocabulary: int

    @classmethod
    def of(cls, codes: Array, counts: Array | None, vocabulary: int, lanes: int = 0) -> "SequenceModel":
        base = token_count(lanes)
        return cls(Tally(codes, counts, base**3), Tally(codes // base, counts, base**2), base, vocabulary)

    def judge(self, codes: Array) -> tuple[float, float]:
        """The mean negative natural log probability of trigrams, and the share that were never seen."""
        counts = self.trigrams.of(codes)
        odds = (counts + SMOOTHING) / (self.contexts.of(codes // self.base) + SMOOTHING * self.vocabulary)
        return -float(np.log(odds).sum()) / len(codes), 1 - np.count_nonzero(counts) / len(codes)

    def add(self, sequences: Iterable[Array], times: int) -> None:
        """Count again, or take away, sequences that it was made of."""
        for codes in sequences:
            for tally, own in ((self.trigrams, codes), (self.contexts, codes // self.base)):
                np.add.at(tally.counts, tally.places(own), times)


def trigrams(tokens: Array, lanes: int = 0) -> Array:
    return ngram_codes(tokens, 3, token_count(lanes))


@feature
def model_for(calibration: Calibration, course: str, lanes: int = 0) -> SequenceModel:
    stored = calibration.model.get(calibration.fitted(course))
    if stored is None or stored.get("lanes", 0) != lanes:
        notes = f"{lanes} lanes" if lanes else "don and ka"
        raise Undefined(f"the calibration has too few {course} charts with {notes}")
    return SequenceModel.of(stored["trigrams"], stored["counts"], int(stored["vocabulary"]), lanes)
