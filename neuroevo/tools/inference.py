"""What a few runs' scores say about the methods that made them. The run is the unit throughout."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, count
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from neuroevo.tools import mann_whitney

Scores = NDArray[np.float64]
Interval = tuple[float, float]

LEVEL = 0.05
_RESAMPLES = 10_000
_MAX_GROUPS_IN_ALL_PAIRS = 10


class Summary(NamedTuple):
    """Intervals are percentile bootstraps, and one run has none."""

    median: float
    median_interval: Interval | None
    iqm: float
    """The interquartile mean: that of the middle half of the runs."""
    iqm_interval: Interval | None


class Pair(NamedTuple):
    first: str
    second: str
    chance: float
    """That a run of the first beats a run of the second. A tie counts half."""
    interval: Interval | None
    p_value: float
    """Of a two-sided Mann-Whitney test, raised by Holm's method for the number of pairs."""
    verdict: Literal["better", "cannot tell", "too few seeds to tell"]


def summarise(scores: Scores) -> Summary:
    resampled = np.random.default_rng(0).choice(np.sort(scores), (_RESAMPLES, len(scores)))
    medians, iqms = np.median(resampled, 1), stats.trim_mean(resampled, 0.25, 1)
    return Summary(
        float(np.median(scores)),
        _interval(medians, len(scores)),
        float(stats.trim_mean(scores, 0.25)),
        _interval(iqms, len(scores)),
    )


def pairs(groups: Mapping[str, Scores]) -> list[Pair]:
    """Each pair, with its likelier winner first. Of many groups, only the first one's pairs."""
    names, family = list(groups), math.comb(len(groups), 2)
    chosen = (
        list(combinations(names, 2))
        if len(names) <= _MAX_GROUPS_IN_ALL_PAIRS
        else [(names[0], other) for other in names[1:]]
    )
    p_values = _holm(
        [mann_whitney.p_value(groups[one], groups[other]) for one, other in chosen], family
    )
    found = []
    for (first, second), p_value in zip(chosen, p_values, strict=True):
        if _wins(groups[first], groups[second]).mean() < 0.5:
            first, second = second, first
        ours, theirs = groups[first], groups[second]
        pair = Pair(first, second, *_chance(ours, theirs), p_value, "better")
        if p_value > LEVEL:
            could_tell = _can_tell(len(ours), len(theirs), family)
            pair = pair._replace(verdict="cannot tell" if could_tell else "too few seeds to tell")
        found.append(pair)
    return found


def seeds_needed(groups: int) -> int:
    """The fewest for each group with which any difference could be told."""
    return next(runs for runs in count(1) if _can_tell(runs, runs, math.comb(groups, 2)))


def _can_tell(first: int, second: int, family: int) -> bool:
    """Whether it would be enough that every run of one group beat every run of the other."""
    return 2 * family / math.comb(first + second, first) <= LEVEL


def _wins(first: Scores, second: Scores) -> Scores:
    signs: Scores = np.sign(np.sort(first)[:, None] - np.sort(second))
    return (signs + 1) / 2


def _chance(first: Scores, second: Scores) -> tuple[float, Interval | None]:
    wins, dice = _wins(first, second), np.random.default_rng(0)
    rows, columns = (dice.multinomial(n, [1 / n] * n, _RESAMPLES) for n in wins.shape)
    resampled = (rows @ wins * columns).sum(1) / wins.size
    return float(wins.mean()), _interval(resampled, min(wins.shape))


def _holm(p_values: Sequence[float], family: int) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    raised = np.maximum.accumulate(np.array(p_values)[order] * (family - np.arange(len(order))))
    return [min(float(each), 1.0) for each in raised[order.argsort()]]


def _interval(resampled: Scores, runs: int) -> Interval | None:
    low, high = np.quantile(resampled, (LEVEL / 2, 1 - LEVEL / 2))
    return (float(low), float(high)) if runs > 1 else None
