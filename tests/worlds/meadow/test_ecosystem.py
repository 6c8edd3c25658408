import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, MultiDiscrete

from neuroevo.policies import MLP
from neuroevo.worlds.meadow import brains, trial
from neuroevo.worlds.meadow.ecosystem import GRAZER, HUNTER, Meadow
from neuroevo.worlds.meadow.settings import Rules
from tests.reference import life


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def small(rng, grazers=40, hunters=10, **world):
    founders = {"grazers": {"founders": grazers}, "hunters": {"founders": hunters}}
    return Meadow.founded(Rules.parse({"world": {"side": 10} | world} | founders), rng)


def test_grazing_and_costs_agree_with_the_rules_taken_one_agent_at_a_time(rng):
    meadow = small(rng)
    meadow.grass.values = rng.random((5, 5))
    pop, grass = meadow.pop, meadow.grass.values.tolist()
    bites = np.where(pop.kind == GRAZER, 0.25 * (0.5 + pop.genome[:, 0]), 0)
    assert meadow.graze() == pytest.approx(life.grazed(grass, pop.pos, bites, 2))
    assert meadow.costs() == pytest.approx(list(map(life.upkeep, pop.genome, pop.vel)), rel=1e-5)


@pytest.mark.parametrize(("patchiness", "bare"), [(0, 0), (0.5, 0), (1, 0.5)])
def test_patches_move_regrowth_about_and_keep_its_total(patchiness, bare):
    meadow = Meadow(Rules.parse({"world": {"patchiness": patchiness}}))
    meadow.grass.values = 0
    meadow.graze()
    assert meadow.grass.values.mean() == pytest.approx(0.005)
    assert (meadow.grass.values == 0).mean() == pytest.approx(bare, abs=0.1)


def test_each_agent_steers_by_its_own_network(rng):
    ours = small(rng).brains
    genes, seen = rng.random((30, ours.weight_count), np.float32), rng.normal(size=(30, 9))
    policy = MLP(Box(-1, 1, (9,)), MultiDiscrete([5, 3]), hidden=[6], activation="tanh")
    for gene, inputs, turn, pace in zip(genes, seen, *ours.steer(genes, seen), strict=True):
        scores = policy.module(torch.tensor(4 * gene - 2))(torch.tensor(inputs)[None])[0]
        assert (turn, pace) == (
            brains.TURNS[scores[:5].argmax()],
            brains.PACES[scores[5:].argmax()],
        )


def test_an_agent_sees_another_in_its_own_frame_across_the_edge_and_only_within_its_sight(rng):
    meadow = small(rng, grazers=1, hunters=1)
    meadow.pop.pos, meadow.pop.vel = [[5, 9], [5, 2]], [0, 1]
    meadow.genome["sight"] = [1, 0]
    _, strangers = meadow.look()
    sight = meadow.genome.trait("sight")
    seen = brains.look_at_agents(meadow.pop.senses, strangers, meadow.headings, sight)
    assert seen == pytest.approx(np.array([[1 - 3 / 12, 0], [0, 0]]))


@pytest.mark.parametrize(("grass", "distance", "caught"), [(0, 1, 1), (0.5, 1, 0), (0, 2.1, 0)])
def test_a_grazer_in_reach_feeds_one_hunter_unless_it_hides_in_tall_grass(
    grass, distance, caught, rng
):
    meadow = small(rng, grazers=1, hunters=40)
    pop, meadow.grass.values = meadow.pop, grass
    pop.pos[:, 0], pop.pos[:, 1] = 5 + distance * pop.kind, 5
    meadow.genome["size"], meadow.genome["sight"] = 0.5, 1
    assert meadow.hunt(meadow.look()[1], rng).tolist() == [caught] + [False] * 40
    assert sorted(pop.energy[pop.kind == HUNTER]) == [2] * 39 + [2 + 0.5 * caught]
    assert pop.digesting.sum() == 15 * caught


def test_a_digesting_hunter_does_not_hunt(rng):
    meadow = small(rng, cover=0)
    meadow.pop.digesting = 2
    assert not meadow.hunt(meadow.look()[1], rng).any()
    assert meadow.hunt(meadow.look()[1], rng).any()


def test_the_old_die_and_their_bodies_feed_the_grass(rng):
    meadow = small(rng, grazers=0, hunters=2, regrowth=0, patchiness=0)
    meadow.pop.age, meadow.genome["size"] = [599, 598], 1
    meadow.step(rng)
    assert meadow.pop.id.tolist() == [1]
    assert meadow.grass.values.sum() == pytest.approx(25 * 0.5 + 0.2 * 1.5)


def test_in_endless_grass_the_trial_counts_a_hundred_full_bites_for_each_team():
    rules = Rules.parse({"world": {"side": 10, "regrowth": 1, "patchiness": 0}})
    genes = Meadow(rules).pop.genome.shape[1]
    smallest, largest, nobody = np.zeros((1, genes)), np.ones((1, genes)), np.ones((0, genes))
    eaten = trial.forage(rules, (smallest, nobody, largest), seed=0)
    assert eaten == pytest.approx([100 * 0.25 * 0.5, 0, 100 * 0.25 * 1.5])
