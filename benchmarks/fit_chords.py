"""Train the learnt chord recogniser: `python -m benchmarks.fit_chords DIR`, where DIR is POP909-CL. It needs torch.

Only every second song is used, from the first, so that `benchmarks.controls` can report on the rest.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from benchmarks.arrangements import Song, varied
from earmark.controls.chords import Chords, read_chords
from earmark.controls.harte import NO_CHORD, parse_label
from earmark.midi import read
from earmark.midi.audible import tones
from earmark.midi.chords import networks
from earmark.midi.chords.frames import Frames, change_features, frames_of
from earmark.midi.chords.learnt import segments_of

STYLES = ("piano", "piano", "band", "band", "band", "band", "exercise")
Weights = dict[str, torch.Tensor]


def songs(folder: Path, random: np.random.Generator) -> Iterator[Song]:
    for file in sorted((folder / "score").glob("*.mid"))[::2]:
        piece, chords = read(file), read_chords(folder / "labels" / f"{file.stem}.lab")
        song = Song(np.column_stack(tones(piece)[:3]), chords, piece.tempos[0][1] / 1e6)
        yield song
        yield from (varied(song, style, random) for style in STYLES)


def allowed(label: str) -> np.ndarray:
    """The states that count as right. A chord without a third may be major or minor."""
    states = np.zeros(NO_CHORD + 1, dtype=bool)
    if harmony := parse_label(label):
        states[2 * harmony.root : 2 * harmony.root + 2] = 3 not in harmony.tones, 4 not in harmony.tones
    else:
        states[NO_CHORD] = True
    return states


def chord_of_frames(frames: Frames, chords: Chords) -> np.ndarray:
    """A frame has the chord that holds most of it."""
    return (chords.start.searchsorted((frames.edges[:-1] + frames.stop) / 2) - 1).clip(0)


def layers(**shapes: tuple[int, int]) -> Weights:
    made = {name: torch.randn(shape) / shape[0] ** 0.5 for name, shape in shapes.items()}
    return made | {f"{name}_bias": torch.zeros(shape[1]) for name, shape in shapes.items()}


def fitted(learnt: Weights, loss: Callable[[], torch.Tensor], steps: int) -> dict[str, np.ndarray]:
    optimiser = torch.optim.AdamW([value.requires_grad_() for value in learnt.values()], weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
    return {name: value.detach().numpy().astype(np.float16) for name, value in learnt.items()}


def fit_changes(examples: list[tuple[Frames, Chords]], random: np.random.Generator) -> dict[str, np.ndarray]:
    features = torch.tensor(np.vstack([change_features(frames) for frames, _ in examples]))
    labels = [np.array(chords.labels)[chord_of_frames(frames, chords)] for frames, chords in examples]
    changes = torch.tensor(np.concatenate([np.append(True, row[1:] != row[:-1]) for row in labels])).float()
    learnt = layers(frame=(features.shape[1], 24), context=(24 * (2 * networks.REACH + 1), 48), change=(48, 1))

    def loss() -> torch.Tensor:
        rows = (random.integers(len(features) - 64, size=(12, 1)) + np.arange(64)).ravel()
        odds = networks.change_odds(features[rows], learnt)
        inside = np.abs(np.arange(len(rows)) % 64 - 31.5) < 32 - networks.REACH
        return torch.nn.functional.binary_cross_entropy_with_logits(odds[inside], changes[rows][inside])

    return fitted(learnt, loss, 4000)


def fit_triads(
    examples: list[tuple[Frames, Chords]], changes: dict[str, np.ndarray], random: np.random.Generator
) -> dict[str, np.ndarray]:
    rows = []
    for frames, chords in examples:
        cuts, _, channels, numbers = segments_of(frames, changes)
        right = np.array([allowed(label) for label in chords.labels])[chord_of_frames(frames, chords)]
        lengths = np.minimum(np.diff(frames.edges), 2)
        time = np.add.reduceat(right * lengths[:, None], cuts[:-1])
        rows.append((channels, numbers, time == time.max(axis=1, keepdims=True), time.max(axis=1).clip(max=2)))
    channels, numbers, right, time = (torch.tensor(np.concatenate(column)) for column in zip(*rows, strict=True))
    learnt = layers(classes=(12 * channels.shape[1], 48), hidden=(48, 32), triads=(32, 3))
    learnt["numbers"] = torch.zeros(numbers.shape[1], 48)

    def loss() -> torch.Tensor:
        batch = random.integers(len(channels), size=128)
        kept = torch.rand(len(batch), channels.shape[1], 1) > 0.1
        triads, none = networks.triad_scores(channels[batch] * kept / 0.9, numbers[batch], learnt)
        chances = torch.column_stack([triads, none]).log_softmax(1)
        return -(chances.masked_fill(~right[batch], -1e9).logsumexp(1) * time[batch]).mean()

    return fitted(learnt, loss, 4000)


def main(folder: Path) -> None:
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    examples = [(frames_of(song.tones()), song.chords) for song in songs(folder, random)]
    changes = fit_changes(examples, random)
    np.savez_compressed(networks.WEIGHTS, **changes, **fit_triads(examples, changes, random))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
