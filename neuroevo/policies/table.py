"""A lookup table, with one gene for each possible observation: the action to play."""

import math
from collections.abc import Callable, Iterator
from itertools import accumulate
from operator import mul
from typing import Any, Literal, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from gymnasium.spaces import Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from torch import Tensor, nn

from neuroevo.policies.policy import CompiledPolicy, Floats, Policy, PolicySettings, Rate
from neuroevo.policies.spaces import Actions
from neuroevo_envs.compiled import compiled
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import leaves, packed_shape

MAX_STATES = 2**24
_EXACT_IN_FLOAT32 = 2**24
"""Genes, and the observations of compiled code, hold every whole number up to this."""


class TableSettings(PolicySettings):
    """A lookup table, with a gene for each possible observation that holds the action to play.

    It takes `Discrete`, `MultiDiscrete` or `MultiBinary` observations, or a `Tuple` of them, and
    `Discrete` or `MultiDiscrete` actions. Each may have up to 2²⁴ values. It needs the GA, with the
    `choice` or `bits` encoding.
    """

    kind: Literal["table"] = "table"


class _Digit(NamedTuple):
    """One value of an observation, which runs from `start` to `start + size - 1`."""

    start: int
    size: int


class Table(Policy, settings=TableSettings):
    """A lookup table, with a gene for each possible observation that holds the action to play.

    An observation's values are the digits of its gene's index, the first being the lowest. A gene
    is an action's index in C order, and any other number counts as 0. The action played scores 1,
    and the others 0.

    Args:
        observation_space: `Discrete`, `MultiDiscrete` or `MultiBinary`, or a `Tuple` or `Dict` of
            them, whose values arrive in one flat row.
        action_space: `Discrete` or `MultiDiscrete`.
    """

    choices: int

    def __init__(self, observation_space: gym.Space[Any], action_space: gym.Space[Any]) -> None:
        self.digits = list(_digits(observation_space))
        self._dimensions = len(packed_shape(observation_space))
        sizes = [digit.size for digit in self.digits]
        if (bits := sum(map(math.log2, sizes))) > 64 or math.prod(sizes) > MAX_STATES:
            states = f"about 2^{bits:,.0f}" if bits > 64 else f"{math.prod(sizes):,}"
            raise InputError(
                f"a table over {states} states is past the limit of {MAX_STATES:,}. "
                "Use policy.kind = 'mlp'"
            )
        *self._places, self.genes = accumulate(sizes, mul, initial=1)

        if not isinstance(action_space, Discrete | MultiDiscrete):
            raise InputError(
                f"a table needs discrete actions, not {action_space}. Use policy.kind = 'mlp'"
            )
        self.actions = Actions(action_space)
        self.choices = math.prod(self.actions.parts)
        if self.choices > _EXACT_IN_FLOAT32:
            raise InputError(
                f"a table chooses among at most {_EXACT_IN_FLOAT32:,} actions, and {action_space} "
                "has more. Use policy.kind = 'mlp'"
            )

    def bind(self, genomes: Tensor) -> Callable[[Tensor], Tensor]:
        index, score = (layer.to(genomes.device).forward for layer in self.layers())
        return lambda observations: score(genomes.gather(1, index(observations)))

    def module(self, genome: Tensor) -> nn.Module:
        index, score = self.layers()
        return nn.Sequential(index, Lookup(genome), score).to(genome.device)

    def compile(self) -> CompiledPolicy | None:
        if (index_of := self.compile_index()) is None:
            return None
        first, limit = self.actions.lowest, np.float32(self.choices).view(np.uint32)

        @compiled
        def decide(weights: Floats, observation: Floats, scratch: Floats) -> int:
            gene = weights[np.uint64(index_of(observation))]
            # Rules trust their action. As bits, NaN and all negative numbers are large too.
            return first + (int(gene) if np.float32(gene).view(np.uint32) < limit else 0)

        slots, rate = np.arange(self.genes, dtype=np.int32), self.compile_scores(decide, 0)
        return CompiledPolicy(decide, slots, self.genes, self.actions.size, rate, is_lookup=True)

    def compile_index(self) -> Callable[[Floats], int] | None:
        """From a flat observation to its gene's index, if float32 holds its values exactly."""
        if any(max(-start, start + size - 1) > _EXACT_IN_FLOAT32 for start, size in self.digits):
            return None
        places = tuple(self._places)
        lowest = sum(d.start * place for d, place in zip(self.digits, places, strict=True))

        @compiled
        def index_of(observation: Floats) -> int:
            index = -lowest
            for digit, place in enumerate(places):
                index += int(observation[digit]) * place
            return index

        return index_of

    def compile_scores(self, decide: Callable[[Floats, Floats, Floats], int], at: int) -> Rate:
        """Writes the one-hot scores of what `decide` plays, from `at` in the scratch."""
        first, size, last_part_first = (
            self.actions.lowest,
            self.actions.size,
            self.actions.parts[::-1],
        )

        @compiled
        def rate(weights: Floats, observation: Floats, scratch: Floats) -> None:
            action, end = decide(weights, observation, scratch) - first, at + size
            for part in last_part_first:
                for choice in range(part):
                    scratch[end - part + choice] = choice == action % part
                action, end = action // part, end - part

        return rate

    def layers(self) -> tuple["StateIndex", "OneHotActions"]:
        starts = [digit.start for digit in self.digits]
        return StateIndex(starts, self._places, self._dimensions), OneHotActions(self.actions.parts)


