"""A comparison in a few plain lines."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from earmark.analysis.contest import unlike
from earmark.analysis.documents import ComparisonJson, TestJson
from earmark.kinds import described
from earmark.output.alarms import Alarm, alarms
from earmark.output.wording import counted, listed, number, some

_PHRASES = {
    "better": "is better than {} on",
    "worse": "is worse than {} on",
    "further": "is further from the reference than {} on",
    "nearer": "is nearer the reference than {} on",
    "higher": "is higher than {} on",
    "lower": "is lower than {} on",
}


class Change(NamedTuple):
    """One sentence.

    sort: a "verdict" says better or worse, a "difference" ranks nothing, and a "caution" limits what the table shows.
    metrics: for a side remark, those that it is about. A first screen without a row for any of them may leave it out.
    system, items: the one that it is about, if there is one, and the ids that show it.
    """

    sort: Literal["verdict", "difference", "summary", "caution"]
    text: str
    metrics: Sequence[str] = ()
    system: str = ""
    items: Sequence[str] = ()


def changes(comparison: ComparisonJson) -> list[Change]:
    found = [change for system in list(comparison["systems"])[1:] for change in _of_system(comparison, system)]
    return [*_alarms(comparison, is_grave=True), *found, *_alarms(comparison, is_grave=False), *_limits(comparison)]


def describe_changes(comparison: ComparisonJson) -> list[str]:
    return [change.text for change in changes(comparison)]


def cautions(comparison: ComparisonJson) -> list[str]:
    """What a reader of the table must know before trusting it."""
    return [change.text for change in changes(comparison) if change.sort == "caution"]


def leading_changes(found: Sequence[Change], rows: Collection[str], most: int) -> list[Change]:
    """Those for a first screen whose table has these rows. Neither cautions nor differences may hide a verdict."""
    verdicts = [change for change in found if change.sort == "verdict"]
    ranked = {change.system for change in verdicts}

    def can_wait(change: Change) -> bool:
        """It is about metrics that have no row, and is not all that can be said of its system."""
        has_row = not change.metrics or any(name in rows for name in change.metrics)
        return not has_row and (change.system in ranked or not change.system)

    certain = verdicts[: most - 2] or [change for change in found if change.sort != "caution"][:1]
    others = [change for change in found if change not in certain and not can_wait(change)]
    chosen = [*certain, *sorted(others, key=lambda change: change.sort == "difference")][:most]
    return [change for change in found if change in chosen]


def _alarms(comparison: ComparisonJson, is_grave: bool) -> Iterator[Change]:
    found = [(alarm, system) for system, report in comparison["systems"].items() for alarm in alarms(report)]
    alike: defaultdict[str, dict[str, Alarm]] = defaultdict(dict)
    for alarm, system in sorted(found, key=lambda pair: -pair[0].weight):
        if is_grave == (alarm.weight > 0):
            alike[f"{alarm.lead}. {alarm.detail}"][system] = alarm
    # What holds for every system cannot be what tells them apart, so it is said once, and last.
    for text in sorted(alike, key=lambda text: len(alike[text]) == len(comparison["systems"])):
        system, alarm = next(iter(alike[text].items()))
        yield Change("caution", f"In {listed(list(alike[text]))}, {text}", system=system, items=alarm.items)
    for system, report in comparison["systems"].items():
        if is_grave and "failures" not in report and (failed := comparison["failures"][system]):  # As 0.1.0 has them.
            yield Change("caution", f"{system} failed on {counted(failed, 'file')}, unreadable or missing.")


def _tests_of(comparison: ComparisonJson, system: str) -> list[TestJson]:
    """The primary metrics first, and then the clearest."""

    def order(test: TestJson) -> tuple[bool, float]:
        low, high = test["ci"] or (0, 0)
        width = (high - low) / abs(test["difference"]) if test["verdict"] in _PHRASES else 0
        return not comparison["metrics"][test["metric"]].get("primary"), width

    return sorted((test for test in comparison["tests"] if test["system"] == system), key=order)


def _named(tests: Sequence[TestJson]) -> str:
    """The metrics, with each difference that is real."""

    def difference(test: TestJson) -> str:
        return f" ({'+' * (test['difference'] > 0)}{number(test['difference'])})" * (test["verdict"] in _PHRASES)

    return some([test["metric"] + difference(test) for test in tests])


def _of_system(comparison: ComparisonJson, system: str) -> Iterator[Change]:
    baseline, tests = comparison["baseline"], _tests_of(comparison, system)
    if not tests:
        yield Change("summary", f"No metric has values for both {system} and {baseline}.")
        return
    # A metric is named once: under its verdict, or else under the reason why it has none.
    found: defaultdict[str, list[TestJson]] = defaultdict(list)
    withheld: defaultdict[str, list[TestJson]] = defaultdict(list)
    for test in tests:
        if reason := test.get("reason"):
            withheld[reason].append(test)
        elif test["verdict"] in _PHRASES:
            found[test["verdict"]].append(test)
    if lengths := _lengths(comparison, system) if withheld else "":
        yield Change("summary", lengths)
    # Of better and worse, the one with the strongest evidence leads.
    ranked = [verdict for verdict in found if verdict in ("better", "worse")]
    for verdict in dict.fromkeys([*ranked, *(verdict for verdict in _PHRASES if verdict in found)]):
        text = f"{system} {_PHRASES[verdict].format(baseline)} {_named(found[verdict])}."
        names = [test["metric"] for test in found[verdict] if verdict in ("higher", "lower")]
        yield Change("verdict" if verdict in ranked else "difference", text, names, system)
    for reason, own in withheld.items():
        text = f"{system} is not ranked against {baseline} on {_named(own)}: {reason}."
        yield Change("caution", text, [test["metric"] for test in own], system)
    is_primary_withheld = any(t.get("reason") and comparison["metrics"][t["metric"]].get("primary") for t in tests)
    judged = [test for test in tests if test["verdict"] in ("unclear", "negligible")]
    if judged and not (ranked or lengths or is_primary_withheld):
        changed = [test for test in tests if test["verdict"] in _PHRASES]
        songs = counted(max(test["songs"] for test in tests), "song")
        text = f"clear difference between {system} and {baseline} on {songs}{_aspects(comparison, judged, changed)}."
        yield Change("summary", f"No other {text}" if changed else f"No {text}")


def _lengths(comparison: ComparisonJson, system: str) -> str:
    """How the items' length differs from the baseline's; empty if they are alike."""
    ours, theirs = (comparison["systems"][name].get("length") for name in (system, comparison["baseline"]))
    if not ours or not theirs or not unlike(ours["typical"], theirs["typical"]):
        return ""
    mine, other = ours["typical"] or 0, theirs["typical"] or 0
    return (
        f"{system}'s items are {'shorter' if mine < other else 'longer'} than {comparison['baseline']}'s: "
        f"about {mine:.4g} {ours['unit']} against {other:.4g}."
    )


def _limits(comparison: ComparisonJson) -> Iterator[Change]:
    """What holds for several systems is said once."""
    baseline = comparison["baseline"]
    theirs = {item["id"] for item in comparison["systems"][baseline]["items"]}
    too_few, shared, gaps = defaultdict(list), defaultdict(list), defaultdict(list)
    for system, report in comparison["systems"].items():
        tests, ours = _tests_of(comparison, system), {item["id"] for item in report["items"]}
        if few := [test for test in tests if test["verdict"] == "too few"]:
            which = "any metric" if len(few) == len(tests) else _named(few)
            too_few[counted(max(test["songs"] for test in few), "song"), which].append(system)
        if tests and tests[0]["paired"] and ours != theirs:
            shared[counted(len(ours & theirs), "item")].append(system)
        if gap := _widest_gap(comparison, system):
            gaps[gap].append(system)
    for (songs, which), systems in too_few.items():
        text = f"With {songs}, the sample is too small to tell {listed(systems)} from {baseline} on {which}."
        yield Change("caution", text)
    for items, systems in shared.items():
        yield Change("caution", f"Tests of {listed(systems)} use the {items} shared with the baseline.")
    for (count, reason, names), systems in gaps.items():
        subject = f"{listed(systems)} {'has' if len(systems) == 1 else 'each have'}"
        yield Change("caution", f"{subject} {counted(count, 'item')} left out of some values ({reason}).", names)


def _widest_gap(comparison: ComparisonJson, system: str) -> tuple[int, str, tuple[str, ...]] | None:
    """The most items that lack a value for one reason, that reason, and the metrics that lack it."""
    report, names = comparison["systems"][system], defaultdict(list)
    lacking = {
        name: entry.get("missing", {})
        for name, entry in report["summary"].items()
        if any(other["summary"][name]["n"] for other in comparison["systems"].values())
    }
    for name, reasons in (lacking | report["sets_left_out"]).items():
        for reason, count in reasons.items():
            names[count, reason].append(name)
    return (*max(names), tuple(names[max(names)])) if names else None


def _aspects(comparison: ComparisonJson, tests: Sequence[TestJson], changed: Sequence[TestJson]) -> str:
    """What was looked at without a finding, and what was not looked at, as the end of a sentence."""
    aspects = described(comparison["kind"]).aspects
    names, moved = (
        {name for test in some_tests for name in (test["metric"], comparison["metrics"][test["metric"]]["family"])}
        for some_tests in (tests, changed)
    )
    ran = {name for metric, declared in comparison["metrics"].items() for name in (metric, declared["family"])}
    measured = [
        aspect for aspect, metrics in aspects.items() if names.intersection(metrics) and moved.isdisjoint(metrics)
    ]
    others = [aspect for aspect, metrics in aspects.items() if ran.isdisjoint(metrics)]
    found = measured or [test["metric"] for test in tests]
    return f", in {some(found, 8)}" + (f". Not measured: {', '.join(others)}" if others else "")
