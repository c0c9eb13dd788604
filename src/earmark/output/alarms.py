"""What is plainly wrong with a system. It leads every summary, whatever the metrics say."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from earmark.analysis.documents import FailureJson, ReportJson, against_chance, is_at_chance
from earmark.output.violations import failed_check
from earmark.output.wording import counted, number, some

_MOSTLY = 0.45
_FAR_IN_LENGTH = 2
_OFTEN = 0.25


class Alarm(NamedTuple):
    """`weight` ranks alarms: it is about the share of the items that are spoilt, and 0 for a mere doubt."""

    weight: float
    lead: str
    detail: str

    def __str__(self) -> str:
        return f"{self.lead[0].upper()}{self.lead[1:]}. {self.detail}"


def alarms(report: ReportJson) -> list[Alarm]:
    """The gravest first."""
    found = list(_failures(report))
    # Items that fail outright also score at chance and are short, which would say nothing new.
    if sum(alarm.weight for alarm in found) <= _MOSTLY or all(
        f["cause"] == "missing" for f in report.get("failures", [])
    ):
        found += [*_chance(report), *_length(report)]
    if lost := report.get("unreadable_references"):
        lead = f"{counted(lost, 'file')} of the reference cannot be read"
        found.append(Alarm(lost / max(len(report["items"]), lost), lead, "The problems say why."))
    found += [*_failed_checks(report), *_off_zero(report), *_copies(report)]
    return sorted(found, key=lambda alarm: -alarm.weight)


def _failures(report: ReportJson) -> Iterator[Alarm]:
    failures = report.get("failures", [])
    asked = len({item["id"] for item in report["items"]} | {failure["id"] for failure in failures})
    by_cause: defaultdict[str, list[FailureJson]] = defaultdict(list)
    for failure in failures:
        by_cause[failure["cause"]].append(failure)
    for cause, failed in by_cause.items():
        names = [failure["id"] + (f" ({failure['detail']})" if failure["detail"] else "") for failure in failed]
        lead = f"{len(failed):,} of {counted(asked, 'item')} {'is' if len(failed) == 1 else 'are'} {cause}"
        yield Alarm(len(failed) / asked, lead, f"{'It is' if len(failed) == 1 else 'They are'} {some(names, 3)}.")


def _failed_checks(report: ReportJson) -> Iterator[Alarm]:
    by_check: defaultdict[str, list[str]] = defaultdict(list)
    for item in report["items"]:
        if item.get("flaw") != "empty" and (check := failed_check(report, item)):
            by_check[check].append(item["id"])
    for check, ids in by_check.items():
        verb, subject = ("is", "It") if len(ids) == 1 else ("are", "They")
        lead = f"{len(ids):,} of {counted(len(report['items']), 'item')} {verb} not {check}"
        # Random items break rules too, and that they are random is the better explanation.
        weight = _MOSTLY * 0.95 * len(ids) / len(report["items"])
        yield Alarm(weight, lead, f"{subject} {verb} {some(ids, 3)}. The violations say why.")


def _chance(report: ReportJson) -> Iterator[Alarm]:
    if reached := [name for name, is_reached in against_chance(report).items() if is_reached]:
        entries = {name: report["summary"][name] for name in reached}
        values = some([f"{name} {number(e['mean'])} against {number(e['chance'])}" for name, e in entries.items()])
        if is_at_chance(report):
            advice = "If the names match only by accident, add --unpaired."
            lead = "the items are at chance: random, or made for other songs"
            yield Alarm(_MOSTLY, lead, f"They score as unrelated music does ({values}). {advice}")
        # One metric of several is often only too noisy to tell, so its chance must lie inside its interval too.
        elif near := [name for name, e in entries.items() if e["ci"] and e["ci"][0] <= e["chance"] <= e["ci"][1]]:
            yield Alarm(0, f"the items are at chance on {some(near)}", "They score there as unrelated music does.")


def _length(report: ReportJson) -> Iterator[Alarm]:
    length = report.get("length")
    if length and (ours := length["typical"]) and (theirs := length["reference"]) and ours < theirs / _FAR_IN_LENGTH:
        detail = f"They last about {ours:.4g} {length['unit']} against {theirs:.4g}, which moves many metrics."
        yield Alarm(_MOSTLY / 1.5, "the items are much shorter than the reference's", detail)


def _off_zero(report: ReportJson) -> Iterator[Alarm]:
    for name, entry in report["summary"].items():
        sides = {word: share for word, share in entry.get("sides", {}).items() if share >= _OFTEN / 2}
        if sum(sides.values()) >= _OFTEN:
            shares = " and ".join(f"{share:.0%} are {word}" for word, share in sides.items()).replace(
                "%", "% of the items", 1
            )
            size = f"{number(entry['size']['mean'])} {report['metrics'][name]['unit']}".strip()
            yield Alarm(_MOSTLY * 0.9 * sum(sides.values()), shares, f"The mean size of {name} is {size}.")


def _copies(report: ReportJson) -> Iterator[Alarm]:
    flagged = [item for item in report["items"] if "copy" in item and item["copy"]["flagged"]]
    if flagged:
        closest = max(flagged, key=lambda item: item["copy"]["score"])
        lead = f"{len(flagged):,} of {counted(len(report['items']), 'item')} may copy the training set"
        detail = f"The closest is {closest['id']}, to {closest['copy']['source']}."
        yield Alarm(len(flagged) / len(report["items"]), lead, detail)
