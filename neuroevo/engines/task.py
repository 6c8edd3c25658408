"""An env with its settings and wrappers: the `[env]` table of an experiment."""

import copy
import json
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Self

import gymnasium as gym
import numpy as np
import tomli_w
from gymnasium.envs.registration import EnvSpec
from pydantic import PlainSerializer, PlainValidator

from neuroevo.engines import naming
from neuroevo.engines.probe.checks import misfit_mask, spaces_of, step_limit_of
from neuroevo.engines.probe.random_play import MaskSource
from neuroevo.engines.probe.traits import EnvTraits, of_game, probe_env, vector_env_fits
from neuroevo.usercode.importing import import_named
from neuroevo.usercode.names import unmarked
from neuroevo_envs import GAMES, make_game, twins
from neuroevo_envs.core.actions import mask_size
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.foreign.recipe import Recipe, close_quietly
from neuroevo_envs.game import Game

DEFAULT_MAX_EPISODE_STEPS = 1000
"""The step limit of an env that has none, since it might never end."""


class Task:
    """`id` is any Gymnasium id, or a callable that makes an env.

    With `module:` before an id, that module is imported first. `entry_point` names a callable.
    """

    def __init__(
        self,
        id: str | Callable[..., gym.Env[Any, Any]] | None = None,
        *,
        entry_point: Any = None,
        wrappers: Any = (),
        **settings: Any,
    ) -> None:
        self._key, self._name = naming.resolved(id, entry_point)
        self.id = unmarked(self._name)
        self.wrappers = naming.wrapper_table(wrappers)
        module, _, registered = self._name.rpartition(":")
        own_code = [f"{module}:"] * bool(module) if self._key == "id" else [self._name]
        self.code = (*own_code, *naming.wrapper_names(self.wrappers))
        """The names that it imports."""
        self.uses_masks = True
        self._allows_twin = True
        self.game: Game | None = None
        """The compiled game, where there is one and nothing wraps it."""

        source = gym.spec(registered) if self._key == "id" else import_named(self._name)
        self.is_compiled = self._key == "id" and registered in GAMES
        limit = None
        if self.is_compiled:
            game = make_game(registered, **settings)
            settings = game.model_dump(mode="json", exclude_none=True)
            self.game = None if self.wrappers else game
        else:
            limit = _step_limit(settings.pop("max_episode_steps", None))
            _check_storable(settings, self.wrappers)
        name = registered if self._key == "id" else self.id
        self.recipe = Recipe(name, source, settings, limit, naming.wrappings(self.wrappers))
        self.has_own_limit = self.is_compiled
        self._look()
        own_results = self.game.results if self.game else {"steps": np.int64}
        self.results = {k: np.dtype(kind) for k, kind in {"reward": float, **own_results}.items()}
        """What every episode reports. A foreign env's also reports `info.KEY`."""

    @classmethod
    def from_table(cls, table: Any) -> Self:
        if isinstance(table, cls):
            return table
        if not isinstance(table, Mapping):
            raise InputError(f"should be a table, not {table!r}")
        ours = ("id", "entry_point", "wrappers")
        return cls(**{k.lower() if k.lower() in ours else k: value for k, value in table.items()})

    def played(self, *, masks: bool = True, twin: bool = True) -> Self:
        """A copy that ignores action masks, or lets no twin stand in, where those are false."""
        task = copy.copy(self)
        task.uses_masks, task._allows_twin = self.uses_masks and masks, self._allows_twin and twin
        vars(task).pop("mask_source", None)
        return task

    def without_twin(self, cause: str) -> Self:
        """A copy for which no twin stands in. `cause` completes "it cannot, since"."""
        task = copy.copy(self)
        task._twin, task._why_no_twin = None, cause
        return task

    @property
    def seats(self) -> int:
        """How many players an episode has."""
        return self.game.seats if self.game else 1

    @property
    def settings(self) -> dict[str, Any]:
        limit = self.recipe.max_episode_steps
        return ({"max_episode_steps": limit} if limit else {}) | dict(self.recipe.keywords)

    @property
    def max_episode_steps(self) -> int:
        """The step limit of an env that is not one of our games."""
        return self.recipe.max_episode_steps or np.iinfo(np.int64).max

    @property
    def has_default_limit(self) -> bool:
        return not self.has_own_limit and self.max_episode_steps == DEFAULT_MAX_EPISODE_STEPS

    @property
    def spec(self) -> EnvSpec:
        """The registered env with these settings."""
        source = self.recipe.source
        assert isinstance(source, EnvSpec)
        kwargs = source.kwargs | dict(self.recipe.keywords)
        return replace(source, kwargs=kwargs, max_episode_steps=self.recipe.max_episode_steps)

    @property
    def traits(self) -> EnvTraits:
        """What a few steps show of the env. Copies of the task share the finding."""
        if not self._found:
            self._found.append(of_game(self.game) if self.game else probe_env(self.recipe))
        return self._found[0]

    @cached_property
    def mask_source(self) -> MaskSource | None:
        source = self.traits.mask_source if self.uses_masks else None
        if source and self.traits.mask_size != mask_size(self.action_space):
            raise misfit_mask(self.id, self.action_space, self.traits.mask_size)
        return source

    @property
    def twin(self) -> twins.Twin | None:
        """The faster copy that may stand in for the env."""
        return self._twin if self._allows_twin else None

    @property
    def why_no_twin(self) -> str:
        """For an env whose class has a twin that cannot stand in for it."""
        return self._why_no_twin if self._allows_twin else ""

    @property
    def compiled(self) -> Game | None:
        """What a fused engine would play."""
        return self.game or (self.twin if isinstance(self.twin, Game) else None)

    @cached_property
    def has_foreign_vector_env(self) -> bool:
        """Whether it has a native vector version that plays the same game."""
        if self.is_compiled or self._key != "id" or self.wrappers:
            return False
        return vector_env_fits(self.spec, self.traits)

    def table(self) -> dict[str, Any]:
        wrappers = {"wrappers": self.wrappers} if self.wrappers else {}
        return {self._key: self._name} | wrappers | self.settings

    def make_env(self, **overrides: Any) -> gym.Env[Any, Any]:
        return self.recipe.make(**overrides)

    def _look(self) -> None:
        """Take the spaces, and whatever else one env shows without a step."""
        self._found: list[EnvTraits] = []
        self._twin: twins.Twin | None = None
        self._why_no_twin = ""
        if self.game:
            self.observation_space = self.game.observation_space()
            self.action_space, self.can_draw = self.game.action_space(), True
            return
        own = self.recipe.source.max_episode_steps if self._key == "id" else None  # type: ignore[union-attr]
        env = self.recipe.make_quietly()
        try:
            self.observation_space, self.action_space = spaces_of(self.id, env)
            self.can_draw = "rgb_array" in env.metadata.get("render_modes", ())
            if not self.is_compiled:
                own = own or step_limit_of(env, ours=self.recipe.max_episode_steps)
                limit = self.recipe.max_episode_steps or own or DEFAULT_MAX_EPISODE_STEPS
                self.has_own_limit = bool(own)
                self.recipe = replace(self.recipe, max_episode_steps=limit)
                self._find_twin(env)
        finally:
            close_quietly(self.id, env)

    def _find_twin(self, env: gym.Env[Any, Any]) -> None:
        try:
            if twin := twins.twin_of(env, self.max_episode_steps):
                with closing(self.recipe.make_quietly()) as other:
                    if twins.twin_of(other, self.max_episode_steps) != twin:
                        raise twins.DiffersError("each instance of it is different")
            self._twin = twin
        except twins.DiffersError as error:
            self._why_no_twin = str(error)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"recipe": self.recipe.portable()}

    def __copy__(self) -> Self:
        task = object.__new__(type(self))
        vars(task).update(vars(self))
        return task

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Task) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self.id)

    def _identity(self) -> tuple[Any, ...]:
        return self.table(), self.uses_masks, self._allows_twin, self._why_no_twin


TaskTable = Annotated[Task, PlainValidator(Task.from_table), PlainSerializer(Task.table)]
"""A `Task` as a field of `Settings`."""


def _step_limit(limit: Any) -> int | None:
    if limit is not None and (type(limit) is not int or not 1 <= limit < 2**63):
        raise InputError(
            f"max_episode_steps should be a whole number from 1 up and below 2⁶³, not {limit!r}"
        )
    return limit


def _check_storable(settings: dict[str, Any], wrappers: list[Any]) -> None:
    try:
        table = {"settings": settings, "wrappers": wrappers}
        json.dumps(table), tomli_w.dumps(table)
    except TypeError:
        raise InputError(
            "settings must be numbers, text, lists or tables, so as to be saved. For anything "
            "else, give a function that makes the env"
        ) from None
