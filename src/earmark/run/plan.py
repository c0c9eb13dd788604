"""What a run will compute, settled once before any file is read."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

from earmark.core.embedding import Embedder, Embedding
from earmark.core.errors import Undefined, UsageError, explain
from earmark.core.kind import Kind
from earmark.core.metric import BUILT_IN, REF, Input, Metric, Model, Step
from earmark.core.option import CALIBRATION, EMBEDDING, HUMAN, Settings, names_in, unknown
from earmark.inputs.gathering import REFERENCE, REFERENCE_SET, SAMPLES, SAVED_SET, SETS, by_item, itself
from earmark.inputs.pairing import UNPAIRED
from earmark.kinds import metrics as declared_metrics
from earmark.run.settling import embedding_of
from earmark.version import __version__

_MOST_PRIMARY = 6
# A metric that lacks one of these is left out unless it is asked for. One that lacks anything else is null.
_OPTIONAL = {
    REFERENCE: REF.lacking,
    SETS: "it needs several files on each side",
    SAMPLES: "it needs several samples of each prompt: use --sample-pattern",
    CALIBRATION.name: "no calibration was given",
    HUMAN.name: "it needs a reference of several pieces, or a calibration made with this version",
    EMBEDDING.name: "no embedding was chosen: use --embedding",
}


class Call(NamedTuple):
    """A step under a run's settings."""

    name: str
    function: Callable[..., Any]
    inputs: tuple[str, ...]


@dataclass(frozen=True)
class Plan:
    """
    unavailable: the reason for each metric that will be null throughout.
    recipes: for each statistic, the settings and weights that it is made with.
    named: the metrics that were asked for outright.
    extra: further arrays to keep of each item, for a calibration or the copy check.
    """

    kind: Kind
    settings: Settings
    metrics: tuple[Metric, ...]
    unavailable: dict[str, str]
    signature: str
    recipes: dict[str, str]
    named: frozenset[str] = frozenset()
    extra: tuple[Step, ...] = ()

    @cached_property
    def runnable(self) -> list[Metric]:
        return [metric for metric in self.metrics if metric.name not in self.unavailable]

    @cached_property
    def names(self) -> list[str]:
        """The metrics that have a value for each item."""
        return [metric.name for metric in self.metrics if metric.scope != "set"]

    @cached_property
    def steps(self) -> list[Step]:
        """All that is computed of each item."""
        return [*(metric.per_item for metric in self.runnable), *self.extra]

    @cached_property
    def value_calls(self) -> list[Call]:
        return [self._call(step) for step in self.steps if isinstance(step, Metric)]

    @cached_property
    def violation_calls(self) -> list[Call]:
        listing = [replace(metric, function=metric.violations) for metric in self.runnable if metric.violations]
        return [self._call(step) for step in listing]

    @cached_property
    def array_calls(self) -> list[Call]:
        steps: dict[str, Step] = {}
        for step in (step for step in self.steps if not isinstance(step, Metric)):
            first = steps.setdefault(step.name, step)
            if (first.function, first.options) != (step.function, step.options):
                raise UsageError(f"two set metrics have different statistics called {step.name}; rename one")
        return [self._call(step) for step in steps.values()]

    @cached_property
    def inputs(self) -> list[Input]:
        """The inputs to supply for each item."""
        asked = {entry.name for step in self.steps for entry in step.inputs}
        # The reference also says how much was asked for, which the check for flaws needs.
        asked |= {entry.stand_in for entry in self.kind.inputs if entry.optional and entry.name in asked}
        return [e for e in self.kind.inputs if e.name in asked or (e.name == "ref" and self.kind.needs_surroundings)]

    @cached_property
    def parts(self) -> dict[str, Any]:
        """The values of the options that choose a part of every item."""
        return {name: value for name, value in self.settings.of(self.kind.parts).items() if value is not None}

    @cached_property
    def embedders(self) -> list[Embedder]:
        embedders = []
        for model in dict.fromkeys(step.model for step in self.steps):
            if isinstance(model, Embedding) and model.embed_batch:
                with suppress(Undefined):  # A worker may lack the weights. Its values then give the reason.
                    embedders.append(Embedder(model, self.settings))
        return embedders

    @property
    def seconds(self) -> float:
        """A rough time for one file."""
        is_heavy = any(step.model and getattr(step.model, "embed_batch", True) for step in self.steps)
        return self.kind.seconds * (10 if is_heavy else 1) + sum(metric.seconds for metric in self.runnable)

    @cached_property
    def kept_bytes(self) -> int:
        """Only a run that compares with a reference reads a file in more than one pass."""
        return self.kind.kept_bytes if any(metric.scope != "item" for metric in self.metrics) else 0

    @property
    def lacks_human(self) -> bool:
        """Whether the kind's model of human work is yet to be fitted on the reference."""
        return any(HUMAN in metric.options for metric in self.runnable) and self.settings.human is None

    @cached_property
    def _unnamed_steps(self) -> dict[str, str]:
        """For each metric that was not asked for by name, its step on an item."""
        return {metric.name: metric.per_item.name for metric in self.metrics if metric.name not in self.named}

    def left_out(self, inapplicable: Collection[str]) -> set[str]:
        """The metrics to drop, given the steps that apply to no item. If none would remain, their nulls say why."""
        dropped = {name for name, step in self._unnamed_steps.items() if step in inapplicable}
        return dropped if len(dropped) < len(self.metrics) else set()

    def without_calibration(self, dropped: Collection[str]) -> "Plan":
        """The plan without the built-in calibration, if the metrics that use it are all among those `dropped`."""
        calibration = self.settings.calibration
        users = {metric.name for metric in self.metrics if CALIBRATION in metric.options}
        if not (calibration and calibration.is_built_in and users and users.issubset(dropped)):
            return self
        signature = self.signature.replace(f"|calibration:{calibration.label}", "")
        return replace(self, settings=self.settings.changed(calibration=None), signature=signature)

    def for_reference_set(self, with_values: bool = False) -> "Plan":
        """The plan that takes from a reference's items what the set metrics need, and perhaps their own values."""
        own = [m for m in self.runnable if with_values and m.scope == "item" and not requirements(m)]
        sets = [metric for metric in self.runnable if metric.needs_reference_set]
        return replace(self, metrics=(*own, *sets), extra=self.kind.fitting().statistics if self.lacks_human else ())

    def _call(self, step: Step) -> Call:
        return Call(step.name, step.bound(self.settings), tuple(entry.name for entry in step.inputs))

    def __getstate__(self) -> dict[str, Any]:
        """A worker derives the rest again, since it may have another device."""
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}


