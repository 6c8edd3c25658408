"""Many episodes of one game, stepped by one kernel call. Both kinds of env are views of this."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroevo_envs.compiled import kernel
from neuroevo_envs.game import Game, Rules, State, Status


class Batch:
    """`count` episodes. Its arrays are overwritten by each step: copy what you keep."""

    def __init__(self, game: Game, count: int) -> None:
        self.game = game
        space = game.observation_space()
        assert space.shape is not None
        self.states = np.asarray(game.new_states(count))
        self.observations = np.zeros((count, *space.shape), space.dtype)
        self.rewards = np.zeros(count)
        self.everyone = np.arange(count)

    def __getstate__(self) -> dict[str, Any]:
        """Without the rules, which may be closures."""
        return {name: value for name, value in vars(self).items() if name != "_rules"}

    @cached_property
    def _rules(self) -> Rules:
        return self.game.rules()

    @property
    def status(self) -> NDArray[np.int64]:
        return self.states["status"]

    @property
    def info(self) -> NDArray[np.void]:
        """A record of the game's results for each episode."""
        return self.states["info"]

    def state(self, index: int) -> State:
        """A writable view of one episode."""
        return self.states.view(np.recarray)[index]

    def seed(self, which: ArrayLike, seeds: ArrayLike) -> None:
        self.states["random"][np.asarray(which)] = seeds

    def reset(self, which: NDArray[np.int64]) -> None:
        """Begin new episodes, each where its random stream stands."""
        self.status[which] = Status.WAITING
        self.step(which, np.zeros_like(which))

    def step(self, which: NDArray[np.int64], actions: NDArray[np.int64]) -> None:
        """Play the valid `actions[i]` in episode `which[i]`, or reset it if it has ended."""
        _stepper(self._rules)(self.states, which, actions, self._flat_observations(), self.rewards)

    def observe(self) -> None:
        """Bring the observations up to date with states that Python has changed."""
        _observer(self._rules)(self.states, self._flat_observations())

    def _flat_observations(self) -> NDArray[Any]:
        return self.observations.reshape(len(self.states), -1)


@cache
def _stepper(rules: Rules) -> Callable[..., None]:
    reset, step, observe = rules

    def step_batch(states: Any, which: Any, actions: Any, observations: Any, rewards: Any) -> None:
        for position, index in enumerate(which):
            state = states[index]
            if state.status == Status.RUNNING:
                rewards[index] = step(state, actions[position])
            else:
                reset(state)
                rewards[index] = 0
            observe(state, observations[index])

    return kernel(step_batch)


@cache
def _observer(rules: Rules) -> Callable[..., None]:
    observe = rules.observe

    def observe_batch(states: Any, observations: Any) -> None:
        for index in range(len(states)):
            observe(states[index], observations[index])

    return kernel(observe_batch)
