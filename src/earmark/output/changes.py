"""A comparison in a few plain lines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from earmark.analysis.documents import ComparisonJson, TestJson
from earmark.kinds import described
from earmark.output.alarms import alarms
from earmark.output.wording import counted, number, some

_PHRASES = {
    "better": "is better than {} on",
    "worse": "is worse than {} on",
    "further": "is further from the reference than {} on",
    "nearer": "is nearer the reference than {} on",
    "higher": "is higher than {} on",
    "lower": "is lower than {} on",
}


def describe_changes(comparison: ComparisonJson) -> list[str]:
    findings = [line for system in list(comparison["systems"])[1:] for line in _of_system(comparison, system)]
    return [*_alarms(comparison, True), *findings, *_alarms(comparison, False), *_limits(comparison)]


def leading_changes(comparison: ComparisonJson, most: int) -> list[str]:
    """The changes, with the first `most` chosen so that neither alarms nor unranked differences hide a verdict."""
    changes, warned = comparison["changes"], set(cautions(comparison))

    def saying(*verdicts: str) -> list[str]:
        phrases = [f" {_PHRASES[verdict].format(comparison['baseline'])} " for verdict in verdicts]
        return [line for line in changes if any(phrase in line for phrase in phrases)]

    leading = saying("better", "worse")[: most - 2] or [line for line in changes if line not in warned][:1]
    unranked = saying("nearer", "further", "higher", "lower")
    chosen = list(dict.fromkeys([*leading, *sorted(changes, key=unranked.__contains__)]))[:most]
    return sorted(changes, key=lambda line: line not in chosen)


def cautions(comparison: ComparisonJson) -> list[str]:
    """What a reader of the table must know before trusting it."""
    return [*_alarms(comparison, True), *_alarms(comparison, False), *_limits(comparison)]


def _alarms(comparison: ComparisonJson, grave: bool) -> Iterator[str]:
    found = [(alarm, system) for system, report in comparison["systems"].items() for alarm in alarms(report)]
    # What holds for every system cannot be what tells them apart, so it is said once, and last.
    systems = defaultdict(list)
    for alarm, system in sorted(found, key=lambda pair: -pair[0].weight):
        if grave == (alarm.weight > 0):
            systems[f"{alarm.lead}. {alarm.detail}"].append(system)
    for text in sorted(systems, key=lambda text: len(systems[text]) == len(comparison["systems"])):
        yield f"In {' and '.join(systems[text])}, {text}"
    for system, report in comparison["systems"].items():
        if grave and "failures" not in report and (failed := comparison["failures"][system]):  # As 0.1.0 stored them.
            yield f"{system} failed on {counted(failed, 'file')}, unreadable or missing."


def _limits(comparison: ComparisonJson) -> Iterator[str]:
    baseline = comparison["systems"][comparison["baseline"]]
    for system, report in comparison["systems"].items():
        gaps = [
            (count, reason)
            for name, entry in report["summary"].items()
            for reason, count in entry.get("missing", {}).items()
            if any(other["summary"][name]["n"] for other in comparison["systems"].values())
        ] + [(count, reason) for reasons in report["sets_left_out"].values() for reason, count in reasons.items()]
        if gaps:
            count, reason = max(gaps)
            yield f"{system} has {counted(count, 'item')} left out of some values ({reason})."
        tests = [test for test in comparison["tests"] if test["system"] == system]
        withheld = defaultdict(list)
        for test in (test for test in tests if test.get("reason")):
            withheld[test["reason"]].append(test["metric"])
        for reason, names in withheld.items():
            yield f"{system} is not ranked against {comparison['baseline']} on {some(names)}: {reason}."
        ours, theirs = ({item["id"] for item in side["items"]} for side in (report, baseline))
        if tests and tests[0]["paired"] and ours != theirs:
            yield f"Tests of {system} use the {counted(len(ours & theirs), 'item')} shared with the baseline."
        if few := [test["metric"] for test in tests if test["verdict"] == "too few"]:
            which = "any metric" if len(few) == len(tests) else some(few)
            songs = counted(max(test["songs"] for test in tests if test["verdict"] == "too few"), "song")
            yield f"With {songs}, the sample is too small to tell {system} from {comparison['baseline']} on {which}."


def _of_system(comparison: ComparisonJson, system: str) -> Iterator[str]:
    baseline, metrics = comparison["baseline"], comparison["metrics"]
    tests = [test for test in comparison["tests"] if test["system"] == system]
    if not tests:
        yield f"No metric has values for both {system} and {baseline}."
        return

    primary = {name for name, declared in metrics.items() if declared.get("primary")}

    def order(test: TestJson) -> tuple[bool, float]:
        """The primary metrics first, and then the clearest."""
        low, high = test["ci"] or (0, 0)
        return test["metric"] not in primary, (high - low) / abs(test["difference"])

    found: defaultdict[str, list[TestJson]] = defaultdict(list)
    for test in sorted((test for test in tests if test["verdict"] in _PHRASES), key=order):
        found[test["verdict"]].append(test)
    if lengths := _lengths(comparison, system, tests):
        yield lengths
    # Of better and worse, the one with the strongest evidence leads.
    ranked = [verdict for verdict in found if verdict in ("better", "worse")]
    for verdict in dict.fromkeys([*ranked, *(verdict for verdict in _PHRASES if verdict in found)]):
        named = [f"{t['metric']} ({'+' * (t['difference'] > 0)}{number(t['difference'])})" for t in found[verdict]]
        yield f"{system} {_PHRASES[verdict].format(baseline)} {some(named)}."
    judged = [test for test in tests if test["verdict"] in ("unclear", "negligible")]
    if judged and not ranked and not lengths and not any(test["reason"] for test in tests if test["metric"] in primary):
        opening = "Otherwise, no" if found else "No"
        changed = [test for differing in found.values() for test in differing]
        songs = counted(max(test["songs"] for test in tests), "song")
        aspects = _aspects(comparison, judged, changed)
        yield f"{opening} clear difference between {system} and {baseline} on {songs}{aspects}."


def _lengths(comparison: ComparisonJson, system: str, tests: Sequence[TestJson]) -> str:
    if not any("differ in length" in test.get("reason", "") for test in tests):
        return ""
    ours, theirs = (comparison["systems"][name]["length"] for name in (system, comparison["baseline"]))
    mine, other = ours["typical"] or 0, theirs["typical"] or 0
    return (
        f"{system}'s items are {'shorter' if mine < other else 'longer'} than {comparison['baseline']}'s: "
        f"about {mine:.4g} {ours['unit']} against {other:.4g}."
    )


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
