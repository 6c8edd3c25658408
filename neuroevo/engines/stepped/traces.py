"""All that happened in one episode, so that it can be compared with another play of it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo.engines.matches import FAILED
from neuroevo.engines.stepped.drivers import Driver
from neuroevo.engines.task import Task


class Moment(NamedTuple):
    """An episode after its reset, or after a step."""

    reward: float
    """The sum so far."""
    sight: bytes
    """The observation, and then any mask from `info`, as float32. Empty once it has ended."""

    @classmethod
    def of(cls, task: Task, driver: Driver, episode: int) -> "Moment":
        sight = b""
        if driver.running[episode]:
            sight = np.asarray(driver.observations[episode], np.float32).tobytes()
            if task.mask_source == "info":
                sight += driver.masks[episode].astype(np.float32).tobytes()
        return cls(float(driver.rewards[episode]), sight)

    def gap_to(self, other: "Moment") -> float:
        """The largest difference, as a share of the value where that is above 1."""
        if len(self.sight) != len(other.sight):
            return np.inf
        gap = abs(self.reward - other.reward) / max(abs(self.reward), 1)
        if self.sight == other.sight:
            return gap
        ours, theirs = (np.frombuffer(each.sight, np.float32) for each in (self, other))
        return max(gap, float((abs(ours - theirs) / np.maximum(abs(ours), 1)).max()))


@dataclass
class Trace:
    seed: int
    max_steps: int | None
    moments: list[Moment]
    actions: list[NDArray[Any]] = field(default_factory=list)
    """The one before each moment but the first."""
    info: dict[str, float] = field(default_factory=dict)
    """At its end, those numbers of `info` that are read."""
    has_failed: bool = False

    @classmethod
    def begun(cls, task: Task, driver: Driver, episode: int, seed: int) -> "Trace":
        return cls(seed, driver.max_steps, [Moment.of(task, driver, episode)])

    @property
    def has_ended(self) -> bool:
        return not self.moments[-1].sight

    def extend(self, task: Task, driver: Driver, episode: int, action: NDArray[Any]) -> None:
        """After a step of the driver."""
        self.actions.append(action)
        self.moments.append(Moment.of(task, driver, episode))
        if self.has_ended and task.terms.info:
            read = ((name, v[episode]) for name, v in driver.results().items())
            self.info = {k: float(v) for k, v in read if k in task.terms.info and not np.isnan(v)}

    def close(self, driver: Driver, episode: int) -> None:
        self.has_failed = FAILED in driver.flags and bool(driver.flags[FAILED][episode])
