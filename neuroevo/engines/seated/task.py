"""A PettingZoo env with its settings and wrappers: the `[env]` table of a self-play experiment."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, TypeAlias

import gymnasium as gym
from pettingzoo import AECEnv
from pydantic import PlainSerializer, PlainValidator

from neuroevo.engines import keywords, naming
from neuroevo.engines.probe.looks import DEFAULT_MAX_EPISODE_STEPS
from neuroevo.engines.seated.seating import Role, Seating
from neuroevo.engines.task import Task
from neuroevo.policies import Actions
from neuroevo.usercode.importing import import_named
from neuroevo.usercode.names import unmarked
from neuroevo_envs.core.errors import InputError, blaming
from neuroevo_envs.core.observations import MASK, leaves
from neuroevo_envs.foreign.recipe import close_quietly
from neuroevo_envs.foreign.seated import SeatedRecipe, seats_of


class PettingZooTask:
    """`entry_point` is a callable that gives an AEC or a parallel env, or the name of one."""

    game = None
    """It is never a compiled game."""

    def __init__(self, entry_point: str, /, *, wrappers: Any = (), **settings: Any) -> None:
        self._name, self.id = entry_point, unmarked(entry_point)
        self.wrappers = naming.wrapper_table(wrappers)
        self.code = (entry_point, *naming.wrapper_names(self.wrappers))
        """The names that it imports."""
        source, limit = import_named(entry_point), settings.pop("max_episode_steps", None)
        keywords.check_storable(settings, self.wrappers)
        keep_text = keywords.switch("keep_text", settings.pop("keep_text", False))
        own = settings if keep_text else keywords.with_switches(source, settings)
        ours = {"max_episode_steps": keywords.step_limit(limit), "keep_text": keep_text}
        self.settings = own | {key: value for key, value in ours.items() if value}
        wrappings = naming.wrappings(self.wrappers, keep_text)
        limit = limit or DEFAULT_MAX_EPISODE_STEPS
        self.recipe = SeatedRecipe(self.id, source, own, limit, wrappings)
        env = self.recipe.make()
        try:
            self.seating = Seating.of(
                {name: self._role_of(env, agent) for name, agent in seats_of(self.id, env).items()}
            )
            metadata = getattr(env, "metadata", {})
            self.can_draw = "rgb_array" in metadata.get("render_modes", ())
            self.has_rivals = metadata.get("rivals") is True
            """Whether the env says that each of its seats plays for itself."""
        finally:
            close_quietly(self.id, env)

    @cached_property
    def mask_source(self) -> str | None:
        """`info`, if that is where its action masks are."""
        env = self.recipe.make()
        try:
            with blaming(self.id):
                outcome = env.reset(seed=0)
                infos = env.infos if isinstance(env, AECEnv) else outcome[1]
                return "info" if any(MASK in each for each in infos.values()) else None
        finally:
            close_quietly(self.id, env)

    def table(self) -> dict[str, Any]:
        wrappers = {"wrappers": self.wrappers} if self.wrappers else {}
        return {"entry_point": self._name} | wrappers | self.settings

    def _role_of(self, env: Any, agent: Any) -> Role:
        spaces = []
        for name in Role._fields:
            try:
                with blaming(self.id):
                    space = getattr(env, name)(agent) if callable(getattr(env, name)) else None
            except InputError:
                space = None
            if not isinstance(space, gym.Space):
                raise InputError(
                    f"{self.id} does not follow PettingZoo's API: {name}({agent!r}) should return "
                    "a space from gymnasium.spaces"
                )
            spaces.append(space)
        leaves(spaces[0]), Actions(spaces[1])  # each refuses what a policy cannot use
        return Role(*spaces)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PettingZooTask) and self.table() == other.table()

    def __hash__(self) -> int:
        return hash(self.id)


SeatedTask: TypeAlias = Task | PettingZooTask
"""A PettingZoo env, or a compiled game with several seats."""


def seated_task(table: Any) -> SeatedTask:
    if isinstance(table, Task | PettingZooTask):
        return table
    if not isinstance(table, Mapping):
        raise InputError(f"should be a table, not {table!r}")
    ours = ("id", "entry_point", "wrappers", "keep_text")
    settings = {k.lower() if k.lower() in ours else k: value for k, value in table.items()}
    key, name = naming.resolved(settings.pop("id", None), settings.pop("entry_point", None))
    if key == "entry_point":
        return PettingZooTask(name, **settings)
    task = Task.from_table(table)
    if task.seats < 2 or not task.game:
        raise InputError(
            f"self-play needs a PettingZoo env, or a compiled game with several seats and no "
            f"wrappers. {task.id} has one player here"
        )
    return task


def seating_of(task: SeatedTask) -> Seating:
    if isinstance(task, PettingZooTask):
        return task.seating
    role = Role(task.observation_space, task.action_space)
    return Seating.of({f"player_{seat}": role for seat in range(task.seats)})


def as_pettingzoo(task: SeatedTask) -> PettingZooTask:
    """A compiled game's shows its standard observation."""
    if isinstance(task, PettingZooTask):
        return task
    assert task.game
    maker = f"neuroevo_envs:{'aec_env' if task.game.takes_turns else 'parallel_env'}"
    settings = task.game.standard().model_dump(mode="json", exclude_none=True)
    return PettingZooTask(maker, id=task.recipe.name, **settings)


SeatedTable = Annotated[
    SeatedTask, PlainValidator(seated_task), PlainSerializer(lambda task: task.table())
]
"""A `SeatedTask` as a field of `Settings`."""
