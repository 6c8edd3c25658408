"""What the header of exported code says of each input and each action."""

import math
import re
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from neuroevo.playing.actor import Actor
from neuroevo.playing.names import Spaces, named_leaves, value_names
from neuroevo_envs.core.observations import packed_shape, values_of

Row = tuple[str, str]
"""A place or a value, and what it means."""

_MAX_LISTED = 32
_SPECIAL_PAIRS = re.compile(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=<)(?=[/!])|(?<=\?)(?=\?)")


def commented(text: str) -> str:
    """Text that stays within one line of any comment, even in a page's `<script>`.

    A backslash parts each pair that means something there, such as `*/`, `</` or C's `??`.
    """
    printable = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    return _SPECIAL_PAIRS.sub(r"\\", printable)


def observation_rows(task: Spaces) -> Iterator[Row]:
    space = task.observation_space
    given = list(task.compiled.observation_names()) if task.compiled else []
    values = values_of(space)
    count, shape = len(values.widths), packed_shape(space)

    def row(place: int, name: str) -> Row:
        start, width = values.starts[place], values.widths[place]
        return str(place), name + f", {_whole(start, width)}" * bool(values.is_digit[place])

    if len(given) == count:
        yield from map(row, range(count), given)
    elif shape[-1:] == (len(given),):
        yield "", f"{count // len(given):,} rows, one after another. Each holds:"
        yield from ((str(place), name) for place, name in enumerate(given))
    else:
        first = 0
        for name, leaf in named_leaves(space):
            size = math.prod(leaf.shape or ())
            if size > _MAX_LISTED or len(leaf.shape or ()) > 1:
                order = ", with the last axis changing fastest" * (len(leaf.shape or ()) > 1)
                yield f"{first}-{first + size - 1}", f"{name}, of shape {leaf.shape}{order}"
            else:
                yield from map(row, range(first, first + size), value_names(name, leaf))
            first += size


def part_names(actor: Actor) -> list[str]:
    """A name for each number of an action."""
    given, space = actor.action_names, actor.task.action_space
    is_of_parts = len(given) == math.prod(space.shape or ()) and space.shape != ()
    return list(given) if is_of_parts else value_names("action", space)


def action_rows(actor: Actor) -> Iterator[Row]:
    given, space, actions = actor.action_names, actor.task.action_space, actor.policy.actions
    choices = iter(given if len(given) == actions.size else ())
    for place, name in enumerate(part_names(actor)):
        if isinstance(space, gym.spaces.Box):
            low, high = space.low.flat[place], space.high.flat[place]
            yield str(place), f"{name}, from {low:g} to {high:g}"
            continue
        start, count = int(starts_of(space)[place]), actions.parts[place]
        named = list(zip(map(str, range(start, start + count)), choices, strict=False))
        if isinstance(space, gym.spaces.Discrete):
            yield from named or [("", _whole(start, count))]
        else:
            meanings = ", ".join(map(" = ".join, named)) or _whole(start, count)
            yield str(place), f"{name}: {meanings}"


def starts_of(space: gym.Space[Any]) -> Any:
    """The first choice of each part of a discrete action."""
    return np.broadcast_to(getattr(space, "start", 0), space.shape or ()).ravel()


def _whole(start: int, count: int) -> str:
    if count == 2:
        return f"{start} or {start + 1}"
    return f"a whole number from {start} to {start + count - 1}"
