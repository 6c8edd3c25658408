"""Episodes played to their ends in this process: the policy decides, and the driver steps."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo.engines.matches import SEEN, Matches
from neuroevo.engines.stepped.deciders import Decider, Turns
from neuroevo.engines.stepped.drivers import Driver, GameDriver
from neuroevo_envs.compiled import kernel

Results = dict[str, NDArray[Any]]


class Rollouts:
    def __init__(self, driver: Driver, decider: Decider) -> None:
        self.driver, self._decider = driver, decider

    def play(self, matches: Matches) -> Results:
        """Each result, [matches, episodes], for as many episodes as the driver holds."""
        turns, driver = self._start(matches), self.driver
        seeds, measures = matches.seeds, matches.measure
        seen = driver.observations.reshape(seeds.numel(), -1)
        sums = np.zeros((len(seen) * measures, 2, seen.shape[1]))
        for live, actions in turns:
            if measures:
                _adder()(seen, live, sums)
            driver.step(live, actions)
        results = driver.results() | ({SEEN: sums} if measures else {})
        return {name: v.reshape(*seeds.shape, *v.shape[1:]) for name, v in results.items()}

    def record(self, matches: Matches) -> NDArray[Any]:
        """The actions of one episode."""
        taken = []
        for live, actions in self._start(matches):
            taken.append(actions)
            self.driver.step(live, actions)
        return np.concat(taken)

    def close(self) -> None:
        self.driver.close()

    def _start(self, matches: Matches) -> Turns:
        policy, genomes, seeds = matches.policy, matches.in_seat(0), matches.seeds.cpu().numpy()
        if isinstance(self.driver, GameDriver):
            self.driver.start(
                seeds.flatten(), lambda states: policy.embody(genomes, states.reshape(seeds.shape))
            )
        else:
            self.driver.start(seeds.flatten())
        return self._decider.turns(policy, genomes, seeds.shape[1], self.driver)


@cache
def _adder() -> Callable[..., None]:
    def add_observations(observations: Any, live: Any, sums: Any) -> None:
        for episode in live:
            for value in range(observations.shape[1]):
                seen = np.float64(observations[episode, value])
                sums[episode, 0, value] += seen
                sums[episode, 1, value] += seen * seen

    return kernel(add_observations)
