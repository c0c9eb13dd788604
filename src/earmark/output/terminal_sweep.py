"""A sweep on one screen."""

from collections.abc import Sequence

import numpy as np
from rich.console import Group, RenderableType
from rich.constrain import Constrain
from rich.text import Text

from earmark.analysis.documents import Estimate, SweepJson
from earmark.core.svg import shortened
from earmark.kinds import described
from earmark.output.steps import ranges
from earmark.output.terminal import plain, section, table
from earmark.output.wording import NOTHING, counted, legend, marks, number

_WIDTH = 100
_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 25
_FINDINGS_SHOWN = 7
_PROBLEMS_SHOWN = 2


def sweep(result: SweepJson) -> RenderableType:
    steps, metrics, findings = result["steps"], result["metrics"], result["findings"]
    size = counted(max(report["size"] for report in result["systems"].values()), described(result["kind"]).noun)
    grid = table(["metric", "curve", "trend", "best", "value", "cannot be told from it"])
    grid.columns[1].no_wrap = True
    for name, best in result["best"].items():
        is_named = best["step"] is not None
        grid.add_row(
            plain(shortened(name, 24) + marks(metrics[name])),
            _sparkline(result["curves"][name], steps.index(best["step"]) if best["step"] is not None else None),
            plain(best["trend"]),
            plain(shortened(str(best["step"]), 16) if is_named else NOTHING, "bold"),
            plain(number(best["value"])),
            plain(ranges(best["tied"], result, 2) or "none" if is_named else NOTHING),
        )
    problems = [
        shortened(f"{system}: {problem['path']}: {problem['message']}", _WIDTH - 4)
        for system, report in result["systems"].items()
        for problem in report["problems"]
    ]
    hidden = len(findings) - _FINDINGS_SHOWN
    lines = [
        plain(f"{counted(len(steps), 'checkpoint')} of {size}, from step {steps[0]} to {steps[-1]}", "bold"),
        *map(plain, findings[:_FINDINGS_SHOWN]),
        *[plain(f"--json and --out list {counted(hidden, 'more finding')}.")] * (hidden > 0),
        Text(""),
        grid,
        *section(counted(len(problems), "problem"), problems, _PROBLEMS_SHOWN, "bold red"),
        Text(f"\n{legend(metrics[name] for name in result['best'])}. --out draws every curve.", style="dim"),
        plain(result["signature"], "dim"),
    ]
    return Constrain(Group(*lines), _WIDTH)


def _sparkline(curve: Sequence[Estimate], best: int | None) -> Text:
    """Its scale holds a typical interval, so that noise looks flat. Many steps share a bar."""
    means = np.array([point["mean"] for point in curve], dtype=float)
    known, line = means[~np.isnan(means)], Text()
    widths = [point["ci"][1] - point["ci"][0] for point in curve if point["ci"]]
    middle = (known.min() + known.max()) / 2 if len(known) else 0
    height = max(np.ptp(known) if len(known) else 0, 2 * np.median(widths or [0])) or 1
    for places in np.array_split(np.arange(len(curve)), min(len(curve), _MOST_BARS)):
        if np.isnan(means[places]).all():
            line.append("·")
        else:
            level = int(((np.nanmean(means[places]) - middle) / height + 0.5) * len(_BARS))
            line.append(_BARS[min(max(level, 0), len(_BARS) - 1)], "green" if best in places.tolist() else "")
    return line
