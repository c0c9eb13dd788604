"""A clip's prompt, span and controls, from its row of the manifest, and what a reader of its values should know."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from earmark.audio.clip import Clip
from earmark.audio.controls import check_span
from earmark.audio.excerpts import moved_span
from earmark.controls.inputs import PARSERS
from earmark.core.errors import InputError
from earmark.core.parts import parsed, parsed_span


def details(row: Mapping[str, str]) -> dict[str, Any]:
    details: dict[str, Any] = {}
    style = [row[column] for column in ("mood", "genre") if column in row]
    if "caption" in row:
        details |= {"text": row["caption"], "prompt": "caption"}
    elif style:
        details |= {
            "text": f"An audio of {' '.join(style)} music",
            "prompt": "template" if len(style) == 2 else "caption",
        }
    # A row's span only limits where controls are scored, and does not crop the clip as the option does.
    for span in parsed_span(row).values():
        details["span" if isinstance(span, InputError) else "scored"] = span
    return details | parsed(row, PARSERS)


def attach(clip: Clip, details: Mapping[str, Any], caption: str | None) -> Clip:
    text, span = details.get("text") or clip.text or caption, details.get("scored")
    if span is None:
        span = clip.span if clip.span is None or clip.window else check_span(clip.span)
    else:
        span = moved_span(span, clip.origin)
    return clip if (text, span) == (clip.text, None) else replace(clip, text=text, span=span)


def notes(clip: Clip, control: Any) -> Iterator[str]:
    wanted, beats = getattr(control, "seconds", None), getattr(control, "beats", None)
    if wanted is not None and abs(clip.seconds - wanted) > 0.1:
        yield f"length mismatch: the clip is {clip.seconds:.2f} s and its control {wanted:.2f} s"
    elif wanted is None and beats is not None and beats.max(initial=0) > clip.seconds + 0.1:
        yield f"length mismatch: the clip is {clip.seconds:.2f} s and its control has a beat at {beats[-1]:.2f} s"
