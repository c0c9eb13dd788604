"""The values of a run's set metrics."""

from typing import Any

from earmark.core.errors import Undefined, explain
from earmark.core.metric import Metric, with_settings
from earmark.core.sample import Sample
from earmark.run.plan import Plan
from earmark.run.results import Results
from earmark.run.score import as_number


def set_values(plan: Plan, generated: Results, reference: Results | None) -> dict[str, dict[str, Any]]:
    """A report's `sets`, with their reasons and sizes. Items gain their own distances from the reference."""
    values: dict[str, float | None] = {}
    missing, sizes, left_out, details = {}, {}, {}, {}
    for metric in plan.metrics:
        if metric.scope != "set":
            continue
        values[metric.name] = None
        try:
            samples = samples_for(metric, plan, generated, reference)
            sizes[metric.name] = {
                side: len(s) or None for side, s in zip(("generated", "reference"), samples, strict=False)
            }
            if reasons := generated.lacking[metric.statistic_name]:
                left_out[metric.name] = dict(sorted(reasons.items())[:3])
            values[metric.name] = as_number(with_settings(metric.function, plan.settings)(*samples))
            if metric.details:
                details[metric.name] = metric.details(*samples)
            if metric.each:
                of_item = dict(zip(samples[0].ids, metric.each(*samples), strict=True))
                for item in (item for item in generated.items if item["id"] in of_item):
                    item.setdefault("frechet", {})[metric.name] = of_item[item["id"]]
        except Undefined as reason:
            missing[metric.name] = str(reason)
        except Exception as error:  # A fault in one metric costs only that value.
            missing[metric.name] = f"{metric.name} failed: {explain(error)}"
    return {
        "sets": values,
        "sets_missing": missing,
        "set_sizes": sizes,
        "sets_left_out": left_out,
        "set_details": details,
    }


def samples_for(metric: Metric, plan: Plan, generated: Results, reference: Results | None) -> list[Sample]:
    """The arguments of a set metric."""
    if metric.name in plan.unavailable:
        raise Undefined(plan.unavailable[metric.name])
    name = metric.statistic_name
    sides = {"item": generated} | ({"reference item": reference} if reference and metric.needs_reference_set else {})
    for side, results in sides.items():
        if name not in results.samples or not (results.samples[name] or results.samples[name].moments):
            reasons = sorted(results.lacking[name], key=lambda reason: (-results.lacking[name][reason], reason))
            raise Undefined(f"no {side} can be used" + (f": {reasons[0]}" if reasons else ""))
    return [results.samples[name] for results in sides.values()]
