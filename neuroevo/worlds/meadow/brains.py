"""What an agent perceives, and the network of its own that steers it."""

from typing import NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Box, MultiDiscrete

from neuroevo.agents import Field, Senses
from neuroevo.agents.arguments import Floats, Indices
from neuroevo.engines.compute import torch_threads
from neuroevo.policies import MLPSettings

TURNS = np.array([-1.2, -0.5, 0.0, 0.5, 1.2])
"""Radians in a step."""
PACES = np.array([0.05, 0.5, 1.0])
"""Shares of its top speed. An agent at rest still creeps, so that its velocity has a heading."""
GLANCES = np.array([-0.7, 0.0, 0.7])
"""Radians from its heading at which an agent looks at the grass, half its sight away."""
INPUTS = 1 + 1 + len(GLANCES) + 2 + 2
WEIGHT_RANGE = 2.0
"""A weight gene of 0 stands for minus this, and one of 1 for plus this."""
_FAINTEST_GRASS = 0.02


class Sighting(NamedTuple):
    """The nearest of some kind that each agent sees."""

    who: Indices
    distance: Floats


class Brains:
    """One MLP for each agent, all run in one batched pass."""

    def __init__(self, settings: MLPSettings, device: str) -> None:
        actions = MultiDiscrete([len(TURNS), len(PACES)])
        self._policy = settings.build(Box(-1, 1, (INPUTS,)), actions)
        self._device = device
        self.weight_count = self._policy.genes

    def steer(self, genes: Floats, observations: Floats) -> tuple[Floats, Floats]:
        """Each agent's turn [n] and pace [n], from genes [n, weight_count] and [n, INPUTS]."""
        with torch_threads(1):  # the networks are too small for more threads to gain anything
            weights = (torch.from_numpy(genes).to(self._device) - 0.5) * (2 * WEIGHT_RANGE)
            inputs = torch.from_numpy(observations).to(self._device)
            turn, pace = self._policy.act(weights, inputs[:, None])[:, 0].cpu().numpy().T
        return TURNS[turn], PACES[pace]


def look_at_grass(grass: Field, pos: Floats, heading: Floats, sight: Floats) -> Floats:
    """[n, 4]: the grass underfoot, and its contrast with that at each glance.

    A contrast, unlike a difference, is as plain in a grazed meadow as in a lush one.
    """
    glances = pos[:, None] + direction(heading[:, None] + GLANCES) * sight[:, None, None] / 2
    here, there = grass.sample(pos)[:, None], grass.sample(glances.reshape(-1, 2))
    there = there.reshape(-1, len(GLANCES))
    return np.hstack([here, (there - here) / (there + here + _FAINTEST_GRASS)])


def look_at_agents(senses: Senses, seen: Sighting, heading: Floats, sight: Floats) -> Floats:
    """[n, 2]: the way to another agent, ahead and to the side. It fades to zero with distance."""
    x, y = senses.offsets_to(seen.who).T
    nearness = np.maximum(1 - seen.distance / sight, 0)
    return direction(np.arctan2(y, x) - heading) * nearness[:, None]


def direction(angles: Floats) -> Floats:
    """Unit vectors [..., 2]."""
    return np.stack([np.cos(angles), np.sin(angles)], -1)
