"""The rules that a report's items break, gathered so that each is said once."""

from collections import defaultdict

from earmark.analysis.documents import ItemJson, ReportJson, ViolationJson
from earmark.output.wording import counted, some


def failed_check(report: ReportJson, item: ItemJson) -> str | None:
    """The primary constraint on which an item's violations leave it at 0. Its name says what the item is not."""
    for name in item["values"] if "violations" in item else ():
        declared = report["metrics"][name]
        if item["values"][name] == 0 and declared["role"] == "constraint" and declared.get("primary"):
            return name
    return None


def broken_rules(report: ReportJson) -> list[tuple[str, str]]:
    """Each rule with its first places. Those that no passing item breaks lead, and then the rarer."""
    places: defaultdict[str, defaultdict[str, list[ViolationJson]]] = defaultdict(lambda: defaultdict(list))
    tolerated: set[str] = set()
    for item in report["items"]:
        for violation in item.get("violations", ()):
            places[violation["rule"]][item["id"]].append(violation)
        if not failed_check(report, item):
            tolerated.update(violation["rule"] for violation in item.get("violations", ()))
    rules = sorted(places, key=lambda rule: (rule in tolerated, len(places[rule]), rule))
    return [(f"{rule} ({counted(len(places[rule]), 'item')})", _first_places(places[rule])) for rule in rules]


def _first_places(by_item: dict[str, list[ViolationJson]]) -> str:
    name, (first, *others) = next(iter(by_item.items()))
    text = f"{name} at {first['time']:.3f} s" + (f" ({first['detail']})" if first["detail"] else "")
    later = [f"{violation['time']:.3f} s" for violation in others[:2]] + ["..."] * (len(others) > 2)
    elsewhere = [f"{name} at {found[0]['time']:.3f} s" for name, found in list(by_item.items())[1:]]
    return "; ".join(filter(None, [", ".join([text, *later]), some(elsewhere, 1)]))
