"""A metric's declaration. Listings, docs, reports and the audit are all derived from it."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, NotRequired, TypeAlias, TypedDict

from earmark.core import evidence
from earmark.core.arrays import Array
from earmark.core.option import Option, Settings

Scope: TypeAlias = Literal["item", "pair", "set"]
Role: TypeAlias = Literal["directional", "constraint", "descriptive"]
Direction: TypeAlias = Literal["higher", "lower", "zero"]
Version: TypeAlias = str | int | None
Model: TypeAlias = Callable[[Settings], str]

BUILT_IN = "built in"
"""The version of earmark's own declarations, which change only with earmark."""


class Input(NamedTuple):
    """Something beside the item that a metric can ask for.

    lacking: the reason when a run offers none. Empty if each item looks for its own.
    columns: the manifest's headings that name its file. One that has a file is the item's partner.
    stand_in: the partner that serves where this one is not given.
    optional: its metrics run by default only where it is given itself, and on the stand-in only if they are named.
    suffixes: the extensions of its files among `--controls`.
    spared: the options of parts that do not cut it. Without a partner, it is then the item, cut by the others.
    read: makes an item of its own file, if the kind's `read_partner` does not.
    """

    name: str
    lacking: str = ""
    columns: tuple[str, ...] = ()
    stand_in: str = ""
    optional: bool = False
    suffixes: tuple[str, ...] = ()
    spared: tuple[str, ...] = ()
    read: Callable[[Any], Any] | None = None

    @property
    def may_be_partner(self) -> bool:
        return bool(self.columns or self.stand_in)


REF = Input("ref", "no reference was given", ("reference", "ref"))


@dataclass(frozen=True, kw_only=True)
class Step:
    """A named function of an item, with what it asks for: inputs by position, and options by keyword.

    model: makes its weights ready before a run, and returns their label for the signature.
    """

    name: str
    function: Callable[..., Any]
    inputs: tuple[Input, ...] = ()
    options: tuple[Option, ...] = ()
    model: Model | None = None
    version: Version = BUILT_IN

    def bound(self, settings: Settings, function: Callable[..., Any] | None = None) -> Callable[..., Any]:
        """Its function, or a companion of it, with the values of its options filled in."""
        return with_options(function or self.function, settings.of(self.options))


class Description(TypedDict):
    """The part of a declaration that a report stores."""

    family: str
    scope: Scope
    role: Role
    direction: Direction | None
    unit: str
    source: str
    evidence: str
    definition: str
    gamed_by: list[str]
    primary: NotRequired[bool]


@dataclass(frozen=True, kw_only=True)
class Metric(Step):
    """See `earmark.metric` for the meaning of each field. A set metric's `ref` is the reference set."""

    kind: str
    family: str
    scope: Scope
    role: Role
    direction: Direction | None
    unit: str
    bounds: tuple[float | None, float | None]
    extent: float
    unnoticed: float
    source: str
    definition: str
    evidence: str
    statistic: Step | None
    each: Callable[..., Iterable[float]] | None
    details: Callable[..., dict[str, float]] | None
    violations: Callable[..., Iterable[tuple[float, str, str]]] | None
    needs: tuple[str, ...]
    seconds: float
    catches: tuple[str, ...]
    varies_with: tuple[str, ...]
    is_misled: bool
    chance: float | None
    sides: tuple[str, str]
    needs_equal: Mapping[str, float] = field(hash=False)
    checked_by: tuple[str, ...]
    on_request: bool = False
    primary: bool = False

    @property
    def per_item(self) -> Step:
        """What is computed of each item."""
        return self.statistic or self

    @property
    def has_partner(self) -> bool:
        """Whether it holds each item against a file of its own, such as its reference."""
        return any(entry.may_be_partner for entry in self.per_item.inputs)

    @property
    def needs_reference_set(self) -> bool:
        return self.scope == "set" and bool(self.inputs)

    @property
    def findings(self) -> dict[str, list[str]]:
        """The faults that it was audited under, by their effect on it."""
        return evidence.findings(self.kind, self.name) if self.version == BUILT_IN else {}

    @property
    def gamed_by(self) -> list[str]:
        return self.findings.get("rewards", [])

    def describe(self) -> Description:
        return Description(
            family=self.family,
            scope=self.scope,
            role=self.role,
            direction=self.direction,
            unit=self.unit,
            source=self.source,
            evidence=self.evidence,
            definition=self.definition,
            gamed_by=self.gamed_by,
            primary=self.primary,
        )


def oriented(values: Array, direction: Direction | None) -> Array:
    """Values turned so that larger is better. Those of a descriptive metric stay as they are."""
    return -values if direction == "lower" else -abs(values) if direction == "zero" else values


def with_options(function: Callable[..., Any], values: dict[str, Any]) -> Callable[..., Any]:
    """The function with those of the values that it has a parameter for."""
    parameters = inspect.signature(function).parameters if values else {}
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    taken = {name: value for name, value in values.items() if takes_all or name in parameters}
    return partial(function, **taken) if taken else function
