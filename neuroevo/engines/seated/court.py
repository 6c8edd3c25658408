"""Games between sides, on whichever engine suits the task."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from neuroevo.engines import Compute, Matches, make_engine
from neuroevo.engines.ranks import play_shared
from neuroevo.engines.seated.engine import PettingZooEngine
from neuroevo.engines.seated.seating import Lineup, Sides
from neuroevo.engines.seated.task import PettingZooTask, SeatedTask

RANDOM = -1
"""In place of a genome's index: a player whose legal moves are drawn at random."""


class Fixtures(NamedTuple):
    """In each game one player takes a side, and its rival every other seat. All are [games]."""

    players: Tensor
    rivals: Tensor
    sides: Tensor
    seeds: Tensor

    @classmethod
    def of(cls, players: Any, rivals: Any, sides: Any, seeds: Any) -> "Fixtures":
        """From tensors that broadcast to one shape, which the outcomes then have."""
        parts = (torch.as_tensor(each) for each in (players, rivals, sides, seeds))
        return cls(*torch.broadcast_tensors(*parts))

    def seated(self, sides: Sides) -> Tensor:
        """Who takes each seat: [games, seats]."""
        is_own = membership(sides)[self.sides.flatten()]
        return torch.where(is_own, self.players.reshape(-1, 1), self.rivals.reshape(-1, 1))

    def outcomes(self, sides: Sides, rewards: Tensor, steps: Tensor) -> "Outcomes":
        """From each seat's reward, [games, seats]."""
        is_own, shape = membership(sides)[self.sides.flatten()], self.seeds.shape
        own, others = (
            (rewards * which).sum(1) / which.sum(1).clamp(min=1) for which in (is_own, ~is_own)
        )
        return Outcomes(own.view(shape), others.view(shape), steps.reshape(shape))


class Outcomes(NamedTuple):
    reward: Tensor
    """The mean over the seats that the player took."""
    rival_reward: Tensor
    steps: Tensor


def membership(sides: Sides) -> Tensor:
    """bool [sides, seats]"""
    table = torch.zeros(len(sides), sum(map(len, sides)), dtype=torch.bool)
    for row, seats in zip(table, sides, strict=True):
        row[list(seats)] = True
    return table


class Court:
    """Plays genomes of one line-up. Call `close` at the end."""

    def __init__(self, task: SeatedTask, lineup: Lineup, sides: Sides, compute: Compute) -> None:
        self.task, self.sides = task, sides
        self.engine: Any = (
            PettingZooEngine(task, lineup, compute)
            if isinstance(task, PettingZooTask)
            else make_engine(task, lineup.policies[0], compute)
        )

    def play(
        self, lineup: Lineup, genomes: Tensor, fixtures: Fixtures, *, is_shared: bool = False
    ) -> Outcomes:
        """With `is_shared`, every rank makes the same call and plays a part."""
        engine, matches = self.engine, self._matches(lineup, genomes, fixtures)
        played = play_shared(engine, matches) if is_shared else engine.play_matches(matches)
        return fixtures.outcomes(self.sides, played["reward"][:, 0].cpu(), played["steps"].cpu())

    def record(self, lineup: Lineup, genomes: Tensor, fixture: Fixtures) -> Any:
        """The actions of one game, which is a compiled one."""
        return self.engine.record_match(self._matches(lineup, genomes, fixture))

    def close(self) -> None:
        self.engine.close()

    def _matches(self, lineup: Lineup, genomes: Tensor, fixtures: Fixtures) -> Matches:
        policy = lineup if isinstance(self.task, PettingZooTask) else lineup.policies[0]
        seeds = fixtures.seeds.reshape(-1, 1).contiguous()
        return Matches(policy, genomes, fixtures.seated(self.sides), seeds)
