"""From the keywords that a user gives to the settings of one kind."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from earmark.core.calibration import Calibration
from earmark.core.embedding import Embedding
from earmark.core.errors import UsageError
from earmark.core.kind import Kind
from earmark.core.option import Option, Settings, unknown
from earmark.core.registry import DECLARED
from earmark.kinds import KINDS, options_of


def check_names(given: Iterable[str], also: Iterable[str] = ()) -> None:
    """Refuse a keyword that is no kind's option."""
    known = [*also, *(name for kind in KINDS.values() for name in options_of(kind))]
    if strangers := sorted(set(given) - set(known)):
        raise UsageError(unknown("option", strangers[0], known))


def settle(kind: Kind, given: Mapping[str, Any], saved: Mapping[str, Any] | None = None) -> Settings:
    """A wrong value, or an option of another kind, is an error and is never ignored.

    saved: the settings of saved statistics, which serve as defaults unless another embedding is chosen.
    """
    options, given = options_of(kind), {name: value for name, value in given.items() if value is not None}
    if strangers := sorted(given.keys() - options.keys()):
        owners = " and ".join(other.name for other in KINDS.values() if strangers[0] in options_of(other))
        raise UsageError(f"the option {strangers[0]} is for {owners}, and these files are {kind.name}")
    calibration = _calibration(kind, given.get("calibration"))
    if saved is not None:
        given = _read_alike(kind, given, saved, "the statistics were saved")
    if calibration:
        given = _read_alike(kind, given, calibration.settings, "the calibration was fitted")
    if saved and saved.get("embedding") in (None, given.get("embedding", saved.get("embedding"))):
        given = {
            name: value for name, value in saved.items() if name == "embedding" or _is_signed(options, name)
        } | given
    settings = kind.settle(Settings(**{name: option.checked(given.get(name)) for name, option in options.items()}))
    for name, value in calibration.settings.items() if calibration else ():
        if getattr(settings, name, value) != value:
            raise UsageError(f"the calibration was fitted with {name}={value}; use that, or fit another")
    return settings.changed(calibration=calibration)


def _read_alike(kind: Kind, given: dict[str, Any], made_with: Mapping[str, Any], story: str) -> dict[str, Any]:
    """Items must be read as those of a saved file were."""
    needed = {name: made_with.get(name, former) for name, former in kind.reading.items()}
    for name, value in needed.items():
        if given.get(name, value) != value:
            raise UsageError(f"{story} with {name}={value}; use that, or make the file again")
    return given | needed


def _is_signed(options: Mapping[str, Option], name: str) -> bool:
    """A file may say how its numbers were made, but not where things are or what code may run."""
    return name in options and options[name].signed


def embedding_of(kind: Kind, settings: Settings) -> Embedding | None:
    """The embedding that was chosen, or else the kind's default."""
    known, chosen = DECLARED[kind.name].embeddings, settings.embedding or kind.embedding
    if isinstance(chosen, str) and chosen not in known:
        raise UsageError(unknown(f"{kind.name} embedding", chosen, known) + f" (choose from {', '.join(known)})")
    found = known[chosen] if isinstance(chosen, str) else chosen
    if found is not None and getattr(found, "kind", None) != kind.name:
        raise UsageError(f"{found!r} is no embedding of {kind.name}")
    return found


def _calibration(kind: Kind, given: Any) -> Calibration | None:
    """False stands for none, not even a built-in one."""
    calibration = kind.calibration if given is None else given
    if not calibration:
        return None
    if not isinstance(calibration, Calibration):
        calibration = Calibration.load(calibration)
    if calibration.kind != kind.name:
        raise UsageError(f"the calibration is for {calibration.kind}, and these files are {kind.name}")
    return replace(calibration, is_built_in=True) if given is None else calibration
