"""A game with several seats, played again to be seen."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from neuroevo.engines.seated.movers import Player
from neuroevo.playing.replay import _PATIENCE_SECONDS, _needs_another_process
from neuroevo_envs.core.actions import for_rules
from neuroevo_envs.foreign.rendering import headless_variables
from neuroevo_envs.foreign.seated import Mover, Screening, SeatedRecipe
from neuroevo_envs.game import Game
from neuroevo_envs.gym_envs.tables import Tables
from neuroevo_envs.processes.remote import NotSendableError, Remote

if TYPE_CHECKING:
    import pygame


class CompiledReplay:
    """Plays an engine's actions, as `Engine.record_match` gives them."""

    def __init__(self, game: Game, seed: int, actions: NDArray[Any]) -> None:
        self.game, self.actions, self.steps = game, actions, 0
        self.frames_per_second = game.frames_per_second
        self._tables = tables = Tables(game, 1)
        tables.seed(tables.everyone, [seed])
        tables.reset(tables.everyone)

    def advance(self) -> bool:
        if self.steps == len(self.actions):
            return False
        tables = self._tables
        count = int((moving := tables.moving).sum())
        taken = for_rules(self.game.action_space(), self.actions[self.steps], count)
        tables.actions[moving] = taken.reshape(count, -1)
        tables.step(tables.everyone)
        self.steps += 1
        return True

    def draw(self) -> pygame.Surface:
        return self.game.draw(self._tables.state(0))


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
        make = partial(Screening, recipe, seed, script)
        self._screening = (None if is_ours else _in_another_process(make, recipe.name)) or make()
        self.frames_per_second: float = self._ask("frames_per_second")

    def advance(self) -> bool:
        return bool(self._ask("advance"))

    def draw(self) -> pygame.Surface:
        from neuroevo_envs import canvas

        return canvas.from_pixels(self._ask("film"))

    def _ask(self, method: str) -> Any:
        if isinstance(self._screening, Remote):
            return self._screening.call(method, patience=_PATIENCE_SECONDS)
        return getattr(self._screening, method)()


def _in_another_process(make: partial[Screening], name: str) -> Remote | None:
    try:
        remote = Remote(make, f"the process that draws {name}", headless_variables(), is_quiet=True)
        remote.wait_until_ready()
    except NotSendableError:
        if _needs_another_process.get():
            raise
        return None
    return remote
