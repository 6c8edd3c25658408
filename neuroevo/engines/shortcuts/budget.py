"""Which episodes are checked. That follows from seeds and step counts, and never from a clock."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from neuroevo.engines.matches import Episodes

_STEPS_PER_CHECKED_STEP = {"env": 60, "stand-in": 250, "torch": 10_000, "fused": 300_000}
"""By what was played, or by the engine that played a compiled twin.

Each makes the checks about 2% of the time, or less.
"""
_FIRST_CREDIT, _FIRST_AT_ONCE = 600, 3
_CALLS_BETWEEN_LOOKS = 10
"""After so many, merely looking through each call's results would cost a twin too much."""
_GAMES_PER_CHECKED_GAME = 30


@dataclass
class Budget:
    credit: float = _FIRST_CREDIT
    """How many steps may now be checked."""
    checks: int = 0
    calls: int = 0
    endings: list[int] = field(default_factory=list)
    """The kinds of ending on which a stand-in has been checked."""

    def watched(self, seeds: Tensor) -> Tensor | None:
        """The episodes to trace, of those about to be played in the env itself."""
        if self.credit <= 0 or not seeds.numel():
            return None
        count = _FIRST_AT_ONCE if self.credit > _FIRST_CREDIT / 2 else 1
        if len(seeds) == 1 and not self.checks:  # as in `evaluate`, which has no later chance
            count = max(count, seeds.numel() // _GAMES_PER_CHECKED_GAME)
        watched = torch.zeros(seeds.numel(), dtype=torch.bool)
        watched[self._dice(seeds).integers(seeds.numel(), size=count).tolist()] = True
        return watched.view(seeds.shape)

    def picked(self, seeds: Tensor, episodes: Episodes, limit: int) -> list[int]:
        """The episodes to check, of those that a stand-in has played, as flat indices.

        So few can be that each new kind of ending gets one: early or not, and paid or not.
        """
        if self.calls > _CALLS_BETWEEN_LOOKS and self.calls % _CALLS_BETWEEN_LOOKS:
            return []
        steps, rewards = (episodes[name].cpu().numpy().ravel() for name in ("steps", "reward"))
        endings, picks = 2 * (steps >= limit) + (rewards > 0), []
        for ending in np.flatnonzero(np.bincount(endings)).tolist():
            if ending not in self.endings:
                self.endings = [*self.endings, ending]
                picks.append(int((steps * (endings == ending)).argmax()))
        if not picks and self.credit > _FIRST_CREDIT and len(steps):
            picks.append(int(self._dice(seeds).integers(len(steps))))
        return picks

    def note(self, played: str, steps: float, checked: list[float]) -> None:
        """`checked` has the steps of each episode that was.

        A check also makes an env, which may take any time. So each counts for more than the last.
        """
        self.calls += 1
        self.credit += steps / _STEPS_PER_CHECKED_STEP[played]
        for each in checked:
            self.checks += 1
            self.credit -= each + self.checks**2

    def _dice(self, seeds: Tensor) -> np.random.Generator:
        return np.random.default_rng([int(seeds.ravel()[0]), self.checks])
