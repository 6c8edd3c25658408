"""Faster copies of Gymnasium's own envs, which stand in for them in training.

A twin plays the episode that its env does for the same seed and actions, up to rounding. The
engines check that as a run goes, since a script can change the env in ways that nothing here sees.
"""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any, Protocol, Self

import gymnasium as gym
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

TWINS = {
    "classic_control.cartpole:CartPoleEnv": "cart_pole:CartPole",
    "classic_control.acrobot:AcrobotEnv": "acrobot:Acrobot",
    "classic_control.pendulum:PendulumEnv": "pendulum:Pendulum",
    "classic_control.mountain_car:MountainCarEnv": "mountain_car:MountainCar",
    "classic_control.continuous_mountain_car:Continuous_MountainCarEnv": (
        "mountain_car:ContinuousMountainCar"
    ),
    "toy_text.frozen_lake:FrozenLakeEnv": "transitions:Transitions",
    "toy_text.cliffwalking:CliffWalkingEnv": "transitions:Transitions",
    "toy_text.taxi:TaxiEnv": "transitions:Transitions",
    "mujoco.ant_v5:AntEnv": "locomotion:Ant",
    "mujoco.half_cheetah_v5:HalfCheetahEnv": "locomotion:HalfCheetah",
    "mujoco.hopper_v5:HopperEnv": "locomotion:Hopper",
    "mujoco.humanoid_v5:HumanoidEnv": "locomotion:Humanoid",
    "mujoco.swimmer_v5:SwimmerEnv": "locomotion:Swimmer",
    "mujoco.walker2d_v5:Walker2dEnv": "locomotion:Walker",
}
"""For each class under `gymnasium.envs`, its twin here."""


class DiffersError(Exception):
    """An env is not what its twin copies. The message says how."""


class Twin(Protocol):
    @classmethod
    def of(cls, env: Any, max_episode_steps: int) -> Self:
        """The twin of an unwrapped env, or a `DiffersError`."""


def twin_of(env: gym.Env[Any, Any], max_episode_steps: int) -> Twin | None:
    """None for a class that has no twin, and a `DiffersError` if this env is not its twin's."""
    core, names = env.unwrapped, map(_name, type(env.unwrapped).__mro__)
    if (name := next((name for name in names if name in TWINS), None)) is None:
        return None
    if name != _name(type(core)):
        raise DiffersError(f"it is a subclass of {name.rpartition(':')[2]}")
    while isinstance(env, gym.Wrapper):
        if type(env) not in (TimeLimit, OrderEnforcing, PassiveEnvChecker):
            raise DiffersError(f"it has the wrapper {type(env).__name__}")
        if isinstance(env, TimeLimit):
            max_episode_steps = min(max_episode_steps, env._max_episode_steps)
        env = env.env
    twin: type[Twin] = resolve_name(f"{__name__}.{TWINS[name]}")
    return twin.of(core, max_episode_steps)


def expect(env: Any, **attributes: Any) -> None:
    """A `DiffersError` unless the env has these values."""
    for name, value in attributes.items():
        if getattr(env, name, None) != value:
            raise DiffersError(f"its {name} is not {value}")


def _name(kind: type) -> str:
    return f"{kind.__module__.removeprefix('gymnasium.envs.')}:{kind.__qualname__}"
