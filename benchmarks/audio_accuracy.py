"""The figures of docs/audio.md, docs/beats.md and docs/embeddings.md that are not timings.

`python -m benchmarks.audio_accuracy DIR [CHECK...]`, where DIR holds recordings at any depth. `trackers` scores those
that have a `.beats` file beside them, `loudness` needs the ffmpeg program, and `level` and `aesthetics` need torch.
"""

import io
import re
import subprocess
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

import earmark
from benchmarks.timing import files_in
from earmark.audio import Clip, flaws, read, track_beats
from earmark.audio.clip import opening
from earmark.audio.metrics.adherence import BEAT_TOLERANCE
from earmark.audio.metrics.level import loudness as loudness_of
from earmark.audio.recognising import SUFFIXES
from earmark.audio.references import read_reference
from earmark.core.arrays import event_f1

EXCERPT_SECONDS = (3, 5, 10)
LOOP_SECONDS = (0.5, 1, 2)


def excerpts(folder: Path, count: int | None = None) -> list[tuple[np.ndarray, int]]:
    """The first 10 s of so many recordings."""
    return [(opening(clip, 10), clip.rate) for clip in map(read, files_in(folder, SUFFIXES, count))]


def quieter(samples: np.ndarray, decibels: float) -> np.ndarray:
    return samples * 10 ** (-decibels / 20)


def trackers(folder: Path) -> Iterator[str]:
    files = [file for file in files_in(folder, SUFFIXES) if file.with_suffix(".beats").exists()]
    pairs = [(read(file), read_reference(file.with_suffix(".beats"))) for file in files]
    for tracker in ("madmom", "beatnet"):
        scores = []
        for clip, truth in pairs:
            times, places = track_beats(clip, tracker=tracker)
            levels = (times, truth.beats), (times[places == 1], truth.downbeats)
            scores.append([event_f1(*level, BEAT_TOLERANCE) for level in levels])
        yield "{}: beat F1 {:.3f}, downbeat F1 {:.3f}, on {} clips".format(
            tracker, *np.mean(scores, axis=0), len(files)
        )


def _versions(samples: np.ndarray, rate: int) -> Iterator[tuple[str, np.ndarray]]:
    """A recording in forms that have no flaw, and then 10 s of it in forms that have one."""
    yield "whole", samples
    yield "24 dB quieter", quieter(samples, 24)
    for size in (seconds * rate for seconds in EXCERPT_SECONDS):
        yield from (("excerpt", samples[at : at + size]) for at in range(0, len(samples) - size + 1, size))
    middle, length = samples[len(samples) // 3 :], 10 * rate
    for name, sound in (("3 s, padded to 10", middle[: 3 * rate]), ("0.5 s, padded to 10", middle[: rate // 2])):
        yield name, np.pad(sound, (0, length - len(sound)))
    for seconds in LOOP_SECONDS:
        yield "exact loop", np.resize(middle[: round(seconds * rate)], length)


def failures(folder: Path) -> Iterator[str]:
    tried, flagged = Counter(), Counter()
    for clip in map(read, files_in(folder, SUFFIXES)):
        for name, samples in _versions(clip.source, clip.rate):
            tried[name] += 1
            flagged[name] += flaws.flaw(Clip.from_samples(samples, clip.rate), None) is not None
    yield from (f"{name}: a flaw in {flagged[name]} of {count}" for name, count in tried.items())


def _ebur128(samples: np.ndarray, rate: int) -> float:
    soundfile.write(file := io.BytesIO(), samples, rate, "FLOAT", format="WAV")
    filters = "ebur128=metadata=1,ametadata=print:key=lavfi.r128.I"
    command = ["ffmpeg", "-i", "-", "-af", filters, "-f", "null", "-"]
    log = subprocess.run(command, input=file.getvalue(), capture_output=True, check=True).stderr
    return float(re.findall(rb"lavfi\.r128\.I=(\S+)", log)[-1])


def loudness(folder: Path) -> Iterator[str]:
    sounds = excerpts(folder, 12)
    for rate in (8000, 16_000, 44_100, 48_000, 96_000):
        versions = [soxr.resample(samples, own, rate) for samples, own in sounds]
        gaps = [_ebur128(samples, rate) - loudness_of(read((samples, rate))) for samples in versions]
        yield f"{rate:,} Hz: FFmpeg reads {min(gaps):+.2f} to {max(gaps):+.2f} LU, on {len(gaps)} clips"


def level(folder: Path) -> Iterator[str]:
    sounds = excerpts(folder, 6)
    changes = {
        "12 dB quieter": lambda samples: quieter(samples, 12),
        "24 dB quieter": lambda samples: quieter(samples, 24),
        "24 dB quieter, in 16 bits": lambda samples: np.rint(quieter(samples, 24) * 2**15).astype(np.int16),
    }
    for name, change in changes.items():
        changed = [(change(samples), rate) for samples, rate in sounds]
        for setting in ("peak", "raw"):
            report = earmark.evaluate(changed, sounds, only="fad_clap", level=setting, jobs=1)
            yield f"{name}, --level {setting}: fad_clap {report.sets['fad_clap']:.3f}, on {len(sounds)} clips"


def aesthetics(folder: Path) -> Iterator[str]:
    def ratings(samples: np.ndarray, rate: int, setting: str = "peak") -> np.ndarray:
        return np.array(list(earmark.Scorer("aesthetics", level=setting)((samples, rate)).values()))

    sounds = excerpts(folder, 3)
    for setting in ("peak", "raw"):
        moves = [
            ratings(quieter(samples, 24), rate, setting) - ratings(samples, rate, setting) for samples, rate in sounds
        ]
        yield f"24 dB quieter, --level {setting}: largest change {np.abs(moves).max():.3f}, on {len(sounds)} clips"
    rate = 16_000
    moments = np.arange(10 * rate)
    click = (moments == 5 * rate) * 0.9
    song, own = sounds[0]
    cases = {
        "one click in 10 s, --level raw": (click, rate, "raw"),
        "one click in 10 s": (click, rate),
        "a click every 1.9 s": ((moments % round(1.9 * rate) == rate // 2) * 0.9, rate),
        "a sine tone": (0.5 * np.sin(2 * np.pi * 440 * moments / rate), rate),
        "0.1 s of a song": (song[5 * own :][: own // 10], own),
    }
    for name, case in cases.items():
        yield "{}: enjoyment {:.1f}, usefulness {:.1f}, complexity {:.1f}, quality {:.1f}".format(name, *ratings(*case))


CHECKS = {check.__name__: check for check in (trackers, failures, loudness, level, aesthetics)}


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.audio_accuracy", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"any of {', '.join(CHECKS)} (default: all)")
    options = parser.parse_args()
    if strangers := set(options.checks) - set(CHECKS):
        parser.error(f"unknown check {min(strangers)!r}")
    for name in options.checks or CHECKS:
        for line in CHECKS[name](options.folder):
            print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
