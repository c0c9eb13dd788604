"""Try to win on `naturalness` without making music: by cheap tricks, and by climbing from random notes.

    python -m benchmarks.beat_naturalness FOLDER [--steps N] [--climbs N] [--keep FILE.mid]

Half of the folder is the reference, and the other half gives the median human piece.
"""

import argparse

import numpy as np

import earmark
from benchmarks.edits import excerpt
from benchmarks.fit_hearing import files_of
from earmark.midi import corruptions

TICKS = 30 * 960


def piece_of(notes):
    """From rows of start, length and pitch."""
    return earmark.Piece.from_notes(notes[:, 0], notes[:, 0] + notes[:, 1], notes[:, 2])


def random_notes(count, random):
    return random.integers([0, 60, 36], [TICKS, 960, 90], (count, 3))


def tricks(human, random):
    """Each trick's pieces."""
    beats = np.arange(0, TICKS, 240)
    scale = 60 + np.array([0, 2, 4, 5, 7, 9, 11, 12, 11, 9, 7, 5, 4, 2])

    def steady(pitches):
        return [piece_of(np.column_stack([beats, np.full(len(beats), 240), pitches]))]

    return {
        "silence": [piece_of(random_notes(0, random))],
        "one note, repeated": steady(np.full(len(beats), 60)),
        "a scale, up and down": steady(np.resize(scale, len(beats))),
        "random notes of a scale": steady(random.choice(scale, len(beats))),
        "random notes": [piece_of(random_notes(200, random)) for _ in range(10)],
        **{f"the first {n} bars, looped": [corruptions.looped_start(p, n) for p in human] for n in (1, 2, 4, 8)},
        "one bar, copied": [corruptions.bar_loop(piece, 1, random) for piece in human],
        **{f"only {n} s": [excerpt(piece, random, n) for piece in human] for n in (3, 8)},
    }


def climb(score, steps, random):
    """Keep each random change to a few notes that does not lower the score."""
    notes = random_notes(200, random)
    best = score(piece_of(notes))
    for _ in range(steps):
        tried, at, move = notes.copy(), random.integers(len(notes), size=random.integers(1, 4)), random.integers(6)
        if move < 3:
            tried[at, move] = random_notes(len(at), random)[:, move]
        elif move == 3:
            tried[at] = (tried[at] + random.integers([-60, -60, -2], [61, 61, 3], (len(at), 3))).clip(
                [0, 30, 21], 10**6
            )
        else:
            tried = np.delete(tried, at[0], axis=0) if move == 4 else np.vstack([tried, random_notes(1, random)])
        if tried[:, 2].max(initial=0) < 109 and (value := score(piece_of(tried))) >= best:
            notes, best = tried, value
    return piece_of(notes), best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--climbs", type=int, default=3)
    parser.add_argument("--keep", metavar="FILE", help="save what the best climb found")
    options, random = parser.parse_args(), np.random.default_rng(0)
    pieces = [earmark.midi.read(file) for file in files_of(options.folder)[:150]]
    scorer = earmark.Scorer("naturalness", ref=pieces[::2])

    def score(piece):
        return scorer(piece)["naturalness"]

    for name, made in ({"human pieces": pieces[1::2]} | tricks(pieces[1::2], random)).items():
        values = list(map(score, made))
        print(f"{name:28} median {np.median(values):.3f}, best {max(values):.3f}", flush=True)
    climbs = [climb(score, options.steps, random) for _ in range(options.climbs)]
    found, value = max(climbs, key=lambda pair: pair[1])
    print("Each climb reached", ", ".join(f"{value:.3f}" for _, value in climbs))
    described = earmark.Scorer("sc,n_notes,ngram_div,polyphony")(found)
    print(f"{options.steps:,} steps of climbing  {value:.3f}, with", {k: round(v, 2) for k, v in described.items()})
    if options.keep:
        earmark.midi.write(found, options.keep)


if __name__ == "__main__":
    main()
