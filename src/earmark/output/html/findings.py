"""What a page says in words: what stands out, and what is missing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from earmark.analysis.documents import AgreementJson, AuditJson, ItemJson, ReportJson
from earmark.core.evidence import LEVELS
from earmark.output import listeners
from earmark.output.alarms import alarms
from earmark.output.caveats import item_notes, undefined_values
from earmark.output.html.columns import Run
from earmark.output.html.profile import stands_out
from earmark.output.violations import broken_rules
from earmark.output.wording import copy_count, counted, first_sentence, number, span

_METRICS_SHOWN = 3


class Finding(NamedTuple):
    tone: str
    lead: str
    detail: str
    items: Sequence[str] = ()


class Section(NamedTuple):
    title: str
    rows: list[tuple[str, str]]
    tone: str = ""


def highlights(run: Run) -> Iterator[Finding]:
    report, columns = run.report, list(run.columns.values())
    alarming = [Finding("bad", alarm.lead[0].upper() + alarm.lead[1:], alarm.detail) for alarm in alarms(report)]
    yield from alarming
    striking = sorted(filter(stands_out, columns), key=lambda c: (-round(stands_out(c), 2), -c.oddness.mean()))
    # Metrics of one family tend to move together, so each family speaks once before any speaks twice.
    turns = [sum(c.declared["family"] == d.declared["family"] for d in striking[:at]) for at, c in enumerate(striking)]
    striking = [striking[at] for at in sorted(range(len(striking)), key=turns.__getitem__)]
    for column in striking[:_METRICS_SHOWN]:
        assert column.shares
        side = "below" if column.shares[0] > column.shares[2] else "above"
        limits = f" The range is {span(column.human)}." if column.human else ""
        yield Finding(
            "odd",
            f"{column.name} is {side} the human range in {stands_out(column):.0%} of items",
            f"{first_sentence(column.declared['definition'])}.{limits}",
            [run.items[column.distance.argmin() if side == "below" else column.distance.argmax()]["id"]],
        )
    if more := [column.name for column in striking[_METRICS_SHOWN:]]:
        names = ", ".join(more[:6]) + (f" and {len(more) - 6} more" if len(more) > 6 else "")
        yield Finding("odd", f"{counted(len(more), 'more metric')} often outside the range", f"{names}.")
    if not any(column.shares for column in columns):
        for column in [c for c in columns if c.declared["direction"] in ("higher", "lower")][:_METRICS_SHOWN]:
            lead = f"{column.name} averages {number(column.summary['mean'])} {column.declared['unit']}".strip()
            chance = f" Chance is {number(column.summary['chance'])}." if "chance" in column.summary else ""
            yield Finding("plain", lead, f"{first_sentence(column.declared['definition'])}.{chance}")
        if any(column.declared["role"] == "descriptive" and column.declared["scope"] == "item" for column in columns):
            yield Finding("plain", "No human range to read these against", "`--ref` or `--calibration` adds one.")
    elif not striking and not alarming:
        lead = "No metric clearly leaves the human range"
        yield Finding("good", lead, "A tenth of human work lies on each side of it, too.")
    if len(run.items) > 3 and (odd := run.unusual(1)[0]).reasons:
        values = ", ".join(f"{column.name} {number(value)}" for column, value, _ in odd.reasons)
        yield Finding("plain", f"The most unusual item is {odd.item['id']}", f"It has {values}.", [odd.item["id"]])
    if report["problems"]:
        first = report["problems"][0]
        yield Finding("bad", counted(len(report["problems"]), "problem"), f"{first['path']}: {first['message']}")


def copied(report: ReportJson) -> list[ItemJson]:
    flagged = [item for item in report["items"] if "copy" in item and item["copy"]["flagged"]]
    return sorted(flagged, key=lambda item: -item["copy"]["score"])


def copying(report: ReportJson) -> Section:
    check, copies = report["copying"] or {}, copied(report)
    if "reason" in check:
        return Section("Copying was not checked", [("Why", check["reason"])])
    rows = [("Rule", check["rule"])]
    rows += [(f"Left out ({count:,})", reason) for reason, count in check.get("left_out", {}).items()]
    for item in copies:
        copy = item["copy"]
        where = ""
        if copy.get("start") is not None:
            where = f"; {copy['start']:.1f} to {copy['end']:.1f} s here, from {copy['source_start']:.1f} s there"
        share = "" if copy.get("share") is None else f", {copy['share']:.0%} of it"
        rows.append((item["id"], f"resembles {copy['source']}{share}, with a score of {number(copy['score'])}{where}"))
    return Section(copy_count(check), rows, "bad" * bool(copies))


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
    for level in LEVELS:
        if not (ranked := listeners.ranked(agreement, level)):
            continue
        best, ceiling = ranked[0], listeners.ceiling(agreement, level)
        is_directed = {c["metric"]: agreement["metrics"][c["metric"]]["direction"] is not None for c in ranked}
        low, high = best["ci"] or (0, 0)
        is_clear = low > 0 or (high < 0 and not is_directed[best["metric"]])
        lead = f"By {level}, {best['metric']} follows {best['question']} best" + ", but not clearly" * (not is_clear)
        detail = f"Its correlation is {listeners.estimate(best['rho'], best['ci'])} over {counted(best['n'], level)}."
        detail += "" if ceiling is None else f" A perfect metric would reach {listeners.estimate(ceiling)}."
        yield Finding("good" if is_clear else "plain", lead, detail)
        if against := [c["metric"] for c in ranked if is_directed[c["metric"]] and c["ci"] and c["ci"][1] < 0]:
            yield Finding(
                "bad",
                f"By {level}, the listeners disagree with {counted(len(against), 'metric')}",
                f"{', '.join(against)}.",
            )


def agreement_caveats(agreement: AgreementJson) -> list[Section]:
    listings = (
        Section("Problems", [(problem["path"], problem["message"]) for problem in agreement["problems"]], "bad"),
        Section("Items that fail outright", [(i["id"], i["flaw"]) for i in agreement["items"] if "flaw" in i]),
        Section("Undefined values", listeners.undefined(agreement)),
    )
    return [listing for listing in listings if listing.rows]


def audit_highlights(audit: AuditJson) -> Iterator[Finding]:
    corpus = audit["corpus"]
    detail = f"Corpus: {corpus['name']}, in {counted(corpus['evaluations'], 'evaluation')}."
    detail += f" Calibration: {corpus['calibration']}." if corpus["calibration"] else ""
    yield Finding("plain", f"Audited on {counted(corpus['songs'], 'song')}", detail)
    gamed = dict.fromkeys(cell["metric"] for cell in audit["matrix"] if cell["effect"] == "rewards")
    if gamed:
        yield Finding("odd", f"Some fault improves {counted(len(gamed), 'metric')}", f"{', '.join(gamed)}.")
    if failed := dict.fromkeys(row["metric"] for row in audit["controls"] if not row["passed"]):
        yield Finding("bad", f"{counted(len(failed), 'metric')} failed a control", f"{', '.join(failed)}.")
    elif audit["controls"]:
        controls = dict.fromkeys(row["control"] for row in audit["controls"])
        yield Finding("good", "Every control passed", f"{', '.join(controls)}.")


def audit_caveats(audit: AuditJson) -> list[Section]:
    rows = [(row["name"], f"{counted(row['variants'], 'variant')}: {row['reason']}") for row in audit["excluded"]]
    listings = _problems(audit), Section("Left out", [*rows, *audit["not_audited"].items()])
    return [listing for listing in listings if listing.rows]


def _problems(document: ReportJson | AuditJson) -> Section:
    rows = [(problem["path"], problem["message"]) for problem in document["problems"]]
    return Section(counted(len(rows), "problem"), rows, "bad")
