"""Many episodes of one game, stepped by one kernel call. Both kinds of env are views of this."""

import math
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroevo_envs.checking import vet
from neuroevo_envs.compiled import compiled, kernel, shared
from neuroevo_envs.core.actions import mask_size, takes_vector
from neuroevo_envs.core.observations import packed_shape
from neuroevo_envs.core.record import as_records
from neuroevo_envs.game import Game, Rules, State, Status

Write = Callable[[State, NDArray[Any]], None]


class Batch:
    """`count` episodes. Its arrays are overwritten by each step: copy what you keep."""

    def __init__(self, game: Game, count: int) -> None:
        vet(game)
        self.game = game
        space, choices = game.observation_space(), game.action_space()
        self.states = np.asarray(game.new_states(count))
        self.observations = np.zeros((count, *packed_shape(space)), space.dtype or np.float32)
        self.masks = np.ones((count, mask_size(choices) if game.action_mask() else 0), np.int8)
        width = (math.prod(choices.shape or ()),) if takes_vector(choices) else ()
        self._idle = np.zeros((count, *width), np.float32 if width else np.int64)
        self.rewards = np.zeros(count)
        self.everyone = np.arange(count)

    def __getstate__(self) -> dict[str, Any]:
        """Without the rules, which may be closures."""
        return {name: value for name, value in vars(self).items() if name != "_rules"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        shared.link(self.states, shared.held(self.game.shared_arrays()))  # in this process

    @cached_property
    def _rules(self) -> tuple[Rules, Write]:
        return self.game.rules(), self.game.action_mask() or _no_mask

    @property
    def status(self) -> NDArray[np.int64]:
        return self.states["status"]

    @property
    def info(self) -> NDArray[np.void]:
        """A record of the game's results for each episode."""
        return self.states["info"]

    def state(self, index: int) -> State:
        """A writable view of one episode."""
        return as_records(self.states)[index]

    def seed(self, which: ArrayLike, seeds: ArrayLike) -> None:
        self.states["random"][np.asarray(which)] = seeds

    def reset(self, which: NDArray[np.int64]) -> None:
        """Begin new episodes, each where its random stream stands."""
        self.status[which] = Status.WAITING
        self.step(which, self._idle[: len(which)])

    def step(self, which: NDArray[np.int64], actions: NDArray[Any]) -> None:
        """Play the valid `actions[i]` in episode `which[i]`, or reset it if it has ended."""
        _stepper(*self._rules)(self.states, which, actions, *self._shown(), self.rewards)

    def observe(self) -> None:
        """Bring the observations up to date with states that Python has changed."""
        _observer(*self._rules)(self.states, *self._shown())

    def _shown(self) -> tuple[NDArray[Any], NDArray[np.int8]]:
        return self.observations.reshape(len(self.states), -1), self.masks


@compiled
def _no_mask(state: State, out: NDArray[Any]) -> None:
    pass


@cache
def _stepper(rules: Rules, mask: Write) -> Callable[..., None]:
    reset, step, observe = rules

    def step_batch(states, which, actions, observations, masks, rewards):  # type: ignore[no-untyped-def]
        for position, index in enumerate(which):
            state = states[index]
            if state.status == Status.RUNNING:
                rewards[index] = step(state, actions[position])
            else:
                reset(state)
                rewards[index] = 0
            observe(state, observations[index])
            mask(state, masks[index])

    return kernel(step_batch)


@cache
def _observer(rules: Rules, mask: Write) -> Callable[..., None]:
    observe = rules.observe

    def observe_batch(states: Any, observations: Any, masks: Any) -> None:
        for index in range(len(states)):
            observe(states[index], observations[index])
            mask(states[index], masks[index])

    return kernel(observe_batch)