def make_plan(
    kind: Kind,
    settings: Settings,
    only: str | Iterable[str] | None,
    given: Collection[str],
    declared: Sequence[Metric] = (),
) -> Plan:
    """Choose the metrics, from `declared` or else the registry, and make their models ready."""
    chosen, named = select(kind.name, declared or declared_metrics(kind.name), only)
    embedding = embedding_of(kind, settings)
    for_samples = embedding_of(kind, settings.changed(embedding=kind.sample_embedding))
    given = {*given, *[CALIBRATION.name] * bool(settings.calibration)}
    human = settings.calibration if settings.calibration and settings.calibration.model else None
    given |= {HUMAN.name} if human else set()
    reasons = {
        entry.name: UNPAIRED if entry.columns and not entry.optional else entry.lacking for entry in kind.inputs
    } | _OPTIONAL
    reasons[REFERENCE_SET] = "the reference holds only controls"
    metrics: list[Metric] = []
    unavailable: dict[str, str] = {}
    asked = {name.lower() for name in names_in(only or ())}
    replaced = {metric.family for metric in chosen if EMBEDDING in metric.options}
    for metric in chosen:
        needs = [*requirements(metric), *(o.name for o in metric.options if o in (CALIBRATION, EMBEDDING))]
        own = embedding or (for_samples if SAMPLES in needs else None)
        lacking = [need for need in needs if need not in given and not (own and need == EMBEDDING.name)]
        # A chosen embedding takes the place of those that some set measures always use, unless they are named.
        displaced = settings.embedding and metric.needs_reference_set and metric.statistic and metric.statistic.model
        if displaced and metric.name not in asked and (metric.family not in asked or metric.family in replaced):
            continue
        controls = [entry.name for entry in metric.per_item.inputs if entry.optional]
        has_controls = all((name if only is not None else itself(name)) in given for name in controls)
        if metric.name in named or (has_controls and _OPTIONAL.keys().isdisjoint(lacking)):
            metrics.append(_on(own, metric) if own and EMBEDDING in metric.options else metric)
            unavailable |= {metric.name: reasons.get(lacking[0], f"no {lacking[0]} was given")} if lacking else {}
    if settings.embedding and SAVED_SET not in given and not any(EMBEDDING in metric.options for metric in metrics):
        cause = "--only names no set measure that uses it" if REFERENCE_SET in given else "no reference set was given"
        raise UsageError(f"the embedding has no effect: {cause}")

    labels = _prepared([metric for metric in metrics if metric.name not in unavailable], settings, unavailable)

    metrics = _with_primary(kind, metrics, unavailable)

    def recipe(steps: Sequence[Step]) -> list[str]:
        models = dict.fromkeys(step.model for step in steps if step.model)
        versions = [f"{step.name}@{step.version}" for step in steps if step.version not in (None, BUILT_IN)]
        entries = [*settings.signed(option for step in steps for option in step.options), *map(labels.get, models)]
        return list(dict.fromkeys(filter(None, [*entries, *versions])))

    runnable = [metric for metric in metrics if metric.name not in unavailable]
    signature = [f"earmark:{__version__}", kind.name]
    signature += [f"embedding:{embedding.name}"] if embedding and settings.embedding else []
    parts = settings.signed(option for option in kind.parts if getattr(settings, option.name) is not None)
    signature += [*parts, *(by_item(option.name) for option in kind.parts if by_item(option.name) in given)]
    signature += recipe([step for metric in runnable for step in (metric, metric.per_item)])
    signature += kind.sign(settings, given, {need for metric in runnable for need in requirements(metric)})
    signature += [f"calibration:{settings.calibration.label}"] if settings.calibration else []
    recipes = {m.statistic.name: "|".join([*parts, *recipe([m.statistic])]) for m in runnable if m.statistic}
    return Plan(
        kind,
        settings.changed(embedding=embedding or for_samples, human=human),
        tuple(metrics),
        unavailable,
        "|".join(signature),
        recipes,
        frozenset(metric.name for metric in metrics if metric.name.lower() in asked),
    )


