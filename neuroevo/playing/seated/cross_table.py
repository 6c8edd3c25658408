"""Every player against every other."""

from collections.abc import Mapping
from contextlib import closing
from itertools import combinations
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from neuroevo.playing.seated.agent import SeatedAgent, entrant_for
from neuroevo.playing.seated.contest import Contest
from neuroevo.playing.seated.duels import duel, games_a_round
from neuroevo.playing.seated.ratings import Table, elo, equilibrium

_RESAMPLES = 200


class CrossTable(NamedTuple):
    """Its players run from the highest rating down."""

    names: list[str]
    seeds: range
    games: int
    """Of each pair."""
    rewards: Table
    """[players, players]: the row's mean reward against the column."""
    points: Table
    """The share of their rounds that the row took. In a round each takes each side, on one seed."""
    ratings: Table
    intervals: Table
    """[players, 2]: of 95%."""
    shares: Table
    """The mixture of them that none of them beats."""


def cross_table(players: Mapping[str, object], host: SeatedAgent, seeds: range) -> CrossTable:
    """`players` are rivals as `evaluate` takes them. They meet in the game of `host`."""
    count, sides = len(players), len(host.sides)
    rewards, outcomes = np.zeros((count, count)), np.zeros((count, count, 3))
    entrants = [*map(entrant_for, players.values())]
    with closing(Contest(entrants, host.strategy, host.sides, host.compute)) as contest:
        for a, b in tqdm(
            list(combinations(range(count), 2)), unit="pair", leave=False, disable=None
        ):
            duels = duel(
                contest.play, torch.tensor([a]), torch.tensor([b]), sides, torch.tensor(seeds)
            )
            rewards[a, b], rewards[b, a] = duels.first.mean(), duels.second.mean()
            outcomes[a, b] = [(duels.points == each).sum() for each in (1, 0.5, 0)]

    # Each pair's chances of a win, a draw and a loss, as far as its rounds leave them open.
    chances = np.random.default_rng(0).gamma(outcomes + 1 / 3, size=(_RESAMPLES, *outcomes.shape))
    resampled = [elo(_points(each), len(seeds)) for each in chances]
    points = _points(outcomes)
    ratings, shares = elo(points, len(seeds)), equilibrium(rewards - rewards.T)
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
    intervals = np.stack([np.minimum(low, ratings), np.maximum(high, ratings)], 1)
    order = np.argsort(-ratings, kind="stable")
    return CrossTable(
        [list(players)[each] for each in order],
        seeds,
        len(seeds) * games_a_round(sides),
        rewards[order][:, order],
        points[order][:, order],
        ratings[order],
        intervals[order],
        shares[order],
    )


def _points(outcomes: Table) -> Table:
    """From the wins, draws and losses above the diagonal."""
    above = np.triu(outcomes @ [0.5, 0, -0.5] / outcomes.sum(2).clip(min=1e-300), 1)
    points: Table = 0.5 + above - above.T
    return points
