"""The items behind a page. A saved page loads them as scripts, since a browser lets it read no other sort of file."""

import json
import zlib
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from earmark.analysis.documents import ItemJson
from earmark.analysis.stage import Stage, Take
from earmark.core.errors import EarmarkError
from earmark.core.saving import ITEM_FOLDER, ITEM_OPENING

SOUND_MB = 300
ITEMS_A_FILE = 16
_INLINE_BYTES = 4_000_000


@dataclass
class _Budget:
    """The bytes of sound that are left, and what an item is told once there are none."""

    room: float
    when_spent: str


@dataclass
class Library:
    """An entry holds every system's version of one id. Its number is its place in `ids`, which is that of the result.

    systems: each one's items by id.
    wanted: the ids that can be opened, in the order in which they get the sound budget.
    """

    stage: Stage | None
    systems: Mapping[str, Mapping[str, ItemJson]]
    wanted: Sequence[str]
    _sounds: dict[object, dict[str, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.numbers = {name: at for at, name in enumerate(dict.fromkeys(i for s in self.systems.values() for i in s))}

    def files(self, sound_mb: float) -> Iterator[tuple[str, str]]:
        """Each script's name and text."""
        shelves: defaultdict[int, dict[int, str]] = defaultdict(dict)
        sizes = Counter(self.numbers[name] // ITEMS_A_FILE for name in self.wanted)
        budget = _Budget(sound_mb * 1e6, f"the report's {sound_mb:g} MB of sound are used up")
        # Sound goes to the first that want it. Without any, the ids' own order keeps only one file's entries in memory.
        has_sound = any(take.sound is not None for name in self.wanted[:1] for _, take in self._takes(name))
        for name in self.wanted if has_sound else sorted(self.wanted, key=self.numbers.__getitem__):
            takes = list(self._takes(name))
            for label, encoded in self._new_sounds(takes, budget):
                yield _script(label, f'"{encoded}"')
            shelf = self.numbers[name] // ITEMS_A_FILE
            shelves[shelf][self.numbers[name]] = json.dumps(self._entry(name, takes))
            if len(shelves[shelf]) == sizes[shelf]:
                listed = ",".join(f'"{number}":{entry}' for number, entry in shelves.pop(shelf).items())
                yield _script(f"items-{shelf}", f"{{{listed}}}")

    def inline(self, first: Iterable[str], is_saved: bool) -> dict[str, Any]:
        """What the page itself holds: those entries and, if it has no files beside it, what else fits."""
        held: dict[str, Any] = {}
        room, budget = _INLINE_BYTES, _Budget(_INLINE_BYTES * 3 / 4, "only a saved report holds its sound")
        for name in dict.fromkeys([*first, *(() if is_saved else self.wanted)]) if self.stage else ():
            takes = list(self._takes(name))
            sounds = dict(self._new_sounds(takes, budget))
            entry = self._entry(name, takes)
            if (room := room - len(json.dumps(entry)) - sum(map(len, sounds.values()))) < 0:
                break
            held |= sounds | {str(self.numbers[name]): entry}
        return held

    def _new_sounds(self, takes: Sequence[tuple[str, Take]], budget: _Budget) -> Iterator[tuple[str, str]]:
        """The label and base 64 of each recording that is new and fits. `_sounds` learns what became of them all."""
        for source in (take.sound for _, take in takes if take.sound is not None):
            if (identity := _identity(source)) in self._sounds:
                continue
            try:
                encoded = b64encode(self.stage.sound(source)).decode() if self.stage and budget.room > 0 else ""
            except EarmarkError as error:
                self._sounds[identity] = {"silent": str(error)}
                continue
            # One that does not fit ends the budget, so that no more are encoded in vain.
            budget.room -= len(encoded)
            if encoded and budget.room >= 0:
                self._sounds[identity] = {"sound": (label := f"sound-{len(self._sounds)}")}
                yield label, encoded
            else:
                self._sounds[identity] = {"silent": budget.when_spent}

    def _takes(self, name: str) -> Iterator[tuple[str, Take]]:
        """Every system's item, and then what they are held against. A reference that they share comes once."""
        found = [
            (system, take)
            for system, items in self.systems.items()
            if self.stage and name in items
            for take in self.stage.takes(system, items[name])
        ]
        seen = set()
        for system, take in sorted(found, key=lambda pair: pair[1].role != "item"):
            if take.role != "reference" or take.scene not in seen:
                seen.add(take.scene if take.role == "reference" else None)
                yield system, take

    def _entry(self, name: str, takes: Sequence[tuple[str, Take]]) -> dict[str, Any]:
        shown = []
        for system, (role, scene, sound) in takes:
            take: dict[str, Any] = {"role": role, "system": system}
            if isinstance(scene, str):
                take["failure"] = scene
            else:
                take["scene"] = b64encode(zlib.compress(scene.data, 1)).decode()
            if role == "item":
                take["item"] = {key: value for key, value in self.systems[system][name].items() if key != "bands"}
            shown.append(take | ({} if sound is None else self._sounds[_identity(sound)]))
        return {"id": name, "takes": shown}


def _identity(source: Any) -> object:
    return source if isinstance(source, str) else id(source)


def _script(name: str, content: str) -> tuple[str, str]:
    """The content is JSON in ASCII, so users' text in it can only be read as text."""
    return f"{ITEM_FOLDER}/{name}.js", f'{ITEM_OPENING}"{name}",{content});\n'
