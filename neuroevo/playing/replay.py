"""One of an agent's games, played again to be seen."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

import gymnasium as gym
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.engines import Task
from neuroevo.policies import Policy
from neuroevo.protocol.evolution import Scene
from neuroevo_envs.core.errors import NoPictureError
from neuroevo_envs.foreign.rendering import RenderingEnvs, headless_variables
from neuroevo_envs.processes.remote import NotSendableError, Remote

if TYPE_CHECKING:
    import pygame

PATIENCE_SECONDS = 120
_ENVS_A_PROCESS = 64
"""Rendering envs are never closed, so a window that plays for hours moves on to a new process."""
_numbers = itertools.count()
_needs_another_process = ContextVar("needs_another_process", default=False)


@contextmanager
def only_in_another_process() -> Iterator[None]:
    """Refuse the replay of a foreign env that cannot go to another process."""
    token = _needs_another_process.set(True)
    try:
        yield
    finally:
        _needs_another_process.reset(token)


class LiveEnv:
    """An episode that can be seen, played an action at a time.

    Other people's renderers crash, open windows and shut pygame down, so theirs draw in another
    process.
    """

    def __init__(self, task: Task, seed: int) -> None:
        if not task.can_draw:
            raise NoPictureError(task.id)
        self.task = task
        self.steps = 0
        self.has_ended = False
        self._reward = 0.0
        self._number = next(_numbers)
        self._renderer = _renderer_for(task, self._number)
        self.observation, self.info, rate = self._ask("open", seed)
        self.frames_per_second: float = rate or 30

    @property
    def env(self) -> gym.Env[Any, Any]:
        """The env, where it is in this process, as a compiled game's is."""
        assert isinstance(self._renderer, RenderingEnvs)
        return self._renderer.envs[self._number]

    @property
    def state(self) -> Any:
        """A compiled game's."""
        return self.env.unwrapped.state  # type: ignore[attr-defined]

    @property
    def score(self) -> float:
        """So far, as `evaluate` counts it."""
        return float(self.info["score"]) if "score" in self.task.results else self._reward

    def action_names(self) -> tuple[str, ...]:
        """Those that the env gives, if it gives any."""
        return tuple(self._ask("action_names"))

    def play(self, *actions: Any) -> None:
        outcome = self._ask("play", [as_action(self.task, action) for action in actions])
        self.observation, rewards, self.info, self.has_ended = outcome
        self._reward = sum(rewards, self._reward)
        self.steps += len(rewards)

    def draw(self) -> pygame.Surface:
        from neuroevo_envs import canvas

        return canvas.from_pixels(self._ask("film"))

    def _ask(self, method: str, *arguments: Any) -> Any:
        if isinstance(self._renderer, RenderingEnvs):
            return getattr(self._renderer, method)(self._number, *arguments)
        return self._renderer.call(method, self._number, *arguments, patience=PATIENCE_SECONDS)


class Player(Protocol):
    """Whose game is shown."""

    @property
    def task(self) -> Task: ...
    @property
    def policy(self) -> Policy: ...
    @property
    def genome(self) -> Tensor: ...


class Replay(LiveEnv):
    """Plays an engine's actions, as the module might break a near-tie otherwise."""

    def __init__(self, agent: Player, seed: int, actions: NDArray[Any]) -> None:
        super().__init__(agent.task, seed)
        self.agent = agent
        self.actions = actions

    @property
    def coming(self) -> NDArray[Any]:
        """The next action, as an array of one. It is empty at the end."""
        return self.actions[self.steps : self.steps + 1]

    def advance(self) -> bool:
        # It may end early, if the env ignores its seed.
        if self.has_ended or self.steps == len(self.actions):
            return False
        self.play(self.actions[self.steps].copy())
        return True


def skip(scene: Scene, steps: int) -> int:
    """Advance by up to so many steps, and say by how many. Another process is asked only once."""
    if type(scene) is not Replay or scene.has_ended:
        return sum(1 for _ in itertools.takewhile(lambda _: scene.advance(), range(steps)))
    before = scene.steps
    if len(actions := scene.actions[before : before + steps].copy()):
        scene.play(*actions)
    return scene.steps - before


def as_action(task: Task, action: Any) -> Any:
    """A Discrete action as a Python int, which any env takes."""
    return int(action) if isinstance(task.action_space, gym.spaces.Discrete) else action


_shared: weakref.WeakValueDictionary[str, Remote] = weakref.WeakValueDictionary()
"""By task, the process that its replays share for as long as any of them lives."""


def _renderer_for(task: Task, number: int) -> RenderingEnvs | Remote:
    if task.game:
        return RenderingEnvs(task.recipe)
    make = partial(RenderingEnvs, task.recipe.portable())
    return drawing_process(make, task.id, task.table(), number) or RenderingEnvs(task.recipe)


def drawing_process(make: Callable[[], Any], name: str, env: object, number: int) -> Remote | None:
    """The one that draws this replay of `env`. None if `make` cannot go to another process."""
    key = repr((env, number // _ENVS_A_PROCESS))
    if (remote := _shared.get(key)) is None or remote.process.poll() is not None:
        try:
            what = f"the process that draws {name}"
            remote = _shared[key] = Remote(make, what, headless_variables(), is_quiet=True)
            remote.wait_until_ready()
        except NotSendableError:
            if _needs_another_process.get():
                raise
            return None
    return remote
