"""A few seeds that stand for many, in a game that can begin in only a few ways.

Where cards are dealt, a sample of seeds has some hands too often, and the mixture that is safe on
that sample is not safe in the game. A reset shows the deal at far less cost than games do.
"""

from collections.abc import Hashable, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import torch
from torch import Tensor


class Rounds(NamedTuple):
    seeds: Tensor
    weights: Tensor | None = None
    """What each counts for, summing to 1. By default, they count alike."""

    def mean(self, values: Tensor) -> Tensor:
        """Over the last axis, which has an item for each seed."""
        return values.mean(-1) if self.weights is None else (values * self.weights).sum(-1)


def stratified(seeds: Tensor, deals: Sequence[Hashable], count: int) -> Rounds:
    """`count` of the seeds, with each deal counting for its share of them all.

    With more deals than that, it is just the first seeds.
    """
    groups: dict[Hashable, list[int]] = {}
    for place, deal in enumerate(deals):
        groups.setdefault(deal, []).append(place)
    if len(groups) > count:
        return Rounds(seeds[:count])
    in_turn = chain.from_iterable(zip_longest(*groups.values()))
    places = [place for place in in_turn if place is not None][:count]
    picked = [deals[place] for place in places]
    weights = [len(groups[deal]) / len(deals) / picked.count(deal) for deal in picked]
    return Rounds(seeds[places], torch.tensor(weights, dtype=torch.float64))
