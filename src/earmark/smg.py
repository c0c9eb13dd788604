"""The Python interface of smg-metrics, over earmark's metrics: `from earmark.smg import ...`.

Values are earmark's, and NaN where undefined. Beats and bars are always those that a file declares.
A "path" may be anything that `earmark.midi.read` takes.
"""

import math
import os
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from earmark.core.arrays import Array
from earmark.core.errors import Unavailable, Undefined, UsageError
from earmark.core.metric import with_options
from earmark.kinds import metrics
from earmark.midi import chords, readers
from earmark.midi.chords import Chord as ChordInterval
from earmark.midi.chords.vocabulary import LABELS, POLYDIS_INPUT
from earmark.midi.options import CHORD_WEIGHTS, METHOD, MODE, ROOT
from earmark.midi.piece import Piece
from earmark.models import chord_encoder

_FUNCTIONS = {metric.name: metric.function for metric in metrics("midi")}
_BAR_QUALITIES = {"min": "m", "aug": "+", "min7": "m7", "hdim7": "m7b5"}


def _read(source: Any) -> Piece:
    return readers.read(source, grid="declared")


def _number(function: Callable[..., float], *pieces: Piece, **options: Any) -> Any:
    try:
        value = function(*pieces, **options)
    except Undefined as reason:
        if isinstance(reason, Unavailable):
            warnings.warn(str(reason), stacklevel=2)
        return math.nan
    return value if type(value) is int else float(value)


def _value(name: str, *sources: Any, **options: Any) -> Any:
    return _number(_FUNCTIONS[name], *map(_read, sources), **options)


@dataclass(frozen=True)
class _Result:
    def to_dict(self) -> dict[str, float]:
        return asdict(self)

    @classmethod
    def _of(cls, *sources: Any, skip: str = "", **settings: Any) -> Self:
        pieces, names = [_read(source) for source in sources], [entry.name for entry in fields(cls)]
        return cls(
            *(
                math.nan if name == skip else _number(with_options(_FUNCTIONS[name], settings), *pieces)
                for name in names
            )
        )


@dataclass(frozen=True)
class HarmonySingleResult(_Result):
    pce: float
    sc: float
    pisr: float
    ook: float
    che: float


@dataclass(frozen=True)
class RhythmicResult(_Result):
    mean_ioi: float
    gs: float
    ngram_div: float
    ebr: float


@dataclass(frozen=True)
class QualityResult(_Result):
    polyphony: float
    polyphony_rate: float
    pitch_entropy: float
    pitch_range: float
    n_pitches_used: int
    n_pitch_classes_used: int


@dataclass(frozen=True)
class PairResult(_Result):
    note_f1: float
    notei_f1: float
    sim_chr: float
    sim_grv: float
    ca: float
    cs: float
    onset_xor: float
    note_overlap: float


@dataclass(frozen=True)
class DistributionResult(_Result):
    pd: float
    dd: float


GROUPS = {
    group: tuple(entry.name for entry in fields(result))
    for group, result in {
        "harmony": HarmonySingleResult,
        "rhythm": RhythmicResult,
        "quality": QualityResult,
        "pairwise": PairResult,
        "distribution": DistributionResult,
    }.items()
}


def single_file_harmony(midi_path: Any, root: int = 0, mode: str = "major") -> HarmonySingleResult:
    return HarmonySingleResult._of(midi_path, root=ROOT.checked(root), mode=MODE.checked(mode))


def single_file_rhythm(midi_path: Any) -> RhythmicResult:
    return RhythmicResult._of(midi_path)


def single_file_quality(midi_path: Any) -> QualityResult:
    return QualityResult._of(midi_path)


def pair_eval(pred_path: Any, ref_path: Any, enable_cs: bool = True) -> PairResult:
    return PairResult._of(pred_path, ref_path, skip="" if enable_cs else "cs")


def distribution_eval(pred_path: Any, ref_path: Any) -> DistributionResult:
    return DistributionResult._of(pred_path, ref_path)


def _of_one_file(public_name: str, metric: str = "") -> Callable[[Any], float]:
    metric = metric or public_name

    def value(midi_path: Any) -> float:
        return _value(metric, midi_path)

    # A function is sent to another process by its name.
    value.__name__ = value.__qualname__ = public_name
    value.__doc__ = _FUNCTIONS[metric].__doc__
    return value


