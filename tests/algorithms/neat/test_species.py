"""Speciation, fitness sharing, stagnation and elitism."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import NEAT
from neuroevo.algorithms.neat import NEATSettings, census, selection, species
from neuroevo.algorithms.neat.species import Species
from neuroevo.networks import GraphLayout
from tests.networks.building import genome
from tests.reference import graph as reference

LAYOUT = GraphLayout(inputs=9, outputs=1)
COSTS = {"excess_cost": 1.5, "disjoint_cost": 0.7, "weight_cost": 0.4}


def joined(weights):
    """A network with a connection from each input that has a weight."""
    links = [(10 + source, source, 9, weight, 1, 0) for source, weight in sorted(weights.items())]
    return genome(LAYOUT, [(9, 0, 0)], links)


def labels(genomes, known, threshold, **options):
    rows, known = (LAYOUT.rows(torch.stack(each)) for each in (genomes, known))
    return species.labels_of(
        LAYOUT, NEATSettings(**COSTS | options), rows, known, threshold
    ).tolist()


def living(labels, fitness, stagnant=0):
    found, _ = Species.none().succeeded(np.array(labels), np.array(fitness, float), 0)
    return found._replace(stagnant=found.stagnant + stagnant)


def quotas(labels, fitness, stagnant=0, **options):
    given = np.array(fitness, float), np.array(labels), living(labels, fitness, stagnant)
    return selection.quotas(*given, NEATSettings(**options)).tolist()


weights = st.dictionaries(st.integers(0, 8), st.floats(-9, 9, width=32))


@given(weights, weights)
def test_the_distance_is_that_of_the_paper(first, second):
    first, second = joined(first), joined(second)
    apart = reference.distance(*(reference.Graph(LAYOUT, g) for g in (first, second)), **COSTS)
    assert labels([first], [second], apart + 1e-5) == [0]  # the weights are float32
    assert labels([first], [second], apart - 1e-5) == [1]


def test_a_genome_joins_the_first_species_in_reach_or_founds_one_or_joins_the_nearest():
    known, genomes = ([joined({0: w}) for w in ws] for ws in ((0, 3), (2, 4, 9, 10, 30, -20)))
    assert labels(genomes, known, 1.0) == [0, 1, 2, 2, 3, 4]
    assert labels(genomes, known, 1.0, species=2) == [0, 1, 2, 2, 2, 0]


@pytest.mark.parametrize("target", [1, 4, 15])
def test_the_count_of_species_settles_near_its_target(target):
    neat, counts = NEAT(4, 2, species=target), []
    for _ in range(80):
        neat.tell(-neat.forward(neat.ask(), torch.eye(4)).diff(dim=1).sub(0.2).abs().sum((1, 2)))
        counts.append(neat.metrics()["species"])
    assert np.mean(counts[30:]) == pytest.approx(target, rel=0.2)  # it swings around it


def test_children_follow_a_species_mean_fitness_and_not_its_size():
    options = {"population": 62, "shaping": "none"}
    assert quotas([0, 0, 0, 0, 1, 2], [1, 1, 1, 1, 2, 3], **options) == [10, 20, 30 + 2]
    assert quotas([0, 0, 1, 2], [-5, -5, -4, -3], **options) == [0, 20, 40 + 2]
    assert quotas([0, 0, 1, 2], [0, 0, 0, 0], **options) == [20 + 2, 20, 20]


def test_by_default_only_the_order_of_fitness_counts():
    plain = quotas([0, 0, 1, 2], [1, 2, 3, 4])
    assert plain == quotas([0, 0, 1, 2], [-np.inf, -1e300, 0, np.inf]) == sorted(plain)


def test_a_stagnant_species_has_no_children_unless_it_is_among_the_best():
    options = {"stagnation": 5, "protected_species": 2, "shaping": "none"}
    some = quotas([0, 1, 2, 3], [3, 2, 4, 5], np.array([4, 5, 5, 5]), **options)
    every = quotas([0, 1, 2, 3], [2, 3, 4, 5], 99, **options)
    assert [np.sign(some).tolist(), np.sign(every).tolist()] == [[1, 0, 1, 1], [0, 0, 1, 1]]


def test_a_species_stagnates_until_it_beats_its_own_record():
    found, history = Species.none(), []
    for fitness in ([5, 1], [4, 2], [5, 2], [6, 0]):
        found, _ = found.succeeded(np.arange(2), np.array(fitness, float), 0)
        history.append(found.stagnant.tolist())
    assert history == [[0, 0], [1, 0], [2, 1], [0, 2]]
    found, places = found.succeeded(np.array([2, 1, 1]), np.array([0.0, 1, 7]), 9)
    assert [each.tolist() for each in (*found, places)] == [
        [1, 9],
        [2, 0],
        [7, 0],
        [0, 0],
        [1, 0, 0],
    ]


@given(
    st.lists(st.tuples(st.integers(0, 4), st.floats(allow_nan=False)), min_size=2, max_size=30),
    st.integers(2, 40),
    st.sampled_from(["ranks", "none"]),
    st.integers(0, 3),
)
def test_any_fitness_fills_the_population_exactly_and_keeps_the_best(
    members, size, shaping, elites
):
    groups, fitness = map(np.array, zip(*members, strict=True))
    groups = np.unique(groups, return_inverse=True)[1]
    options = {"population": size, "shaping": shaping, "elites": elites, "interspecies_rate": 0}
    counts = np.array(quotas(groups, fitness, 99, **options))
    fitter, other, kept = selection.choose_parents(
        fitness, groups, counts, NEATSettings(**options), np.random.default_rng(0)
    )
    assert len(fitter) == size > kept
    assert np.bincount(groups[fitter], minlength=len(counts)).tolist() == counts.tolist()
    assert (groups[fitter] == groups[other]).all()
    assert (fitness[fitter] >= fitness[other]).all()
    assert (fitness.max() in fitness[fitter[:kept]]) == bool(elites)


def test_parents_come_from_the_top_of_their_species_or_now_and_then_of_another():
    fitness, groups = np.arange(20.0), np.arange(20) // 10
    options = NEATSettings(truncation_share=0.3, crossover_rate=1, interspecies_rate=0.5)
    fitter, other, _ = selection.choose_parents(
        fitness, groups, np.array([500, 500]), options, np.random.default_rng(0)
    )
    assert {*fitter, *other} == {7, 8, 9, 17, 18, 19}
    # Half look abroad, and half of those find their own species there. 0.05 is over 3 deviations.
    assert np.mean(groups[fitter] != groups[other]) == pytest.approx(0.25, abs=0.05)


def test_the_census_of_a_long_run_is_thinned_evenly_and_has_the_last_generation():
    counts = np.empty((0, 3), np.int64)
    for generation in range(1500):
        counts = census.counted(
            counts, generation, np.array([generation // 1000]), np.zeros(7, int)
        )
    generations, sizes = census.table(counts)
    assert generations.tolist() == [*range(0, 1500, 4), 1499]
    assert sizes.tolist() == [[7] * 250 + [0] * 126, [0] * 250 + [7] * 126]
