"""Rendering a foreign env, which may be in another process."""

import os
import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from ctypes.util import find_library
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.core.errors import InputError, blaming
from neuroevo_envs.foreign.recipe import Env, Recipe

Numbers = dict[str, Any]
"""The part of an `info` that is sure to travel between processes."""

_SMALLEST_FRAME = 240
"""Some envs draw a pixel for each cell, which is enlarged to about this."""


class RenderingEnvs:
    """Envs that draw, by number. They are never closed, as that might shut pygame down."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self.envs: dict[int, Env] = {}
        self._generators: dict[int, Any] = {}

    def open(self, number: int, seed: int) -> tuple[Any, Numbers, float | None]:
        """The first observation and `info`, and the env's frames a second."""
        seeded = seeded_generators(seed)
        self._generators[number] = seeded
        with self._playing(number):
            env = self.envs[number] = self._recipe.make_quietly(render_mode="rgb_array")
        self._generators[number] = seeded
        with self._playing(number):
            _follow_the_robot(env.unwrapped)
            observation, info = env.reset(seed=seed)
            return observation, _numbers(info), env.metadata.get("render_fps")

    def play(self, number: int, actions: Sequence[Any]) -> tuple[Any, list[float], Numbers, bool]:
        """After these actions, or the episode's end: the observation, each step's reward, the
        `info`, and whether it has ended.
        """
        rewards = []
        with self._playing(number):
            for action in actions:
                observation, reward, terminated, truncated, info = self.envs[number].step(action)
                rewards.append(np.asarray(reward, float).item())
                if terminated or truncated:
                    break
            return observation, rewards, _numbers(info), bool(terminated or truncated)

    def action_names(self, number: int) -> list[str]:
        return action_names_of(self._recipe.name, self.envs[number])

    def film(self, number: int) -> NDArray[np.uint8]:
        """[height, width, 3]"""
        return frame_of(self._recipe.name, self.envs[number])

    @contextmanager
    def _playing(self, number: int) -> Iterator[None]:
        """The episode draws from the global generators what it did when it was scored."""
        outside = swap_generators(self._generators[number])
        try:
            with blaming(self._recipe.name):
                yield
        finally:
            self._generators[number] = swap_generators(outside)


def action_names_of(name: str, env: Any) -> list[str]:
    """From Atari's `get_action_meanings`, which other envs have taken up."""
    with blaming(name):
        meanings: Any = getattr(env.unwrapped, "get_action_meanings", list)()
        return [str(each).lower() for each in meanings]


def frame_of(name: str, env: Any) -> NDArray[np.uint8]:
    """What the env renders, as [height, width, 3]."""
    with blaming(name):
        frame = np.asarray(env.render())
    if frame.ndim not in (2, 3) or frame.dtype == object:
        raise InputError(f"{name} should render an image [height, width, 3]")
    if frame.dtype.kind == "f" and frame.max() <= 1:
        frame = frame * 255
    frame = np.atleast_3d(frame)[..., :3].astype(np.uint8)
    zoom = max(_SMALLEST_FRAME // max(frame.shape[:2]), 1)
    return np.broadcast_to(frame, (*frame.shape[:2], 3)).repeat(zoom, 0).repeat(zoom, 1)


def seeded_generators(seed: int) -> Any:
    return random.Random(seed).getstate(), np.random.RandomState(seed % 2**32).get_state()


def swap_generators(states: Any) -> Any:
    """Give the global generators these states, and return those that they had."""
    before = random.getstate(), np.random.get_state()
    random.setstate(states[0])
    np.random.set_state(states[1])
    return before


def headless_variables() -> dict[str, str]:
    """Under these an env opens no window, and MuJoCo can draw with no display."""
    # highway-env draws nothing if the driver is just "dummy".
    variables = {"SDL_VIDEODRIVER": "offscreen,dummy", "SDL_AUDIODRIVER": "dummy"}
    variables["MPLBACKEND"] = "agg"
    if sys.platform == "linux" and not {"DISPLAY", "MUJOCO_GL"} & os.environ.keys():
        variables["MUJOCO_GL"] = "osmesa" if find_library("OSMesa") else "egl"
    return variables


def _follow_the_robot(env: Any) -> None:
    """Unless asked for its tracking camera, Gymnasium 1.4 lets a robot run out of the picture."""
    renderer = getattr(env, "mujoco_renderer", None)
    if renderer and all(getattr(env, key, "") is None for key in ("camera_name", "camera_id")):
        with suppress(KeyError):
            renderer.camera_id = env.model.camera("track").id


def _numbers(info: Mapping[str, Any]) -> Numbers:
    return {
        key: v for key, v in info.items() if isinstance(v, int | float | np.generic | np.ndarray)
    }
