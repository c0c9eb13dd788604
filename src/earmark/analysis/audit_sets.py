"""Set metrics in an audit. One song has no value, so the songs are dealt into sets, which are the units."""

from contextlib import suppress

import numpy as np

from earmark.analysis.audit import Table
from earmark.core.errors import Undefined
from earmark.core.metric import with_settings
from earmark.core.sample import Sample
from earmark.run.results import Variants
from earmark.run.variants import Design

_SETS = 10


def set_table(design: Design, variants: Variants) -> Table:
    """Each set is compared with the intact songs outside it, as generated music is with an unpaired reference."""
    songs, shelf, shelved = sorted(set(variants.songs)), variants.shelf, variants.shelved
    plan, count = design.plan, min(_SETS, max(len(songs) // 2, 1))
    metrics = [metric for metric in plan.metrics if metric.scope == "set"]
    values = np.full((count, len(design.conditions), len(metrics)), np.nan)
    moves_reference = {design.conditions[control.name, None] for control in design.controls if control.moves_reference}
    for index in range(count):
        members = set(songs[index::count])
        inside, outside = (
            {
                key: Sample.of((e for e in entries if (e[1] in members) == wanted), shelf)
                for key, entries in shelved.items()
            }
            for wanted in (True, False)
        )
        for row in design.conditions.values():
            for column, metric in enumerate(metrics):
                name = metric.statistic_name
                sides = [inside.get((row, name)), outside.get((row if row in moves_reference else 0, name))]
                sides = sides[: 1 + metric.needs_reference_set]
                if all(sides):
                    with suppress(Undefined):
                        values[index, row, column] = with_settings(metric.function, plan.settings)(*sides)
    return Table(values, [str(index) for index in range(count)], metrics)
