"""Games to watch, in which a step is whole rounds and not one organism's decision."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from neuroevo.playing.agent import Agent
from neuroevo.playing.replay import Replay
from neuroevo.worlds.organisms.entrants import Entrant, begin
from neuroevo_envs.core.actions import for_rules
from neuroevo_envs.gym_envs.batch import Batch
from neuroevo_envs.organisms import Organisms, drawing
from neuroevo_envs.organisms.learner import LEARNER
from neuroevo_envs.organisms.settings import World

if TYPE_CHECKING:
    import pygame

_STEPS, _STEPS_PER_SECOND = 400, 20  # so a game of any length lasts at most 20 s
_ROUNDS_PER_SECOND = 120


class TournamentGame:
    """With `every_round`, a step is one round however long the game is."""

    def __init__(
        self, entrants: Sequence[Entrant], world: World, seed: int, *, every_round: bool = False
    ) -> None:
        self._referee = begin(entrants, world, seed)
        self._names = [entrant.name for entrant in entrants]
        self._stride = 1 if every_round else math.ceil(world.rounds / _STEPS)
        self.match = self._referee.match
        self.frames_per_second = _ROUNDS_PER_SECOND if every_round else _STEPS_PER_SECOND

    def advance(self) -> bool:
        if self.match.is_over:
            return False
        self._referee.run(self.match.round + self._stride)
        return True

    def draw(self) -> pygame.Surface:
        return drawing.draw(self.match.world, self.match.state, self._names)


class Species(Agent):
    """The agent of a run on Organisms."""

    def replay(self, seed: int = 0) -> Replay:
        return RoundByRound(self, seed, self._record(seed))

    @property
    def _is_alone(self) -> bool:
        return isinstance(self.task.game, Organisms) and not self.task.game.rivals


class RoundByRound(Replay):
    """Gives a round's recorded actions to the rules in one call."""

    def __init__(self, agent: Agent, seed: int, actions: NDArray[Any]) -> None:
        super().__init__(agent, seed, actions)
        game = agent.task.game
        assert isinstance(game, Organisms)
        self.frames_per_second = _STEPS_PER_SECOND
        self._stride = math.ceil(game.rounds / _STEPS)
        self._indices = for_rules(game.action_space(), actions, len(actions))
        self._batch = Batch(game, 1)
        self._batch.seed(0, seed)
        self._batch.reset(self._batch.everyone)

    def advance(self) -> bool:
        if self.steps == len(self.actions):
            return False
        batch, state = self._batch, self._batch.states[0]
        for _ in range(self._stride):
            waiting = state["queue"][state["turn"] : state["turns"]]
            turns = int(np.count_nonzero(state["species"][waiting] == LEARNER))
            actions = self._indices[self.steps : self.steps + turns]
            batch.step(np.zeros_like(actions), actions)
            self.steps += len(actions)
        self.observation = batch.observations[0].copy()
        self.info = dict(zip(batch.game.results, batch.info.item(), strict=True))
        return True

    def draw(self) -> pygame.Surface:
        return self._batch.game.draw(self._batch.state(0))
