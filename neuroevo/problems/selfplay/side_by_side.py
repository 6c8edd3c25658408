"""One algorithm for each role, as a single algorithm."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Generator, Tensor

from neuroevo.algorithms import Algorithm
from neuroevo.protocol.snapshot import prefixed, under


class SideBySide(Algorithm):
    """A genome is a genome of each part, and its fitness is one for each: [population, parts].

    Where the parts' populations differ in size, the smaller ones are gone through again.
    """

    def __init__(self, parts: Sequence[Algorithm[Any]]) -> None:
        self.parts = tuple(parts)
        self._starts = list(accumulate(part.genes for part in parts))[:-1]
        self.genes, self.settings = sum(part.genes for part in parts), parts[0].settings
        self.device, self.generation = parts[0].device, 0

    def ask(self) -> Tensor:
        for part in self.parts:
            part.settings = self.settings
        return _joined([part.ask() for part in self.parts])

    def tell(self, fitness: Any, descriptors: Any = None) -> None:
        for part, own in zip(self.parts, fitness.unbind(1), strict=True):
            count = len(part.ask())
            part.tell(own[:count], *([] if descriptors is None else [descriptors[:count]]))
        self.generation += 1

    def champions(self, count: int | None = None) -> Tensor:
        return _joined([part.champions(count) for part in self.parts])

    def start_from(self, genomes: Tensor) -> None:
        for part, own in zip(self.parts, genomes.tensor_split(self._starts, 1), strict=True):
            part.start_from(own)

    def metrics(self) -> dict[str, float]:
        return {
            f"{name}_role{role}": value
            for role, part in enumerate(self.parts)
            for name, value in part.metrics().items()
        }

    def forget_fitness(self) -> None:
        for part in self.parts:
            part.forget_fitness()

    def state(self) -> dict[str, Any]:
        state: dict[str, Any] = {"generation": self.generation}
        for role, part in enumerate(self.parts):
            state |= prefixed(f"role{role}", part.state())
        return state

    def restore(self, state: Mapping[str, Any]) -> None:
        self.generation = state["generation"]
        for role, part in enumerate(self.parts):
            part.restore(under(f"role{role}", dict(state)))

    def _propose(self, generator: Generator) -> Tensor:
        raise NotImplementedError("the parts propose")

    def _learn(self, fitness: Tensor) -> None:
        raise NotImplementedError("the parts learn")

    def _tensors(self) -> dict[str, Tensor]:
        raise NotImplementedError("the parts hold the state")

    def _set_tensors(self, tensors: dict[str, Tensor]) -> None:
        raise NotImplementedError("the parts hold the state")


def _joined(parts: Sequence[Tensor]) -> Tensor:
    rows = torch.arange(max(map(len, parts)))
    return torch.cat([genomes[rows % len(genomes)] for genomes in parts], 1)
