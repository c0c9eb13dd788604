"""What a result says in words, on its page and in the terminal: what stands out, and what is missing."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from earmark.analysis.documents import AgreementJson, AuditJson, ReportJson, against_chance
from earmark.core.copying import Copy
from earmark.core.evidence import LEVELS
from earmark.core.kind import LENGTH
from earmark.output import listeners
from earmark.output.alarms import alarms, copied
from earmark.output.caveats import item_notes, undefined_values
from earmark.output.columns import Column, Run, stands_out
from earmark.output.violations import broken_rules
from earmark.output.wording import copy_count, counted, first_sentence, number, some, span, they_are

_METRICS_SHOWN = 3
_NAMES_LISTED = 6
_ITEMS_LINKED = 3


class Finding(NamedTuple):
    """tone: "bad", "odd", "good" or "plain".

    items: the ids of those that show it.
    definition: of the metric that the lead names. Its words are plain English, even where a metric has that name.
    """

    tone: str
    lead: str
    detail: str
    items: Sequence[str] = ()
    definition: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, [f"{self.lead}.", self.definition, self.detail]))


class Section(NamedTuple):
    title: str
    rows: list[tuple[str, str]]
    tone: str = ""


def highlights(run: Run) -> Iterator[Finding]:
    """A report's findings for the page and the terminal, the gravest first. The JSON's are those that lead."""
    report, columns = run.report, list(run.columns.values())
    alarming, striking = alarms(report), striking_columns(run)
    for alarm in alarming:
        yield Finding("bad", alarm.lead[0].upper() + alarm.lead[1:], alarm.detail, alarm.items[:_ITEMS_LINKED])
    if columns and not alarming:
        yield _headline(run, len(striking))
    yield from (_outside_range(run, column) for column in striking[:_METRICS_SHOWN])
    if more := [column.name for column in striking[_METRICS_SHOWN:]]:
        lead = f"{counted(len(more), 'more metric')} {'is' if len(more) == 1 else 'are'} often outside the range"
        yield Finding("odd", lead, they_are(more, _NAMES_LISTED))
    descriptive = any(column.declared["role"] == "descriptive" for column in columns)
    if descriptive and not any(column.shares for column in columns):
        advice = "`--calibration`, or a folder as `--ref`, adds one."
        yield Finding("plain", "No human range to read these against", advice)
    if len(run.items) > 3 and (odd := run.unusual(1)[0]).reasons:
        values = ", ".join(f"{column.name} {number(value)}" for column, value, _ in odd.reasons)
        yield Finding("plain", f"The most unusual item is {odd.item['id']}", f"It has {values}.", [odd.item["id"]])
    if report["problems"]:
        first = report["problems"][0]
        yield Finding("bad", counted(len(report["problems"]), "problem"), f"{first['path']}: {first['message']}")


def striking_columns(run: Run) -> list[Column]:
    """The metrics that clearly leave the human range, unless for the better. Those of length come last."""
    found = [column for column in run.columns.values() if _is_mostly_outside(column) and not _is_better(column)]
    found.sort(key=lambda column: (-round(stands_out(column), 2), -column.oddness.mean()))
    # Metrics of one family tend to move together, so each family speaks once before any speaks twice.
    families = [column.declared["family"] for column in found]
    turns = [(family == LENGTH, families[:at].count(family)) for at, family in enumerate(families)]
    return [found[at] for at in sorted(range(len(found)), key=turns.__getitem__)]


def _is_mostly_outside(column: Column) -> bool:
    """Dozens of metrics are looked at, and a range from a small reference is itself uncertain."""
    reference = column.summary.get("reference")
    behind_range = reference.get("n") if reference and "human" not in column.summary else None
    noise = math.sqrt(1 / column.summary["n"] + 1 / (behind_range or math.inf))
    return stands_out(column) >= max(0.5, 0.1 + 1.2 * noise)


def _is_below(column: Column) -> bool:
    return bool(column.shares and column.shares[0] > column.shares[2])


def _is_better(column: Column) -> bool:
    """A metric that some fault improves is not to be trusted above the range."""
    better = "lower" if _is_below(column) else "higher"
    return column.declared["direction"] == better and not column.declared.get("gamed_by")


def _outside_range(run: Run, column: Column) -> Finding:
    side, outward = ("below", -column.distance) if _is_below(column) else ("above", column.distance)
    limits = f"The range is {span(column.human)}." if column.human else ""
    furthest = (-outward).argsort(kind="stable")[:_ITEMS_LINKED]
    return Finding(
        "odd",
        f"{column.name} is {side} the human range in {stands_out(column):.0%} of items",
        limits,
        [run.items[at]["id"] for at in furthest if outward[at] > 0],
        f"{first_sentence(column.declared['definition'])}.",
    )


def _headline(run: Run, outside: int) -> Finding:
    """What can be said for a run that raises no alarm. It claims only what was measured."""
    said = []
    if beaten := [name for name, is_reached in against_chance(run.report).items() if not is_reached]:
        said.append(f"The items beat chance on {some(beaten)}.")
    if not outside and any(column.shares for column in run.columns.values()):
        said.append("No metric clearly leaves the human range for the worse.")
    lead = "No item fails outright" if "failures" in run.report else "The metrics raise no alarm"  # 0.1.0 stored none.
    if outside:
        lead += f", but many are outside the human range on {counted(outside, 'metric')}"
    return Finding("good" if said and not outside else "plain", lead, " ".join(said))


def copying(report: ReportJson) -> Section:
    check, copies = report["copying"] or {}, copied(report)
    if "reason" in check:
        return Section("Not run", [("Why", check["reason"])])
    rows = [("Rule", check["rule"])]
    rows += [(f"Not checked ({counted(count, 'item')})", why) for why, count in check.get("left_out", {}).items()]
    rows += [(item["id"], _resemblance(item["copy"])) for item in copies]
    return Section(copy_count(check), rows, "bad" * bool(copies))


def _resemblance(copy: Copy) -> str:
    text = f"{copy['share']:.0%} is in {copy['source']}, with a score of {number(copy['score'])}"
    if copy.get("start") is None:
        return text
    return f"{text} ({copy['start']:.1f} to {copy['end']:.1f} s here, from {copy['source_start']:.1f} s there)"


def caveats(report: ReportJson) -> list[Section]:
    """Problems, violations, undefined values and notes."""
    listings = (
        _problems(report),
        Section("Violations", broken_rules(report)),
        Section("Undefined values", undefined_values(report)),
        Section("Notes", item_notes(report)),
    )
    return [listing for listing in listings if listing.rows]


def agreement_highlights(agreement: AgreementJson) -> Iterator[Finding]:
    """At each level the metric that leads, and those whose whole interval is against the listeners."""
    is_directed = {name: bool(declared["direction"]) for name, declared in agreement["metrics"].items()}
    for level in LEVELS:
        if not (ranked := listeners.ranked(agreement, level)):
            continue
        best, ceiling = ranked[0], listeners.ceiling(agreement, level)
        low, high = best["ci"] or (0, 0)
        prefer_lower = high < 0 and not is_directed[best["metric"]]
        is_clear = low > 0 or prefer_lower
        lead = f"By {level}, {best['metric']} follows {best['question']} best" + ", but not clearly" * (not is_clear)
        detail = f"Its correlation is {listeners.estimate(best['rho'], best['ci'])} over {counted(best['n'], level)}"
        detail += ", so the listeners prefer lower values." if prefer_lower else "."
        detail += "" if ceiling is None else f" A perfect metric would reach {listeners.estimate(ceiling)}."
        yield Finding("good" if is_clear else "plain", lead, detail)
        if against := [c["metric"] for c in ranked if is_directed[c["metric"]] and c["ci"] and c["ci"][1] < 0]:
            lead = f"By {level}, the listeners disagree with {counted(len(against), 'metric')}"
            yield Finding("bad", lead, they_are(against, _NAMES_LISTED))


def agreement_caveats(agreement: AgreementJson) -> list[Section]:
    listings = (
        Section("Problems", [(problem["path"], problem["message"]) for problem in agreement["problems"]], "bad"),
        Section("Items that fail outright", [(i["id"], i["flaw"]) for i in agreement["items"] if "flaw" in i]),
        Section("Undefined values", listeners.undefined(agreement)),
    )
    return [listing for listing in listings if listing.rows]


def audit_highlights(audit: AuditJson) -> Iterator[Finding]:
    """The gravest first."""

    def tests(verdict: str, tone: str) -> Iterator[Finding]:
        if found := [f"{t['metric']} under {t['corruption']}" for t in audit["tests"] if t["verdict"] == verdict]:
            lead = f"{counted(len(found), 'declared test')} {'is' if len(found) == 1 else 'are'} {verdict}"
            yield Finding(tone, lead, they_are(found))

    if failed := list(dict.fromkeys(row["metric"] for row in audit["controls"] if not row["passed"])):
        yield Finding("bad", f"{counted(len(failed), 'metric')} failed a control", they_are(failed, _NAMES_LISTED))
    yield from tests("contradicted", "bad")
    if gamed := list(dict.fromkeys(cell["metric"] for cell in audit["matrix"] if cell["effect"] == "rewards")):
        yield Finding("odd", f"Some fault improves {counted(len(gamed), 'metric')}", they_are(gamed, _NAMES_LISTED))
    yield from tests("inconclusive", "odd")
    if not failed and (controls := list(dict.fromkeys(row["control"] for row in audit["controls"]))):
        yield Finding("good", "Every control passed", they_are(controls, _NAMES_LISTED))
    corpus = audit["corpus"]
    detail = f"That took {counted(corpus['evaluations'], 'evaluation')}."
    detail += f" Calibration: {corpus['calibration']}." if corpus["calibration"] else ""
    yield Finding("plain", f"Audited on {counted(corpus['songs'], 'song')} of {corpus['name']}", detail)


def audit_caveats(audit: AuditJson) -> list[Section]:
    rows = [(row["name"], f"{counted(row['variants'], 'variant')}: {row['reason']}") for row in audit["excluded"]]
    listings = _problems(audit), Section("Left out", [*rows, *audit["not_audited"].items()])
    return [listing for listing in listings if listing.rows]


def _problems(document: ReportJson | AuditJson) -> Section:
    rows = [(problem["path"], problem["message"]) for problem in document["problems"]]
    return Section(counted(len(rows), "problem"), rows, "bad")
