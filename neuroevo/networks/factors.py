"""A change to a network's weights in short form, with each matrix as a product of two thin ones."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor


class Factors(NamedTuple):
    """They stand for the matrix `left @ right.mT`."""

    left: Tensor
    """[..., rows, rank]"""
    right: Tensor
    """[..., columns, rank]"""


class Factoring:
    """How a step, a row of `width` numbers, stands for a change to a genome of these `shapes`.

    A matrix is held as `Factors` wherever that is shorter. With a rank of 0, a step is a genome.
    """

    def __init__(self, shapes: Iterable[Sequence[int]], rank: int) -> None:
        self.shapes, self.rank = [tuple(shape) for shape in shapes], rank
        self.sizes = [math.prod(shape) for shape in self.shapes]
        self._is_factored = [
            len(shape) == 2 and 0 < rank * sum(shape) < size
            for shape, size in zip(self.shapes, self.sizes, strict=True)
        ]
        self.has_factors = any(self._is_factored)
        kinds = list(zip(self.shapes, self._is_factored, strict=True))
        self._lefts = [shape[0] * rank if is_so else math.prod(shape) for shape, is_so in kinds]
        self._rights = [shape[1] * rank if is_so else 0 for shape, is_so in kinds]
        self.genes, self.width = sum(self.sizes), sum(self._lefts) + sum(self._rights)
        self.linear_width = sum(self._lefts)
        """Scaling a step's first so many numbers scales the whole change. The rest are `right`."""

    def parts(self, steps: Tensor) -> list[Tensor | Factors]:
        """Views of steps [..., width], one for each of `shapes`."""
        pieces, rows = steps.split(self._lefts + self._rights, -1), steps.shape[:-1]
        rights = pieces[len(self.shapes) :]
        return [
            Factors(*(each.unflatten(-1, (-1, self.rank)) for each in (left, right)))
            if is_factored
            else left.reshape((*rows, *shape))
            for shape, is_factored, left, right in zip(
                self.shapes, self._is_factored, pieces, rights, strict=False
            )
        ]

    def expanded(self, steps: Tensor) -> Tensor:
        """Steps [N, width] as changes to a genome, [N, genes]. It may be `steps` itself."""
        if not self.has_factors:
            return steps
        changes = steps.new_empty(len(steps), self.genes)
        for part, change in zip(self.parts(steps), self.tensors(changes), strict=True):
            if isinstance(part, Factors):
                torch.bmm(part.left, part.right.mT, out=change)
            else:
                change.copy_(part)
        return changes

    def add_up(self, steps: Tensor, total: Tensor) -> None:
        """Add the changes that steps [N, width] stand for to `total`, [genes]."""
        if not self.has_factors:
            # A sum, not a matrix product, whose rounding depends on the number of threads.
            total += steps.sum(0) if len(steps) > 1 else steps[0]
            return
        for part, tensor in zip(self.parts(steps), self.tensors(total), strict=True):
            if isinstance(part, Factors):
                left, right = (each.movedim(0, 1).flatten(1) for each in part)
                tensor.addmm_(left, right.mT)
            else:
                tensor += part.sum(0)

    def tensors(self, genomes: Tensor) -> list[Tensor]:
        """Views of genomes [..., genes], one of each of `shapes`."""
        starts, rows = accumulate(self.sizes, initial=0), genomes.shape[:-1]
        return [
            genomes[..., start : start + size].view((*rows, *shape))
            for start, size, shape in zip(starts, self.sizes, self.shapes, strict=False)
        ]
