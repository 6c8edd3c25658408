"""The champions that a run keeps, and how they do against each other."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from neuroevo.engines.seated.deals import Rounds
from neuroevo.playing.seated.duels import Duels
from neuroevo.playing.seated.mixture import Mixture
from neuroevo.playing.seated.ratings import elo, equilibrium


class League(NamedTuple):
    """Its members are in order of age. Every tensor is on the CPU, and none is ever changed."""

    genomes: Tensor
    """[members, genes]"""
    born: Tensor
    """The generation of each."""
    margins: Tensor
    """[members, members]: by how much reward each beats each other."""
    points: Tensor
    """[members, members]: the share of their rounds that each took from each other."""
    ratings: Tensor
    """On Elo's scale, where the run's first champion began at 0."""
    shares: Tensor
    """The mixture of them that none of them beats."""

    @classmethod
    def empty(cls, genes: int) -> Self:
        none, table = torch.empty(0).double(), torch.empty(0, 0).double()
        return cls(torch.empty(0, genes), none.long(), table, table, none, none)

    @property
    def size(self) -> int:
        return len(self.genomes)

    def joined_by(
        self, genome: Tensor, generation: int, duels: Duels, rounds: Rounds, room: int
    ) -> Self:
        """With a new champion, given its `duels` with each member, and at most `room` members."""
        margins = _extended(self.margins, rounds.mean(duels.margins), 0)
        points = _extended(self.points, rounds.mean(duels.points), 0.5)
        ratings = torch.from_numpy(elo(points.numpy(), len(rounds.seeds)))
        if self.size:  # the field's level carries over, so ratings compare across the run
            ratings += self.ratings.mean() - ratings[:-1].mean()
        league = type(self)(
            torch.cat([self.genomes, genome[None].cpu()]),
            torch.cat([self.born, torch.tensor([generation])]),
            margins,
            points,
            ratings,
            torch.from_numpy(equilibrium(margins.numpy())),
        )
        while league.size > room:
            league = league._without(league._most_spare())
        return league

    def safest(self) -> Mixture:
        """The latest member that no other beats, since it has learnt most, or else the mixture."""
        if len(unbeaten := self.genomes[(self.margins >= 0).all(1)]):
            return Mixture.of({"genome": unbeaten[-1]})
        return Mixture(self.genomes[self.shares > 0], self.shares[self.shares > 0])

    def _most_spare(self) -> int:
        """The member whose results are most like a later one's. One in the mixture goes last."""
        rows = self.margins.numpy()
        distances = np.square(rows[:, None] - rows).sum(2)
        distances[np.tril_indices(self.size)] = np.inf
        return int(np.lexsort((distances.min(1)[:-1], self.shares.numpy()[:-1]))[0])

    def _without(self, member: int) -> Self:
        kept = torch.arange(self.size) != member
        margins, shares = self.margins[kept][:, kept], self.shares[kept]
        if self.shares[member]:
            shares = torch.from_numpy(equilibrium(margins.numpy()))
        points = self.points[kept][:, kept]
        return type(self)(
            self.genomes[kept], self.born[kept], margins, points, self.ratings[kept], shares
        )


def _extended(table: Tensor, row: Tensor, even: float) -> Tensor:
    """With a last row, and the column that mirrors it about `even`."""
    larger = table.new_full((len(table) + 1,) * 2, even)
    larger[:-1, :-1], larger[-1, :-1], larger[:-1, -1] = table, row, 2 * even - row
    return larger
