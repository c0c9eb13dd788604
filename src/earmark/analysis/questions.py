"""One question of a listening test, and how well a metric follows its answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.analysis.documents import CeilingJson, ChoicesJson, CorrelationJson, Estimate, QuestionJson
from earmark.analysis.heard import Items, MetricValues, by_unit, known_count, known_mean, or_null
from earmark.core.arrays import Array
from earmark.core.errors import Undefined
from earmark.core.evidence import LEVELS, Level
from earmark.core.metric import oriented
from earmark.stats import agreement as formulas
from earmark.stats.agreement import FEWEST_UNITS, Answers
from earmark.stats.bootstrap import DRAWS, interval
from earmark.stats.significance import FEWEST_SONGS

_NORMAL_95 = 1.96


@dataclass
class Question:
    name: str
    answers: Answers
    items: Items

    @cached_property
    def scores(self) -> dict[Level, Array]:
        return {level: self.answers.scores(self.items.units[level])[0] for level in LEVELS}

    @cached_property
    def _system_draws(self) -> Array:
        systems = self.items.units["system"]
        return np.concatenate([self.answers.scores(systems, drawn) for drawn in self.answers.drawn(self.items.songs)])

    def summary(self) -> QuestionJson:
        return {
            "answers": len(self.answers.item),
            "items": known_count(self.scores["item"]),
            "systems": known_count(self.scores["system"]),
            "ceiling": {level: self._ceiling(level) for level in LEVELS},
        }

    def _ceiling(self, level: Level) -> CeilingJson:
        try:
            _need_units(self.scores[level], level)
            return {"rho": formulas.ceiling(self.answers, self.items.units[level])}
        except Undefined as reason:
            return {"rho": None, "reason": str(reason)}

    def correlation(self, measured: MetricValues, level: Level) -> CorrelationJson:
        """A system's score from the listeners is over all its items, so one that a metric skips still counts there."""
        metric, theirs = measured.metric, self.scores[level]
        values = np.where(np.isnan(self.scores["item"]), np.nan, measured.values)
        is_flawed = np.array([flaw is not None for flaw in self.items.flaws])
        if measured.estimates is not None and level == "system":
            raw = np.array([estimate["mean"] for estimate in measured.estimates], dtype=float)
            ours = oriented(raw, metric.direction)
            used = sum(estimate["n"] for estimate in measured.estimates if estimate["mean"] is not None)
            flawed = None
        else:
            raw, ours = (
                by_unit(side, self.items.units[level]) for side in (values, oriented(values, metric.direction))
            )
            used, flawed = known_count(values), known_count(values[is_flawed])
        found: CorrelationJson = {
            "metric": metric.name,
            "question": self.name,
            "level": level,
            "rho": None,
            "ci": None,
            "raw": None,
            "n": known_count(ours + theirs),
            "items": used,
            "flawed": flawed,
        }
        try:
            _need_units(theirs, level)
            if level == "item" and measured.estimates is not None and not metric.each:
                raise Undefined("it has a value for a set, and none for an item")
            found["rho"] = rho = _rho(ours, theirs, level, measured.reason)
        except Undefined as reason:
            found["reason"] = str(reason)
            return found
        found["raw"] = or_null(formulas.spearman(raw, theirs))
        found["ci"] = _interval(self._draws(measured, values, level), rho)
        if level == "item" and flawed:
            intact = np.where(is_flawed, np.nan, ours)
            found["without_flawed"] = (
                or_null(formulas.spearman(intact, theirs)) if used - flawed >= FEWEST_UNITS else None
            )
        return found

    def _draws(self, measured: MetricValues, values: Array, level: Level) -> Array | None:
        songs, systems, direction = self.items.songs, self.items.units["system"], measured.metric.direction
        if measured.estimates is not None and level == "system":
            drawn = _set_draws(measured.estimates)
            return None if drawn is None else formulas.spearman(oriented(drawn, direction), self._system_draws)
        if len(set(songs[~np.isnan(values)])) < FEWEST_SONGS:
            return None
        ours, blocks = oriented(values, direction), (c[:, songs] for c in formulas.song_counts(songs, len(songs)))
        if level == "item":
            return np.concatenate([formulas.weighted_spearman(ours, self.scores["item"], block) for block in blocks])
        drawn = np.concatenate([formulas.means(ours, systems, block, systems.max() + 1) for block in blocks])
        return formulas.spearman(drawn, self._system_draws)

    def choices(self, measured: MetricValues) -> ChoicesJson:
        right = formulas.choices_right(self.answers, oriented(measured.values, measured.metric.direction))
        share, together = or_null(known_mean(right)), np.zeros(len(right), dtype=int)
        found: ChoicesJson = {
            "metric": measured.metric.name,
            "question": self.name,
            "share": share,
            "ci": None,
            "n": known_count(right),
        }
        if share is None:
            found["reason"] = "no choice with a winner has a value for both files"
        elif len(set(self.items.songs[self.answers.item[~np.isnan(right)]])) >= FEWEST_SONGS:
            draws = [formulas.means(right, together, drawn, 1)[:, 0] for drawn in self.answers.drawn(self.items.songs)]
            found["ci"] = _interval(np.concatenate(draws), share)
        return found


def _set_draws(estimates: Sequence[Estimate]) -> Array | None:
    """A set measure takes a repeated item for a close neighbour, so it is drawn from its jackknife interval instead."""
    centres, errors = np.full((2, len(estimates)), np.nan)
    for at, estimate in enumerate(estimates):
        if (mean := estimate["mean"]) is not None:
            if estimate["ci"] is None:
                return None
            centres[at], errors[at] = mean, max(abs(end - mean) for end in estimate["ci"]) / _NORMAL_95
    return centres + errors * np.random.default_rng(1).standard_normal((DRAWS, len(estimates)))


def _need_units(theirs: Array, level: Level) -> None:
    if known_count(theirs) < FEWEST_UNITS:
        raise Undefined(f"fewer than {FEWEST_UNITS} {level}s were judged")


def _rho(ours: Array, theirs: Array, level: Level, why_missing: str) -> float:
    known = ~np.isnan(ours + theirs)
    if known.sum() < FEWEST_UNITS:
        raise Undefined(f"fewer than {FEWEST_UNITS} {level}s have a value" + f": {why_missing}" * bool(why_missing))
    if not np.ptp(ours[known]):
        raise Undefined(f"every {level} has the same value")
    if not np.ptp(theirs[known]):
        raise Undefined(f"the listeners gave every {level} the same score")
    return float(formulas.spearman(ours, theirs))


def _interval(draws: Array | None, estimate: float) -> list[float] | None:
    """It always holds the estimate."""
    if draws is None or not known_count(draws):
        return None
    low, high = interval(draws)
    return [min(low, estimate), max(high, estimate)]
