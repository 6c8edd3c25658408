"""What a cross table comes to: a rating for each player, and the safest way to mix them."""

import math

import choix
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

Table = NDArray[np.float64]

_ELO = 400 / math.log(10)
_SLACK = 1e-7


def elo(points: Table, rounds: int) -> Table:
    """Bradley-Terry ratings on Elo's scale, with a mean of 0.

    `points[i, j]` is the share that `i` took of so many `rounds` against `j`. Each player is also
    given one drawn round, spread over the others, so that a perfect record has a finite rating.
    """
    if (count := len(points)) < 2:
        return np.zeros(count)
    wins = (rounds * points + 0.5 / (count - 1)) * (1 - np.eye(count))
    ratings: Table = _ELO * choix.ilsr_pairwise_dense(wins, max_iter=10_000, tol=1e-4)
    return ratings


def equilibrium(margins: Table) -> Table:
    """Shares of the players, such that none of them beats that mixture on average.

    `margins[i, j]` is by how much `i` beats `j`, and so equals `-margins[j, i]`. Of all such
    mixtures, it is the one that beats the whole field by most.
    """
    count, scaled = len(margins), margins / (np.abs(margins).max() or 1)
    preference = scaled.mean(1) + 1e-6 * np.arange(count)  # among equals, the later
    solved = linprog(-preference, scaled, np.full(count, _SLACK), np.ones((1, count)), [1.0])
    shares: Table = np.where(solved.x > 1e-4, solved.x, 0)
    return shares / float(shares.sum())
