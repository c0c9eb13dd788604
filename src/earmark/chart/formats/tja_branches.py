"""The way through a TJA course's forks that the best player takes."""

import math
import re
from typing import NamedTuple

from earmark.chart.formats.fields import Fault, Repairs, check_counts, number_or_nan

ROLL_HEADS = "5679DHI"
_ROLL_HEAD = re.compile(f"[{ROLL_HEADS}]")
_COMMAND = re.compile(r"#([A-Za-z]*)(.*)")
_INNER_HEADER = re.compile(r"^[^\S\n]*+[A-Za-z]\w*+[^\S\n]*+:.*", re.M)
_NOT_A_NOTE = re.compile(r"[^0-9A-Za-z,\s]")
_KEPT = ("BPMCHANGE", "MEASURE", "DELAY", "NEXTSONG", "LEVELHOLD", "SCROLL")
_BRANCHES = {"N": "normal", "E": "expert", "M": "master"}
# A fork need not define every branch, so each has its stand-ins.
_PREFERENCE = {"M": "MEN", "E": "ENM", "N": "NEM"}


class Entry(NamedTuple):
    """A header, a command or, with no name, a stretch of notes."""

    name: str
    value: str
    position: int


class Route:
    """A course's timing commands and its notes and commas, on the hardest branch of each fork that can be reached.

    stops_in_fork: whether the text ends before its last fork is written out.
    """

    def __init__(self, text: str, start: int, stop: int, repairs: Repairs) -> None:
        check_counts(changes=text.count("#", start, stop))
        self.entries: list[Entry] = []
        self._repairs = repairs
        self._branches: dict[str, list[Entry]] = {}
        self._current = self.entries
        self._branch = "M"
        self._fork: int | None = None
        self._played = 0
        self._has_forked = self._has_rolled = self._hold_given = self._held = False
        for match in _COMMAND.finditer(text, start, stop):
            self._add_notes(text[start : match.start()], start)
            start = match.end()
            self._obey(match[1].upper(), match)
        self._add_notes(text[start:stop], start)
        self.stops_in_fork = self._fork is not None and not self._fork_is_whole()
        self._join()
        cleaned = (entry if entry.name else _slots(entry) for entry in self.entries if entry.name != "LEVELHOLD")
        self.entries = [entry for entry in cleaned if entry.name or entry.value]

    def _obey(self, name: str, command: re.Match[str]) -> None:
        if name in _KEPT:
            self._current.append(Entry(name, command[2].lstrip(" \t:"), command.start()))
        elif name in _BRANCHES:
            if name in self._branches:
                self._join()
            self._fork = command.start() if self._fork is None else self._fork
            self._current = self._branches[name] = []
        elif name.startswith(("BRANCHSTART", "BRANCHEND")):
            self._join()
            if name.startswith("BRANCHSTART"):
                self._fork = command.start()
                self._play()
                if not self._held:
                    self._branch = self._reachable(command[0][len("#BRANCHSTART") :])
                elif not self._has_forked:
                    self._branch = "N"
                self._has_forked = True

    def _add_notes(self, notes: str, position: int) -> None:
        if not notes.isspace():
            self._current.append(Entry("", notes, position))

    def _reachable(self, condition: str) -> str:
        """The hardest branch that a condition such as `p,75,90` lets a player onto."""
        measure, *needs = condition.lstrip(" \t:").lower().split(",", 3)
        if len(needs) < 2:
            return "M"
        best = {"p": 100, "r": math.inf if self._has_rolled else 0}.get(measure.strip(), math.inf)
        expert, master = map(number_or_nan, needs[:2])
        return "M" if not master > best else "E" if not expert > best else "N"

    def _play(self) -> None:
        """Take note of what has come since the last fork. A fork is decided a bar ahead, and so is a hold on it."""
        for name, notes, _ in self.entries[self._played :]:
            self._hold_given |= name == "LEVELHOLD"
            if not name:
                self._held |= self._hold_given and "," in notes
                self._has_rolled |= bool(_ROLL_HEAD.search(notes))
        self._played = len(self.entries)

    def _fork_is_whole(self) -> bool:
        bars = {sum(e.value.count(",") for e in entries if not e.name) for entries in self._branches.values()}
        last = "".join(entry.value for entry in self._current if not entry.name).rstrip()
        return self._branch in self._branches and len(bars) == 1 and last[-1:] == ","

    def _join(self) -> None:
        if self._fork is not None:
            written = next((name for name in _PREFERENCE[self._branch] if name in self._branches), None)
            hardest = next((name for name in "MEN" if name in self._branches), None)
            if written and hardest and written != hardest:
                sentence = f"the {_BRANCHES[hardest]} branch cannot be reached, so the {_BRANCHES[written]} one is read"
                self._repairs.append((self._fork, sentence))
            self.entries.extend(self._branches.get(written or "", []))
        self._branches, self._current, self._fork = {}, self.entries, None


def _slots(entry: Entry) -> Entry:
    """The notes and commas alone."""
    _, notes, position = entry
    if ":" in notes:
        notes = _INNER_HEADER.sub(lambda header: " " * len(header[0]), notes)
    if stray := _NOT_A_NOTE.search(notes):
        raise Fault(position + stray.start(), f"{stray[0]!r} is not a note")
    return Entry("", "".join(notes.split()), position)
