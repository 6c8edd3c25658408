"""A generation's genomes, which need not all be in memory at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from neuroevo.algorithms.noise import Samples

GENES_AT_ONCE = 2**24
"""Genomes that are made on demand come in chunks of about this many genes: 64 MiB."""


@dataclass(frozen=True)
class Candidates:
    count: int
    genes: int
    rows: Callable[[Tensor], Tensor]
    """From indices [N] to those genomes, float32 [N, genes]."""
    held: Tensor | None = None
    """All of them, if they are in memory anyway."""
    samples: Samples | None = None
    """The same genomes as a mean and steps from it, if that is what they are."""

    @classmethod
    def of(cls, genomes: Tensor) -> Self:
        return cls(genomes.shape[0], genomes.shape[1], genomes.__getitem__, genomes)

    @classmethod
    def around(cls, samples: Samples) -> Self:
        return cls(2 * samples.noise.pairs, len(samples.mean), samples.genomes, samples=samples)

    def chunks(self) -> Iterator[tuple[slice, Tensor]]:
        """Which genomes, and those genomes, until all have been given."""
        size = max(GENES_AT_ONCE // self.genes, 1) if self.held is None else self.count
        for first in range(0, self.count, size):
            which = slice(first, min(first + size, self.count))
            yield (
                which,
                self.rows(torch.arange(first, which.stop)) if self.held is None else self.held,
            )
