"""A sweep's page: a curve for each metric."""

from collections.abc import Sequence

from earmark.analysis.documents import SweepJson
from earmark.inputs.checkpoints import Step
from earmark.output.columns import by_family
from earmark.output.html.pages import Figure, Page
from earmark.output.html.plots import WIDE, titled
from earmark.output.html.svg import BLUE, GREEN, INK, MUTED, ORANGE, PAPER, RED, Scale, Svg
from earmark.output.steps import ranges
from earmark.output.wording import number, shortened, span

_LEFT, _TOP, _BASE = 38, 38, 142


def of_sweep(sweep: SweepJson) -> Page:
    drawn = [name for name, curve in sweep["curves"].items() if any(point["mean"] is not None for point in curve)]
    won_first = sorted(sweep["best"].items(), key=lambda entry: entry[1]["step"] is None)
    best = {name: found for name, found in won_first if name in drawn}
    judged = [_curve(sweep, name) for name in best]
    others = [
        _curve(sweep, name) for name in by_family(sweep["metrics"]) if name in drawn and name not in sweep["best"]
    ]
    key = [("mean and 95% interval", BLUE), *[("reference", GREEN)] * any(name in sweep["reference"] for name in drawn)]
    key += [(word, colour) for word, colour, _ in _onsets(sweep)]
    figures = {"curves": Figure(judged, 3, key), "other_curves": Figure(others, 4, key)}
    parts = {"ranges": ranges, "key": key, "best": best}
    return Page("sweep.html", sweep, figures, lambda: parts)


def _onsets(sweep: SweepJson) -> list[tuple[str, str, list[int]]]:
    """Collapse and copying, if found, each with its colour and the places of its steps."""
    found = (("collapse", RED, sweep["collapse"]), ("copying", ORANGE, sweep["copying"]))
    return [(word, colour, [*map(sweep["steps"].index, onset["steps"])]) for word, colour, onset in found if onset]


def _curve(sweep: SweepJson, name: str) -> Svg:
    """The steps are evenly spaced, as they are in the test of a trend."""
    svg, steps, curve = titled(name, sweep["metrics"][name], _BASE + 20), sweep["steps"], sweep["curves"][name]
    reference = sweep["reference"].get(name) if sweep["metrics"][name]["direction"] != "zero" else None
    human = reference["mean"] if reference else None
    x = Scale(-0.5, len(steps) - 0.5, _LEFT, WIDE)
    y = Scale.around([human, *(end for point in curve for end in (point["mean"], *(point["ci"] or ())))], _BASE, _TOP)
    for line, (word, colour, places) in enumerate(_onsets(sweep)):
        # Each has a line of its own above the plot, since one step may show both.
        bottom = _TOP - 11 * line
        for at in places:
            svg.rect(x(at - 0.5), _TOP, x(at + 0.5), _BASE, colour, fill_opacity=0.12)
            svg.rect(x(at - 0.5), bottom - 11, x(at + 0.5), bottom, colour, fill_opacity=0.22)
        svg.text(min(x(places[0] - 0.5) + 3, WIDE - 42), bottom - 2.5, word, colour, 10, font_weight=700)
    svg.y_axis(y, _LEFT, WIDE)
    if human is not None:
        svg.across([(_LEFT, WIDE, y(human))], GREEN, 1.2)
    bars = [f"M{x(at):.1f} {y(ci[0]):.1f}V{y(ci[1]):.1f}" for at, point in enumerate(curve) if (ci := point["ci"])]
    svg.path("".join(bars), BLUE, 1.5, stroke_opacity=0.35)
    known = [at for at, point in enumerate(curve) if point["mean"] is not None]
    svg.curve(map(x, known), (y(curve[at]["mean"]) for at in known), BLUE)
    if (best := sweep["best"].get(name)) and best["step"] is not None:
        for at in map(steps.index, best["tied"]):
            svg.dot(x(at), y(curve[at]["mean"]), 2.6, PAPER, stroke=BLUE)
        at = steps.index(best["step"])
        svg.down([x(at)], y(best["value"]), _BASE + 3, INK, 0.8, stroke_dasharray="2 2")
        svg.dot(x(at), y(best["value"]), 4.5, BLUE, stroke=PAPER)
    for at in known if best else ():
        point = curve[at]
        svg.tip(x(at - 0.5), _TOP, x(at + 0.5), _BASE, f"{steps[at]}: {number(point['mean'])} ({span(point['ci'])})")
    svg.across([(_LEFT, WIDE, _BASE)], MUTED, 0.6)
    _name_steps(svg, steps, x, best["step"] if best else None)
    return svg


def _name_steps(svg: Svg, steps: Sequence[Step], x: Scale, best: Step | None) -> None:
    """The best step, and then as many of the last, the first and the middle one as have room."""
    taken: list[tuple[float, float]] = []
    for step in dict.fromkeys(step for step in (best, steps[-1], steps[0], steps[len(steps) // 2]) if step is not None):
        label, at = "best: " * (step == best) + shortened(str(step), 16), x(steps.index(step))
        half = 3 * len(label)
        middle = min(max(at, half), WIDE - half)
        if all(abs(middle - other) > half + room + 4 for other, room in taken):
            taken.append((middle, half))
            svg.down([at], _BASE, _BASE + 3, MUTED, 0.6)
            colour, weight = (INK, 700) if step == best else (MUTED, 400)
            svg.text(middle, _BASE + 14, label, colour, 10, "middle", font_weight=weight)
