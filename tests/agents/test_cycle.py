import math
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import agents
from neuroevo.agents import Field, Population, die, metabolize, reproduce

ROOT = Path(__file__).parents[2]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("energy", [3.0, 3])
def test_metabolizing_subtracts_cost_times_dt(energy):
    pop = Population(2, energy=energy)
    metabolize(pop, 0.5, 1)
    metabolize(pop, 2, [0, 2])
    assert pop.energy.tolist() == [2.5, -1.5]


@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.booleans())), st.floats(0, 1))
def test_dividing_conserves_energy_of_either_sign(members, share):
    energy, mask = np.array([e for e, _ in members]), np.array([m for _, m in members], bool)
    pop = Population(len(members), energy=energy)
    children = reproduce(pop, mask, rng=np.random.default_rng(0), share=share)
    assert children.tolist() == list(range(len(members), len(pop)))
    assert np.array_equal(pop.energy[children], share * energy[mask])
    families = pop.energy[: len(members)].copy()
    families[mask] += pop.energy[children]
    assert families == pytest.approx(energy)


def test_a_child_has_its_parents_kind_and_velocity_and_starts_nearby(rng):
    pop = Population(4000, 2, ("a", "b"), kind="b", pos=[5, 6], vel=[1, 2], energy=1.0, age=9)
    children = reproduce(pop, np.arange(4000), rng=rng, spread=0.3)
    assert (pop.kind[children] == 1).all()
    assert (pop.vel[children] == [1, 2]).all()
    assert not pop.age[children].any()
    assert pop.pos[children].mean(0) == pytest.approx([5, 6], abs=0.02)
    assert pop.pos[children].std(0) == pytest.approx([0.3, 0.3], abs=0.02)


def child_of(gene, seed=0, **options):
    pop = Population(1, energy=1.0, genome=np.full((1, 20_000), gene))
    reproduce(pop, [0], rng=np.random.default_rng(seed), **options)
    assert (pop.genome[0] == gene).all()
    return pop.genome[1]


@given(st.floats(0, 1), st.sampled_from([5, 1e3, 1e308]), st.integers(0, 99))
def test_a_huge_mutation_is_reflected_so_that_genes_are_uniform(gene, sigma, seed):
    genes = child_of(gene, seed, mutation=1, sigma=sigma)
    assert 0 < genes.min() <= genes.max() < 1
    assert np.histogram(genes, 4, (0, 1))[0] == pytest.approx([5000] * 4, abs=350)


@pytest.mark.parametrize("edge", [0.0, 1.0])
def test_by_default_one_gene_in_twenty_moves_and_bounces_off_the_edge(edge):
    steps = abs(child_of(edge) - edge)
    assert (steps > 0).mean() == pytest.approx(0.05, abs=0.006)
    assert steps[steps > 0].mean() == pytest.approx(0.1 * math.sqrt(2 / math.pi), abs=0.006)


@pytest.fixture
def neighbours():
    """Each one's genes are all a quarter of its index. The second is of another kind."""
    genes, pos = np.repeat(np.arange(4)[:, None] / 4, 2000, 1), [[0], [1], [2], [50]]
    return Population(4, 1, ("a", "b"), kind=[0, 1, 0, 0], pos=pos, energy=1.0, genome=genes)


def test_the_mate_is_the_nearest_of_the_same_kind_in_sight(neighbours, rng):
    neighbours.sense(5)
    mixed, alone = reproduce(neighbours, [0, 3], rng=rng, mutation=0, crossover="uniform")
    assert set(neighbours.genome[mixed]) == {0, 0.5}
    assert neighbours.genome[mixed].mean() == pytest.approx(0.25, abs=0.02)
    assert set(neighbours.genome[alone]) == {0.75}
    assert (set(neighbours.genome[2]), neighbours.energy[2]) == ({0.5}, 1)


def test_given_mates_need_no_senses(neighbours, rng):
    options = {"mutation": 0, "crossover": agents.Crossover.UNIFORM, "mates": [3, -1, 0, 0]}
    children = reproduce(neighbours, [0, 1], rng=rng, **options)
    assert [set(genes) for genes in neighbours.genome[children]] == [{0, 0.75}, {0.25}]


def test_without_genes_a_crossover_needs_no_mate(rng):
    assert reproduce(Population(1, energy=1.0), [0], rng=rng, crossover="uniform").tolist() == [1]


def test_a_repeated_index_counts_once_and_bodies_feed_the_field(rng):
    pop, soil = Population(3, 1, pos=[[0], [1], [2]], energy=[2.0, 4.0, 6.0]), Field((3,), 3)
    reproduce(pop, [2, 0, 2], rng=rng)
    assert pop.energy.tolist() == [1, 4, 3, 3, 1]
    assert die(pop, [3, 1, 3, 2], leave=soil, amount=pop.energy).tolist() == [[2], [1], [2]]
    assert (pop.id.tolist(), soil.values.tolist()) == ([0, 4], [0, 4, 6])


