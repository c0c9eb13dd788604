"""Repetition and form: whether patterns return, without looping or wandering."""

from functools import partial

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.features import symbols, token_count, tokens
from earmark.chart.metrics.declare import chart_metric, typicality
from earmark.chart.patterns import Patterns, bits, colours, patterns, slots
from earmark.core.arrays import Array, distinct, expand_ranges, ngram_codes, run_starts
from earmark.core.errors import Undefined
from earmark.core.item import feature
from earmark.core.sample import Sample

_NOISE = 1e-9

bar_form = partial(chart_metric, "form", bounds=(0, 1), evidence="exploratory")


@chart_metric("form", bounds=(0, 1))
@feature
def repetition(chart: Chart) -> float:
    """Share of the 4-grams of tokens that repeat an earlier one."""
    symbols(chart, 4)
    grams = ngram_codes(tokens(chart), 4, token_count(chart.lanes))
    return 1 - len(distinct(grams)) / len(grams)


typicality(repetition, "form", catches="loop_collapse,bland_rewrite,bar_shuffle")


@chart_metric("form", bounds=(0, 1))
def self_similarity(chart: Chart) -> float:
    """The largest share of tokens that equal the one a fixed lag before, for lags of 12 to 32.

    It rises when a chart loops, so it is no target.
    """
    symbols(chart, 13)
    sequence = token_sequence(chart)
    lags = range(12, min(33, len(sequence)))
    return max(np.count_nonzero(sequence[lag:] == sequence[:-lag]) / (len(sequence) - lag) for lag in lags)


@bar_form(direction="higher")
def reciprocity(chart: Chart) -> float:
    """How often a two-bar phrase returns after a different one.

    It is the mean of S(i, i + 2) x (1 - S(i, i + 1)) over triples of phrases with notes. S is rhythm
    similarity, corrected for chance, times Cohen's kappa of the matched slots' colours.
    """
    phrases = patterns(chart, 2)
    first = (phrases.index[2:] - phrases.index[:-2] == 2).nonzero()[0]
    if len(phrases.index) < 4 or not len(first):
        raise Undefined("fewer than 4 two-bar phrases with notes, 3 of them in a row")
    a, b = np.concatenate([first, first]), np.concatenate([first + 1, first + 2])
    following, returning = (phrases.rhythm_similarity(a, b) * _colour_kappa(phrases, a, b)).reshape(2, -1)
    return (returning * (1 - following)).sum() / len(first)


@bar_form(direction="lower")
def stagnation_alienation(chart: Chart) -> float:
    """Share of the bars with notes that are stagnant or alienated."""
    stagnant, alienated = _bar_faults(chart)
    return np.count_nonzero(stagnant | alienated) / len(stagnant)


@bar_form()
def stagnation(chart: Chart) -> float:
    """Share of bars that are the fourth or later in a run of like bars, or whose colours only loop."""
    stagnant = _bar_faults(chart)[0]
    return np.count_nonzero(stagnant) / len(stagnant)


@bar_form()
def alienation(chart: Chart) -> float:
    """Share of bars that resemble no other within 32 bars."""
    alienated = _bar_faults(chart)[1]
    return np.count_nonzero(alienated) / len(alienated)


def token_sequence(chart: Chart) -> Array:
    symbols(chart, 4)
    return tokens(chart).astype(np.uint16 if chart.lanes else np.uint8)


@chart_metric("form", bounds=(0, 1), statistic=token_sequence, source="Zhu et al. 2018")
def self_bleu(charts: Sample) -> float:
    """Mean BLEU-4 of each chart's tokens against all the other charts. It rises with the size of the set."""
    if len(charts) < 2:
        raise Undefined("fewer than 2 charts")
    sequences = list(charts)
    lengths = np.array([len(sequence) for sequence in sequences])
    base = int(np.concatenate(sequences).max()) + 1
    precision = np.prod([_found_elsewhere(sequences, n, base) / (lengths - n + 1) for n in range(1, 5)], axis=0)
    ordered = np.concatenate([[-np.inf], np.sort(lengths), [np.inf]])
    place = ordered.searchsorted(lengths)
    shorter, longer = ordered[place - 1], ordered[place + 1]
    closest = np.where(lengths - shorter <= longer - lengths, shorter, longer)
    return (np.exp(np.minimum(1 - closest / lengths, 0)) * precision**0.25).mean()