class StateIndex(nn.Module):
    """Observations [..., *shape], where the shape has `dimensions` axes, as indices [...]."""

    def __init__(self, starts: list[int], places: list[int], dimensions: int) -> None:
        super().__init__()
        self.starts, self.places = nn.Buffer(torch.tensor(starts)), nn.Buffer(torch.tensor(places))
        self.dimensions = dimensions

    def forward(self, observations: Tensor) -> Tensor:
        values = (
            observations.flatten(-self.dimensions) if self.dimensions else observations[..., None]
        )
        return ((values.long() - self.starts) * self.places).sum(-1)


class Lookup(nn.Module):
    """Indices [N] as the genes at them."""

    def __init__(self, genome: Tensor) -> None:
        super().__init__()
        self.table = nn.Buffer(genome.clone())

    def forward(self, indices: Tensor) -> Tensor:
        return self.table.index_select(0, indices)


class OneHotActions(nn.Module):
    """Genes [...] as scores [..., sum(parts)], with a 1 for each part of the action."""

    def __init__(self, parts: tuple[int, ...]) -> None:
        super().__init__()
        self.choices = math.prod(parts)
        sizes = torch.tensor(parts)
        self.sizes = nn.Buffer(sizes.repeat_interleave(sizes))
        self.places = nn.Buffer((self.choices // sizes.cumprod(0)).repeat_interleave(sizes))
        self.values = nn.Buffer(torch.cat([torch.arange(size) for size in parts]))

    def forward(self, genes: Tensor) -> Tensor:
        actions = genes.where((genes >= 0) & (genes < self.choices), 0).long()[..., None]
        return (actions // self.places % self.sizes == self.values).float()


def _digits(space: gym.Space[Any]) -> Iterator[_Digit]:
    if isinstance(space, Tuple | Dict):
        for part in leaves(space):
            yield from _digits(part)
    elif isinstance(space, Discrete):
        yield _Digit(int(space.start), int(space.n))
    elif isinstance(space, MultiDiscrete):
        yield from map(_Digit, space.start.ravel().tolist(), space.nvec.ravel().tolist())
    elif isinstance(space, MultiBinary):
        yield from [_Digit(0, 2)] * math.prod(space.shape)
    else:
        raise InputError(
            "a table needs a discrete observation (Discrete, MultiDiscrete, MultiBinary or a "
            f"Tuple or Dict of them), not a {type(space).__name__}. Use policy.kind = 'mlp'"
        )
