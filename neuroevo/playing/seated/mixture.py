"""A mixed strategy: genomes, of which each game draws one."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor

from neuroevo.protocol.snapshot import Snapshot
from neuroevo.seeds import derive


class Mixture(NamedTuple):
    genomes: Tensor
    """[count, genes]"""
    shares: Tensor
    """float64 [count]: the chance of each."""

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        if "mixture" not in snapshot:
            return cls(snapshot["genome"][None].cpu(), torch.ones(1).double())
        return cls(snapshot["mixture"].cpu(), snapshot["shares"].cpu())

    def snapshot(self) -> Snapshot:
        """Its `genome` is the one with the largest share."""
        mixed = {"mixture": self.genomes, "shares": self.shares} if len(self.shares) > 1 else {}
        return {"genome": self.genomes[self.shares.argmax()]} | mixed

    def drawn(self, seeds: Sequence[int], purpose: str) -> Tensor:
        """Which genome plays on each seed. Draws for different purposes are independent."""
        if len(self.shares) == 1:
            return torch.zeros(len(seeds), dtype=torch.int64)
        places = torch.tensor(
            [derive(seed, purpose) / 2**60 for seed in seeds], dtype=torch.float64
        )
        return torch.searchsorted(self.shares.cumsum(0), places).clamp(max=len(self.shares) - 1)
