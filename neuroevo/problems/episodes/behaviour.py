"""The descriptors of a generation: from formulas, a function, or the last observation."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import torch
from torch import Tensor

from neuroevo.engines import Episodes
from neuroevo.engines.matches import LAST
from neuroevo.problems.episodes import calling, formula
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import values_of

_MAX_OBSERVED = 128


def by_formulas(episodes: Episodes, formulas: Sequence[str]) -> Tensor:
    """[P, descriptors]"""
    means = [_mean(formula.evaluate(text, episodes), repr(text)) for text in formulas]
    return torch.stack(means, 1)


def by_function(episodes: Episodes, function: Callable[..., Any]) -> Tensor:
    """[P, descriptors]"""
    name, like = "the descriptors function", episodes["reward"]
    given = calling.called(function, name, episodes)
    if getattr(given, "shape", None) == like.shape and like.shape[1] > 1:
        raise InputError(
            f"{name} gave the shape {list(like.shape)}, which could be one descriptor for each "
            "episode or several for each genome. Return a tuple, with an item for each descriptor"
        )
    if not (parts := calling.parts_of(given, name, like, several=True)):
        raise InputError(f"{name} gave no descriptors")
    means = [_mean(part.view(len(like), -1), f"item {at}") for at, part in enumerate(parts)]
    return torch.stack(means, 1)


def last_observation(episodes: Episodes, space: gym.Space[Any]) -> Tensor:
    """Each genome's mean of `LAST`, as [P, descriptors].

    A discrete value becomes the share of the episodes that ended with each of its choices. Of a
    large observation, neighbouring values are added together.
    """
    last, values = episodes[LAST], values_of(space)
    is_digit, firsts, starts = (
        torch.tensor(each, device=last.device)
        for each in (values.is_digit, values.first_inputs, values.starts)
    )
    size = int(values.widths.sum())
    inputs = (firsts + (last.long() - starts) * is_digit).clamp(0, size - 1)
    width = min(size, _MAX_OBSERVED)
    columns, amounts = (inputs * width // size).flatten(1), last.where(~is_digit, 1).flatten(1)
    # On the CPU, which adds in a fixed order.
    sums = last.new_zeros(len(last), width).cpu().scatter_add_(1, columns.cpu(), amounts.cpu())
    return sums.nan_to_num().to(last.device) / last.shape[1]


def _mean(values: Tensor, name: str) -> Tensor:
    means = values.mean(1)
    if missing := int(means.isnan().sum()):
        raise InputError(
            f"fitness.descriptors: {name} is NaN for {missing:,} of {len(means):,} genomes, so "
            "they have no cell. To avoid 0 / 0, divide as in x / max(y, 1)"
        )
    return means
