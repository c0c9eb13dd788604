"""The one place that decides a verdict. Every metric, a user's too, passes through the same rules."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from earmark.analysis.contest import FEW_FAILURES, Contest, unlike
from earmark.analysis.documents import Estimate, TestJson, Verdict
from earmark.core.embedding import Embedding
from earmark.core.kind import LENGTH
from earmark.core.metric import Metric
from earmark.run.plan import Plan
from earmark.stats.significance import Test, holm
from earmark.stats.student import ALPHA

_NEGLIGIBLE = 0.05
_MOST_OF_A_WINDOW = 0.75
_LEAST_SPREAD = 0.02
"""Of a metric's range. Songs that all score alike would otherwise make any difference matter."""


def why_no_target(metric: Metric) -> str:
    """Why no system is better for leading on it."""
    if metric.gamed_by:
        return "some fault improves it"
    return "it also moves with how a file is written" if metric.is_misled else ""


def is_clear(p: float | None, chances: int) -> bool:
    """Whether one of so many tests finds something, by Bonferroni's rule."""
    return p is not None and p * chances <= ALPHA


def _is_negligible(metric: Metric, difference: float, spread: float) -> bool:
    return abs(difference) < max(_NEGLIGIBLE * spread, metric.unnoticed)


def change(metric: Metric, test: Test, chances: int, spread: float) -> Verdict:
    """A change over a sweep's steps, which ranks nothing. `spread` is the deviation between songs."""
    if not test.difference or not is_clear(test.p, chances):
        return "unclear" if is_clear(test.least_p, chances) else "too few"
    if _is_negligible(metric, test.difference, max(spread, _LEAST_SPREAD * metric.extent)):
        return "negligible"
    return "higher" if test.difference > 0 else "lower"


