"""How often the copy check finds a planted copy, and how often it flags human work.

    python -m benchmarks.copying midi FOLDER [--trials N] [--seed N]
    python -m benchmarks.copying charts FOLDER
    python -m benchmarks.copying disputes ORIGINALS ACCUSED [--among FOLDER]
    python -m benchmarks.copying scale FOLDER [--items N]

Songs are split at random, two thirds for training. A trial takes 32 beats from a training item and puts them in an
unflagged held-out one. It is found if the item is flagged with that song as its source.
"""

import argparse
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import numpy as np

import earmark
from benchmarks.fit_hearing import files_of
from earmark.chart import copying as chart_copying
from earmark.chart.features import tempo
from earmark.core.sample import Sample, Shelf
from earmark.midi import copying as midi_copying
from earmark.midi.piece import DRUMS

BEATS = 32


def index_of(copying, items, song=str):
    shelf = Shelf()
    entries = [(name, song(name), shelf.put(copying.fingerprint(item))) for name, item in items]
    return copying.COPYING.index.of(Sample.of(entries, shelf))


def usable(copying, items):
    kept = {}
    for name, item in items:
        with suppress(earmark.Undefined):
            copying.fingerprint(item)
            kept[name] = item
    return kept


def pieces_in(folder):
    return usable(midi_copying, ((file, earmark.midi.read(file)) for file in files_of(folder)))


