"""The demo's songs through a small synthesiser, with a drum on each beat."""

import wave
from pathlib import Path

import numpy as np

from earmark.audio.clip import Clip
from earmark.midi.demo import compose, write_controls
from earmark.midi.timebase import seconds

SONGS = 4
RATE = 22_050


def render(seed: int, bars: int = 4, slips: float = 0.0) -> Clip:
    """The song of a seed, with a swell that `slips` moves out of step."""
    piece, random = compose(seed, bars, slips), np.random.default_rng(seed)
    starts, ends = ((seconds(piece, ticks) * RATE).astype(int) for ticks in (piece.start, piece.end))
    beats = (seconds(piece, np.arange(4 * bars + 1) * piece.resolution) * RATE).astype(int)
    time = np.arange(max(ends.max(), beats[-1])) / RATE
    sound = np.zeros(len(time))
    for start, end, pitch in zip(starts, ends, piece.pitch, strict=True):
        age = time[: end - start]
        sound[start:end] += (
            np.sin(2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * age) * np.exp(-3 * age) * (pitch - 30) / 400
        )
    age = time[: RATE // 8]
    for count, start in enumerate(beats[:-1]):
        drum = np.sin(2 * np.pi * 60 * age) if count % 4 == 0 else 0.2 * random.standard_normal(len(age))
        sound[start : start + len(age)] += 0.4 * drum * np.exp(-40 * age)
    swell = 0.6 + 0.4 * np.sin(2 * np.pi * time / time[-1] + seed + 6 * slips)
    return Clip.from_samples((sound * swell)[: beats[-1]], RATE)


def _save(clip: Clip, path: Path) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, clip.rate, clip.length, "NONE", ""))
        samples = np.rint(np.asarray(clip.source) * 2**31) // 2**16
        file.writeframes(samples.clip(-(2**15), 2**15 - 1).astype(np.int16).tobytes())


def write(folder: Path) -> str:
    for seed in range(SONGS):
        for name, slips in (("reference", 0.0), ("generated", 0.2), ("improved", 0.08)):
            _save(render(seed, slips=slips), folder / name / f"song{seed + 1:02}.wav")
    write_controls(folder, SONGS, 4)
    return f"{SONGS} synthesised songs, and imitations with wrong notes and a swell that is out of step."
