import numpy as np
import pytest

from neuroevo_envs import parallel_env
from tests.reference.volley import Volley

NAMES = "player_0", "player_1"


def chase(seen, random):
    """Mostly runs to the ball, so that there are rallies."""
    if random.random() < 0.3:
        return random.integers(2, size=3)
    is_beyond = seen[0] > seen[4] + 0.05
    return np.array([is_beyond, not is_beyond, random.random() < 0.1], int)


def test_plays_the_references_games_through_every_kind_of_bounce():
    touched, ends = set(), set()
    for seed in range(6):
        settings = {"points": 1 if seed % 2 else 3, "max_steps": 500, "lag": 0.3 * (seed > 3)}
        env, reference = parallel_env("neuroevo/Volley-v0", **settings), Volley(seed, **settings)
        random = np.random.default_rng(seed)
        seen, _ = env.reset(seed=seed)
        while env.agents:
            buttons = [chase(seen[name], random) for name in NAMES]
            seen, rewards, won, cut, infos = env.step(dict(zip(NAMES, buttons, strict=True)))
            end = won["player_0"], cut["player_1"]
            assert (list(rewards.values()), *end) == reference.step(buttons)
            expected = [reference.observation(seat) for seat in (0, 1)]
            assert np.abs(np.array(list(seen.values())) - expected).max() < 1e-4
        assert list(infos["player_0"].values()) == [reference.steps, *reference.points]
        touched, ends = touched | reference.touched, ends | {end}
    assert touched == {"left", "right", "top", "fence", "wall"}
    assert ends == {(True, False), (False, True)}


def test_forward_is_towards_the_fence_for_both_and_backward_cancels_it():
    env = parallel_env("neuroevo/Volley-v0")
    env.reset(seed=0)
    seen, *_ = env.step(dict.fromkeys(NAMES, (1, 0, 1)))
    expected = pytest.approx([1.2 - 1.75 / 30, 0.15 + 1.35 / 30, -1.75, 1.35])
    assert [seen[name][:4].tolist() for name in NAMES] == [expected, expected]
    seen, *_ = env.step(dict.fromkeys(NAMES, (1, 1, 0)))
    assert [seen[name][2] for name in NAMES] == [0, 0]
