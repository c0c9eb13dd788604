"""What every result can do: print itself, and go to and from files."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from html import escape
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from earmark.analysis.documents import SCHEMA, Stored
from earmark.core.errors import UsageError, explain
from earmark.core.saving import Write, item_files, save_folder
from earmark.kinds import group_word

if TYPE_CHECKING:
    import pandas
    from rich.console import RenderableType

    from earmark.analysis.stage import Stage
    from earmark.output.html import Page
    from earmark.output.paper import Grid

Json = TypeVar("Json", bound=Stored)


class Document(Generic[Json]):
    """A result. The keys of its JSON document are its attributes."""

    _TYPE: ClassVar[type]

    def __init__(self, result: Json, stage: "Stage | None" = None) -> None:
        """stage: gives the items to draw and play. A loaded result has them only in the folder that it came from."""
        self._result, self._stage = result, stage
        self._folder: Path | None = None
        self._published = _renamed(result, "group", group_word(result["kind"]))

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._published:
            raise AttributeError(f"a {type(self).__name__} has no {key!r}")
        return self._published[key]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._published]

    def to_dict(self) -> Json:
        """The JSON document, as plain lists and dicts."""
        return self._published.copy()

    def to_frame(self) -> "pandas.DataFrame":
        """The rows of the CSV file, indexed by their first column. Needs the `pandas` extra."""
        try:
            import pandas
        except ImportError as error:
            raise UsageError("to_frame needs pandas: pip install pandas") from error
        frame = pandas.DataFrame(self._rows())
        if frame.empty:
            return frame
        return frame.astype({name: float for name in frame if frame[name].isna().all()}).set_index(frame.columns[0])

    def to_text(self, *, all: bool = False) -> str:
        """What the command prints: the first screen, or with `all` every table."""
        from earmark.output.terminal import as_text

        return as_text(self._printed(is_whole=all))

    def to_markdown(self) -> str:
        """The table for a paper, with the signature."""
        return self._grid().markdown()

    def to_latex(self) -> str:
        """The same table for LaTeX, with booktabs."""
        return self._grid().latex()

    def to_html(self) -> str:
        """The report as one page that works offline. It holds as many items as fit in 4 MB."""
        return self._page().html()

    def save(self, folder: str | os.PathLike[str], *, sound_mb: float | None = None) -> None:
        """Write the result's files into a folder, in place of an earlier result. No file of yours is replaced.

        sound_mb: how much audio the report may hold; by default 300 MB. The most unusual items get it first.
        """
        save_folder(folder, self._files(sound_mb))

    def _files(self, sound_mb: float | None) -> Iterator[tuple[str, Write]]:
        from earmark.output.files import write_csv, write_json

        grid, page = self._grid(), self._page()
        items = item_files(self._folder) if self._folder else page.files(sound_mb)
        has_files = False
        for name, text in items:
            has_files = True
            yield name, methodcaller("write", text)
        yield "report.json", partial(write_json, self._published)
        yield "items.csv", partial(write_csv, self._rows())
        texts = {"table.md": grid.markdown(), "table.tex": grid.latex(), "report.html": page.html(is_saved=has_files)}
        texts |= {f"figures/{name}": svg for name, svg in page.figures().items()}
        yield from ((name, methodcaller("write", text)) for name, text in texts.items())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved report.json, or the folder that holds one."""
        import msgspec

        file = Path(path) / "report.json" if Path(path).is_dir() else Path(path)
        try:
            stored = json.loads(file.read_bytes(), parse_constant=_refuse)
            if stored["schema"] > SCHEMA:
                raise UsageError(f"{file} has format {stored['schema']}; upgrade earmark to open it")
            # Whatever the kind calls its groups, even one that is not known here, the key `by_...` tells.
            report = next(iter(stored["systems"].values())) if "systems" in stored else stored
            word = next((key.removeprefix("by_") for key in report if key.startswith("by_")), "group")
            result = _renamed(stored, word, "group")
            msgspec.convert(result, cls._TYPE)
        except UsageError:
            raise
        except (OSError, ValueError, KeyError, TypeError, AttributeError, StopIteration) as error:
            raise UsageError(f"{file} is not a saved {cls.__name__}: {explain(error)}") from error
        loaded = cls(result)
        loaded._published = stored
        loaded._folder = file.parent.absolute() if file.name == "report.json" else None
        return loaded

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Document) and self._result == other._result

    def __repr__(self) -> str:
        return self.to_text()

    def __rich__(self) -> "RenderableType":
        return self._printed(is_whole=False)

    def _repr_html_(self) -> str:
        """A frame keeps the page's styles out of the notebook's."""
        page = escape(self.to_html())
        return f'<iframe sandbox="allow-scripts" style="width:100%;height:700px;border:0" srcdoc="{page}"></iframe>'

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Json]]:
        return type(self), (self._result,)

    def _printed(self, is_whole: bool) -> "RenderableType":
        raise NotImplementedError

    def _rows(self) -> Sequence[Mapping[str, object]]:
        raise NotImplementedError

    def _grid(self) -> "Grid":
        raise NotImplementedError

    def _page(self) -> "Page":
        raise NotImplementedError


def _renamed(result: Any, old: str, new: str) -> Any:
    """A document with another word for its groups, in its items and in the key of their summaries."""
    renamed = {f"by_{new}" if key == f"by_{old}" else key: value for key, value in result.items()}
    if "systems" in result:
        renamed["systems"] = {name: _renamed(report, old, new) for name, report in result["systems"].items()}
    if old != new and result.get(f"by_{old}") and "items" in result:
        renamed["items"] = [{new if k == old else k: value for k, value in item.items()} for item in result["items"]]
    return renamed


def _refuse(constant: str) -> None:
    raise ValueError(f"it holds {constant}")
