"""Charts as the runner sees them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import earmark.chart.metrics  # noqa: F401
from earmark.chart import fitting
from earmark.chart.chart import Chart, Context
from earmark.chart.courses import course_named, split_course
from earmark.chart.formats import read_charts
from earmark.core.kind import Kind, Parts, Surroundings
from earmark.core.settings import Settings


def _names_course_loosely(path: Any) -> bool:
    """An osu! difficulty's name is free text, so `--course` and the reference come before it."""
    return isinstance(path, str) and path.lower().endswith(".osu")


def _read(source: Any, settings: Settings) -> Parts:
    charts, course = read_charts(source), settings.course
    if course is None:
        return charts
    unnamed = charts.get("", next(iter(charts.values())) if _names_course_loosely(source) else None)
    chosen = charts.get(course, unnamed)
    if chosen is None:
        return {}
    return {course: replace(chosen, course=course) if isinstance(chosen, Chart) else chosen}


def _attach(chart: Chart, surroundings: Surroundings, settings: Settings) -> Chart:
    ref = surroundings.ref
    if isinstance(ref, Chart):
        if chart.course is None or (_names_course_loosely(surroundings.path) and not settings.course):
            chart = replace(chart, course=ref.course or chart.course)
        return chart.against(ref)
    if chart.context.map is None:
        return replace(chart, context=Context(no_map=f"no timing map: {ref}"))
    return chart


def _settle(settings: Settings) -> Settings:
    course = settings.course and str(settings.course).lower()
    return replace(settings, course=course and (course if "-" in course else course_named(course) or course))


KIND = Kind(
    name="chart",
    read=_read,
    read_reference=lambda source, settings: read_charts(source),
    seconds=0.015,
    settle=_settle,
    attach=_attach,
    always_reads_reference=True,
    song_of=lambda stem: split_course(stem)[0],
    calibration=Path(__file__).with_name("opentaiko.json"),
    fit=fitting.fit,
    fit_statistics=fitting.STATISTICS,
)
