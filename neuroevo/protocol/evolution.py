"""All that the runner knows of a way of evolving, and of what it produces."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from torch import Tensor

from neuroevo.protocol.snapshot import Saved, Snapshot
from neuroevo_envs.core.errors import InputError

if TYPE_CHECKING:
    import pygame

FitnessFunction: TypeAlias = Callable[[dict[str, Tensor]], Any]
"""Results by name, [P, E] each, to a value for each episode, [P, E], or each genome, [P]."""


@dataclass
class Report:
    """What happened in the last generation played."""

    metrics: dict[str, float]
    """The first report's are the columns of metrics.csv. The progress bar shows three."""
    scalars: dict[str, float] = field(default_factory=dict)
    """Further curves for TensorBoard, by tag."""
    histograms: dict[str, Tensor] = field(default_factory=dict)
    best: Snapshot | None = None
    """A new best agent, with its `score`, if there is one. The first report has one."""


class Evolution(ABC):
    generation: int = 0
    """How many generations have been played."""
    env_steps: int = 0
    """Steps in live games so far, validation included."""
    is_over: bool = False
    """Whether there is nothing left to evolve, which ends the run before its last generation."""
    engine_name: str

    @abstractmethod
    def advance(self, at_most: int) -> Report:
        """Play from 1 to `at_most` generations, within a second or so where that is possible.

        Nothing that comes of a run may depend on how its generations were split into calls.
        """

    def conclude(self) -> Snapshot | None:
        """When a run stops between validations: its last champion, if that is a new best.

        No generation follows, and its state is not saved again.
        """
        return None

    def rescore(self, best: Snapshot) -> Snapshot:
        """When a run resumes: its best, scored again, since the env may have changed."""
        return best

    @abstractmethod
    def champion(self) -> Snapshot:
        """The agent that led the last generation."""

    def population_sample(self) -> Snapshot:
        """What a milestone keeps of the last generation's genomes, if it has any."""
        return {}

    @abstractmethod
    def state(self) -> Snapshot:
        """All that `restore` needs. Later generations must not change what it returns."""

    @abstractmethod
    def restore(self, state: Snapshot) -> None: ...

    @abstractmethod
    def start_from(self, saved: Saved[Any]) -> None:
        """Before the first generation, take a saved agent or population as the starting point."""

    def score_with(self, function: FitnessFunction | None) -> None:
        """Before any generation, take the fitness function that Python gave, if it gave one."""
        if function is not None:
            raise InputError("this experiment takes no fitness function")

    def close(self) -> None:  # noqa: B027
        """Release threads and processes."""


class Scene(Protocol):
    """Something that moves and can be drawn, such as the replay of an episode."""

    @property
    def frames_per_second(self) -> float: ...

    def advance(self) -> bool:
        """Move on by a step, or return False if it is over."""

    def draw(self) -> pygame.Surface:
        """A picture, of the same size at every step."""


class Evolved(Protocol):
    """What a checkpoint opens as. For most experiments it is an `Agent`."""

    def replay(self, seed: int = 0) -> Scene: ...

    def verdict(self) -> str:
        """A sentence on how it does on seeds that its run never saw."""
