"""Audio as the runner sees it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import earmark.audio.metrics  # noqa: F401
from earmark.audio.clip import Clip
from earmark.audio.controls import check_span
from earmark.audio.readers import read
from earmark.audio.references import read_reference
from earmark.core.kind import Kind, Surroundings
from earmark.core.settings import Settings
from earmark.models.device import on_gpu


def _attach(clip: Clip, surroundings: Surroundings, settings: Settings) -> Clip:
    text = surroundings.details.get("text") or clip.text or settings.caption
    span = surroundings.details.get("span", clip.span)
    if (text, span) == (clip.text, None):
        return clip
    return replace(clip, text=text, span=None if span is None else check_span(span))


def _notes(clip: Clip, ref: Any) -> Iterator[str]:
    wanted = getattr(ref, "seconds", None)
    if wanted is not None and abs(clip.seconds - wanted) > 0.1:
        yield f"length mismatch: the clip is {clip.seconds:.2f} s and its control {wanted:.2f} s"
    elif (
        wanted is None
        and (beats := getattr(ref, "beats", None)) is not None
        and beats.max(initial=0) > clip.seconds + 0.1
    ):
        yield f"length mismatch: the clip is {clip.seconds:.2f} s and its control has a beat at {beats[-1]:.2f} s"


KIND = Kind(
    name="audio",
    read=lambda source, settings: {"": read(source, settings.sample_rate)},
    read_reference=lambda source, settings: {"": read_reference(source, settings.sample_rate)},
    seconds=0.04,
    attach=_attach,
    notes=_notes,
    shares_device=on_gpu,
)
