"""Many episodes of a game with several seats, stepped by one kernel call."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroevo_envs.checking import vet
from neuroevo_envs.compiled import kernel, shared
from neuroevo_envs.core.actions import new_actions
from neuroevo_envs.core.observations import packed_shape, unpack
from neuroevo_envs.core.record import as_records
from neuroevo_envs.game import Game, State, Status
from neuroevo_envs.seats import (
    beginning,
    drawing,
    first_mover,
    looking,
    mask_span,
    movers,
    stepping,
)

Indices = NDArray[np.int64]


class Views:
    """What each seat sees of some states, as of the last `update`."""

    def __init__(self, game: Game, states: NDArray[Any]) -> None:
        self.game, self.space, self._states = game, game.observation_space(), states
        self._shape, self._mask_span = packed_shape(self.space), mask_span(game)
        size = max(math.prod(self._shape), self._mask_span.stop)
        self._sights = np.zeros((len(states), game.seats, size), np.float32)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_look_all"}

    @property
    def observations(self) -> NDArray[np.float32]:
        """[episodes, seats, *packed shape]"""
        flat = self._sights[..., : math.prod(self._shape)]
        return flat.reshape(*flat.shape[:2], *self._shape)

    @property
    def masks(self) -> NDArray[np.float32]:
        """[episodes, seats, flags], with no flags if the game has no mask."""
        return self._sights[..., self._mask_span]

    def shown(self, episode: int, seat: int) -> Any:
        """A copy of one observation, in the form of its space."""
        return unpack(self.space, self.observations[episode, seat, ...])

    def update(self, which: Indices | None = None) -> None:
        which = np.arange(len(self._states)) if which is None else which
        self._look_all(self._states, which, self._sights)

    @cached_property
    def _look_all(self) -> Callable[..., None]:
        look, seats = looking(self.game), self.game.seats

        def look_all(states: Any, which: Any, sights: Any) -> None:
            for index in which:
                for seat in range(seats):
                    look(states[index], seat, sights[index, seat])

        return kernel(look_all)


class Tables:
    """`count` episodes. Write the moving seats' `actions`, and call `step`.

    Each step overwrites the arrays: copy what you keep.
    """

    def __init__(self, game: Game, count: int) -> None:
        vet(game)
        self.game, space = game, game.action_space()
        self.states = np.asarray(game.new_states(count))
        self.views = Views(game, self.states)
        self.actions = new_actions(space, count, game.seats)
        """In the form of `for_rules`. The rules trust them."""
        self.is_random = np.zeros((count, game.seats), bool)
        """The seats for which `step` draws a legal action."""
        self.rewards = np.zeros((count, game.seats))
        """Those of the last step."""
        self.everyone = np.arange(count)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_step_all"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        shared.link(self.states, shared.held(self.game.shared_arrays()))  # in this process

    @property
    def status(self) -> NDArray[np.int64]:
        return self.states["status"]

    @property
    def moving(self) -> NDArray[np.bool_]:
        """[episodes, seats]: who acts in the next step."""
        has_turn = self.states["turn"][:, None] == np.arange(self.game.seats)
        is_running = self.status[:, None] == Status.RUNNING.value
        moving: NDArray[np.bool_] = is_running & (has_turn | (not self.game.takes_turns))
        return moving

    def state(self, index: int) -> State:
        """A writable view of one episode."""
        return as_records(self.states)[index]

    def seed(self, which: ArrayLike, seeds: ArrayLike) -> None:
        self.states["random"][np.asarray(which)] = seeds

    def reset(self, which: Indices) -> None:
        """Begin new episodes, each where its random stream stands."""
        self.status[which] = Status.WAITING
        self.step(which)

    def step(self, which: Indices) -> None:
        """Play a step of each of these episodes, or reset it if it has ended."""
        masks = np.ascontiguousarray(self.views.masks)
        self._step_all(self.states, which, self.is_random, masks, self.actions, self.rewards)
        self.views.update(which)

    @cached_property
    def _step_all(self) -> Callable[..., None]:
        game = self.game
        reset, step, draw = beginning(game), stepping(game), drawing(game)
        count, first_of = movers(game), first_mover(game)

        def step_all(states, which, is_random, masks, actions, rewards):  # type: ignore[no-untyped-def]
            for index in which:
                state = states[index]
                rewards[index] = 0
                if state.status != Status.RUNNING:
                    reset(state)
                    continue
                first = first_of(state)
                for seat in range(first, first + count):
                    if is_random[index, seat]:
                        draw(state, masks[index, seat], actions[index, seat])
                step(state, actions[index, first : first + count], rewards[index])

        return kernel(step_all)
