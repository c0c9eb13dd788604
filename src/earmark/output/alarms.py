"""What is plainly wrong with a system. It leads every summary, whatever the metrics say."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from earmark.analysis.documents import FailureJson, ItemJson, ReportJson, against_chance, is_at_chance
from earmark.kinds import described
from earmark.output.violations import failed_check
from earmark.output.wording import counted, number, some, they_are

_MOSTLY = 0.45
_FAR_IN_LENGTH = 2
_OFTEN = 0.25


class Alarm(NamedTuple):
    """`weight` ranks alarms: it is about the share of the items that are spoilt, and 0 for a mere doubt.

    items: the ids of those that show it, the plainest case first.
    """

    weight: float
    lead: str
    detail: str
    items: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.lead[0].upper()}{self.lead[1:]}. {self.detail}"


def alarms(report: ReportJson) -> list[Alarm]:
    """The gravest first."""
    found, below = list(_failures(report)), list(_below_floors(report))
    # Items that fail outright also score at chance and are short, which would say nothing new.
    if sum(alarm.weight for alarm in found) <= _MOSTLY or all(
        f["cause"] == "missing" for f in report.get("failures", [])
    ):
        found += [*_chance(report), *_length(report), *below]
    if lost := report.get("unreadable_references"):
        lead = f"{counted(lost, 'file')} of the reference cannot be read"
        found.append(Alarm(lost / max(len(report["items"]), lost), lead, "The problems say why."))
    found += [*_failed_checks(report), *_off_zero(report, is_noisy=bool(below)), *_copies(report)]
    return sorted(found, key=lambda alarm: -alarm.weight)


def _failures(report: ReportJson) -> Iterator[Alarm]:
    failures = report.get("failures", [])
    scored = {item["id"] for item in report["items"]}
    asked = len(scored | {failure["id"] for failure in failures})
    by_cause: defaultdict[str, list[FailureJson]] = defaultdict(list)
    for failure in failures:
        by_cause[failure["cause"]].append(failure)
    for cause, failed in by_cause.items():
        names = [failure["id"] + (f" ({failure['detail']})" if failure["detail"] else "") for failure in failed]
        lead = f"{len(failed):,} of {counted(asked, 'item')} {'is' if len(failed) == 1 else 'are'} {cause}"
        yield Alarm(len(failed) / asked, lead, they_are(names), tuple(f["id"] for f in failed if f["id"] in scored))


def _failed_checks(report: ReportJson) -> Iterator[Alarm]:
    by_check: defaultdict[str, list[str]] = defaultdict(list)
    for item in report["items"]:
        if item.get("flaw") != "empty" and (check := failed_check(report, item)):
            by_check[check].append(item["id"])
    for check, ids in by_check.items():
        lead = f"{_how_many(len(ids), report)} not {check}"
        # Random items break rules too, and that they are random is the better explanation.
        weight = _MOSTLY * 0.95 * len(ids) / len(report["items"])
        yield Alarm(weight, lead, f"{they_are(ids)} The violations say why.", tuple(ids))


def _chance(report: ReportJson) -> Iterator[Alarm]:
    if reached := [name for name, is_reached in against_chance(report).items() if is_reached]:
        entries = {name: report["summary"][name] for name in reached}
        values = some([f"{name} {number(e['mean'])} against {number(e['chance'])}" for name, e in entries.items()])
        if is_at_chance(report):
            advice = "If the names match only by accident, add --unpaired."
            lead = "the items are at chance: random, or made for other songs"
            yield Alarm(
                _MOSTLY, lead, f"They score as unrelated music does ({values}). {advice}", _worst(report, reached[0])
            )
        # One metric of several is often only too noisy to tell, so its chance must lie inside its interval too.
        elif near := [name for name, e in entries.items() if e["ci"] and e["ci"][0] <= e["chance"] <= e["ci"][1]]:
            detail = "They score there as unrelated music does."
            yield Alarm(0, f"the items are at chance on {some(near)}", detail, _worst(report, near[0]))


def _length(report: ReportJson) -> Iterator[Alarm]:
    length = report.get("length")
    if length and (ours := length["typical"]) and (theirs := length["reference"]) and ours < theirs / _FAR_IN_LENGTH:
        detail = f"They last about {ours:.4g} {length['unit']} against {theirs:.4g}, which moves many metrics."
        yield Alarm(_MOSTLY / 1.5, "the items are much shorter than the reference's", detail)


def _ascending(report: ReportJson, name: str) -> list[tuple[float, str]]:
    """Each value of a metric, with its item's id."""
    return sorted((value, item["id"]) for item in report["items"] if (value := item["values"].get(name)) is not None)


