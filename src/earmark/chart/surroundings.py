"""What a chart takes from its file's name, its reference and its song."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from earmark.chart.chart import TAIKO, Chart, Context
from earmark.chart.courses import COURSES, split_course
from earmark.chart.options import ASKED_STARS, SONG
from earmark.chart.play.rating import course_of, star_rating
from earmark.chart.song import Song, estimated_map, find_song
from earmark.core.errors import Inapplicable, InputError, Unavailable, Undefined
from earmark.core.kind import Parts, Surroundings
from earmark.core.option import Settings

_NO_GUESS = "nothing names its course, and a guess might give it the id of another in its file"


def choose(charts: Parts, path: str | None, alone: bool, course: str | None) -> Parts:
    """`--course` picks from charts that have one, and names a chart that has none or is the only one."""
    only = next(iter(charts.values()))
    named = split_course(Path(path).stem)[1] if path else None
    if named and isinstance(only, Chart) and list(charts) == [""]:
        charts = {named: replace(only, course=named)}
    if course is None:
        if len(charts) > 1 and isinstance(nameless := charts.get(""), Chart):
            return {**charts, "": replace(nameless, context=Context(guess=_NO_GUESS))}
        return charts
    chosen = charts.get(course, only if alone and len(charts) == 1 else charts.get(""))
    if chosen is None:
        return {}
    return {course: replace(chosen, course=course) if isinstance(chosen, Chart) else chosen}


def counterpart(chart: Chart, theirs: Parts) -> str | None:
    """A bare timing map serves any course. A taiko chart that names none takes the one nearest to that of its stars."""
    refs = {course: ref for course, ref in theirs.items() if isinstance(ref, Chart)}
    if bare := [course for course, ref in refs.items() if not len(ref.times)]:
        return min(bare)
    known = [course for course in COURSES if course in refs]
    if chart.course is not None or chart.game != TAIKO or not known:
        return None
    try:
        own = COURSES.index(course_of(star_rating(chart)))
    except Undefined:
        return None
    return min(known, key=lambda course: abs(COURSES.index(course) - own))


def attach(chart: Chart, surroundings: Surroundings, settings: Settings) -> Chart:
    ref, path = surroundings.partners["ref"], _song_path(chart, surroundings, settings)
    context = chart.context
    if isinstance(ref, Chart):
        context = context.against(ref)
    elif context.map is None:
        context = Context(no_map=f"no timing map: {ref}", guess=context.guess)
    if path is not None or context.song is not None:
        context = replace(context, song=None if path is None else Song(path))
    if context.map is None and settings.audio and context.song:
        surroundings.provenance.relies_on(context.song.path)
        try:
            context = replace(context, map=estimated_map(context.song.clip, settings.tracker))
        except (Undefined, InputError) as reason:
            surroundings.provenance.lasting &= not isinstance(reason, Unavailable)
            context = replace(context, no_map=str(reason))
    return _with_course(replace(chart, context=context), surroundings, settings)


def _with_course(chart: Chart, surroundings: Surroundings, settings: Settings) -> Chart:
    """The course is the manifest's; or else the one that the chart names, its reference's, or that of its stars."""
    ref = chart.context.ref
    if isinstance(surroundings.details.get("course"), str):  # `regroup` has set it.
        return chart
    # An empty list of hits is read as taiko, but it is for whichever game was asked for.
    if chart.game != TAIKO or (ref is not None and ref.lanes and not len(chart.times)):
        # Such an osu! difficulty's name is free text, so the reference's course comes before it.
        is_free = not settings.course and (surroundings.path or "").lower().endswith(".osu")
        return replace(chart, course=ref.course) if ref and ref.course and (is_free or not chart.course) else chart
    if chart.course is not None or chart.context.guess:
        return chart
    if ref is not None and ref.game in (TAIKO, None) and ref.course and not _is_shared_map(ref, surroundings):
        guess = "nothing names its course, so it takes its reference's" if chart.osu_offset_ms is not None else ""
        return replace(chart, course=ref.course, context=replace(chart.context, guess=guess))
    try:
        course = course_of(star_rating(chart))
    except Undefined:
        return chart
    guess = f"nothing names its course, so it is taken for {course} by its stars"
    return replace(chart, course=course, context=replace(chart.context, guess=guess))


def _is_shared_map(ref: Chart, surroundings: Surroundings) -> bool:
    """Whether the reference only times the song, and the chart is named as another of its difficulties."""
    ours, theirs = (Path(path or "").stem for path in (surroundings.path, surroundings.ref_path))
    return not len(ref.times) and ours != theirs and split_course(ours)[0] != ours


def supply(name: str, chart: Chart, surroundings: Surroundings) -> object:
    if name == ASKED_STARS.name:
        return surroundings.details.get(name, Inapplicable("no reference, and no stars in a manifest"))
    if (song := chart.context.song) is not None:
        surroundings.provenance.relies_on(song.path)
    elif name == SONG.name:
        return Undefined("no song of this name was found in --audio, or beside the chart or its reference")
    return song


def _song_path(chart: Chart, surroundings: Surroundings, settings: Settings) -> str | None:
    named = [getattr(surroundings.partners["ref"], "song", None), surroundings.ref_path, chart.song, surroundings.path]
    if settings.audio is None:
        return find_song(*named)
    if (given := Path(settings.audio)).is_dir():
        return find_song(given / surroundings.name, *(given / Path(path).name for path in named if path))
    return settings.audio


def notes(chart: Chart, ref: object) -> Iterator[str]:
    bars = chart.context.map
    if chart.context.guess:
        yield chart.context.guess
    if bars is not None and bars.estimated:
        yield "timing is judged by a map estimated from the song, which may itself be off by several ms or more"
    if bars and not bars.is_open and len(chart.times) and chart.times[len(chart.times) // 2] > bars.edges[-1]:
        yield "most notes come after the timing map ends; check that their times are in seconds"
    if isinstance(ref, Chart) and len(ref.times) and chart.course and ref.course not in (None, chart.course):
        yield f"this {chart.course} chart is paired with the reference's only chart, which is {ref.course}"
