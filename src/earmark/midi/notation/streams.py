"""A music21 stream as it is played.

Its own MIDI export takes several times as long, loses its place in some repeats, and does not mark pickups.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate
from math import log2
from typing import Any, NamedTuple

from music21 import (
    bar,
    duration,
    dynamics,
    expressions,
    harmony,
    instrument,
    meter,
    note,
    repeat,
    spanner,
    stream,
    tempo,
)

from earmark.core.errors import InputError
from earmark.core.text import spelling
from earmark.midi.notation.layout import Signs, playing_order, time_signatures
from earmark.midi.piece import DEFAULT_VELOCITY, DRUMS, Piece, check_note_count

RESOLUTION = 960
GRACE = RESOLUTION // 16
_SNARE = 38
_DRUM_CHANNEL = 9
_VELOCITIES = {
    "pppp": 10,
    "ppp": 16,
    "pp": 33,
    "p": 49,
    "mp": 64,
    "mf": 80,
    "f": 96,
    "ff": 112,
    "fff": 126,
    "ffff": 127,
}


class _Note(NamedTuple):
    """Times are ticks from the start of its bar."""

    start: int
    end: int
    pitch: int
    program: int
    velocity: int
    track: int
    tie: str


@dataclass
class _Bar:
    """One written bar of all the parts. Tempos and meters are keyed by their tick in it."""

    length: int = 0
    signs: Signs = field(default_factory=Signs)
    notes: list[_Note] = field(default_factory=list)
    tempos: dict[int, float] = field(default_factory=dict)
    meters: dict[int, tuple[int, int]] = field(default_factory=dict)


def played(score: Any) -> Piece:
    """The piece in a score, a part or a plain stream, which is left as it was."""
    if isinstance(score, stream.Opus):
        if len(score.scores) != 1:
            raise InputError(f"the opus holds {len(score.scores)} scores; give its `scores` instead")
        score = score.scores[0]
    if not isinstance(score, stream.Stream):
        raise InputError(f"cannot read MIDI from a {type(score).__name__}; put it in a music21 stream")
    writing = _Writing(score)
    order = [writing.bars[at] for at in playing_order([written.signs for written in writing.bars])]
    check_note_count(sum(len(written.notes) for written in order))
    placed = list(zip(accumulate((written.length for written in order), initial=0), order, strict=False))
    start, end, pitch, program, velocity, track = list(zip(*_tied(placed), strict=True)) or [()] * 6
    tempos = [(at + tick, quarter) for at, written in placed for tick, quarter in sorted(written.tempos.items())]
    spans = [
        (at + tick, written.length - tick, *signature)
        for at, written in placed
        for tick, signature in sorted(written.meters.items())
    ]
    piece = Piece.from_notes(
        start,
        end,
        pitch,
        program=program,
        velocity=velocity,
        track=track,
        track_names=writing.names,
        resolution=RESOLUTION,
        tempos=[new for old, new in zip([(0, 0), *tempos], tempos, strict=False) if new[1] != old[1]],
        meters=time_signatures(spans, RESOLUTION),
    )
    return replace(piece, repairs=tuple(f"{repair}: {count:,}" for repair, count in writing.repairs.items()))


def _tied(placed: list[tuple[int, _Bar]]) -> list[list[int]]:
    """A row for each sound. Ties are joined as played, since a repeat changes which note comes next."""
    rows: list[list[int]] = []
    open_ties: dict[tuple[int, int], list[list[int]]] = {}
    for at, written in placed:
        for start, end, pitch, program, velocity, track, tie in sorted(written.notes):
            # Triplets that a file's divisions cannot hold leave small gaps.
            waiting = open_ties[track, pitch] = [
                r for r in open_ties.get((track, pitch), ()) if r[1] > at + start - GRACE
            ]
            if waiting and tie in ("stop", "continue"):
                row = waiting.pop(0)
                row[1] = at + end
            else:
                rows.append(row := [max(at + start, 0), max(at + end, GRACE if start < 0 else 0)])
                row += [pitch, program, velocity, track]
            if tie in ("start", "continue"):
                waiting.append(row)
    return rows


class _Writing:
    """The bars of a score as they are written, with a track for each part, however many staves it has."""

    def __init__(self, score: Any) -> None:
        self.bars: list[_Bar] = []
        self.names: list[str] = []
        self.repairs: Counter[str] = Counter()
        staves = list(score.getElementsByClass(stream.Part)) or [score]
        measures = [list(staff.getElementsByClass(stream.Measure)) for staff in staves]
        self._is_barred = all(measures) and not any(staff.notes for staff in staves)
        self._strokes_made = 0
        self._index = {id(measure): at for listed in measures for at, measure in enumerate(listed)}
        parts: dict[object, list[Any]] = {}
        for staff in staves:
            is_shared = isinstance(staff, stream.PartStaff)
            parts.setdefault(str(staff.id).rpartition("-Staff")[0] if is_shared else id(staff), []).append(staff)
        for part in parts.values():
            self._add_part([found for staff in part for found in self._contents(staff, score)], part[0])
        for mark in score.getElementsByClass((tempo.MetronomeMark, meter.TimeSignature)):
            if score not in staves and self.bars:
                starts = list(accumulate((written.length for written in self.bars[:-1]), initial=0))
                at = bisect_right(starts, tick := _ticks(mark.offset)) - 1
                _add_mark(self.bars[at], tick - starts[at], mark)
        for bracket in score.spannerBundle.getByClass(spanner.RepeatBracket) if self._is_barred else ():
            under = [self._index[id(measure)] for measure in bracket if id(measure) in self._index]
            for written in self.bars[min(under, default=0) : max(under, default=-1) + 1]:
                written.signs.endings.update(number for number in bracket.numberRange if number)
        self._settle()

    def _contents(self, staff: Any, score: Any) -> Iterator[tuple[int, int, Any]]:
        """Everything on a staff, with its bar and its tick in that bar. Without measures it is all one bar."""
        measures = list(staff.getElementsByClass(stream.Measure)) if self._is_barred else [staff]
        starts = [_ticks(staff.elementOffset(measure)) for measure in measures] if self._is_barred else [0]
        delay = 0 if self._is_barred or staff is score else _ticks(score.elementOffset(staff))
        ends = [*starts[1:], starts[-1] + delay + _ticks(measures[-1].highestTime)]
        self.bars += [_Bar() for _ in measures[len(self.bars) :]]
        for element in staff.getElementsNotOfClass(stream.Stream) if self._is_barred else ():
            at = max(bisect_right(starts, tick := _ticks(staff.elementOffset(element))) - 1, 0)
            yield at, max(tick - starts[at], 0), element
        for at, measure in enumerate(measures):
            self.bars[at].length = max(self.bars[at].length, ends[at] - starts[at])
            for element in (inside := measure.recurse()):
                yield at, delay + _ticks(inside.currentHierarchyOffset()), element

    def _add_part(self, contents: list[tuple[int, int, Any]], staff: Any) -> None:
        track, program, shift, loudness = len(self.names), 0, 0, DEFAULT_VELOCITY
        self.names.append(spelling(" ".join((getattr(staff, "partName", None) or "").split())))
        player = None
        graces = Counter((at, tick, id(e.activeSite)) for at, tick, e in contents if _is_grace(e))
        for at, tick, element in sorted(contents, key=lambda found: (*found[:2], isinstance(found[2], note.NotRest))):
            if isinstance(element, instrument.Instrument):
                player = element
                is_drum = isinstance(player, instrument.UnpitchedPercussion) or player.midiChannel == _DRUM_CHANNEL
                program = DRUMS if is_drum else program if player.midiProgram is None else player.midiProgram
                interval = player.transposition if staff.atSoundingPitch is False else None
                shift = round(interval.semitones) if interval is not None else 0
            elif isinstance(element, dynamics.Dynamic):
                loudness = _VELOCITIES.get(element.value, loudness)
            elif isinstance(element, note.NotRest) and not isinstance(element, harmony.Harmony):
                if _is_grace(element):
                    start = tick - GRACE * graces[place := (at, tick, id(element.activeSite))]
                    graces[place] -= 1
                    spans = [(start, start + GRACE)]
                else:
                    spans = self._strokes(element, tick)
                for head in getattr(element, "notes", [element]):
                    if (velocity := _velocity(head, _velocity(element, loudness))) <= 0:
                        continue
                    sound = (head.pitch.ps + shift, program) if hasattr(head, "pitch") else self._drum(head, player)
                    tie = head.tie.type if head.tie and len(spans) == 1 else ""
                    rest = (int(sound[0] + 0.5), sound[1], velocity, track, tie)
                    self.bars[at].notes += [_Note(start, end, *rest) for start, end in spans]
            else:
                _add_mark(self.bars[at], tick, element)

    def _drum(self, head: Any, player: Any) -> tuple[int, int]:
        if (pitch := getattr(head.storedInstrument or player, "percMapPitch", None)) is None:
            self.repairs["played unpitched notes that name no drum on the snare"] += 1
        return pitch or _SNARE, DRUMS

    def _strokes(self, element: Any, tick: int) -> list[tuple[int, int]]:
        """The note's span, or the spans of the notes that its tremolo abbreviates."""
        end = tick + _ticks(element.quarterLength)
        pairs = element.getSpannerSites(expressions.TremoloSpanner)
        marks = [sign.numberOfMarks for sign in (*pairs, *element.expressions) if hasattr(sign, "numberOfMarks")]
        if not marks or not marks[0] or end == tick:
            return [(tick, end)]
        flags = max(round(log2(1 / duration.typeToDuration.get(element.duration.type, 1))), 0)
        step = max(_ticks(element.duration.aggregateTupletMultiplier() / 2 ** (marks[0] + flags)), GRACE)
        self._strokes_made += (end - tick) // step * len(getattr(element, "notes", [element]))
        check_note_count(self._strokes_made)
        if not pairs:
            return [(start, min(start + step, end)) for start in range(tick, end, step)]
        # The two notes alternate for the time of both, so their own halving does not shorten the strokes.
        step, length = 2 * step, end - tick
        first = tick if pairs[0].isFirst(element) else tick - length + step
        return [(start, start + step) for start in range(first, first + 2 * length - step, 2 * step)]

    def _settle(self) -> None:
        """Give each bar the tempo and meter that a jump to it restores, and tell the coda from the way to it."""
        quarter, signature = 500_000.0, (4, 4)
        for written in self.bars:
            written.tempos.setdefault(0, quarter)
            written.meters.setdefault(0, signature)
            quarter, signature = written.tempos[max(written.tempos)], written.meters[max(written.meters)]
        for signs in [written.signs for written in self.bars if written.signs.coda][:-1]:
            signs.coda, signs.to_coda = False, True


