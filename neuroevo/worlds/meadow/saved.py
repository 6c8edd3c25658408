"""What a meadow's checkpoint opens as."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from neuroevo import seeds
from neuroevo.playing.agent import check_user_seeds
from neuroevo.protocol.snapshot import Snapshot
from neuroevo.worlds.meadow import trial
from neuroevo.worlds.meadow.ecosystem import GRAZER, Meadow
from neuroevo.worlds.meadow.settings import Rules

if TYPE_CHECKING:
    import pygame

_VERDICT_TRIALS = 5


class SavedMeadow:
    """A whole world at one moment, with the genes of its run's random first grazers.

    Examples:
        >>> import numpy as np, neuroevo
        >>> meadow = neuroevo.load("meadow").make_meadow()
        >>> _ = meadow.step(np.random.default_rng(0))
        >>> speeds_of_grazers = meadow.genome.trait("speed")[meadow.pop.kind == 0]
    """

    def __init__(
        self,
        rules: Rules,
        snapshot: Snapshot,
        ancestors: NDArray[Any],
        replay_steps: int,
        device: str,
    ) -> None:
        self.rules = rules
        self.ancestors = ancestors
        self._snapshot = snapshot
        self._replay_steps = replay_steps
        self._device = device
        self.grazers = self.make_meadow().genes_of(GRAZER)

    def make_meadow(self) -> Meadow:
        """A copy of the world, to step or to inspect."""
        return Meadow.restored(self.rules, self._snapshot, self._device)

    def forage(self, trials: int = _VERDICT_TRIALS, seed: int = 0) -> tuple[float, float]:
        """What its grazers and their ancestors eat side by side, over the seeds from `seed` on."""
        check_user_seeds(seed, trials)
        teams = self.grazers, self.ancestors
        eaten = [trial.forage(self.rules, teams, seed + n, self._device) for n in range(trials)]
        evolved, ancestral = np.mean(eaten, 0)
        return float(evolved), float(ancestral)

    def verdict(self) -> str:
        if not len(self.grazers):
            return "No grazer is alive in it."
        evolved, ancestral = self.forage()
        return (
            f"In {_VERDICT_TRIALS} fresh meadows its grazers each eat {evolved:.1f} in "
            f"{trial.STEPS} steps, beside random founders that eat {ancestral:.1f}."
        )

    def replay(self, seed: int = 0) -> Future:
        check_user_seeds(seed, 1)
        return Future(self.make_meadow(), seed, self._replay_steps)


class Future:
    """A meadow living on for `steps` steps, with the luck of `seed`."""

    frames_per_second = 20.0

    def __init__(self, meadow: Meadow, seed: int, steps: int) -> None:
        self.meadow = meadow
        self._rng = np.random.default_rng(seeds.derive(seed, "future"))
        self._end = meadow.steps + steps

    def advance(self) -> bool:
        if self.meadow.is_over or self.meadow.steps == self._end:
            return False
        self.meadow.step(self._rng)
        return True

    def draw(self) -> pygame.Surface:
        from neuroevo.worlds.meadow.drawing import draw

        return draw(self.meadow)
