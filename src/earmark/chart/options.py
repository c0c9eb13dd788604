"""The options of charts, and the input that their metrics can ask for."""

import math
import os

from earmark.audio.options import TRACKER
from earmark.chart.courses import COURSES, standard_course
from earmark.core.errors import InputError, UsageError
from earmark.core.metric import Input
from earmark.core.option import Option, absolute_if_file


def _existing(path: str) -> str:
    if not os.path.exists(found := absolute_if_file(path)):  # noqa: PTH110  It never raises.
        raise UsageError(f"{path}: no such file or folder")
    return found


def parse_course(text: str) -> str:
    course = standard_course(text)
    if course not in COURSES and "-" not in course:
        raise InputError(f"the course {text!r} is not one of {', '.join(COURSES)}, or a name such as mania-hard")
    return course


def parse_stars(text: str) -> float:
    try:
        stars = float(text.rstrip("*★ ").replace(",", "."))
    except ValueError:
        stars = math.nan
    if not 0 <= stars < math.inf:
        raise InputError(f"the stars {text!r} are not a number from 0 up")
    return stars


COURSE = Option("course", None, "score only this course; it also names a chart that has none", settle=standard_course)
AUDIO = Option("audio", None, "the song, or a folder of songs named like the charts", settle=_existing, signed=False)
OPTIONS = (COURSE, AUDIO, TRACKER)

SONG = Input("song")
"""A `Song`, whose `clip` is its sound."""
SONG_IF_ANY = Input("song_if_any")
"""The `Song`, or None, for a metric that can do without."""
ASKED_STARS = Input("asked_stars", stand_in="ref")
"""The number in the manifest, or else the reference."""
