"""What every algorithm in the table must do."""

import math

import numpy as np
import pytest
import torch

from examples.plugins import CrossEntropy
from neuroevo import ARS, CMA, ES, GA, NEAT, InputError, MAPElites
from neuroevo.algorithms import ALGORITHMS
from neuroevo.networks import GraphLayout
from tests.networks import building

# The published step of MAP-Elites is for far longer runs than these.
CHANGES = {"map_elites": {"cells": [2, 2], "ranges": [[-5, 5]] * 2, "iso_sigma": 0.05}}


@pytest.fixture(params=ALGORITHMS)
def build(request):
    def build(genes=10, population=32, seed=0):
        table = {"population": population} | CHANGES.get(request.param, {})
        settings = ALGORITHMS[request.param].parse(table)
        if settings.layout_class is GraphLayout:
            layout = GraphLayout.parse({"inputs": genes, "outputs": 1})
            return settings.build(layout.genes, seed=seed, layout=layout)
        return settings.build(genes, seed=seed)

    return build


def points(algorithm, genomes):
    """A graph stands for its output when each input in turn is 1."""
    if algorithm.settings.layout_class is GraphLayout:
        return algorithm.forward(genomes, torch.eye(10))[..., 0]
    return genomes


def loss(algorithm, genomes):
    return (points(algorithm, genomes) - 1).square().sum(1)


def tell(algorithm, fitness):
    """With the same again as a second objective, or with descriptors, where it takes those."""
    fitness, count = torch.as_tensor(fitness), algorithm.settings.descriptor_count
    if algorithm.settings.takes_objectives:
        fitness = fitness[:, None].expand(-1, 2)
    algorithm.tell(fitness, *[torch.ones(len(fitness), count)] * bool(count))


def climb(algorithm, generations):
    for _ in range(generations):
        tell(algorithm, -loss(algorithm, algorithm.ask()))
    return algorithm


def test_it_maximises(build):
    algorithm = climb(build(), 200)
    assert loss(algorithm, algorithm.champions(1)) < 0.05


def test_only_the_seed_decides(build):
    torch.manual_seed(1)
    first = climb(build(), 3).ask()
    torch.manual_seed(2)
    assert torch.equal(first, climb(build(), 3).ask())
    assert not torch.equal(first, climb(build(seed=1), 3).ask())


def test_a_state_stays_as_it_was_and_continues_exactly(build):
    original, copy = climb(build(seed=7), 3), build(population=8)
    state = original.state()
    climb(original, 3)
    copy.restore(state)
    assert torch.equal(climb(copy, 3).ask(), original.ask())


def test_a_state_for_other_genes_is_refused_and_changes_nothing(build):
    other = build(genes=9)
    with pytest.raises(InputError, match=r"made with (genes|inputs) = 10"):
        other.restore(climb(build(seed=7), 1).state())
    assert torch.equal(other.ask(), build(genes=9).ask())


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (lambda: ES(4), lambda: ARS(4), "kind"),
        (lambda: GA(4, choices=3), lambda: GA(4, choices=5), "choices"),
        (lambda: GA(4), lambda: GA(4, encoding="bits"), "encoding"),
        (lambda: MAPElites(4, cells=[4]), lambda: MAPElites(4, cells=[5]), "cells"),
        (lambda: NEAT(2, 1), lambda: NEAT(2, 1, output_activation="tanh"), "output_activation"),
        (lambda: CrossEntropy(4), lambda: CrossEntropy(5), "genes"),
    ],
)
def test_a_state_whose_genomes_mean_something_else_is_refused(first, second, cause):
    with pytest.raises(InputError, match=f"made with {cause} ="):
        second().restore(first().state())


def test_a_start_is_refused_once_the_search_has_begun(build):
    for algorithm in (build(), CrossEntropy(10)):
        for _ in range(2):
            genomes = algorithm.ask()
            with pytest.raises(InputError, match="before the first ask"):
                algorithm.start_from(genomes)
            with pytest.raises(InputError, match="before the first ask"):
                climb(algorithm, 1).start_from(genomes)


def test_a_second_start_replaces_the_first(build):
    for make in (build, lambda seed=0: CrossEntropy(10, seed=seed)):
        once, twice, genomes = make(), make(), make(seed=1).ask()
        once.start_from(genomes[:1])
        twice.start_from(genomes[1:])
        twice.start_from(genomes[:1])
        assert torch.equal(twice.ask(), once.ask())


def test_arrays_may_be_reversed_read_only_or_of_another_byte_order(build):
    def backwards(tensor):
        view = np.flip(np.flip(tensor.numpy()).astype(">f8"))
        view.flags.writeable = False
        return view

    plain, viewing, genomes = build(), build(), build(seed=1).ask()
    plain.start_from(genomes)
    viewing.start_from(backwards(genomes))
    told = [torch.arange(32.0).sin()]
    if plain.settings.takes_objectives:
        told = [torch.arange(64.0).sin().view(32, 2)]
    told += [torch.arange(64.0).cos().view(32, 2)] * bool(plain.settings.descriptor_count)
    for algorithm, arrays in ((plain, told), (viewing, map(backwards, told))):
        algorithm.ask()
        algorithm.tell(*arrays)
    assert torch.equal(viewing.ask(), plain.ask())


