"""The rules of the world, whoever plays in it. `state.py` describes the state.

A running state always stands at one organism's turn: the one on `state.cell`. Whoever decides for
it calls `act` and then `pass_turn`.
"""

import math

import numpy as np

from neuroevo_envs.compiled import compiled, stream
from neuroevo_envs.compiled.lanes import WIDTH, above, count_set, load, lowest_bit, total_except
from neuroevo_envs.game import State, Status
from neuroevo_envs.organisms.moves import DIVIDE, EMPTY, FOUNDER_KEY, MOVE, STAY

NOWHERE = -1
_NEVER = 2**62
_BLOCK = WIDTH


@compiled
def begin(state: State) -> None:
    """An empty world with a founder of each species, at the first turn of the first round."""
    state.status = Status.RUNNING
    state.round = state.samples = 0
    state.me.random = stream.next_word(state)
    # The cells that fill up the last block are free and full of food, so they toss no coins.
    for cell in range(-(-state.cells // _BLOCK) * _BLOCK):
        state.food[cell], state.shown[cell] = state.me.max_food * (cell >= state.cells), EMPTY
    for species in range(state.species_count):
        cell = stream.below(state, state.cells)
        while state.shown[cell] != EMPTY:
            cell = stream.below(state, state.cells)
        tally = state.tallies[species]
        tally.population = tally.population_sum = tally.energy_sum = tally.extinct_in = 0
        tally.energy, tally.founded_on = state.me.max_energy, cell
        _bear(state, cell, species, state.me.max_energy, FOUNDER_KEY)
    _look_ahead(state)
    state.until_sprouting = _failures(state, state.log_no_sprout)
    state.until_doubling = _failures(state, state.log_no_doubling)
    _sample(state)
    _begin_round(state)


@compiled
def act(state: State, move: int, shown: int, key: int) -> tuple[int, int]:
    """Play the turn. Returns the cells that the organism and its child are on, or `NOWHERE`."""
    cell, rules = state.cell, state.me
    energy, species = state.energy[cell], state.species[cell]
    state.shown[cell] = shown
    target = state.beside[cell, (move - MOVE) & 3]
    goes = move != STAY and state.shown[target] == EMPTY
    left = energy - (rules.move_cost if goes else rules.stay_cost)
    tally = state.tallies[species]
    if left <= 0 or (move >= DIVIDE and energy - rules.move_cost <= 1):
        state.shown[cell] = EMPTY
        tally.energy -= energy
        tally.population -= 1
        if tally.population == 0:
            tally.extinct_in = state.round + 1
        return NOWHERE, NOWHERE

    tally.energy -= energy - left
    if not goes:
        state.energy[cell] = left
        return np.int64(cell), NOWHERE  # type: ignore[return-value]
    if move >= DIVIDE:
        state.energy[cell] = left // 2
        _bear(state, target, species, left - left // 2, key)
        return np.int64(cell), np.int64(target)  # type: ignore[return-value]
    state.shown[cell], state.shown[target] = EMPTY, shown
    state.energy[target], state.species[target] = left, species
    state.minds[target] = state.minds[cell]
    return np.int64(target), NOWHERE  # type: ignore[return-value]


@compiled
def pass_turn(state: State) -> None:
    """Go on to the next organism, or the next round, or end the game."""
    state.turn += 1
    if state.turn < state.turns:
        state.cell = state.queue[state.turn]
    else:
        _end_round(state)


@compiled
def sense(state: State) -> None:
    """Put in `state.me` what the organism whose turn it is may know."""
    me, cell = state.me, state.cell
    me.energy, me.food, me.shown = state.energy[cell], state.food[cell], state.shown[cell]
    free = food_beside = 0
    for direction in range(4):
        other = state.beside[cell, direction]
        me.neighbours[direction] = state.shown[other]
        free |= (state.shown[other] == EMPTY) << direction
        food_beside |= (state.food[other] > 0) << direction
    me.free, me.food_beside = free, food_beside


@compiled
def _bear(state: State, cell: int, species: int, energy: int, key: int) -> None:
    state.shown[cell], state.energy[cell], state.species[cell] = 0, energy, species
    state.minds[cell] = state.blank_mind[0]
    state.minds[cell].key = key
    state.tallies[species].population += 1


@compiled
def _end_round(state: State) -> None:
    state.round += 1
    living = 0
    for species in range(state.species_count):
        tally = state.tallies[species]
        tally.population_sum += tally.population
        tally.energy_sum += tally.energy
        living += tally.population
    if living == 0:
        state.status = Status.TERMINATED
    elif state.round == state.rounds:
        state.status = Status.TRUNCATED
    if state.status != Status.RUNNING or state.round == state.samples * state.sample_every:
        _sample(state)
    if state.status == Status.RUNNING:
        _begin_round(state)


@compiled
def _begin_round(state: State) -> None:
    _grow_and_queue(state)
    rules = state.me
    for turn in range(state.turns):
        cell = state.queue[turn]
        eats = (state.food[cell] > 0) & (state.energy[cell] + rules.food_energy <= rules.max_energy)
        state.food[cell] -= eats
        state.energy[cell] += eats * rules.food_energy
        state.tallies[state.species[cell]].energy += eats * rules.food_energy
    state.turn, state.cell = 0, state.queue[0]


@compiled
def _grow_and_queue(state: State) -> None:
    """Grow the food on the free cells, and list the others in row order.

    Each bare cell and each unit of food tosses a coin that seldom comes up. So it is the number
    of failures before the next success that is drawn, and most blocks of cells only count it down.
    """
    turns = 0
    for first in range(0, state.cells, _BLOCK):
        taken, bare, units = _survey(state, first)
        if (bare > state.until_sprouting) | (units > state.until_doubling):
            _grow(state, first)
        else:
            state.until_sprouting -= bare
            state.until_doubling -= units
        while taken:
            state.queue[np.uint64(turns)] = first + lowest_bit(taken)
            turns, taken = turns + 1, taken & (taken - 1)
    state.turns = turns


@compiled
def _survey(state: State, first: int) -> tuple[int, int, int]:
    """A bit for each of a block's organisms, and how many tosses it has to sprout and to double."""
    block = slice(first, first + _BLOCK)
    taken, food = above(load(state.shown[block], 0), EMPTY), load(state.food[block], 0)
    bare = _BLOCK - count_set(taken | above(food, 0))
    return taken, bare, total_except(food, taken | above(food, state.me.max_food - 1))


@compiled
def _grow(state: State, first: int) -> None:
    until_sprouting, until_doubling = state.until_sprouting, state.until_doubling
    most = state.me.max_food
    for place in range(_BLOCK):
        cell = np.uint64(first + place)
        is_free, food = state.shown[cell] == EMPTY, state.food[cell]
        until_sprouting -= is_free & (food == 0)
        until_doubling -= food * (is_free & (food < most))
        if until_sprouting < 0:
            state.food[cell] = 1
            until_sprouting = _failures(state, state.log_no_sprout)
        while until_doubling < 0:
            state.food[cell] = min(state.food[cell] + 1, most)
            until_doubling += 1 + _failures(state, state.log_no_doubling)
    state.until_sprouting, state.until_doubling = until_sprouting, until_doubling


@compiled
def _failures(state: State, log_failure: float) -> int:
    """How many tosses fail before one succeeds, given the logarithm of the chance of failing."""
    if log_failure == 0:
        return _NEVER
    failures = int(min(state.luck / log_failure, _NEVER))
    stream.next_word(state)
    _look_ahead(state)
    return failures


@compiled
def _look_ahead(state: State) -> None:
    """At the stream's next number, without drawing it, so that nothing waits for its logarithm."""
    state.luck = math.log(1 - stream.as_uniform(stream.peek_word(state)))


@compiled
def _sample(state: State) -> None:
    """Add a point to the curves that pictures show."""
    for species in range(state.species_count):
        state.population_curves[species, state.samples] = state.tallies[species].population
        state.energy_curves[species, state.samples] = state.tallies[species].energy
    state.samples += 1
