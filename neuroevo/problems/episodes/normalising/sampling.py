"""Playing a few training games a step at a time, to keep all that they show."""

from collections.abc import Callable, Iterable
from contextlib import closing

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Generator, Tensor

from neuroevo.engines import Task
from neuroevo.engines.stepped.engine import exact_driver
from neuroevo.policies import Actions, Policy
from neuroevo.problems.episodes.normalising.readings import Readings

_MAX_RANDOM_STEPS, _MAX_STEPS = 500, 20_000
_MAX_VALUES = 2**24

_Scorer = Callable[[Tensor, NDArray[np.int64]], Tensor]
"""From the observations of some episodes, and which of those go on, to the scores of the latter."""


def of_random_play(tasks: Iterable[Task], seeds: Tensor, dice: Generator) -> tuple[Readings, int]:
    """What random play sees in each env, and how many steps that took."""
    actions = Actions((tasks := list(tasks))[0].action_space)

    def score(seen: Tensor, live: NDArray[np.int64]) -> Tensor:
        return torch.randn(len(live), actions.size, generator=dice)

    return _seen(tasks, seeds, actions, lambda _: score, _MAX_RANDOM_STEPS)


def of_genomes(
    tasks: Iterable[Task], seeds: Tensor, policy: Policy, genomes: Tensor
) -> tuple[Readings, int]:
    """The same for genomes [N, genes], each on one of the seeds [N]."""

    def scorer_for(which: Tensor) -> _Scorer:
        step = policy.bind_with_memory(genomes[which])
        memory = policy.blank_memory().expand(len(which), 1, -1)

        def score(seen: Tensor, live: NDArray[np.int64]) -> Tensor:
            nonlocal memory
            scores, memory = step(seen[:, None], memory)
            return scores[live, 0]

        return score

    return _seen(tasks, seeds, policy.actions, scorer_for, _MAX_STEPS)


def _seen(
    tasks: Iterable[Task],
    seeds: Tensor,
    actions: Actions,
    scorer_for: Callable[[Tensor], _Scorer],
    at_most: int,
) -> tuple[Readings, int]:
    seen, episodes, steps, first = [], [], 0, 0
    for task in dict.fromkeys(tasks):
        with closing(exact_driver(task)) as driver:
            for which in torch.arange(len(seeds)).split(driver.capacity):
                driver.start(seeds[which].numpy())
                score, size = scorer_for(which), driver.observations[0].size
                seen.append(driver.observations.copy())
                episodes.append(first + np.arange(len(which)))
                for _ in range(min(at_most, _MAX_VALUES // (len(seeds) * size))):
                    if not len(live := np.flatnonzero(driver.running)):
                        break
                    scores = score(torch.from_numpy(driver.observations.copy()), live)
                    legal = driver.legal(task, live)
                    mask = legal if legal is None else torch.from_numpy(legal)
                    driver.step(live, actions.for_env(scores, mask))
                    seen.append(driver.observations[driver.running])
                    episodes.append(first + np.flatnonzero(driver.running))
                    steps += len(live)
                driver.finish()
                first += len(which)
    values = torch.from_numpy(np.concat(seen))
    return Readings(values.reshape(len(values), -1), torch.from_numpy(np.concat(episodes))), steps
