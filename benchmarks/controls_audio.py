"""Rendered MIDI against its own chords, key, tempo and meter, beside what it scores against those of other songs.

`python -m benchmarks.controls_audio DIR FONT.sf2 KEPT`, where DIR has `rwc` and `pop909_cl`, and KEPT is a folder for
the sound. Every second song, from the first, was looked at while choosing the settings.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import mido
import numpy as np

from benchmarks.rendering import SECONDS, rendered
from earmark.audio import Clip, Controls, read
from earmark.audio.excerpts import part_of
from earmark.audio.metrics import controls
from earmark.audio.onsets import onsets
from earmark.audio.references import read_reference
from earmark.controls.chords import read_chords
from earmark.controls.keys import parse_key
from earmark.controls.pace import Meter
from earmark.core.arrays import event_f1
from earmark.core.errors import Undefined
from earmark.core.parts import Range, Window
from earmark.midi.timebase import seconds

METRICS = {
    "chord_accuracy": "chords",
    "key_accuracy": "key",
    "key_score": "key",
    "tempo_accuracy": "tempo",
    "tempo_accuracy_octave": "tempo",
    "meter_accuracy": "meter",
}
SPANS = {"60 s": [Range(0, SECONDS)], "10 s": [Range(start, start + 10) for start in (15, 30, 45)]}


def truths(file: Path, span: Range) -> dict[str, Any]:
    """The corpus's chords and beats, or the file's own beats; and its key signature, if that is the only one."""
    beats = part_of(read_reference(listed if (listed := file.with_suffix(".beats")).exists() else file), span)
    found: dict[str, Any] = {}
    if len(beats.downbeats) > 1:
        found["tempo"] = 60 * (len(beats.beats) - 1) / np.ptp(beats.beats)
        found["meter"] = Meter(beats_a_bar(beats), 4)
    for labels in (file.with_suffix(".lab"), file.parent.parent / "labels" / f"{file.stem}.lab"):
        if labels.exists():
            found["chords"] = read_chords(labels).within(Window(span.first, *span))
    keys = {event.key for track in mido.MidiFile(file, clip=True).tracks for event in track if hasattr(event, "key")}
    # In `rwc`, C major is also what a file says when nobody set its key.
    if len(keys) == 1 and not (keys == {"C"} and file.stem.startswith("RWC")):
        found["key"] = parse_key(keys.pop())
    return found


def beats_a_bar(listed: Controls) -> int:
    return int(np.median(np.diff(listed.beats.searchsorted(listed.downbeats))))


def is_triple(file: Path) -> bool:
    return beats_a_bar(part_of(read_reference(file.with_suffix(".beats")), Range(0, SECONDS))) == 3


def cells(files: Sequence[Path], clips: Sequence[Clip], spans: Sequence[Range]) -> Iterator[str]:
    """Each metric's mean, and in brackets its mean over every wrong pairing."""
    values = defaultdict(list)
    for span in spans:
        wanted = [truths(file, span) for file in files]
        for own, clip in zip(wanted, clips, strict=True):
            part = part_of(replace(clip), span)  # A copy, so that the part is not kept.
            for name, control in METRICS.items():
                for truth in (truth for truth in wanted if control in truth and control in own):
                    with suppress(Undefined):
                        values[name, truth is own].append(getattr(controls, name)(part, truth[control]))
    for name in METRICS:
        right, wrong = values[name, True], values[name, False]
        yield f"{np.mean(right):.2f} ({np.mean(wrong):.2f}) of {len(right)}" if right and wrong else ""


def onset_f1(file: Path, clip: Clip) -> float:
    """Against the starts of the notes, of which those within 30 ms of the one before are left out."""
    piece = read_reference(file).piece
    starts = seconds(piece, piece.start)
    return event_f1(onsets(clip), starts[(np.diff(starts, prepend=-1) > 0.03) & (starts < SECONDS)], 0.05)


def lines(folder: Path, font: Path, kept: Path) -> Iterator[str]:
    corpora = {
        "`rwc`, pop": sorted(folder.glob("rwc/RWC_P*.mid")),
        "`pop909_cl`": sorted(folder.glob("pop909_cl/score/*.mid"))[:30],
        "`rwc`, triple": list(filter(is_triple, sorted(folder.glob("rwc/*.mid"))))[:20],
    }
    yield f"| Corpus | Half | Clips | {' | '.join(METRICS)} | Onsets |\n" + "|---" * (len(METRICS) + 4) + "|"
    for corpus, every in corpora.items():
        for half, files in (("design", every[::2]), ("held out", every[1::2])):
            clips = [read(rendered(file, font, kept)) for file in files]
            found = f"{np.mean(list(map(onset_f1, files, clips))):.2f}"
            for length, spans in SPANS.items():
                yield f"| {corpus} | {half} | {length} | {' | '.join(cells(files, clips, spans))} | {found} |"
                found = ""


if __name__ == "__main__":
    for line in lines(*map(Path, sys.argv[1:4])):
        print(line, flush=True)
