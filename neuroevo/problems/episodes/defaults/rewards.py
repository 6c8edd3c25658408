"""What a short, seeded probe shows of an env's rewards."""

from typing import NamedTuple

import numpy as np

from neuroevo.engines import Task
from neuroevo.engines.probe.traits import steps_of

_STEPS_AT_REST, _RANDOM_STEPS = 20, 100
_SPREADS = (0.2, 1)
"""Of random actions. Strong ones may cost more than they bring."""
_DENSE_FROM = 0.75
_UPSIDE = 1.02
_STEPS_TO_SEE_ENDS, _BRIEF_UP_TO = 40, 4


class Rewards(NamedTuple):
    is_dense: bool
    """Whether nearly every step's reward tells something of the state, whatever the action."""
    for_living: float
    """What a step pays for doing nothing, where doing something can pay more."""
    is_brief: bool
    """Whether random play ends within a few steps, as in a game of cards or dice."""


def of(task: Task) -> Rewards:
    def rewards(steps: int, spread: float) -> list[float]:
        return [step.reward for step in steps_of(task.recipe, steps, spread)]

    ends = sum(step.has_ended for step in steps_of(task.recipe, _STEPS_TO_SEE_ENDS, 1))
    is_brief = ends * _BRIEF_UP_TO >= _STEPS_TO_SEE_ENDS
    at_rest = rewards(_STEPS_AT_REST, spread=0)
    is_dense = bool(np.mean(np.diff(at_rest) != 0) >= _DENSE_FROM)
    if is_brief or not is_dense or (usual := float(np.median(at_rest))) <= 0:
        return Rewards(is_dense, 0, is_brief)
    most = max(max(rewards(_RANDOM_STEPS, spread)) for spread in _SPREADS)
    return Rewards(is_dense, usual * (most > _UPSIDE * usual), is_brief)
