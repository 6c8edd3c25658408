"""From a person's keys to an env's actions."""

import math
import re
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary

from neuroevo.policies import Actions
from neuroevo.viewing.windows import bindings
from neuroevo.viewing.windows.bindings import DOWN, KEYS_BY_NAME, LEFT, RIGHT, UP, KeyNames
from neuroevo_envs.canvas import pygame

_SECONDS_BEFORE_REPEATING = 0.3
_DIRECTION = re.compile("|".join(KEYS_BY_NAME))


class Controls(Protocol):
    takes_space: bool

    def press(self, key: int) -> bool:
        """Take a key, or return False if it means nothing here."""

    def release(self, key: int) -> None: ...

    def take(self) -> Any:
        """This step's action, or None to wait. Nothing moves before the first key."""

    def legend(self) -> list[str]: ...


class Keys:
    """A key for each Discrete action. Presses queue up, and each step takes one.

    A step without a press plays what is held, or else `idle`. With no `idle`, it repeats the last
    action if it `keeps_going`. Otherwise it waits, and a held key repeats only after a while.
    """

    def __init__(
        self,
        names: Sequence[str],
        lowest: int,
        rate: float,
        idle: int | None,
        keeps_going: bool,
        keys: KeyNames | None = None,
    ) -> None:
        self._names, self._lowest, self._idle = names, lowest, idle
        self._keeps_going = keeps_going and idle is None
        self._choices = bindings.named(names, keys) if keys else bindings.for_choices(names, idle)
        self.takes_space = pygame.K_SPACE in self._choices
        self._queue: deque[int] = deque()
        self._latest: int | None = None
        self._held: dict[int, int] = {}
        """The choice of each key that is down, the newest last."""
        self._delay = math.ceil(_SECONDS_BEFORE_REPEATING * rate) if idle is None else 0
        self._wait = self._delay

    def press(self, key: int) -> bool:
        if key not in self._choices:
            return False
        self._held[key] = self._choices[key]
        choice = self._together()
        if not (self._keeps_going and choice == self._latest):  # that would happen anyway
            self._queue.append(choice)
        self._latest, self._wait = choice, self._delay
        return True

    def release(self, key: int) -> None:
        self._held.pop(key, None)

    def take(self) -> Any:
        self._wait -= 1
        if self._queue:
            choice: int | None = self._queue.popleft()
        elif self._keeps_going or self._latest is None:
            choice = self._latest
        else:
            choice = self._together() if self._held and self._wait < 0 else self._idle
        return None if choice is None else choice + self._lowest

    def legend(self) -> list[str]:
        return bindings.legend(self._choices, self._names)

    def _together(self) -> int:
        """The action named after all that is held, as Atari's "upfire" is, or else the newest."""
        held = list(self._held.values())
        if len(set(held)) > 1:
            wanted = set().union(*(_directions(self._names[choice]) for choice in held))
            for choice, name in enumerate(self._names):
                if len(wanted) > 1 and _directions(name) == wanted:
                    return choice
        return held[-1]


class _Button(NamedTuple):
    name: str
    part: int
    change: float
    """What it adds to its part of the action, while it is down."""


class Pad:
    """Keys that count together, for an action of several parts. A tap counts for one step.

    A part whose keys are up is at rest: at its first choice, or in a Box as near 0 as it can be.
    Unless it `waits` for each key, that is played too.
    """

    def __init__(
        self, actions: Actions, names: Sequence[str], *, waits: bool, keys: KeyNames | None = None
    ) -> None:
        self._space, self._waits = actions.space, waits
        self._rest, self._buttons = _buttons_of(actions, names)
        self._names = [button.name for button in self._buttons]
        pairs = zip(self._buttons, self._buttons[1:], strict=False)
        is_less = [one.part == other.part and one.change < 0 for one, other in pairs]
        self._places = (
            bindings.named(self._names, keys)
            if keys
            else bindings.for_buttons(self._names, is_less)
        )
        self.takes_space = pygame.K_SPACE in self._places
        self._held: dict[int, None] = {}
        self._tapped: dict[int, None] = {}
        self._has_started = False

    def press(self, key: int) -> bool:
        if key not in self._places:
            return False
        self._held[key] = self._tapped[key] = None
        self._has_started = True
        return True

    def release(self, key: int) -> None:
        self._held.pop(key, None)

    def take(self) -> Any:
        if not (self._tapped if self._waits else self._has_started):
            return None
        action = self._rest.copy()
        for key in self._held | self._tapped:  # of one part's keys, the newest wins
            _, part, change = self._buttons[self._places[key]]
            action[part] = self._rest[part] + change
        self._tapped = {}
        if isinstance(self._space, Box):
            action = np.clip(action, self._space.low.ravel(), self._space.high.ravel())
        return action.reshape(self._space.shape or ()).astype(self._space.dtype)

    def legend(self) -> list[str]:
        return bindings.legend(self._places, self._names)


class Menu:
    """For actions that have several parts, or more choices than there are keys."""

    takes_space = False

    def __init__(self, actions: Actions, names: Sequence[str]) -> None:
        self._actions, self._names = actions, names
        self._picks, self._part = np.zeros(len(actions.parts), int), 0
        self._queue: deque[Any] = deque()

    def press(self, key: int) -> bool:
        parts, space = self._actions.parts, self._actions.space
        if key in UP + DOWN:
            self._part = (self._part + (1 if key in DOWN else -1)) % len(parts)
        elif key in LEFT + RIGHT:
            self._picks[self._part] += 1 if key in RIGHT else -1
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


def fits_keys(space: Any, names: Sequence[str]) -> bool:
    """Atari's many actions do, since its main ones are named for the arrows."""
    is_named = any(name in KEYS_BY_NAME for name in names)
    return isinstance(space, Discrete) and (len(names) <= len(bindings.DIGITS) or is_named)


def _directions(name: str) -> set[str]:
    return set(_DIRECTION.findall(name.lower()))


def _buttons_of(actions: Actions, names: Sequence[str]) -> tuple[Any, list[_Button]]:
    """The action at rest, and the buttons. `names` has one for each of the action's scores."""
    space = actions.space
    if isinstance(space, Box):
        low, high = (each.astype(float).ravel() for each in (space.low, space.high))
        rest = np.clip(0, low, high)
        # An unbounded number moves by 1.
        ends = (np.where(abs(end) < 1e30, end - rest, np.sign(end)) for end in (low, high))
        return rest, [
            _Button(f"{names[part]} {sign}", part, change)
            for part, changes in enumerate(zip(*ends, strict=True))
            for sign, change in zip("-+", changes, strict=True)
            if change
        ]
    firsts, suffix = np.cumsum([0, *actions.parts]), " = 1" * isinstance(space, MultiBinary)
    return np.zeros(len(actions.parts)) + np.ravel(getattr(space, "start", 0)), [
        _Button(names[firsts[part] + choice].removesuffix(suffix), part, choice)
        for part, choices in enumerate(actions.parts)
        for choice in range(1, choices)
    ]
