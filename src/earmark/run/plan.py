"""What a run will compute, settled once before any file is read."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from earmark.core import registry
from earmark.core.arrays import Array
from earmark.core.calibration import Calibration
from earmark.core.errors import Undefined, UsageError
from earmark.core.kind import Kind
from earmark.core.metric import Metric, arity, option_names, with_settings
from earmark.core.settings import Settings, names_in, unknown
from earmark.version import __version__

# What a metric can need, and the reason given when the run lacks it.
NEEDS = {
    "ref": "no reference was given",
    "pairs": "no name in the reference matches, so it is used as an unpaired set",
    "reference set": "the reference holds only controls",
    "sets": "it needs several files on each side",
    "text": "no prompt was given: use --manifest or --caption",
    "calibration": "no calibration was given",
}
# Metrics that lack one of these are left out unless they are asked for.
_OPTIONAL = {"ref", "calibration", "sets"}
# These reach the signature through the label of what they load, if they move a number at all.
_UNSIGNED = {"chord_weights", "calibration", "tracker", "clap_model", "vggish_weights", "device"}


@dataclass(frozen=True)
class Plan:
    """
    unavailable: the reason for each metric that will be null throughout.
    recipes: for each statistic, the settings and weights that it is made with.
    """

    kind: Kind
    settings: Settings
    metrics: tuple[Metric, ...]
    unavailable: dict[str, str]
    signature: str
    recipes: dict[str, str]
    extra_statistics: tuple[Callable[..., Array], ...] = ()

    @cached_property
    def steps(self) -> list[tuple[str, Callable[..., float] | None, bool]]:
        """Each item's values: the name, the function (None if unavailable), and whether it takes a reference."""
        return [
            (
                m.name,
                None if m.name in self.unavailable else with_settings(m.function, self.settings),
                m.needs_partner,
            )
            for m in self.metrics
            if m.scope != "set"
        ]

    @cached_property
    def statistics(self) -> dict[str, tuple[Callable[..., Array], bool]]:
        """The arrays to keep of each item, by name: the function, and whether it takes a reference."""
        functions = [*(metric.statistic for metric in self.runnable if metric.statistic), *self.extra_statistics]
        if len({function.__name__ for function in functions}) < len(set(functions)):
            raise UsageError("two set metrics have different statistics of one name; rename one")
        return {
            function.__name__: (with_settings(function, self.settings), arity(function) == 2) for function in functions
        }

    @cached_property
    def reads_reference(self) -> bool:
        return self.kind.always_reads_reference or any(metric.needs_partner for metric in self.runnable)

    @cached_property
    def runnable(self) -> list[Metric]:
        return [metric for metric in self.metrics if metric.name not in self.unavailable]

    @property
    def shares_device(self) -> bool:
        functions = [*(metric.statistic or metric.function for metric in self.runnable), *self.extra_statistics]
        uses_device = any("device" in option_names(function) for function in functions)
        return uses_device and self.kind.shares_device(self.settings)

    def for_reference_set(self, with_values: bool = False) -> "Plan":
        """The plan that takes from a reference's items what the set metrics need, and perhaps their own values."""
        own = [metric for metric in self.runnable if with_values and metric.scope == "item" and not metric.needs]
        return replace(self, metrics=(*own, *(metric for metric in self.runnable if metric.needs_reference_set)))

    @property
    def seconds(self) -> float:
        """A rough time for one file."""
        with_models = 10 if any(metric.model for metric in self.runnable) else 1
        return self.kind.seconds * with_models + sum(metric.seconds for metric in self.runnable)


def make_plan(kind: Kind, settings: Settings, only: str | Iterable[str] | None, given: Collection[str]) -> Plan:
    """Choose the metrics and make their models ready. `given` holds the keys of NEEDS that the run has."""
    settings = _with_calibration(kind.settle(settings), kind)
    chosen, named = select(kind.name, only)
    metrics, unavailable = [], {}
    for metric in chosen:
        lacking = [need for need in _needs(metric) if need not in given]
        if "calibration" in metric.options and not settings.calibration:
            lacking.append("calibration")
        if _OPTIONAL.isdisjoint(lacking) or metric.name in named:
            metrics.append(metric)
            if lacking:
                unavailable[metric.name] = NEEDS[lacking[0]]

    labels = {}
    for model in dict.fromkeys(metric.model for metric in metrics if metric.model and metric.name not in unavailable):
        try:
            labels[model] = model(settings)
        except Undefined as reason:
            unavailable = {metric.name: str(reason) for metric in metrics if metric.model is model} | unavailable

    def recipe(options: Iterable[str], models: Iterable[Any]) -> list[str]:
        values = {name: getattr(settings, name) for name in options if name not in _UNSIGNED}
        entries = [f"{name}:{'auto' if value is None else value}" for name, value in values.items()]
        return entries + [labels[model] for model in dict.fromkeys(models) if model]

    runnable = [metric for metric in metrics if metric.name not in unavailable]
    signature = [f"earmark:{__version__}", kind.name]
    signature += recipe((name for metric in runnable for name in metric.options), (metric.model for metric in runnable))
    if any("text" in metric.needs for metric in runnable):
        signature.append("prompt:" + "+".join(form for form in ("template", "caption") if form in given))
    signature += kind.sign(settings, given)
    signature += [f"calibration:{settings.calibration.label}"] if settings.calibration else []
    recipes = {
        m.statistic.__name__: "|".join(recipe(option_names(m.statistic), [m.model])) for m in runnable if m.statistic
    }
    return Plan(kind, settings, tuple(metrics), unavailable, "|".join(signature), recipes)


def _with_calibration(settings: Settings, kind: Kind) -> Settings:
    """The settings with the calibration loaded. False stands for none, not even a built-in one."""
    calibration = kind.calibration if settings.calibration is None else settings.calibration
    if not calibration:
        return replace(settings, calibration=None)
    if not isinstance(calibration, Calibration):
        calibration = Calibration.load(calibration)
    if calibration.kind != kind.name:
        raise UsageError(f"the calibration is for {calibration.kind}, and these files are {kind.name}")
    for name, value in calibration.settings.items():
        if getattr(settings, name, value) != value:
            raise UsageError(f"the calibration was fitted with {name}={value}; use that, or fit another")
    return replace(settings, calibration=calibration)


def select(kind: str, only: str | Iterable[str] | None) -> tuple[list[Metric], set[str]]:
    """The metrics that `only` picks by name or family, and the names of those asked for outright."""
    declared = registry.registered(kind)
    if only is None:
        return declared, set()
    wanted = {name.lower() for name in names_in(only)}
    known = {name.lower() for metric in declared for name in (metric.name, metric.family)}
    if strangers := sorted(wanted - known):
        raise UsageError(unknown(f"{kind} metric or family", strangers[0], known) + " (see `earmark metrics`)")
    if not wanted:
        raise UsageError("--only names no metric")
    chosen = [metric for metric in declared if not wanted.isdisjoint((metric.name.lower(), metric.family.lower()))]
    whole_families = {metric.family for metric in chosen} - {metric.family for metric in chosen if not _needs(metric)}
    return chosen, {
        metric.name for metric in chosen if metric.name.lower() in wanted or metric.family in whole_families
    }


def _needs(metric: Metric) -> tuple[str, ...]:
    if metric.needs_partner:
        return ("ref", "pairs", *metric.needs)
    return ("ref", "reference set", *metric.needs) if metric.needs_reference_set else metric.needs
