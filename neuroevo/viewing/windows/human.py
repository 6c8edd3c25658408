"""A game that a person plays, with a rival's replay alongside if there is one."""

import textwrap
from typing import Any

import numpy as np

from neuroevo.engines import Task
from neuroevo.engines.probe.checks import mask_in
from neuroevo.playing.names import score_names
from neuroevo.playing.replay import LiveEnv
from neuroevo.policies import Actions
from neuroevo.protocol.evolution import Scene
from neuroevo.viewing import tiles
from neuroevo.viewing.windows import controls
from neuroevo_envs import canvas
from neuroevo_envs.canvas import pygame
from neuroevo_envs.core.errors import InputError, choose
from neuroevo_envs.core.observations import MASK

_TURN_BASED_FRAMES_PER_SECOND = 20
_IDLE_NAME = "noop"
_SMALLEST_SIDE = 400
_LINE, _PIXELS_A_LETTER = 19, 7


class HumanGame:
    """It runs in real time if it has a `pace`, in steps a second, or an action for being idle.

    Otherwise it waits for each key. `idle` names that action, in place of the game's own.
    """

    def __init__(
        self,
        task: Task,
        seed: int,
        pace: float | None = None,
        rival: Scene | None = None,
        idle: str | None = None,
    ) -> None:
        self._actions = actions = Actions(task.action_space)
        if not actions.parts:
            raise InputError(f"play needs discrete actions, and {task.id} takes {actions.space}")
        self.live, self._seed, self._rival = LiveEnv(task, seed), seed, rival
        self._refused = False
        names = score_names(self.live.task, self.live.action_names())
        self.frames_per_second: float = _TURN_BASED_FRAMES_PER_SECOND
        self.controls: controls.Keys | controls.Menu = controls.Menu(actions, names)
        if controls.fits_keys(actions.space, names):
            resting = self._idle_choice(names, idle)
            if pace or resting is not None:
                self.frames_per_second = pace or self.live.frames_per_second
            rate = self.frames_per_second
            self.controls = controls.Keys(names, actions.lowest, rate, resting, bool(pace))
        elif pace or idle:
            raise InputError(f"{task.id} has too many actions to play in real time")
        self.takes_space = self.controls.takes_space

    def press(self, key: int) -> bool:
        return self.controls.press(key)

    def release(self, key: int) -> None:
        self.controls.release(key)

    def advance(self) -> bool:
        if self.live.has_ended:
            return self._advance_rival()
        if (action := self.controls.take()) is None:
            return False
        self._refused = not self._is_legal(action)
        if not self._refused:
            self.live.play(action)
            self._advance_rival()
        return True

    def draw(self) -> pygame.Surface:
        picture = _enlarged(self.live.draw())
        if self._rival:
            theirs = _enlarged(self._rival.draw()), "the agent", getattr(self._rival, "score", None)
            both = [tiles.tile(picture, "you", self.live.score), tiles.tile(*theirs)]
            picture = tiles.grid(both, 2)
        return self._with_legend(picture)

    def status(self) -> str:
        if self.live.has_ended:
            state = f"Game over, with a score of {canvas.figure(self.live.score)}"
        else:
            state = "That move is not allowed" if self._refused else ""
        return f"Seed {self._seed}   {state or ('' if self.live.steps else 'A key starts')}"

    def _with_legend(self, picture: pygame.Surface) -> pygame.Surface:
        """It always has the same height, since a menu's words change."""
        entries = [entry.replace(" ", "\0") for entry in self.controls.legend()]
        lines = textwrap.wrap("     ".join(entries), picture.width // _PIXELS_A_LETTER)
        whole = canvas.blank(picture.width, picture.height + 3 * _LINE)
        whole.blit(picture)
        for line, text in enumerate([*lines[:2], "     ".join(lines[2:])]):
            corner = canvas.MARGIN, picture.height + (line + 0.6) * _LINE
            room = picture.width - 2 * canvas.MARGIN
            text = text.replace("\0", " ")
            canvas.write(whole, text, corner, size=18, colour=canvas.GOLD, room=room)
        return whole

    def _idle_choice(self, names: list[str], asked: str | None) -> int | None:
        lowest, game = self._actions.lowest, self.live.task.game
        numbers = [str(lowest + choice) for choice in range(len(names))]
        if asked is not None:
            return [*names, *numbers].index(choose(asked, names + numbers, "action")) % len(names)
        if game and game.idle_action is not None:
            return game.idle_action - lowest
        return names.index(_IDLE_NAME) if _IDLE_NAME in names else None

    def _is_legal(self, action: Any) -> bool:
        live, actions = self.live, self._actions
        source = live.observation if live.task.mask_source == "observation" else live.info
        if live.task.mask_source is None or source.get(MASK) is None:
            return True
        picks = np.ravel(action - getattr(actions.space, "start", 0))
        mask = np.ravel(mask_in(live.task.id, actions.space, source[MASK]))
        return bool(mask[np.cumsum([0, *actions.parts[:-1]]) + picks].all())

    def _advance_rival(self) -> bool:
        return self._rival is not None and self._rival.advance()


def _enlarged(picture: pygame.Surface) -> pygame.Surface:
    """An Atari screen, say, would leave the legend no room."""
    factor = _SMALLEST_SIDE // max(picture.size) + (max(picture.size) < _SMALLEST_SIDE)
    return pygame.transform.scale_by(picture, factor) if factor > 1 else picture
