"""Storage for kept genomes, on any device.

A state must not change once it is taken, and a run takes one each generation. Copying a large
archive that often would cost more than breeding it, so genomes are only ever added at the end.
"""

from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Array: TypeAlias = NDArray[Any]

_SLACK = 1.5
_SPARE_GENES = 2**13
"""Beyond the slack, so that a small store is not tidied each generation."""


class EliteStore:
    def __init__(self, genomes: Tensor) -> None:
        self._room = self.genomes = genomes
        """[rows, genes], of which some may be no longer wanted. No row ever changes."""

    def at(self, rows: Array) -> Tensor:
        return _rows_of(self.genomes, rows)

    def stock(self, rows: Array, newcomers: Tensor) -> Array:
        """Keep the genomes at `rows`, where `newcomers` count as the rows past the last.

        It gives the rows that they are then at.
        """
        used, genes = self.genomes.shape
        arriving = np.flatnonzero(rows >= used)
        end = used + len(arriving)
        if end > self._room.shape[0]:
            self._room = self._room.new_empty(int(_SLACK * end), genes)
            self._room[:used] = self.genomes
        _rows_of(newcomers, rows[arriving] - used, out=self._room[used:end])
        self.genomes, rows = self._room[:end], rows.copy()
        rows[arriving] = np.arange(used, end)
        if end <= _SLACK * len(rows) + _SPARE_GENES // genes:
            return rows
        self._room = self._room.new_empty(end, genes)
        self.genomes = _rows_of(self.genomes, rows, out=self._room[: len(rows)])
        return np.arange(len(rows))


def on_device(values: Array, device: torch.device) -> Tensor:
    """On the CPU, it shares their memory."""
    return torch.from_numpy(values).to(device)


def _rows_of(genomes: Tensor, rows: Array, out: Tensor | None = None) -> Tensor:
    return torch.index_select(genomes, 0, on_device(rows, genomes.device), out=out)