def _found_elsewhere(sequences: list[Array], n: int, base: int) -> Array:
    """For each sequence, its n-grams, each counted at most as often as some other sequence has it."""
    codes = np.concatenate([ngram_codes(sequence, n, base) for sequence in sequences])
    if base**n * len(sequences) >= 2**63:  # Ranks leave room for the owner.
        codes = np.unique(codes, return_inverse=True)[1]
    owners = np.arange(len(sequences)).repeat([len(sequence) - n + 1 for sequence in sequences])
    pairs, counts = np.unique(codes * len(sequences) + owners, return_counts=True)
    grams, owners = np.divmod(pairs, len(sequences))
    order = np.lexsort((-counts, grams))
    counts, leads = counts[order], run_starts(grams)
    # Only the sequence with a gram's highest count is clipped: to the next highest.
    next_highest = np.where(np.append(leads[1:], True), 0, np.roll(counts, -1))
    return np.bincount(owners[order], np.where(leads, next_highest, counts), len(sequences))


def _colour_kappa(rows: Patterns, a: Array, b: Array) -> Array:
    """Floored at 0, and 0 where it is undefined. Disagreements are summed over the bits of a colour."""
    matched = rows.matched(a, b)
    ours, theirs = matched & rows.ka.take(a, axis=1), matched & rows.near_ka.take(b, axis=1)
    total, ka_a, ka_b = bits(matched), bits(ours), bits(theirs)
    by_chance = (ka_a * (total - ka_b) + ka_b * (total - ka_a)).sum(axis=0)
    disagreed = total * bits(ours ^ theirs).sum(axis=0)
    return np.maximum(by_chance - disagreed, 0) / np.maximum(by_chance, 1)


@feature
def _bar_faults(chart: Chart) -> tuple[Array, Array]:
    """For each bar with notes: whether it is stagnant, and whether it is alienated."""
    bars = patterns(chart, 1)
    count = len(bars.index)
    if count < 8:
        raise Undefined("fewer than 8 bars with notes")
    a, b = expand_ranges(np.arange(1, count + 1), bars.index.searchsorted(bars.index + 32, side="right"))
    common = bars.hit.take(a, axis=0) & bars.hit.take(b, axis=0)
    differing = np.bitwise_or.reduce(bars.ka.take(a, axis=1) ^ bars.ka.take(b, axis=1))
    same_colour = 1 - bits(common & differing) / np.maximum(bits(common), 1)
    # Similarity is at most the colours' agreement, which rules out most pairs cheaply.
    hopeful = (same_colour >= 0.75 - _NOISE).nonzero()[0]
    a, b = a[hopeful], b[hopeful]
    similarity = bars.rhythm_similarity(a, b) * same_colour[hopeful] + _NOISE

    alienated = np.ones(count, dtype=bool)
    alienated[a[similarity >= 0.75]] = alienated[b[similarity >= 0.75]] = False
    like_previous = np.zeros(count, dtype=bool)
    like_previous[b[(similarity >= 0.8) & (bars.index[b] - bars.index[a] == 1)]] = True
    stagnant = _only_loops(chart)
    stagnant[2:] |= like_previous[2:] & like_previous[1:-1] & like_previous[:-2]
    return stagnant, alienated


def _only_loops(chart: Chart) -> Array:
    """For each bar with notes: whether each hit ends 16 colours that repeat with a period of at most 4."""
    played = colours(chart)
    row = run_starts(slots(chart).bar_of_hit).cumsum() - 1
    looping = np.zeros(len(played[15:]), dtype=bool)
    for period in (3, 4):  # Periods of 1 and 2 are also periods of 4.
        changes = np.concatenate([[0], (played[period:] != played[:-period]).cumsum()])
        looping |= changes[16 - period :] == changes[: len(looping)]
    judged = np.bincount(row[15:], minlength=row[-1] + 1)
    return (judged > 0) & (np.bincount(row[15:], looping, row[-1] + 1) == judged)
