"""Augmented random search (Mania, Guy and Recht, 2018), with top directions and reward scaling.

The paper's third part, whitened observations, is `policy.normalise = "running"`.
"""

from typing import Literal

from pydantic import Field
from torch import Tensor

from neuroevo.algorithms.mirrored import Mirrored, MirroredSettings, bounded, near_one


class ARSSettings(MirroredSettings):
    """docs/reference/experiments.md describes each of these."""

    kind: Literal["ars"] = "ars"
    population: int = Field(16, ge=2)
    top_share: float = Field(0.5, gt=0, le=1)
    initial_sigma: float = Field(0, ge=0, le=1e6)


class ARS(Mirrored[ARSSettings]):
    """Tries each of some directions both ways from `mean`, and steps along the best of them.

    Further keywords are the fields of `ARSSettings`.
    """

    def _learn(self, fitness: Tensor) -> None:
        settings, pairs = self.settings, bounded(fitness).view(2, -1)
        count = max(round(settings.top_share * pairs.shape[1]), 1)
        top = pairs.amax(0).argsort(descending=True, stable=True)[:count]
        forward, backward = pairs = near_one(pairs[:, top])
        if (spread := pairs.std(correction=0)) > 0:
            # A sum, not a matrix product, whose rounding depends on the number of threads.
            slope = (((forward - backward) / spread).float()[:, None] * self._noise[top]).mean(0)
            self.mean = self.mean + self.learning_rate * slope

    def _tensors(self) -> dict[str, Tensor]:
        return {"mean": self.mean}

    def _set_tensors(self, tensors: dict[str, Tensor]) -> None:
        self.mean = tensors["mean"]
