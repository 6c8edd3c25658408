import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neuroevo_envs.organisms import Action, Player, divide, move, stay
from neuroevo_envs.organisms.match import Match
from neuroevo_envs.organisms.moves import DIVIDE, MOVE, RIGHT, STAY
from neuroevo_envs.organisms.player import Referee
from neuroevo_envs.organisms.settings import World
from neuroevo_envs.organisms.state import Controls
from neuroevo_envs.organisms.world import NOWHERE
from tests.reference import organisms as reference

worlds = st.builds(
    World,
    rows=st.integers(1, 5),
    cols=st.integers(3, 6),
    food_prob=st.sampled_from([0, 0.05, 0.3, 1]),
    double_prob=st.sampled_from([0, 0.02, 0.3, 1]),
    food_energy=st.integers(1, 60),
    move_cost=st.integers(1, 8),
    stay_cost=st.integers(0, 3),
    max_energy=st.integers(1, 150),
    max_food=st.integers(1, 12),
    rounds=st.integers(1, 40),
)
seeds = st.integers(0, 2**64 - 1)


def whim(*sensed):
    """A decision that hangs on everything sensed, so that any wrong sense soon shows."""
    dice = random.Random(repr(sensed))
    verb = dice.choice(["stay", "move", "move", "divide"])
    return verb, dice.randrange(4), dice.randrange(256), dice.randrange(-(2**31), 2**31)


class Whimsical(Player):
    def born(self, key):
        self.key = key

    def act(self, senses):
        sensed = senses.energy, senses.food, [*senses.food_beside], [*senses.neighbours]
        verb, direction, self.state, key = whim(self.key, self.state, *sensed)
        return {"stay": stay(), "move": move(direction), "divide": divide(direction, key)}[verb]


def whimsical(organism, food, food_beside, neighbours, *_):
    return whim(organism.key, organism.shown, organism.energy, food, food_beside, neighbours)


def assert_alike(match, plain):
    board = match.board()
    assert board.food.ravel().tolist() == list(plain.food.values())
    ours = {
        (row, col): (board.species[row, col], board.energy[row, col], board.shown[row, col])
        for row, col in np.argwhere(board.species >= 0).tolist()
    }
    assert ours == {cell: (o.species, o.energy, o.shown) for cell, o in plain.organisms.items()}


@settings(max_examples=80)
@given(worlds, st.integers(1, 3), seeds)
def test_agrees_with_the_reference(world, species, seed):
    match = Match(world, [Controls()] * species, seed)
    Referee(match, dict.fromkeys(range(species), ("whim", Whimsical)), seed).run(world.rounds)
    plain = reference.World(world, [whimsical] * species, reference.Dice(seed))
    for _ in range(world.rounds):
        if plain.organisms:
            plain.play_round()
    assert match.is_over
    assert_alike(match, plain)


@pytest.mark.parametrize("seed", [0, 1])
def test_checkerboard_agrees_with_the_reference(seed):
    world = World(rounds=500)
    match = Match(world, ["checkerboard"] * 2, seed)
    match.run(world.rounds)
    plain = reference.World(world, [reference.checkerboard] * 2, reference.Dice(seed))
    for _ in range(world.rounds):
        plain.play_round()
    assert len(plain.organisms) > 30
    assert_alike(match, plain)


@settings(max_examples=60)
@given(worlds, seeds)
def test_the_energy_books_balance_every_round(world, seed):
    match, dice = Match(world, [Controls()] * 2, seed), random.Random(seed)
    while (cell := match.run(world.rounds)) != NOWHERE:
        before, rounds_over, me = match.board(), match.round, match.state["me"]
        code, energy = dice.randrange(9), int(me["energy"])
        is_free = code != STAY and me["neighbours"][(code - 1) % 4] == -1
        cost = world.move_cost if is_free else world.stay_cost
        dies = energy <= cost or (code >= DIVIDE and energy - world.move_cost <= 1)
        assert before.energy.flat[cell] == energy
        match.act(code, 0, 0)

        after = match.board()
        eaten = (before.food - after.food)[after.species >= 0].sum()
        assert match.round > rounds_over or np.array_equal(before.food, after.food)
        change = eaten * world.food_energy - (energy if dies else cost)
        assert after.energy.sum() == before.energy.sum() + change
        assert after.energy.max() <= world.max_energy
        assert after.food.max() <= world.max_food
        for species, tally in enumerate(match.tallies):
            own = after.energy[after.species == species]
            assert (tally["population"], tally["energy"]) == (len(own), own.sum())


def test_food_grows_at_the_stated_rates():
    world = World(rows=32, cols=32, food_prob=0.1, double_prob=0.2, max_food=10**6)
    match, sprouted, grown = Match(world, [Controls()], 0), [], []
    for _ in range(30):
        before = match.board()
        match.act(STAY, 0, 0)
        gain, is_free = match.board().food - before.food, before.species < 0
        sprouted += gain[is_free & (before.food == 0)].tolist()
        grown += gain[is_free & (before.food == 3)].tolist()
    assert np.mean(sprouted) == pytest.approx(0.1, abs=0.01)
    binomial = [0.8**3, 3 * 0.2 * 0.8**2, 3 * 0.2**2 * 0.8, 0.2**3]
    assert np.bincount(grown) / len(grown) == pytest.approx(binomial, abs=0.035)


@pytest.mark.parametrize(
    ("cols", "energy", "code", "left"),
    [
        (3, 21, DIVIDE + RIGHT, [5, 6]),  # the child gets the odd unit
        (3, 12, DIVIDE + RIGHT, [1, 1]),
        (3, 11, DIVIDE + RIGHT, []),
        (1, 11, DIVIDE + RIGHT, []),  # on one column it blocks itself, and still dies
        (1, 12, DIVIDE + RIGHT, [11]),
        (3, 10, MOVE + RIGHT, []),
        (1, 10, MOVE + RIGHT, [9]),
        (3, 1, STAY, []),
    ],
)
def test_a_turn_at_the_edge_of_death(cols, energy, code, left):
    match = Match(World(rows=1, cols=cols, max_energy=energy, food_prob=0), [Controls()], 0)
    cells = match.act(code, 0, 0)
    assert [match.board().energy.flat[cell] for cell in cells if cell != NOWHERE] == left
    assert match.tallies["extinct_in"][0] == (0 if left else 1)


def test_a_python_player_may_show_a_state_from_birth():
    class Loud(Player):
        def born(self, key):
            self.state = 7 if key == -1 else key

        def act(self, senses):
            return Action(DIVIDE + RIGHT, 200)

    match = Match(World(rows=1, cols=3, rounds=1), [Controls()], 0)
    Referee(match, {0: ("loud", Loud)}, 0).run(1)
    assert sorted(match.board().shown.ravel()) == [-1, 7, 200]
