"""How well each metric follows a listening test, as one document."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from earmark.analysis.documents import SCHEMA, AgreementJson, HeardJson, RatedJson
from earmark.analysis.evaluation import Evaluation
from earmark.analysis.heard import Items, MetricValues, by_unit, measures_of, or_null
from earmark.analysis.questions import Question
from earmark.core.evidence import LEVELS, Followed, Level, Study
from earmark.core.metric import Metric
from earmark.core.scores import Problem, Scores, listed
from earmark.inputs.ratings import Ratings
from earmark.inputs.study import Heard, below
from earmark.stats import agreement as formulas
from earmark.stats.agreement import FEWEST_UNITS

_FEW_SYSTEMS = 6


def judge(
    evaluation: Evaluation,
    metrics: Sequence[Metric],
    scores: Mapping[str, Scores],
    songs: Mapping[Heard, str],
    ratings: Ratings,
    *,
    name: str,
    leading: dict[Level, str],
    may_pair: bool,
) -> AgreementJson:
    """`songs` has the song of each file, and `leading` the question that is shown first at each level."""
    items = Items(ratings.heard, scores, songs, may_pair)
    measures = list(measures_of(evaluation, metrics, items, may_pair))
    questions = [Question(asked, items.answers(given), items) for asked, given in ratings.answers.items()]
    of_choices = [question for question in questions if question.answers.rival is not None]
    reference = evaluation.reference.problems if evaluation.reference else ()
    return {
        "schema": SCHEMA,
        "signature": evaluation.plan.signature,
        "kind": evaluation.plan.kind.name,
        "study": name,
        "leading": leading,
        "questions": {question.name: question.summary() for question in questions},
        "correlations": [q.correlation(m, level) for q in questions for level in LEVELS for m in measures],
        "choices": [question.choices(measured) for question in of_choices for measured in measures],
        "items": list(_item_rows(items, questions, measures)),
        "system_scores": _system_rows(items, questions, measures),
        "notes": list(_notes(items, questions)),
        "problems": listed([*ratings.problems, *reference, *_absent_groups(items, scores)]),
        "metrics": {metric.name: metric.describe() for metric in metrics},
    }


def _item_rows(items: Items, questions: Sequence[Question], measures: Sequence[MetricValues]) -> Iterator[HeardJson]:
    of_items = [measured for measured in measures if measured.estimates is None or measured.metric.each]
    for at, item in enumerate(items.heard):
        row: HeardJson = {
            "id": below(item.system, item.source) + f":{item.group}" * bool(item.group),
            "system": item.system,
            "song": items.song_names[at],
            "ratings": {question.name: or_null(question.scores["item"][at]) for question in questions},
            "values": {measured.metric.name: or_null(measured.values[at]) for measured in of_items},
        }
        if flaw := items.flaws[at]:
            row["flaw"] = flaw
        yield row


def _system_rows(items: Items, questions: Sequence[Question], measures: Sequence[MetricValues]) -> dict[str, RatedJson]:
    """Early and late would cancel in a mean, so a metric that is best at zero has the mean of its sizes."""
    values = {
        metric.name: [estimate["mean"] for estimate in estimates]
        if estimates is not None
        else list(map(or_null, by_unit(abs(own) if metric.direction == "zero" else own, items.units["system"])))
        for metric, own, _, estimates in measures
    }
    return {
        system: {
            "ratings": {question.name: or_null(question.scores["system"][at]) for question in questions},
            "values": {name: own[at] for name, own in values.items()},
        }
        for at, system in enumerate(items.scores)
    }


def _notes(items: Items, questions: Sequence[Question]) -> Iterator[str]:
    if failed := sum(flaw is not None for flaw in items.flaws):
        yield f"{failed:,} of {len(items.heard):,} items fail outright, and count wherever a metric has a value."
    if FEWEST_UNITS <= (systems := len(items.scores)) <= _FEW_SYSTEMS:
        yield f"Chance alone puts {systems} systems in the listeners' order once in {math.factorial(systems)} times."
    if (groups := max(formulas.separate_groups(question.answers) for question in questions)) > 1:
        yield f"No choice links {groups:,} groups of items, so trust the share of choices over the correlation by item."


def _absent_groups(items: Items, scores: Mapping[str, Scores]) -> Iterator[Problem]:
    unreadable = {(system, key.source) for system, own in scores.items() for key, _ in own.failures}
    for item, part in zip(items.heard, items.parts, strict=True):
        if not part and item[:2] not in unreadable:
            yield Problem(below(item.system, item.source), f"it holds no {item.group or 'item that was asked for'}")


def condense(agreement: AgreementJson, credit: str) -> Study:
    """What an evidence file keeps: the correlations with the leading questions."""
    leading, metrics = agreement["leading"], defaultdict[str, dict[Level, Followed]](dict)
    for found in agreement["correlations"]:
        if found["rho"] is not None and found["question"] == leading[found["level"]]:
            ci = found["ci"] and [round(end, 2) for end in found["ci"]]
            metrics[found["metric"]][found["level"]] = {"rho": round(found["rho"], 2), "ci": ci, "n": found["n"]}
    ceilings = {level: agreement["questions"][leading[level]]["ceiling"][level]["rho"] for level in LEVELS}
    return {
        "signature": agreement["signature"],
        "credit": credit,
        "questions": leading,
        "sizes": {"item": len(agreement["items"]), "system": len(agreement["system_scores"])},
        "ceilings": {level: rho and round(rho, 2) for level, rho in ceilings.items()},
        "metrics": dict(metrics),
    }
