"""The kinds, and what has been declared for each."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from earmark.core.errors import UsageError
from earmark.core.kind import Kind
from earmark.core.metric import BUILT_IN, Input, Metric, Version
from earmark.core.option import SHARED, Option, by_name, unknown

if TYPE_CHECKING:
    from earmark.core.corruption import Control, Corruption
    from earmark.core.embedding import Embedding

Askable = TypeVar("Askable", Option, Input)
# One or more, each as its declaration or by its name in the kind.
Options: TypeAlias = str | Option | Iterable[str | Option]
Inputs: TypeAlias = str | Input | Iterable[str | Input]

# The public functions take these themselves, so an option of such a name would never get its value.
_KEYWORDS = {"only", "kind", "out", "plugin", "ref", "ref_stats", "train", "manifest", "song_pattern", "unpaired"}
_KEYWORDS |= {"controls", "sample_pattern", "will_save", "sound_mb"}
_KEYWORDS |= {"jobs", "scheduler", "fresh", "progress", "corruptions", "songs", "name", "credit", "replicates", "seed"}


@dataclass
class Declared:
    metrics: dict[str, Metric] = field(default_factory=dict)
    embeddings: dict[str, "Embedding"] = field(default_factory=dict)
    corruptions: dict[str, "Corruption"] = field(default_factory=dict)
    controls: dict[str, "Control"] = field(default_factory=dict)


KINDS: dict[str, Kind] = {}
DECLARED: defaultdict[str, Declared] = defaultdict(Declared)


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise UsageError(f"kind cannot be {name!r}; choose from {', '.join(KINDS)}")
    return KINDS[name]


def owner(kind: str, version: Version) -> Kind:
    """The kind that a declaration is for. earmark's own may be imported before the kinds are."""
    return KINDS.get(kind, Kind()) if version == BUILT_IN else kind_named(kind)


def add(declared: dict[str, Any], new: Any) -> None:
    """Add a declaration. Users may redefine their own, as a notebook does, but not a built-in one."""
    old = declared.get(new.name)
    if old is not None and (old.version == BUILT_IN) != (new.version == BUILT_IN):
        raise UsageError(f"{new.name!r} is the name of a built-in {type(new).__name__.lower()}; give yours another")
    declared[new.name] = new


def in_order(metrics: Iterable[Metric]) -> list[Metric]:
    """By family, built-in ones first, and those of whole sets last."""
    ordered = sorted(metrics, key=lambda metric: metric.version != BUILT_IN)
    families = list(dict.fromkeys(metric.family for metric in ordered))
    return sorted(ordered, key=lambda metric: (metric.family == "sets", families.index(metric.family)))


def options_for(kind: Kind, options: Options, *functions: Callable[..., Any] | None) -> tuple[Option, ...]:
    """The declared options. A keyword-only parameter without a default can only be asking for one too."""
    asked = resolved(options, (*SHARED, *kind.options), Option)
    by_name([*SHARED, *kind.options, *asked])
    if taken := sorted(_KEYWORDS.intersection(option.name for option in asked)):
        raise UsageError(f"{taken[0]!r} is one of earmark's own keywords; give your option another name")
    required = [
        parameter.name
        for function in filter(None, functions)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.kind is parameter.KEYWORD_ONLY and parameter.default is parameter.empty
    ]
    further = [name for name in dict.fromkeys(required) if name not in {option.name for option in asked}]
    return asked + resolved(further, (*SHARED, *kind.options), Option)


def resolved(asked: Any, known: Iterable[Askable], sort: type[Askable]) -> tuple[Askable, ...]:
    named = {entry.name: entry for entry in known}
    entries = (
        asked.replace(",", " ").split() if isinstance(asked, str) else [asked] if isinstance(asked, sort) else asked
    )
    for name in entries:
        if isinstance(name, str) and name not in named:
            raise UsageError(unknown(sort.__name__.lower(), name, named) + f" (the kind has {', '.join(named)})")
    return tuple(named[entry] if isinstance(entry, str) else entry for entry in entries)


def positional(function: Callable[..., Any], *, required: bool = True) -> int:
    """How many arguments a function needs by position, or can take."""
    parameters = inspect.signature(function).parameters.values()
    return sum(p.kind <= p.POSITIONAL_OR_KEYWORD and (p.default is p.empty or not required) for p in parameters)


def name_of(function: Any) -> str:
    """The default name of a declaration: its function's, through any `functools.partial`."""
    return getattr(function, "__name__", None) or name_of(getattr(function, "func", type(function)))


def definition_of(function: Any) -> str:
    is_bare_partial = hasattr(function, "func") and "__doc__" not in vars(function)
    return definition_of(function.func) if is_bare_partial else inspect.getdoc(function) or ""
