"""Gymnasium's v5 locomotion tasks, with their simulations stepped together by `mujoco.batch`.

The physics is MuJoCo's own, and each episode starts from the real env's `reset`. Only what is
observed and paid is written again here, for arrays of simulations.
"""

from dataclasses import dataclass
from functools import reduce
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import mujoco
import numpy as np

from neuroevo_envs.twins import DiffersError

Array: TypeAlias = Any
Bodies: TypeAlias = Any
"""Fields of `MjData` as attributes, each with a first axis for the simulations."""

_CALLBACKS = [name for name in dir(mujoco) if name.startswith("get_mjcb_")]


class Outcome(NamedTuple):
    observations: Array
    rewards: Array
    terminated: Array


@dataclass(frozen=True)
class Locomotion:
    """Pays for speed along x, less the cost of the controls, plus any bonus for staying healthy."""

    max_episode_steps: int

    planar_axes: ClassVar[int] = 1
    """How many coordinates the position on the ground has."""
    derived: ClassVar[tuple[str, ...]] = ()
    """The fields that it reads, beside `qpos` and `qvel`."""
    feels_contacts: ClassVar[bool] = False
    max_speed: ClassVar[float | None] = None

    @classmethod
    def of(cls, env: Any, max_episode_steps: int) -> Self:
        if find_spec("mujoco.batch") is None:
            raise DiffersError("this version of MuJoCo has no mujoco.batch")
        if _has_callbacks() or env.model.nplugin:
            raise DiffersError("its physics calls other code")
        return cls(max_episode_steps)

    def place(self, env: Any, now: Bodies) -> Array:
        """[N, planar_axes]"""
        return now.qpos[:, : self.planar_axes]

    def observe(self, env: Any, now: Bodies) -> list[Array]:
        hidden, limit = (
            self.planar_axes * env._exclude_current_positions_from_observation,
            self.max_speed,
        )
        return [now.qpos[:, hidden:], now.qvel.clip(-limit, limit) if limit else now.qvel]

    def is_healthy(self, env: Any, now: Bodies) -> Array | None:
        return None

    def costs(self, env: Any, now: Bodies, actions: Array) -> dict[str, Array]:
        return {"reward_ctrl": env._ctrl_cost_weight * np.square(actions).sum(1)}

    def whereabouts(self, env: Any, now: Bodies) -> dict[str, Array]:
        """The part of `info` that says where it is."""
        if self.planar_axes == 1:
            return {"x_position": now.qpos[:, 0]}
        distance = np.linalg.norm(now.qpos[:, :2], axis=1)
        return {
            "x_position": now.qpos[:, 0],
            "y_position": now.qpos[:, 1],
            "distance_from_origin": distance,
        }


class HalfCheetah(Locomotion):
    pass


class Swimmer(Locomotion):
    planar_axes = 2


class Walker(Locomotion):
    max_speed = 10

    def is_healthy(self, env: Any, now: Bodies) -> Array:
        return _between(now.qpos[:, 1], env._healthy_z_range) & _between(
            now.qpos[:, 2], env._healthy_angle_range
        )

    def whereabouts(self, env: Any, now: Bodies) -> dict[str, Array]:
        rise = now.qpos[:, 1] - env.init_qpos[1]
        return super().whereabouts(env, now) | {"z_distance_from_origin": rise}


class Hopper(Walker):
    def is_healthy(self, env: Any, now: Bodies) -> Array:
        state = np.concat([now.qpos[:, 2:], now.qvel], 1)
        return super().is_healthy(env, now) & _between(state, env._healthy_state_range).all(1)


class Ant(Locomotion):
    planar_axes, derived, feels_contacts = 2, ("xpos",), True

    def place(self, env: Any, now: Bodies) -> Array:
        return now.xpos[:, env.model.body(env._main_body).id, :2]

    def observe(self, env: Any, now: Bodies) -> list[Array]:
        forces = [now.cfrc_ext[:, 1:].clip(*env._contact_force_range)]
        return super().observe(env, now) + forces * bool(env._include_cfrc_ext_in_observation)

    def is_healthy(self, env: Any, now: Bodies) -> Array:
        (low, high), height = env._healthy_z_range, now.qpos[:, 2]
        is_finite = np.isfinite(now.qpos).all(1) & np.isfinite(now.qvel).all(1)
        return is_finite & (low <= height) & (height <= high)

    def costs(self, env: Any, now: Bodies, actions: Array) -> dict[str, Array]:
        contact = env._contact_cost_weight * _squared(now.cfrc_ext.clip(*env._contact_force_range))
        return super().costs(env, now, actions) | {"reward_contact": contact}


