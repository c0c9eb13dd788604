"""MIDI as the shared code sees it."""

from collections.abc import Collection, Iterable, Mapping
from numbers import Number
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import earmark.midi as parts
from earmark.controls import inputs as controls
from earmark.core.flaws import Flaw
from earmark.core.item import Item
from earmark.core.kind import Fitting, Kind, Supplied, Surroundings, columns_of, partner
from earmark.core.option import Settings
from earmark.core.parts import SPAN_COLUMNS, parse_bars, parse_tracks, parsed, parsed_span
from earmark.midi.general import parse_instruments
from earmark.midi.options import GRID, INPUTS, MELODY, OPTIONS, PARTS

if TYPE_CHECKING:
    from numpy.random import Generator

    from earmark.core.copying import Copying
    from earmark.core.scene import Scene

_NOTATION = (".musicxml", ".mxl", ".abc")


class Midi(Kind):
    name = "midi"
    noun = "MIDI piece"
    suffixes = (".mid", ".midi", ".rmi", ".kar", ".smf", *_NOTATION)
    superseded = MappingProxyType(dict.fromkeys(_NOTATION, suffixes[: -len(_NOTATION)]))
    options = OPTIONS
    parts = PARTS
    inputs = INPUTS
    columns = MappingProxyType(
        controls.COLUMNS | SPAN_COLUMNS | {name: name for name in ("bars", "tracks", "instruments")} | {"bar": "bars"}
    )
    reading = MappingProxyType({GRID.name: "declared"})
    primary = ("naturalness", "kernel_distance", "frechet", "note_f1", "ca", "cs")
    primary_controls = ("chord_accuracy", "key_accuracy", "tempo_accuracy", "instrument_f1")
    aspects = MappingProxyType(
        {
            "pitch": (
                "harmony",
                "quality",
                "notes",
                "pd",
                "sim_chr",
                "bar_chroma",
                "sets",
                "naturalness",
                "harmony_distance",
                "melody_distance",
                "chord_accuracy",
                "key_accuracy",
                "key_score",
            ),
            "rhythm": (
                "rhythm",
                "notes",
                "dd",
                "sim_grv",
                "bar_groove",
                "sets",
                "naturalness",
                "rhythm_distance",
                "meter_accuracy",
            ),
            "form": ("structure", "naturalness", "form_distance"),
            "length": ("length",),
            "drums": ("note_f1", "notei_f1", "instruments_distance"),
            "instruments": ("notei_f1", "instruments_distance", "instrument_f1"),
            "velocity": ("velocity_mean", "velocity_spread", "velocity_shape"),
            "pedalling": ("pedal_share",),
        }
    )
    embedding = "heard"
    kept_bytes = 600_000

    def declare_metrics(self) -> object:
        return parts.metrics

    def declare_faults(self) -> object:
        return parts.corruptions

    def is_one(self, container: Any) -> bool:
        """Columns of notes, or rows of numbers."""
        if isinstance(container, Mapping):
            return {"start", "pitch"} <= columns_of(container)
        first = container[0] if container else None
        return isinstance(first[0] if isinstance(first, list | tuple) and first else first, Number)

    def details(self, row: Mapping[str, str]) -> dict[str, Any]:
        parsers = controls.PARSERS | {"bars": parse_bars, "tracks": parse_tracks, "instruments": parse_instruments}
        return parsed(row, parsers) | parsed_span(row) | ({"text": row["caption"]} if "caption" in row else {})

    def is_sure_of(self, path: str) -> bool:
        """Scores are often kept beside the audio or charts that were made from them."""
        return not path.lower().endswith(_NOTATION)

    def sign(self, settings: Settings, given: Collection[str], asked: Collection[str]) -> Iterable[str]:
        return settings.signed([GRID])

    def read(self, source: Any, settings: Settings) -> Item:
        return parts.read(source, grid=settings.grid)

    def supply(self, name: str, item: Any, surroundings: Surroundings, settings: Settings) -> Any:
        return item if name == MELODY.name else super().supply(name, item, surroundings, settings)

    def part(self, item: Any, ref: Any, chosen: Mapping[str, Any]) -> Item:
        if not isinstance(item, parts.Piece):
            return item
        choice = parts.excerpts.Choice(*(chosen.get(name) for name in parts.excerpts.Choice._fields))
        return parts.excerpts.part_of(item, choice, *filter(None, [ref]))

    def unknown_parts(
        self, asked: Collection[tuple[str, Any]], items: Iterable[Any]
    ) -> Iterable[tuple[tuple[str, Any], str]]:
        faults = parts.excerpts.unknown_tracks([choice for name, choice in asked if name == "tracks"], items)
        return [(("tracks", choice), fault) for choice, fault in faults]

    def notes(self, item: Any, inputs: Supplied) -> Iterable[str]:
        return parts.grid.remarks(item, partner(inputs, "ref"))

    def length(self, item: Any) -> float:
        return parts.flaws.seconds_long(item)

    def flaw(self, item: Any, inputs: Supplied) -> Flaw | None:
        ref, nominal = partner(inputs, "ref"), parts.grid.at_nominal_tempo
        return parts.flaws.flaw(nominal(item), ref and nominal(ref))

    def own_reference(self, item: Any) -> Item:
        """An audit finds the grid once, so that faults work on true bars and every variant is judged on them."""
        return parts.grid.on_any_grid(item)

    def imitate(self, item: Any, random: "Generator") -> Item:
        return parts.corruptions.imitation(item, random)

    def fitting(self) -> Fitting:
        from earmark.midi.hearing.judge import FITTING

        return FITTING

    def copying(self) -> "Copying":
        return parts.copying.COPYING

    def scene(self, item: Any, inputs: Supplied, scored: Collection[str], settings: Settings) -> "Scene":
        return parts.view.scene_of(item)

    def write_example(self, folder: Path) -> str:
        return parts.demo.write(folder)
