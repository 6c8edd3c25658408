"""Rounds in which an entity takes the learner's seat and follows its own rules, in one kernel."""

from concurrent.futures import Executor
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroevo_envs.arena import Arena
from neuroevo_envs.arena.records import LEARNER
from neuroevo_envs.arena.rules import play_round
from neuroevo_envs.compiled import kernel

_ENTITY_TICKS_PER_CALL = 10**6
"""Tens of milliseconds: Ctrl-C waits for no more, and threads get even shares."""


def rounds_per_call(game: Arena) -> int:
    return max(_ENTITY_TICKS_PER_CALL // (game.ticks * game.entities + game.rows * game.cols), 1)


class Trials:
    """Making one compiles its kernel."""

    def __init__(self, game: Arena, pool: Executor) -> None:
        self._fresh = np.asarray(game.new_states(1))
        self._at_once = rounds_per_call(game)
        self._pool = pool
        nobody = self._fresh["genes"][0, :0].copy()
        _player()(self._fresh, nobody, np.empty(0, np.uint64), 0, self._fresh["info"][:0].copy())

    def play(self, entities: NDArray[Any], seeds: ArrayLike) -> NDArray[Any]:
        """The `info` records [P, E] of `GENES` [P], on seeds [E] or [P, E]."""
        shape = (len(entities), np.shape(seeds)[-1])
        flat_seeds = np.broadcast_to(seeds, shape).astype(np.uint64, order="C").ravel()
        entities, info = entities.copy(), np.empty(len(flat_seeds), self._fresh.dtype["info"])

        def play_from(first: int) -> None:
            part = info[first : first + self._at_once]
            _player()(self._fresh.copy(), entities, flat_seeds, first, part)

        list(self._pool.map(play_from, range(0, len(info), self._at_once)))
        return info.reshape(shape)


@cache
def _player() -> Any:
    def play_trials(states: Any, entities: Any, seeds: Any, first: int, info: Any) -> None:
        state = states[0]
        for trial in range(first, first + len(info)):
            state.genes[LEARNER] = entities[trial // (len(seeds) // len(entities))]
            state.random = seeds[trial]
            play_round(state)
            info[trial - first] = state.info

    return kernel(play_trials)
