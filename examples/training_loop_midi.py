"""Train a toy MIDI generator with `naturalness` as its reward, and log other metrics as it learns.

The generator has four parameters, and is trained by the cross-entropy method. Give it a folder of human MIDI
files as the reference, or run it with no arguments to use the demo's songs.
"""

import sys
from itertools import pairwise

import numpy as np

import earmark
from earmark.midi.demo import compose

BARS, SIXTEENTH = 16, 120
SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
PROGRESSIONS = [(0, 4, 5, 3), (0, 5, 3, 4), (5, 3, 0, 4), (1, 4, 0, 5)]
RHYTHMS = [(0, 4, 8, 12, 16), (0, 6, 8, 12, 16), (0, 2, 4, 8, 12, 16), (0, 3, 6, 8, 16)]


def generate(parameters: np.ndarray, random: np.random.Generator) -> earmark.Piece:
    """Chords under a tune, from its wrong notes, its timing scatter, its leaps and its loose chords."""
    wrong, scatter, leaps, loose = 1 / (1 + np.exp(-parameters))
    roots = random.choice(PROGRESSIONS, BARS // 4).ravel()
    notes, degree = [], 9
    for bar, root in enumerate(roots):
        chord = np.where(random.random(3) < loose, random.integers(0, 9, 3), root + np.array([0, 2, 4]))
        notes += [(16 * bar, 16, tone) for tone in chord] + [(16 * bar + step, 8, root - 7) for step in (0, 8)]
        for step, following in pairwise(RHYTHMS[random.integers(len(RHYTHMS))]):
            degree = np.clip(degree + random.choice([-1, 1]) * (1 + random.binomial(6, leaps)), 7, 17)
            notes.append((16 * bar + step, following - step, degree))
    start, length, degrees = np.array(notes).T
    pitch = 55 + 12 * (degrees // 7) + SCALE[degrees % 7] + (random.random(len(notes)) < wrong / 2)
    start = np.abs(SIXTEENTH * (start + random.normal(0, scatter, len(notes)))).round()
    return earmark.Piece.from_notes(start, start + SIXTEENTH * length, pitch)


def main(reference: str | list[earmark.Piece]) -> None:
    reward_scorer = earmark.Scorer("naturalness", ref=reference)
    profile_scorer = earmark.Scorer(["sc", "ngram_div", "polyphony"])
    random, mean, spread = np.random.default_rng(0), np.ones(4), np.ones(4)
    for step in range(19):
        candidates = random.normal(mean, spread, (24, 4))
        pieces = [generate(parameters, random) for parameters in candidates]
        rewards = np.array([values["naturalness"] or 0 for values in reward_scorer.batch(pieces)])
        best = candidates[rewards.argsort()[-6:]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.3
        if step % 3 == 0:
            shown = "  ".join(f"{name} {value:.2f}" for name, value in profile_scorer(generate(mean, random)).items())
            print(f"step {step:2}  reward {rewards.mean():5.2f}  {shown}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else [compose(seed) for seed in range(40)])