def _add_mark(written: _Bar, tick: int, mark: Any) -> None:
    signs = written.signs
    if isinstance(mark, tempo.MetronomeMark):
        if (mark.number or mark.numberSounding) and (bpm := mark.getQuarterBPM()) and bpm > 0:
            written.tempos.setdefault(tick, round(60e6 / bpm))
    elif isinstance(mark, meter.TimeSignature):
        written.meters.setdefault(tick, (mark.numerator, mark.denominator))
    elif isinstance(mark, bar.Repeat):
        if mark.direction == "start":
            signs.opens = True
        else:
            signs.times = mark.times or 2
    elif isinstance(mark, repeat.RepeatExpressionCommand):
        signs.jump = "segno" if "Segno" in type(mark).__name__ else "start"
    elif isinstance(mark, repeat.RepeatExpressionMarker):
        signs.segno |= isinstance(mark, repeat.Segno)
        signs.coda |= isinstance(mark, repeat.Coda)
        signs.fine |= isinstance(mark, repeat.Fine)


def _velocity(element: Any, default: int) -> int:
    own = element.volume.velocity if element.hasVolumeInformation() else None
    return default if own is None else own


def _is_grace(element: Any) -> bool:
    return isinstance(element, note.NotRest) and element.duration.isGrace


def _ticks(quarters: Any) -> int:
    return round(RESOLUTION * quarters)
