"""Labelled piano songs played in other ways, so that a recogniser trained on them also knows bands and block chords."""

from typing import NamedTuple

import numpy as np

from earmark.controls.chords import Chords
from earmark.controls.harte import parse_label
from earmark.controls.keys import ROOTS
from earmark.midi.audible import Tones

_QUALITIES = {"maj": 8, "min": 8, "7": 3, "maj7": 2, "min7": 3, "dim": 1, "aug": 0.5, "sus4": 1, "sus2": 0.5}
_QUALITIES |= {"hdim7": 0.7, "dim7": 0.5, "maj/3": 1.5, "maj/5": 1, "min/b3": 0.7, "min/5": 0.7, "maj6": 0.5}
_QUALITIES |= {"9": 0.4, "min9": 0.4, "maj9": 0.4, "7/3": 0.4, "min6": 0.2}
_BASSES = {"": 0, "b3": 3, "3": 4, "5": 7, "b7": 10, "7": 11}


class Song(NamedTuple):
    """notes: rows of start, end and pitch. Times and `beat` are in seconds."""

    notes: np.ndarray
    chords: Chords
    beat: float

    def tones(self) -> Tones:
        start, end, pitch = self.notes[np.lexsort(self.notes.T[::-1])].T
        return Tones(start, end, pitch.astype(np.int64), np.zeros(len(start), dtype=np.int64))


def varied(song: Song, style: str, random: np.random.Generator) -> Song:
    """style: "piano", "band" for added parts, or "exercise" for such parts alone, on random chords."""
    notes, chords = song.notes.copy(), song.chords
    if style == "exercise":
        weights = np.array(list(_QUALITIES.values()))
        qualities = random.choice(list(_QUALITIES), len(chords.labels), p=weights / weights.sum())
        chords = Chords(chords.start, chords.end, tuple(f"{random.choice(ROOTS)}:{name}" for name in qualities))
        notes = notes[:0]
    elif random.random() < 0.35:
        chord = (chords.start.searchsorted(notes[:, 0] + 0.02) - 1).clip(0)
        notes[:, 1] = np.maximum(notes[:, 1], np.minimum(chords.end[chord], notes[:, 0] + 2))
    else:
        notes[:, 1] = notes[:, 0] + (notes[:, 1] - notes[:, 0]) * random.uniform(0.6, 1.3)
    if style == "band":
        tune = notes[notes[:, 2] > np.percentile(notes[:, 2], 70)]
        kept = notes[notes[:, 2] > np.percentile(notes[:, 2], random.choice([0, 0, 30, 65]))]
        notes = np.vstack([kept, tune + np.array([0, 0, random.choice([-12, 0, 12])]), _riffs(song, random)])
    if style != "piano":
        notes = np.vstack([notes, _parts(chords, song.beat, style == "band", random)])
    notes[:, :2] += random.normal(0, random.choice([0, 0.005, 0.015]), (len(notes), 1))
    speed = np.exp(random.uniform(-0.55, 0.25))
    notes[:, :2] *= speed
    return Song(notes, Chords(chords.start * speed, chords.end * speed, chords.labels), song.beat * speed)


def _riffs(song: Song, random: np.random.Generator) -> np.ndarray:
    """Figures and held notes in the song's scale that run on whatever the chord, in half of its 16-beat phrases."""
    rows, pitches = [np.empty((0, 3))], song.notes[:, 2]
    for start in np.arange(0, song.chords.end[-1] - 16 * song.beat, 16 * song.beat):
        for _ in range(random.choice([0, 0, 1, 2])):
            step = random.choice([0.25, 0.5, 1, 8]) * song.beat
            times = start + np.arange(0, 16 * song.beat - 0.01, step)
            figure = random.choice(pitches[pitches >= np.median(pitches)], random.choice([1, 3, 4, 8]))
            rows.append(np.column_stack([times, times + step, np.resize(figure, len(times))]))
    return np.vstack(rows)


def _parts(chords: Chords, beat: float, is_band: bool, random: np.random.Generator) -> np.ndarray:
    """A bass and up to three chord parts, which change their patterns every twelve chords."""
    rows: list[tuple[float, float, int]] = []
    for at, (start, end, label) in enumerate(zip(chords.start, chords.end, chords.labels, strict=True)):
        if at % 12 == 0:
            count = random.integers(1, 4) if is_band else 1
            patterns = [_pattern(random) for _ in range(count + 1)]
            has_bass, colour = random.random() < (0.9 if is_band else 0.5), random.choice([0, 0.4, 0.8]) * is_band
        if not (harmony := parse_label(label)):
            continue
        bass = (harmony.root + _BASSES.get(label.partition("/")[2], 0)) % 12
        tones = [harmony.root + tone for tone in sorted(harmony.tones)] + [harmony.root + 2] * ("9" in label)
        if len(tones) == 3 and random.random() < colour:
            tones.append(harmony.root + random.choice([10, 10, 10, 2, 5] if 3 in harmony.tones else [2, 2, 11, 10, 9]))
        for part, (step, chance, legato, is_broken, bottom) in enumerate(patterns):
            times = np.arange(start, end - 0.05, step * beat)
            times = times[np.append(True, random.random(len(times)) < chance)[: len(times)]]
            voicing = sorted(bottom + (tone - bottom) % 12 for tone in tones)
            if not has_bass:
                voicing = sorted(48 + bass + (tone - bass) % 12 for tone in tones)
            for number, (time, following) in enumerate(zip(times, [*times[1:], end], strict=False)):
                if part:
                    pitches = [voicing[number % len(voicing)]] if is_broken and len(times) > 3 else voicing
                else:
                    strays = number and random.random() < 0.3
                    pitch = (
                        28 + (bass - 28) % 12 + (random.choice([12, 12, 7, 7, 7, -5, 2, -2, 5, -1]) if strays else 0)
                    )
                    pitches = [pitch] * has_bass
                rows += [(time, time + (following - time) * legato, pitch) for pitch in pitches]
    return np.array(rows).reshape(-1, 3)


def _pattern(random: np.random.Generator) -> tuple[float, float, float, bool, int]:
    """Beats between notes, the chance of each, the share of the gap it fills, whether it is broken, the register."""
    step = random.choice([0.25, 0.5, 0.5, 1, 2, 16, 16])
    legato = random.choice([0.9, 1, 1.02] if step > 1 else [0.4, 0.8, 1])
    return step, random.choice([0.5, 1]), legato, random.random() < 0.3, int(random.integers(48, 70))
