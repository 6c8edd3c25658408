"""PettingZoo envs on their engine, and what the probe finds in them."""

import time
from contextlib import closing

import numpy as np
import pytest
import torch

from examples import kuhn_poker
from neuroevo import InputError
from neuroevo.engines import Compute, Matches
from neuroevo.engines.seated import probe
from neuroevo.engines.seated.deals import stratified
from neuroevo.engines.seated.engine import PettingZooEngine
from neuroevo.engines.seated.seating import Lineup
from neuroevo.engines.seated.task import seated_task
from neuroevo.engines.stepped import workers
from neuroevo.policies import MLP
from tests import toy_seated
from tests.toy_seated import Dice, Endless, Hoarder, Masked, Relay, Showdown, Signal


def engine_for(make, engine="torch", threads=1, **settings):
    task = seated_task({"id": make, **settings})
    lineup = Lineup(task.seating, [MLP(*role, hidden=()) for role in task.seating.roles])
    return closing(PettingZooEngine(task, lineup, Compute(engine=engine, threads=threads))), lineup


def play(make, players, genomes=None, episodes=1, **options):
    opened, lineup = engine_for(make, **options)
    genomes = torch.zeros(1, lineup.genes) if genomes is None else genomes
    seeds = torch.arange(episodes).expand(len(players), -1)
    with opened as engine:
        return engine.play_matches(Matches(lineup, genomes, torch.tensor(players), seeds))


ALWAYS = torch.cat([torch.zeros(3, 3), torch.eye(3)], 1)
"""Genome i plays i."""


def test_each_seat_gets_its_own_players_reward():
    players = [[a, b] for a in range(3) for b in range(3)]
    rewards = play(Showdown, players, ALWAYS)["reward"][:, 0]
    assert rewards[:, 0].view(3, 3).tolist() == toy_seated.WEIGHTED_RPS
    assert rewards.sum(1).count_nonzero() == 0


def test_genomes_and_random_players_keep_to_the_mask():
    rewards = play(Masked, [[0, -1]], ALWAYS, episodes=20)["reward"][0, :, 0]
    assert set(rewards.tolist()) == {0, -1}  # 1 in place of its 0, against 1 or 2


def test_a_turn_based_games_last_rewards_reach_both_players():
    bets = torch.cat([torch.zeros(14), torch.tensor([0.0, 1.0])])
    played = play(kuhn_poker.KuhnPoker, [[0, 1]], torch.stack([bets, -bets]))
    assert played["reward"].tolist() == [[[1, -1]]]  # a bet, and a fold
    assert played["steps"].tolist() == [[2]]


def test_agents_that_are_made_up_as_it_goes_sit_by_their_kind():
    assert seated_task({"id": Relay}).seating.names == ("sheep", "wolf")
    assert play(Relay, [[0, 0]])["reward"].tolist() == [[[3, 6]]]


def test_a_game_is_cut_off_at_its_limit_and_one_that_needs_a_limit_is_found(monkeypatch):
    played = play(Endless, [[0, -1]], max_episode_steps=7)
    assert (played["steps"].item(), played["reward"].tolist()) == (7, [[[7, -7]]])
    monkeypatch.setattr(probe, "_ENDLESS", 50)
    tasks = [seated_task({"id": make}) for make in (Endless, Showdown)]
    assert [probe.limit_for(task.recipe, task.seating) for task in tasks] == [1000, None]


def test_a_global_generator_follows_the_games_seed_and_is_left_as_it_was():
    np.random.seed(5)
    rewards = play(Dice, [[0, 0]], episodes=3)["reward"][0, :, 0]
    assert rewards.tolist() == [np.random.RandomState(seed).rand() for seed in range(3)]
    assert np.random.rand() == np.random.RandomState(5).rand()


@pytest.mark.parametrize("patience", [1, 10], ids=["seen at once", "seen in play"])
def test_no_game_is_affected_by_those_before_it(patience):
    with pytest.warns(UserWarning, match="new instance"):
        played = play(Hoarder, [[0, 0]], episodes=40, patience=patience)
    assert played["reward"].count_nonzero() == 0


@pytest.mark.parametrize(
    ("method", "code", "cause"),
    [
        (
            "reset",
            lambda self, seed=None: self.__dict__.update(agents=["a"]),
            "reset should return",
        ),
        ("reset", lambda self: None, "reset should take"),
        ("reset", lambda self, seed=None: ({}, {}), "should set self.agents"),
        ("step", lambda self, actions: ({}, {}, {}, {}), "step should return"),
        ("sights", lambda self: {"a": 0}, "'b' is in agents, but has no observation"),
        ("sights", lambda self: {"a": 0, "b": 4}, "observation outside"),
        ("pay", lambda self, actions: ({"a": "lots"}, []), "should be one number"),
        ("pay", lambda self, actions: ({"a": np.nan}, []), "NaN"),
        ("founders", lambda self: ["a", "c"], "'c' plays"),
        ("action_space", lambda self, agent: 3, "action_space\\('a'\\) should return a space"),
    ],
)
def test_a_breach_of_the_api_gets_one_line(method, code, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        play(type("Faulty", (Showdown,), {method: code}), [[0, 0]])
    assert "\n" not in str(refusal.value)


def test_the_probe_tells_rivals_from_teams_and_counts_deals():
    tasks = [seated_task({"id": make}) for make in (Showdown, Signal, kuhn_poker.KuhnPoker, Dice)]
    found = [probe.probe(task, task.seating) for task in tasks]
    assert [len(each.sides) for each in found] == [2, 1, 2, 2]
    assert [each.deals for each in found] == [1, 2, 6, None]


def test_sides_follow_from_whose_rewards_go_together():
    luck, steps = np.random.default_rng(0).normal(size=(4, 60)), np.arange(60.0)
    cases = {
        ((0, 2), (1,)): [luck[0], -luck[0], luck[0]],
        ((0, 1), (2,)): [luck[0], luck[0], luck[1]],
        ((0, 1, 2),): luck[:3],
        ((0,), (1,)): [steps + luck[0], steps - luck[0]],  # both are paid for lasting
        ((0, 1),): [steps, steps],
        ((0,), (1,), (2,), (3,)): luck - luck.mean(0),
        ((0,), (1,), (2,)): 0 * luck[:3],
    }
    assert [probe.sides_from(np.transpose(each), steps) for each in cases.values()] == list(cases)


def test_a_few_seeds_give_each_deal_its_share():
    rounds = stratified(torch.arange(10), "aaaaaaabbc", 4)
    assert rounds.seeds.tolist() == [0, 7, 9, 1]
    assert rounds.weights.tolist() == pytest.approx([0.35, 0.2, 0.1, 0.35])
    assert stratified(torch.arange(10), "aaaaaaabbc", 2).weights is None


@pytest.mark.slow
def test_compiled_policies_in_workers_play_as_torch_does_here(monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_BEFORE_WORKERS", 0)
    genomes = torch.randn(4, 8, generator=torch.Generator().manual_seed(0))
    players = [[0, 1], [2, 3], [3, -1]]
    expected = play(Signal, players, genomes, episodes=6)["reward"]
    opened, lineup = engine_for(Signal, engine="auto", threads=2)
    matches = Matches(lineup, genomes, torch.tensor(players), torch.arange(6).expand(3, -1))
    with opened as engine:
        alone = engine.play_matches(matches)["reward"]
        while not engine._workers._ready(18):
            assert engine._workers._remotes
            time.sleep(0.05)
        assert engine.play_matches(matches)["reward"].equal(alone)
    torch.testing.assert_close(alone, expected, atol=1e-5, rtol=0)
