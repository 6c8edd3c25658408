"""Mirrored sampling with rank shaping and Adam (Salimans et al., 2017).

The step size follows a schedule, and may also be learned for each gene (PGPE: Sehnke et al., 2010).
"""

from collections.abc import Iterable
from typing import Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, model_validator
from torch import Tensor

from neuroevo.algorithms.mirrored import Mirrored, MirroredSettings, bounded, near_one
from neuroevo_envs.core.errors import InputError

_MOMENTUM, _SQUARES_MOMENTUM, _EPSILON = 0.9, 0.999, 1e-8
_MAX_LOG_SPREAD_STEP = 0.2
_LARGEST_FITNESS = 2.0**48
"""The square of a slope must fit in float32."""
_OUTDATED = 100
_GENES_AT_ONCE = 2**20
"""Adam works through a large genome in such pieces, which spares two copies of it."""


class ESSettings(MirroredSettings):
    """An evolution strategy. It tries random changes to one genome, and moves that with Adam.

    Attributes:
        sigma_learning_rate: Above 0, each gene learns a factor on its sigma and its steps, as in
            PGPE. Try 0.1.
        shaping: `ranks` goes by the order of the fitness. `top` does too, but only in the better
            half, and the best count most. Take `none` if a rare loss should weigh what the formula
            says.
        weight_decay: Shrinks the mean in each generation, as in AdamW.
    """

    kind: Literal["es"] = "es"
    population: int = Field(96, ge=2)
    sigma_learning_rate: float = Field(0, ge=0, le=1e6)
    shaping: Literal["ranks", "top", "none"] = "ranks"
    weight_decay: float = Field(0, ge=0, le=1)

    @model_validator(mode="after")
    def _check_one_sigma(self) -> Self:
        if self.rank and self.sigma_learning_rate:
            raise InputError(
                "low-rank noise has one step size for all genes, so set either rank or "
                "sigma_learning_rate to 0"
            )
        return self


class ES(Mirrored[ESSettings]):
    """Samples around `mean`, and moves it towards the samples that rank higher.

    It takes the arguments of `Algorithm`, with the settings of `algorithm.kind = "es"`.

    Examples:
        >>> es = ES(genes=20, population=32, sigma=0.1)
        >>> es.tell(-es.ask().square().sum(1))
        >>> es.mean.shape
        torch.Size([20])
    """

    def _begin(self) -> None:
        super()._begin()
        self._log_spread = self._momentum = self._squares = self.mean.new_zeros(1)
        """Each is one number for all genes until they differ, which saves memory."""

    @property
    def sigma(self) -> Tensor:
        """This generation's step size for each gene: the schedule's, times what was learned."""
        scheduled = self._halved(self.settings.sigma, self.settings.sigma_half_life)
        if not self._has_spread:
            return self.mean.new_full((1,), max(scheduled, self.settings.sigma_min)).expand(
                self.genes
            )
        sigma: Tensor = (scheduled * self._log_spread.exp()).clamp(min=self.settings.sigma_min)
        return sigma.expand(self.genes)

    @property
    def _has_spread(self) -> bool:
        return self._log_spread.numel() > 1 or self._log_spread.item() != 0

    def _learn(self, fitness: Tensor) -> None:
        if self.settings.shaping == "ranks":
            shaped = centred_ranks(fitness)
        elif self.settings.shaping == "top":
            shaped = top_utilities(fitness)
        else:
            shaped = _centred(fitness)
            self._forget_outdated_scale(float(shaped.abs().max()))
        forward, backward = shaped.float().view(2, -1)
        decay = 1 - self.learning_rate * self.settings.weight_decay
        step = self._adam(self._noise.average(forward - backward))
        step.mul_(self.learning_rate)
        if self._has_spread:
            step.mul_(self._log_spread.exp())
        self.mean = step.add_(self.mean if decay == 1 else max(decay, 0) * self.mean)
        if rate := self.settings.sigma_learning_rate:
            curvature = self._noise.average(forward + backward, change=lambda n: n.square_() - 1)
            change = (rate * curvature).clamp(-_MAX_LOG_SPREAD_STEP, _MAX_LOG_SPREAD_STEP)
            self._log_spread = self._log_spread + change

    def _forget_outdated_scale(self, spread: float) -> None:
        """Adam remembers a slope's size for thousands of steps, so a huge penalty stalls it."""
        remembered = float(self._squares.mean() / (1 - _SQUARES_MOMENTUM ** (self.generation + 1)))
        if 0 < (_OUTDATED * spread) ** 2 < remembered:
            shrink = spread / remembered**0.5
            self._momentum, self._squares = self._momentum * shrink, self._squares * shrink * shrink

    def _adam(self, slope: Tensor) -> Tensor:
        """The step, which takes the place of `slope` in memory."""
        self._momentum = slope.lerp(self._momentum, _MOMENTUM)
        self._squares = slope.square_().lerp(self._squares, _SQUARES_MOMENTUM)
        updates = self.generation + 1
        whole = self._momentum, self._squares, slope
        pieces: Iterable[tuple[Tensor, ...]] = [whole]
        if self.genes > _GENES_AT_ONCE:
            pieces = zip(*(each.split(_GENES_AT_ONCE) for each in whole), strict=True)
        for momentum, squares, step in pieces:
            scale = (squares / (1 - _SQUARES_MOMENTUM**updates)).sqrt_().add_(_EPSILON)
            torch.div(momentum / (1 - _MOMENTUM**updates), scale, out=step)
        return slope

    def _tensors(self) -> dict[str, Tensor]:
        return {
            "mean": self.mean,
            "log_spread": self._log_spread,
            "momentum": self._momentum,
            "squares": self._squares,
        }

    def _set_tensors(self, tensors: dict[str, Tensor]) -> None:
        self.mean, self._log_spread = tensors["mean"], tensors["log_spread"]
        self._momentum, self._squares = tensors["momentum"], tensors["squares"]


def _centred(fitness: Tensor) -> Tensor:
    """Fitness less its mean, scaled down if it is huge."""
    within = bounded(fitness)
    if within.min() == within.max():  # or else the rounding of their mean would pass for a slope
        return torch.zeros_like(within)
    if within.abs().max() > _LARGEST_FITNESS:
        within = near_one(within) * _LARGEST_FITNESS
    return within - within.mean()


def centred_ranks(fitness: Tensor) -> Tensor:
    """Ranks scaled to run from -0.5 to 0.5. Ties share the mean of their ranks."""
    below, up_to = _places(fitness)
    ranks = (below + up_to - 1) / (2 * (len(below) - 1)) - 0.5
    return torch.from_numpy(ranks).to(fitness.device)


def top_utilities(fitness: Tensor) -> Tensor:
    """The utilities of NES (Wierstra et al., 2014), less their mean. Ties share theirs.

    They rise steeply towards the best and are level in the worse half, so a rare success counts for
    more than a common mishap.
    """
    count = len(fitness)
    below, up_to = (torch.from_numpy(each).to(fitness.device) for each in _places(fitness))
    ranks = torch.arange(count, 0, -1, dtype=torch.float64, device=fitness.device)
    sums = torch.nn.functional.pad(((count / 2 + 1) / ranks).log().clamp(min=0).cumsum(0), (1, 0))
    return (sums[up_to] - sums[below]) / (up_to - below) - sums[-1] / count


def _places(fitness: Tensor) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each, how many are lower, and how many are no higher."""
    ordered = np.sort(values := fitness.numpy(force=True))
    return ordered.searchsorted(values), ordered.searchsorted(values, "right")
