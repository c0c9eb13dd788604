"""Chords over time: `.lab` files, and the share of their time that other chords agree with."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from earmark.controls.harte import NO_CHORD, OTHER, triad_of
from earmark.core.arrays import Array
from earmark.core.errors import InputError, Undefined
from earmark.core.files import read_bytes
from earmark.core.item import Item, feature
from earmark.core.parts import Window
from earmark.core.text import decode

_MAX_BYTES = 2**24
_OVERLAP = 0.011
"""Seconds by which rounding may let a chord run into the next."""
_TIME = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_ROW = re.compile(rf"({_TIME})[\s,;|]+({_TIME})[\s,;|]+([^\d\s,;|](?:\([^)]*\)|[^\s,;|])*)[\s,;|]*(?:\s#.*)?")


@dataclass(frozen=True, eq=False)
class Chords(Item):
    """Harte labels with their spans in seconds, in order and without overlaps."""

    start: Array
    end: Array
    labels: tuple[str, ...]

    @classmethod
    def of(cls, rows: Iterable[tuple[float, float, str]]) -> "Chords":
        """From rows of start, end and label that are in order."""
        start, end, labels = list(zip(*rows, strict=True)) or [(), (), ()]
        return cls(np.array(start, dtype=float), np.array(end, dtype=float), labels)

    def within(self, window: Window) -> Self:
        start, end = (np.clip(times, window.start, window.end) - window.origin for times in (self.start, self.end))
        return replace(self, start=start, end=end)


@feature
def triads(chords: Chords) -> Array:
    return np.array([triad_of(label) for label in chords.labels], dtype=np.int64)


def accuracy(found: Chords, wanted: Chords) -> float:
    """The share of the wanted time with the right root and major or minor, as mir_eval's majmin.

    Time whose label is no such triad, nor N, is left out. Where nothing was found there is no chord.
    An answer without any chord scores 0, so that silence earns nothing from the wanted N.
    """
    edges = np.unique(np.concatenate([wanted.start, wanted.end, found.start, found.end]))
    middles, lengths = (edges[:-1] + edges[1:]) / 2, np.diff(edges)
    ours, theirs = _triads_at(found, middles, NO_CHORD), _triads_at(wanted, middles, OTHER)
    scored = theirs != OTHER
    if not (scored & (theirs != NO_CHORD)).any():
        raise Undefined("the control has no major or minor chord to score")
    if (ours[scored] == NO_CHORD).all():
        return 0.0
    return min(float(lengths[scored & (ours == theirs)].sum() / lengths[scored].sum()), 1.0)


def _triads_at(chords: Chords, times: Array, otherwise: int) -> Array:
    at = chords.start.searchsorted(times, side="right") - 1
    return np.where(times < np.append(chords.end, -np.inf)[at], np.append(triads(chords), otherwise)[at], otherwise)


def read_chords(source: Any) -> Chords:
    """From a `.lab` file, or from rows of start, end and label."""
    if isinstance(source, Chords):
        return source
    if isinstance(source, str | os.PathLike):
        lines = decode(read_bytes(source, _MAX_BYTES)).splitlines()
    else:
        lines = ["\t".join(map(str, row)) for row in source]
    if not (rows := sorted(_rows(lines))):
        raise InputError("it has no row of start, end and chord")
    for (_, end, _, earlier), (start, _, _, line) in pairwise(rows):
        if end > start + _OVERLAP:
            raise InputError(f"line {line}: its chord starts before that of line {earlier} ends")
    chords = Chords.of(row[:3] for row in rows)
    return replace(chords, end=np.minimum(chords.end, np.append(chords.start[1:], np.inf)))


def _rows(lines: Iterable[str]) -> Iterator[tuple[float, float, str, int]]:
    """Each chord with its line. Words above the first are a title or a header."""
    has_begun = False
    for number, line in enumerate(lines, 1):
        text = line.replace('"', "").strip(" \t,;|")
        is_heading = not has_begun and not re.match(rf"(\S+[\s,;|]+)?{_TIME}[\s,;|]+({_TIME}|[A-GNX]\S*$)", text)
        if not text or text[0] == "#" or is_heading:
            continue
        has_begun = True
        try:
            if not (row := _ROW.fullmatch(text)):
                raise InputError(f"{text[:40]!r} is not a start, an end and a chord")
            start, end = (float(cell.replace(",", ".")) for cell in row.group(1, 2))
            if not -_OVERLAP <= start <= end < np.inf:
                raise InputError(f"{row[1]} and {row[2]} are not a start and a later end in seconds")
            triad_of(row[3])
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
        yield start, end, row[3], number