class Humanoid(Locomotion):
    planar_axes, derived, feels_contacts = 2, ("xipos", "cinert", "cvel", "qfrc_actuator"), True

    def place(self, env: Any, now: Bodies) -> Array:
        masses = env.model.body_mass
        return (masses[:, None] * now.xipos[..., :2]).sum(1) / masses.sum()

    def observe(self, env: Any, now: Bodies) -> list[Array]:
        firsts = {"cinert": 1, "cvel": 1, "qfrc_actuator": 6, "cfrc_ext": 1}
        return super().observe(env, now) + [
            getattr(now, name)[:, first:]
            for name, first in firsts.items()
            if getattr(env, f"_include_{name}_in_observation") is True
        ]

    def is_healthy(self, env: Any, now: Bodies) -> Array:
        return _between(now.qpos[:, 2], env._healthy_z_range)

    def costs(self, env: Any, now: Bodies, actions: Array) -> dict[str, Array]:
        contact = (env._contact_cost_weight * _squared(now.cfrc_ext)).clip(*env._contact_cost_range)
        return super().costs(env, now, actions.astype(float)) | {"reward_contact": contact}


class Simulations:
    """Up to `count` episodes of a task. `env` is the real one, for the model and the starts."""

    def __init__(self, task: Locomotion, env: Any, count: int, threads: int) -> None:
        from mujoco.batch import Batch

        self.count, self._task, self._env = count, task, env.unwrapped
        self._batch = Batch(self._env.model, count, threads, persistent=task.feels_contacts)
        self._fields = {name: self._batch.bind(name) for name in ("qpos", "qvel", *task.derived)}
        self._seconds = self._env.dt
        self._controls = self._batch.bind("ctrl")
        self._places = np.zeros((count, task.planar_axes))

    def start(self, seeds: Array) -> Array:
        """The first observations of the episodes 0 to len(seeds) - 1."""
        if _has_callbacks():
            raise DiffersError("its physics calls other code")
        env, observations = self._env, np.empty((len(seeds), *self._env.observation_space.shape))
        state = np.empty(self._batch.nstate)
        for seed in np.unique(seeds).tolist():
            which = np.flatnonzero(seeds == seed)
            observations[which] = env.reset(seed=seed)[0]
            mujoco.mj_getState(env.model, env.data, state, mujoco.mjtState.mjSTATE_INTEGRATION)
            self._batch.state[which] = state
            now = SimpleNamespace(**{name: getattr(env.data, name)[None] for name in self._fields})
            self._places[which] = self._task.place(env, now)
        return observations

    def step(self, live: Array, actions: Array) -> Outcome:
        task, env = self._task, self._env
        self._controls[live] = actions
        self._batch.step(live, env.frame_skip)
        self._now = now = SimpleNamespace(**{k: v.take(live, 0) for k, v in self._fields.items()})
        if task.feels_contacts:
            now.cfrc_ext = np.stack([self._contact_forces(each) for each in live.tolist()])
        place = task.place(env, now)
        self._speeds = (place - self._places.take(live, 0)) / self._seconds
        self._places[live] = place

        self._gains = {"reward_forward": env._forward_reward_weight * self._speeds[:, 0]}
        self._costs, terminated = task.costs(env, now, actions), np.zeros(len(live), bool)
        if (is_healthy := task.is_healthy(env, now)) is not None:
            self._gains["reward_survive"] = is_healthy * env._healthy_reward
            terminated = ~is_healthy if env._terminate_when_unhealthy else terminated
        rewards = reduce(np.add, self._gains.values()) - reduce(np.add, self._costs.values())
        seen = np.concat([part.reshape(len(live), -1) for part in task.observe(env, now)], 1)
        return Outcome(seen, rewards, terminated)

    def info(self) -> dict[str, Array]:
        """The numbers in the last step's `info`."""
        speeds = dict(zip(("x_velocity", "y_velocity"), self._speeds.T, strict=False))
        costs = {name: -cost for name, cost in self._costs.items()}
        return self._task.whereabouts(self._env, self._now) | speeds | self._gains | costs

    def _contact_forces(self, simulation: int) -> Array:
        """A step leaves these out, and the batch has no call for them."""
        data = self._batch.get_data(simulation, self._env.data)
        mujoco.mj_rnePostConstraint(self._env.model, data)
        return np.array(data.cfrc_ext)


def _has_callbacks() -> bool:
    """The batch's threads cannot call Python."""
    return any(getattr(mujoco, name)() for name in _CALLBACKS)


def _between(values: Array, bounds: tuple[float, float]) -> Array:
    return (bounds[0] < values) & (values < bounds[1])


def _squared(values: Array) -> Array:
    return np.square(values.reshape(len(values), -1)).sum(1)
