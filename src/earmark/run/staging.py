"""The scenes of a scored item and of its reference, for a report to draw and play."""

import pickle
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from earmark.core.errors import explain
from earmark.core.item import Item
from earmark.core.kind import Kind
from earmark.core.option import Settings
from earmark.core.sample import Shelf, Stored
from earmark.core.scene import Packed

Shown: TypeAlias = Packed | str | None
"""A scene, or why it could not be made, or None if there is nothing to show."""


class Staged(NamedTuple):
    """`partner` is the name of the input that `reference` shows."""

    item: Shown
    reference: Shown = None
    partner: str = ""


def staged(
    kind: Kind, item: Item, inputs: Mapping[str, Any], values: Mapping[str, float | None], settings: Settings
) -> Staged:
    scored = {name for name, value in values.items() if value is not None}

    def shown(side: Item, own_inputs: Mapping[str, Any]) -> Shown:
        try:
            return (scene := kind.scene(side, own_inputs, scored, settings)) and Packed.of(scene)
        except Exception as error:  # A drawing must not cost any value.
            return explain(error)

    for name in kind.shown_beside:
        if isinstance(partner := inputs.get(name), Item):
            return Staged(shown(item, inputs), shown(partner, inputs), name)
    return Staged(shown(item, inputs))


class Kept(Mapping[str, Staged]):
    """Scenes by item id, in a temporary file of bounded size."""

    def __init__(self, most_bytes: float) -> None:
        self._shelf, self._places, self._room = Shelf(), dict[str, Stored](), most_bytes

    def add(self, name: str, scenes: Staged) -> None:
        if self._room > 0:
            self._places[name] = self._shelf.put(np.frombuffer(pickle.dumps(scenes), np.uint8))
            self._room -= self._places[name].shape[0]

    def __getitem__(self, name: str) -> Staged:
        return pickle.loads(self._shelf.get(self._places[name]).data)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
