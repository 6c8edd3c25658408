"""A game of one seat that a person plays, with a rival's replay alongside if there is one."""

from typing import Any

import numpy as np

from neuroevo.engines import Task
from neuroevo.engines.probe.checks import mask_in
from neuroevo.playing.replay import LiveEnv
from neuroevo.protocol.evolution import Scene
from neuroevo.viewing import tiles
from neuroevo.viewing.windows.steering import Steering, Timing, enlarged, zoom_of
from neuroevo_envs import canvas
from neuroevo_envs.canvas import pygame
from neuroevo_envs.core.actions import is_legal
from neuroevo_envs.core.observations import MASK


class HumanGame:
    """`pace` and `idle` are those of `Timing`."""

    def __init__(
        self,
        task: Task,
        seed: int,
        pace: float | None = None,
        rival: Scene | None = None,
        idle: str | None = None,
    ) -> None:
        self.live, self._seed, self._rival = LiveEnv(task, seed), seed, rival
        self._refused, self._clicked = False, None
        names = self.live.action_names() or (task.compiled.action_names if task.compiled else ())
        self._steering = Steering(
            task.action_space, names, self.live.frames_per_second, Timing(pace, idle), task.game
        )
        self.controls = self._steering.controls
        self.frames_per_second = self._steering.frames_per_second
        self.takes_space = self.controls.takes_space

    def press(self, key: int) -> bool:
        return self.controls.press(key)

    def release(self, key: int) -> None:
        self.controls.release(key)

    def click(self, x: float, y: float) -> None:
        if game := self.live.task.game:
            state, picture = self.live.state, self.live.draw()
            x, y = x / zoom_of(picture), y / zoom_of(picture)
            if picture.get_rect().collidepoint(x, y):
                self._clicked = game.action_at(state, x, y)

    def advance(self) -> bool:
        if self.live.has_ended:
            return self._advance_rival()
        action, self._clicked = self._clicked, None
        if action is None and (action := self.controls.take()) is None:
            return False
        self._refused = not self._is_legal(action)
        if not self._refused:
            self.live.play(action)
            self._advance_rival()
        return True

    def draw(self) -> pygame.Surface:
        if together := self._draw_together():
            return self._steering.with_legend(enlarged(together))
        picture = enlarged(self.live.draw())
        if self._rival:
            theirs = enlarged(self._rival.draw()), "the agent", getattr(self._rival, "score", None)
            both = [tiles.tile(picture, "you", self.live.score), tiles.tile(*theirs)]
            picture = tiles.grid(both, 2)
        return self._steering.with_legend(picture)

    def status(self) -> str:
        if self.live.has_ended:
            state = f"Game over, with a score of {canvas.figure(self.live.score)}"
        else:
            state = "That move is not allowed" if self._refused else ""
        return f"Seed {self._seed}   {state or ('' if self.live.steps else 'A key starts')}"

    def _draw_together(self) -> pygame.Surface | None:
        if not ((game := self.live.task.game) and isinstance(self._rival, LiveEnv)):
            return None
        return game.draw_against(self.live.state, self._rival.state)

    def _is_legal(self, action: Any) -> bool:
        live, task = self.live, self.live.task
        source = live.observation if task.mask_source == "observation" else live.info
        if task.mask_source is None or source.get(MASK) is None:
            return True
        mask = np.ravel(mask_in(task.id, task.action_space, source[MASK]))
        return is_legal(task.action_space, action, mask)

    def _advance_rival(self) -> bool:
        return self._rival is not None and self._rival.advance()
