"""The world as one species meets it: an observation, an action and a reward for each turn."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.compiled import compiled, stream
from neuroevo_envs.compiled.maths import as_float
from neuroevo_envs.game import Fields, Rules, State, Status
from neuroevo_envs.organisms import classic, world
from neuroevo_envs.organisms.moves import DIRECTIONS, EMPTY, MOVE, STATES, STAY, UP
from neuroevo_envs.organisms.state import RECIPROCAL_BITS
from neuroevo_envs.organisms.world import NOWHERE

LEARNER = 0
"""Its number among the species."""

OBSERVATION_NAMES = (
    "energy",
    "on food",
    "food here",
    "own state",
    "coin",
    *(f"{what} {way}" for what in ("food", "occupied", "state", "went") for way in DIRECTIONS),
)
_ENERGY, _ON_FOOD, _FOOD_HERE, _OWN_STATE, _COIN = range(5)
_FOOD, _OCCUPIED, _STATE, _WENT = range(5, len(OBSERVATION_NAMES), 4)
_SHARES = np.arange(EMPTY, STATES, dtype=np.float32).clip(0) / np.float32(STATES - 1)
_WAYS = np.eye(5, 4, -1, np.float32).ravel()
"""Four flags for no direction, and then four for each."""

RESULTS: Fields = {
    "score": np.int64,  # the species' energy
    "steps": np.int64,
    "rounds": np.int64,
    "population": np.int64,
    "rival_population": np.int64,  # that of the largest rival
    "food": np.int64,  # units on the board, as this round's turns began
    "mean_energy": np.float64,  # over all the game's rounds: those not played count as 0
    "mean_population": np.float64,
    "mean_rival_population": np.float64,  # of all the rivals together
    "won": bool,  # it ended with the largest population
}


@compiled
def observe(state: State, observation: NDArray[Any]) -> None:
    cell, rules = state.cell, state.me
    observation[_ENERGY] = np.float32(2 * state.energy[cell]) / np.float32(rules.max_energy) - 1
    observation[_ON_FOOD] = as_float(state.food[cell] > 0)
    observation[_FOOD_HERE] = math.sqrt(np.float32(state.food[cell]) / np.float32(rules.max_food))
    observation[_OWN_STATE] = _share(state.shown[cell])  # at a game's end it may be gone
    observation[_COIN] = state.coin
    facing, last_move = state.facing, state.minds[cell].last_move
    went = np.uint64(4 * (last_move >= MOVE) * (1 + ((last_move - MOVE - facing) & 3)))
    for direction in range(4):
        other = state.beside[cell, (direction + facing) & 3]
        shown = state.shown[other]
        observation[_FOOD + direction] = as_float(state.food[other] > 0)
        observation[_OCCUPIED + direction] = as_float(shown != EMPTY)
        observation[_STATE + direction] = _share(shown)
        observation[_WENT + direction] = _WAYS[went + np.uint64(direction)]


@compiled
def toss(state: State) -> None:
    """A policy has no dice, so each turn brings it a random number, and perhaps a random facing."""
    state.coin = stream.uniform(state.me)
    state.facing = stream.below(state.me, 4) if state.spins[state.species[state.cell]] else UP


@compiled
def act(state: State, action: int, key: int) -> tuple[int, int]:
    """As `world.act`, for an action of the env.

    The organism remembers which way it last went. Its child is born with the same external state,
    and with the way that it was sent.
    """
    species = state.species[state.cell]
    meant = action * state.reciprocals[species] >> RECIPROCAL_BITS
    move = _as_on_board(meant, state.facing)
    shown = state.signals[species, np.uint64(action - meant * state.choices[species])]
    start = state.cell
    cell, child = world.act(state, move, np.int64(shown), key)  # type: ignore[arg-type]
    if child != NOWHERE:
        state.shown[child] = shown
        state.minds[child].last_move = move - 4
    elif move != STAY and cell != start and cell != NOWHERE:
        state.minds[cell].last_move = move
    return cell, child


@cache
def rules(*, has_rivals: bool) -> Rules:
    """Alone, the classic players are left out, which saves compiling them."""
    begin: Callable[[State], None] = classic.begin if has_rivals else world.begin
    play_rivals = _play_rivals if has_rivals else _play_nobody

    @compiled
    def reset(state: State) -> None:
        begin(state)
        play_rivals(state)
        state.info.steps = 0
        _report(state)

    @compiled
    def step(state: State, action: int) -> float:
        before = state.info.score
        act(state, action, 0)
        world.pass_turn(state)
        play_rivals(state)
        state.info.steps += 1
        _report(state)
        return float(state.info.score - before)

    return Rules(reset, step, observe)


@compiled
def _as_on_board(move: Any, facing: int) -> int:
    """The move that an organism means, when what it calls up is `facing`."""
    direction = (move - MOVE) & 3
    return int(move - direction + ((direction + facing) & 3)) if move != STAY else STAY


@compiled
def _share(shown: int) -> np.float32:
    return np.float32(_SHARES[np.uint64(shown - EMPTY)])


@compiled
def _play_rivals(state: State) -> None:
    if state.tallies[LEARNER].population == 0:
        state.status = Status.TERMINATED
    while state.status == Status.RUNNING and state.species[state.cell] != LEARNER:
        classic.take_turn(state)


@compiled
def _play_nobody(state: State) -> None:
    pass


@compiled
def _report(state: State) -> None:
    """Bring `info` up to date, and prepare the next observation."""
    toss(state)
    info, own = state.info, state.tallies[LEARNER]
    info.score, info.population = own.energy, own.population
    if info.steps and info.rounds == state.round and state.status == Status.RUNNING:
        return
    info.rounds = state.round
    food, largest, rival_sum = 0, 0, 0.0
    for cell in range(state.cells):
        food += state.food[np.uint64(cell)]
    for species in range(LEARNER + 1, state.species_count):
        largest = max(largest, state.tallies[species].population)
        rival_sum += state.tallies[species].population_sum
    info.food, info.rival_population = food, largest
    info.mean_energy = own.energy_sum / state.rounds
    info.mean_population = own.population_sum / state.rounds
    info.mean_rival_population = rival_sum / state.rounds
    info.won = state.status == Status.TRUNCATED and own.population > largest
