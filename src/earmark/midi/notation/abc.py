"""ABC tunes, as people and language models write them, played by the abc2midi program that symusic ships."""

import os
import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from earmark.core.arrays import distinct
from earmark.core.errors import InputError
from earmark.core.files import check_size, read_bytes
from earmark.core.text import decode, spelling
from earmark.midi import smf
from earmark.midi.notation.layout import INSTALL, time_signatures
from earmark.midi.piece import Piece

MAX_BYTES = 2**20
MAX_SECONDS = 10

# abc2midi would spread the notes of a chord over time.
_OPENING = ["X:1", "%%MIDI chordattack 0"]
# Chord symbols are not notes, and a fermata would push every later note off its bar.
_FLAGS = ("-NGUI", "-NFER")
_STAND_INS = {"z": "C", "x": "C", "-": ""}

_FIELD = re.compile(r"[A-Za-z+]:(?![|:])")
_NOT_NOTES = r'"[^"]*"|![^!|]*!|\+[^+\s]*\+|\[[A-Za-z]:[^\[\]]*\]|%.*'
# Ties (but not the range in an ending such as 1-3), rests and bar lines.
_TO_MARK = re.compile(rf"({_NOT_NOTES})|(?<![0-9])-|-(?![0-9])|[zx]|::[|\]:]*|:?\[?\|[|\]:]*")
_ORNAMENT = re.compile(rf"({_NOT_NOTES})|[Hh-tw]")
_WORD = re.compile(r"[h-tw][a-z]{0,20}[h-tw]\w*")  # Two letters that are not notes or rests.
_OTHER_FILE = re.compile(r"(?:%%|I:).{0,20}?(abc-include|ptstress)")
_VOICE = re.compile(r"(?:^|\[)V:\s*([^\s\]]+)([^\]]*)")
_COMPLAINT = re.compile(r"Error in line-char (\d+)-\d+ : (.*)")


def parse(data: bytes) -> Piece:
    """The one tune in the bytes of an ABC file."""
    check_size(len(data), MAX_BYTES)
    repairs: Counter[str] = Counter()
    tune = _tune([line.strip() for line in re.split(r"\r\n?|\n", decode(data))], repairs)
    midi, errors = _played(tune)
    piece = smf.parse(midi)
    marked = smf.parse(_played([(number, _with_bars_marked(line)) for number, line in tune])[0])
    notes = [f"{repair}: {count:,}" for repair, count in repairs.items()]
    notes += [f"played on past errors: {len(errors):,}, the first in {errors[0]}"] if errors else []
    return replace(
        piece,
        start=(piece.start - 1).clip(min=0),  # abc2midi starts every note a tick late.
        tempos=tuple({_on_time(tick): quarter for tick, quarter in piece.tempos}.items()),
        meters=_meters(marked),
        track_names=_voice_names(tune, len(piece.track_names)),
        repairs=(*notes, *piece.repairs),
    )


def _tune(lines: list[str], repairs: Counter[str]) -> list[tuple[int, str]]:
    """The lines of the tune with their numbers, and without what surrounds it. abc2midi would play prose as notes."""
    blocks: list[list[tuple[int, str]]] = [[]]
    for number, line in enumerate(lines, 1):
        if line.startswith("```"):
            blocks.append([])
        elif line:
            blocks[-1].append((number, line.removesuffix("```")))
    fenced = [block for block in blocks[1::2] if any(line.startswith("K:") or "|" in line for _, line in block)]
    found = [entry for block in fenced or blocks for entry in block]
    if (tunes := max(len(fenced), sum(line.startswith("X:") for _, line in found))) > 1:
        raise InputError(f"it holds {tunes:,} tunes; save each in a file of its own")
    tune: list[tuple[int, str]] = []
    defined = {line[2:].strip()[:1] for _, line in found if line.startswith("U:")}
    has_key = False
    for number, line in found:
        if other := _OTHER_FILE.search(line):
            raise InputError(f"line {number}: {other[1]} reads another file, which earmark does not allow")
        if _is_music(line):
            if _is_prose(line) or not (has_key or "|" in line):
                repairs["left out lines of text that are not ABC"] += 1
                continue
            if not has_key:
                repairs["took C major for a missing K: field"] = 1
                tune.append((number, "K:C"))
            has_key = True
            line = _mended(line, defined, repairs)
        has_key |= line.startswith("K:")
        if not line.startswith("X:"):
            tune.append((number, line))
    if not has_key:
        raise InputError("not ABC: it has no K: field and no bars")
    return tune


