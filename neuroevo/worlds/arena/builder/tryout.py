"""Trying an entity against evolved rivals."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from neuroevo.runs.loading import load_checkpoint
from neuroevo.worlds.arena.agent import arena_of
from neuroevo.worlds.arena.lineages import LineagesExperiment, latest_of, living_rivals
from neuroevo.worlds.arena.trials import Trials, advance_tick
from neuroevo_envs.arena import Arena, Entity
from neuroevo_envs.arena.records import LEARNER
from neuroevo_envs.canvas import pygame
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.game import Status
from neuroevo_envs.gym_envs.batch import Batch

ROUNDS = 500


def arena_with_rivals(source: str, changes: Mapping[str, Any]) -> Arena:
    """A checkpoint's arena, with its first population in the seats after the learner's."""
    checkpoint = load_checkpoint(source)
    rivals = living_rivals(latest_of(checkpoint, source))
    if rivals is None:
        raise InputError(f"{source} holds no rivals: they come from a run of the arena experiment")
    experiment = checkpoint.experiment.with_changes(changes)
    assert isinstance(experiment, LineagesExperiment)
    game = arena_of(experiment.env)
    seated = [*game.opponents, *map(Entity.from_genes, rivals[0])][: game.entities - 1]
    return Arena.parse(dict(game) | {"opponents": seated})


class Tryout:
    """The results of many rounds, and the first of them as a scene."""

    def __init__(self, game: Arena, entity: Entity) -> None:
        with ThreadPoolExecutor(1) as pool:
            (info,) = Trials(game, pool).play(np.array([entity.genes()]), np.arange(ROUNDS))
        score, rank, wins = (info[name].mean() for name in ("score", "rank", "won"))
        self.verdict = (
            f"Over {ROUNDS} rounds against evolved rivals it scores {score:.0f}, "
            f"places {rank:.1f} of {game.entities} and wins {wins:.0%}."
        )
        self.frames_per_second = 2 * game.frames_per_second
        self._batch = Batch(game, 1)
        self._batch.states["genes"][0, LEARNER] = entity.genes()
        self._batch.seed(0, 0)
        self._batch.reset(self._batch.everyone)
        self.advance()  # any compiling happens here, off the window's thread

    def advance(self) -> bool:
        is_running = bool(self._batch.status[0] == Status.RUNNING)
        if is_running:
            advance_tick(self._batch.state(0))
        return is_running

    def draw(self) -> pygame.Surface:
        return self._batch.game.draw(self._batch.state(0))
