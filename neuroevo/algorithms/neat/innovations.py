"""Innovation numbers, which say which genes of two genomes stand for the same structure."""

import numpy as np
from numpy.typing import NDArray

from neuroevo.algorithms.neat.mutation import NOTHING
from neuroevo.networks import GraphLayout
from neuroevo.networks.layout import CONNECTION_COUNT, HIDDEN_COUNT, MAX_NUMBER, Rows

Keys = NDArray[np.int64]
"""[P]: for each child, what names its new structure, or `NOTHING`."""

_MOST_FOR_A_CHILD = 3


def number(layout: GraphLayout, rows: Rows, splits: Keys, joins: Keys, unused: int) -> int:
    """Number the children's last genes from `unused` on, and give the next number after those.

    Children that made the same change get the same numbers.
    """
    nodes, connections = layout.nodes(rows)["innovation"], layout.connections(rows)["innovation"]
    ends = rows[:, CONNECTION_COUNT].astype(int)

    splitters, kinds, count = _kinds(splits)
    numbers, last = unused + 3 * kinds, ends[splitters] - 1
    nodes[splitters, layout.outputs + rows[splitters, HIDDEN_COUNT].astype(int) - 1] = numbers
    connections[splitters, last - 1], connections[splitters, last] = numbers + 1, numbers + 2
    unused += 3 * count

    joiners, kinds, count = _kinds(joins)
    connections[joiners, ends[joiners] - 1] = unused + kinds
    return unused + count


def first_unused(layout: GraphLayout, rows: Rows) -> int:
    highest = (genes["innovation"].max(initial=0) for genes in _all_genes(layout, rows))
    return max(layout.first_innovation, int(max(highest)) + 1)


def may_run_out(unused: int, population: int) -> bool:
    return unused + _MOST_FOR_A_CHILD * population > MAX_NUMBER


def without_gaps(layout: GraphLayout, rows: Rows) -> tuple[Rows, int]:
    """A copy renumbered in the same order, and the next number. Those that died out are reused."""
    rows, first = rows.copy(), layout.first_innovation
    fields = [genes["innovation"] for genes in _all_genes(layout, rows)]
    living = np.unique(np.concat([field[field >= first] for field in fields]))
    for field in fields:
        is_grown = field >= first
        field[is_grown] = first + np.searchsorted(living, field[is_grown])
    return rows, first + len(living)


def _kinds(keys: Keys) -> tuple[NDArray[np.int64], NDArray[np.int64], int]:
    """The children that have a key, which of the distinct keys each has, and how many those are."""
    children = np.flatnonzero(keys != NOTHING)
    distinct = np.unique(keys[children])
    return children, np.searchsorted(distinct, keys[children]), len(distinct)


def _all_genes(layout: GraphLayout, rows: Rows) -> tuple[NDArray[np.void], ...]:
    return layout.nodes(rows), layout.connections(rows)
