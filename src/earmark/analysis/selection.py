"""The best of a sweep's steps on each metric. The steps must first differ at all; then the leader meets each rival."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import median
from typing import NamedTuple

import numpy as np

from earmark.analysis.contest import FEW_FAILURES, Contest, typical_length, unlike
from earmark.analysis.curves import Curve, against, curve_of_means
from earmark.analysis.documents import BestJson, TestJson, Trend, Verdict
from earmark.analysis.verdicts import Judge, change, why_no_target
from earmark.core.arrays import Array
from earmark.core.metric import Metric, oriented
from earmark.core.scores import Scores
from earmark.inputs.checkpoints import Step
from earmark.run.plan import Plan
from earmark.stats.student import Spread

ALIKE = "no step stands out"
TOO_FEW = "there are too few songs to tell"
_LEADERS_TRIED = 3
_TRENDS: dict[Verdict, Trend] = {"higher": "rises", "lower": "falls", "too few": "too few"}


@dataclass(frozen=True)
class Entrant:
    """A step. `barred` says why it is the best on no metric, and `lost` counts what it was asked for and lacks."""

    name: str
    step: Step
    scores: Scores
    at_chance: bool
    barred: str
    lost: int


class _Duels(NamedTuple):
    """How a leader fared against the other steps. A reason is empty where it does not apply.

    why_unearned: why its verdicts were withheld, if more of them were withheld than won.
    why_no_win: why it is better than none of the steps that decide.
    """

    beaten: set[int]
    why_unearned: str
    why_no_win: str


def for_judging(plan: Plan, names: Sequence[str]) -> Plan:
    """The plan with those metrics as its primary ones, and only such others as their verdicts rest on."""
    needed = {name for m in plan.runnable if m.name in names for name in (*m.needs_equal, *m.checked_by)}
    kept = (replace(m, primary=m.name in names) for m in plan.runnable if m.name in names or m.name in needed)
    return replace(plan, metrics=tuple(kept))


@dataclass
class Selection:
    """`plan` comes from `for_judging`, and the entrants' scores have only its columns."""

    plan: Plan
    entrants: Sequence[Entrant]
    sets: Mapping[str, Curve]
    paired: bool
    human_length: float | None
    _tests: dict[tuple[int, int], dict[str, TestJson]] = field(default_factory=dict)

    def best(self) -> dict[str, BestJson]:
        return {metric.name: self._best(metric) for metric in self._judged}

    def _best(self, metric: Metric) -> BestJson:
        curve = self.sets[metric.name] if metric.scope == "set" else self._means(metric)
        trend = _TRENDS.get(change(metric, curve.slope(), len(self._judged), _spread(curve)), "none")
        best = BestJson(step=None, system=None, value=None, tied=[], trend=trend, passed_over={}, reason="")
        if not curve.points:
            return best | {"trend": "none", "reason": "no step has a value"}
        if reason := why_no_target(metric) if metric.role == "directional" else "it has no better direction":
            return best | {"reason": reason}
        unfit = {at: reason for at in curve.points if (reason := self._why_unfit(metric, curve, at))}
        fit = self._ranked(metric, curve, [at for at in curve.points if at not in unfit])
        for place, leader in enumerate(fit[:_LEADERS_TRIED]):
            contenders = fit[place:]
            best["passed_over"] = self._passed_over(metric, curve, leader, unfit)
            if len(contenders) > 1 and (reason := self._why_alike(metric, curve, contenders)):
                return best | {"tied": self._steps(contenders), "reason": reason}
            duels = self._duels_of(metric, curve, leader, contenders[1:])
            if duels.why_unearned:
                unfit[leader] = duels.why_unearned
                continue
            tied = [at for at in contenders if at not in duels.beaten]
            if duels.why_no_win:
                return best | {"tied": self._steps(tied), "reason": duels.why_no_win}
            if min(duels.beaten) < leader < max(duels.beaten):
                best["trend"] = "rises, then falls" if metric.direction == "higher" else "falls, then rises"
            winner, value = self.entrants[leader], curve.points[leader].value
            return best | {"step": winner.step, "system": winner.name, "value": value, "tied": self._steps(tied[1:])}
        top = max(curve.points, key=lambda at: _merit(metric, curve, at))
        reason = unfit.get(top) or next(iter(unfit.values()))
        return best | {"passed_over": {self.entrants[top].name: reason}, "reason": "no step has earned its lead"}

    def _duels_of(self, metric: Metric, curve: Curve, leader: int, rivals: Sequence[int]) -> _Duels:
        """The leader meets every step. Its rivals decide whether it wins, or all the steps if it has no rival."""
        others = [at for at in curve.points if at != leader]
        tests = {at: test for at in others if (test := self._duel(at, leader).get(metric.name))}
        deciding = [tests[at] for at in rivals or others if at in tests]
        wins = sum(test["verdict"] == "better" for test in deciding)
        withheld = Counter(test["reason"] for test in deciding if test["reason"])
        is_too_few = any(test["verdict"] == "too few" for test in deciding)
        return _Duels(
            beaten={at for at, test in tests.items() if test["verdict"] == "better"},
            why_unearned=withheld.most_common(1)[0][0] if withheld.total() > wins else "",
            why_no_win="" if wins else TOO_FEW if is_too_few else ALIKE,
        )

    def _passed_over(self, metric: Metric, curve: Curve, leader: int, unfit: Mapping[int, str]) -> dict[str, str]:
        """The steps that have a better value than the leader, each with why it does not lead."""
        ahead = [at for at in curve.points if _merit(metric, curve, at) > _merit(metric, curve, leader)]
        ahead.sort(key=lambda at: -_merit(metric, curve, at))
        by_failing = "its lead does not survive the items that it failed on"
        return {self.entrants[at].name: unfit.get(at, by_failing) for at in ahead}

    def _steps(self, places: Sequence[int]) -> list[Step]:
        return [self.entrants[at].step for at in sorted(places)]

    def _why_unfit(self, metric: Metric, curve: Curve, at: int) -> str:
        reason = self.entrants[at].barred or self._against_typical[at].why_unfit(metric)
        return reason or ("it has too little music to compare" if at in curve.small else "")

    def _ranked(self, metric: Metric, curve: Curve, places: Sequence[int]) -> list[int]:
        """The best first, with the worst value seen for whatever a step failed on or left undefined."""
        if metric.scope == "set" or not places:
            return sorted(places, key=lambda at: -_merit(metric, curve, at))
        values = {at: oriented(self.entrants[at].scores.column(metric.name), metric.direction) for at in places}
        worst = min(np.nanmin(own) for own in values.values())
        usual = min(np.isnan(own).mean() for own in values.values()) + FEW_FAILURES

        def at_worst(at: int) -> float:
            entrant, undefined = self.entrants[at], np.isnan(values[at])
            failed = np.array([flaw is not None for flaw in entrant.scores.flaws]) & ~self._always_flawed(at)
            if self.paired or undefined.mean() > usual:  # Otherwise: some music has no value, whoever makes it.
                failed |= undefined
            return float(np.nanmean([*np.where(failed, worst, values[at]), *[worst] * entrant.lost]))

        return sorted(places, key=lambda at: -at_worst(at))

    def _always_flawed(self, at: int) -> Array:
        """A flaw that every step has on an item is held against none."""
        return np.array([self._flaws[name] == len(self.entrants) for name in self.entrants[at].scores.ids])

    @cached_property
    def _flaws(self) -> Counter[str]:
        rows = (zip(entrant.scores.ids, entrant.scores.flaws, strict=True) for entrant in self.entrants)
        return Counter(name for own in rows for name, flaw in own if flaw)

    def _why_alike(self, metric: Metric, curve: Curve, fit: Sequence[int]) -> str:
        """Some step always leads. That means nothing unless these steps have a trend, or one lies apart."""
        curve = Curve({at: curve.points[at] for at in sorted(fit)})
        places, spread = curve.testable, _spread(curve)
        if len(places) < 2:
            return TOO_FEW
        tests = [curve.slope(), *(curve.test(against(at, set(places) - {at})) for at in places)]
        chances = (len(tests) if len(places) > 2 else 1) * len(self._judged)
        verdicts = {change(metric, test, chances, spread) for test in tests}
        return "" if verdicts & {"higher", "lower"} else TOO_FEW if verdicts == {"too few"} else ALIKE

    def _means(self, metric: Metric) -> Curve:
        columns = [(entrant.scores.column(metric.name), entrant.scores.songs) for entrant in self.entrants]
        by_size = metric.direction == "zero"
        return curve_of_means([(abs(values) if by_size else values, songs) for values, songs in columns], self.paired)

    def _duel(self, rival: int, leader: int) -> dict[str, TestJson]:
        if (rival, leader) not in self._tests:
            self._tests[rival, leader] = {test["metric"]: test for test in self._judge(rival, leader).verdicts()}
        return self._tests[rival, leader]

    def _judge(self, first: int, second: int) -> Judge:
        ours, theirs = self.entrants[first], self.entrants[second]
        sets = {m: self.sets[m.name] for m in self.plan.metrics if m.scope == "set"}
        sets = {metric: curve for metric, curve in sets.items() if {first, second} <= set(curve.testable)}
        return Judge(
            self.plan,
            Contest([m for m in self.plan.metrics if m.scope != "set"], ours.scores, theirs.scores, self.paired),
            names=(ours.name, theirs.name),
            at_chance=(ours.at_chance, theirs.at_chance),
            set_tests={metric.name: curve.points[second].minus(curve.points[first]) for metric, curve in sets.items()},
            set_values={metric.name: curve.points[first].estimate(metric) for metric, curve in sets.items()},
            from_human={},
            human_length=self.human_length,
            rivals=len(self.entrants) - 1,
        )

    @cached_property
    def _against_typical(self) -> list[Judge]:
        """The typical step is of the reference's length if any is, and else of the median length. It fails least."""
        sound = [at for at, entrant in enumerate(self.entrants) if not entrant.barred] or range(len(self.entrants))
        lengths = {at: typical_length(self.entrants[at].scores) or 0.0 for at in sound}
        human = [at for at in sound if self.human_length and lengths[at] and not unlike(lengths[at], self.human_length)]
        usual = sorted(lengths[at] for at in human or sound)[len(human or sound) // 2]

        def oddness(at: int) -> tuple[bool, bool, int, float]:
            entrant = self.entrants[at]
            failed = entrant.lost + sum(flaw is not None for flaw in entrant.scores.flaws)
            return unlike(lengths[at], usual), entrant.at_chance, failed, abs(lengths[at] - usual)

        typical = min(sound, key=oddness)
        return [self._judge(typical, at) for at in range(len(self.entrants))]

    @cached_property
    def _judged(self) -> list[Metric]:
        return [metric for metric in self.plan.metrics if metric.primary]


def _merit(metric: Metric, curve: Curve, at: int) -> float:
    return curve.points[at].value * (1 if metric.direction == "higher" else -1)


def _spread(curve: Curve) -> float:
    """The deviation between songs that would give a typical step its error."""
    points = curve.points.values()
    errors = [Spread.of_left_out(p.left_out).error * math.sqrt(p.songs) for p in points if p.left_out is not None]
    return median(errors or [0.0])
