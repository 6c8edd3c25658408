"""A generation's noise, which is drawn again from its key whenever it is needed.

Low-rank noise follows EGGROLL (Sarkar et al., 2025): a matrix's noise is the product of two thin
normal ones, scaled so that each entry has a variance of 1.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from neuroevo.networks.factors import Factoring

_HELD = 2**23
"""Noise of up to this many numbers has one key, and is drawn once. It is also a batch's size."""
_PER_KEY = 2**17
"""Any other has a key for each run of directions with about this many numbers."""


class Noise:
    """A direction for each mirrored pair. `generator` gives the stream of a key."""

    def __init__(self, factoring: Factoring, pairs: int, generator: Callable[[str], Generator]):
        self.factoring, self.pairs, self._generator = factoring, pairs, generator
        is_held = pairs * factoring.width <= _HELD
        self._run = pairs if is_held else max(_PER_KEY // factoring.width, 1)
        self._held = self._drawn(0) if is_held else None
        self.plain = None if factoring.has_factors else self._held
        """All the directions, [pairs, genes], if they are held in that form. Do not change it."""

    def of(self, which: Tensor) -> Tensor:
        """A new tensor of these directions, [N, width]. None depends on what else is asked for."""
        if self._held is not None:
            return self._held.index_select(0, which.to(self._held.device))
        runs, places = (which // self._run).unique(return_inverse=True)
        drawn = [self._drawn(run) for run in runs.tolist()]
        rows = torch.cat(drawn) if len(drawn) > 1 else drawn[0]
        if len(which) == len(rows) == 1:  # a copy would double the memory
            return rows
        return rows.index_select(0, (places * self._run + which % self._run).to(rows.device))

    def average(
        self,
        weights: Tensor,
        which: Tensor | None = None,
        change: Callable[[Tensor], Tensor] | None = None,
    ) -> Tensor:
        """The mean of the directions `which`, or of all, each times its weight: [genes]."""
        if self.plain is not None and which is None and not change:
            return (self.plain * weights.unsqueeze(1)).sum(0).div_(self.pairs)
        which, factoring = torch.arange(self.pairs) if which is None else which, self.factoring
        total = weights.new_zeros(factoring.genes)
        for batch in _batches(len(which), factoring.width):
            rows = self.of(which[batch])
            rows = change(rows) if change else rows
            rows[:, : factoring.linear_width] *= weights[batch, None]
            factoring.add_up(rows, total)
        return total.div_(len(which))

    def _drawn(self, run: int) -> Tensor:
        generator, factoring = self._generator(f" {run}" if run else ""), self.factoring
        shape = min(self._run, self.pairs - run * self._run), factoring.width
        rows = torch.randn(shape, generator=generator, dtype=torch.float32, device=generator.device)
        if factoring.rank > 1:
            rows[:, factoring.linear_width :] /= factoring.rank**0.5
        return rows


@dataclass(frozen=True)
class Samples:
    """Genomes as a mean and steps from it. Genome `i + pairs` mirrors genome `i`."""

    mean: Tensor
    sigma: Tensor | float
    """A tensor is [genes], and with low-rank noise it is the same for all."""
    noise: Noise

    def steps(self, which: Tensor) -> Tensor:
        """Those of the genomes `which`, in the form of `noise.factoring`: [N, width]."""
        pairs = self.noise.pairs
        steps = self._forward(which % pairs)
        signs = torch.where(which < pairs, 1.0, -1.0).to(steps)[:, None]
        steps[:, : self.noise.factoring.linear_width] *= signs
        return steps

    def genomes(self, which: Tensor) -> Tensor:
        """[N, genes]"""
        return self.noise.factoring.expanded(self.steps(which)).add_(self.mean)

    def all_genomes(self) -> Tensor:
        if self.noise.plain is not None:
            changes = self.noise.plain * self.sigma
            return torch.cat([self.mean + changes, self.mean - changes])
        pairs, factoring = self.noise.pairs, self.noise.factoring
        genomes, which = self.mean.new_empty(2, pairs, factoring.genes), torch.arange(pairs)
        for batch in _batches(pairs, factoring.genes):
            changes = factoring.expanded(self._forward(which[batch]))
            torch.add(self.mean, changes, out=genomes[0, batch])
            torch.sub(self.mean, changes, out=genomes[1, batch])
        return genomes.flatten(0, 1)

    def _forward(self, pairs: Tensor) -> Tensor:
        steps, width = self.noise.of(pairs), self.noise.factoring.linear_width
        steps[:, :width] *= self.sigma[:width] if isinstance(self.sigma, Tensor) else self.sigma
        return steps


def _batches(count: int, width: int) -> Iterator[slice]:
    size = max(_HELD // width, 1)
    return (slice(first, first + size) for first in range(0, count, size))
