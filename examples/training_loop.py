"""Train a toy chart generator with audited metrics as its reward, and log its profile as it learns.

The generator has three parameters, and is trained by the cross-entropy method. Run it with no arguments.
"""

import numpy as np

import earmark

BPM, BARS = 150, 32
SONG = earmark.TimingMap.from_bars([(bar * 240 / BPM, 4, 4) for bar in range(BARS)])

# The audit found no fault that improves these, so they can be maximised.
TARGETS = ["on_grid", "note_rate_typicality", "repetition_typicality"]
# Constraints are 1 within human limits. They only ever take reward away.
CONSTRAINTS = ["overload", "density_spike"]

reward_scorer = earmark.Scorer(TARGETS + CONSTRAINTS)
profile_scorer = earmark.Scorer(["on_grid", "note_rate", "repetition", "perplexity", "overload"])


def generate(parameters: np.ndarray, random: np.random.Generator) -> earmark.Chart:
    """A chart from its share of filled sixteenths, its timing scatter and its number of different bars."""
    fill, scatter, variety = 1 / (1 + np.exp(-parameters))
    motifs = random.integers(1, 3, (1 + int(BARS * variety), 16)) * (
        random.random((1 + int(BARS * variety), 16)) < fill
    )
    marks = random.choice(motifs, BARS).ravel()
    times = marks.nonzero()[0] * 15 / BPM
    return earmark.Chart.from_hits(
        times + random.normal(0, 0.03 * scatter, len(times)), marks[marks > 0] - 1, course="hard"
    )


def reward(values: earmark.Values) -> float:
    """An undefined value or an outright failure earns the least, so that silence and loops do not pay."""
    if values.flaw or None in values.values():
        return -1.0
    return float(np.mean([values[name] for name in TARGETS]) - sum(1 - values[name] for name in CONSTRAINTS))


def main() -> None:
    random = np.random.default_rng(0)
    mean, spread = np.array([1.5, 1.0, 1.0]), np.ones(3)
    for step in range(16):
        candidates = random.normal(mean, spread, (32, 3))
        charts = [generate(parameters, random) for parameters in candidates]
        rewards = np.array([reward(values) for values in reward_scorer.batch(charts, [SONG] * len(charts))])
        best = candidates[rewards.argsort()[-8:]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.2
        if step % 3 == 0:
            profile = profile_scorer(generate(mean, random), SONG)
            shown = "  ".join(f"{name} {value:.2f}" for name, value in profile.items() if value is not None)
            print(f"step {step:2}  reward {rewards.mean():5.2f}  {shown}")


if __name__ == "__main__":
    main()
