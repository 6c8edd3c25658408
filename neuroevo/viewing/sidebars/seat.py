"""A game with several seats, as one of them plays it."""

from typing import Any

from numpy.typing import NDArray

from neuroevo.playing.seated.replay import CompiledReplay
from neuroevo.viewing.tiles import tile
from neuroevo_envs.canvas import pygame


class SeatReplay:
    """Like a `Replay`, it goes from each of the agent's moves to its next."""

    def __init__(self, match: CompiledReplay) -> None:
        self._match, self._seat, self.agent = match, match.seat, match.agent
        self.task = match.agent.task
        self.frames_per_second = match.frames_per_second
        self.steps, self.score = 0, 0.0
        self._await_turn()

    @property
    def observation(self) -> Any:
        return self._match.tables.views.shown(0, self._seat)

    @property
    def coming(self) -> NDArray[Any]:
        match = self._match
        actions = match.actions[match.steps : match.steps + 1]
        return actions if match.game.takes_turns else actions[:, self._seat]

    def action_names(self) -> tuple[str, ...]:
        return self._match.game.action_names

    def advance(self) -> bool:
        if not self._step():
            return False
        self.steps += 1
        self._await_turn()
        return True

    def draw(self) -> pygame.Surface:
        names = self._match.game.seat_names
        name = names[self._seat] if names else f"player_{self._seat}"
        return tile(self._match.draw(), f"The agent plays {name}")

    def _await_turn(self) -> None:
        while not self._match.tables.moving[0, self._seat] and self._step():
            pass

    def _step(self) -> bool:
        if has_moved := self._match.advance():
            self.score += self._match.tables.rewards[0, self._seat]
        return has_moved
