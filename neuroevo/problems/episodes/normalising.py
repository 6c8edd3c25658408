"""The statistics that standardise a run's observations.

They start from random play. Frozen, they never change. Running, they also take in all that the
population sees, between one generation and the next.
"""

from contextlib import closing
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from neuroevo.engines import Episodes, Task
from neuroevo.engines.matches import SEEN
from neuroevo.engines.stepped.drivers import GameDriver
from neuroevo.engines.stepped.engine import exact_driver
from neuroevo.policies import Policy
from neuroevo.policies.inputs import Moments
from neuroevo.policies.spaces import Actions
from neuroevo.protocol.snapshot import Snapshot

EPISODES = 32
_INHERITED = 10**6
"""How many observations a saved agent's statistics count for, in a run that starts from it."""
_MAX_STEPS = 500
_MAX_VALUES = 2**24


def of_random_play(task: Task, seeds: Tensor, generator: torch.Generator) -> tuple[Moments, int]:
    """What random play sees, and how many steps that took."""
    actions, parts, steps = Actions(task.action_space), [], 0
    with closing(GameDriver(task.compiled) if task.compiled else exact_driver(task)) as driver:
        for some in seeds.split(driver.capacity):
            driver.start(some.numpy())
            seen = [driver.observations.copy()]
            for _ in range(min(_MAX_STEPS, _MAX_VALUES // (len(seeds) * seen[0][0].size))):
                if not len(live := np.flatnonzero(driver.running)):
                    break
                scores = torch.randn(len(live), actions.size, generator=generator)
                legal = driver.legal(task, live)
                mask = legal if legal is None else torch.from_numpy(legal)
                driver.step(live, actions.for_env(scores, mask))
                seen.append(driver.observations[driver.running])
                steps += len(live)
            parts.append(Moments.of(torch.from_numpy(np.concat(seen))))
    return reduce(Moments.plus, parts), steps


def of_episodes(episodes: Episodes) -> Moments:
    """Summed on the CPU and in the episodes' order, so that no thread or rank count shows."""
    sums, squares = torch.from_numpy(episodes[SEEN].flatten(0, 1).cpu().numpy().sum(0))
    return Moments(int(episodes["steps"].sum()), sums, squares)


def saved(moments: Moments | None) -> Snapshot:
    return (
        {f"moments.{name}": value for name, value in moments._asdict().items()} if moments else {}
    )


def restored(state: Snapshot) -> Moments | None:
    if "moments.samples" not in state:
        return None
    return Moments(*(state[f"moments.{name}"] for name in Moments._fields))


def behind(policy: Policy) -> Moments:
    """Moments that would give a saved agent's statistics, and that are slow to change."""
    assert policy.inputs
    mean, deviation = (each.double() for each in policy.inputs.statistics_by_value())
    return Moments(_INHERITED, _INHERITED * mean, _INHERITED * (mean.square() + deviation.square()))
