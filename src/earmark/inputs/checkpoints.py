"""Systems by name, and checkpoints in the order of the numbers in their names."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from earmark.core.errors import UsageError
from earmark.core.notices import notice

Step: TypeAlias = int | float | str
"""A checkpoint's number; or its name, if no one number places it."""

_NUMBER = r"([a-z]*)[-_=. ]*(\d+(?:\.\d+)?(?:e\+?\d{1,2}(?![a-z\d]))?)([km](?![a-z]))?"
_STEP_WORDS = r".*steps?|it|iters?|iterations?|updates?"
_EPOCH_WORDS = r"e|ep|epochs?"
_ENDINGS = ("latest", "last", "final")
_FACTORS = {"": 1, "k": 10**3, "m": 10**6}


class Checkpoint(NamedTuple):
    name: str
    step: Step
    value: Any


class _Number(NamedTuple):
    """A number in a name, and the word before it."""

    word: str
    value: int | float


def named(folders: Sequence[str | os.PathLike[str]]) -> dict[str, Any]:
    """Each folder under the shortest end of its path that tells it from the others."""
    if isinstance(folders, str | os.PathLike) or not all(isinstance(folder, str | os.PathLike) for folder in folders):
        raise UsageError("give the systems as a list of folders, or as a mapping from their names")
    parts = [Path(os.path.abspath(folder)).parts for folder in folders]  # noqa: PTH100  A link keeps its own name.
    for depth in range(1, max(map(len, parts), default=0) + 1):
        if len(set(names := ["/".join(path[-depth:]) for path in parts])) == len(set(parts)):
            numbered = [name if name not in names[:at] else f"{name} ({at + 1})" for at, name in enumerate(names)]
            return dict(zip(numbered, folders, strict=True))
    return {}


def checkpoints(given: Any) -> list[Checkpoint]:
    """From a mapping of steps, or from folders and glob patterns."""
    systems = {str(key): value for key, value in given.items()} if isinstance(given, Mapping) else _folders(given)
    if len(systems) < 2:
        raise UsageError("sweep needs at least two checkpoints, such as RUN/step_*")
    return [Checkpoint(name, step, systems[name]) for name, step in in_order(list(systems)).items()]


def _folders(given: Any) -> dict[str, Any]:
    entries = [given] if isinstance(given, str | os.PathLike) or not hasattr(given, "__iter__") else list(given)
    if not all(isinstance(entry, str | os.PathLike) for entry in entries):
        raise UsageError("give the checkpoints as a list of folders, a glob pattern, or a mapping from their steps")
    paths = list(dict.fromkeys(path for entry in entries for path in _matches(Path(entry).expanduser())))
    # A pattern that names the samples' folders often catches the weights beside them.
    if (folders := [path for path in paths if path.is_dir()]) and len(folders) < len(paths):
        files = [path.name for path in paths if not path.is_dir()]
        notice(f"passed over what is no folder: {files[0]}" + f", and {len(files) - 1} more" * (len(files) > 1))
    return named(folders or paths)


def _matches(path: Path) -> list[Path]:
    found = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207  It may be absolute.
    if not found:
        raise UsageError(f"{path}: no folder has or matches this name")
    return [Path(os.path.abspath(match)) for match in found]  # noqa: PTH100  A link keeps its own name.


def in_order(names: Sequence[str]) -> dict[str, Step]:
    """Each name with its step, earliest first."""
    numbers = {name: _numbers(name) for name in names}
    most = max(map(len, numbers.values()))
    endings = {
        name: _ENDINGS.index(word)
        for name in names
        for word in re.findall("[a-z]+", name.lower())
        if word in _ENDINGS and len(numbers[name]) < most and not _labelled(numbers[name], _STEP_WORDS)
    }
    numbered = {name: found for name, found in numbers.items() if name not in endings}
    if bare := [name for name, found in numbered.items() if not found]:
        raise UsageError(f"cannot order the checkpoints: {bare[0]} has no number, and is not called last or final")
    places = _places(numbered)
    order = sorted(places, key=places.__getitem__)
    for first, second in pairwise(order):
        if places[first] == places[second]:
            raise UsageError(f"cannot order the checkpoints: {first} and {second} are the same step")
    steps: dict[str, Step] = {name: places[name][0] if len(places[name]) == 1 else name for name in order}
    return steps | {name: name for name in sorted(endings, key=lambda name: (endings[name], name))}


def are_out_of_order(names: Sequence[str]) -> bool:
    """Whether these look like checkpoints as a shell lists them, with step10000 before step500."""
    try:
        return list(in_order(names)) != list(names) and (len(names) > 2 or list(names) == sorted(names))
    except UsageError:
        return False


def _numbers(name: str) -> list[_Number]:
    found = re.findall(_NUMBER, name.lower())
    values = [(word, round(float(digits) * _FACTORS[factor], 6)) for word, digits, factor in found]
    return [_Number(word, int(value) if value.is_integer() else value) for word, value in values]


def _labelled(numbers: Sequence[_Number], words: str) -> list[int | float]:
    return [number.value for number in numbers if re.fullmatch(words, number.word)]


def _places(numbers: Mapping[str, Sequence[_Number]]) -> dict[str, tuple[int | float, ...]]:
    """What to sort each name by. A number that is called a step decides, unless it starts again in each epoch."""
    steps, epochs = (
        {name: tuple(_labelled(found, words)) for name, found in numbers.items()}
        for words in (_STEP_WORDS, _EPOCH_WORDS)
    )
    has_steps, has_epochs = (all(len(found) == 1 for found in side.values()) for side in (steps, epochs))
    if has_steps and has_epochs:
        both = {name: epochs[name] + steps[name] for name in numbers}
        rises = all(first[1] < second[1] for first, second in pairwise(sorted(both.values())))
        return steps if rises else both
    for labelled, is_in_all in ((steps, has_steps), (epochs, has_epochs)):
        if is_in_all and len(set(labelled.values())) > 1:
            return labelled
    if not (has_steps or has_epochs) and any(steps.values()) and any(epochs.values()):
        raise UsageError("cannot order the checkpoints: some count steps, and some count epochs")
    return _by_what_varies(numbers)


def _by_what_varies(numbers: Mapping[str, Sequence[_Number]]) -> dict[str, tuple[int | float, ...]]:
    advice = "; call one number `step`, or give a mapping from steps in Python"
    fewest, *_, most = sorted([*numbers, *numbers], key=lambda name: len(numbers[name]))
    if len(numbers[fewest]) != len(numbers[most]):
        raise UsageError(f"cannot order the checkpoints: {most} has more numbers than {fewest}{advice}")
    columns = list(zip(*([number.value for number in found] for found in numbers.values()), strict=True))
    varying = [column for column in columns if len(set(column)) > 1] or columns[-1:]
    deciding = max(reversed(varying), key=lambda column: len(set(column)))
    rows = sorted(zip(deciding, *varying, strict=True))
    if any(first > second for pair in pairwise(rows) for first, second in zip(*pair, strict=True)):
        raise UsageError(f"cannot order the checkpoints: several numbers vary, in different orders{advice}")
    return {name: (value,) for name, value in zip(numbers, deciding, strict=True)}
