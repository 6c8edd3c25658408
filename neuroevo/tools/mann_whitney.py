"""The Mann-Whitney test, exact with ties too.

SciPy's exact method ignores ties, and its approximation gives a clear result a p that is several
times too high. Switching to that as groups grow would make more seeds look less sure.
"""

import math
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray
from scipy import stats

_MAX_WORK = 2 * 10**9
"""A few seconds. It allows any groups of up to 170, and larger ones that hardly overlap."""


def p_value(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """Two-sided: twice the share of all ways to split the scores that are as one-sided as this."""
    few, many = sorted((first, second), key=len)
    if _points(few, many) > len(few) * len(many):
        few, many = -few, -many
    points, (_, ties) = _points(few, many), np.unique(np.concat([few, many]), return_counts=True)
    if len(ties) > 1 and points * len(few) * (len(few) + len(many)) > _MAX_WORK:
        return float(stats.mannwhitneyu(few, many, method="asymptotic").pvalue)
    return min(2 * _chance_of_at_most(points, len(few), ties.tolist()), 1.0)


def _points(ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> int:
    """Over all pairs, 2 for each win and 1 for each tie."""
    return int((ours[:, None] > theirs).sum() + (ours[:, None] >= theirs).sum())


def _chance_of_at_most(points: int, size: int, ties: list[int]) -> float:
    """That `size` scores drawn at random get at most `points` against the rest.

    `ties` has the count of each distinct score, from the lowest up. They are dealt out in turn, and
    `odds[n][p]` is the chance that n are still to be drawn, and that the others have p points.
    """
    total, dealt = sum(ties), 0
    odds = {size: np.eye(1, points + 1)[0]}
    for count in ties:
        left = total - dealt
        after: dict[int, NDArray[np.float64]] = defaultdict(lambda: np.zeros(points + 1))
        for wanted, chances in odds.items():
            beaten = dealt - (size - wanted)
            for taken in range(max(count - (left - wanted), 0), min(count, wanted) + 1):
                gain = taken * (2 * beaten + count - taken)
                sure_later = 2 * (wanted - taken) * (beaten + count - taken)
                if gain + sure_later <= points:
                    ways = math.comb(wanted, taken) * math.comb(left - wanted, count - taken)
                    share = ways / math.comb(left, count)
                    after[wanted - taken][gain:] += share * chances[: points + 1 - gain]
        odds, dealt = after, dealt + count
    return float(odds[0].sum())
