"""An env with its settings and wrappers: the `[env]` table of an experiment."""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from pydantic import PlainSerializer, PlainValidator

from neuroevo.engines import keywords, naming
from neuroevo.engines.probe import looks
from neuroevo.engines.probe.checks import misfit_mask
from neuroevo.engines.probe.random_play import MaskSource
from neuroevo.engines.probe.traits import EnvTraits, of_game, probe_env
from neuroevo.engines.summaries.arithmetic import Summary
from neuroevo.engines.summaries.in_games import summarising
from neuroevo.usercode.importing import import_named
from neuroevo.usercode.names import unmarked
from neuroevo_envs import GAMES, make_game, twins
from neuroevo_envs.core.actions import mask_size
from neuroevo_envs.core.errors import InputError, blaming
from neuroevo_envs.foreign.recipe import Recipe, creator_of
from neuroevo_envs.game import Game

Shortcut: TypeAlias = Literal["twin", "vector env", "reuse", "interleaving"]
"""The ways to save time over a new instance for each episode, played alone."""


@dataclass(frozen=True)
class Terms:
    """How an env is played, where that is not a setting of the env's own."""

    masks: bool = True
    strict: bool = True
    """Whether it is refused if its episodes depend on more than their seeds and actions."""
    survives_errors: bool = False
    """Whether an episode in which it raises is marked as failed, and play goes on."""
    info: frozenset[str] = frozenset()
    """The results that are read and come from `info`: `info.KEY`, and summaries of those."""
    summaries: tuple[Summary, ...] = ()
    """Further results, over all of an episode's steps."""
    keeps_last: bool = False
    """As in `Matches`, for all of them."""
    dropped: Mapping[Shortcut, str] = field(default_factory=dict)
    """The shortcuts that may not be taken, each with any cause that the user should hear."""


