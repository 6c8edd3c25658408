"""How a person plays an env: with which controls, and whether it waits for them."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
from gymnasium.spaces import Box, Discrete, MultiBinary

from neuroevo.playing.names import names_of_scores
from neuroevo.policies import Actions
from neuroevo.viewing.windows.controls import Controls, Keys, Menu, Pad, fits_keys
from neuroevo_envs import canvas
from neuroevo_envs.canvas import pygame
from neuroevo_envs.core.errors import InputError, choose
from neuroevo_envs.game import Game

_LOOKS_PER_SECOND = 20
"""How often a game that waits looks for a key."""
_IDLE_NAME = "noop"
_SMALLEST_SIDE = 400
_LINE, _PIXELS_A_LETTER = 19, 7


class Timing(NamedTuple):
    """What the person asks for."""

    pace: float | None = None
    """Steps a second."""
    idle: str | None = None
    """The action to play while no key is down, by name or number."""


class Steering:
    """It runs in real time if it has a pace, an action for being idle, or buttons to let go of.

    Otherwise it waits for each key. `rate` is the env's own steps a second.
    """

    def __init__(
        self,
        space: gym.Space[Any],
        given_names: Sequence[str],
        rate: float,
        timing: Timing,
        game: Game | None = None,
        seat: int = 0,
    ) -> None:
        self._actions = actions = Actions(space)
        names, (pace, idle) = names_of_scores(actions, given_names), timing
        keys = game.action_keys(seat) if game else {}
        if idle and not isinstance(space, Discrete):
            raise InputError(f"--idle is for Discrete actions, and these are {space}")
        self.controls: Controls = Menu(actions, names)
        self.waits = True
        if isinstance(space, Discrete) and (keys or fits_keys(space, names)):
            resting = self._idle_choice(names, idle, game)
            self.waits = not pace and resting is None
            self.controls = Keys(
                names, actions.lowest, _LOOKS_PER_SECOND, resting, bool(pace), keys
            )
        elif isinstance(space, Discrete) and (pace or idle):
            raise InputError(f"{len(names)} actions are too many to play in real time")
        elif keys or pace or isinstance(space, Box | MultiBinary):
            self.waits = not pace and bool(game and game.takes_turns)
            self.controls = Pad(actions, names, waits=self.waits, keys=keys)
        self.frames_per_second = _LOOKS_PER_SECOND if self.waits else pace or rate

    def with_legend(self, picture: pygame.Surface) -> pygame.Surface:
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

    def _idle_choice(self, names: list[str], asked: str | None, game: Game | None) -> int | None:
        lowest = self._actions.lowest
        numbers = [str(lowest + choice) for choice in range(len(names))]
        if asked is not None:
            return [*names, *numbers].index(choose(asked, names + numbers, "action")) % len(names)
        if game and game.idle_action is not None:
            return game.idle_action - lowest
        return names.index(_IDLE_NAME) if _IDLE_NAME in names else None


def zoom_of(picture: pygame.Surface) -> int:
    """An Atari screen, say, would leave the legend no room."""
    return max(_SMALLEST_SIDE // max(picture.size) + (max(picture.size) < _SMALLEST_SIDE), 1)


def enlarged(picture: pygame.Surface) -> pygame.Surface:
    zoom = zoom_of(picture)
    return pygame.transform.scale_by(picture, zoom) if zoom > 1 else picture
