"""What a short, seeded probe shows of an env's rewards."""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box

from neuroevo.engines import Task
from neuroevo.engines.probe.traits import SEED, playing, steps_of
from neuroevo.engines.stepped.foreign_drivers import numbers_in

_STEPS_AT_REST, _RANDOM_STEPS = 20, 100
_SPREADS = (0.2, 1)
"""Of random actions. Strong ones may cost more than they bring."""
_DENSE_FROM = 0.75
_UPSIDE = 1.02
_FORWARD_SPEEDS = ("info.x_velocity", "info.reward_forward", "info.forward_reward")
"""What Gymnasium's robots, and those made after them, call it."""
_FOLLOWS_FROM = 0.5
_STEPS_TO_SEE_ENDS, _BRIEF_UP_TO = 40, 4
_STEPS_TO_SEE_A_FALL = 200
_LARGEST_OTHER_REWARD, _LARGEST_COST_OF_LIVING = 0.02, 0.0005
"""For a step, as shares of a penalty for falling."""


class Rewards(NamedTuple):
    is_dense: bool
    """Whether nearly every step's reward tells something of the state, whatever the action."""
    for_living: float
    """What a robot whose task is to travel gets for a step of standing still. Otherwise 0."""
    is_brief: bool
    """Whether random play ends within a few steps, as in a game of cards or dice."""
    for_falling: float = 0
    """The size of a penalty that ends an episode and dwarfs all other rewards. Otherwise 0."""


def of(tasks: Sequence[Task]) -> Rewards:
    """Those of the first env. One formula serves them all, so it must suit each of the others."""
    first = _of(tasks[0])
    each = [first, *(_of(task) for task in tasks[1:] if first.for_living or first.for_falling)]
    penalties = [one.for_falling for one in each]
    return first._replace(
        for_living=min(one.for_living for one in each), for_falling=max(penalties) * all(penalties)
    )


def _of(task: Task) -> Rewards:
    def rewards(steps: int, spread: float) -> list[float]:
        return [step.reward for step in steps_of(task.recipe, steps, spread)]

    ends = sum(step.has_ended for step in steps_of(task.recipe, _STEPS_TO_SEE_ENDS, 1))
    is_brief = ends * _BRIEF_UP_TO >= _STEPS_TO_SEE_ENDS
    at_rest = rewards(_STEPS_AT_REST, spread=0)
    is_dense = bool(np.mean(np.diff(at_rest) != 0) >= _DENSE_FROM)
    if is_brief or not is_dense:
        return Rewards(is_dense, 0, is_brief)
    if (usual := float(np.median(at_rest))) > np.std(at_rest):
        most = max(max(rewards(_RANDOM_STEPS, spread)) for spread in _SPREADS)
        if most > _UPSIDE * usual and _pays_for_travel(task):
            return Rewards(is_dense, usual, is_brief)
    return Rewards(is_dense, 0, is_brief, _penalty_for_falling(task))


def _penalty_for_falling(task: Task) -> float:
    """0 if living has a cost, since only the penalty then keeps an agent from giving up."""
    if task.compiled or not isinstance(task.action_space, Box):
        return 0
    steps = steps_of(task.recipe, _STEPS_TO_SEE_A_FALL, spread=0)
    ends = np.array([step.reward for step in steps if step.has_ended])
    others = np.array([step.reward for step in steps if not step.has_ended])
    if not (len(ends) and len(others)):
        return 0
    penalty = -float(ends.max())
    dwarfs_others = np.abs(others).max() < _LARGEST_OTHER_REWARD * penalty
    is_living_free = others.max() > 0 and others.mean() > -_LARGEST_COST_OF_LIVING * penalty
    return penalty if dwarfs_others and is_living_free else 0


def _pays_for_travel(task: Task) -> bool:
    """Whether its `info` reports a forward speed, and its reward follows that.

    Rewards alone cannot tell a bonus that distracts from the task from one that is the task.
    """
    with playing(task.recipe) as player:
        moments = islice(player.moments(SEED, _SPREADS[0]), _RANDOM_STEPS)
        going = (now for last, now in pairwise(moments) if not (last.has_ended or now.has_ended))
        steps = [(moment.reward, dict(numbers_in(player.info))) for moment in going]
    for key in _FORWARD_SPEEDS:
        pairs = np.array([(reward, info[key]) for reward, info in steps if key in info])
        if len(pairs) > 2 and pairs.std(0).all() and np.corrcoef(pairs.T)[0, 1] > _FOLLOWS_FROM:
            return True
    return False
