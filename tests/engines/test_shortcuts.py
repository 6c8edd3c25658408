"""Whatever shortcuts are taken, each episode is as a new instance plays it alone."""

import random
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.envs.registration import EnvSpec

import neuroevo
from neuroevo import InputError
from neuroevo.engines import Compute, Task, make_engine
from neuroevo.engines.shortcuts.referee import settled
from neuroevo.engines.stepped import single_envs
from neuroevo.policies import MLP
from neuroevo_envs.foreign.rendering import RenderingEnvs
from tests import habits
from tests.runs.outcomes import rows

pytestmark = pytest.mark.filterwarnings("error::UserWarning:neuroevo")


class LateKeeper(habits.Larger):
    """Its last steps pay for the last action of the episode before."""

    length, kept = 40, 0

    def step(self, action):
        seen, reward, *rest = super().step(action)
        reward, self.kept = reward + self.kept * (self.turn > 35), self.kept or self.turn == 40
        return seen, reward, *rest


class RareDice(habits.Larger):
    """One episode in ten or so draws from a global generator."""

    def __init__(self, draw):
        self.draw = draw

    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward + (float(self.draw()) if self.pair[0] < 0.02 else 0), *rest


class DiceAtReset(habits.Larger):
    def reset(self, **options):
        self.length = random.randint(3, 9)
        return super().reset(**options)


class DiceAtBirth(habits.Larger):
    def __init__(self):
        self.length = np.random.randint(3, 9)


def played_plainly(agent, seeds):
    scores = []
    for seed in seeds:
        random.seed(seed), np.random.seed(seed), torch.manual_seed(seed)
        scores += habits.played_by_hand(agent, [seed])
    return scores


def check_plain_and_repeatable(env, train_on):
    whole, half = train_on(env, name="whole", generations=3), train_on(env, generations=1)
    neuroevo.resume(half.path, generations=3, env=env, trust=True, progress=False)
    assert rows(whole.path) == rows(half.path)
    seeds = whole.experiment.validation_seeds(6).tolist()
    assert whole.best_score == pytest.approx(np.mean(played_plainly(whole.best, seeds)))
    assert whole.best.evaluate(6).scores == played_plainly(whole.best, range(6))


@pytest.mark.parametrize(
    ("env", "line"),
    [
        (habits.SharedPair, "one episode at a time, since its instances share state"),
        pytest.param(habits.LateSharer, "its instances share state", marks=pytest.mark.slow),
        (habits.Sticky, "a new instance for each episode"),
        pytest.param(LateKeeper, "a new instance for each episode", marks=pytest.mark.slow),
        (DiceAtBirth, "a new instance for each episode"),
    ],
)
def test_a_shortcut_that_changes_an_episode_is_dropped(env, line, train_on):
    with pytest.warns(UserWarning, match=line):
        check_plain_and_repeatable(env, train_on)


@pytest.mark.parametrize(
    "env",
    [
        habits.SeedsTheGlobal,
        DiceAtReset,
        partial(RareDice, random.random),
        partial(RareDice, np.random.rand),
        partial(RareDice, lambda: torch.rand(())),
    ],
)
def test_the_global_generators_follow_each_episodes_seed(env, train_on):
    check_plain_and_repeatable(env, train_on)


def test_a_game_is_drawn_with_the_draws_that_it_was_scored_with():
    envs = RenderingEnvs(Task(habits.Unseeded).recipe)
    firsts = [envs.open(seed, seed)[0] for seed in (3, 4)]
    dice = random.Random(3)
    assert [*firsts[0], *envs.play(3, [0])[0]] == [np.float32(dice.random()) for _ in range(4)]


def test_a_factory_may_give_the_same_instance_each_time(train_on):
    only = habits.Larger()
    check_plain_and_repeatable(lambda: only, train_on)


def test_the_users_own_draws_go_on_undisturbed(train_on):
    np.random.seed(5)
    train_on(habits.SeedsTheGlobal)
    assert np.random.random() == np.random.RandomState(5).random()


def test_an_env_that_no_seed_decides_is_refused_with_advice_that_works(train_on):
    with pytest.raises(InputError, match=r"differently on the same seed.*strict_env = false"):
        train_on(habits.OwnDice)
    advised = {"strict_env": False, "algorithm.population": 24, "validation.episodes": 20}
    assert train_on(habits.OwnDice, advised, generations=12).best.evaluate(30).mean > 4


class Centred(gym.RewardWrapper):
    total = count = 0

    def reward(self, reward):
        self.total, self.count = self.total + reward, self.count + 1
        return reward - self.total / self.count


@pytest.mark.parametrize("wrapper", [gym.wrappers.NormalizeObservation, Centred])
def test_a_wrapper_that_keeps_statistics_is_refused(wrapper, train_on):
    wrappers = [gym.wrappers.FlattenObservation, wrapper, gym.wrappers.RecordEpisodeStatistics]
    with pytest.raises(InputError, match=f"wrapper {wrapper.__name__} keeps.*policy.normalise"):
        train_on(habits.Larger, {"env.wrappers": wrappers})


PRICES = {"step": 1}


class Till(habits.Larger):
    factor = 1

    def __init__(self, tip=0):
        self.pay = PRICES["step"] * self.factor + tip

    def step(self, action):
        seen, _, *rest = super().step(action)
        return seen, self.pay, *rest