pitch_class_entropy = _of_one_file("pitch_class_entropy", "pce")
scale_consistency = _of_one_file("scale_consistency", "sc")
chord_histogram_entropy = _of_one_file("chord_histogram_entropy", "che")
mean_ioi = _of_one_file("mean_ioi")
grooving_pattern_similarity = _of_one_file("grooving_pattern_similarity", "gs")
empty_beat_rate = _of_one_file("empty_beat_rate", "ebr")
polyphony = _of_one_file("polyphony")
polyphony_rate = _of_one_file("polyphony_rate")
pitch_entropy = _of_one_file("pitch_entropy")
pitch_range = _of_one_file("pitch_range")
n_pitches_used = _of_one_file("n_pitches_used")
n_pitch_classes_used = _of_one_file("n_pitch_classes_used")


def pitch_in_scale_rate(midi_path: Any, root: int = 0, mode: str = "major") -> float:
    return _value("pisr", midi_path, root=ROOT.checked(root), mode=MODE.checked(mode))


def out_of_key_fraction(midi_path: Any, step_resolution: int = 4) -> float:
    return _value("ook", midi_path, steps_a_quarter=_between(1, 960, step_resolution, "step_resolution"))


def ngram_diversity(midi_path: Any, n: int = 4) -> float:
    return _value("ngram_div", midi_path, n=_between(1, 17, n, "n"))


def onset_xor_distance(pred_path: Any, ref_path: Any, positions_per_bar: int = 16) -> float:
    return _value("onset_xor", pred_path, ref_path, places=_between(1, 3840, positions_per_bar, "positions_per_bar"))


def note_overlap(
    pred_path: Any, ref_path: Any, onset_tolerance: float = 0.05, offset_ratio: float | None = 0.2
) -> float:
    return _value("note_overlap", pred_path, ref_path, onset_tolerance=onset_tolerance, offset_ratio=offset_ratio)


def compute_ca(pred_path: Any, ref_path: Any, method: str = "dp") -> float:
    return _value("ca", pred_path, ref_path, method=METHOD.checked(method))


def compute_cs(
    midi1_path: Any, midi2_path: Any, weights_path: str | os.PathLike[str] | None = None, device: str = "auto"
) -> float:
    """`device` has no effect: the encoder runs in NumPy."""
    return _value("cs", midi1_path, midi2_path, chord_weights=CHORD_WEIGHTS.checked(weights_path))


def recognize_chords(midi_path: Any, extra_division: int = 2, use_transition: bool = True) -> list[ChordInterval]:
    _only_defaults(extra_division, use_transition)
    return chords.recognize_chords(midi_path, method="dp", grid="declared")


def recognize_chords_beat(
    midi_path: Any, extra_division: int = 2, use_transition: bool = True
) -> list[tuple[float, float, str]]:
    return [(start, end, label) for start, end, label in recognize_chords(midi_path, extra_division, use_transition)]


def midi_to_chords(midi_path: Any) -> list[str]:
    """The chord of each bar by the viterbi method, spelt as in "C:maj", "A:m7" and "N.C."."""
    labels = (LABELS[chord].partition(":") for chord in chords.chords_by_step(_read(midi_path), "viterbi"))
    return [f"{root}:{_BAR_QUALITIES.get(quality, quality)}" if quality else "N.C." for root, _, quality in labels]


def midi_to_chords_dp(midi_path: Any, extra_division: int = 2, use_transition: bool = True) -> list[str]:
    """The Harte label at the start of each beat by the dp method."""
    _only_defaults(extra_division, use_transition)
    return [LABELS[chord] for chord in chords.chords_by_step(_read(midi_path), "dp")]


def extract_chord_vectors(midi_path: Any) -> Array:
    """What `cs` gives the encoder: (whole segments, 8 beats, 12 for the root + 12 for the tones + 12 for the bass)."""
    mid_beat = chords.dp.frame_chords(_read(midi_path))[1::2]
    return POLYDIS_INPUT[mid_beat[: len(mid_beat) // 8 * 8].reshape(-1, 8)].astype(float)


def clear_cs_model_cache() -> int:
    """Free the chord encoder's memory, and return how many were loaded."""
    return chord_encoder.unload()


def _only_defaults(extra_division: int, use_transition: bool) -> None:
    if extra_division != 2 or not use_transition:
        raise UsageError("earmark's recogniser has only the defaults: extra_division=2 and use_transition=True")


def _between(low: int, high: int, value: int, name: str) -> int:
    if value not in range(low, high + 1):
        raise UsageError(f"{name} must be a whole number from {low} to {high}")
    return int(value)
