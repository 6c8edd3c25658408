"""A game's rules in one form, whether it has one seat, or several that move at once or in turns.

Each function here makes a `@compiled` function for a game, which kernels then inline.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete
from numpy.typing import NDArray

from neuroevo_envs.compiled import compiled, stream
from neuroevo_envs.core.actions import choices_of, mask_size, takes_vector
from neuroevo_envs.core.observations import MASK, packed_shape, span_of
from neuroevo_envs.game import Game, Rules, State

Array = NDArray[Any]

_APART = 0x5851F42D4C957F2D
"""Turns the game's seed into that of the random players."""


def movers(game: Game) -> int:
    """How many seats act in one step."""
    return 1 if game.takes_turns else game.seats


def first_mover(game: Game) -> Callable[[State], int]:
    """(state) gives the first of the seats that act in its next step."""
    return _whose_turn if game.takes_turns else _first_seat


def mask_span(game: Game) -> slice:
    """Where the action mask lies in a sight, if the game has one.

    A sight is a flat observation, followed by the mask of `Game.action_mask`.
    """
    space, flags = game.observation_space(), mask_size(game.action_space())
    if game.action_mask():
        return slice(size := math.prod(packed_shape(space)), size + flags)
    has_mask = flags and isinstance(space, Dict) and MASK in space.spaces
    return span_of(space, MASK) if has_mask else slice(0, 0)


def beginning(game: Game, rules: Rules | None = None) -> Callable[[State], None]:
    """`reset`, with the fields that every game of several seats has."""
    reset = (rules or game.rules()).reset

    @compiled
    def begin(state: State) -> None:
        state.turn, state.random_seats.random = 0, state.random ^ np.uint64(_APART)
        reset(state)

    return begin if game.seats > 1 else reset


def looking(game: Game) -> Callable[[State, int, Array], None]:
    """(state, seat, sight) writes what that seat sees."""
    observe: Any = game.rules().observe
    write_mask: Any = game.action_mask()
    size = math.prod(packed_shape(game.observation_space()))

    @compiled
    def look_alone(state: State, seat: int, sight: Array) -> None:
        observe(state, sight)

    @compiled
    def look_alone_with_mask(state: State, seat: int, sight: Array) -> None:
        observe(state, sight[:size])
        write_mask(state, sight[size:])

    @compiled
    def look_with_mask(state: State, seat: int, sight: Array) -> None:
        observe(state, seat, sight[:size])
        write_mask(state, seat, sight[size:])

    if game.seats == 1:
        return look_alone_with_mask if write_mask else look_alone
    return look_with_mask if write_mask else observe


def calling(game: Game, step: Callable[..., Any]) -> Callable[[State, Array, Any], Any]:
    """(state, actions [movers, numbers], a tuple of further arguments) calls a game's `step`."""

    @compiled
    def with_an_index(state: State, actions: Array, further: Any) -> Any:
        return step(state, actions[0, 0], *further)

    @compiled
    def with_a_vector(state: State, actions: Array, further: Any) -> Any:
        return step(state, actions[0], *further)

    @compiled
    def with_indices(state: State, actions: Array, further: Any) -> Any:
        return step(state, actions[:, 0], *further)

    @compiled
    def with_vectors(state: State, actions: Array, further: Any) -> Any:
        return step(state, actions, *further)

    if takes_vector(game.action_space()):
        return with_vectors if movers(game) > 1 else with_a_vector
    return with_indices if movers(game) > 1 else with_an_index


def stepping(game: Game) -> Callable[[State, Array, Array], None]:
    """(state, actions [movers, numbers], zeroed rewards [seats]) plays a step."""
    step = calling(game, game.rules().step)

    @compiled
    def step_alone(state: State, actions: Array, rewards: Array) -> None:
        rewards[0] = step(state, actions, ())

    @compiled
    def step_seats(state: State, actions: Array, rewards: Array) -> None:
        step(state, actions, (rewards,))

    return step_seats if game.seats > 1 else step_alone


def drawing(game: Game) -> Callable[[State, Array, Array], None]:
    """(state, mask, out) writes a legal action at random, in the form that the rules take.

    The mask is empty if the game has none. An unbounded side of a Box is drawn from a range of 2.
    """
    space = game.action_space()
    if game.seats == 1:  # it has no random players
        return _draw_nothing
    if isinstance(space, Box):
        return _drawing_numbers(space)
    parts, is_vector = choices_of(space), takes_vector(space)
    lowest = int(space.start) if isinstance(space, Discrete) else 0

    @compiled
    def draw_choices(state: State, mask: Array, out: Array) -> None:
        index = first = 0
        for part, choices in enumerate(parts):
            choice = _draw_choice(state, mask, first, choices)
            index, first = index * choices + choice, first + choices
            if is_vector:
                out[part] = choice
        if not is_vector:
            out[0] = index + lowest

    return draw_choices


def _drawing_numbers(box: Box) -> Callable[[State, Array, Array], None]:
    low, high = (each.astype(np.float64).ravel() for each in (box.low, box.high))
    has_low, has_high = box.bounded_below.ravel(), box.bounded_above.ravel()
    low = np.where(has_low, low, np.where(has_high, high - 2, -1))
    is_whole = not np.issubdtype(box.dtype, np.floating)
    spread, size = np.where(has_high, high - low, 2) + is_whole, len(low)

    @compiled
    def draw_numbers(state: State, mask: Array, out: Array) -> None:
        for item in range(size):
            above = stream.uniform(state.random_seats) * spread[item]
            out[item] = low[item] + (math.floor(above) if is_whole else above)

    return draw_numbers


@compiled
def _draw_choice(state: State, mask: Array, first: int, choices: int) -> int:
    if not len(mask):
        return stream.below(state.random_seats, choices)
    legal = 0
    for choice in range(choices):
        legal += mask[first + choice] != 0
    left = stream.below(state.random_seats, legal)
    for choice in range(choices):
        left -= mask[first + choice] != 0
        if left < 0:
            return choice
    return 0


@compiled
def _whose_turn(state: State) -> Any:
    return state.turn


@compiled
def _first_seat(state: State) -> int:
    return 0


@compiled
def _draw_nothing(state: State, mask: Array, out: Array) -> None:
    pass
