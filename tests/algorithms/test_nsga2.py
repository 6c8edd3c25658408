import itertools
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from neuroevo import NSGA2, InputError
from neuroevo.algorithms.nsga2 import pareto, variation

FEW_VALUES = st.sampled_from([-math.inf, 0, 1, 2, 3, math.inf])
POINTS = arrays(float, st.tuples(st.integers(1, 25), st.integers(2, 4)), elements=FEW_VALUES)


def zdt1(genomes):
    first, distance = genomes[:, 0], 1 + 9 * genomes[:, 1:].mean(1)
    return -torch.stack([first, distance - (first * distance).sqrt()], 1).double()


def climb(nsga, generations, noise=0.0):
    for _ in range(generations):
        values, luck = zdt1(nsga.ask()), torch.Generator().manual_seed(nsga.generation)
        nsga.tell(values + noise * torch.randn(values.shape, generator=luck))
    return nsga


@given(POINTS)
def test_a_points_front_is_one_past_the_last_that_dominates_it(values):
    fronts = pareto.fronts(values)
    for point, front in zip(values, fronts, strict=True):
        dominators = (values >= point).all(1) & (values > point).any(1)
        assert front == fronts[dominators].max(initial=-1) + 1
    assert (pareto.crowding(values, fronts) >= 0).all()


@pytest.mark.parametrize("objectives", [2, 3, 5])
def test_fronts_and_crowding_are_pymoos(objectives):
    sorting = pytest.importorskip("pymoo.util.nds.non_dominated_sorting")
    metrics = pytest.importorskip("pymoo.operators.survival.rank_and_crowding.metrics")
    values = np.random.default_rng(0).normal(size=(200, objectives))
    fronts = pareto.fronts(values)
    room = pareto.crowding(values, fronts)
    for number, members in enumerate(sorting.NonDominatedSorting().do(-values)):
        assert sorted(members) == np.flatnonzero(fronts == number).tolist()
        if len(members) > 2:  # pymoo takes the mean over the objectives, and we the sum
            theirs = objectives * metrics.calc_crowding_distance(-values[members])
            assert room[members] == pytest.approx(theirs)


@pytest.mark.parametrize("objectives", [2, 4, 5])
def test_the_hypervolume_counts_the_unit_cubes_that_are_dominated(objectives):
    points = np.random.default_rng(1).integers(-1, 6, (12, objectives)).astype(float)
    corners = itertools.product(range(1, 6), repeat=objectives)
    cubes = sum((points >= corner).all(1).any() for corner in corners)
    units = 10.0 ** np.arange(objectives)
    found = pareto.hypervolume(points * units - 7, np.full(objectives, -7.0))
    assert found == pytest.approx(cubes * units.prod(), rel=1e-12)


@pytest.mark.parametrize("objectives", [8, 20, 40])
def test_the_hypervolume_of_many_objectives_is_near_that_by_inclusion_and_exclusion(objectives):
    points = np.random.default_rng(2).uniform(0.5, 1, (8, objectives)) * range(1, objectives + 1)
    groups = (each for size in range(1, 9) for each in itertools.combinations(points, size))
    exact = sum((-1) ** (len(group) + 1) * np.min(group, 0).prod() for group in groups)
    assert pareto.hypervolume(points, np.zeros(objectives)) == pytest.approx(exact, rel=0.01)


@given(POINTS)
def test_within_a_front_every_distinct_point_stands_before_any_copy(values):
    order, fronts = pareto.standing(values)
    for number in set(fronts):
        points = [tuple(values[each]) for each in order if fronts[each] == number]
        assert set(points[: len(set(points))]) == set(points)


def test_crossover_and_mutation_have_debs_distributions():
    """The tolerances are four standard errors or more, for 100,000 genes."""
    children = torch.zeros(100, 1000)
    variation.simulated_binary(children, children + 1, torch.Generator().manual_seed(0), eta=2)
    spreads = (2 * children[children != 0] - 1).abs()
    assert len(spreads) == pytest.approx(50_000, abs=700)
    assert (children > 0.5).sum() == pytest.approx(25_000, abs=600)
    for beyond in (spreads < 0.5, spreads > 2):
        assert beyond.double().mean() == pytest.approx(0.5 * 0.5**3, abs=0.005)

    mutants = torch.zeros(100, 1000)
    variation.polynomial(mutants, np.random.default_rng(0), rate=0.3, eta=3, bounds=(-1, 1))
    assert mutants.count_nonzero() == pytest.approx(30_000, abs=600)
    assert (mutants > 0.4).sum() == pytest.approx(15_000 * 0.8**4, abs=320)
    assert mutants.abs().max() == 1


def test_it_finds_the_front_of_zdt1():
    """The true front's hypervolume is 0.8767, and pymoo's NSGA-II reaches 0.8698."""
    nsga = climb(NSGA2(30, weight_range=(0, 1), reference=(-1.1, -1.1)), 250)
    genomes, values = nsga.front()
    assert torch.equal(values, zdt1(genomes))
    assert values[:, 0].diff().max() < 0 < values[:, 1].diff().min()
    assert 0.869 < nsga.metrics()["hypervolume"] < 0.8767
    assert torch.equal(nsga.champions(len(genomes)), genomes)


def test_under_noise_the_front_is_of_proven_genomes_whose_figures_are_true():
    def outcome(**options):
        nsga = climb(NSGA2(8, weight_range=(0, 1), **options), 150, noise=0.1)
        genomes, believed = nsga.front()
        return float((believed - zdt1(genomes)).mean()), nsga.members().figures["plays"].min()

    (flattery, plays), (plain_flattery, _) = outcome(), outcome(replay_share=0)
    assert plays >= 8
    assert flattery < 0.05 < 0.15 < plain_flattery


def test_by_default_the_hypervolume_is_above_the_worst_of_the_start_and_of_each_front():
    nsga = NSGA2(2, population=3, replay_share=0)
    told = [[1, 1], [2, 4], [3, 2]], [[-50, -50], [0, 0], [0, 0]], [[5, -1], [0, 0], [0, 0]]
    for values, volume in zip(told, (3 + 1, 3 + 1, 5 + 3), strict=True):
        nsga.ask()
        nsga.tell(values)
        assert nsga.metrics()["hypervolume"] == volume


def test_it_evolves_choices():
    nsga = NSGA2(6, choices=3, population=30)
    for _ in range(60):
        nsga.tell(torch.stack([(nsga.ask() == each).sum(1) for each in (0, 2)], 1))
    assert nsga.front()[1].tolist() == [[6 - count, count] for count in range(7)]


def test_a_wrong_number_of_objectives_is_refused_and_nothing_is_lost():
    nsga = climb(NSGA2(3, population=4, weight_range=(0, 1)), 2)
    before, _ = nsga.state(), nsga.ask()
    for shape, cause in [((4,), "two or more"), ((4, 1), "two or more"), ((4, 3), "2 objectives")]:
        with pytest.raises(InputError, match=cause):
            nsga.tell(torch.zeros(shape))
    assert all(np.array_equal(nsga.state()[name], value) for name, value in before.items())
    with pytest.raises(InputError, match="2 objectives, but reference has 3"):
        climb(NSGA2(3, weight_range=(0, 1), reference=(0, 0, 0)), 1)
