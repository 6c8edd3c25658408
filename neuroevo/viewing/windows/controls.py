"""From a person's keys to an env's discrete actions."""

import math
import re
from collections import deque
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from neuroevo.policies import Actions
from neuroevo_envs.canvas import pygame

_UP, _RIGHT = (pygame.K_UP, pygame.K_w), (pygame.K_RIGHT, pygame.K_d)
_DOWN, _LEFT = (pygame.K_DOWN, pygame.K_s), (pygame.K_LEFT, pygame.K_a)
_SPACE = (pygame.K_SPACE,)
_KEYS_BY_NAME = {"up": _UP, "right": _RIGHT, "down": _DOWN, "left": _LEFT}
_KEYS_BY_NAME |= {"north": _UP, "east": _RIGHT, "south": _DOWN, "west": _LEFT}
_KEYS_BY_NAME |= dict.fromkeys(("flap", "jump", "fire", "shoot"), _SPACE)  # type: ignore[arg-type]
_KEYS_BY_PLACE = {2: (_LEFT, _RIGHT), 3: (_LEFT, _DOWN, _RIGHT)}
"""For actions that have no names. Most such envs list theirs from left to right."""
_DIGITS = range(pygame.K_0, pygame.K_9 + 1)
_SECONDS_BEFORE_REPEATING = 0.3


class Keys:
    """A key for each action: an arrow where its name suggests one, and its digit in any case.

    Presses queue up, and each step takes one. With `keeps_going`, a step without one repeats the
    last action, and otherwise it plays `idle`, if there is one.
    """

    def __init__(
        self, names: Sequence[str], lowest: int, rate: float, idle: int | None, keeps_going: bool
    ) -> None:
        self._names, self._lowest, self._idle = names, lowest, idle
        self._keeps_going = keeps_going and idle is None
        self._choices = _bindings(names, idle)
        self.takes_space = pygame.K_SPACE in self._choices
        self._queue: deque[int] = deque()
        self._latest: int | None = None
        self._held: int | None = None
        self._delay = self._wait = math.ceil(_SECONDS_BEFORE_REPEATING * rate)

    def press(self, key: int) -> bool:
        if (choice := self._choices.get(key)) is None:
            return False
        if not (self._keeps_going and choice == self._latest):  # that would happen anyway
            self._queue.append(choice)
        self._latest, self._held, self._wait = choice, key, self._delay
        return True

    def release(self, key: int) -> None:
        self._held = None if key == self._held else self._held

    def take(self) -> Any:
        """This step's action, or None to wait. Nothing moves before the first key."""
        self._wait -= 1
        if self._queue:
            choice: int | None = self._queue.popleft()
        elif self._keeps_going or self._latest is None or (self._held and self._wait < 0):
            choice = self._latest
        else:
            choice = self._idle
        return None if choice is None else choice + self._lowest

    def legend(self) -> list[str]:
        """Each action that has a key, with its first."""
        first = {choice: key for key, choice in reversed(self._choices.items())}
        return [f"{_label(first[choice])}: {self._names[choice]}" for choice in sorted(first)]


class Menu:
    """For actions that have several parts, or more choices than there are keys."""

    takes_space = False

    def __init__(self, actions: Actions, names: Sequence[str]) -> None:
        self._actions, self._names = actions, names
        self._picks, self._part = np.zeros(len(actions.parts), int), 0
        self._queue: deque[Any] = deque()

    def press(self, key: int) -> bool:
        parts, space = self._actions.parts, self._actions.space
        if key in _UP + _DOWN:
            self._part = (self._part + (1 if key in _DOWN else -1)) % len(parts)
        elif key in _LEFT + _RIGHT:
            self._picks[self._part] += 1 if key in _RIGHT else -1
            self._picks %= parts
        elif key in (pygame.K_RETURN, pygame.K_KP_ENTER):
            action = self._picks.reshape(self._actions.shape) + getattr(space, "start", 0)
            self._queue.append(np.asarray(action, space.dtype))
        else:
            return False
        return True

    def release(self, key: int) -> None:
        pass

    def take(self) -> Any:
        return self._queue.popleft() if self._queue else None

    def legend(self) -> list[str]:
        places = np.cumsum([0, *self._actions.parts[:-1]]) + self._picks
        picked = [self._names[place] for place in places]
        picked[self._part] = f"< {picked[self._part]} >"
        help = ["Left, Right: choose", *["Up, Down: another part"] * (len(picked) > 1)]
        return [*picked, *help, "Enter: play it"]


def fits_keys(space: gym.Space[Any], names: Sequence[str]) -> bool:
    """Atari's many actions do, since its main ones are named for the arrows."""
    is_named = any(name in _KEYS_BY_NAME for name in names)
    return isinstance(space, gym.spaces.Discrete) and (len(names) <= len(_DIGITS) or is_named)


def _bindings(names: Sequence[str], idle: int | None) -> dict[int, int]:
    """The choice that each key makes."""
    keys: list[tuple[int, ...]] = [_keys_for(name) for name in names]
    others = [choice for choice in range(len(names)) if choice != idle]
    if len(others) == 1:
        keys[others[0]] += _SPACE + _UP
    elif not any(keys):
        keys = list(_KEYS_BY_PLACE.get(len(names), keys))
    # A name that is only a direction gets its arrow before one such as "turn left" does.
    order = sorted(range(len(names)), key=lambda choice: names[choice].lower() not in _KEYS_BY_NAME)
    bound: dict[int, int] = {}
    for choice in order:
        bound |= {key: choice for key in keys[choice] if key not in bound}
    return bound | dict(zip(_DIGITS, range(len(names)), strict=False))


def _keys_for(name: str) -> tuple[int, ...]:
    words = re.findall("[a-z]+", name.lower())
    return next((_KEYS_BY_NAME[word] for word in words if word in _KEYS_BY_NAME), ())


def _label(key: int) -> str:
    return pygame.key.name(key).capitalize()
