"""How to make an env, in any process."""

import faulthandler
import inspect
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from neuroevo_envs.core.errors import InputError, SeveralSeatsError, blame, blaming
from neuroevo_envs.core.observations import parts_of

Env = gym.Env[Any, Any]

_FOR_GYM_MAKE = ("max_episode_steps", "disable_env_checker")


class Wrapping(NamedTuple):
    wrap: Callable[..., Env]
    keywords: Mapping[str, Any]


@dataclass(frozen=True)
class Recipe:
    """A registered env or a callable, with its keywords, its step limit and then its wrappers."""

    name: str
    source: EnvSpec | Callable[..., Env]
    keywords: Mapping[str, Any]
    max_episode_steps: int | None
    wrappers: tuple[Wrapping, ...] = ()

    def make(self, **overrides: Any) -> Env:
        keywords = {"max_episode_steps": self.max_episode_steps, **self.keywords, **overrides}
        if isinstance(self.source, EnvSpec):
            env = gym.make(self.source, **keywords)
        else:
            env = self._call(self.source, keywords)
        for wrap, own in self.wrappers:
            env = self._checked(wrap(env, **own), getattr(wrap, "__name__", "a wrapper"))
        return env

    def make_quietly(self, **overrides: Any) -> Env:
        """Without Gymnasium's checker, and with whatever it raises as one message."""
        if sys.__stderr__ and not faulthandler.is_enabled():  # so that a crash shows its place
            faulthandler.enable(sys.__stderr__, all_threads=False)
        with blaming(self.name):
            self.portable()  # which imports MuJoCo, if the env uses it
            with _mujoco_warnings_as_pythons():
                env = self.make(disable_env_checker=True, **overrides)
        for name in ("observation_space", "action_space"):
            _sample_globally(getattr(env.unwrapped, name, None))
        return env

    def portable(self) -> "Recipe":
        """For another process: a class of the user's script then travels by value."""
        if isinstance(self.source, EnvSpec):
            creator: Any = creator_of(self.source)
            return replace(self, source=replace(self.source, entry_point=creator))
        return self

    def _call(self, make: Callable[..., Env], keywords: dict[str, Any]) -> Env:
        own = {key: value for key, value in keywords.items() if key not in _FOR_GYM_MAKE}
        mode = None if takes_keyword(make, "render_mode") else own.pop("render_mode", None)
        env = self._checked(make(**own), self.name)
        if mode:
            env.unwrapped.render_mode = mode
        limit = keywords["max_episode_steps"]
        return gym.wrappers.TimeLimit(env, limit) if limit else env

    @staticmethod
    def _checked(env: Any, maker: str) -> Env:
        if not isinstance(env, gym.Env):
            homes = {kind.__module__.partition(".")[0] for kind in type(env).__mro__}
            if "pettingzoo" in homes or hasattr(env, "possible_agents"):
                raise SeveralSeatsError(maker)
            kind = f"{type(env).__module__}.{type(env).__name__}"
            raise InputError(f"{maker} should give one gymnasium.Env, not {kind}")
        return env


def creator_of(source: EnvSpec | Callable[..., Env]) -> Callable[..., Env]:
    """The class or function that makes the env."""
    creator: Any = source.entry_point if isinstance(source, EnvSpec) else source
    found: Any = load_env_creator(creator) if isinstance(creator, str) else creator
    return found  # type: ignore[no-any-return]


def layers_of(env: Env) -> list[Env]:
    """From the outermost wrapper to the env itself."""
    return [env, *layers_of(env.env)] if isinstance(env, gym.Wrapper) else [env]


def _sample_globally(space: Any) -> None:
    """Have an unseeded space draw from NumPy's global generator, which each episode seeds."""
    if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
        for _, part in parts_of(space):
            _sample_globally(part)
    elif isinstance(space, gym.Space) and space._np_random is None:  # `seed` takes no generator
        space._np_random = np.random.Generator(np.random.get_bit_generator())


def close_quietly(name: str, env: Any) -> None:
    try:
        env.close()
    except (Exception, SystemExit) as error:
        warnings.warn(blame(f"closing {name}", error), stacklevel=1)


@contextmanager
def _mujoco_warnings_as_pythons() -> Iterator[None]:
    """MuJoCo would print its warning about a model for each of our copies, and log it to a file."""
    mujoco = sys.modules.get("mujoco")
    if mujoco is None or mujoco.get_mju_user_warning():
        yield
        return
    texts: list[str] = []
    mujoco.set_mju_user_warning(texts.append)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(None)
    for text in texts:
        _warn_once(f"MuJoCo: {text}")


@cache
def _warn_once(text: str) -> None:
    warnings.warn(text, stacklevel=1)


def takes_keyword(function: Callable[..., Any], keyword: str) -> bool:
    parameters = inspect.signature(function).parameters
    return keyword in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())
