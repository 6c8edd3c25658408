"""Pairs of players that meet from every side."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from neuroevo.engines.seated.court import Fixtures, Outcomes


class Duels(NamedTuple):
    """Mean rewards, [pairs, rounds]. In a round, each of a pair takes each side on one seed."""

    first: Tensor
    second: Tensor

    @property
    def margins(self) -> Tensor:
        return self.first - self.second

    @property
    def points(self) -> Tensor:
        """What the first took of each round: 1, a half or 0."""
        return self.margins.sign() / 2 + 0.5


def duel(
    play: Callable[[Fixtures], Outcomes], first: Tensor, second: Tensor, sides: int, seeds: Tensor
) -> Duels:
    """Between the players `first` and `second`, [pairs] each, on `seeds` [rounds]."""
    a, b, each_side = first[:, None, None], second[:, None, None], torch.arange(sides)
    there = play(Fixtures.of(a, b, each_side, seeds[:, None]))
    if sides == 2:  # the same games, seen from the other side
        return Duels(there.reward.mean(2), there.rival_reward.mean(2))
    back = play(Fixtures.of(b, a, each_side, seeds[:, None]))
    return Duels(there.reward.mean(2), back.reward.mean(2))


def games_a_round(sides: int) -> int:
    return sides if sides == 2 else 2 * sides
