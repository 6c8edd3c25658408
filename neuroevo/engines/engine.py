"""What every engine provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self, TypeAlias

import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.engines.compute import Compute
from neuroevo.engines.matches import Episodes, Matches
from neuroevo.engines.task import Task
from neuroevo.policies import Policy
from neuroevo_envs.core.errors import InputError

MAX_EPISODES = 2**26
"""The most episodes that one call may play."""

Deal: TypeAlias = Callable[[Callable[[Matches], Episodes], Matches], Episodes]
"""(play, matches): all their results, though `play` may get only this rank's share."""


class Engine(ABC):
    """Plays genomes in an env. `make_engine` gives one. Use it in a `with` block, or `close` it."""

    name: str

    def __init__(self, task: Task, policy: Policy, compute: Compute) -> None:
        self.task = task
        self.policy = policy
        self.compute = compute

    def play(self, genomes: Any, seeds: Tensor | Sequence[int]) -> Episodes:
        """Play every genome on every seed.

        Args:
            genomes: [P, genes].
            seeds: [E] for the same games for all, or [P, E] to give each genome its own.

        Returns:
            A tensor [P, E] for each of the env's results, such as `reward`, `steps` and `score`.
        """
        genomes, seeds = self._checked(genomes), torch.as_tensor(seeds, dtype=torch.int64)
        if seeds.dim() == 0 or seeds.shape[:-1] not in ((), genomes.shape[:1]):
            expected = f"[episodes] or [{len(genomes)}, episodes]"
            raise InputError(f"seeds should have shape {expected}, not {list(seeds.shape)}")
        check_episode_count(len(genomes) * seeds.shape[-1])
        return self._play(self._against_chance(genomes, seeds))

    def play_matches(self, matches: Matches, *, exact: bool = True) -> Episodes:
        """The results follow from `matches` alone.

        Without `exact`, another package's vector env may serve. That is faster, but its games
        follow from the seeds as a whole, and are not those that the single env plays for each.
        """
        play = self._play if exact else self._play_inexactly
        return play(self._seated(matches))

    def play_dealt(self, matches: Matches, deal: Deal, *, exact: bool = True) -> Episodes:
        """`play_matches`, where every rank makes the same call."""
        return deal(partial(self.play_matches, exact=exact), matches)

    def record(self, genome: Tensor, seed: int) -> NDArray[Any]:
        """The actions of one episode, [steps, *action shape], for an env to replay."""
        genomes = self._checked(genome[None])
        return self._record(self._against_chance(genomes, torch.tensor([seed])))

    def record_match(self, matches: Matches) -> NDArray[Any]:
        """The actions of its only episode. Where seats move at once, [steps, seats, ...]."""
        return self._record(self._seated(matches))

    def close(self) -> None:  # noqa: B027
        """Release threads and processes."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _play(self, matches: Matches) -> Episodes:
        """Its genomes are contiguous, and on the device."""

    def _play_inexactly(self, matches: Matches) -> Episodes:
        return self._play(matches)

    @abstractmethod
    def _record(self, matches: Matches) -> NDArray[Any]:
        """The actions of its only episode."""

    def _against_chance(self, genomes: Tensor, seeds: Tensor) -> Matches:
        """Each genome in the first seat, and random players in any others."""
        alone = Matches.alone(self.policy, genomes, seeds, keeps_last=self.task.terms.keeps_last)
        others = 0, self.task.seats - 1
        return alone._replace(players=torch.nn.functional.pad(alone.players, others, value=-1))

    def _seated(self, matches: Matches) -> Matches:
        """Checked, since kernels trust what they are given."""
        players, seats = matches.players, self.task.seats
        if players.shape[1] != seats:
            has = "one seat" if seats == 1 else f"{seats} seats"
            raise InputError(f"{self.task.id} has {has}, not {players.shape[1]}")
        lowest, count = -(seats > 1), len(matches.genomes)
        taken = players.numpy(force=True)
        if taken.size and not lowest <= taken.min() <= taken.max() < count:
            raise InputError(f"players should be from {lowest} to {count - 1}")
        check_episode_count(matches.seeds.numel())
        genomes = self._checked(matches.genomes, matches.policy)
        keeps_last = matches.keeps_last or self.task.terms.keeps_last
        return matches._replace(genomes=genomes, keeps_last=keeps_last)

    def _checked(self, genomes: Any, policy: Policy | None = None) -> Tensor:
        policy = policy or self.policy
        checked = torch.as_tensor(genomes, dtype=torch.float32, device=self.compute.device)
        if checked.shape[1:] != (policy.genes,):
            expected = f"[population, {policy.genes}]"
            raise InputError(f"genomes should have shape {expected}, not {list(checked.shape)}")
        policy.check(checked)
        return checked.detach().contiguous()


def check_episode_count(count: int) -> None:
    if count > MAX_EPISODES:
        raise InputError(
            f"{count:,} episodes at once is past the limit of {MAX_EPISODES:,}. Lower the "
            "population or the number of episodes"
        )