def _worst(report: ReportJson, name: str) -> tuple[str, ...]:
    ids = tuple(item for _, item in _ascending(report, name))
    return ids[::-1] if report["metrics"][name]["direction"] == "lower" else ids


def _how_many(count: int, report: ReportJson) -> str:
    return f"{count:,} of {counted(len(report['items']), 'item')} {'is' if count == 1 else 'are'}"


def _off_zero(report: ReportJson, is_noisy: bool) -> Iterator[Alarm]:
    """is_noisy: whether the items are already known to be unsteady, which scatters them to both sides."""
    for name, entry in report["summary"].items():
        shares = entry.get("sides", {})
        if (often := sum(share for share in shares.values() if share >= _OFTEN / 2)) < _OFTEN:
            continue
        if is_noisy and min(shares.values()) >= _OFTEN / 2:
            continue
        ascending, unit = _ascending(report, name), report["metrics"][name]["unit"]
        phrases: list[str] = []
        shown: list[tuple[float, str]] = []
        for (word, share), ordered in zip(shares.items(), (ascending, ascending[::-1]), strict=True):
            if share >= _OFTEN / 2:
                beyond = ordered[: round(share * len(report["items"]))]
                size = abs(float(np.median([value for value, _ in beyond])))
                subject = f"{len(beyond):,}" if phrases else _how_many(len(beyond), report)
                phrases.append(f"{subject} {word} by about {number(round(size) if size >= 5 else size)} {unit}".strip())
                shown += beyond
        shown.sort(key=lambda pair: -abs(pair[0]))
        detail = f"The furthest is {shown[0][1]}, with {name} at {number(shown[0][0])}."
        yield Alarm(_MOSTLY * 0.9 * often, ", and ".join(phrases), detail, tuple(item for _, item in shown))


def _below_floors(report: ReportJson) -> Iterator[Alarm]:
    for name, floor in described(report["kind"]).floors.items():
        values = _ascending(report, name)
        cleared = {item for other, least in floor.unless.items() for v, item in _ascending(report, other) if v >= least}
        below = [(value, item) for value, item in values if value < floor.value and item not in cleared]
        if below and len(below) >= _OFTEN * len(values):
            typical = number(float(np.median([value for value, _ in below])))
            detail = f"{floor.meaning}: {name} is about {typical}, where human work is over {floor.value:g}."
            weight = _MOSTLY * 0.97 * len(below) / len(report["items"])
            lead = f"{_how_many(len(below), report)} {floor.state}"
            yield Alarm(weight, lead, detail, tuple(item for _, item in below))


def copied(report: ReportJson) -> list[ItemJson]:
    """The flagged items, the closest copy first."""
    flagged = [item for item in report["items"] if "copy" in item and item["copy"]["flagged"]]
    return sorted(flagged, key=lambda item: -item["copy"]["score"])


def _copies(report: ReportJson) -> Iterator[Alarm]:
    if flagged := copied(report):
        lead = f"{len(flagged):,} of {counted(len(report['items']), 'item')} may copy the training set"
        detail = f"The closest is {flagged[0]['id']}, to {flagged[0]['copy']['source']}."
        yield Alarm(len(flagged) / len(report["items"]), lead, detail, tuple(item["id"] for item in flagged))
