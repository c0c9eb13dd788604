"""Whether a chart can be played, and is as hard as was asked."""

from collections.abc import Iterator
from functools import partial

from earmark.chart.chart import Chart
from earmark.chart.metrics.declare import chart_metric
from earmark.chart.options import ASKED_STARS, SONG_IF_ANY
from earmark.chart.play.breaches import count, listed
from earmark.chart.play.course_rules import course_breaches
from earmark.chart.play.coverage import played, referred, sounding
from earmark.chart.play.hard_rules import hard_violations, too_few_hits
from earmark.chart.play.rating import need_rated_game, star_rating
from earmark.chart.song import Song
from earmark.core.errors import Undefined
from earmark.core.scores import Violation

play = partial(chart_metric, "play", source="earmark")
# The rating takes its peaks in windows that count from the start of the song.
# It also rises with uneven gaps, by about 0.1 under a jitter of 3 ms.
rated = partial(play, unit="stars", bounds=(0, None), unnoticed=0.15, source="rosu-pp", varies_with="origin_shift")
share = partial(play, inputs=SONG_IF_ANY, direction="higher", bounds=(0, 1), varies_with="origin_shift")


@rated()
def stars(chart: Chart) -> float:
    """osu!'s star rating of a taiko or mania chart in any format, from rosu-pp-py."""
    return star_rating(chart)


@rated(inputs=ASKED_STARS, direction="lower", catches="density_scale")
def stars_error(chart: Chart, asked: Chart | float) -> float:
    """Distance of `stars` from the manifest's `stars`, or else from the reference's. An empty chart has 0 stars."""
    need_rated_game(chart)
    rating = star_rating(chart) if len(chart.times) else 0.0
    if not isinstance(asked, Chart):
        return abs(rating - asked)
    if not len(asked.times):
        raise Undefined("the reference has no notes; give the stars that were asked for in a manifest")
    if (asked.game, asked.lanes) != (chart.game, chart.lanes):
        raise Undefined("the reference is for another game")
    return abs(rating - star_rating(asked))


@share(role="constraint", catches="doubled_hits", violations=hard_violations)
def playable(chart: Chart, song: Song | None = None) -> int:
    """1 if the chart breaks no hard rule, else 0.

    In taiko, hits may not be under 20 ms apart, over 30 in a second, inside a roll or spinner, or outside the
    song. Lanes have rules of their own. Any chart must be for its reference's game, and needs 10 hits and one for
    every 5 s of its song.
    """
    return int(not hard_violations(chart, song))


def _course_violations(chart: Chart) -> Iterator[Violation]:
    return listed(course_breaches(chart))


@play(
    direction="lower",
    unit="a minute",
    bounds=(0, None),
    source="osu! ranking criteria",
    catches="bursts",
    violations=_course_violations,
)
def rule_breaks(chart: Chart) -> float:
    """Breaks of the taiko course's rules, for each minute of play.

    The rules set the least gap, where big notes may stand, how long patterns may be, and how often rests must
    come. They scale with the reference's tempo. Ura has none, and so no value. Pauses of over 5 s are not play.
    """
    breaks = count(course_breaches(chart))
    if not breaks and too_few_hits(chart):
        raise Undefined("too few hits to show that it keeps the rules")
    return 60 * breaks / max(played(chart).seconds, 1)


@share(catches="stopping_early")
def song_coverage(chart: Chart, song: Song | None = None) -> float:
    """Share of the song's sounding time, or else of the time that the reference plays, which the chart covers.

    A chart covers the time from each object to the next, unless they are over 5 s apart. A song sounds while
    it is within 40 dB of its loud parts. A reference without notes gives the time of its bars.
    """
    wanted = referred(chart) if song is None else sounding(song)
    if wanted is None:
        raise Undefined("the song's length is unknown: give --audio, or a reference with notes")
    if wanted.seconds <= 0:
        raise Undefined("the reference spans no time" if song is None else "the song is silent")
    return min(max(played(chart).shared_with(wanted) / wanted.seconds, 0), 1.0)