def split(items, random, song=str):
    songs = random.permutation(sorted({song(name) for name in items})).tolist()
    training = set(songs[: 2 * len(songs) // 3])
    return ({name: item for name, item in items.items() if (song(name) in training) == side} for side in (True, False))


def rows_of(piece):
    """Start and length in quarter notes, pitch and track, for each pitched note."""
    start, length = piece.start / piece.resolution, (piece.end - piece.start) / piece.resolution
    return np.column_stack([start, length, piece.pitch, piece.track])[piece.program != DRUMS]


def piece_of(rows, random):
    """At another resolution and tempo."""
    resolution = int(random.choice([96, 220, 384]))
    start, end = (np.rint(resolution * quarters) for quarters in (rows[:, 0], rows[:, 0] + rows[:, 1]))
    tempos = [(0, 60e6 / random.uniform(70, 160))]
    return earmark.Piece.from_notes(
        start, end, rows[:, 2].clip(0, 127), track=rows[:, 3], resolution=resolution, tempos=tempos
    )


def passage(rows, random):
    """32 beats from a random note, transposed."""
    begin = random.choice(rows[rows[:, 0] <= max(rows[-1, 0] - BEATS, rows[0, 0]), 0])
    return rows[(rows[:, 0] >= begin) & (rows[:, 0] < begin + BEATS)] + [-begin, 0, random.integers(-5, 7), 0]


def inserted(host, copy, random):
    at = np.floor(random.uniform(host[0, 0], host[-1, 0]))
    return np.vstack([host + np.outer(host[:, 0] >= at, [BEATS, 0, 0, 0]), np.add(copy, [at, 0, 0, 0])])


def changed(rows, random):
    """A tenth of the notes get another pitch, are split in two, or are dropped."""
    rows, how = rows.copy(), np.where(random.random(len(rows)) < 0.1, random.integers(1, 5, len(rows)), 0)
    rows[how >= 3, 2] += random.choice([-4, -3, -2, -1, 1, 2, 3, 4], np.count_nonzero(how >= 3))
    rows[how == 1, 1] /= 2
    return np.vstack([rows[how != 2], rows[how == 1] + np.outer(rows[how == 1, 1], [1, 0, 0, 0])])


def melody_track(piece):
    return next((at for at, name in enumerate(piece.track_names) if "melo" in name.lower()), None)


def over_accompaniment(host, source, random):
    """The source's melody in place of 32 beats of the host's."""
    ours, theirs = rows_of(host), rows_of(source)
    melody = passage(theirs[theirs[:, 3] == melody_track(source)], random)
    at, melody[:, 3] = np.floor(random.uniform(ours[0, 0], max(ours[-1, 0] - BEATS, ours[0, 0]))), melody_track(host)
    replaced = (ours[:, 3] == melody_track(host)) & (ours[:, 0] >= at - 1) & (ours[:, 0] < at + BEATS)
    return np.vstack([ours[~replaced], np.add(melody, [at, 0, 0, 0])])


def exact(host, source, random):
    return inserted(rows_of(host), passage(rows_of(source), random), random)


def a_tenth_changed(host, source, random):
    return inserted(rows_of(host), changed(passage(rows_of(source), random), random), random)


DISGUISES = {"exact": exact, "a tenth of the notes changed": a_tenth_changed}
OF_MELODIES = {
    "melody over another accompaniment": over_accompaniment,
    "that, with a tenth changed": lambda *arguments: changed(over_accompaniment(*arguments), arguments[-1]),
    "that, unchanged but in one track": lambda *arguments: over_accompaniment(*arguments) * [1, 1, 1, 0],
}


def midi_rates(pieces, trials, random):
    """The held-out items that are flagged, all of them, the threshold, and the share of each disguise that is found."""
    train, held_out = split(pieces, random)
    index = index_of(midi_copying, train.items())
    hosts = [piece for piece in held_out.values() if not index.find(midi_copying.fingerprint(piece))["flagged"]]
    has_melodies = all(melody_track(piece) is not None for piece in pieces.values())
    rates = {}
    for name, disguise in (DISGUISES | (OF_MELODIES if has_melodies else {})).items():
        found = 0
        for source in random.choice(list(train), trials):
            rows = disguise(hosts[random.integers(len(hosts))], train[source], random)
            copy = index.find(midi_copying.fingerprint(piece_of(rows, random)))
            found += copy["flagged"] and copy["source"] == source
        rates[name] = found / trials
    return len(held_out) - len(hosts), len(held_out), index.threshold, rates


def midi(options):
    random = np.random.default_rng(options.seed)
    flagged, held_out, threshold, rates = midi_rates(pieces_in(options.folder), options.trials, random)
    print(f"threshold {threshold}; {flagged} of {held_out} held-out items flagged")
    print(*(f"{name}: {rate:.1%}" for name, rate in rates.items()), sep="\n")


def charts(options):
    def song(name):
        return name.rpartition(":")[0]

    def in_beats(chart):
        return np.column_stack([(chart.times - chart.times[0]) * tempo(chart) / 60, chart.types])

    files, random = sorted(Path(options.folder).rglob("*.tja")), np.random.default_rng(options.seed)
    courses = ((f"{file}:{name}", chart) for file in files for name, chart in earmark.chart.read_charts(file).items())
    items = usable(chart_copying, ((name, chart) for name, chart in courses if isinstance(chart, earmark.Chart)))
    train, held_out = split(items, random, song)
    index = index_of(chart_copying, train.items(), song)
    hosts = [chart for chart in held_out.values() if not index.find(chart_copying.fingerprint(chart))["flagged"]]
    print(f"threshold {index.threshold}; {len(held_out) - len(hosts)} of {len(held_out)} held-out items flagged")
    outcomes = defaultdict(list)
    for source in random.choice(list(train), options.trials):
        alike = [chart for chart in hosts if chart.course == train[source].course] or hosts
        ours, theirs = in_beats(alike[random.integers(len(alike))]), in_beats(train[source])
        at, begin = np.floor(random.uniform(0, ours[-1, 0])), random.uniform(0, max(theirs[-1, 0] - BEATS, 0))
        taken = theirs[(theirs[:, 0] >= begin) & (theirs[:, 0] < begin + BEATS)] + [at - np.floor(begin), 0]
        rows, bpm = np.vstack([ours + np.outer(ours[:, 0] >= at, [BEATS + 1, 0]), taken]), random.uniform(120, 200)
        copy = index.find(
            chart_copying.fingerprint(earmark.Chart.from_hits(rows[:, 0] * 60 / bpm, rows[:, 1], bpm=bpm))
        )
        outcomes[train[source].course].append(
            [copy["flagged"] and song(copy["source"]) == song(source), "too_sparse" in copy]
        )
    for course, rows in outcomes.items():
        found, sparse = np.mean(rows, axis=0)
        print(f"{course}: {found:.0%} of {len(rows)} found, and {sparse:.0%} called too sparse to judge")


def named_sources(originals, accused, others=()):
    """For each accused piece: whether the original of its name is the nearest source, and whether it is flagged."""
    index = index_of(midi_copying, [*originals.items(), *others])
    found = {Path(name).name: index.find(midi_copying.fingerprint(piece)) for name, piece in accused.items()}
    return np.array(
        [[c["source"] in originals and Path(c["source"]).name == name, c["flagged"]] for name, c in found.items()]
    )


def disputes(options):
    others = pieces_in(options.among).items() if options.among else ()
    right, flagged = named_sources(pieces_in(options.originals), pieces_in(options.accused), others).T
    print(f"the right source for {right.sum()} of {len(right)}; {flagged.sum()} flagged")


def scale(options):
    """The training set is made of the folder's pieces, each time with their pitch classes exchanged in another way."""
    pieces, random = list(pieces_in(options.folder).values()), np.random.default_rng(0)
    queries, sources = pieces[:100], pieces[100:]

    def relabelled(at):
        rows = rows_of(sources[at % len(sources)])
        rows[:, 2] += random.integers(-2, 3, 128)[rows[:, 2].astype(int)]
        return f"{at:06}", piece_of(rows, random)

    index = index_of(midi_copying, map(relabelled, range(options.items)))
    size = sum(getattr(getattr(index, entry.name), "nbytes", 0) for entry in fields(index))
    began = time.process_time()
    flagged = sum(index.find(midi_copying.fingerprint(piece))["flagged"] for piece in queries)
    each = (time.process_time() - began) / len(queries)
    print(f"{options.items:,} items in {size / 1e6:.0f} MB; {1e3 * each:.1f} ms an item; {flagged} flagged")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for run in (midi, charts, scale):
        command = commands.add_parser(run.__name__)
        command.set_defaults(run=run)
        command.add_argument("folder", help="a folder or a glob pattern")
        command.add_argument("--trials", type=int, default=300)
        command.add_argument("--seed", type=int, default=0)
        command.add_argument("--items", type=int, default=10_000)
    command = commands.add_parser("disputes")
    command.set_defaults(run=disputes)
    command.add_argument("originals")
    command.add_argument("accused")
    command.add_argument("--among", metavar="FOLDER", help="further training pieces")
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
