"""A sample of observations, and the scale of each value once its stray readings are left out."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.policies.inputs import MAX_DEVIATIONS, Spread

_BULK = 0.8
"""This share of the readings that differ from the median is never stray."""
_FAR = 20
"""A reading is far if it lies this many times further from the median than all of the bulk."""
_PHASE_IN_EPISODES = 0.25


class Readings(NamedTuple):
    values: Tensor
    """[N, values]. Those of one episode are in the order of its steps."""
    episodes: Tensor
    """[N]: the number of each row's episode."""

    def ordinary(self) -> Tensor:
        """The values in float64, with NaN for each stray one, such as a sensor's glitch.

        Far readings are not stray if they are a phase of the game: they last, they keep changing,
        and a fair share of the episodes has them.
        """
        episodes, order = self.episodes.sort(stable=True)
        values = self.values[order].double()
        values = values.where(values.isfinite(), torch.nan)
        distances = (values - values.nanmedian(0).values).abs()
        zeros, others = (distances == 0).sum(0), (distances > 0).sum(0)
        edge = (zeros + _BULK * (others - 1).clamp(min=0)).long().clamp(max=len(values) - 1)
        is_far = distances > _FAR * distances.sort(0).values.gather(0, edge[None])

        is_same_episode = (episodes[1:] == episodes[:-1])[:, None]
        goes_on = is_far[1:] & is_far[:-1] & (values[1:] != values[:-1]) & is_same_episode
        counts = torch.zeros(int(episodes[-1]) + 1, values.shape[1])
        is_met = counts.index_add_(0, episodes, is_far.float()) > 0
        is_phase = 2 * goes_on.sum(0) >= is_far.sum(0)
        is_phase &= is_met.float().mean(0) >= _PHASE_IN_EPISODES
        return values.where(~is_far | is_phase, torch.nan)


def scale_of(values: Tensor) -> Spread:
    """A spread that clips none of `values` [N, values], NaN aside. A constant's deviation is 0."""
    mean = values.nanmean(0).nan_to_num(0)
    distances = (values - mean).abs()
    deviation = distances.square().nanmean(0).sqrt().nan_to_num(0)
    deviation = deviation.maximum(distances.nan_to_num(0).amax(0) / MAX_DEVIATIONS)
    return Spread(mean.float().numpy(), deviation.float().numpy())


def clipped_share(values: Tensor, spread: Spread) -> NDArray[np.float64]:
    """For each of `values` [N, values], the share of its readings that this spread clips."""
    mean, deviation = spread.usable()
    shares: NDArray[np.float64] = (abs(values.numpy() - mean) > MAX_DEVIATIONS * deviation).mean(0)
    return shares
