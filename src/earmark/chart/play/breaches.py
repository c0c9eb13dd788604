"""The places at which a rule is broken. They are arrays until they are reported, since most are only counted."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from earmark.core.arrays import Array
from earmark.core.scores import Violation


class Breaches(NamedTuple):
    """`wording` is a format string, which takes the one of `sizes` that belongs to a time."""

    rule: str
    times: Array
    sizes: Array
    wording: str


def count(found: Iterable[Breaches]) -> int:
    return sum(len(breaches.times) for breaches in found)


def listed(found: Iterable[Breaches]) -> Iterator[Violation]:
    for rule, times, sizes, wording in found:
        for time, size in zip(times.tolist(), sizes.tolist(), strict=True):
            yield Violation(time, rule, wording.format(size))
