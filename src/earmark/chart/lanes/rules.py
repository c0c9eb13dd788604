"""What makes a chart with lanes impossible to play."""

import numpy as np

from earmark.chart.chart import Chart
from earmark.chart.lanes.rows import is_long, notes
from earmark.chart.objects import LEAST_GAP, NO_LANE, Objects
from earmark.chart.timing_map import EDGE
from earmark.core.arrays import distinct
from earmark.core.item import feature
from earmark.core.scores import Violation


@feature
def violations(chart: Chart) -> list[Violation]:
    """Every break of a rule, in order of time. Raises `Inapplicable` for a chart without lanes."""
    played = notes(chart)
    found = [Violation(time, "note without a lane") for time in played.time[played.lane == NO_LANE].tolist()]
    for lane in distinct(played.lane[played.lane != NO_LANE]).tolist():
        found += _in_lane(played.rows(played.lane == lane), f"lane {lane}")
    return sorted(found)


def _in_lane(played: Objects, lane: str) -> list[Violation]:
    """A note on the very end of a hold is inside it, since the key is still down."""
    time, later = played.time, played.time[1:]
    is_duplicate = np.diff(time).round(6) <= EDGE
    held_until = np.fmax.accumulate(played.end)[:-1]
    is_inside = ((later - held_until).round(6) <= 0) & ~is_duplicate
    is_close = (np.diff(time).round(6) < LEAST_GAP) & ~is_duplicate
    is_unended = is_long(played) & ~(played.end > time)
    inside = zip(later[is_inside].tolist(), held_until[is_inside].tolist(), strict=True)
    return [
        *(Violation(at, "duplicate note", lane) for at in later[is_duplicate].tolist()),
        *(Violation(at, "notes too close", lane) for at in later[is_close].tolist()),
        *(Violation(at, "note inside a hold", f"{lane} is held until {end:.3f} s") for at, end in inside),
        *(Violation(at, "hold without an end", lane) for at in time[is_unended].tolist()),
    ]
