"""The result of an evaluation."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from earmark.api.document import Document

if TYPE_CHECKING:
    from rich.console import RenderableType


@dataclass(repr=False)
class Report(Document):
    """Its fields are the keys of the JSON document, which docs/evaluating.md describes."""

    signature: str
    kind: str
    items: list[dict[str, Any]]
    summary: dict[str, dict[str, Any]]
    problems: list[dict[str, str]]
    metrics: dict[str, dict[str, Any]]
    sets: dict[str, float | None] = field(default_factory=dict)
    sets_missing: dict[str, str] = field(default_factory=dict)
    set_sizes: dict[str, dict[str, int | None]] = field(default_factory=dict)
    sets_left_out: dict[str, dict[str, int]] = field(default_factory=dict)
    set_details: dict[str, dict[str, float]] = field(default_factory=dict)
    copying: dict[str, Any] | None = None
    by_course: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)

    def __rich__(self) -> "RenderableType":
        from earmark.output.terminal import evaluation

        return evaluation(self.to_dict())

    def _rows(self) -> list[dict[str, Any]]:
        return [item_row(item) for item in self.items]


def item_row(item: dict[str, Any]) -> dict[str, Any]:
    """An item as one flat row."""
    return (
        {key: item[key] for key in ("id", "song", "course") if key in item}
        | item["values"]
        | {f"{name}_band_distance": place["distance"] for name, place in item.get("bands", {}).items()}
        | {f"{name}_of_item": value for name, value in item.get("frechet", {}).items()}
        | {f"copy_{name}": value for name, value in item.get("copy", {}).items()}
    )