def test_a_wrong_type_is_refused(build):
    algorithm = build(population=4)
    for wrong in (
        "1234",
        [1, None, 2, 3],
        ["1"] * 4,
        [[1], 2, 3, 4],
        {1, 2, 3, 4},
        np.ones(4) * 1j,
    ):
        for method in (build().start_from, algorithm.restore, algorithm.champions, algorithm.tell):
            algorithm.ask()
            with pytest.raises(InputError, match=r"should be|takes what"):
                method(wrong)
    for wrong in ({"genes": 2.5}, {"seed": "one"}, {"seed": None}, {"population": [4]}):
        with pytest.raises(InputError, match=r"genes|inputs|seed|population"):
            build(**wrong)


@pytest.mark.parametrize("kind", [GA, ES, CMA])
def test_a_constructor_names_the_argument_that_is_wrong(kind):
    for name, wrong in [("genes", "4"), ("choices", 2.5), ("device", "gpu"), ("device", [])]:
        with pytest.raises(InputError, match=f"{name} should be"):
            kind(**{"genes": 4, name: wrong})


def test_it_searches_on_after_generations_of_minus_infinity_and_of_huge_fitness(build):
    algorithm = build()
    for fitness in ([-math.inf] * 32, [-1e308, -1e307] * 16, [-math.inf] * 32):
        algorithm.ask()
        tell(algorithm, np.array(fitness))
        assert len(algorithm.champions(1)) == 1
    assert loss(algorithm, climb(algorithm, 250).champions(1)) < 0.1


@pytest.mark.parametrize("kind", [ARS, ES, lambda *_, **more: ES(4, shaping="none", **more)])
class TestMirrored:
    def test_it_takes_the_same_step_if_all_fitness_is_huge(self, kind):
        plain, scaled = kind(4, population=4), kind(4, population=4)
        for search, factor in ((plain, 1), (scaled, 2.0**1022)):
            search.ask()
            search.tell(factor * np.array([-3, 1, 3, 2.0]))
        assert torch.allclose(scaled.mean, plain.mean)

    @pytest.mark.parametrize("penalty", [-1e5, -1e12, -1e308])
    def test_one_huge_penalty_does_not_stall_it(self, kind, penalty):
        search = kind(4, population=16)
        search.tell(-loss(search, search.ask()).double().index_fill(0, torch.tensor(0), penalty))
        assert loss(search, climb(search, 150).champions(1)) < 0.05

    def test_it_steps_away_from_nan_among_equals(self, kind):
        search = kind(4, population=2)
        towards_nan = search.ask()[0] - (start := search.mean)
        with pytest.warns(RuntimeWarning, match="NaN"):
            search.tell([math.nan, 7])
        assert torch.equal((search.mean - start).sign(), -towards_nan.sign())


def test_it_starts_from_a_given_genome(build):
    algorithm = build()
    fives = torch.full((10,), 5.0)
    if algorithm.settings.layout_class is GraphLayout:
        links = [(11 + source, source, 10, 5, 1, 0) for source in range(10)]
        fives = building.genome(algorithm.layout, [(10, 0, 0)], links)
    algorithm.start_from(fives[None])
    assert algorithm.ask().shape == (32, len(fives))
    assert 0 < (points(algorithm, algorithm.ask()) - 5).abs().mean() < 1


def test_a_start_may_be_one_plain_vector_and_a_wrong_one_is_refused(build):
    genome, as_rows, as_vector = build(seed=1).ask()[0], build(), build()
    for wrong in (genome[None, 1:], genome[None][:0], genome[0], genome[None] * math.nan):
        with pytest.raises(ValueError, match=r"to start from (should have shape|has a gene)"):
            as_rows.start_from(wrong)
    as_rows.start_from(genome[None])
    as_vector.start_from(genome.tolist())
    assert torch.equal(as_vector.ask(), as_rows.ask())


def test_nan_ranks_last_with_one_warning(build):
    with_nan, with_low = build(population=4), build(population=4)

    def play(algorithm, worst):
        for _ in range(3):
            algorithm.ask()
            tell(algorithm, [1, worst, 2, 3])

    with pytest.warns(RuntimeWarning, match="NaN") as warned:
        play(with_nan, math.nan)
    play(with_low, -5)
    assert len(warned) == 1
    assert torch.equal(with_nan.ask(), with_low.ask())


def test_a_bad_tell_is_refused_and_can_be_repeated(build):
    algorithm = build(population=4)
    with pytest.raises(RuntimeError, match="needs an ask"):
        tell(algorithm, [0] * 4)
    algorithm.ask()
    with pytest.raises(ValueError, match=r"shape \[4\b.*not \[3\b"):
        tell(algorithm, [0] * 3)
    with pytest.raises(ValueError, match="every genome's fitness is NaN"):
        tell(algorithm, [math.nan] * 4)
    tell(algorithm, [0] * 4)
    assert algorithm.generation == 1


@pytest.mark.parametrize(("genes", "population"), [(10, 1), (0, 4), (10**6, 10**6)])
def test_impossible_sizes_are_refused_before_allocating(build, genes, population):
    with pytest.raises(ValueError, match=r"population|gene|inputs"):
        build(genes, population).ask()


def test_a_genome_that_was_lucky_once_does_not_stay_the_champion(build):
    algorithm = build()
    lucky, fitness = algorithm.ask()[5], -loss(algorithm, algorithm.ask())
    tell(algorithm, fitness.index_fill(0, torch.tensor(5), 1e6))
    assert loss(algorithm, climb(algorithm, 30).champions(1)) < loss(algorithm, lucky[None])


@pytest.mark.parametrize("population", [2, 4, 6])
def test_a_small_population_keeps_its_size_under_noise(build, population):
    algorithm, luck = build(population=population), torch.Generator().manual_seed(0)
    for _ in range(12):
        assert len(algorithm.ask()) == population
        tell(algorithm, torch.rand(population, generator=luck))
