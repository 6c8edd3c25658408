"""The classic recipe: after each round the leaders have children, and newcomers fill the rest.

A round has no policy and no learner, and breeds inside its kernel, so no engine can play it.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from neuroevo_envs.arena import Arena
from neuroevo_envs.arena.effects import POINT
from neuroevo_envs.arena.heredity import draw_entity, mutate
from neuroevo_envs.arena.records import GENES
from neuroevo_envs.arena.rules import play_round, shuffle
from neuroevo_envs.compiled import compiled, kernel
from neuroevo_envs.game import State

ENTRANT = np.dtype([("score", np.float64), ("genes", GENES), ("is_marked", bool)], align=True)
"""An entity in a lineage. Its children inherit its mark."""


class Lineage:
    """One population, which starts random. Making one compiles its kernels."""

    def __init__(self, game: Arena, children: Sequence[int], seed: int) -> None:
        self.living = np.zeros(game.entities, ENTRANT)
        """Those that play the next round."""
        self.ranked = np.zeros_like(self.living)
        """Those that played the last round, with their scores, best first."""
        self.marked_rounds = 0
        """How many rounds have had a marked entity in them."""
        self._states = np.asarray(game.new_states(1))
        self._states["given"], self._states["random"] = game.entities, seed
        self._parents = np.repeat(np.arange(len(children)), children)
        self._order = np.zeros(game.entities, np.int64)
        _founder()(self._states, self.living)
        self.play(0, 0)

    def play(self, first_seed: int, rounds: int) -> None:
        """A round, and the breeding after it, follow from its own seed and from `living`."""
        self.marked_rounds += _evolver()(
            self._states, self.living, self.ranked, self._order, self._parents, first_seed, rounds
        )


@compiled
def _play(state: State, living: Any) -> None:
    for seat in range(len(living)):
        state.genes[seat] = living[seat].genes
    play_round(state)
    for seat in range(len(living)):
        living[seat].score = state.bodies[seat].score / POINT


@compiled
def _rank(state: State, living: Any, order: Any) -> None:
    """Write the seats to `order`, best first. A stable sort after a shuffle breaks ties fairly."""
    for seat in range(len(order)):
        order[seat] = seat
    shuffle(state, order, len(order))
    for sorted_count in range(1, len(order)):
        seat, place = order[sorted_count], sorted_count
        while place and living[order[place - 1]].score < living[seat].score:
            order[place] = order[place - 1]
            place -= 1
        order[place] = seat


@compiled
def _breed(state: State, ranked: Any, parents: Any, living: Any) -> None:
    for seat in range(len(living)):
        if seat < len(parents):
            living[seat] = ranked[parents[seat]]
            mutate(state, living[seat].genes)
        else:
            draw_entity(state, living[seat].genes)
            living[seat].is_marked = False


@cache
def _evolver() -> Any:
    def evolve_rounds(  # type: ignore[no-untyped-def]
        states, living, ranked, order, parents, first_seed, rounds
    ):
        state, marked_rounds = states[0], 0
        for played in range(rounds):
            state.random = first_seed + played
            _play(state, living)
            _rank(state, living, order)
            has_mark = False
            for place in range(len(order)):
                ranked[place] = living[order[place]]
                has_mark |= ranked[place].is_marked
            marked_rounds += has_mark
            _breed(state, ranked, parents, living)
        return marked_rounds

    return kernel(evolve_rounds)


@cache
def _founder() -> Any:
    def draw_founders(states: Any, living: Any) -> None:
        for seat in range(len(living)):
            draw_entity(states[0], living[seat].genes)

    return kernel(draw_founders)
