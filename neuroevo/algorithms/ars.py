"""Augmented random search (Mania, Guy and Recht, 2018), with top directions and reward scaling.

The paper's third part, whitened observations, is `policy.normalise = "running"`.
"""

from typing import Literal

from pydantic import Field
from torch import Tensor

from neuroevo.algorithms.mirrored import Mirrored, MirroredSettings, bounded, near_one


class ARSSettings(MirroredSettings):
    """Augmented random search (Mania, Guy and Recht, 2018).

    It tries directions both ways from a mean, steps along the best, and divides that step by the
    deviation of their fitness. It suits a linear policy with `normalise = "running"`.

    Attributes:
        top_share: The share of the directions that count.
    """

    kind: Literal["ars"] = "ars"
    population: int = Field(16, ge=2)
    top_share: float = Field(0.5, gt=0, le=1)
    initial_sigma: float = Field(0, ge=0, le=1e6)


class ARS(Mirrored[ARSSettings]):
    """Tries each of some directions both ways from `mean`, and steps along the best of them.

    It takes the arguments of `Algorithm`, with the settings of `algorithm.kind = "ars"`.

    Examples:
        >>> ars = ARS(genes=20, population=16, top_share=0.25)
        >>> ars.tell(-ars.ask().square().sum(1))
        >>> ars.mean.shape
        torch.Size([20])
    """

    def _learn(self, fitness: Tensor) -> None:
        settings, pairs = self.settings, bounded(fitness).view(2, -1)
        count = max(round(settings.top_share * pairs.shape[1]), 1)
        top = pairs.amax(0).argsort(descending=True, stable=True)[:count]
        forward, backward = pairs = near_one(pairs[:, top])
        if (spread := pairs.std(correction=0)) > 0:
            slope = self._noise.average(((forward - backward) / spread).float(), top.cpu())
            self.mean = slope.mul_(self.learning_rate).add_(self.mean)

    def _tensors(self) -> dict[str, Tensor]:
        return {"mean": self.mean}

    def _set_tensors(self, tensors: dict[str, Tensor]) -> None:
        self.mean = tensors["mean"]
