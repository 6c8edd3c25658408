import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import PendulumEnv
from gymnasium.spaces import Box, Discrete

import neuroevo
from neuroevo.problems.episodes.defaults import experiment_for
from neuroevo.protocol import tables


class Robot(gym.Env):
    """Pays `bonus` a step, and its speed, which wobbles even at rest."""

    def __init__(self, bonus=0.0, sensors=12, gain=1.0, reports="x_velocity"):
        self.observation_space, self.action_space = Box(-9, 9, (sensors,)), Box(-1, 1, (2,))
        self.bonus, self.gain, self.reports = bonus, gain, reports

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(self.observation_space.shape, np.float32), {}

    def step(self, action):
        speed = self.gain * float(action[0]) + self.np_random.normal(0, 1e-3)
        seen = np.zeros(self.observation_space.shape, np.float32)
        return seen, self.bonus + speed, False, False, {self.reports: speed}


class Screen(Robot):
    def __init__(self):
        super().__init__()
        self.observation_space, self.action_space = Box(0, 1, (8, 8, 3)), Discrete(3)

    def step(self, action):
        return super().step([action])


def defaults(env, **changes):
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return neuroevo.load_experiment(experiment_for(env, changes), changes)


def test_the_name_counts_for_nothing():
    gym.register("Hopper-v99", PendulumEnv, max_episode_steps=200)
    try:
        renamed = experiment_for("Hopper-v99", {})
    finally:
        del gym.registry["Hopper-v99"]
    unnamed = {"description": None, "env": None}
    usual = experiment_for("Pendulum-v1", {})
    assert tables.merged(renamed, unnamed) == tables.merged(usual, unnamed)


def test_many_sensors_in_python_get_a_linear_policy_and_ars():
    many, few = defaults(Robot), defaults(Robot, env__sensors=3)
    assert (many.algorithm.kind, many.policy.hidden) == ("ars", ())
    assert (few.algorithm.kind, few.policy.hidden) == ("es", (32,))
    assert many.policy.normalise == few.policy.normalise == "running"


@pytest.mark.parametrize("kind", ["ars", "map_elites", "nsga2"])
def test_these_kinds_get_a_linear_policy_unless_there_are_very_few_inputs(kind):
    many, few = (defaults(Robot, env__sensors=each, algorithm__kind=kind) for each in (4, 3))
    assert (many.policy.hidden, few.policy.hidden) == ((), (32,))
    assert few.new_algorithm().champions(1).any() if kind == "ars" else not few.policy.sample


class Ring(Robot):
    """A walk of 6 steps on a ring of cells. With a `clock`, no observation comes twice."""

    def __init__(self, clock):
        super().__init__(sensors=4)
        self.action_space, self.clock = Discrete(2), clock

    def reset(self, *, seed=None, options=None):
        self.place = self.steps = 0
        return super().reset(seed=seed)

    def step(self, action):
        self.place, self.steps = (self.place + 2 * action - 1) % 5, self.steps + 1
        seen = np.float32([self.place, self.steps * self.clock, 0, 0])
        return seen, 0.0, self.steps == 6, False, {}


@pytest.mark.parametrize("clock", [0, 1])
def test_many_agents_sample_their_actions_only_where_they_could_go_in_circles(clock):
    assert defaults(Ring, env__clock=clock, algorithm__kind="nsga2").policy.sample == (not clock)


@pytest.mark.parametrize("kind", ["es", "cma", "ars"])
def test_a_table_samples_its_actions_and_takes_steps_that_change_their_chances(kind):
    experiment = defaults("FrozenLake-v1", algorithm__kind=kind)
    assert experiment.policy.sample
    assert experiment.algorithm.sigma > 1


@pytest.mark.parametrize("kind", ["map_elites", "nsga2"])
def test_only_the_default_table_starts_from_large_weights(kind):
    table = defaults("FrozenLake-v1", algorithm__kind=kind)
    network = defaults("FrozenLake-v1", algorithm__kind=kind, policy__hidden=[8])
    assert table.algorithm.initial_sigma > network.algorithm.initial_sigma == 1


def test_a_setting_of_the_es_alone_means_the_es():
    assert defaults(Robot, algorithm__weight_decay=0.1).algorithm.kind == "es"
    assert defaults(Robot, algorithm__population=4).algorithm.kind == "ars"


def test_most_of_a_bonus_for_living_is_taken_from_the_fitness_only():
    experiment = defaults(Robot, env__bonus=5.0, env__sensors=400)
    assert (experiment.algorithm.kind, experiment.fitness.formula) == (
        "ars",
        "reward - 4.5 * steps",
    )
    assert experiment.validation.formula is None


