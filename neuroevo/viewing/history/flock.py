"""Many genomes on one seed of a compiled game: overlaid where the game allows, or else tiled."""

import numpy as np
from torch import Tensor

from neuroevo.engines.stepped.deciders import TorchDecider
from neuroevo.engines.stepped.drivers import GameDriver
from neuroevo.playing.agent import Agent, check_user_seeds
from neuroevo.protocol.milestones import spread
from neuroevo.viewing import tiles
from neuroevo_envs.canvas import pygame
from neuroevo_envs.game import Game
from neuroevo_envs.gym_envs.batch import Batch

MAX_TILED = 20
_ROOM = 660
_DIMMED = (110, 110, 110)


class Flock:
    """They play with the task and the policy of `agent`, in one forward pass a step."""

    def __init__(self, agent: Agent, genomes: Tensor, seed: int) -> None:
        check_user_seeds(seed, 1)
        assert agent.task.game
        self._game = game = agent.task.game
        self._is_overlaid = _can_overlay(game)
        genomes = spread(genomes, game.most_drawn_together if self._is_overlaid else MAX_TILED)
        self.count, self.frames_per_second = len(genomes), game.frames_per_second
        self._driver = GameDriver(game)
        seeds = np.full((self.count, 1), seed)
        self._driver.start(seeds.ravel())
        self._turns = TorchDecider(agent.task, 1).turns(agent.policy, genomes, seeds, self._driver)
        self.states = [self._driver.state(index) for index in range(self.count)]
        self._ended: dict[int, pygame.Surface] = {}

    @property
    def alive(self) -> int:
        return int(self._driver.running.sum())

    def advance(self) -> bool:
        if turn := next(self._turns, None):
            self._driver.step(*turn)
        return turn is not None

    def draw(self) -> pygame.Surface:
        if self._is_overlaid and (together := self._game.draw_together(self.states)):
            return together
        columns = tiles.columns_for(self.count)
        side = _ROOM // columns
        drawn = [self._ended.get(index) or self._tile(index, side) for index in range(self.count)]
        return tiles.grid(drawn, columns)

    def _tile(self, index: int, side: int) -> pygame.Surface:
        state = self.states[index]
        score = state.info.score if "score" in self._game.results else self._driver.rewards[index]
        drawn = tiles.tile(self._game.draw_small(state, side), "", float(score))
        if not self._driver.running[index]:
            if not ("won" in self._game.results and state.info.won):
                drawn.fill(_DIMMED, (0, 0, side, drawn.height - tiles.CAPTION), pygame.BLEND_MULT)
            self._ended[index] = drawn
        return drawn


def _can_overlay(game: Game) -> bool:
    batch = Batch(game, 1)
    batch.reset(batch.everyone)
    return game.draw_together([batch.state(0)]) is not None
