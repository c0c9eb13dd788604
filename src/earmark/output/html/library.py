"""The items behind a page. A saved page loads them as scripts, since a browser lets it read no other sort of file."""

import json
import zlib
from base64 import b64encode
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
_UNSAVED = "only a saved report holds its sound"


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
        entries: dict[int, dict[int, str]] = {}
        left = {self.numbers[name] // ITEMS_A_FILE: 0 for name in self.wanted}
        for name in self.wanted:
            left[self.numbers[name] // ITEMS_A_FILE] += 1
        # Sound goes to the first that want it. Without any, the ids' own order keeps only one file's entries in memory.
        has_sound = any(take.sound is not None for name in self.wanted[:1] for _, take in self._takes(name))
        room = sound_mb * 1e6
        for name in self.wanted if has_sound else sorted(self.wanted, key=self.numbers.__getitem__):
            takes = list(self._takes(name))
            for source in (take.sound for _, take in takes if take.sound is not None):
                if _identity(source) not in self._sounds:
                    label = f"sound-{len(self._sounds)}"
                    encoded, why = self._encoded(source, room, f"the report's {sound_mb:g} MB of sound are used up")
                    self._sounds[_identity(source)] = {"sound": label} if encoded else {"silent": why}
                    room = room - len(encoded) if encoded or "used up" not in why else 0
                    if encoded:
                        yield _script(label, f'"{encoded}"')
            shelf = self.numbers[name] // ITEMS_A_FILE
            entries.setdefault(shelf, {})[self.numbers[name]] = json.dumps(self._entry(name, takes))
            if len(entries[shelf]) == left[shelf]:
                listed = ",".join(f'"{number}":{entry}' for number, entry in entries.pop(shelf).items())
                yield _script(f"items-{shelf}", f"{{{listed}}}")

    def inline(self, first: Iterable[str], is_saved: bool) -> dict[str, Any]:
        """What the page itself holds: those entries and, if it has no files beside it, what else fits."""
        held: dict[str, Any] = {}
        room = _INLINE_BYTES
        for name in dict.fromkeys([*first, *(() if is_saved else self.wanted)]) if self.stage else ():
            takes = list(self._takes(name))
            for source in (take.sound for _, take in takes if take.sound is not None and not is_saved):
                if _identity(source) not in self._sounds:
                    label, (encoded, why) = f"sound-{len(self._sounds)}", self._encoded(source, room / 2, _UNSAVED)
                    self._sounds[_identity(source)] = {"sound": label} if encoded else {"silent": why}
                    held[label], room = encoded, room - len(encoded) if encoded else min(room, _INLINE_BYTES // 8)
            entry = self._entry(name, takes)
            if (room := room - len(json.dumps(entry))) < 0:
                break
            held[str(self.numbers[name])] = entry
        return held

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

    def _encoded(self, source: Any, room: float, when_full: str) -> tuple[str, str]:
        """A recording in base 64; or nothing, and why."""
        try:
            encoded = b64encode(self.stage.sound(source)).decode() if self.stage and room > 0 else ""
        except EarmarkError as error:
            return "", str(error)
        return (encoded, "") if 0 < len(encoded) <= room else ("", when_full)


def _identity(source: Any) -> object:
    return source if isinstance(source, str) else id(source)


def _script(name: str, content: str) -> tuple[str, str]:
    """The content is JSON in ASCII, so users' text in it can only be read as text."""
    return f"{ITEM_FOLDER}/{name}.js", f'{ITEM_OPENING}"{name}",{content});\n'
