"""A sweep's page: a curve for each metric."""

from earmark.analysis.documents import SweepJson
from earmark.core.svg import BLUE, GREEN, MUTED, ORANGE, PAPER, RED, Scale, Svg, shortened
from earmark.output.html.columns import by_family
from earmark.output.html.pages import Figure, Page
from earmark.output.html.plots import titled
from earmark.output.steps import ranges
from earmark.output.wording import number, span

_WIDTH, _LEFT, _TOP, _BASE = 250, 44, 24, 124
_KEY = [("reference", GREEN), ("collapse", RED), ("copying", ORANGE)]


def of_sweep(sweep: SweepJson) -> Page:
    drawn = [name for name, curve in sweep["curves"].items() if any(point["mean"] is not None for point in curve)]
    judged = [_curve(sweep, name) for name in sweep["best"] if name in drawn]
    others = [
        _curve(sweep, name) for name in by_family(sweep["metrics"]) if name in drawn and name not in sweep["best"]
    ]
    figures = {"curves": Figure(judged, 3, _KEY), "other_curves": Figure(others, 4, _KEY)}
    return Page("sweep.html", sweep, figures, lambda: {"ranges": ranges})


def _curve(sweep: SweepJson, name: str) -> Svg:
    """The steps are evenly spaced, as they are in the test of a trend."""
    svg, steps, curve = titled(name, sweep["metrics"][name], _BASE + 20, _WIDTH), sweep["steps"], sweep["curves"][name]
    reference = sweep["reference"].get(name) if sweep["metrics"][name]["direction"] != "zero" else None
    human = reference["mean"] if reference else None
    x = Scale(-0.5, len(steps) - 0.5, _LEFT, _WIDTH)
    y = Scale.around([human, *(end for point in curve for end in (point["mean"], *(point["ci"] or ())))], _BASE, _TOP)
    for onset, colour in ((sweep["collapse"], RED), (sweep["copying"], ORANGE)):
        for at in map(steps.index, onset["steps"] if onset else ()):
            svg.rect(x(at - 0.5), _TOP, x(at + 0.5), _BASE, colour, fill_opacity=0.12)
    svg.y_axis(y, _LEFT, _WIDTH)
    if human is not None:
        svg.across([(_LEFT, _WIDTH, y(human))], GREEN, 1.2)
    bars = [f"M{x(at):.1f} {y(ci[0]):.1f}V{y(ci[1]):.1f}" for at, point in enumerate(curve) if (ci := point["ci"])]
    svg.path("".join(bars), BLUE, 1.5, stroke_opacity=0.35)
    known = [at for at, point in enumerate(curve) if point["mean"] is not None]
    svg.curve(map(x, known), (y(curve[at]["mean"]) for at in known), BLUE)
    if (best := sweep["best"].get(name)) and best["step"] is not None:
        for at in map(steps.index, best["tied"]):
            svg.dot(x(at), y(curve[at]["mean"]), 2.6, PAPER, stroke=BLUE)
        svg.dot(x(steps.index(best["step"])), y(best["value"]), 4.5, BLUE, stroke=PAPER)
    for at in known if best else ():
        point = curve[at]
        svg.tip(x(at - 0.5), _TOP, x(at + 0.5), _BASE, f"{steps[at]}: {number(point['mean'])} ({span(point['ci'])})")
    svg.across([(_LEFT, _WIDTH, _BASE)], MUTED, 0.6)
    svg.text(_LEFT, _BASE + 14, shortened(str(steps[0]), 16), MUTED, 10)
    svg.text(_WIDTH, _BASE + 14, shortened(str(steps[-1]), 16), MUTED, 10, "end")
    return svg
