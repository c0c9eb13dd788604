"""Audio as the shared code sees it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import earmark.audio as parts
from earmark.audio.options import AESTHETICS_PRECISION, CLAP_PRECISION, CONTROL, INPUTS, OPTIONS
from earmark.audio.recognising import SUFFIXES, is_sound, is_sound_with_rate
from earmark.controls import inputs as controls
from earmark.core.arrays import Array
from earmark.core.errors import Undefined
from earmark.core.flaws import Flaw
from earmark.core.item import Item
from earmark.core.kind import Kind, Supplied, Surroundings, columns_of, partner
from earmark.core.option import Settings
from earmark.core.parts import SPAN, SPAN_COLUMNS
from earmark.models.precision import resolve_precision

if TYPE_CHECKING:
    from numpy.random import Generator

    from earmark.core.copying import Copying
    from earmark.core.scene import Scene


class Audio(Kind):
    name = "audio"
    noun = "audio clip"
    suffixes = SUFFIXES
    reference_suffixes = CONTROL.suffixes
    options = OPTIONS
    reading = MappingProxyType({CLAP_PRECISION.name: "float32"})
    inputs = INPUTS
    shown_beside = ("control", "ref")
    parts = (SPAN,)
    has_prompt_files = True
    columns = MappingProxyType(controls.COLUMNS | SPAN_COLUMNS | {"mood": "mood", "genre": "genre"})
    primary = ("melody_accuracy", "dynamics_micro", "beat_f1", "clap_score", "fad", "fad_clap")
    primary_controls = ("chord_accuracy", "key_accuracy", "tempo_accuracy")
    aspects = MappingProxyType(
        {
            "melody": ("melody", "chroma_cosine"),
            "dynamics": ("dynamics",),
            "rhythm": ("rhythm", "onset_f1", "tempo_accuracy", "tempo_accuracy_octave", "meter_accuracy"),
            "fit to the prompt": ("text",),
            "timbre": ("realism", "aesthetics"),
            "level": ("level",),
            "length": ("length",),
            "harmony": ("chord_accuracy", "key_accuracy", "key_score"),
            "form": (),
            "stereo image": (),
        }
    )
    sample_embedding = "clap"
    seconds = 0.04

    def declare_metrics(self) -> object:
        return parts.metrics

    def declare_faults(self) -> object:
        return parts.corruptions

    def settle(self, settings: Settings) -> Settings:
        # Settled here, so that workers on unlike processors use the precision that the signature names.
        chosen = settings.of((CLAP_PRECISION, AESTHETICS_PRECISION))
        precisions = {name: resolve_precision(value, settings.device) for name, value in chosen.items()}
        return parts.embeddings.with_encoder(settings.changed(**precisions))

    def claims(self, source: Any) -> bool:
        return is_sound(source)

    def is_one(self, container: Any) -> bool:
        curves = {"melody", "dynamics", "rhythm", "beats", "downbeats"}
        return is_sound_with_rate(container) or (
            isinstance(container, Mapping) and bool(curves & columns_of(container))
        )

    def joins_reference_set(self, source: Any) -> bool:
        return (
            source.lower().endswith(SUFFIXES)
            if isinstance(source, str)
            else is_sound(source) or hasattr(source, "__array__")
        )

    def details(self, row: Mapping[str, str]) -> dict[str, Any]:
        return parts.surroundings.details(row)

    def offers(self, source: Any, details: Mapping[str, Any], settings: Settings) -> Iterable[str]:
        has_text = details.get("text") or settings.caption or getattr(source, "text", None)
        return ("text", details.get("prompt", "caption")) if has_text else ()

    def sign(self, settings: Settings, given: Collection[str], asked: Collection[str]) -> Iterator[str]:
        if "text" in asked:
            yield "prompt:" + "+".join(form for form in ("template", "caption") if form in given)

    def read(self, source: Any, settings: Settings) -> Item:
        return parts.read(source, settings.sample_rate)

    def read_partner(self, source: Any, settings: Settings) -> Item:
        return parts.references.read_reference(source, settings.sample_rate)

    def part(self, item: Any, ref: Any, chosen: Mapping[str, Any]) -> Item:
        is_own = isinstance(item, parts.Clip | parts.Controls)
        return parts.excerpts.part_of(item, chosen["span"]) if is_own else item

    def attach(self, item: Any, surroundings: Surroundings, settings: Settings) -> Item:
        return parts.surroundings.attach(item, surroundings.details, settings.caption)

    def supply(self, name: str, item: Any, surroundings: Surroundings, settings: Settings) -> Any:
        if name == "text":
            return item.text or Undefined("the clip has no prompt")
        return super().supply(name, item, surroundings, settings)

    def notes(self, item: Any, inputs: Supplied) -> Iterable[str]:
        return parts.surroundings.notes(item, inputs.get("control", inputs.get("ref")))

    def length(self, item: Any) -> float:
        return item.seconds

    def flaw(self, item: Any, inputs: Supplied) -> Flaw | None:
        return parts.flaws.flaw(item, partner(inputs, "control") or partner(inputs, "ref"))

    def imitate(self, item: Any, random: "Generator") -> Item:
        return parts.corruptions.imitation(item, random)

    def foreign_moments(self, arrays: Mapping[str, Array], name: str, settings: Settings) -> tuple[Array, Array]:
        return parts.embeddings.fadtk_moments(arrays, name, settings.fad_protocol)

    def copying(self) -> "Copying":
        return parts.copying.COPYING

    def scene(self, item: Any, inputs: Supplied, scored: Collection[str], settings: Settings) -> "Scene":
        return parts.view.scene_of(item, scored, settings.tracker)

    def playable(self, source: Any, settings: Settings) -> bytes:
        return parts.view.playable(source, settings.sample_rate)

    def write_example(self, folder: Path) -> str:
        return parts.demo.write(folder)
