"""Where a run begins to copy, or to collapse. Each step is held against the soundest stretch before it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from earmark.analysis.curves import Curve, against
from earmark.analysis.verdicts import is_clear
from earmark.core.scores import Key
from earmark.stats.student import Spread

_STRETCH = 5
_AS_SOUND = 0.75
# Shares of a step's items.
_MORE_ITEMS = 0.1
_MOST_ITEMS = 0.5
# Shares of the value that a curve had before.
_VARIETY_LEFT = 0.6
_VARIETY_DENTED = 0.85
_REACH_LEFT = 0.5
_DIVERSITY_LEFT = 1 / 3
_SAMPLES_ALIKE = 0.15
"""A value of `sample_diversity`."""
_SIGNS = 5
"""Of collapse: failures, variety, sample diversity, recall and coverage."""


class Tally(NamedTuple):
    """How many of a step's items, and of its songs, are spoilt."""

    spoilt: int
    items: int
    spoilt_songs: int
    songs: int

    @classmethod
    def of(cls, spoilt: Sequence[Key], asked: Sequence[Key]) -> "Tally":
        return cls(len(spoilt), len(asked), len({key.song for key in spoilt}), len({key.song for key in asked}))

    @property
    def share(self) -> float:
        return self.spoilt / max(self.items, 1)


def mostly_spoilt(tallies: Sequence[Tally]) -> list[int]:
    return [at for at, tally in enumerate(tallies) if tally.share >= _MOST_ITEMS]


def more_spoilt(tallies: Sequence[Tally]) -> list[int]:
    """The steps in which clearly more is spoilt than before."""
    found = []
    for at, stretch in _stretches({at: 1 - tally.share for at, tally in enumerate(tallies)}):
        before, now = Tally(*map(sum, zip(*(tallies[other] for other in stretch), strict=True))), tallies[at]
        p = _fisher(now.spoilt_songs, now.songs, before.spoilt_songs, before.songs)
        if now.share - before.share >= _MORE_ITEMS and is_clear(p, _chances(len(tallies))):
            found.append(at)
    return found


def variety_lost(
    variety: Curve, human: float | None, sets: Mapping[str, Curve], at_chance: Sequence[bool]
) -> dict[int, str]:
    """The cause for each step that has lost variety. `human` is the reference's own variety."""
    # Wild early steps vary more than music does, so a fall counts only below the reference.
    below = {at: point.value / human if human else 0.0 for at, point in variety.points.items()}
    dented = {at for at in _falls(variety, _VARIETY_DENTED, adjusted=False) if below[at] < _VARIETY_DENTED}
    found: dict[int, str] = {}
    for name, curve in sets.items():
        if name == "sample_diversity":  # It also falls as a model learns to follow its prompts, but not so far.
            alike = [at for at in _falls(curve, _DIVERSITY_LEFT) if curve.points[at].value < _SAMPLES_ALIKE]
            found |= dict.fromkeys(alike, "the samples of a prompt are much the same")
        elif name.partition("_")[0] in ("recall", "coverage"):  # These also fall for music that is merely worse.
            narrow = [at for at in _falls(curve, _REACH_LEFT) if at in dented]
            found = dict.fromkeys(narrow, f"the items vary less, and {name} has halved") | found
    same = [at for at in _falls(variety, _VARIETY_LEFT) if at in dented]
    # Slips keep copies of one piece apart, but such copies also fit any prompt as well as their own.
    same += [
        at for at in _falls(variety, _VARIETY_DENTED) if at in dented and at_chance[at] and not all(at_chance[:at])
    ]
    return found | dict.fromkeys(same, "different prompts get much the same output")


def beginning(found: Sequence[int], steps: int) -> int:
    """The start of the run that reaches the last step, across gaps of one; or else the first that was found."""
    start = steps
    for at in sorted(found, reverse=True):
        start = at if start - at <= 2 else start
    return start if start < steps else min(found)


def _falls(curve: Curve, left: float, adjusted: bool = True) -> Iterator[int]:
    """The steps that are clearly under the share `left` of what they were."""
    for at, stretch in _stretches({at: curve.points[at].value for at in curve.testable}):
        difference, left_out = curve.weighed(against(at, stretch))
        if (value := curve.points[at].value) < left * (value - difference):
            chances = _chances(len(curve.points)) if adjusted else 1
            if is_clear(Spread.of_left_out(left_out).p(difference), chances):
                yield at


def _stretches(soundness: Mapping[int, float]) -> Iterator[tuple[int, Sequence[int]]]:
    """Each step after the first, with the soundest run of up to five steps that ends before it."""
    best: Sequence[int] = ()
    most, places = -math.inf, list(soundness)
    for index, at in enumerate(places):
        if best:
            yield at, best
        # A long run is steadier, so it is shortened only by what is far less sound than its last step.
        stretch = places[max(index + 1 - _STRETCH, 0) : index + 1]
        while soundness[stretch[0]] < _AS_SOUND * soundness[at]:
            del stretch[0]
        if (mean := float(np.mean([soundness[other] for other in stretch]))) >= most:
            best, most = stretch, mean


def _chances(steps: int) -> int:
    """Any step could have been held against a stretch that ends at any earlier one, on any sign."""
    return max(steps * (steps - 1) // 2, 1) * _SIGNS


def _fisher(hits: int, trials: int, other_hits: int, other_trials: int) -> float:
    """The chance of at least so many of all the hits falling in the first group. SciPy's test is slow to import."""
    total = hits + other_hits

    def log_ways(count: int, of: int) -> float:
        return math.lgamma(of + 1) - math.lgamma(count + 1) - math.lgamma(of - count + 1)

    every = log_ways(total, trials + other_trials)
    ours = range(hits, min(total, trials) + 1)
    return sum(math.exp(log_ways(own, trials) + log_ways(total - own, other_trials) - every) for own in ours)
