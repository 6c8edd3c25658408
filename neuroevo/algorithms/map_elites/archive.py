"""MAP-Elites (Mouret and Clune, 2015)."""

import math
import warnings

import numpy as np
import torch
from torch import Generator, Tensor

from neuroevo.algorithms.algorithm import Members
from neuroevo.algorithms.cma.search import takes_diagonal
from neuroevo.algorithms.elites.elitist import NONE, Elitist, Entries, differs_from_previous
from neuroevo.algorithms.elites.store import Array
from neuroevo.algorithms.map_elites import variation
from neuroevo.algorithms.map_elites.emitters import Emitters
from neuroevo.algorithms.map_elites.grid import Grid
from neuroevo.algorithms.map_elites.niches import Niches
from neuroevo.algorithms.map_elites.settings import MAPElitesSettings

__all__ = ["MAPElites", "MAPElitesSettings"]


class MAPElites(Elitist[MAPElitesSettings]):
    """Keeps the fittest genome for each cell of a grid of descriptors, and breeds from them all.

    `tell` takes descriptors [population, len(cells)]. A genome stays in its cell until one that has
    played as often does better. So under noise a cell holds its elite, which has played most, and
    challengers that may yet prove better.

    It takes the arguments of `Algorithm`, with the settings of `algorithm.kind = "map_elites"`.

    Examples:
        >>> search = MAPElites(genes=20, cells=[50, 50], ranges=[(-3, 3), (-3, 3)])
        >>> genomes = search.ask()
        >>> search.tell(-genomes.square().sum(1), descriptors=genomes[:, :2])
        >>> genomes, fitness, descriptors = search.elites()
    """

    def elites(self) -> tuple[Tensor, Tensor, Tensor]:
        """Genomes [N, genes], fitness [N] and descriptors [N, descriptors], in the cells' order."""
        values = self._entries.values[self._elites].reshape(-1, 1 + len(self.grid.low))
        fitness, descriptors = map(self._copy_of, (values[:, 0], values[:, 1:]))
        return self._outward(self._genomes(self._elites)), fitness, descriptors

    def members(self) -> Members:
        genomes, fitness, descriptors = self.elites()
        described = {f"descriptor {number}": each for number, each in enumerate(descriptors.T)}
        plays = self._copy_of(self._entries.plays[self._elites])
        return Members(genomes, described | {"fitness": fitness, "plays": plays})

    def metrics(self) -> dict[str, float]:
        fitness = self._merits()[self._elites]
        return {
            "coverage": len(fitness) / math.prod(self.grid.cells),
            "qd_score": float((fitness - self.settings.qd_offset).sum()),
        }

    @property
    def _descriptor_width(self) -> int:
        return len(self.grid.low)

    def _prepare(self) -> None:
        niches, grid = self.settings.niches, Grid.of(self.settings.cells, self.settings.ranges)
        self.grid: Grid | Niches = Niches((niches,)) if niches else grid
        self._elites = NONE
        """The entries that hold a cell, in the cells' order."""
        self._has_warned_of_range = False
        searches, origin = self.settings.searches, self._waiting.new_zeros(self.genes)
        diagonal = not searches or takes_diagonal(self.settings.covariance, self.genes, searches)
        self._emitters = Emitters(searches, origin, diagonal=diagonal)

    def _merits(self) -> Array:
        return self._entries.values[:, 0]

    def _ranking(self) -> Array:
        """The elites by fitness, of which the proven come first."""
        keys = -self._merits()[self._elites], -self._proof(self._entries)[self._elites]
        return self._elites[np.lexsort(keys)]

    def _breed(self, count: int, generator: Generator, dice: np.random.Generator) -> Tensor:
        settings, rows = self.settings, self._entries.rows
        searched = self._emitters.ask(
            settings.for_searches(count),
            settings.cma_sigma,
            lambda: self._store.genomes[dice.choice(rows)],
            generator,
        )
        count -= self._emitters.asked
        pairs = rows[dice.integers(len(rows), size=(count, 2))]
        pairs = np.concat([pairs, self._entries.rows[self._replayed, None].repeat(2, 1)])
        along = np.zeros(len(pairs))
        along[:count] = dice.normal(0, settings.line_sigma, count)
        genomes = variation.on_lines(self._store.genomes, pairs, along)
        self._mutate(genomes[:count], generator, dice)
        if not searched:
            return genomes
        return torch.cat([genomes[:count], *map(self._encoding.encode, searched), genomes[count:]])

    def _mutate(self, genomes: Tensor, generator: Generator, dice: np.random.Generator) -> None:
        variation.add_noise(genomes, generator, self.settings.iso_sigma)
        if self.settings.weight_range:
            genomes.clamp_(*self.settings.weight_range)

    def _learn(self, fitness: Tensor) -> None:
        descriptors = self._descriptors.cpu().numpy()
        if self.settings.ranges is None or self.settings.niches:
            self.grid = self.grid.stretched(descriptors)
        elif not self._has_warned_of_range:
            self._check_ranges(descriptors)
        self._keep(np.column_stack([fitness.cpu().numpy(), descriptors]))

    def _select(self, entries: Entries, newcomers: int) -> Array:
        fitness, cells = entries.values[:, 0], self.grid.numbers(entries.values[:, 1:])
        if self._emitters.asked:
            self._tell_emitters(fitness, cells, newcomers)

        # Complex numbers sort by both parts in one pass, which is quick where most are in order.
        order = np.column_stack([cells, -fitness]).view(complex)[:, 0].argsort(kind="stable")
        order = order[fitness[order] > -np.inf]
        # Down each cell from its fittest, a genome stays only with more proof than all before it.
        steps = (cells * (self.settings.trials + 1) + self._proof(entries))[order]
        kept = order[differs_from_previous(np.maximum.accumulate(steps))]
        self._elites = np.flatnonzero(differs_from_previous(cells[kept][::-1])[::-1])
        return kept

    def _tell_emitters(self, fitness: Array, cells: Array, newcomers: int) -> None:
        met, cells = np.unique(cells, return_inverse=True)
        best = np.full(len(met), -np.inf)
        np.maximum.at(best, cells[:-newcomers], fitness[:-newcomers])
        theirs = slice(-self._emitters.asked, None)
        fitness, bar = fitness[theirs], best[cells[theirs]]
        is_first = (bar == -np.inf) & (fitness > -np.inf)
        self._emitters.tell(fitness - np.where(is_first, 0, bar), is_first)

    def _check_ranges(self, descriptors: Array) -> None:
        for number, (values, low, high) in enumerate(
            zip(descriptors.T, self.grid.low, self.grid.high, strict=True)
        ):
            if 2 * np.count_nonzero((values < low) | (values > high)) > len(values):
                self._has_warned_of_range = True
                warnings.warn(
                    f"descriptor {number} is outside its range of {low:g} to {high:g} for most "
                    f"genomes, which go to the edge cells. In generation {self.generation} it runs "
                    f"from {values.min():g} to {values.max():g}",
                    stacklevel=4,
                )

    def _arrays(self) -> dict[str, Array]:
        return {"elites": self._elites} | {k: getattr(self.grid, k) for k in self.grid._fields[1:]}

    def _set_arrays(self, arrays: dict[str, Array]) -> None:
        self._elites = arrays["elites"]
        self.grid = type(self.grid)(self.grid.cells, *map(arrays.get, self.grid._fields[1:]))  # type: ignore[arg-type]

    def _tensors(self) -> dict[str, Tensor]:
        return super()._tensors() | self._emitters.tensors()

    def _set_tensors(self, tensors: dict[str, Tensor]) -> None:
        super()._set_tensors(tensors)
        self._emitters.set_tensors(tensors)
