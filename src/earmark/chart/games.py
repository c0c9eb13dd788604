"""The games with lanes: their names, their courses in order, and the ways in which they can be mirrored."""

import re
from collections.abc import Iterable

from earmark.chart.courses import COURSES

MANIA = "mania"
STYLES = {
    "dance-single": 4,
    "dance-solo": 6,
    "dance-double": 8,
    "dance-couple": 8,
    "dance-routine": 8,
    "pump-single": 5,
    "pump-halfdouble": 6,
    "pump-double": 10,
}
"""The lanes of StepMania's usual games."""
DIFFICULTIES = ("beginner", "easy", "medium", "hard", "challenge", "edit")
DENSITIES = {"sparse": 0, "moderate": 5, "dense": 9, "extreme": 14}
"""Classes for charts whose difficulty has a free name, each from so many notes a second."""

COURSES_IN_ORDER = (
    *COURSES,
    *(f"{style}-{difficulty}" for style in STYLES for difficulty in DIFFICULTIES),
    *(f"{MANIA}-{name}" for name in ("easy", "normal", "hard", "insane", "expert")),
    *(f"{MANIA}-{keys}k-{density}" for keys in range(1, 19) for density in DENSITIES),
)
_COURSE = re.compile(rf"(?:(.+)-)?({'|'.join([*DIFFICULTIES, *DENSITIES])})(?: \(\d+\))?")


def game_and_grade(course: str | None) -> tuple[str | None, str | None]:
    """The two parts of a course such as "dance-single-hard" or "mania-4k-dense", each None if it has none."""
    match = _COURSE.fullmatch(course or "")
    return (match[1], match[2]) if match else (None, None)


def games_of(courses: Iterable[str | None]) -> list[str]:
    """Only taiko's courses do not begin with their game."""
    return sorted({game_and_grade(course)[0] or "taiko" for course in courses})


def full_name(game: str | None, lanes: int) -> str:
    """Each key count of osu!mania is a game of its own."""
    return f"{MANIA}-{lanes}k" if game in (MANIA, None) else str(game)


def has_four_panels(game: str | None, lanes: int) -> bool:
    """Whether the lanes are left, down, up and right, under the feet."""
    return lanes == 4 and game not in (MANIA, None)


def mirrors(game: str | None, lanes: int) -> list[list[int]]:
    """Where each lane goes in each view of the game: as it is, mirrored left to right, and any others.

    On a dance pad, the left-right mirror leaves down and up alone, and reversing the lanes swaps those too.
    """
    same = list(range(lanes))
    is_pad = has_four_panels(game, lanes) or (str(game).startswith("dance-") and STYLES.get(str(game)) == lanes)
    if not is_pad:
        return [same, same[::-1]]
    upside_down = same.copy()
    for down in {4: [1], 6: [2], 8: [1, 5]}[lanes]:
        upside_down[down], upside_down[down + 1] = down + 1, down
    return [same, upside_down[::-1], upside_down, same[::-1]]
