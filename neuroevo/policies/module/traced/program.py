"""One forward pass on one observation, as steps on single numbers.

Each number has an id, and is written once. A tensor is an array of ids, so reshaping, slicing and
joining leave no step behind.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.policies.module.traced.arithmetic import FUNCTIONS

Ids = NDArray[np.int64]

_MAX_STEPS = 100
"""Each takes a moment to compile."""


class UntraceableError(Exception):
    """The message completes "it cannot be compiled, since"."""


class Step(NamedTuple):
    """By its kind, the operands of a step with n results are:

    - `map`: one or two of [n]. `function` takes a number from each.
    - `fold`: [n, k]. `function` makes one number of each row, two at a time.
    - `dense`: inputs [k], weights [n, k] and biases [n]. `function` is the activation.
    - `unknown`: none. `function` says why there is no compiled form.
    """

    kind: Literal["map", "fold", "dense", "unknown"]
    function: str
    operands: tuple[Ids, ...]
    results: Ids


@dataclass(frozen=True)
class Program:
    size: int
    """How many ids there are."""
    inputs: Ids
    memory: Ids
    weights: Ids
    """The genes, then the module's other tensors, and then `constants`."""
    constants: NDArray[np.float32]
    steps: Sequence[Step]
    scores: Ids
    next_memory: Ids

    def run(self, weights: Tensor, inputs: Tensor, memory: Tensor) -> Tensor:
        """Scores and memory, [N, A + M], for N rows of each. `weights` lack the constants."""
        numbers = torch.zeros(len(inputs), self.size)
        numbers[:, self.weights] = torch.cat([weights, torch.from_numpy(self.constants)])
        numbers[:, self.inputs], numbers[:, self.memory] = inputs, memory
        for kind, name, operands, results in self.steps:
            function, given = FUNCTIONS[name].in_torch, [numbers[:, ids] for ids in operands]
            if kind == "dense":
                given = [(given[1] @ given[0][..., None])[..., 0] + given[2]]
            is_fold = kind == "fold"
            found = reduce(function, given[0].unbind(-1)) if is_fold else function(*given)
            numbers[:, results] = found
        return numbers[:, np.concat([self.scores, self.next_memory])]


def simplified(steps: Sequence[Step], outputs: Ids) -> list[Step]:
    """Only the steps that `outputs` need, with each activation inside its dense layer."""
    readers: Counter[int] = Counter()
    """By a step's place, how many others read from it."""
    firsts = np.array([step.results[0] for step in steps], np.int64)
    lasts = np.array([step.results[-1] for step in steps], np.int64)

    def note_reading(operands: Sequence[Ids]) -> None:
        for ids in operands:
            places = firsts.searchsorted(ids, "right") - 1
            places, ids = places[places >= 0], ids[places >= 0]
            readers.update(np.unique(places[ids <= lasts[places]]).tolist())

    note_reading([outputs])
    for place in reversed(range(len(steps))):
        if readers[place]:
            note_reading(steps[place].operands)

    kept: list[Step] = []
    lone_layers: dict[bytes, int] = {}
    for place, step in enumerate(steps):
        if not readers[place]:
            continue
        if step.kind == "unknown":
            raise UntraceableError(step.function)
        at = lone_layers.get(step.operands[0].tobytes())
        is_activation = step.kind == "map" and len(step.operands) == 1
        if at is not None and is_activation and FUNCTIONS[step.function].takes_lanes:
            kept[at] = kept[at]._replace(function=step.function, results=step.results)
            continue
        if step.kind == "dense" and readers[place] == 1:
            lone_layers[step.results.tobytes()] = len(kept)
        kept.append(step)
    if len(kept) > _MAX_STEPS:
        raise UntraceableError(f"it takes {len(kept):,} steps, and the limit is {_MAX_STEPS}")
    return kept
