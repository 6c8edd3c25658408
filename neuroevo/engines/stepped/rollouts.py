"""Episodes played to their ends in this process: the policy decides, and the driver steps."""

import time
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo.engines.matches import LAST, SEEN, Matches, gathered
from neuroevo.engines.stepped.deciders import Decider, Turns
from neuroevo.engines.stepped.drivers import Driver, GameDriver
from neuroevo.engines.stepped.traces import Trace
from neuroevo.engines.task import Task
from neuroevo_envs.compiled import kernel

_HARDLY = 0.1
"""A turn's own time, as a share of one episode's step, below which batches save little."""

Results = dict[str, NDArray[Any]]


class Played(NamedTuple):
    results: Results
    """Each is [matches, episodes]."""
    traces: list[Trace]
    """Of the watched episodes."""


class Rollouts:
    def __init__(self, task: Task, driver: Driver, decider: Decider) -> None:
        self.task, self.driver, self._decider = task, driver, decider
        self.gains_from_batches = True
        """Whether deciding once for many episodes saved much, in the last ones that it played."""

    def play(self, matches: Matches) -> Played:
        """Any number of matches of one episode each, as many at a time as the driver admits."""
        seeds, parts, traces, done = matches.seeds.cpu().numpy().ravel(), [], [], 0
        while done < len(seeds):
            some = slice(done, done + self.driver.admit(seeds[done:]))
            if played := self.play_together(matches.part(some)):
                parts.append((some, played.results))
                traces += played.traces
                done = some.stop
        if len(parts) == 1:
            return Played(parts[0][1], traces)
        results = gathered(matches.seeds.shape, parts)
        return Played({name: values.numpy() for name, values in results.items()}, traces)

    def play_together(self, matches: Matches) -> Played | None:
        """No more episodes than the driver admits. None if they must be played again."""
        turns, driver, task = self._start(matches), self.driver, self.task
        seeds, measures = matches.seeds, matches.measure
        seen = driver.observations.reshape(seeds.numel(), -1)
        sums = np.zeros((len(seen) * measures, 2, seen.shape[1]))
        last = np.zeros((len(seen) * matches.keeps_last, seen.shape[1]))
        watched = [] if matches.watched is None else np.flatnonzero(matches.watched).tolist()
        traces = {at: Trace.begun(task, driver, at, int(seeds.ravel()[at])) for at in watched}
        started, stepping, steps, count = time.perf_counter(), 0.0, 0, 0
        for live, actions in turns:
            if measures:
                _adder()(seen, live, sums)
            if len(last):
                last[live] = seen[live]
            before = time.perf_counter()
            driver.step(live, actions)
            stepping += time.perf_counter() - before
            steps, count = steps + len(live), count + 1
            for at, trace in traces.items():
                if not trace.has_ended:
                    trace.extend(task, driver, at, actions[live.searchsorted(at)].copy())
        rest = time.perf_counter() - started - stepping
        self.gains_from_batches = driver.capacity > 1 and rest * steps > _HARDLY * stepping * count
        for at, trace in traces.items():
            trace.close(driver, at)
        if not driver.finish():
            return None
        results = driver.results() | driver.flags | ({SEEN: sums} if measures else {})
        results |= {LAST: last} if matches.keeps_last else {}
        shaped = {name: v.reshape(*seeds.shape, *v.shape[1:]) for name, v in results.items()}
        return Played(shaped, list(traces.values()))

    def record(self, matches: Matches) -> NDArray[Any]:
        """The actions of one episode."""
        taken = []
        for live, actions in self._start(matches):
            taken.append(actions)
            self.driver.step(live, actions)
        self.driver.finish()
        return np.concat(taken)

    def close(self) -> None:
        self.driver.close()

    def _start(self, matches: Matches) -> Turns:
        policy, genomes, seeds = matches.policy, matches.in_seat(0), matches.seeds.cpu().numpy()
        self.driver.max_steps = matches.max_steps
        if isinstance(self.driver, GameDriver):
            self.driver.start(
                seeds.flatten(), lambda states: policy.embody(genomes, states.reshape(seeds.shape))
            )
        else:
            self.driver.start(seeds.flatten())
        return self._decider.turns(policy, genomes, seeds, self.driver)


@cache
def _adder() -> Callable[..., None]:
    def add_observations(observations: Any, live: Any, sums: Any) -> None:
        for episode in live:
            for value in range(observations.shape[1]):
                seen = np.float64(observations[episode, value])
                sums[episode, 0, value] += seen
                sums[episode, 1, value] += seen * seen

    return kernel(add_observations)
