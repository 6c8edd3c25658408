"""Sorting a population into species, which outlive their members."""

from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from neuroevo.algorithms.neat.alignment import Costs, distance
from neuroevo.algorithms.neat.settings import NEATSettings
from neuroevo.networks import GraphLayout
from neuroevo.networks.layout import Room, Rows
from neuroevo_envs.compiled import compiled, kernel

Indices = NDArray[np.int64]
Fitness = NDArray[np.float64]

FIRST_THRESHOLD = 3.0
_MIN_THRESHOLD, _MAX_THRESHOLD = 1e-6, 1e12
_ADAPTATION = 0.2
"""The threshold changes by this power of the ratio of the species to their target."""
_MIN_MEAN_SIZE = 5


class Species(NamedTuple):
    """The living species, oldest first: [S] each."""

    numbers: Indices
    """Counted from 0 over the whole run."""
    leaders: Indices
    """The fittest member. It stands for the species when the next generation is sorted."""
    records: Fitness
    """The highest fitness that any member has had."""
    stagnant: Indices
    """Generations since that record."""

    @classmethod
    def none(cls) -> Self:
        none = np.empty(0, np.int64)
        return cls(none, none, np.empty(0), none)

    def only(self, kept: Any) -> Self:
        return type(self)(*(column[kept] for column in self))

    def succeeded(self, labels: Indices, fitness: Fitness, born: int) -> tuple[Self, Indices]:
        """The species after a generation, and its labels among those.

        Labels past the present species are new ones, to be numbered from `born` on.
        """
        best_first = ranking(fitness)
        present, places = np.unique(labels[best_first], return_index=True)
        leaders, old = best_first[places], self.only(present[present < len(self.numbers)])
        known, records = len(old.numbers), fitness[leaders]
        stagnant = np.zeros_like(leaders)
        stagnant[:known] = np.where(records[:known] > old.records, 0, old.stagnant + 1)
        records[:known] = np.maximum(records[:known], old.records)
        numbers = np.append(old.numbers, born + np.arange(len(present) - known))
        return type(self)(numbers, leaders, records, stagnant), np.searchsorted(present, labels)


def ranking(fitness: Fitness) -> Indices:
    """All indices from the fittest down. Ties keep their order, in which elites come first."""
    return (-fitness).argsort(kind="stable")


def labels_of(
    layout: GraphLayout, settings: NEATSettings, rows: Rows, known: Rows, threshold: float
) -> Indices:
    """Each genome joins the first species whose representative is near enough, or founds one.

    `known` are the representatives so far. Past twice the target, a stranger joins the nearest.
    """
    labels, most = np.empty(len(rows), np.int64), 2 * _target(settings) - 1
    representatives = layout.blank(max(most, len(known)))
    representatives[: len(known)] = known
    costs = settings.figures(Costs)
    _sorter()(rows, representatives, len(known), layout.room, costs, threshold, labels)
    return labels


def adapted(threshold: float, count: int, settings: NEATSettings) -> float:
    """The threshold for the next generation: wider if there are too many species."""
    moved: float = threshold * (count / _target(settings)) ** _ADAPTATION
    return min(max(moved, _MIN_THRESHOLD), _MAX_THRESHOLD)


def _target(settings: NEATSettings) -> int:
    return max(min(settings.species, settings.population // _MIN_MEAN_SIZE), 1)


@cache
def _sorter() -> Any:
    def sort_into_species(
        rows: Rows,
        representatives: Rows,
        count: int,
        room: Room,
        costs: Costs,
        threshold: float,
        labels: Indices,
    ) -> None:
        for index in range(len(rows)):
            row = rows[index]
            label, is_near = _nearest(row, representatives[:count], room, costs, threshold)
            if not is_near and count < len(representatives):
                label, count = count, count + 1
                for gene in range(len(row)):
                    representatives[label, gene] = row[gene]
            labels[index] = label

    return kernel(sort_into_species)


@compiled
def _nearest(
    row: Rows, representatives: Rows, room: Room, costs: Costs, threshold: float
) -> tuple[int, bool]:
    """The first within the threshold, or else the nearest, and which of the two it is."""
    nearest, least = 0, np.inf
    for label in range(len(representatives)):
        apart = distance(row, representatives[label], room, costs)
        if apart < threshold:
            return label, True
        if apart < least:
            nearest, least = label, apart
    return nearest, False
