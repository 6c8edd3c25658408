"""Playing an episode's actions again, to see whether the same things happen."""

from collections.abc import Callable, Generator
from contextlib import closing

import numpy as np
import torch

from neuroevo.engines.stepped.drivers import Driver
from neuroevo.engines.stepped.single_envs import SingleEnvDriver
from neuroevo.engines.stepped.traces import Moment, Trace
from neuroevo.engines.task import Task
from neuroevo.policies.spaces import Actions

ROUNDING = 1e-5
"""How far a stand-in may be from the env. An instance of the env itself must match each bit."""


def plain_driver(task: Task) -> SingleEnvDriver:
    return SingleEnvDriver(task.without("reuse", "interleaving"))


def at_random(task: Task, driver: Driver, seeds: list[int], steps: int) -> Trace:
    """The first of these episodes, which are played together if the driver admits that."""
    return _played(task, driver, seeds, steps, lambda _: None)


def replayed(task: Task, driver: Driver, trace: Trace, beside: int | None = None) -> Trace:
    """The trace's actions, up to any difference. `beside` seeds random play in another episode."""

    def next_action(own: Trace) -> np.ndarray | None:
        done = len(own.actions)
        if own.moments[-1] != trace.moments[done] or done == len(trace.actions):
            raise _EnoughError
        return trace.actions[done]

    seeds = [trace.seed] if beside is None else [trace.seed, beside]
    return _played(task, driver, seeds, trace.max_steps, next_action)


def agree(first: Trace, second: Trace) -> bool:
    """As far as both go. An episode in which the env raised shows nothing."""
    if first.has_failed or second.has_failed:
        return True
    is_alike = all(a == b for a, b in zip(first.moments, second.moments, strict=False))
    return is_alike and all(second.info.get(name, v) == v for name, v in first.info.items())


def stands_in(task: Task, stand_in: Driver, plain: SingleEnvDriver, trace: Trace) -> bool:
    """Whether the two play the trace's seed and actions alike, up to rounding."""
    last_gap = 0.0
    both = (_moments(task, each, trace) for each in (stand_in, plain))
    with closing(next(both)) as ours, closing(next(both)) as theirs:
        for our, their in zip(ours, theirs, strict=False):
            if (gap := our.gap_to(their)) > ROUNDING:
                return last_gap > ROUNDING / 10  # they drifted apart, as chaos makes them
            if our.sight != their.sight:
                stand_in.align(plain.envs[0].unwrapped)
            last_gap = gap
    ours_read, theirs_read = (
        [each.results().get(name, [np.nan])[0] for name in sorted(task.terms.info)]
        for each in (stand_in, plain)
    )
    return np.allclose(ours_read, theirs_read, ROUNDING, ROUNDING, equal_nan=True)


class _EnoughError(Exception):
    pass


def _moments(task: Task, driver: Driver, trace: Trace) -> Generator[Moment]:
    driver.max_steps, first = None, np.zeros(1, np.int64)
    driver.start(np.array([trace.seed]))
    try:
        yield Moment.of(task, driver, 0)
        for action in trace.actions:
            if driver.running[0]:
                driver.step(first, action[None])
                yield Moment.of(task, driver, 0)
    finally:
        driver.finish()


def _played(
    task: Task,
    driver: Driver,
    seeds: list[int],
    max_steps: int | None,
    next_action: Callable[[Trace], np.ndarray | None],
) -> Trace:
    """Where `next_action` gives none for the first episode, its action is random like the rest."""
    actions, dice = Actions(task.action_space), torch.Generator().manual_seed(seeds[0])
    driver.max_steps, count = max_steps, driver.admit(np.array(seeds))
    driver.start(np.array(seeds[:count]))
    trace = Trace.begun(task, driver, 0, seeds[0])
    try:
        while not trace.has_ended:
            live, given = np.flatnonzero(driver.running), next_action(trace)
            if given is not None and len(live) == 1:
                taken = given[None]
            else:
                legal = driver.legal(task, live)
                scores = torch.randn(len(live), actions.size, generator=dice)
                taken = actions.for_env(scores, None if legal is None else torch.from_numpy(legal))
                taken[0] = taken[0] if given is None else given
            driver.step(live, taken)
            trace.extend(task, driver, 0, taken[0])
    except _EnoughError:
        pass
    trace.close(driver, 0)
    return trace if driver.finish() else _played(task, driver, seeds, max_steps, next_action)
