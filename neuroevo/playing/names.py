"""Names for what a policy sees and for what it scores: a game's own, or else after its spaces."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import gymnasium as gym

from neuroevo.policies import Actions
from neuroevo_envs.core.observations import parts_of, values_of
from neuroevo_envs.game import Game


class Spaces(Protocol):
    """What is needed of a `Task`."""

    @property
    def observation_space(self) -> gym.Space[Any]: ...
    @property
    def action_space(self) -> gym.Space[Any]: ...
    @property
    def compiled(self) -> Game | None: ...


def score_names(task: Spaces, given: Sequence[str] = ()) -> list[str]:
    """A name for each score that a policy gives. `given` are those of a running env."""
    game = task.compiled
    return names_of_scores(Actions(task.action_space), given or (game.action_names if game else ()))


def names_of_scores(actions: Actions, given: Sequence[str]) -> list[str]:
    """`given` may name the scores, or the parts of an action."""
    if len(given) == actions.size:
        return list(given)
    if not actions.parts or isinstance(actions.space, gym.spaces.Discrete):
        return [f"action {actions.lowest + index}" for index in range(actions.size)]
    parts = given if len(given) == len(actions.parts) else None
    return [
        f"{parts[part] if parts else f'action {part}'} = {choice}"
        for part, choices in enumerate(actions.parts)
        for choice in range(choices)
    ]


def input_names(task: Spaces, count: int) -> list[str]:
    game, space = task.compiled, task.observation_space
    given = list(game.observation_names()) if game else []
    if len(given) == count:
        return given
    values = values_of(space)
    if values.widths.sum() != count:
        return [f"input {index}" for index in range(count)]
    plain = [name for leaf in named_leaves(space) for name in value_names(*leaf)]
    names = given if len(given) == len(plain) else plain
    return [
        f"{name} = {start + choice}" if is_digit else name
        for name, is_digit, _, start, width in zip(names, *values, strict=True)
        for choice in range(width)
    ]


def named_leaves(space: gym.Space[Any], path: str = "") -> Iterator[tuple[str, gym.Space[Any]]]:
    """The simple spaces that make up an observation, in order, each with a name."""
    if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
        for key, part in parts_of(space):
            yield from named_leaves(
                part, key if isinstance(key, str) else f"{path or 'part'} {key}"
            )
    else:
        yield path or "input", space


def value_names(name: str, leaf: gym.Space[Any]) -> list[str]:
    count = math.prod(leaf.shape or ())
    return [f"{name} {index}" if count > 1 else name for index in range(count)]
