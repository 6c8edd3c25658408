"""What an engine is asked to play, and what it gives back."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import torch
from torch import Tensor

from neuroevo.policies import Policy

Episodes: TypeAlias = dict[str, Tensor]
"""Each of a task's results, such as `reward` and `steps`, as float64 [matches, episodes].

With several seats, `reward` is [matches, episodes, seats].
"""

SEEN = "observations"
"""With `measure`: each observed value's sum and sum of squares, [matches, episodes, 2, values]."""

LAST = "observation"
"""With `keeps_last`: the last observation that was acted on, [matches, episodes, values]."""

CUT, FAILED = "cut", "failed"
"""Flags, which are among the results only if some episode has them.

A cut episode met a step limit of ours. In a failed one, the env raised or the policy gave NaN.
"""


class Matches(NamedTuple):
    """All that decides some episodes. A match is one line-up of players, on one or more seeds."""

    policy: Policy
    """The engine's own, but for its input statistics and whether it draws its actions. If torch
    decides, any like it."""
    genomes: Tensor
    """float32 [P, genes]"""
    players: Tensor
    """int64 [matches, seats]: which genome takes each seat. Among several, -1 is random play."""
    seeds: Tensor
    """int64 [matches, episodes]"""
    measure: bool = False
    """Whether the results include `SEEN`."""
    max_steps: int | None = None
    """Where to cut the episodes of a foreign env, if before its own limit."""
    watched: Tensor | None = None
    """bool [matches, episodes]: those to be played again the plain way, as a check."""
    keeps_last: bool = False
    """Whether the results include `LAST`. It is for games of one seat."""

    @classmethod
    def alone(
        cls, policy: Policy, genomes: Tensor, seeds: Tensor, measure: bool = False, **more: Any
    ) -> Self:
        """A match of one seat for each genome, on the seeds [E] or [P, E]."""
        players = torch.from_numpy(np.arange(len(genomes))[:, None])
        return cls(policy, genomes, players, seeds.expand(len(genomes), -1), measure, **more)

    def in_seat(self, seat: int) -> Tensor:
        """The genome that takes a seat in each match: [matches, genes]."""
        players = self.players[:, seat]
        is_in_order = players.equal(torch.arange(len(self.genomes)))
        return self.genomes if is_in_order else self.genomes[players.to(self.genomes.device)]

    def part(self, matches: slice | Tensor, episodes: slice = slice(None)) -> Self:
        watched = self.watched if self.watched is None else self.watched[matches, episodes]
        seeds = self.seeds[matches, episodes]
        return self._replace(players=self.players[matches], seeds=seeds, watched=watched)

    def singly(self) -> Self:
        """The same episodes, each as a match of its own."""
        players = self.players.repeat_interleave(self.seeds.shape[1], 0)
        watched = self.watched if self.watched is None else self.watched.reshape(-1, 1)
        return self._replace(players=players, seeds=self.seeds.reshape(-1, 1), watched=watched)


def steps_in(episodes: Episodes) -> int:
    """Summed in NumPy, since a call of torch costs several times as much for so few numbers."""
    return int(episodes["steps"].numpy(force=True).sum())


def gathered(shape: tuple[int, ...], parts: Iterable[tuple[Any, Mapping[str, Any]]]) -> Episodes:
    """Results of this shape, from (index, results) of its parts. An `info.KEY` may leave NaNs."""
    whole: Episodes = {}
    for index, part in parts:
        for name, given in part.items():
            values = torch.as_tensor(given)
            if name not in whole:
                blank = 0 if name in (CUT, FAILED) else torch.nan
                whole[name] = values.new_full(
                    (*shape, *values.shape[2:]), blank, dtype=torch.float64
                )
            whole[name][index] = values.double()
    return whole
