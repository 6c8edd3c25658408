"""An env id with its settings: the `[env]` table of an experiment."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import gymnasium as gym
import numpy as np
from pydantic import PlainSerializer, PlainValidator

from neuroevo_envs import GAMES, make_game
from neuroevo_envs.errors import InputError, choose


class Task:
    def __init__(self, id: str, **settings: Any) -> None:
        self.id = choose(str(id).removeprefix("neuroevo_envs:"), GAMES, "env id")
        self.game = make_game(self.id, **settings)
        self.observation_space = self.game.observation_space()
        self.action_space = self.game.action_space()
        self.results = {"reward": np.dtype(float)} | {
            name: np.dtype(kind) for name, kind in self.game.results.items()
        }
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

    def table(self) -> dict[str, Any]:
        return {"id": self.id} | self.game.model_dump(mode="json", exclude_none=True)

    def make_env(self, **overrides: Any) -> gym.Env[Any, Any]:
        return gym.make(self.id, **self.game.model_dump(exclude_none=True) | overrides)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Task) and self.table() == other.table()


TaskTable = Annotated[Task, PlainValidator(Task.from_table), PlainSerializer(Task.table)]
"""A `Task` as a field of `Settings`."""
