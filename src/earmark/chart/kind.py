"""Charts as the shared code sees them."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import earmark.chart as parts
from earmark.chart.courses import holds_courses, split_course
from earmark.chart.games import COURSES_IN_ORDER, games_of
from earmark.chart.options import ASKED_STARS, OPTIONS, SONG, SONG_IF_ANY, parse_course, parse_stars
from earmark.core.errors import InputError
from earmark.core.files import read_bytes
from earmark.core.flaws import Flaw
from earmark.core.item import Item
from earmark.core.kind import Fitting, Floor, Kind, Parts, Supplied, Surroundings, columns_of, partner
from earmark.core.metric import REF
from earmark.core.option import Settings
from earmark.core.parts import parsed

if TYPE_CHECKING:
    from earmark.core.copying import Copying
    from earmark.core.sample import Sample
    from earmark.core.scene import Scene

_KEYS = {"t", "hits", "times"}


@cache
def _rosu_version() -> str:
    from importlib.metadata import version

    return version("rosu-pp-py")


class Charts(Kind):
    name = noun = "chart"
    suffixes = (".tja", ".osu", ".ssc", ".sm", ".json")
    archives = MappingProxyType({".osz": ".osu"})
    superseded = MappingProxyType({".sm": (".ssc",)})
    companions = ("audio",)
    group, groups = "course", COURSES_IN_ORDER
    options = OPTIONS
    inputs = (REF, SONG, SONG_IF_ANY, ASKED_STARS)
    columns = MappingProxyType({"course": "course", "stars": "stars", "starrating": "stars"})
    primary = ("playable", "stars_error", "on_grid", "phase_offset_ms", "repetition_typicality", "frechet")
    aspects = MappingProxyType(
        {
            "timing": ("timing", "reconstruction"),
            "patterns": ("sequence", "distance", "sets"),
            "form": ("form",),
            "difficulty": ("difficulty", "stars", "stars_error"),
            "playability": ("playable", "rule_breaks"),
            "length": ("length", "song_coverage"),
            "fit to the song's sound": ("response",),
            "lanes": ("lanes",),
            "holds and rolls": ("hold_rate",),
        }
    )
    # A chart in an unusual subdivision is off `on_grid`'s grid too, but its notes keep to the finer anchors.
    floors = MappingProxyType(
        {"on_grid": Floor(0.65, "unsteady in timing", "Notes jitter off the beat", unless={"clean_rate": 0.9})}
    )
    embedding = "felt"
    calibration = Path(__file__).with_name("opentaiko.json")
    seconds = 0.015
    kept_bytes = 600_000
    needs_surroundings = True

    def declare_metrics(self) -> object:
        return parts.metrics

    def declare_faults(self) -> object:
        return parts.corruptions

    def claims(self, source: Any) -> bool:
        first = source[0] if isinstance(source, list | tuple) and len(source) else source
        has_keys = isinstance(first, Mapping) and not _KEYS.isdisjoint(first)
        return has_keys or type(source).__name__ == "Chart" or holds_courses(source)

    def is_one(self, container: Any) -> bool:
        if isinstance(container, Mapping):
            return holds_courses(container) or not _KEYS.isdisjoint(columns_of(container))
        return bool(container) and isinstance(container[0], Mapping) and "t" in container[0]

    def is_sure_of(self, path: str) -> bool:
        """Settings and captions are often saved as JSON beside music."""
        try:
            return not path.lower().endswith(".json") or bool(
                re.search(rb'"(t|hits|times)"\s*:', read_bytes(path, 2**24))
            )
        except InputError:
            return False

    def joins_reference_set(self, source: Any) -> bool:
        return parts.formats.may_have_notes(source)

    def song_of(self, stem: str) -> str:
        return split_course(stem)[0]

    def details(self, row: Mapping[str, str]) -> dict[str, Any]:
        cells = parsed(row, {"course": parse_course, "stars": parse_stars})
        return {ASKED_STARS.name if name == "stars" else name: value for name, value in cells.items()}

    def sign(self, settings: Settings, given: Collection[str], asked: Collection[str]) -> Iterator[str]:
        yield f"stars:rosu-pp-py {_rosu_version()}"  # A course may be told from the stars, so any value can rest on it.
        if settings.course:
            yield f"course:{settings.course}"
        if settings.audio:
            yield f"map:{'reference, else ' if 'ref' in given else ''}estimated by {settings.tracker}"

    def read(self, source: Any, settings: Settings) -> Parts:
        return parts.read_charts(source)

    def choose(self, found: Parts, path: str | None, alone: bool, settings: Settings) -> Parts:
        return parts.surroundings.choose(found, path, alone, settings.course)

    def regroup(self, found: Parts, details: Mapping[str, Any]) -> Parts:
        course = details.get("course")
        return parts.surroundings.choose(found, None, True, course) or found if isinstance(course, str) else found

    def counterpart(self, item: Any, theirs: Parts) -> str | None:
        return parts.surroundings.counterpart(item, theirs)

    def attach(self, item: Any, surroundings: Surroundings, settings: Settings) -> Item:
        chart = parts.surroundings.attach(item, surroundings, settings)
        return parts.cohorts.placed(chart, surroundings.partners["ref"], surroundings.path)

    def supply(self, name: str, item: Any, surroundings: Surroundings, settings: Settings) -> Any:
        return parts.surroundings.supply(name, item, surroundings)

    def notes(self, item: Any, inputs: Supplied) -> Iterable[str]:
        return parts.surroundings.notes(item, inputs["ref"])

    def length(self, item: Any) -> float:
        return parts.features.last_hit(item)

    def flaw(self, item: Any, inputs: Supplied) -> Flaw | None:
        return parts.flaws.flaw(item, partner(inputs, "ref"))

    def own_reference(self, item: Any) -> Item:
        return item.against(item) if item.map else item

    def cohort(self, item: Any) -> str | None:
        return parts.cohorts.cohort(item)

    def sorts_of(self, cohorts: Iterable[str | None]) -> list[str]:
        return games_of(cohorts)

    def comparable(self, statistic: str, samples: list["Sample"]) -> list["Sample"]:
        return parts.embedding.of_like_games(*samples) if statistic == parts.embedding.FELT.stored_as else samples

    def fitting(self) -> Fitting:
        return parts.fitting.FITTING

    def copying(self) -> "Copying":
        return parts.copying.COPYING

    def scene(self, item: Any, inputs: Supplied, scored: Collection[str], settings: Settings) -> "Scene":
        return parts.view.scene_of(item, partner(inputs, "song"))

    def playable(self, source: Any, settings: Settings) -> bytes:
        from earmark.audio.view import playable

        return playable(source)

    def write_example(self, folder: Path) -> str:
        return parts.demo.write(folder)
