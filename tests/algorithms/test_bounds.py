import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from examples.plugins import CrossEntropy
from neuroevo import CMA, GA, InputError
from neuroevo.algorithms import ALGORITHMS
from neuroevo.algorithms.box import Box
from tests.algorithms.test_contract import CHANGES, tell

LOW, HIGH = np.array([1e-4, -1e3, 0.1]), np.array([3e-4, 1e3, 0.7])
REAL = [kind for kind, settings in ALGORITHMS.items() if not settings.layout_class]
ends = st.floats(-1e12, 1e12) | st.sampled_from([-np.inf, np.inf])


def build(kind):
    settings = ALGORITHMS[kind].parse({"population": 24} | CHANGES.get(kind, {}))
    return settings.build(3, bounds=(LOW, HIGH))


def shares(genomes):
    return (genomes.double().numpy() - LOW) / (HIGH - LOW)


@pytest.mark.parametrize("kind", REAL)
def test_it_stays_within_bounds_and_finds_an_optimum_on_them(kind):
    algorithm = build(kind)
    for _ in range(80):
        places = shares(algorithm.ask())
        assert ((places >= 0) & (places <= 1)).all()
        tell(algorithm, places[:, 2] - places[:, 0] - (places[:, 1] - 0.3) ** 2)
    assert shares(algorithm.champions(1))[0] == pytest.approx([0, 0.3, 1], abs=0.08)
    if members := algorithm.members():
        assert shares(members.genomes)[0] == pytest.approx([0, 0.3, 1], abs=0.08)


@pytest.mark.parametrize("kind", REAL)
def test_it_starts_where_it_is_told_but_not_outside(kind):
    algorithm, start = build(kind), torch.tensor([2.9e-4, -400, 0.1])
    algorithm.start_from(start)
    assert shares(algorithm.champions(1))[0] == pytest.approx(shares(start), abs=1e-5)
    with pytest.raises(InputError, match="outside the bounds"):
        algorithm.start_from(2 * start)


@given(st.tuples(ends, ends).map(sorted), st.floats(-1e6, 1e6))
def test_any_genome_stands_for_a_point_within_and_inward_finds_one_like_it(bounds, inner):
    low, high = bounds
    if low < np.inf and high > -np.inf:
        box = Box(np.array([low]), np.array([high]))
        point = box.outward(np.array([[inner]]))
        assert low <= point.item() <= high
        size = max(abs(each) for each in (*bounds, point.item(), 1) if np.isfinite(each))
        assert box.outward(box.inward(point)) == pytest.approx(point, abs=1e-9 * size)


@pytest.mark.parametrize("form", [list, tuple, np.array, lambda pairs: [*map(list, pairs)]])
def test_a_pair_for_each_gene_is_never_taken_for_the_lows_and_the_highs(form):
    with pytest.raises(InputError, match="a pair for each number"):
        CMA(2, bounds=form([(0, 1), (10, 99)]))


@pytest.mark.parametrize("bounds", [([0, 1], [10, 99]), [[0, 0], [9, 4]], ((0, 5), (5, 9))])
def test_bounds_with_one_meaning_are_taken(bounds):
    assert CMA(2, bounds=bounds).box.high.tolist() == pytest.approx(bounds[1])


def test_bounds_that_cannot_serve_are_refused():
    with pytest.raises(InputError, match="from low to high"):
        CMA(2, bounds=(1, 0))
    with pytest.raises(InputError, match="genes are choices"):
        GA(2, choices=3, bounds=(0, 1))
    with pytest.raises(InputError, match="no code for them"):
        CrossEntropy(2, bounds=(0, 1))
    with pytest.raises(InputError, match="made with bounds"):
        CMA(2, bounds=(0, 1)).restore(CMA(2, bounds=(0, 2)).state())
