"""Several systems against the first of them, as one document."""

from collections.abc import Mapping

from earmark.analysis.contest import Contest, are_paired, typical_length
from earmark.analysis.documents import SCHEMA, ComparisonJson, ReportJson, Summary, TestJson, is_at_chance
from earmark.analysis.evaluation import Evaluation, System
from earmark.analysis.set_tests import set_tests
from earmark.analysis.verdicts import Judge


def compare_systems(evaluation: Evaluation, systems: Mapping[str, System], may_pair: bool) -> ComparisonJson:
    plan, reference = evaluation.plan, evaluation.reference
    reports = {name: evaluation.report(system) for name, system in systems.items()}
    scores = {name: system.scores for name, system in systems.items()}
    baseline, *others = scores
    paired = {name: may_pair and are_paired(scores[baseline], scores[name]) for name in others}
    sets = set_tests(plan, scores, reference, paired)
    tests: list[TestJson] = []
    for name in others:
        judge = Judge(
            plan,
            Contest([m for m in plan.metrics if m.scope != "set"], scores[baseline], scores[name], paired[name]),
            names=(baseline, name),
            at_chance=(is_at_chance(reports[baseline]), is_at_chance(reports[name])),
            set_tests=sets.tests[name],
            set_values=sets.estimates[baseline],
            from_human=_from_human(reports[baseline], evaluation.reference_summary),
            human_length=typical_length(reference) if reference else None,
        )
        tests += judge.verdicts()
    return {
        "schema": SCHEMA,
        "signature": plan.signature,
        "kind": plan.kind.name,
        "names": evaluation.names(),
        "baseline": baseline,
        "changes": [],
        "tests": tests,
        "tested_sets": sets.estimates,
        "failures": {name: len(report["failures"]) for name, report in reports.items()},
        "reference": evaluation.reference_summary,
        "metrics": reports[baseline]["metrics"],
        "systems": reports,
    }


def _from_human(report: ReportJson, reference: Summary) -> dict[str, float]:
    """How far each mean lies above the reference's mean, or else above the calibration's median."""
    offsets = {}
    for name, entry in report["summary"].items():
        human = (
            reference[name]["mean"] if name in reference else entry["human"].get("median") if "human" in entry else None
        )
        if entry["mean"] is not None and human is not None:
            offsets[name] = entry["mean"] - human
    return offsets
