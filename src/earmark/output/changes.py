"""A comparison in a few plain lines."""

from collections.abc import Iterator, Mapping
from typing import Any

from earmark.output.wording import counted, number

_PHRASES = {
    "better": "is better than {} on",
    "worse": "is worse than {} on",
    "nearer": "is nearer the reference than {} on",
    "further": "is further from the reference than {} on",
    "higher": "is higher than {} on",
    "lower": "is lower than {} on",
}
_METRICS_NAMED = 4


def describe_changes(comparison: Mapping[str, Any]) -> list[str]:
    lines = [line for system in list(comparison["systems"])[1:] for line in _of_system(comparison, system)]
    for system, report in comparison["systems"].items():
        if failed := comparison["failures"][system]:
            lines.append(f"{system} failed on {counted(failed, 'file')}, unreadable or missing; no mean includes them.")
        if flagged := (report.get("copying") or {}).get("flagged"):
            lines.append(f"{system} has {counted(flagged, 'item')} flagged as copied from the training set.")
    return lines


def _of_system(comparison: Mapping[str, Any], system: str) -> Iterator[str]:
    baseline = comparison["baseline"]
    tests = [test for test in comparison["tests"] if test["system"] == system]
    for verdict, phrase in _PHRASES.items():
        found = sorted((test for test in tests if test["verdict"] == verdict), key=_clearest_first)
        named = [_change(test, comparison["metrics"][test["metric"]]) for test in found[:_METRICS_NAMED]]
        if named:
            more = f", and {len(found) - len(named)} more" if len(found) > len(named) else ""
            yield f"{system} {phrase.format(baseline)} {', '.join(named)}{more}."
    verdicts, songs = {test["verdict"] for test in tests}, max((test["songs"] for test in tests), default=0)
    if verdicts <= {"too few"}:
        yield f"With {counted(songs, 'song')}, the sample is too small to tell {system} from {baseline}."
    elif verdicts <= {"too few", "unclear"}:
        yield f"No clear difference between {system} and {baseline} on {counted(songs, 'song')}."


def _clearest_first(test: Mapping[str, Any]) -> float:
    low, high = test["ci"] or (0, 0)
    return (high - low) / abs(test["difference"])


def _change(test: Mapping[str, Any], declared: Mapping[str, Any]) -> str:
    caveat = ", which can be gamed" if test["verdict"] == "better" and declared.get("gamed_by") else ""
    return f"{test['metric']} ({'+' * (test['difference'] > 0)}{number(test['difference'])}{caveat})"
