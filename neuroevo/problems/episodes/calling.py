"""Calling the user's own function on the results of a generation's episodes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from neuroevo.engines import Episodes
from neuroevo.engines.matches import LAST
from neuroevo.problems.episodes import formula
from neuroevo_envs.core.errors import InputError, blaming, suggest


class WantedError(InputError):
    """A function asked for a result that the episodes must be played again to give."""

    def __init__(self, key: str) -> None:
        super().__init__(f"a function asks for the result {key!r}, which cannot be measured here")
        self.key = key


def called(function: Callable[..., Any], name: str, episodes: Episodes) -> Any:
    """The function gets copies."""
    results = _Results({key: values.clone() for key, values in episodes.items()})
    results.asker = name
    with blaming(name):
        return function(results)


def parts_of(given: Any, name: str, like: Tensor, *, several: bool) -> list[Tensor]:
    """What a function returned, as tensors [P, E], [P, 1] or [P], where `like` is [P, E].

    It may return tensors, arrays or lists. `several` values are a tuple, or lie along a last axis.
    """
    try:
        is_listed = several and isinstance(given, list | tuple) and hasattr(given[0], "shape")
        parts = [_as_tensor(each, like) for each in (given if is_listed else [given])]
    except (TypeError, ValueError, RuntimeError, IndexError):
        raise InputError(f"{name} should return numbers, not {given!r:.100}") from None
    if several and not is_listed and parts[0].dim() > 1:
        parts = list(parts[0].unbind(-1))
    for part in parts:
        if part.shape not in (like.shape, like.shape[:1], (len(like), 1)):
            shapes = f"{list(like.shape)} for each episode, or [{len(like)}] for each genome"
            raise InputError(f"{name} should give the shape {shapes}, not {list(part.shape)}")
    return parts


class _Results(dict[str, Tensor]):
    asker = ""

    def __missing__(self, name: str) -> Tensor:
        if (own := str(name).removeprefix("info.")) in self:  # a compiled game's are its info
            return self[own]
        if name == LAST:
            raise WantedError(name)
        if not str(name).endswith((")", "]")):
            raise InputError(f"{self.asker} asks for the result {name!r}. {suggest(name, self)}")
        try:
            return formula.evaluate(name, self).clone()
        except formula.UnmeasuredError:
            raise WantedError(name) from None


def _as_tensor(values: Any, like: Tensor) -> Tensor:
    if isinstance(values, np.ndarray):
        values = values.copy()  # torch cannot take a reversed or read-only view
    return torch.as_tensor(values, dtype=like.dtype, device=like.device).detach().clone()
