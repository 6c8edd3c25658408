"""What every game in the table must do."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from neuroevo_envs import GAMES
from tests import quick
from tests.systems import linux_only

pytestmark = pytest.mark.parametrize("env_id", GAMES)


def make(env_id, **settings):
    env = gym.make(env_id, **quick.changes(env_id) | settings)
    env.action_space.seed(0)
    return env


def make_vec(env_id, count, **settings):
    env = gym.make_vec(env_id, count, **quick.changes(env_id) | settings)
    env.action_space.seed(0)
    return env


def play(env, actions):
    """Each step's outcome, with a reset after each end."""
    outcomes = []
    for action in actions:
        outcomes.append(env.step(action))
        if any(outcomes[-1][2:4]):
            outcomes.append(env.reset())
    return tuple(outcomes)


def arrays_in(observation):
    return observation.values() if isinstance(observation, dict) else [observation]


def samples(env, count):
    return [env.action_space.sample() for _ in range(count)]


@pytest.mark.filterwarnings("error")
def test_passes_gymnasiums_checker(env_id):
    check_env(make(env_id).unwrapped)


def test_passes_the_checker_of_stable_baselines(env_id):
    from stable_baselines3.common.env_checker import check_env

    check_env(make(env_id, render_mode="rgb_array"), skip_render_check=False)


@pytest.mark.parametrize(
    "context",
    [
        pytest.param("fork", marks=linux_only("forks")),
        pytest.param("spawn", marks=pytest.mark.slow),
    ],
)
def test_plays_alike_in_worker_processes(env_id, context):
    native = make_vec(env_id, 1)
    remote = make_vec(env_id, 1, vectorization_mode="async", vector_kwargs={"context": context})
    assert data_equivalence(native.reset(seed=2), remote.reset(seed=2))
    for actions in samples(native, 20):
        assert data_equivalence(native.step(actions), remote.step(actions))
    remote.close()


def test_works_under_the_recording_wrappers(env_id, tmp_path):
    env = gym.wrappers.RecordVideo(
        make(env_id, render_mode="rgb_array"), tmp_path / "videos", video_length=3
    )
    env = gym.wrappers.RecordEpisodeStatistics(gym.wrappers.TimeLimit(env, 4))
    env.reset(seed=0)
    outcomes = [env.step(env.action_space.sample())]
    while not any(outcomes[-1][2:4]):
        outcomes.append(env.step(env.action_space.sample()))
    env.close()
    episode = outcomes[-1][4]["episode"]
    assert (episode["l"], episode["r"]) == (len(outcomes), sum(each[1] for each in outcomes))
    assert [video.stat().st_size > 1000 for video in tmp_path.glob("videos/*.mp4")] == [True]


def test_a_seed_is_the_same_game_whatever_was_played_before(env_id):
    fresh, used = make(env_id), make(env_id)
    used.reset(seed=1)
    play(used, samples(used, 200))
    actions = samples(fresh, 200)
    assert data_equivalence(fresh.reset(seed=7), used.reset(seed=7), exact=True)
    assert data_equivalence(play(fresh, actions), play(used, actions), exact=True)


def test_steps_give_python_values_and_observations_of_their_own(env_id):
    env = make(env_id)
    first, _ = env.reset(seed=0)
    second, reward, terminated, truncated, info = env.step(env.action_space.sample())
    assert [type(reward), type(terminated), type(truncated)] == [float, bool, bool]
    assert {type(value) for value in info.values()} <= {int, float, bool}
    game = env.unwrapped.game
    assert info["steps"] == (game.seats if game.takes_turns else 1)
    assert not any(map(np.shares_memory, arrays_in(first), arrays_in(second)))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_in_mid_episode_plays_on_alike(env_id, duplicate):
    env = make(env_id, render_mode="rgb_array")
    env.reset(seed=3)
    play(env, samples(env, 3))
    env.render()
    twin, actions = duplicate(env), samples(env, 100)
    assert data_equivalence(play(env, actions), play(twin, actions), exact=True)


def test_the_native_vector_env_plays_what_single_envs_would(env_id):
    native, looped = make_vec(env_id, 5), make_vec(env_id, 5, vectorization_mode="sync")
    assert not isinstance(native, gym.vector.SyncVectorEnv)
    assert native.metadata["autoreset_mode"] == looped.metadata["autoreset_mode"]
    assert data_equivalence(native.reset(seed=11), looped.reset(seed=11), exact=True)
    for actions in samples(native, 300):
        assert data_equivalence(native.step(actions), looped.step(actions), exact=True)
    mask = np.array([True, False, False, True, False])
    ours, theirs = (env.reset(seed=4, options={"reset_mask": mask})[0] for env in (native, looped))
    assert data_equivalence(ours, theirs, exact=True)


def test_renders_in_all_three_modes(env_id):
    envs = {mode: make(env_id, render_mode=mode) for mode in ("rgb_array", "ansi", "human")}
    for env in envs.values():
        env.reset(seed=0)
    before = envs["rgb_array"].render()
    play(envs["rgb_array"], samples(envs["rgb_array"], 1))
    after = envs["rgb_array"].render()
    assert (before.dtype, before.shape[2], before.shape) == (np.uint8, 3, after.shape)
    assert len(np.unique(before.reshape(-1, 3), axis=0)) > 3
    assert len(envs["ansi"].render().splitlines()) > 2
    assert envs["human"].render() is None
    envs["human"].close()


@pytest.mark.parametrize("case", range(5))
def test_an_action_outside_the_space_is_refused(env_id, case):
    env = make(env_id).unwrapped
    env.reset(seed=0)
    is_clipped = isinstance(env.action_space, gym.spaces.Box)
    numbers = [[], np.zeros(99), np.nan] if is_clipped else [-1, 10**6, 0.5]
    with pytest.raises(ValueError, match="expected an action in"):
        env.step([*numbers, "up", None][case])


def test_stepping_before_a_reset_is_refused(env_id):
    for env in (make(env_id).unwrapped, make_vec(env_id, 2)):
        with pytest.raises(gym.error.ResetNeeded):
            env.step(env.action_space.sample())


def test_an_unknown_setting_names_itself(env_id):
    with pytest.raises(ValueError, match="unknown key 'colour'"):
        make(env_id, colour=3)


@pytest.mark.slow
def test_playing_loads_neither_torch_nor_pygame(env_id, python):
    script = f"""if True:
        import sys, gymnasium as gym
        gym.make("neuroevo_envs:{env_id}").reset(seed=0)
        print([name for name in ("torch", "pygame", "neuroevo") if name in sys.modules])
    """
    assert python("-c", script).out == "[]\n"
