"""One game between any species: classic players, compiled brains, and those decided from Python."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.compiled import compiled, kernel
from neuroevo_envs.game import State, Status
from neuroevo_envs.organisms import board, classic, learner, world
from neuroevo_envs.organisms import state as layout
from neuroevo_envs.organisms.game import Organisms
from neuroevo_envs.organisms.settings import MAX_SPECIES, World
from neuroevo_envs.organisms.state import Controls

Floats = NDArray[np.float32]
Decide = Callable[[Floats, Floats, Floats], int]

_NO_BRAIN = -1


class Brain(NamedTuple):
    """A compiled policy that plays as the env's learner would."""

    decide: Decide
    """`@compiled`: (weights, observation, scratch) to the index of an action."""
    weights: Floats
    scratch_size: int
    controls: Controls


Seat = str | Brain | Controls
"""A classic player's name, a brain, or an outsider's controls."""


class Match:
    """`run` plays all but the outsiders. At their turns it stops, for the caller to `act`."""

    def __init__(self, settings: World, seats: Sequence[Seat], seed: int) -> None:
        settings.check_room(len(seats))
        self.world = settings
        unseated: dict[str, Any] = dict(settings) | {"rivals": ()}
        game = Organisms.model_construct(**unseated)
        self._states = np.asarray(game.new_states(1))
        plain = [seat.controls if isinstance(seat, Brain) else seat for seat in seats]
        layout.configure(self._states, settings, plain)
        self._states["random"] = seed
        self.state: State = self._states[0]
        """A live view of the record, whose fields are read by key."""
        self.tallies = self.state["tallies"][: len(seats)]
        self.observation = np.zeros(len(learner.OBSERVATION_NAMES), np.float32)
        """What the env would show the outsider whose turn it is. `state["me"]` has its senses."""

        brains = {species: seat for species, seat in enumerate(seats) if isinstance(seat, Brain)}
        self._deciders = tuple(dict.fromkeys(brain.decide for brain in brains.values()))
        self._decider_of = np.full(MAX_SPECIES, _NO_BRAIN)
        sizes = [max(len(brain.weights), brain.scratch_size) for brain in brains.values()]
        self._weights = np.zeros((MAX_SPECIES, max(sizes, default=0)), np.float32)
        self._scratch = self._weights[0].copy()
        for species, brain in brains.items():
            self._decider_of[species] = self._deciders.index(brain.decide)
            self._weights[species, : len(brain.weights)] = brain.weights
        _kernels().begin(self._states)

    @property
    def is_over(self) -> bool:
        return bool(self.state["status"] != Status.RUNNING)

    @property
    def round(self) -> int:
        """How many rounds are over."""
        return int(self.state["round"])

    def board(self) -> board.Board:
        return board.read(self.world, self.state)

    def run(self, until_round: int) -> int:
        """Play on until so many rounds are over. Returns an outsider's cell, or `NOWHERE`."""
        brains = self._decider_of, self._weights, self.observation, self._scratch
        cell: int = _runner(self._deciders)(self._states, until_round, *brains)
        return cell

    def act(self, move: int, shown: int, key: int) -> tuple[int, int]:
        """Play the outsider's turn, as `world.act`. The caller has checked the numbers."""
        return _kernels().act(self._states, move, shown, key)

    def act_as_learner(self, action: int, key: int) -> tuple[int, int]:
        """Likewise, as `learner.act`."""
        return _kernels().act_as_learner(self._states, action, key)

    def observe(self, cell: int) -> Floats:
        """What the env would show of the organism on any cell, with the last coin tossed."""
        observation = np.empty_like(self.observation)
        _kernels().observe(self._states, cell, observation)
        return observation


class _Kernels(NamedTuple):
    begin: Callable[..., None]
    act: Callable[..., tuple[int, int]]
    act_as_learner: Callable[..., tuple[int, int]]
    observe: Callable[..., None]


@cache
def _kernels() -> _Kernels:
    def begin(states: Any) -> None:
        classic.begin(states[0])

    def act(states: Any, move: int, shown: int, key: int) -> tuple[int, int]:
        cells = world.act(states[0], move, shown, key)
        world.pass_turn(states[0])
        return cells

    def act_as_learner(states: Any, action: int, key: int) -> tuple[int, int]:
        cells = learner.act(states[0], action, key)
        world.pass_turn(states[0])
        return cells

    def observe(states: Any, cell: int, observation: Floats) -> None:
        state = states[0]
        current, state.cell = state.cell, cell
        learner.observe(state, observation)
        state.cell = current

    return _Kernels(kernel(begin), kernel(act), kernel(act_as_learner), kernel(observe))


@cache
def _runner(deciders: tuple[Decide, ...]) -> Callable[..., int]:
    think = _thinker(deciders)

    def run_match(  # type: ignore[no-untyped-def]
        states, until_round, decider_of, weights, observation, scratch
    ):
        state = states[0]
        while state.status == Status.RUNNING and state.round < until_round:
            species = state.species[state.cell]
            if state.tallies[species].kind != classic.Kind.OTHER:
                classic.take_turn(state)
                continue
            learner.toss(state)
            learner.observe(state, observation)
            if decider_of[species] == _NO_BRAIN:
                world.sense(state)
                return np.int64(state.cell)
            action = think(decider_of[species], weights[species], observation, scratch)
            learner.act(state, action, 0)
            world.pass_turn(state)
        return world.NOWHERE

    return kernel(run_match)


def _thinker(deciders: tuple[Decide, ...]) -> Callable[[int, Floats, Floats, Floats], int]:
    """One compiled function that calls the decider of a given number."""
    if not deciders:
        return _think_nothing
    earlier, last, number = _thinker(deciders[:-1]), deciders[-1], len(deciders) - 1

    @compiled
    def think(which: int, weights: Floats, observation: Floats, scratch: Floats) -> int:
        if which == number:
            return last(weights, observation, scratch)
        return earlier(which, weights, observation, scratch)

    return think


@compiled
def _think_nothing(which: int, weights: Floats, observation: Floats, scratch: Floats) -> int:
    return 0
