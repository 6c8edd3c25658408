"""A game with several seats, played again to be seen."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray
from torch import Tensor

from neuroevo.engines import Task
from neuroevo.engines.seated.movers import Player
from neuroevo.playing.replay import PATIENCE_SECONDS, drawing_process
from neuroevo.policies import Policy
from neuroevo_envs.core.actions import for_rules
from neuroevo_envs.foreign.screening import Screenings
from neuroevo_envs.foreign.seated import Mover, SeatedRecipe
from neuroevo_envs.game import Game
from neuroevo_envs.gym_envs.tables import Tables
from neuroevo_envs.processes.remote import Remote

if TYPE_CHECKING:
    import pygame

_numbers = itertools.count()


class Sitter(NamedTuple):
    """The genome in a seat of a compiled game."""

    task: Task
    policy: Policy
    genome: Tensor


class CompiledReplay:
    """Plays an engine's actions, as `Engine.record_match` gives them. `agent` is in `seat`."""

    def __init__(
        self, game: Game, seed: int, actions: NDArray[Any], agent: Sitter, seat: int
    ) -> None:
        self.game, self.actions, self.steps = game, actions, 0
        self.agent, self.seat = agent, seat
        self.frames_per_second = game.frames_per_second
        self.tables = tables = Tables(game, 1)
        tables.seed(tables.everyone, [seed])
        tables.reset(tables.everyone)

    def advance(self) -> bool:
        if self.steps == len(self.actions):
            return False
        tables = self.tables
        count = int((moving := tables.moving).sum())
        taken = for_rules(self.game.action_space(), self.actions[self.steps], count)
        tables.actions[moving] = taken.reshape(count, -1)
        tables.step(tables.everyone)
        self.steps += 1
        return True

    def draw(self) -> pygame.Surface:
        return self.game.draw(self.tables.state(0))


class Recording:
    """A player of one seat that keeps its actions."""

    def __init__(self, player: Player) -> None:
        self._player = player
        self.actions: list[Any] = []

    def mover(self, seat: int, seed: int) -> Mover:
        own = self._player.mover(seat, seed)

        def move(observation: Any, info: Mapping[str, Any]) -> Any:
            self.actions.append(own(observation, info))
            return copy.copy(self.actions[-1])

        return move


class ForeignReplay:
    """A PettingZoo env draws in another process, as other people's envs all do."""

    def __init__(
        self, recipe: SeatedRecipe, seed: int, script: Mapping[str, list[Any]], *, is_ours: bool
    ) -> None:
        self._number = next(_numbers)
        self._screenings = Screenings(recipe) if is_ours else _screenings_for(recipe, self._number)
        self.frames_per_second: float = self._ask("open", seed, script)

    def advance(self) -> bool:
        return bool(self._ask("advance"))

    def draw(self) -> pygame.Surface:
        from neuroevo_envs import canvas

        return canvas.from_pixels(self._ask("film"))

    def _ask(self, method: str, *arguments: Any) -> Any:
        if isinstance(self._screenings, Screenings):
            return getattr(self._screenings, method)(self._number, *arguments)
        return self._screenings.call(method, self._number, *arguments, patience=PATIENCE_SECONDS)


def _screenings_for(recipe: SeatedRecipe, number: int) -> Screenings | Remote:
    return drawing_process(partial(Screenings, recipe), recipe.name, recipe, number) or Screenings(
        recipe
    )
