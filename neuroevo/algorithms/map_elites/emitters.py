"""CMA-ES searches that climb towards whatever improves an archive (Fontaine et al., 2020)."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Generator, Tensor

from neuroevo.algorithms.cma.search import Samples, Search
from neuroevo.algorithms.elites.store import Array


class Emitters:
    def __init__(self, count: int, origin: Tensor, *, diagonal: bool) -> None:
        self._searches = [Search.around(origin, 1, diagonal=diagonal)] * count
        self._is_spent = torch.ones(count, dtype=torch.bool, device=origin.device)
        self._asked: list[tuple[Search, Samples]] = []

    def ask(
        self, at_most: int, sigma: float, parent: Callable[[], Tensor], generator: Generator
    ) -> list[Tensor]:
        """An equal batch from each. One that is spent first starts again, from a `parent`."""
        self._asked = []
        if not self._searches or (count := at_most // len(self._searches)) < 2:
            return []
        for search, is_spent in zip(self._searches, self._is_spent.tolist(), strict=True):
            if is_spent:
                search = Search.around(parent(), sigma, diagonal=search.is_diagonal)
            self._asked.append((search, search.sample(count, generator)))
        return [samples.genomes for _, samples in self._asked]

    @property
    def asked(self) -> int:
        """How many genomes are waiting for `tell`."""
        return sum(len(samples.genomes) for _, samples in self._asked)

    def tell(self, gains: Array, is_first: Array) -> None:
        """For each genome: its fitness over its cell's best, and whether that cell was empty.

        Those that fill a cell rank above all others.
        """
        gains, is_first = (each.reshape(len(self._asked), -1) for each in (gains, is_first))
        rankings = torch.as_tensor(np.lexsort((-gains, ~is_first)), device=self._is_spent.device)
        self._searches = [
            search.updated(samples, ranking)
            for (search, samples), ranking in zip(self._asked, rankings, strict=True)
        ]
        is_spent = [
            not np.any(improved) or search.has_collapsed
            for search, improved in zip(self._searches, is_first | (gains > 0), strict=True)
        ]
        self._is_spent, self._asked = torch.tensor(is_spent, device=rankings.device), []

    def tensors(self) -> dict[str, Tensor]:
        return {"is_spent": self._is_spent} | {
            f"emitter.{number}.{name}": value
            for number, search in enumerate(self._searches)
            for name, value in search._asdict().items()
        }

    def set_tensors(self, tensors: dict[str, Tensor]) -> None:
        self._is_spent, self._asked = tensors["is_spent"], []
        self._searches = [
            Search._make(tensors[f"emitter.{number}.{name}"] for name in Search._fields)
            for number in range(len(self._searches))
        ]
