"""Whether one note follows another as it does in human charts of the course."""

import math
from functools import partial

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.cohorts import known_cohort, measured
from earmark.chart.embedding import big_share, switch_share
from earmark.chart.features import hit_types, interval_classes, symbols, tokens
from earmark.chart.metrics.declare import chart_metric, typicality
from earmark.chart.sequence_model import model_for, trigrams
from earmark.core.arrays import entropy
from earmark.core.calibration import Calibration
from earmark.core.item import feature


@chart_metric("sequence", direction="higher", bounds=(0, 1), evidence="confirmed", catches="type_shuffle")
def transition_familiarity(chart: Chart, *, calibration: Calibration) -> float:
    """exp(-`unseen_rate` / 0.08): 1 when human charts of the course have every run of three notes."""
    return math.exp(-_judged(chart, calibration)[1] / 0.08)


@chart_metric("sequence", bounds=(0, 1))
def unseen_rate(chart: Chart, *, calibration: Calibration) -> float:
    """Share of token trigrams that the calibration's charts of the course lack.

    A token is a hit's type, or its row of lanes, and the class of its interval, in beats, since the hit before.
    """
    return _judged(chart, calibration)[1]


@chart_metric("sequence", unit="nats", bounds=(0, None))
def lm_loss(chart: Chart, *, calibration: Calibration) -> float:
    """Mean negative log probability of the tokens under the course's trigram model. It falls when a chart is bland."""
    return _judged(chart, calibration)[0]


@chart_metric("sequence", bounds=(1, None))
def perplexity(chart: Chart, *, calibration: Calibration) -> float:
    """exp(`lm_loss`). It falls when a chart is bland, so it is no target."""
    return math.exp(_judged(chart, calibration)[0])


@chart_metric("sequence", bounds=(0, 1))
@feature
def color_switch_rate(chart: Chart) -> float:
    """Share of hits whose colour differs from the one before."""
    return switch_share(hit_types(chart, 2))


@chart_metric("sequence", bounds=(0, 1))
def big_note_rate(chart: Chart) -> float:
    """Share of hits that are big."""
    return big_share(hit_types(chart))


@chart_metric("sequence", unit="bits", bounds=(0, math.log2(17)))
@feature
def interval_entropy(chart: Chart) -> float:
    """Entropy of the classes of the intervals between hits."""
    symbols(chart, 2)
    return entropy(np.bincount(interval_classes(chart)[1:]))


for _raw in (color_switch_rate, big_note_rate, interval_entropy):
    typicality(_raw, "sequence")


@feature
def _judged(chart: Chart, calibration: Calibration) -> tuple[float, float]:
    measured(partial(symbols, least=3), chart, calibration)
    return model_for(calibration, known_cohort(chart), chart.lanes).judge(trigrams(tokens(chart), chart.lanes))
