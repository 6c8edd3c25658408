"""Arrays that all episodes share, in a game from outside the package."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch

from examples.maze import Maze
from neuroevo.engines import Compute, Task, make_engine
from neuroevo.policies import MLP
from neuroevo_envs import checking
from neuroevo_envs.checking.reading import Source
from neuroevo_envs.compiled import shared
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.record import as_records


def sharing(give):
    return type("Sharing", (Maze,), {"shared_arrays": lambda self: give()})()


def state_of(game):
    return as_records(np.asarray(game.new_states(1)))[0]


def test_a_state_has_one_type_whatever_the_arrays_size():
    small, large = state_of(Maze(size=4)), state_of(Maze(size=400))
    assert small.dtype == large.dtype
    assert np.array_equal(shared.read(large.walls), Maze(size=400).shared_arrays()["walls"])


def test_equal_arrays_are_kept_once_and_nothing_can_change_them():
    mine = np.arange(6, dtype=">i4").reshape(2, 3).T
    first, second = (shared.read(state_of(sharing(lambda: {"map": mine})).map) for _ in range(2))
    mine[0, 0] = 9
    assert first is second
    assert first.tolist() == [[0, 3], [1, 4], [2, 5]]
    assert (first.flags.writeable, first.flags.c_contiguous, first.dtype) == (False, True, "=i4")


@pytest.mark.parametrize(
    ("give", "message"),
    [
        (lambda: {"walls": ["##", "  "]}, "'walls' should be an array of bools"),
        (lambda: {"walls": 3}, r"has the shape \(\)"),
        (lambda: {"walls": np.random.default_rng().random(3)}, "differs from call to call"),
        (lambda: {"heading": [1]}, "has a field 'heading' already"),
        (lambda: np.zeros(3), "Return a dict"),
        (lambda: {"walls": np.load("nowhere.npy")}, "shared_arrays raised FileNotFoundError"),
    ],
)
def test_a_mistake_in_them_is_named(give, message):
    with pytest.raises(InputError, match=message):
        checking.vet(sharing(give))


def test_a_line_that_takes_the_handle_for_the_array_is_found():
    def observe(state, out):
        out[0] = shared.read(state.walls)[0, 0]
        out[1] = state.walls[0, 0]

    (fault,) = Source([observe]).unread({"walls"})
    assert fault.place.text == "out[1] = state.walls[0, 0]"
    assert fault.remedy == "Use shared.read(state.walls)."


@pytest.mark.slow
def test_every_engine_and_a_pickled_env_read_them(monkeypatch):
    monkeypatch.setattr(Maze, "check_on_first_use", False)
    scores = []
    for size in (4, 2000):
        task = Task("examples.maze:Maze-v0", size=size)
        policy = MLP(task.observation_space, task.action_space, hidden=[])
        genomes = torch.randn(40, policy.genes, generator=torch.Generator().manual_seed(0))
        for name in ("fused", "torch"):
            with make_engine(task, policy, Compute(engine=name, threads=1)) as engine:
                scores.append(engine.play(genomes, [0, 1])["score"])
    assert scores[0].equal(scores[1])
    assert scores[2].equal(scores[3])
    assert scores[0].max() <= 7 < scores[2].max()

    env = gym.make("examples.maze:Maze-v0").unwrapped
    env.reset(seed=0)
    address, env.state.walls[0] = env.state.walls[0], 8  # as in another process
    assert pickle.loads(pickle.dumps(env)).state.walls[0] == address
