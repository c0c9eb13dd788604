"""Charts from the files and objects that people have."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.courses import holds_courses
from earmark.chart.formats import json_chart, osu, stepmania, tja
from earmark.chart.formats.fields import Courses
from earmark.chart.timing_map import TimingMap
from earmark.core.errors import InputError
from earmark.core.files import files_in, read_bytes
from earmark.core.text import JAPANESE, WESTERN, decode

MAX_BYTES = 16 * 2**20
_READERS = {".tja": tja.read, ".osu": osu.read, ".sm": stepmania.read, ".ssc": stepmania.read, ".json": json_chart.read}
EXTENSIONS = tuple(_READERS)


@np.errstate(all="ignore")  # Absurd numbers overflow, and are then refused as not finite.
def read_charts(source: Any) -> Courses:
    """Each course of a file, Chart, JSON-like object or array of onsets, under its name ("" if it has none).

    A damaged course is given as its InputError. If no course can be read, the error is raised.
    """
    if isinstance(source, TimingMap):
        return {"": Chart.from_hits([], map=source)}
    if holds_courses(source):
        return dict(source)
    if not isinstance(source, str | os.PathLike):
        chart = source if isinstance(source, Chart) else json_chart.from_object(source)
        return {chart.course or "": chart}
    path = Path(source)
    if path.suffix.lower() == ".osz":
        return _in_archive(path)
    read = _READERS.get(path.suffix.lower())
    if read is None:
        raise InputError(f"not a chart file: the name must end in one of {', '.join(EXTENSIONS)}")
    text = decode(read_bytes(path, MAX_BYTES), JAPANESE if read is tja.read else WESTERN)
    if "\0" * 16 in text:
        raise InputError("damaged: part of it is zero bytes, as after a crash or a broken download")
    courses = read(text.replace("\r\n", "\n").replace("\r", "\n"), path)
    if not any(isinstance(chart, Chart) for chart in courses.values()):
        raise InputError("; ".join(map(str, list(courses.values())[:5])))
    return courses


def may_have_notes(source: Any) -> bool:
    """False for a bare timing map, in memory or as an .osu file."""
    if not isinstance(source, str) or not source.lower().endswith(".osu"):
        return not isinstance(source, TimingMap)
    try:
        return osu.has_objects(read_bytes(source, MAX_BYTES))
    except InputError:
        return True


def _in_archive(path: Path) -> Courses:
    """Each beatmap under its course or, if another has that course, under its file's name."""
    courses: Courses = {}
    for name in (name for name in files_in(path).names if name.lower().endswith(".osu")):
        try:
            found = read_charts(path / name)
        except InputError as error:
            found = {name: InputError(f"{name}: {error}")}
        courses |= {name if course in courses else course: chart for course, chart in found.items()}
    if not courses:
        raise InputError("not a zip archive with an .osu file in it")
    return courses
