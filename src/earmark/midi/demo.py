"""Short songs of chords, bass and melody, and imitations of them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.controls.keys import ROOTS
from earmark.midi import smf
from earmark.midi.piece import Piece

SONGS = 24
_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
_PROGRESSIONS = ((0, 4, 5, 3), (5, 3, 0, 4), (0, 5, 1, 4), (1, 4, 0, 0), (3, 4, 2, 5))
_RHYTHMS = ((0, 4, 8, 12), (0, 3, 6, 8, 12), (0, 2, 4, 8, 10, 12), (0, 6, 8, 14), (0, 4, 6, 8))
_TRACKS = ("Melody", "Chords", "Bass")


class Song(NamedTuple):
    """A piece, with what it was made from: its tonic, its tempo, and a degree of the scale for each bar's chord."""

    piece: Piece
    tonic: int
    bpm: int
    chords: list[int]


def compose(seed: int, bars: int = 16, slips: float = 0.0) -> Piece:
    return song(seed, bars, slips).piece


def song(seed: int, bars: int = 16, slips: float = 0.0) -> Song:
    """The song of a seed. A share `slips` of its notes is a semitone off, and as many are a sixteenth late."""
    random = np.random.default_rng(seed)
    tonic, bpm, degree = 48 + int(random.integers(12)), int(random.integers(90, 140)), 9
    notes, chords = [], []
    for bar in range(bars):
        if bar % 4 == 0:
            progression = _PROGRESSIONS[random.integers(len(_PROGRESSIONS))]
        chords.append(chord := progression[bar % 4])
        notes += [(16 * bar + step, 8, chord - 7, 2) for step in (0, 8)]
        notes += [(16 * bar, 16, chord + third, 1) for third in (0, 2, 4)]
        rhythm = _RHYTHMS[random.integers(len(_RHYTHMS))]
        for step, following in zip(rhythm, (*rhythm[1:], 16), strict=True):
            degree = min(max(degree + int(random.choice([-2, -1, -1, 1, 1, 2])), 7), 17)
            notes.append((16 * bar + step, following - step, degree, 0))
    start, length, degrees, track = np.array(notes).T
    pitch = tonic + 12 * (degrees // 7) + _SCALE[degrees % 7] + (random.random(len(notes)) < slips)
    start = 120 * (start + (random.random(len(notes)) < slips))
    tempos = [(0, round(60e6 / bpm))]
    piece = Piece.from_notes(start, start + 120 * length, pitch, track=track, track_names=_TRACKS, tempos=tempos)
    return Song(piece, tonic, bpm, chords)


def write_controls(folder: Path, songs: int, bars: int) -> None:
    """What each song was made from: its chords in `chords`, and its key, tempo and meter in `attributes.csv`."""
    (folder / "chords").mkdir(exist_ok=True)
    rows = ["file,key,tempo,meter\n"]
    for seed in range(songs):
        name, (_, tonic, bpm, chords) = f"song{seed + 1:02}", song(seed, bars)
        labels = [f"{ROOTS[(tonic + _SCALE[chord]) % 12]}:{'maj' if chord in (0, 3, 4) else 'min'}" for chord in chords]
        lines = [f"{bar * 240 / bpm:.3f}\t{(bar + 1) * 240 / bpm:.3f}\t{label}\n" for bar, label in enumerate(labels)]
        (folder / "chords" / f"{name}.lab").write_text("".join(lines))
        rows.append(f"{name},{ROOTS[tonic % 12]} major,{bpm},4/4\n")
    (folder / "attributes.csv").write_text("".join(rows))


def write(folder: Path) -> str:
    for seed in range(SONGS):
        for name, slips in (("reference", 0.0), ("generated", 0.2), ("improved", 0.08)):
            smf.write(compose(seed, slips=slips), folder / name / f"song{seed + 1:02}.mid")
    write_controls(folder, SONGS, 16)
    return f"{SONGS} made-up songs, and imitations in which a fifth of the notes are wrong and a fifth are late."