@dataclass(frozen=True)
class Judge:
    """One system against the baseline.

    names, at_chance: the baseline's, and then the system's.
    set_values: the baseline's tested value of each set metric.
    from_human: how far the baseline's mean lies above the reference's, for each metric that has one.
    rivals: how many systems the second was picked from as the best, beside itself. Each p is multiplied by it.
    """

    plan: Plan
    contest: Contest
    names: tuple[str, str]
    at_chance: tuple[bool, bool]
    set_tests: Mapping[str, Test]
    set_values: Mapping[str, Estimate]
    from_human: Mapping[str, float]
    human_length: float | None
    rivals: int = 1

    def verdicts(self) -> Iterator[TestJson]:
        for metric in self.plan.runnable:
            test = self._tests.get(metric.name, Test())
            if test.difference is not None:
                adjusted = self._adjusted(metric, test.p)
                verdict, reason = self._verdict(metric, test, test.difference, adjusted)
                yield {
                    "metric": metric.name,
                    "baseline": self.names[0],
                    "system": self.names[1],
                    "difference": test.difference,
                    "ci": test.ci,
                    "p": test.p,
                    "p_adjusted": adjusted,
                    "paired": self.contest.paired,
                    "songs": test.songs,
                    "verdict": verdict,
                    "reason": reason,
                }

    def why_unfit(self, metric: Metric) -> str:
        """Why the second cannot be the best of a sweep whose typical step is the first, whatever its value."""
        if self.contest.lengths_differ and metric.family != LENGTH and self._moves_with_length(metric) is not False:
            return "its items are of another length"
        if self._why_unlike(metric):
            return f"it has another mix of {self.plan.kind.group}s"
        if self.at_chance[1] and (metric.has_partner or not self.at_chance[0]):
            return "it is at chance"
        return "it fails on some items" if metric.scope == "set" and self.contest.failing_share > FEW_FAILURES else ""

    def _verdict(self, metric: Metric, test: Test, difference: float, adjusted: float | None) -> tuple[Verdict, str]:
        if reason := self._why_unlike(metric):
            return "not comparable", reason
        if adjusted is None or adjusted > ALPHA or not difference:
            too_few = test.least_p * max(len(self._families[metric.primary]), 1) * self.rivals > ALPHA
            return "too few" if too_few else "unclear", ""
        if _is_negligible(metric, difference, self._spread(metric, test)):
            return "negligible", ""
        plain: Verdict = "higher" if difference > 0 else "lower"
        if not (claim := self._claim(metric, test, difference)):
            return plain, ""
        reason = self._why_unearned(metric, difference, system_wins=claim in ("better", "nearer"))
        return plain if reason else claim, reason

    def _claim(self, metric: Metric, test: Test, difference: float) -> Verdict | None:
        """What a real difference would mean, if nothing stood against it."""
        if metric.role == "directional":
            return "better" if (difference > 0) == (metric.direction == "higher") else "worse"
        if (offset := self.from_human.get(metric.name)) is None or not test.ci or metric.family == LENGTH:
            return None
        # Across the reference, a real difference may still leave the two equally far from it.
        same_side = offset * (offset + difference) >= 0
        gains = [abs(offset) - abs(offset + change) for change in ([difference] if same_side else test.ci)]
        if min(gains) > 0 or (max(gains) < 0 and abs(offset + difference) > abs(offset)):
            return "nearer" if gains[0] > 0 else "further"
        return None

    def _why_unlike(self, metric: Metric) -> str:
        """Why a difference would say nothing of the music."""
        if metric.family == LENGTH:
            return ""
        can_be_confirmed = metric.checked_by and metric.scope != "set"  # `_why_unearned` then asks for that.
        if self.contest.lengths_differ and self._moves_with_length(metric) and not can_be_confirmed:
            return "the systems differ in length, and length alone moves such values"
        if self.contest.groups_differ and (metric.scope == "set" or not metric.direction):
            return f"the systems differ in their mix of {self.plan.kind.group}s"
        return ""

    def _why_unearned(self, metric: Metric, difference: float, system_wins: bool) -> str:
        """Why the winner may be ahead for a reason that no listener would credit."""
        winner, contest = self.names[system_wins], self.contest if system_wins else self.contest.reversed
        if reason := why_no_target(metric):
            return reason
        if self.at_chance[system_wins] and (metric.has_partner or not all(self.at_chance)):
            return f"{winner} is at chance"
        if not self._survives_failures(metric, contest, difference if system_wins else -difference):
            return f"{winner}'s lead does not survive the items that it failed on"
        for name, tolerance in metric.needs_equal.items():
            if name in contest.first.names and contest.gap(name) > tolerance:
                return f"the systems differ in {name}, which moves it"
        checks, won = self._clear_claims(metric.checked_by), "better" if system_wins else "worse"
        if against := [other.name for other, claim in checks if claim in ("better", "worse") and claim != won]:
            return f"{against[0]} ranks them the other way"
        is_confirmed = any(claim == won and not self._why_unlike(other) for other, claim in checks)
        if contest.lengths_differ and metric.checked_by and not metric.has_partner and not is_confirmed:
            return f"the systems differ in length, and {metric.checked_by[0]} does not confirm it"
        moves = self._moves_with_length(metric)
        if contest.lengths_differ and moves is None:
            return "the systems differ in length, which may move it"
        if metric.role != "directional" and moves is not False and unlike(contest.lengths[1], self.human_length):
            return "the reference is of another length"
        return ""

    def _clear_claims(self, names: Collection[str]) -> list[tuple[Metric, Verdict | None]]:
        """What each of these metrics says of the system, if it finds a difference at all."""
        tests = [(m, self._tests.get(m.name, Test())) for m in self.plan.runnable if m.name in names]
        return [
            (m, self._claim(m, test, test.difference)) for m, test in tests if test.difference and is_clear(test.p, 1)
        ]

    def _survives_failures(self, metric: Metric, contest: Contest, lead: float) -> bool:
        """Whether the second of `contest` stays ahead with the worst value seen for each item that it failed on."""
        if metric.scope == "set" or metric.role != "directional":  # Then no one value is an item's worst.
            return contest.failing_share <= FEW_FAILURES
        test = contest.tests_at_worst[metric.name]
        return (test.difference or 0) * lead > 0 and (self._adjusted(metric, test.p) or 0) <= ALPHA

    def _moves_with_length(self, metric: Metric) -> bool | None:
        """None if that is not known."""
        if metric.needs_reference_set:
            # Windows of one size are compared at equal numbers. One vector for a whole item has its length in it.
            if not isinstance(embedding := metric.per_item.model, Embedding):
                return True
            if embedding.window is None:
                sides = self.contest.first, self.contest.second
                return all(sample.rows <= len(sample) for sample in (s.samples[metric.per_item.name] for s in sides))
            return any((length or 0) < _MOST_OF_A_WINDOW * embedding.window for length in self.contest.lengths)
        if metric.has_partner:  # It runs over the reference's length, and what is missing is a miss.
            return False
        return "moves" in metric.findings if metric.findings else None

    def _spread(self, metric: Metric, test: Test) -> float:
        """The deviation between songs. A set metric's is what would give its interval."""
        if metric.scope == "set":
            low, high = self.set_values[metric.name]["ci"] or (0, 0)
            return (high - low) / 4 * math.sqrt(test.songs)
        return max(self.contest.spreads[metric.name], _LEAST_SPREAD * metric.extent)

    @cached_property
    def _tests(self) -> dict[str, Test]:
        return {**self.contest.tests, **self.set_tests}

    @cached_property
    def _families(self) -> dict[bool, dict[str, float]]:
        """The p-values of the primary metrics, and of the others."""
        families: dict[bool, dict[str, float]] = {True: {}, False: {}}
        for metric in self.plan.runnable:
            if (p := self._tests.get(metric.name, Test()).p) is not None and not self._why_unlike(metric):
                families[metric.primary][metric.name] = p
        return families

    def _adjusted(self, metric: Metric, p: float | None) -> float | None:
        """Holm's adjustment within the metric's family, with `p` as its own."""
        if p is None:
            return None
        others = [value for name, value in self._families[metric.primary].items() if name != metric.name]
        return min(holm([p, *others])[0] * self.rivals, 1.0)
