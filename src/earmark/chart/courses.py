"""The many names of the five taiko courses."""

import re
import unicodedata
from collections.abc import Mapping

from earmark.core.errors import InputError

COURSES = ("easy", "normal", "hard", "oni", "ura")

_NAMES = {
    **{course: course for course in COURSES},
    **{str(number): course for number, course in enumerate(COURSES)},
    **dict.fromkeys(["kantan", "かんたん", "簡単"], "easy"),
    **dict.fromkeys(["futsuu", "futsu", "ふつう", "普通"], "normal"),
    **dict.fromkeys(["muzukashii", "muzukashi", "むずかしい", "難しい"], "hard"),
    **dict.fromkeys(["おに", "鬼"], "oni"),
    **dict.fromkeys(["edit", "inneroni", "uraoni", "helloni", "うら", "裏", "おに裏"], "ura"),
}
_OWNER = re.compile(r"^.*['\u2019]s? ")
_WORD = re.compile(r"(?:inner|ura|hell)[ _-]?oni|[^\W_]+")
_SUFFIX = re.compile(r"(.+?)_((?:inner_?|ura_?)?oni|easy|normal|hard|ura|kantan|futsuu|muzukashii)", re.IGNORECASE)


def course_named(text: str) -> str | None:
    """The course that a name such as "Oni", "3", "Edit" or "Someone's Inner Oni" means, if any."""
    name = _OWNER.sub("", " ".join(unicodedata.normalize("NFKC", text).lower().split()))
    words = [re.sub("[ _-]", "", word) for word in _WORD.findall(name)]
    if len(words) > 1:  # Among other words, a number or "edit" says nothing of the course.
        words = [word for word in words if word != "edit" and not word.isdigit()]
    found = [_NAMES[word] for word in words if word in _NAMES]
    return "ura" if "ura" in found else found[-1] if found else None


def standard_course(name: object) -> str:
    """One of COURSES for any spelling of it. A game's own name, such as dance-single-hard, stays."""
    text = str(name).strip().lower()
    return text if "-" in text else course_named(text) or text


def split_course(stem: str) -> tuple[str, str | None]:
    """A file's stem without a final `_oni` or ` [Difficulty]`, and the course which that names, if any."""
    song, bracket, difficulty = stem.rpartition(" [")
    if bracket and song and difficulty.endswith("]"):
        return song, course_named(difficulty)
    match = _SUFFIX.fullmatch(stem)
    return (match[1], course_named(match[2])) if match else (stem, None)


def holds_courses(source: object) -> bool:
    """Whether it is what `read_charts` returns: one song's charts, each under its course."""
    if not isinstance(source, Mapping):
        return False
    charts = {key: part for key, part in source.items() if not isinstance(part, InputError)}
    return bool(charts) and all(
        type(part).__name__ == "Chart" and key == (part.course or "") for key, part in charts.items()
    )
