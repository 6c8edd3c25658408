"""`policy.sample`: actions drawn from their scores."""

import math
from contextlib import closing
from itertools import accumulate

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from hypothesis import given
from hypothesis import strategies as st

import neuroevo
from neuroevo import Agent, InputError
from neuroevo.engines import Compute, Matches, Task, make_engine
from neuroevo.engines.seated.engine import PettingZooEngine
from neuroevo.engines.seated.seating import Lineup
from neuroevo.engines.seated.task import seated_task
from neuroevo.policies import POLICIES, Actions, dice
from neuroevo_envs.compiled import kernel
from tests.reference.stream import Stream
from tests.runs.outcomes import contents
from tests.toy_seated import Showdown

SMALL = {"pictures": False, "milestones": False, "validation.episodes": 40, "fitness.steps": 20}


def sampling(*spaces, kind="mlp", hidden=()):
    return POLICIES[kind](hidden=hidden, sample=True).build(*spaces)


def naive_draw(scores, uniform):
    sums = list(accumulate(math.exp(score - max(scores)) for score in scores))
    return next(choice for choice, each in enumerate(sums) if each > uniform * sums[-1])


FOUR = Actions(Discrete(4)).drawing(True)
_pick = FOUR.compile(is_masked=True)
pick = kernel(lambda scores, mask, stream: _pick(scores, 0, mask, stream))


@given(st.tuples(*[st.floats(-50, 50, width=32)] * 4), st.integers(1, 15), st.integers(0, 2**62))
def test_each_form_draws_a_legal_choice_as_plain_python_does(scores, flags, seed):
    legal = [bool(flags >> at & 1) for at in range(4)]
    masked = [score if flag else -math.inf for score, flag in zip(scores, legal, strict=True)]
    actions, stream = FOUR, Stream(seed ^ dice._APART)
    streams, own = dice.dice_for(seed), dice.dice_for(seed)
    for _ in range(3):
        expected = naive_draw(masked, stream.uniform())
        uniforms = actions.rolled(streams, np.arange(1))
        assert actions.decode(torch.tensor([scores]), torch.tensor([legal]), uniforms) == expected
        assert pick(np.float32(scores), np.array(legal), own) == expected


@given(st.tuples(*[st.floats(width=32)] * 4), st.tuples(*[st.booleans()] * 4))
def test_without_dice_both_forms_play_the_same_legal_choice_whatever_the_scores(scores, legal):
    choice = pick(np.float32(scores), np.array(legal), dice.dice_for([]))
    assert choice == FOUR.decode(torch.tensor(scores), torch.tensor(legal))
    assert legal[choice] or not any(legal)


def test_each_part_of_an_action_follows_its_own_softmax():
    actions, count = Actions(gym.spaces.MultiDiscrete([2, 3])).drawing(True), 20_000
    scores = torch.tensor([1.0, 3, 1, 1, 2]).log().expand(count, -1)
    drawn = actions.decode(
        scores, None, actions.rolled(dice.dice_for(range(count)), np.arange(count))
    )
    shares = (drawn[:, 0] * 3 + drawn[:, 1]).bincount() / count
    assert shares.tolist() == pytest.approx(np.array([1, 1, 2, 3, 3, 6]) / 16, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    "env",
    [
        {"id": "tests.toy_games:Echo-v0", "sees": "discrete", "acts": "multi_binary"},
        {"id": "tests.toy_games:Chorus-v0", "acts": "multi_discrete", "masked": True},
        {"id": "tests.toy_envs:Toy-v0"},
    ],
)
def test_the_engines_draw_alike_and_one_kernel_plays_both_ways(env):
    task, random = Task(**env), torch.Generator().manual_seed(0)
    policy = sampling(task.observation_space, task.action_space)
    genomes = torch.randn(3, policy.genes, generator=random)
    players = torch.randint(3, (10, task.seats), generator=random)
    matches, rewards = Matches(policy, genomes, players, torch.arange(30).view(10, 3)), []
    for compute in (Compute(engine="torch"), Compute(threads=2)):
        with make_engine(task, policy, compute) as engine:
            ways = matches, matches._replace(policy=policy.drawing_actions(False))
            rewards.append([engine.play_matches(each)["reward"] for each in ways])
    torch.testing.assert_close(*rewards)
    assert not torch.equal(*rewards[0])


def test_the_seats_of_a_pettingzoo_env_draw_apart_and_by_the_seed():
    task = seated_task({"id": Showdown})
    lineup = Lineup(task.seating, [sampling(*role) for role in task.seating.roles])
    same = torch.zeros(1, lineup.genes), torch.tensor([[0, 0]]), torch.arange(30)[None]
    with closing(PettingZooEngine(task, lineup, Compute(engine="torch", threads=1))) as engine:
        first, second = (engine.play_matches(Matches(lineup, *same))["reward"] for _ in range(2))
    assert first.equal(second)
    assert len(first.unique()) > 2


def test_the_users_own_loop_plays_the_game_that_evaluate_scores():
    task = Task("tests.toy_envs:Toy-v0", length=9)
    policy = sampling(task.observation_space, task.action_space)
    agent = Agent(task, policy, torch.zeros(policy.genes), Compute(engine="torch"))
    env, scores = agent.make_env(), []
    for seed in range(4):
        observation, _ = env.reset(seed=seed)
        scores.append(sum(env.step(agent.act(observation))[1] for _ in range(9)))
    assert scores == agent.evaluate(4).scores
    assert len(set(scores)) > 1


class Blind(gym.Env):
    """It shows nothing. A step pays for the action 1 or, if it `likes_change`, for a new action."""

    observation_space, action_space = Discrete(1), Discrete(2)

    def __init__(self, likes_change=False):
        self.likes_change = likes_change

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.last, self.steps = 0, 0
        return 0, {}

    def step(self, action):
        reward = action != self.last if self.likes_change else action
        self.last, self.steps = action, self.steps + 1
        return 0, float(reward), self.steps == 6, False, {}


@pytest.mark.parametrize("likes_change", [False, True])
def test_the_saved_agent_plays_whichever_way_validates_better(likes_change, tmp_path):
    changes = SMALL | {"env.likes_change": likes_change, "algorithm.population": 8}
    options = {"engine": "torch", "threads": 1, "progress": False}
    for name, generations in (("whole", 3), ("halves", 2)):
        out = tmp_path / name
        neuroevo.evolve(env=Blind, set=changes, generations=generations, out=out, **options)
    neuroevo.resume(out, generations=3, trust=True, **options)
    assert contents(out) == contents(tmp_path / "whole")
    agent = neuroevo.load(out, trust=True, engine="torch")
    assert agent.policy.actions.draws == likes_change
    assert agent.evaluate(20).mean > 2 if likes_change else agent.evaluate(20).mean == 6


def test_what_has_no_scores_to_draw_from_is_refused():
    with pytest.raises(InputError, match="among discrete choices"):
        sampling(Discrete(2), Box(-1, 1))
    with pytest.raises(InputError, match="the choices themselves"):
        POLICIES["table"](sample=True).build(Discrete(2), Discrete(2))
