"""An env id with its settings: the `[env]` table of an experiment."""

import json
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Annotated, Any, Self

import gymnasium as gym
import numpy as np
import tomli_w
from gymnasium.envs.registration import EnvSpec, find_highest_version, parse_env_id
from pydantic import PlainSerializer, PlainValidator

from neuroevo.imports import import_named
from neuroevo_envs import GAMES, make_game
from neuroevo_envs.errors import InputError, choose
from neuroevo_envs.foreign import blaming
from neuroevo_envs.game import Game

DEFAULT_MAX_EPISODE_STEPS = 1000
"""The step limit of an env that registers none, since it might never end."""


class Task:
    """`id` is any Gymnasium id. With `module:` before it, that module is imported first."""

    def __init__(self, id: str, **settings: Any) -> None:
        module, _, name = str(id).removeprefix("neuroevo_envs:").rpartition(":")
        self.code = (f"{module}:",) if module else ()
        """The names that it imports."""
        for code in self.code:
            import_named(code)
        name = _registered(name)
        self.id = f"{module}:{name}" if module else name
        self.game: Game | None = make_game(name, **settings) if name in GAMES else None
        """The compiled game, where there is one."""
        if self.game:
            self.settings = self.game.model_dump(mode="json", exclude_none=True)
            self.observation_space = self.game.observation_space()
            self.action_space = self.game.action_space()
            self.can_draw = True
        else:
            self.settings = _with_step_limit(gym.spec(name), settings)
            with blaming(name), closing(self.make_env(disable_env_checker=True)) as env:
                self.observation_space, self.action_space = env.observation_space, env.action_space
                self.can_draw = "rgb_array" in env.metadata.get("render_modes", ())
        own_results = self.game.results if self.game else {"steps": np.int64}
        self.results = {k: np.dtype(kind) for k, kind in {"reward": float, **own_results}.items()}
        """What an episode reports."""

    @classmethod
    def from_table(cls, table: Any) -> Self:
        if isinstance(table, cls):
            return table
        if not isinstance(table, Mapping):
            raise InputError(f"should be a table, not {table!r}")
        settings = {"id" if key.lower() == "id" else key: value for key, value in table.items()}
        if "id" not in settings:
            raise InputError(f"needs an id, such as {next(iter(GAMES))!r}")
        return cls(**settings)

    @property
    def max_episode_steps(self) -> int:
        """The step limit of an env that is not one of our games."""
        return int(self.settings["max_episode_steps"])

    @property
    def spec(self) -> EnvSpec:
        """All that another process needs to make an env that is not one of our games."""
        registered = gym.spec(self._name)
        kwargs = {k: v for k, v in self.settings.items() if k != "max_episode_steps"}
        return replace(
            registered, kwargs=registered.kwargs | kwargs, max_episode_steps=self.max_episode_steps
        )

    @property
    def has_foreign_vector_env(self) -> bool:
        return not self.game and self.spec.vector_entry_point is not None

    def table(self) -> dict[str, Any]:
        return {"id": self.id} | self.settings

    def make_env(self, **overrides: Any) -> gym.Env[Any, Any]:
        return gym.make(self._name, **self.settings | overrides)

    @property
    def _name(self) -> str:
        return self.id.rpartition(":")[2]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Task) and self.table() == other.table()


TaskTable = Annotated[Task, PlainValidator(Task.from_table), PlainSerializer(Task.table)]
"""A `Task` as a field of `Settings`."""


def _registered(name: str) -> str:
    """The registered id that `name` spells. Without a version, it is the latest."""
    try:
        namespace, base, version = parse_env_id(name)
    except gym.error.Error:
        raise InputError(f"{name!r} is not an env id, such as 'CartPole-v1'") from None
    if version is None and (latest := find_highest_version(namespace, base)) is not None:
        name = f"{name}-v{latest}"
    try:
        return choose(name, gym.registry, "env id")
    except InputError as error:
        hint = "For an env that a module registers, write module:EnvId."
        raise InputError(f"{str(error).partition(' Choose from')[0]} {hint}") from None


def _with_step_limit(spec: EnvSpec, settings: dict[str, Any]) -> dict[str, Any]:
    settings = {"max_episode_steps": spec.max_episode_steps or DEFAULT_MAX_EPISODE_STEPS} | settings
    if type(limit := settings["max_episode_steps"]) is not int or limit < 1:
        raise InputError(f"max_episode_steps should be a whole number from 1 up, not {limit!r}")
    try:
        json.dumps(settings), tomli_w.dumps(settings)
    except TypeError:
        raise InputError(
            "settings must be numbers, text, lists or tables, so as to be saved"
        ) from None
    return settings