class Toppling(Robot):
    """Falls at step 30, which costs `penalty`."""

    def __init__(self, penalty=100.0, bonus=0.0):
        super().__init__(bonus)
        self.penalty = penalty

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return super().reset(seed=seed)

    def step(self, action):
        seen, reward, *_, info = super().step(action)
        self.steps += 1
        falls = self.steps == 30
        return seen, -self.penalty if falls else reward, falls, False, info


@pytest.mark.parametrize(("penalty", "first", "last"), [(100.0, 50, 5), (8.0, 4, 0.4)])
def test_a_penalty_for_falling_that_dwarfs_other_rewards_fades_in_the_fitness(penalty, first, last):
    experiment = defaults(Toppling, env__penalty=penalty)
    fading = f"min({first} * (steps / 400 - 1), -{last})"
    assert experiment.fitness.formula == f"sum(max(reward, {fading}))"
    assert experiment.algorithm.population == 32


@pytest.mark.parametrize(
    "changes", [{"env__bonus": -0.3}, {"env__penalty": 0.05}, {"env__penalty": -100.0}]
)
def test_a_last_reward_stays_if_it_is_small_or_a_prize_or_living_has_a_cost(changes):
    assert defaults(Toppling, **changes).fitness == defaults(Robot).fitness


def test_a_small_robot_gets_cma_unless_a_setting_of_ars_is_asked_for():
    small = defaults(Robot, env__bonus=5.0)
    assert small.algorithm.kind == "cma"
    assert small.fitness.formula == "reward - 5 * steps + 0.5 * min(steps, 200)"
    assert defaults(Robot, env__bonus=5.0, algorithm__learning_rate=0.1).algorithm.kind == "ars"


@pytest.mark.parametrize(
    "changes",
    [
        {"env__bonus": -5.0},
        {"env__bonus": 5.0, "env__gain": 0.0},
        {"env__bonus": 5.0, "env__reports": "mood"},
        {"env__bonus": 5.0, "fitness__env__bonus": 0.0},
        {"env__bonus": 5.0, "fitness__plus": [{"env": {"reports": "mood"}}]},
        {"env__bonus": 5.0, "stages": [{"from_generation": 9, "fitness.env.bonus": 0.0}]},
        {"validation__env__bonus": 5.0},
    ],
)
def test_only_a_robot_that_training_pays_to_travel_loses_its_bonus(changes):
    assert defaults(Robot, **changes).fitness.formula is None


@pytest.mark.parametrize(
    ("asked", "kind"),
    [
        ({"policy__kind": "table"}, "ga"),
        ({"policy__kind": "table", "algorithm__kind": "ga"}, "ga"),
        ({"policy__kind": "table", "algorithm__kind": "nsga2"}, "nsga2"),
        ({"policy__kind": "state_machine"}, "ga"),
        ({"policy__kind": "graph"}, "neat"),
        ({"policy__module": "torch.nn:LazyLinear", "policy__arguments__out_features": 4}, "es"),
    ],
)
def test_naming_a_policy_is_enough(asked, kind):
    assert defaults("FrozenLake-v1", **asked).algorithm.kind == kind


def test_a_step_that_is_asked_for_is_not_raised_to_the_defaults_floor():
    algorithm = defaults(Robot, algorithm__sigma=0.001).new_algorithm()
    assert algorithm.sigma == 0.001


def test_images_get_a_cnn_unless_another_policy_is_asked_for():
    assert defaults(Screen).policy.kind == "cnn"
    assert defaults(Screen, policy__kind="mlp").policy.kind == "mlp"


def test_the_budget_follows_the_engine():
    fused, real = defaults("Acrobot-v1"), defaults("Acrobot-v1", engine="torch")
    assert fused.max_env_steps > 10 * real.max_env_steps


class Dice(Robot):
    """A throw pays 1 to 6, and a throw of 1 to 3 ends the game."""

    def __init__(self):
        super().__init__()
        self.action_space = Discrete(2)

    def step(self, action):
        throw = self.np_random.integers(1, 7)
        return super().step([0])[0], float(throw), throw <= 3, False, {}


def test_a_brief_game_of_chance_gets_small_steps_and_keeps_its_own_reward():
    experiment = defaults(Dice)
    assert (experiment.algorithm.kind, experiment.algorithm.learning_rate) == ("es", 0.03)
    assert (experiment.fitness.formula, experiment.fitness.steps) == (None, 50)