def _with_primary(kind: Kind, metrics: Sequence[Metric], unavailable: Collection[str]) -> list[Metric]:
    """How well a generator follows what it was asked for is read first."""
    present = {metric.name for metric in metrics if metric.name not in unavailable}
    if present.isdisjoint(kind.primary_controls):
        return list(metrics)
    primary = [name for name in (*kind.primary_controls, *kind.primary) if name in present][:_MOST_PRIMARY]
    return [replace(metric, primary=metric.name in primary) for metric in metrics]


def _on(embedding: Embedding, metric: Metric) -> Metric:
    from earmark.stats.set_metrics import defined_on

    return replace(metric, statistic=embedding.step, definition=defined_on(embedding, metric.definition))


def _prepared(metrics: Sequence[Metric], settings: Settings, unavailable: dict[str, str]) -> dict[Model, str]:
    """The label of each model. The metrics of one that cannot be had become unavailable."""
    labels = {}
    for model in dict.fromkeys(metric.per_item.model for metric in metrics if metric.per_item.model):
        try:
            labels[model] = model(settings)
        except UsageError:
            raise
        except Exception as error:  # A user's model may fail to load in any way, and costs only its own metrics.
            reason = str(error) if isinstance(error, Undefined) else f"its model failed to load: {explain(error)}"
            unavailable |= {metric.name: reason for metric in metrics if metric.per_item.model == model}
    return labels


def select(
    kind: str, declared: Sequence[Metric], only: str | Iterable[str] | None
) -> tuple[Sequence[Metric], set[str]]:
    """The metrics that `only` picks by name or family, and the names of those asked for outright."""
    if only is None:
        return [metric for metric in declared if not metric.on_request], set()
    wanted = {name.lower() for name in names_in(only)}
    known = {name.lower() for metric in declared for name in (metric.name, metric.family)}
    if strangers := sorted(wanted - known):
        raise UsageError(unknown(f"{kind} metric or family", strangers[0], known) + " (see `earmark metrics`)")
    if not wanted:
        raise UsageError("--only names no metric")
    chosen = [metric for metric in declared if not wanted.isdisjoint((metric.name.lower(), metric.family.lower()))]
    # A family that could otherwise come to nothing is asked for outright, so that its nulls give the reason.
    self_sufficient = {metric.family for metric in chosen if not requirements(metric)}
    return chosen, {m.name for m in chosen if m.name.lower() in wanted or m.family not in self_sufficient}


def requirements(metric: Metric) -> list[str]:
    """What a run must be given for it."""
    inputs = [entry for entry in metric.per_item.inputs if entry.lacking]
    needs = [REFERENCE] * (metric.needs_reference_set or any(entry.columns and not entry.optional for entry in inputs))
    return [*needs, *[REFERENCE_SET] * metric.needs_reference_set, *(entry.name for entry in inputs), *metric.needs]