@pytest.mark.parametrize("where", ["module", "class", "closure"])
def test_a_callbacks_change_holds_from_the_next_generation_on(where, train_on, monkeypatch):
    tips = [0]
    change = {
        "module": lambda: monkeypatch.setitem(PRICES, "step", -1),
        "class": lambda: monkeypatch.setattr(Till, "factor", -1),
        "closure": lambda: tips.append(-2),
    }[where]
    run = train_on(
        lambda: Till(tips[-1]),
        generations=8,
        callback=lambda run: run.generations == 6 and change(),
    )
    assert [float(row["score_max"]) for row in rows(run.path)] == [6] * 6 + [-6] * 2
    assert run.best_score == -6


class Diarist(habits.Larger):
    diary = {}  # noqa: RUF012

    def step(self, action):
        self.diary[len(self.diary)] = action
        return super().step(action)


def test_what_an_env_itself_notes_down_is_no_change(train_on):
    def play(run):
        return run.generations and run.best.evaluate(1)

    noting, quiet = train_on(Diarist, name="noting", callback=play), train_on(habits.Larger)
    assert rows(noting.path) == rows(quiet.path)


def costing_from(first, step):
    def changed(env, action):
        seen, reward, *rest = step(env, action)
        env.age = getattr(env, "age", 0) + 1
        return seen, -reward if env.age >= first else reward, *rest

    return changed


@pytest.fixture
def balancing():
    """An engine of CartPole, and what it scores with a genome that never lets the pole fall."""
    task = Task("CartPole-v1")
    policy = MLP(task.observation_space, task.action_space, hidden=[16], activation="tanh")
    search = torch.randn(3000, policy.genes, generator=torch.Generator().manual_seed(0))
    with make_engine(task, policy, Compute(threads=1)) as engine:
        scores = engine.play(search, [0, 1])["reward"]
        assert engine.name == "fused"
    genome = search[scores.sum(1).argmax()]
    return partial(make_engine, task, policy, Compute(threads=1)), genome[None]


@pytest.mark.parametrize("first", [1, 480])
def test_a_twin_gives_way_to_a_patched_env(first, balancing, monkeypatch):
    make, genome = balancing
    monkeypatch.setattr(CartPoleEnv, "step", costing_from(first, CartPoleEnv.step))
    with pytest.warns(UserWarning, match="since") as lines, make() as engine:
        assert engine.play(genome, [0, 1])["reward"].tolist() == [[2 * (first - 1) - 500] * 2]
    assert engine.name == "torch"
    assert any("twin" in str(line.message) for line in lines)


def test_a_twin_gives_way_at_once_when_the_env_is_patched_later(balancing, monkeypatch):
    make, genome = balancing
    with make() as engine:
        assert engine.play(genome, [0])["reward"].item() == 500
        monkeypatch.setattr(CartPoleEnv, "step", costing_from(1, CartPoleEnv.step))
        with pytest.warns(UserWarning, match="CartPoleEnv.step has changed"):
            assert engine.play(genome, [0])["reward"].item() == -500


@pytest.mark.slow
@pytest.mark.parametrize(
    "ask", [lambda r: r["info.prob"], lambda r: r.get("info.prob", r["steps"])]
)
def test_a_fitness_function_reads_info_where_there_is_a_twin(ask, train_on):
    with pytest.warns(UserWarning, match="since its info is read"):
        run = train_on("FrozenLake-v1", {"pictures": False}, engine="auto", fitness=ask)
    assert run.metrics["fitness_mean"] == pytest.approx(1 / 3)
    assert run.engine == "torch"


@pytest.mark.parametrize(
    ("together", "fits"),
    [
        (lambda count: gym.vector.SyncVectorEnv([habits.Larger] * count), True),
        (lambda count: gym.vector.SyncVectorEnv([Till] * count), False),
        (lambda count: gym.make_vec("CartPole-v1", count), False),
        (lambda count: None, False),
    ],
)
def test_a_vector_version_serves_only_if_it_plays_the_same(together, fits, monkeypatch):
    spec = EnvSpec(
        "Both-v0", habits.Larger, vector_entry_point=lambda num_envs, **_: together(num_envs)
    )
    monkeypatch.setitem(gym.registry, "Both-v0", spec)
    assert settled(Task("Both-v0")).has_foreign_vector_env == fits


@pytest.mark.parametrize("when", ["made", "reset"])
def test_heavy_instances_are_opened_a_few_at_a_time_with_the_same_results(
    when, train_on, monkeypatch
):
    counts = [0]

    class Heavy(habits.Larger):
        def __init__(self):
            counts.append(counts[-1] + 1)
            self.world = np.zeros(60_000_000 * (when == "made"), np.uint8)

        def reset(self, **options):
            self.world = np.zeros(60_000_000, np.uint8)
            return super().reset(**options)

        def close(self):
            counts.append(counts[-1] - 1)

    heavy, light = (train_on(env, name=env.__name__) for env in (Heavy, habits.Larger))
    assert 4 < max(counts) <= single_envs.MEMORY_BYTES // 60_000_000 + 3 < 16
    assert rows(heavy.path) == rows(light.path)
