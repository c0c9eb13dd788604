"""A sweep in the terminal: its first screen, or every table."""

from collections.abc import Iterator, Sequence

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from earmark.analysis.documents import Estimate, SweepJson
from earmark.kinds import described
from earmark.output.caveats import system_problems
from earmark.output.steps import ranges
from earmark.output.terminal.pieces import by_family, footer, label, plain, problems, table
from earmark.output.terminal.screen import Screen
from earmark.output.wording import NOTHING, counted, legend, number, shortened

_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 25
_BARS_ON_FIRST_SCREEN = 12
_STEPS_A_TABLE = 8


def first_screen(result: SweepJson) -> RenderableType:
    names = [name for name in _valued(result) if name in result["best"]]
    return Screen(
        _title(result),
        [("plain", finding) for finding in result["findings"]],
        len(names),
        lambda rows: _best(result, names[:rows], is_brief=True),
        [],
        system_problems(result["systems"]),
        legend(result["metrics"][name] for name in names),
        result["signature"],
        ["trends", "every metric at every step"],
    )


def everything(result: SweepJson) -> RenderableType:
    names = _valued(result)
    return Group(
        plain(_title(result), "bold"),
        *map(plain, result["findings"]),
        Text(),
        _best(result, [name for name in names if name in result["best"]], is_brief=False),
        *_means(result, names),
        *problems(system_problems(result["systems"])),
        *footer(result["signature"], {name: result["metrics"][name] for name in names}),
    )


def _title(result: SweepJson) -> str:
    steps = result["steps"]
    size = counted(max(report["size"] for report in result["systems"].values()), described(result["kind"]).noun)
    return f"{counted(len(steps), 'checkpoint')} of {size}, from step {steps[0]} to {steps[-1]}"


def _valued(result: SweepJson) -> list[str]:
    names = dict.fromkeys([*result["best"], *result["curves"]])
    return [name for name in names if any(point["mean"] is not None for point in result["curves"][name])]


def _best(result: SweepJson, names: Sequence[str], is_brief: bool) -> Table:
    grid = table(["metric", "curve", "best", "value", "cannot be told from it", *["trend"] * (not is_brief)])
    grid.columns[1].no_wrap = True
    for name in names:
        best = result["best"][name]
        place = None if best["step"] is None else result["steps"].index(best["step"])
        tied = NOTHING if place is None else ranges(best["tied"], result, 2) or "none"
        grid.add_row(
            label(name, result["metrics"][name], 21),
            _sparkline(result["curves"][name], place, _BARS_ON_FIRST_SCREEN if is_brief else _MOST_BARS),
            plain(NOTHING if place is None else shortened(str(best["step"]), 10 if is_brief else 16), "bold"),
            plain(number(best["value"])),
            *([plain(shortened(tied, 22))] if is_brief else [plain(tied), plain(best["trend"])]),
        )
    return grid


def _means(result: SweepJson, names: Sequence[str]) -> Iterator[RenderableType]:
    for start in range(0, len(result["steps"]), _STEPS_A_TABLE):
        some = slice(start, start + _STEPS_A_TABLE)
        cells = {name: [number(point["mean"]) for point in result["curves"][name][some]] for name in names}
        yield Text("\nMeans by step", style="bold")
        yield by_family(table(["metric"], list(map(str, result["steps"][some]))), result["metrics"], cells)


def _sparkline(curve: Sequence[Estimate], best: int | None, most_bars: int) -> Text:
    """Its scale holds a typical interval, so that noise looks flat. Many steps share a bar."""
    means = np.array([point["mean"] for point in curve], dtype=float)
    known, line = means[~np.isnan(means)], Text()
    widths = [point["ci"][1] - point["ci"][0] for point in curve if point["ci"]]
    middle = (known.min() + known.max()) / 2 if len(known) else 0
    height = max(np.ptp(known) if len(known) else 0, 2 * np.median(widths or [0])) or 1
    for places in np.array_split(np.arange(len(curve)), min(len(curve), most_bars)):
        if np.isnan(means[places]).all():
            line.append("·")
        else:
            level = int(((np.nanmean(means[places]) - middle) / height + 0.5) * len(_BARS))
            line.append(_BARS[min(max(level, 0), len(_BARS) - 1)], "green" if best in places.tolist() else "")
    return line
