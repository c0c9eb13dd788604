"""Human MIDI against its own chords, key, tempo and meter: `python -m benchmarks.controls DIR`.

DIR has a folder for each corpus. Every second song, from the first, was used in design, and the rest are held out.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import symusic

from benchmarks.beats import without_tempo_map
from earmark.controls.chords import Chords, accuracy, read_chords
from earmark.controls.pace import Meter
from earmark.core.errors import Undefined
from earmark.midi import Piece, read, recognize_chords
from earmark.midi.corruptions.rewriting import rebuilt
from earmark.midi.meter import grouping, meter_of, written_meter
from earmark.midi.metrics import controls
from earmark.midi.timebase import seconds

Row = dict[str, float]


def labels_of(file: Path) -> Path:
    return (
        file.parent.with_name("labels") / f"{file.stem}.lab"
        if file.parent.name == "score"
        else file.with_suffix(".lab")
    )


def chords(file: Path) -> Row:
    piece, wanted = read(file), read_chords(labels_of(file))
    began = time.process_time()
    row = {"`learnt`": controls.chord_accuracy(piece, wanted), "Its ms": 1000 * (time.process_time() - began)}
    for name, qualities in (("`dp`", None), ("`dp`, five qualities", "maj,min,7,maj7,min7")):
        with suppress(Undefined):
            row[name] = accuracy(Chords.of(recognize_chords(piece, method="dp", qualities=qualities)), wanted)
    return row


def key(file: Path) -> Row:
    """Against a file's only key signature. C major is what a program writes unasked, so it counts only in POP909-CL."""
    signed = {(sign.key, sign.tonality) for sign in symusic.Score(file).key_signatures}
    if len(signed) != 1 or (signed == {(0, 0)} and file.parent.name != "score"):
        return {}
    (sharps, is_minor), piece = signed.pop(), read(file)
    wanted = 2 * ((7 * sharps + 9 * is_minor) % 12) + is_minor
    return {"`key_accuracy`": controls.key_accuracy(piece, wanted), "`key_score`": controls.key_score(piece, wanted)}


def header(file: Path) -> Row:
    """Against the file's own tempo and meter, and against false ones that it declares for the same sound."""
    piece = read(file)
    beats = seconds(piece, np.arange(piece.start[0], piece.start[-1], piece.resolution))
    if len(beats) < 8:
        return {}
    tempo, meter = _usual_tempo(beats), written_meter(piece)

    def false_tempo(*factors: float) -> float:
        return float(np.mean([controls.tempo_accuracy(rewritten(piece, by), by * tempo) for by in factors]))

    others = [other for other in map(Meter, (4, 3, 6, 5), (4, 4, 8, 4)) if grouping(other) != grouping(meter)]
    lies = [controls.meter_accuracy(rebuilt(piece, meters=[(0, *other)]), other) for other in others]
    return {
        "Own tempo": controls.tempo_accuracy(piece, tempo),
        "Own meter": controls.meter_accuracy(piece, meter),
        "Tempo, no header": controls.tempo_accuracy(without_tempo_map(piece), tempo),
        "False tempo": false_tempo(2 / 3, 3 / 4, 0.9, 1.2, 4 / 3, 3 / 2),
        "False by an octave": false_tempo(1 / 2, 2),
        "False meter": float(np.mean(lies)),
    }


def rewritten(piece: Piece, factor: float) -> Piece:
    """The same sound under a tempo that many times as fast."""
    tempos = [(round(tick * factor), quarter / factor) for tick, quarter in piece.tempos]
    pedals = np.rint(piece.pedals * [factor, factor, 1])
    return rebuilt(
        piece, start=np.rint(piece.start * factor), end=np.rint(piece.end * factor), tempos=tempos, pedals=pedals
    )


def annotated(file: Path) -> Row:
    """Against annotated beats. They do not say how a beat divides, so the meter is right if the bar is."""
    piece, (beats, places) = read(file), np.loadtxt(file.with_suffix(".beats"), usecols=(0, 1)).T
    tempo, found = _usual_tempo(beats), meter_of(piece).meter
    size = Counter(np.diff(np.flatnonzero(places == 1)).tolist()).most_common(1)[0][0]
    in_three = size % 3 == 0 and size != 6
    is_right = found is not None and grouping(found)[0] == grouping(Meter(size, 4))[0]
    return {
        "`tempo_accuracy`": controls.tempo_accuracy(piece, tempo),
        "`tempo_accuracy_octave`": controls.tempo_accuracy_octave(piece, tempo),
        "Bars in three" if in_three else "Other bars": is_right,
    }


def _usual_tempo(beats: np.ndarray) -> float:
    return 240 / float(np.median(beats[4:] - beats[:-4]))


def table(measure: Callable[[Path], Row], corpora: dict[str, list[Path]], first: int) -> Iterator[str]:
    found = {name: list(filter(None, map(measure, files[first::2]))) for name, files in corpora.items()}
    columns = list(dict.fromkeys(column for rows in found.values() for row in rows for column in row))
    yield f"\n| Corpus | Songs | {' | '.join(columns)} |\n" + "|---" * (len(columns) + 2) + "|"
    for name, rows in found.items():
        cells = [[row[column] for row in rows if column in row] for column in columns]
        means = [f"{np.mean(c):.3f}" + f" of {len(c)}" * (len(c) < len(rows)) if c else "" for c in cells]
        yield f"| {name} | {len(rows)} | {' | '.join(means)} |"


def lines(folder: Path, first: int = 1) -> Iterator[str]:
    def files(patterns: dict[str, str]) -> dict[str, list[Path]]:
        return {name: sorted(folder.glob(pattern)) for name, pattern in patterns.items()}

    piano, pop = {"POP909-CL": "pop909_cl/score/*.mid"}, {"RWC pop": "rwc/RWC_P*.mid"}
    others = {"RWC, other genres": "rwc/RWC_[CGJR]*.mid"}
    bands = {"Multitrack": "multitrack_*/*.mid", "POP909, 8 bars": "gen_d3pia/gt/*_0_8.mid"}
    yield from table(chords, files(piano | pop), first)
    yield from table(key, files(piano | pop | others), first)
    yield from table(header, files(piano | bands), first)
    yield from table(annotated, files(pop | others | {"ASAP": "asap/*.mid"}), first)


if __name__ == "__main__":
    print(*lines(Path(sys.argv[1]), first=0 if "--design" in sys.argv else 1), sep="\n")
