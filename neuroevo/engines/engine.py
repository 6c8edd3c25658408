"""What every engine provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.engines.compute import Compute
from neuroevo.engines.task import Task
from neuroevo.policies import Policy
from neuroevo_envs.core.errors import InputError

MAX_EPISODES = 2**26
"""The most episodes that one call may play."""

Episodes: TypeAlias = dict[str, Tensor]
"""Each of a task's results, such as `reward` and `steps`, as float64 [genomes, episodes]."""

SEEN = "observations"
"""From an engine that `measures`: each value's sum and sum of squares, [P, E, 2, values]."""


class Engine(ABC):
    """Use it in a `with` block, or call `close`."""

    name: ClassVar[str]

    def __init__(self, task: Task, policy: Policy, compute: Compute) -> None:
        self.task = task
        self.policy = policy
        self.compute = compute
        self.measures = False
        """Whether results include `SEEN`."""

    def play(self, genomes: Any, seeds: Tensor | Sequence[int], *, exact: bool = True) -> Episodes:
        """Play genomes [P, genes] on the same seeds [E], or each on its own seeds [P, E].

        Without `exact`, another package's vector env may serve. That is faster, but its games
        follow from the seeds as a whole, and are not those that the single env plays for each.
        """
        genomes, seeds = self._checked(genomes), torch.as_tensor(seeds, dtype=torch.int64)
        if seeds.dim() == 0 or seeds.shape[:-1] not in ((), genomes.shape[:1]):
            expected = f"[episodes] or [{len(genomes)}, episodes]"
            raise InputError(f"seeds should have shape {expected}, not {list(seeds.shape)}")
        check_episode_count(len(genomes) * seeds.shape[-1])
        play = self._play if exact else self._play_inexactly
        return play(genomes, seeds.expand(len(genomes), -1))

    def record(self, genome: Tensor, seed: int) -> NDArray[Any]:
        """The actions of one episode, [steps, *action shape], for an env to replay."""
        return self._record(self._checked(genome[None]), torch.tensor([[seed]]))

    def close(self) -> None:  # noqa: B027
        """Release threads and processes."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _play(self, genomes: Tensor, seeds: Tensor) -> Episodes:
        """Genomes are contiguous float32 [P, genes] on the device, and seeds [P, E]."""

    def _play_inexactly(self, genomes: Tensor, seeds: Tensor) -> Episodes:
        return self._play(genomes, seeds)

    @abstractmethod
    def _record(self, genomes: Tensor, seeds: Tensor) -> NDArray[Any]:
        """As `_play`, where P and E are 1."""

    def _checked(self, genomes: Any) -> Tensor:
        checked = torch.as_tensor(genomes, dtype=torch.float32, device=self.compute.device)
        if checked.shape[1:] != (self.policy.genes,):
            expected = f"[population, {self.policy.genes}]"
            raise InputError(f"genomes should have shape {expected}, not {list(checked.shape)}")
        self.policy.check(checked)
        return checked.detach().contiguous()

    def _episodes(self, rewards: NDArray[np.float64], info: NDArray[np.void]) -> Episodes:
        """A game's rewards and `info` records, both [P, E], as tensors."""
        columns = {"reward": rewards} | {name: info[name] for name in info.dtype.names or ()}
        return {
            name: torch.from_numpy(column.astype(np.float64)).to(self.compute.device)
            for name, column in columns.items()
        }


def check_episode_count(count: int) -> None:
    if count > MAX_EPISODES:
        raise InputError(f"{count:,} episodes at once is past the limit of {MAX_EPISODES:,}")
