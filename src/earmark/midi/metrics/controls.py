"""Whether a piece follows what it was asked for. Where a control is not given, the reference is measured for it."""

from dataclasses import replace
from functools import partial

import numpy as np

from earmark.controls import inputs as controls
from earmark.controls import keys
from earmark.controls.chords import Chords, accuracy
from earmark.controls.harte import parse_label
from earmark.controls.pace import OCTAVES, Meter, is_at_tempo
from earmark.core.builtin import metric
from earmark.core.errors import Undefined
from earmark.core.parts import Tracks
from earmark.midi import options
from earmark.midi.chords.learnt import heard_chords
from earmark.midi.ensemble import melody_of, programs_played, without
from earmark.midi.flaws import flaw
from earmark.midi.general import Instruments
from earmark.midi.grid import at_nominal_tempo
from earmark.midi.meter import meter_of
from earmark.midi.piece import Piece
from earmark.midi.tempo import pulse_of
from earmark.midi.tonality import key_of

_adherence = partial(metric, "midi", "controls", direction="higher", bounds=(0, 1), seconds=0.01)
_of_key = partial(_adherence, inputs=controls.KEY, source="Raffel et al. 2014", catches="wrong_key")
_of_tempo = partial(
    _adherence, inputs=controls.TEMPO, source="Gouyon et al. 2006", catches="wrong_tempo", varies_with="tempo"
)


@_adherence(
    inputs=controls.CHORDS, source="Raffel et al. 2014", catches="reharmonised_bars,wrong_key", varies_with="tempo"
)
def chord_accuracy(piece: Piece, wanted: Chords | Piece) -> float:
    """Share of the control's time in which the notes make a chord with its root and its major or minor triad.

    This is mir_eval's majmin, in seconds, on the labels that `earmark chords` prints. Against a reference at another
    tempo, it is the better of that and of the two taken beat for beat.
    """
    if not isinstance(wanted, Piece):
        return accuracy(heard_chords(piece), wanted)
    tempos = tuple({tick * piece.resolution // wanted.resolution: quarter for tick, quarter in wanted.tempos}.items())
    by_beat = [] if tempos == piece.tempos or piece.finds_grid or wanted.finds_grid else [replace(piece, tempos=tempos)]
    return max(accuracy(heard_chords(side), heard_chords(wanted)) for side in (piece, *by_beat))


@_of_key()
def key_accuracy(piece: Piece, wanted: int | Piece) -> float:
    """1 if the notes are in the wanted key. Notes that keep to no scale have no key, and score 0."""
    return float(key_score(piece, wanted) == 1)


@_of_key()
def key_score(piece: Piece, wanted: int | Piece) -> float:
    """1 for the wanted key, 0.5 for the key a fifth above it, 0.3 for its relative and 0.2 for its parallel."""
    if (key := key_of(wanted) if isinstance(wanted, Piece) else wanted) is None:
        raise Undefined("the reference has no key")
    found = key_of(piece)
    return 0.0 if found is None or _is_scrap(piece, wanted) else keys.key_score(found, key)


def _is_scrap(piece: Piece, wanted: object) -> bool:
    """A few notes have a key and a tempo too, but they are not what was asked for."""
    ref = at_nominal_tempo(wanted) if isinstance(wanted, Piece) else None
    return (found := flaw(at_nominal_tempo(piece), ref)) is not None and found.cause in ("nearly empty", "cut short")


@_of_tempo()
def tempo_accuracy(piece: Piece, wanted: float | Piece) -> float:
    """1 if the notes move within 4% of the wanted tempo, in quarter notes a minute. Without a pulse it is 0."""
    return float(is_at_tempo(pulse_of(piece).tempo, _tempo(wanted)) and not _is_scrap(piece, wanted))


@_of_tempo()
def tempo_accuracy_octave(piece: Piece, wanted: float | Piece) -> float:
    """`tempo_accuracy` that also allows 2, 3, 1/2 and 1/3 times the wanted tempo."""
    return float(is_at_tempo(pulse_of(piece).tempo, _tempo(wanted), OCTAVES) and not _is_scrap(piece, wanted))


def _tempo(wanted: float | Piece) -> float:
    if not (tempo := pulse_of(wanted).tempo if isinstance(wanted, Piece) else wanted):
        raise Undefined("the reference has no pulse")
    return tempo


@_adherence(inputs=controls.METER, source="von Rütte et al. 2023", catches="wrong_meter")
def meter_accuracy(piece: Piece, wanted: Meter | Piece) -> float:
    """1 if the notes group in the wanted meter. Without a pulse, or without any grouping, it is 0.

    A time signature that the notes bear out tells 2/4 from 4/4 and 2/2. Without one, those are the same.
    """
    if not isinstance(wanted, Piece):
        return float(meter_of(piece).matches(wanted))
    if (theirs := meter_of(wanted)).meter is None:
        raise Undefined("the reference has no meter")
    ours = meter_of(piece)
    return float(ours._replace(is_written=ours.is_written and theirs.is_written).matches(theirs.meter))


@_adherence(inputs=options.INSTRUMENTS, source="von Rütte et al. 2023", catches="random_instruments", seconds=0.001)
def instrument_f1(piece: Piece, wanted: Instruments | Piece) -> float:
    """F1 of the instruments that play against the wanted ones. A broad name, such as "guitar", fits any of its sort.

    A program plays if it has three onsets and sounds in 3% of the piece. It can stand for one wanted instrument.
    """
    if isinstance(wanted, Piece) and not (wanted := tuple(frozenset({number}) for number in programs_played(wanted))):
        raise Undefined("no instrument plays in the reference")
    played = programs_played(piece)
    free = set(played)
    for programs in sorted(wanted, key=len):
        free -= set(sorted(free & programs)[:1])
    if not (matched := len(played) - len(free)):
        return 0.0
    precision, recall = len(played & frozenset().union(*wanted)) / len(played), matched / len(wanted)
    return 2 * precision * recall / (precision + recall)


@metric(
    "midi",
    "controls",
    bounds=(0, 1),
    source="after Yeh et al. 2020",
    inputs=options.MELODY,
    options=options.MELODY_TRACK,
    on_request=True,
    seconds=0.01,
    varies_with="tempo",
)
def melody_fit(piece: Piece, holder: Piece, *, melody_track: Tracks | None = None) -> float:
    """Share of the melody's time on a tone of the chord that the piece's other notes make.

    The melody is a track of the reference, or of the piece if there is none. Time without a chord does not fit.
    """
    melody = melody_of(holder, melody_track)
    chords = heard_chords(without(piece, melody))
    in_chord = np.zeros((len(chords.labels) + 1, 12))
    for row, harmony in zip(in_chord[1:], map(parse_label, chords.labels), strict=True):
        row[[(harmony.root + tone) % 12 for tone in harmony.tones] if harmony else []] = 1
    edges = np.append(0, chords.end)
    elapsed = (in_chord * np.diff(edges, prepend=0)[:, None]).cumsum(axis=0)
    spans = np.array([melody.start, melody.end])
    fitting = sum(
        np.diff(np.interp(spans[:, melody.pitch % 12 == tone], edges, elapsed[:, tone]), axis=0).sum()
        for tone in range(12)
    )
    return min(float(fitting / np.diff(spans, axis=0).sum()), 1.0)
