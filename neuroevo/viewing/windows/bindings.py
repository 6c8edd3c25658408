"""Which keys stand for which actions."""

import re
from collections.abc import Mapping, Sequence

from neuroevo_envs.canvas import pygame
from neuroevo_envs.core.errors import InputError, choose

KeyNames = Mapping[str, Sequence[str]]
"""As `Game.action_keys` gives them."""
Bindings = dict[int, int]
"""From a key to its action's place among some names."""

UP, RIGHT = (pygame.K_UP, pygame.K_w), (pygame.K_RIGHT, pygame.K_d)
DOWN, LEFT = (pygame.K_DOWN, pygame.K_s), (pygame.K_LEFT, pygame.K_a)
DIGITS = range(pygame.K_0, pygame.K_9 + 1)
_SPACE = (pygame.K_SPACE,)
KEYS_BY_NAME: dict[str, tuple[int, ...]] = {"up": UP, "right": RIGHT, "down": DOWN, "left": LEFT}
KEYS_BY_NAME |= {"north": UP, "east": RIGHT, "south": DOWN, "west": LEFT}
KEYS_BY_NAME |= dict.fromkeys(("flap", "jump", "fire", "shoot"), _SPACE)
_KEYS_BY_PLACE = {2: (LEFT, RIGHT), 3: (LEFT, DOWN, RIGHT)}
"""For actions that have no names. Most such envs list theirs from left to right."""
_SPARE = ("left", "right", "down", "up", *"adswjlkifhgtzxcv1234567890")
"""In pairs, for less and more. None is one of the window's own keys."""
_CODES = {
    pygame.key.name(code): code
    for constant, code in vars(pygame).items()
    if constant.startswith("K_") and code not in (pygame.K_UNKNOWN, pygame.K_ESCAPE, pygame.K_q)
}


def named(names: Sequence[str], keys: KeyNames) -> Bindings:
    """Those that a game asks for."""
    return {
        _CODES[choose(key, _CODES, "key")]: list(names).index(choose(name, names, "action"))
        for name, own in keys.items()
        for key in ([own] if isinstance(own, str) else own)
    }


def for_choices(names: Sequence[str], idle: int | None) -> Bindings:
    """An arrow where a name suggests one, and a digit in any case."""
    keys = [_suggested(name) for name in names]
    others = [choice for choice in range(len(names)) if choice != idle]
    if len(others) == 1:
        keys[others[0]] += _SPACE + UP
    elif not any(keys):
        keys = list(_KEYS_BY_PLACE.get(len(names), keys))
    return _first_come(names, keys) | dict(zip(DIGITS, range(len(names)), strict=False))


def for_buttons(names: Sequence[str], is_less: Sequence[bool]) -> Bindings:
    """A key for each. One that `is_less` gets a pair of keys with the next, such as two arrows."""
    bound = _first_come(names, [_suggested(name) * (name[-1] not in "+-") for name in names])
    spare = [_CODES[key] for key in _SPARE]
    pairs = list(zip(spare[::2], spare[1::2], strict=True))
    pairs = [pair for pair in pairs if bound.keys().isdisjoint(pair)]
    if len(names) - 2 * sum(is_less) > len(set(bound.values())):
        pairs = [
            pair for pair in pairs if pygame.K_UP not in pair
        ]  # for pedals, which have no pair
    for place, pair in zip((p for p, less in enumerate(is_less) if less), pairs, strict=False):
        bound |= dict(zip(pair, (place, place + 1), strict=True))
    singles = [pygame.K_UP, pygame.K_DOWN, pygame.K_SPACE, *spare]
    for place in range(len(names)):
        if place not in bound.values():
            if (key := next((each for each in singles if each not in bound), None)) is None:
                raise InputError(f"its actions would need {len(names)} keys, which is too many")
            bound[key] = place
    return bound


def legend(bindings: Bindings, names: Sequence[str]) -> list[str]:
    """Each action that has a key, with its first."""
    first = {place: key for key, place in reversed(bindings.items())}
    return [f"{pygame.key.name(first[at]).capitalize()}: {names[at]}" for at in sorted(first)]


def _first_come(names: Sequence[str], keys: Sequence[tuple[int, ...]]) -> Bindings:
    """A name that is only a direction gets its arrow before one such as "turn left" does."""
    bound: Bindings = {}
    for place in sorted(range(len(names)), key=lambda at: names[at].lower() not in KEYS_BY_NAME):
        bound |= {key: place for key in keys[place] if key not in bound}
    return bound


def _suggested(name: str) -> tuple[int, ...]:
    words = re.findall("[a-z]+", name.lower())
    return next((KEYS_BY_NAME[word] for word in words if word in KEYS_BY_NAME), ())
