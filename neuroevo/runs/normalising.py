"""The statistics that standardise a run's observations.

They come from random play before the first generation and never change, so a genome means the
same in training, validation, a checkpoint and an export.
"""

from contextlib import closing

import numpy as np
import torch

from neuroevo import seeds
from neuroevo.engines import Task
from neuroevo.engines.drivers import GameDriver, SingleEnvDriver
from neuroevo.policies import Policy
from neuroevo.policies.inputs import Inputs, Statistics
from neuroevo.policies.spaces import Actions
from neuroevo.runs.evolution import Snapshot

_EPISODES = 32
_MAX_STEPS = 500
_MAX_VALUES = 2**24
_MEAN, _DEVIATION = "observation_mean", "observation_deviation"


def measure(task: Task, seed: int) -> tuple[Snapshot, int]:
    """The statistics as part of a snapshot, and how many steps it took to find them."""
    actions, generator = Actions(task.action_space), seeds.generator(seed, "normalising")
    with closing(GameDriver(task.game) if task.game else SingleEnvDriver(task, 1)) as driver:
        driver.start(seeds.training_seeds(seed, -1, (_EPISODES,)).numpy())
        seen, steps = [driver.observations.copy()], 0
        for _ in range(min(_MAX_STEPS, _MAX_VALUES // driver.observations.size)):
            if not len(live := np.flatnonzero(driver.running)):
                break
            driver.step(
                live, actions.for_env(torch.randn(len(live), actions.size, generator=generator))
            )
            seen.append(driver.observations[live])
            steps += len(live)
    mean, deviation = Inputs(task.observation_space).measure(torch.from_numpy(np.concat(seen)))
    return {_MEAN: mean, _DEVIATION: deviation}, steps


def statistics_in(snapshot: Snapshot) -> Snapshot:
    return {name: snapshot[name] for name in (_MEAN, _DEVIATION) if name in snapshot}


def applied(policy: Policy, snapshot: Snapshot) -> Policy:
    """The policy with the snapshot's statistics, if it has any."""
    if _MEAN not in snapshot:
        return policy
    return policy.normalised(Statistics(snapshot[_MEAN], snapshot[_DEVIATION]))
