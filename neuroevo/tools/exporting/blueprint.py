"""All that exported code must do to act as an agent does, in no particular language.

Formulas are text that reads the same in Python, JavaScript and C.
"""

import math
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from neuroevo.engines.naming import wrapper_names
from neuroevo.networks.activations import ACTIVATIONS
from neuroevo.playing.actor import Actor
from neuroevo.playing.names import input_names
from neuroevo.policies import Actions, Inputs
from neuroevo.policies.dice import dice_for
from neuroevo.policies.inputs import MAX_DEVIATIONS
from neuroevo.tools.exporting import legend
from neuroevo.tools.exporting.networks import Network, Nodes, describer_for
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import MASK, packed_shape, span_of

_LARGEST = float(np.finfo(np.float32).max)
_MATHS = ("exp", "expm1", "log1p", "tanh")
_SOFTPLUS = "max(x, 0.0) + log1p(exp(-abs(x)))"


class Choice(NamedTuple):
    """A part of a discrete action. It plays `start` plus the place of one of its scores."""

    name: str
    first_score: int
    choices: int
    start: int


class Amount(NamedTuple):
    """A number of a Box action: its formula, kept from `low` to `high`."""

    name: str
    formula: str
    low: float
    high: float

    @property
    def inner_bounds(self) -> NDArray[np.float32]:
        """The nearest to `low` and `high` that a float32 can come without passing them."""
        bounds = np.clip([self.low, self.high], -_LARGEST, _LARGEST)
        rounded = bounds.astype(np.float32)
        is_outside = (rounded - bounds) * [-1, 1] > 0
        return np.where(is_outside, np.nextafter(rounded, rounded[::-1]), rounded)


@dataclass(frozen=True)
class Encoding:
    """From an observation's values to a network's inputs."""

    size: int
    starts: NDArray[np.int64] | None
    widths: NDArray[np.int64] | None
    """For each value, how many one-hot inputs it has, or 0 if it is an input itself."""
    mean: NDArray[np.float32] | None
    deviation: NDArray[np.float32] | None

    limit = MAX_DEVIATIONS

    @classmethod
    def of(cls, inputs: Inputs | None) -> "Encoding | None":
        """None where the values are the inputs."""
        if inputs is None or not (inputs.has_one_hot or inputs.statistics):
            return None
        values, statistics = inputs.values, inputs.statistics
        digits = (values.starts, values.widths * values.is_digit)
        scales = [each.numpy() for each in statistics] if statistics else [None, None]
        return cls(inputs.size, *(digits if inputs.has_one_hot else (None, None)), *scales)


@dataclass(frozen=True)
class Blueprint:
    actor: Actor
    networks: list[Network]
    """A mixed strategy has several, and each game draws one."""
    encoding: Encoding | None

    @classmethod
    def of(cls, actor: Actor) -> "Blueprint":
        policy, genomes = actor.policy, actor.mixture.genomes
        describe = describer_for(policy)
        if not genomes.isfinite().all():
            raise InputError("some of the agent's genes are not finite numbers")
        count = policy.inputs.size if policy.inputs else getattr(policy, "features", 0)
        labels = input_names(actor.task, count)
        networks = [describe(policy, genome, labels) for genome in genomes]
        return cls(actor, networks, Encoding.of(policy.inputs))

    @property
    def summary(self) -> str:
        if self.shares:
            return f"It is a mixed strategy: each game draws one of {len(self.shares)} champions."
        return f"It is {self.networks[0]}{', which rates each action' * bool(self.row_size)}."

    @property
    def checksum(self) -> str:
        """For C's include guard, so that a second agent in a file is an error and not skipped."""
        return f"{crc32(self.actor.mixture.genomes.numpy().tobytes()):08X}"

    @property
    def actions(self) -> Actions:
        return self.actor.policy.actions

    @property
    def observation_size(self) -> int:
        return math.prod(packed_shape(self.actor.task.observation_space))

    @property
    def row_size(self) -> int | None:
        """For a network that rates each action from a row of its own."""
        return getattr(self.actor.policy, "features", None)

    @property
    def memory_size(self) -> int:
        return max(network.memory_size for network in self.networks)

    @property
    def shares(self) -> list[float]:
        """For a mixed strategy, the chance of each network."""
        return self.actor.mixture.shares.tolist() if len(self.networks) > 1 else []

    @property
    def tags(self) -> list[str]:
        """What ends the names that belong to each network."""
        return [f"_champion_{n + 1}" for n in range(len(self.shares))] or [""]

    @property
    def is_random(self) -> bool:
        return self.actions.draws or bool(self.shares)

    @property
    def seed_mask(self) -> int:
        """A seed, XOR this, is the first state of its random stream."""
        return int(dice_for(0)[0])

    @property
    def needs_mask(self) -> bool:
        return self.actor.task.mask_source == "info"

    @property
    def mask_at(self) -> int | None:
        """Where the mask starts in the observation, if it is there."""
        task = self.actor.task
        is_there = task.mask_source == "observation"
        return span_of(task.observation_space, MASK).start if is_there else None

    @property
    def choices(self) -> list[Choice]:
        parts, starts = self.actions.parts, legend.starts_of(self.actions.space).tolist()
        names = legend.part_names(self.actor)
        return list(map(Choice, names, accumulate(parts, initial=0), parts, starts))

    @property
    def amounts(self) -> list[Amount]:
        box = self.actions.space
        if not isinstance(box, Box):
            return []
        names, ends = legend.part_names(self.actor), (box.low.ravel(), box.high.ravel())
        lows, highs = (np.nan_to_num(each).astype(float).tolist() for each in ends)
        return list(map(Amount, names, self.actions.formulas(), lows, highs))

    @property
    def is_whole(self) -> bool:
        """Whether its actions are whole numbers."""
        return not np.issubdtype(self.actions.space.dtype, np.floating)

    @property
    def functions(self) -> dict[str, str]:
        """The formula in `x` of each function that is used, and that no language has."""
        used = {name for network in self.networks for name in network.activations} - {"tanh"}
        functions = {name: ACTIVATIONS[name].formula for name in sorted(used)}
        is_open = any("softplus" in each.formula for each in self.amounts)
        return functions | ({"softplus": _SOFTPLUS} if is_open else {})

    @property
    def maths(self) -> list[str]:
        """The functions of a maths library that are used."""
        formulas = [*self.functions.values(), *(each.formula for each in self.amounts)]
        formulas += [f"{name}(x)" for network in self.networks for name in network.activations]
        used = " ".join(formulas) + " exp(x)" * self.actions.draws
        return [name for name in _MATHS if f"{name}(" in used]

    @property
    def clips(self) -> bool:
        """Whether any number is kept within bounds."""
        is_scaled = self.encoding is not None and self.encoding.mean is not None
        is_graph = isinstance(self.networks[0], Nodes)
        return bool(self.amounts or is_scaled or (is_graph and self.memory_size))

    @property
    def legend(self) -> dict[str, Any]:
        """What the header names."""
        task, game = self.actor.task, self.actor.task.compiled
        standard = game.standard() if game else None
        return {
            "observation": list(legend.observation_rows(task)),
            "action": list(legend.action_rows(self.actor)),
            "wrappers": wrapper_names(task.wrappers),
            "view": [f"{k} = {v!r}" for k, v in game or () if getattr(standard, k) != v],
        }
