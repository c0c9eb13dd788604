"""Which human charts of a calibration a chart is held against."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from earmark.chart import games
from earmark.chart.chart import TAIKO, Chart
from earmark.chart.features import known_course
from earmark.core.calibration import Band, Calibration
from earmark.core.errors import Inapplicable, Undefined

Value = TypeVar("Value")


def placed(chart: Chart, ref: object, path: str | None) -> Chart:
    """A chart with lanes, with its game filled in and its cohort fixed, so that no corruption changes that."""
    ref = ref if isinstance(ref, Chart) and ref.lanes else None
    if path is None or path.lower().endswith(".json") or not len(chart.times):
        chart = _with_game(chart, ref)
    if not chart.lanes:
        return chart
    is_peer = ref is not None and len(ref.times) and (ref.game, ref.lanes) == (chart.game, chart.lanes)
    return replace(chart, context=replace(chart.context, cohort=_cohort(chart, ref if ref and is_peer else chart)))


def _with_game(chart: Chart, ref: Chart | None) -> Chart:
    """JSON need not state its game or its unused lanes, and a chart without notes shows neither."""
    if len(chart.times) and not chart.lanes:
        return chart
    stated = chart.game if chart.game not in (games.MANIA, TAIKO) else None
    game = stated or games.game_and_grade(chart.course)[0]
    if game in games.STYLES:
        return replace(chart, types=None, game=game, lanes=max(chart.lanes, games.STYLES[game]))
    if ref is not None and stated in (None, ref.game) and chart.lanes <= ref.lanes:
        return replace(chart, types=None, game=ref.game, lanes=ref.lanes)
    return chart


def cohort(chart: Chart) -> str | None:
    """The chart's course or, where that has a free name, its game and class of density."""
    return chart.context.cohort or (_cohort(chart, chart) if chart.lanes else chart.course)


def _cohort(chart: Chart, measure: Chart) -> str:
    """`measure` gives the density: the reference if there is one, so that a generator cannot choose its peers."""
    grade = games.game_and_grade(chart.course)[1]
    if grade is None or chart.game in (games.MANIA, None):
        notes = len(measure.times) if measure.table is None else np.count_nonzero(measure.table.is_hit)
        rate = notes / max(float(np.ptp(measure.times)), 1) if len(measure.times) else 0
        grade = [name for name, least in games.DENSITIES.items() if round(rate, 6) >= least][-1]
    return f"{games.full_name(chart.game, chart.lanes)}-{grade}"


def known_cohort(chart: Chart) -> str:
    return cohort(chart) or known_course(chart)


def measured(measure: Callable[[Chart], Value], chart: Chart, calibration: Calibration) -> Value:
    """What is to be held against a calibration. Being for another game comes before any other reason for a null."""
    try:
        value = measure(chart)
    except Undefined as reason:
        if not isinstance(reason, Inapplicable):
            _check_game(chart, calibration)
        raise
    _check_game(chart, calibration)
    return value


def in_band(raw: Callable[[Chart], float], chart: Chart, calibration: Calibration) -> tuple[float, Band]:
    """A raw metric's value, and its band."""
    return measured(raw, chart, calibration), calibration.band(known_cohort(chart), raw.__name__)


def _check_game(chart: Chart, calibration: Calibration) -> None:
    if not chart.lanes and (chart.types is None or chart.course in calibration.counts):
        return
    game = games.full_name(chart.game, chart.lanes) if chart.lanes else TAIKO
    if game not in (known := games.games_of(calibration.counts)):
        story = f"calibration is for {' and '.join(calibration.made_for or known)}, and this chart is {game}"
        if calibration.is_built_in:
            raise Inapplicable(f"the built-in {story}; `earmark calibrate` makes another")
        raise Undefined(f"the {story}")