class Task:
    """An env with its settings and wrappers, as in the `[env]` table of an experiment.

    Args:
        id: A Gymnasium id, or a function that makes an env. With `module:` before an id, that
            module is imported first.
        entry_point: In place of `id`, such a function or its name as `module:name`.
        wrappers: Applied in order. Each is `"module:Class"`, or a dict with `class` and the
            wrapper's keywords.
        keep_text: Pass a setting such as `"no"` to the env as text, and not as `False`.
        **settings: Keywords for the env, and `max_episode_steps`.

    Raises:
        InputError: If the env is unknown, cannot be made, or refuses a setting.

    Examples:
        >>> Task("FrozenLake-v1", map_name="8x8").observation_space
        Discrete(64)
    """

    def __init__(
        self,
        id: str | Callable[..., gym.Env[Any, Any]] | None = None,
        *,
        entry_point: Any = None,
        wrappers: Any = (),
        keep_text: Any = False,
        **settings: Any,
    ) -> None:
        self._key, self._name = naming.resolved(id, entry_point)
        self.id = unmarked(self._name)
        self._keeps_text = keep_text = keywords.switch("keep_text", keep_text)
        self.wrappers = naming.wrapper_table(wrappers)
        module, _, registered = self._name.rpartition(":")
        own_code = [f"{module}:"] * bool(module) if self._key == "id" else [self._name]
        self.code = (*own_code, *naming.wrapper_names(self.wrappers))
        """The names that it imports."""
        self.terms = Terms()
        self.game: Game | None = None
        """The compiled game, where there is one and nothing wraps it."""

        source = gym.spec(registered) if self._key == "id" else import_named(self._name)
        self.is_compiled = self._key == "id" and registered in GAMES
        name, limit = registered if self._key == "id" else self.id, None
        if self.is_compiled:
            game = make_game(registered, **settings)
            settings = game.model_dump(mode="json", exclude_none=True)
            self.game = None if self.wrappers else game
        else:
            limit = keywords.step_limit(settings.pop("max_episode_steps", None))
            keywords.check_storable(settings, self.wrappers)
            if not keep_text:
                with blaming(name):
                    creator = creator_of(source)
                settings = keywords.with_switches(creator, settings, getattr(source, "kwargs", {}))
        recipe = Recipe(name, source, settings, limit, naming.wrappings(self.wrappers, keep_text))
        self._looks = looks.of_game(self.game) if self.game else looks.of(recipe, self.is_compiled)
        self.recipe = replace(recipe, max_episode_steps=self._looks.limit)
        self.observation_space, self.action_space = self._looks.spaces
        self.can_draw, self.has_own_limit = self._looks.can_draw, self._looks.has_own_limit
        self._traits: list[EnvTraits] = []
        own_results = self.game.results if self.game else {"steps": np.int64}
        self.results = {k: np.dtype(kind) for k, kind in {"reward": float, **own_results}.items()}
        """What every episode reports. A foreign env's also reports `info.KEY`."""

    @classmethod
    def from_table(cls, table: Any) -> Self:
        if isinstance(table, cls):
            return table
        if not isinstance(table, Mapping):
            raise InputError(f"should be a table, not {table!r}")
        ours = ("id", "entry_point", "wrappers", "keep_text")
        return cls(**{k.lower() if k.lower() in ours else k: value for k, value in table.items()})

    def table(self) -> dict[str, Any]:
        ours = {self._key: self._name, "wrappers": self.wrappers, "keep_text": self._keeps_text}
        return {key: value for key, value in ours.items() if value} | self.settings

    def make_env(self, **overrides: Any) -> gym.Env[Any, Any]:
        return self.recipe.make(**overrides)

    def played(self, *, twin: bool = True, **terms: Any) -> Self:
        """A copy on other `Terms`. Without `twin`, none stands in."""
        task = copy.copy(self)
        task.terms = replace(self.terms, **terms)
        vars(task).pop("mask_source", None)
        return task if twin else task.without("twin")

    def without(self, *shortcuts: Shortcut, cause: str = "") -> Self:
        """A copy that does not take them. `cause` completes "it cannot, since"."""
        return self.played(dropped={**self.terms.dropped, **dict.fromkeys(shortcuts, cause)})

    def reading(self, info: Iterable[str], summaries: Iterable[Summary] = ()) -> Self:
        """A copy whose results must include these, and `info.KEY`. A compiled twin has no info."""
        summaries = tuple(dict.fromkeys([*self.terms.summaries, *summaries]))
        of_info = [s.name for s in summaries if any(n.startswith("info.") for n in s.reads)]
        task = self.played(info=self.terms.info.union(info, of_info), summaries=summaries)
        if of_info and task.has_foreign_vector_env:
            task = task.without("vector env", cause="its info is read at each step")
        needs_env = task.terms.info and task.twin and task.compiled
        return task.without("twin", cause="its info is read") if needs_env else task

    def allows(self, shortcut: Shortcut) -> bool:
        return shortcut not in self.terms.dropped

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
        return not self.has_own_limit and self.max_episode_steps == looks.DEFAULT_MAX_EPISODE_STEPS

    @property
    def spec(self) -> EnvSpec:
        """The registered env with these settings."""
        source = self.recipe.source
        assert isinstance(source, EnvSpec)
        kwargs = source.kwargs | dict(self.recipe.keywords)
        return replace(source, kwargs=kwargs, max_episode_steps=self.recipe.max_episode_steps)

    @property
    def uses_masks(self) -> bool:
        return self.terms.masks

    @property
    def traits(self) -> EnvTraits:
        """What a few steps show of the env. Copies of the task share the finding."""
        if not self._traits:
            self._traits.append(of_game(self.game) if self.game else probe_env(self.recipe))
        return self._traits[0]

    @cached_property
    def mask_source(self) -> MaskSource | None:
        source = self.traits.mask_source if self.uses_masks else None
        if source and self.traits.mask_size != mask_size(self.action_space):
            raise misfit_mask(self.id, self.action_space, self.traits.mask_size)
        return source

    @property
    def twin(self) -> twins.Twin | None:
        """The faster copy that may stand in for the env, for as long as it plays the same."""
        return self._looks.twin if self.allows("twin") else None

    @property
    def why_no_twin(self) -> str:
        """For an env whose class has a twin that cannot stand in for it."""
        return self.terms.dropped.get("twin", self._looks.why_no_twin)

    @property
    def compiled(self) -> Game | None:
        """What a fused engine would play."""
        game = self.game or (self.twin if isinstance(self.twin, Game) else None)
        return game and summarising(game, self.terms.summaries)

    @property
    def has_foreign_vector_env(self) -> bool:
        """Whether a native vector version may stand in for it, on the same condition."""
        return self._looks.has_vector_env and self.allows("vector env") and not self.mask_source

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"recipe": self.recipe.portable()}

    def __copy__(self) -> Self:
        task = object.__new__(type(self))
        vars(task).update(vars(self))
        return task

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Task) and (self.table(), self.terms) == (
            other.table(),
            other.terms,
        )

    def __hash__(self) -> int:
        return hash(self.id)


TaskTable = Annotated[Task, PlainValidator(Task.from_table), PlainSerializer(Task.table)]
"""A `Task` as a field of `Settings`."""