@pytest.mark.parametrize("count", [0, 2])
def test_an_empty_mask_or_population_goes_through_the_whole_cycle(count, rng):
    pop, soil = Population(count, energy=1.0), Field((2, 2), 1)
    agents.Genome(pop, {"size": (1, 2)}).randomize(rng)
    pop.step(1, max_speed=1)
    pop.sense(1, fov=1, wrap=1)
    assert soil.take(pop.pos, 1).shape == (count,)
    assert soil.gradient(pop.pos).shape == (count, 2)
    metabolize(pop, 1, 1)
    assert reproduce(pop, [], rng=rng, crossover="uniform", spread=1).shape == (0,)
    assert die(pop, np.zeros(count, bool), leave=soil).shape == (0, 2)
    assert (len(pop), soil.values.sum()) == (count, 0)


def test_an_exploding_population_stops_at_the_cap(rng):
    pop = Population(1, energy=1.0)
    for _ in range(20):
        reproduce(pop, pop.energy > 0, rng=rng)
    with pytest.raises(agents.PopulationLimitError, match="2,097,152 agents"):
        reproduce(pop, pop.energy > 0, rng=rng)
    assert (len(pop), pop.energy.sum()) == (2**20, 1)


def breed(mask=(0,), **options):
    return lambda pop, _, rng: reproduce(pop, mask, rng=rng, **{"spread": 1} | options)


def bury(mask=(0,), **options):
    return lambda pop, soil, _: die(pop, mask, **{"leave": soil} | options)


NOT_MASKS = [[True], [0.0], [[0]], 0, True, None, "0", slice(1), np.ones((3, 1), bool)]
NOT_AMOUNTS = [-1, math.nan, math.inf, [1, 1], [1], [1, 1, -1], "1"]
MISTAKES = {
    ValueError: [
        *(call(mask) for call in (breed, bury) for mask in NOT_MASKS),
        *(breed(**{key: v}) for key in ("share", "mutation") for v in (-0.1, 1.1, math.nan)),
        *(breed(**{key: v}) for key in ("sigma", "spread") for v in (-1, math.inf, math.nan)),
        *(bury(amount=amount) for amount in NOT_AMOUNTS),
        *(bury(amount=amount, leave=None) for amount in NOT_AMOUNTS),
        *(lambda pop, *_, cost=cost: metabolize(pop, 1, cost) for cost in NOT_AMOUNTS),
        *(lambda pop, soil, _, a=a: soil.take(pop.pos, a) for a in NOT_AMOUNTS),
        breed(crossover="blend", mates=[1, 0, 0]),
        breed(crossover="uniform"),
        breed(crossover="uniform", mates=[1]),
        breed(mates=[1, 0, 0]),
        breed([0, 1, 2]),  # past the cap
        bury(leave=Field((2, 2, 2), 1)),
        lambda pop, *_: reproduce(pop, [0], rng=0),
        lambda pop, *_: metabolize(pop, -1, 1),
        lambda pop, *_: pop.spawn(1, kind="wolf"),
        lambda pop, *_: pop.spawn(1, kind=1),
        lambda pop, *_: pop.spawn(1, enrgy=1),
        lambda pop, *_: pop.spawn(1, energy=[1, 2]),
        lambda pop, *_: pop.spawn(1, age=0.5),
        lambda pop, *_: pop.spawn(1, id=0),
        lambda pop, *_: pop.add_field("kill", 1),
        lambda pop, *_: pop.add_field("size", [1]),
        lambda pop, *_: pop.step(1, max_speed=-1),
        lambda pop, *_: pop.sense(1, wrap=0),
        lambda pop, *_: setattr(pop, "energy", [1, 2]),
        lambda _, soil, __: soil.deposit([[0, 0], [0, math.nan]], 1),
        lambda _, soil, __: soil.step(-1),
    ],
    IndexError: [
        *(call([0, index]) for call in (breed, bury) for index in (-1, 3)),
        *(breed(crossover="uniform", mates=[mate, 0, 0]) for mate in (-2, 3)),
        lambda pop, *_: pop.kill(np.array([2**64 - 1], np.uint64)),
    ],
}


@pytest.mark.parametrize(("error", "call"), [(e, c) for e in MISTAKES for c in MISTAKES[e]])
def test_a_call_that_raises_changes_nothing(error, call, rng):
    pop = Population(3, vel=[1, 1], energy=1.0, age=0, genome=rng.random((3, 2)))
    pop.max_agents, soil = 5, Field((2, 2), 1, regrowth=1)
    soil.step(1)
    before = pickle.dumps((pop, soil, rng))
    with pytest.raises(error):
        call(pop, soil, rng)
    assert pickle.dumps((pop, soil, rng)) == before


def test_the_cycle_needs_energy_and_dividing_needs_floats(rng):
    with pytest.raises(ValueError, match="energy field"):
        metabolize(Population(1), 1, 1)
    for fields in ({}, {"energy": 1}, {"energy": 1.0, "genome": [[1]]}):
        with pytest.raises(ValueError, match=[*fields][-1] if fields else "energy"):
            reproduce(Population(1, **fields), [0], rng=rng)


def test_in_the_example_rabbits_survive_and_lose_their_antlers():
    ended = runpy.run_path(ROOT / "examples/ecosystem.py")
    assert len(ended["rabbits"]) > 100
    assert ended["genome"].trait("antlers").mean() < 0.2
