"""The largest matching of a bipartite graph, whose edges are sorted by row and then by column."""

import numpy as np

from earmark.core.arrays import Array, run_starts


def largest_matching(rows: Array, columns: Array) -> tuple[Array, Array]:
    """The most edges that share no end."""
    if not len(rows) or (run_starts(rows).all() and np.bincount(columns).max() == 1):
        return rows, columns
    if (kept := _in_order(rows, columns)) is not None:
        return rows[kept], columns[kept]
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    graph = csr_array((np.ones(len(rows), dtype=bool), columns, rows.searchsorted(np.arange(rows[-1] + 2))))
    partner = maximum_bipartite_matching(graph, perm_type="column")
    matched = (partner >= 0).nonzero()[0]
    return matched, partner[matched]


def _in_order(rows: Array, columns: Array) -> Array | None:
    """The edges that join the nth row of each cluster to its nth column, if no matching can be larger.

    That settles quantised notes that are doubled in unison, so that a short run need not wait for SciPy's import.
    """
    begins = run_starts(rows)
    row, column = begins.cumsum(), (np.bincount(columns) > 0).cumsum()[columns]
    # A cluster begins with a row from which on all columns are higher than all before.
    begins[1:] &= np.minimum.accumulate(column[::-1])[-2::-1] > np.maximum.accumulate(column)[:-1]
    firsts, cluster = begins.nonzero()[0], begins.cumsum() - 1
    row -= row[firsts][cluster]
    column -= np.minimum.reduceat(column, firsts)[cluster]
    most = np.minimum(np.maximum.reduceat(row, firsts), np.maximum.reduceat(column, firsts)) + 1
    kept = (row == column).nonzero()[0]
    return kept if len(kept) == most.sum() else None