def _is_music(line: str) -> bool:
    return not line.startswith("%") and not _FIELD.match(line)


def _is_prose(line: str) -> bool:
    return len(_WORD.findall(re.sub(_NOT_NOTES, " ", line))) >= (3 if "|" in line else 1)


def _mended(line: str, defined: set[str], repairs: Counter[str]) -> str:
    """Without what makes abc2midi lose a note or a repeat: unknown ornaments, fermatas and invisible bar lines."""

    def kept(found: re.Match[str]) -> str:
        if found[1] or found[0] in defined:
            return found[0]
        if found[0] != "H":
            repairs["left out ornaments that are not defined"] += 1
        return ""

    return _ORNAMENT.sub(kept, line.replace("[|]:|", ":|").replace("[|]", "|"))


def _with_bars_marked(line: str) -> str:
    """abc2midi writes no bar lines, so a second run sets the tempo at each.

    It also puts a time signature too early after a rest or a tie, so that run has neither.
    """
    if not _is_music(line):
        return line
    return _TO_MARK.sub(lambda found: found[1] or _STAND_INS.get(found[0], f"[Q:1/4=120]{found[0]}"), line)


def _played(tune: list[tuple[int, str]]) -> tuple[bytes, list[str]]:
    """A MIDI file, and the errors that abc2midi played past."""
    with tempfile.TemporaryDirectory() as folder:
        text, midi = Path(folder, "tune.abc"), Path(folder, "tune.mid")
        text.write_text("\n".join([*_OPENING, *(line for _, line in tune), ""]), encoding="utf-8")
        try:
            command = [str(_program()), text.name, "-o", midi.name, *_FLAGS]
            run = subprocess.run(command, cwd=folder, capture_output=True, timeout=MAX_SECONDS, check=False)
        except subprocess.TimeoutExpired:
            raise InputError(f"too long: playing it out takes more than {MAX_SECONDS} s") from None
        numbers = {at: number for at, (number, _) in enumerate(tune, len(_OPENING) + 1)}
        complaints = _COMPLAINT.findall(run.stdout.decode(errors="replace"))
        errors = [f"line {numbers.get(int(at), tune[-1][0])} ({cause.strip()})" for at, cause in complaints]
        errors = list(dict.fromkeys(errors))
        if run.returncode or not midi.exists():
            raise InputError(f"abc2midi cannot play it: {errors[-1] if errors else 'it is too long or too odd'}")
        return read_bytes(midi, smf.MAX_BYTES), errors


def _program() -> Path:
    """symusic's own reader passes it no options, and lets it print to the terminal."""
    package = find_spec("symusic")
    if package is None or package.origin is None:
        raise InputError(f"ABC needs symusic; {INSTALL}")
    return Path(package.origin).parent / "bin" / ("abc2midi.exe" if os.name == "nt" else "abc2midi")


def _on_time(tick: int) -> int:
    """Tempos and meters may be a tick late too. Note values down to triplet 256ths are multiples of 5 ticks."""
    return tick - (tick % 5 == 1)


def _meters(marked: Piece) -> tuple[tuple[int, int, int], ...]:
    stated = np.array([(_on_time(tick), top, bottom) for tick, top, bottom in marked.meters])
    starts = distinct(np.append([_on_time(tick) for tick, _ in marked.tempos], stated[:, 0]))
    signs = stated[stated[:, 0].searchsorted(starts, side="right") - 1, 1:]
    bars = np.column_stack([starts, np.diff(starts, append=max(starts[-1], marked.end.max(initial=0))), signs])
    return tuple(time_signatures(map(tuple, bars.tolist()), marked.resolution))


def _voice_names(tune: list[tuple[int, str]], parts: int) -> tuple[str, ...]:
    """Each voice's name, or else its label. abc2midi writes neither, so they are known only if every voice plays."""
    names: dict[str, str] = {}
    for label, settings in (found for _, line in tune for found in _VOICE.findall(line)):
        if named := re.search(r'\b(?:name|nm)=(?:"([^"]*)"|(\S+))', settings):
            names[label] = named[1] or named[2] or label
        names.setdefault(label, label)
    return tuple(map(spelling, names.values())) if len(names) == parts else ("",) * parts
