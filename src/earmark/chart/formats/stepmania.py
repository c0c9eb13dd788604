"""StepMania's .sm and .ssc, as onsets."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.formats.fields import Courses, check_counts, located, song_beside
from earmark.chart.formats.stepmania_timing import TIMING_TAGS, Clock, Tag
from earmark.core.arrays import Array, distinct
from earmark.core.errors import InputError

MAX_CHARTS = 200
_COMMENT = re.compile(r"//.*")
# As in the game, a tag that lacks its semicolon ends where a line begins another.
_TAG = re.compile(r"#([^:;#\n]*+):((?:[^;\\\n]++|\\.|\n(?![^\S\n]*+#))*+)")
_FIELD_END = re.compile(r"(?<!\\):")
_ATTACHMENT = re.compile(r"\[[^][\n]*+\]|\{[^{}\n]*+\}")
_STEP = re.compile("[124Ll]")  # A tap, the head of a hold or roll, a lift.


def read(text: str, path: Path) -> Courses:
    text = _COMMENT.sub("", text)
    song, charts = _tags(text)
    music = song_beside(path, re.sub(r"\\([:;#\\])", r"\1", _value(song, "MUSIC")))
    courses: Courses = {}
    seen: Counter[str] = Counter()
    clocks: dict[bool, Clock] = {}
    for chart in charts:
        words = f"{_value(chart, 'STEPSTYPE') or 'steps'} {_value(chart, 'DIFFICULTY') or 'edit'}"
        name = "-".join(words[:100].lower().split())
        seen[name] += 1
        if seen[name] > 1:
            name += f" ({seen[name]})"
        try:
            if "NOTES" not in chart:
                raise InputError("no notes: expected #NOTES with six fields, or one after #NOTEDATA")
            # A chart with tempos of its own takes no stops or warps from the song.
            own = {tag: chart[tag] for tag in TIMING_TAGS if _value(chart, tag)}
            inherited = {tag: song[tag] for tag in (["OFFSET"] if "BPMS" in own else TIMING_TAGS) if tag in song}
            if own or False not in clocks:
                clocks[bool(own)] = Clock(inherited | own)
            clock = clocks[bool(own)]
            beats, length = _steps(chart["NOTES"].value)
            times = distinct(clock.playable_times(beats).round(9))
            courses[name] = Chart.from_hits(times, course=name, map=clock.map(length), song=music)
        except InputError as error:
            courses[name] = located(error, text, min(tag.position for tag in chart.values()), name)
    return courses


def _value(tags: dict[str, Tag], name: str) -> str:
    return tags[name].value.strip() if name in tags else ""


def _tags(text: str) -> tuple[dict[str, Tag], list[dict[str, Tag]]]:
    """The song's tags, and each chart's."""
    check_counts(changes=text.count("#"))
    song: dict[str, Tag] = {}
    charts: list[dict[str, Tag]] = []
    current = song
    for match in _TAG.finditer(text):
        name, tag = match[1].strip().upper(), Tag(match[2], match.start(2))
        name = {"NOTES2": "NOTES", "FREEZES": "STOPS"}.get(name, name)
        if name == "NOTEDATA":
            current = {name: tag}
            charts.append(current)
        elif name == "NOTES" and current is song:
            fields = zip(("STEPSTYPE", "", "DIFFICULTY", "", "", "NOTES"), _FIELD_END.split(tag.value, 6), strict=False)
            charts.append({key: Tag(value, tag.position) for key, value in fields})
        else:
            current[name] = tag
    if not charts:
        raise InputError("no #NOTES tag, so no chart")
    if len(charts) > MAX_CHARTS:
        raise InputError(f"too many charts: {len(charts):,}, and the limit is {MAX_CHARTS}")
    return song, charts


def _steps(notes: str) -> tuple[Array, int]:
    """The beats of the rows that hold a step, and the chart's length in beats."""
    check_counts(bars=notes.count(",") + notes.count("&") + 1)
    beats: list[float] = []
    length = 0
    for player in _ATTACHMENT.sub("", notes).split("&"):
        for bar, measure in enumerate(player.split(",")):
            rows = measure.split()
            steps = [row for row, columns in enumerate(rows) if _STEP.search(columns)]
            check_counts(hits=len(beats) + len(steps))
            beats.extend(4 * bar + 4 * row / len(rows) for row in steps)
            length = max(length, 4 * bar + 4)
    return np.array(beats), length
