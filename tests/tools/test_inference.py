import math
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from neuroevo.tools import inference, mann_whitney


def groups(**scores):
    return {name: np.array(each, float) for name, each in scores.items()}


def test_the_interquartile_mean_leaves_out_a_quarter_at_each_end():
    summary = inference.summarise(np.array([1000, 1, 2, 3, 4, 11, 12, -1000.0]))
    assert (summary.median, summary.iqm) == (3.5, (2 + 3 + 4 + 11) / 4)


def test_intervals_hold_the_truth_about_as_often_as_they_say():
    """Of 60 samples, 57 are expected, and fewer than 50 come less than once in a hundred times."""
    found = map(inference.summarise, np.random.default_rng(0).normal(5, 1, (60, 16)))
    intervals = np.array([(each.median_interval, each.iqm_interval) for each in found])
    assert (((intervals[..., 0] < 5) & (intervals[..., 1] > 5)).sum(0) >= 50).all()
    # The median's standard error is 1.25 / sqrt(16), and an interval spans four of those.
    assert np.diff(intervals[:, 0]).mean() == pytest.approx(1.25, rel=0.2)


def test_the_chance_and_its_p_value_come_from_counting_pairs_and_splits():
    scores = groups(low=[1, 2, 2, 5], high=[2, 5, 6, 7, 7])
    (pair,) = inference.pairs(scores)
    assert (pair.first, pair.chance) == ("high", (2 + 3.5 + 4 + 4 + 4) / 20)
    assert pair.interval[0] < pair.chance < pair.interval[1] == 1

    pooled = np.concat(list(scores.values()))

    def chance(chosen):
        ours, theirs = pooled[list(chosen), None], np.delete(pooled, chosen)
        return ((ours > theirs) + (ours == theirs) / 2).mean()

    as_high = sum(chance(chosen) >= pair.chance for chosen in combinations(range(9), 5))
    assert pair.p_value == pytest.approx(2 * as_high / math.comb(9, 5))


@pytest.mark.parametrize(
    ("runs", "count", "verdict"),
    [
        (1, 2, "too few seeds to tell"),
        (3, 2, "too few seeds to tell"),
        (4, 2, "better"),
        (4, 3, "too few seeds to tell"),
        (5, 4, "better"),
        (12, 12, "better"),
    ],
)
def test_even_a_clean_sweep_takes_enough_seeds_for_the_number_of_pairs(runs, count, verdict):
    scores = {str(place): np.arange(runs) - 100.0 * place for place in range(count)}
    assert {pair.verdict for pair in inference.pairs(scores)} == {verdict}
    assert (inference.seeds_needed(count) <= runs) == (verdict == "better")


@pytest.mark.parametrize("runs", [5, 20])
def test_groups_that_all_tie_cannot_be_told_apart(runs):
    (pair,) = inference.pairs(groups(a=[500] * runs, b=[500] * runs))
    assert pair[2:] == (0.5, (0.5, 0.5), 1, "cannot tell")


@pytest.mark.parametrize("distinct", [1, 3, 100])
def test_a_clean_sweep_is_surer_with_each_seed_whatever_the_ties(distinct):
    for runs in (*range(2, 13), 30, 200):
        scores = np.arange(runs, dtype=float) % distinct
        expected = 2 / math.comb(2 * runs, runs)
        assert mann_whitney.p_value(scores, scores + 100) / expected == pytest.approx(1)


def test_p_is_scipys_exact_one_without_ties_and_that_of_every_split_with_them():
    dice, every_split = np.random.default_rng(0), stats.PermutationMethod(n_resamples=np.inf)
    plain = dice.normal(size=25), dice.normal(0.5, size=14)
    tied = [(dice.integers(4, size=6), dice.integers(1, 5, size=4)) for _ in range(5)]
    for pair, method in [(plain, "exact"), *((each, every_split) for each in tied)]:
        expected = stats.mannwhitneyu(*pair, method=method).pvalue
        assert mann_whitney.p_value(*pair) == pytest.approx(expected)


def test_one_run_has_no_interval():
    assert inference.summarise(np.array([3.0])) == (3, None, 3, None)
