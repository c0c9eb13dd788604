"""The profile: a row for each metric, with the run's spread against the human range."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

from earmark.kinds import described
from earmark.output.columns import Column, Run, stands_out
from earmark.output.html.plots import link
from earmark.output.html.svg import BAND, BLUE, GREEN, INK, MUTED, ORANGE, PAPER, RULE, Scale, Svg
from earmark.output.wording import first_sentence, marks, number, shortened, span

_WIDTH, _NARROW, _ROW = 500, 316, 21
_REACH = 3.2
Track = Callable[[Svg, Column, float, float, float], None]


def profile(run: Run, is_narrow: bool = False) -> list[Svg]:
    """For a phone, each track lies under its name, so that no text has to shrink."""
    columns = list(run.columns.values())
    groups: list[tuple[str, list[Column], Track]] = [
        ("Against the human range", [c for c in columns if c.human], _against_range),
        (
            f"Against each {described(run.report['kind']).group}'s human range",
            [c for c in columns if c.shares and not c.human],
            _shares,
        ),
        ("On their own scales", [c for c in columns if not c.shares], _own_scale),
    ]
    groups = [group for group in groups if group[1]]
    if len(groups) == 1 and len(columns) > 3 and not is_narrow:
        title, _, track = groups[0]
        starts = [at for at in range(1, len(columns)) if _family(columns[at]) != _family(columns[at - 1])]
        cut = min(starts or [len(columns) // 2], key=lambda at: abs(at - len(columns) / 2))
        groups = [(title, columns[:cut], track), ("", columns[cut:], track)]
    return [_panel(*group, is_narrow) for group in groups]


def _family(column: Column) -> str:
    return column.declared["family"]


def _panel(title: str, columns: Sequence[Column], track: Track, is_narrow: bool) -> Svg:
    width, drop = (_NARROW, 17) if is_narrow else (_WIDTH, 0)
    svg, placed = Svg(width, 0, title or "Profile, continued"), track is not _own_scale
    labels = {column.name: shortened(column.name, 30) + marks(column.declared) for column in columns}
    mean_x = width - 52 * placed
    left, right = (0, width) if is_narrow else (max(24 + 5.4 * max(map(len, labels.values())), 110), mean_x - 56)
    svg.text(0, 14, title, INK, 14, font_weight=700)
    y = 22.0 + drop * placed
    svg.text(mean_x, y + 14, "mean", MUTED, 10, "end")
    if placed:
        svg.text(width, y + 14, "in range", MUTED, 10, "end")
        for word, x, colour in (("below", 0.15, MUTED), ("human", 0.5, GREEN), ("above", 0.85, MUTED)):
            svg.text(left + x * (right - left), 36, word, colour, 10, "middle")
    for family, members in groupby(columns, _family):
        svg.text(0, y + 14, shortened(family, 18).upper(), MUTED, 10, font_weight=700, letter_spacing=0.6)
        svg.across([(0, width, y + 20)], RULE)
        y += 22
        for column in members:
            label, weight = labels[column.name], 700 if stands_out(column) else 400
            track(svg, column, left, right, y + drop + _ROW / 2)
            svg.text(0, y + 14.5, label, font_weight=weight)
            link(svg, column.name, column.declared, y + 14.5, min(7 * len(label), left or mean_x))
            svg.text(mean_x, y + 14.5, number(column.summary["mean"]), INK, 12, "end")
            if column.shares:
                colour = ORANGE if stands_out(column) else MUTED
                svg.text(width, y + 14.5, f"{column.shares[1]:.0%}", colour, 12, "end", font_weight=weight)
            svg.tip(0, y, width, y + drop + _ROW, _facts(column))
            y += drop + _ROW
        y += 2
    keys: dict[Track, list[tuple[str, str]]] = {
        _against_range: [
            ("human 10th to 90th percentile", BAND),
            ("this run's, with its median", BLUE),
            ("often outside", ORANGE),
        ],
        _shares: [("share of items inside", GREEN), ("below or above", ORANGE)],
        _own_scale: [("10th to 90th percentile, with the median", BLUE)],
    }
    svg.height = y + 6
    if title:
        svg.key(0, y + 18, keys[track])
    return svg


def _facts(column: Column) -> str:
    entry = column.summary
    facts = [
        f"{column.name}: {first_sentence(column.declared['definition'])}",
        f"Mean {number(entry['mean'])} {column.declared['unit']}".strip(),
        *([f"95% interval {span(entry['ci'])}"] if entry["ci"] else []),
        *([f"Human range {span(column.human)}"] if column.human else []),
    ]
    return ". ".join(facts)


def _spread(svg: Svg, column: Column, x: Callable[[float], float], y: float) -> None:
    colour, (low, high) = ORANGE if stands_out(column) else BLUE, column.spread
    svg.across([(x(low), x(high), y)], colour, 5, stroke_linecap="round", stroke_opacity=0.5)
    svg.dot(x(column.median), y, 4.2, colour, stroke=PAPER, stroke_width=1.2)


def _against_range(svg: Svg, column: Column, left: float, right: float, y: float) -> None:
    """Every row's range has the same place and width. Outside it the scale is logarithmic."""
    assert column.human
    low, high = column.human
    centre, x = (low + high) / 2, Scale(-_REACH, _REACH, left + 4, right - 4)
    wide = high - low > 1e-9
    half = (high - low) / 2 if wide else max(max(abs(end - centre) for end in column.spread) / 6, 1e-6)
    edge = 1 if wide else 0.08
    svg.across([(left, right, y)], RULE)
    svg.rect(x(-edge), y - _ROW / 2 + 1, x(edge), y + _ROW / 2 - 1, BAND, rx=2)
    _spread(svg, column, partial(_compressed, x, centre, half), y)


def _compressed(x: Scale, centre: float, half: float, value: float) -> float:
    place = (value - centre) / half
    return x.clipped(place if abs(place) <= 1 else math.copysign(1 + math.log(abs(place)), place))


def _shares(svg: Svg, column: Column, left: float, right: float, y: float) -> None:
    assert column.shares
    (below, inside, above), x = column.shares, Scale(-1, 1, left, right)
    svg.across([(left, right, y)], RULE)
    strength = 1 if stands_out(column) else 0.45
    svg.rect(x(-inside / 2 - below), y - 5, x(-inside / 2), y + 5, ORANGE, fill_opacity=strength)
    svg.rect(x(-inside / 2), y - 5, x(inside / 2), y + 5, GREEN, fill_opacity=0.6)
    svg.rect(x(inside / 2), y - 5, x(inside / 2 + above), y + 5, ORANGE, fill_opacity=strength)


def _own_scale(svg: Svg, column: Column, left: float, right: float, y: float) -> None:
    low, high = min(column.extent[0], 0), max(column.extent[1], 0)
    if not column.declared["unit"] and low >= -1 and high <= 1 + 1e-9:
        low, high = -1 if low < -1e-9 else 0, 1
    else:
        step = 10.0 ** math.floor(math.log10(max(high - low, 1e-6)))
        low, high = math.floor(low / step) * step, math.ceil(high / step) * step or int(low == 0)
    x = Scale(low, high, left + 22, right - 30)
    svg.across([(x.start, x.end, y)], RULE, 1.5)
    svg.text(x.start - 7, y + 3, f"{low:z.4g}", MUTED, 10, "end")
    svg.text(x.end + 7, y + 3, f"{high:z.4g}", MUTED, 10)
    _spread(svg, column, x.clipped, y)
