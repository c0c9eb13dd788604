"""`earmark.metric`."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any, cast, get_args

from earmark.core import registry
from earmark.core.arrays import Array
from earmark.core.embedding import Embedding
from earmark.core.errors import UsageError
from earmark.core.item import Function, Item
from earmark.core.metric import BUILT_IN, REF, Direction, Input, Metric, Model, Role, Step, Version
from earmark.core.option import Option, names_in


def metric(
    kind: str,
    family: str = "custom",
    *,
    name: str | None = None,
    version: Version = None,
    direction: Direction | None = None,
    role: Role | None = None,
    unit: str = "",
    bounds: tuple[float | None, float | None] = (None, None),
    extent: float | None = None,
    unnoticed: float = 0.0,
    source: str = "",
    evidence: str = "",
    inputs: registry.Inputs | None = None,
    options: registry.Options = (),
    statistic: Callable[..., Array] | Embedding | None = None,
    each: Callable[..., Iterable[float]] | None = None,
    details: Callable[..., dict[str, float]] | None = None,
    violations: Callable[..., Iterable[tuple[float, str, str]]] | None = None,
    model: Model | None = None,
    needs: tuple[str, ...] = (),
    seconds: float | None = None,
    on_request: bool = False,
    catches: str | Iterable[str] = (),
    varies_with: str | Iterable[str] = (),
    misled_by: str | Iterable[str] = (),
    chance: float | None = None,
    sides: tuple[str, str] = ("below zero", "above zero"),
    needs_equal: Mapping[str, float] | None = None,
    checked_by: str | Iterable[str] = (),
) -> Callable[[Function], Function]:
    """Declare the decorated function a metric. It takes an item, and returns a number or raises `Undefined`.

    Its docstring is its definition.

    kind: "midi", "chart", "audio", or one that you added.
    version: lets a run resume with your metric. Change it whenever the metric, or any data that it reads, changes.
    direction: the better way: "higher", "lower", or "zero" for a small magnitude.
    role: "directional" (the default with a direction), "constraint" or "descriptive".
    extent: the range against which a difference counts as small. By default it is the width of `bounds`, or else 0.
    unnoticed: the most that it moves under changes that nobody hears or feels. Such a difference is negligible.
    evidence: its standing in its source, such as "exploratory".
    inputs: what it takes after the item, such as "text" or "ref,song". By default a second parameter is `ref`.
    options: what it takes by keyword: each an `Option` of your own, or the name of one of the kind's.
    statistic: makes it a set metric. This function or embedding gives an array for each item; the metric
        then takes the `Sample` of those arrays, and optionally the reference's.
    each, details: for a set metric, its value for each item and its parts by name, from the same arguments.
    violations: from the same arguments, the second, the rule and a few words for each fault behind its value.
    model: makes its weights ready before a run, and returns their label for the signature. It may be an embedding.
    needs: what else a run must be given for it: inputs that it reads from the item, or "sets" for several items.
    seconds: a rough time for one item, which decides whether workers are worth starting.
    on_request: it runs only when `only` names it or its family, as suits a slow metric.
    catches: the corruptions that it is meant to detect, which an audit tests.
    varies_with: the controls that may rightly change it, such as "tempo" for a value in seconds.
    misled_by: the controls that change it though no listener would hear them. It then ranks no systems.
    chance: its value for unrelated music, if that is known. For a metric with inputs, wrong pairings tell it.
    sides: the words for a value below and above zero, if its direction is "zero".
    needs_equal: other metrics, each with a tolerance. It ranks no systems whose means of those differ by more.
    checked_by: other metrics. It ranks no systems that one of those clearly ranks the other way, and ranks systems
        of unlike lengths only if one of those agrees.
    """
    owner, role = registry.owner(kind, version), role or ("directional" if direction else "descriptive")
    for value, allowed in ((role, get_args(Role)), (direction, (None, *get_args(Direction)))):
        if value not in allowed:
            raise UsageError(f"{value!r} is not one of {', '.join(map(str, allowed))}")
    if (role == "descriptive") != (direction is None):
        raise UsageError("a metric has a direction exactly when it is not descriptive")
    width = 0.0 if bounds[0] is None or bounds[1] is None else bounds[1] - bounds[0]

    def inputs_of(function: Callable[..., Any], asked: registry.Inputs | None) -> tuple[Input, ...]:
        needed = registry.positional(function)
        found = (REF,) * (needed > 1) if asked is None else registry.resolved(asked, owner.inputs, Input)
        if not needed <= 1 + len(found) <= registry.positional(function, required=False):
            raise UsageError(f"{registry.name_of(function)} must take an item, and then each of its `inputs`")
        return found

    def declare(function: Function) -> Function:
        named, per_item = name or registry.name_of(function), statistic
        taken = registry.options_for(owner, options, function, None if isinstance(per_item, Embedding) else per_item)
        taken += model.options if isinstance(model, Embedding) else ()
        supplied = inputs_of(function, None if per_item else inputs)
        declared = Metric(
            name=named,
            function=function,
            inputs=supplied,
            options=taken,
            model=model,
            version=version,
            kind=kind,
            family=family,
            scope="set" if per_item else "pair" if any(entry.may_be_partner for entry in supplied) else "item",
            role=role,
            direction=direction,
            unit=unit,
            bounds=bounds,
            extent=width if extent is None else extent,
            unnoticed=unnoticed,
            source=source,
            definition=registry.definition_of(function),
            evidence=evidence,
            statistic=None if per_item is None else step_of(per_item, named, taken),
            each=each,
            details=details,
            violations=violations,
            needs=needs,
            seconds=(0.0 if version == BUILT_IN else 0.02) if seconds is None else seconds,
            on_request=on_request,
            catches=tuple(sorted(names_in(catches))),
            varies_with=tuple(sorted(names_in(varies_with) | names_in(misled_by))),
            is_misled=bool(names_in(misled_by)),
            chance=chance,
            sides=sides,
            checked_by=tuple(sorted(names_in(checked_by))),
            needs_equal=dict(needs_equal or {}),
        )
        if version == BUILT_IN and not per_item:
            declared = replace(declared, function=(function := _checking(function, declared)))
        registry.add(registry.DECLARED[kind].metrics, declared)
        return function

    def step_of(per_item: Callable[..., Array] | Embedding, named: str, taken: tuple[Option, ...]) -> Step:
        if isinstance(per_item, Embedding):
            return per_item.step
        own = getattr(per_item, "__name__", "")  # Metrics that share a named function share its arrays.
        supplied = inputs_of(per_item, inputs)
        named = own if own.isidentifier() else f"{named} statistic"
        taken = tuple(option for option in taken if option.name in inspect.signature(per_item).parameters)
        return Step(name=named, function=per_item, inputs=supplied, options=taken, model=model, version=version)

    return declare


def _checking(function: Function, declared: Metric) -> Function:
    """A metric as users call it by hand, who may give it a path."""
    count = 1 + sum(bool(entry.columns) for entry in declared.inputs)

    @wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        for given in arguments[:count]:
            if not isinstance(given, Item):
                readers = [name for name in dir(sys.modules[f"earmark.{declared.kind}"]) if name.startswith("read")]
                advice = f"read it first, with earmark.{declared.kind}.{readers[0]}"
                raise UsageError(f"{declared.name} takes items, not a {type(given).__name__}: {advice}")
        return function(*arguments, **options)

    return cast(Function, checked)
