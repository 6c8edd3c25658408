"""A sidebar with the network, and each node's value as it plays."""

import numpy as np
import torch
from torch import Tensor

from neuroevo.playing.diagram.drawing import Diagram
from neuroevo.viewing.sidebars.scene import Moment, OwnReplay
from neuroevo_envs.canvas import pygame


class NetworkView:
    def __init__(self, replay: OwnReplay) -> None:
        self.diagram = Diagram(replay.agent, replay.action_names())
        self._inputs = replay.agent.policy.inputs

    @torch.no_grad()
    def draw(self, moment: Moment) -> pygame.Surface:
        wiring = self.diagram.wiring
        values = np.nan_to_num(wiring.values(moment.observation, moment.memory).numpy())
        chosen = [0] * bool(moment.chosen) if wiring.rates_one_move else moment.chosen
        readings = self._readings(moment.observation)
        return self.diagram.draw(values, chosen, int(moment.scores.argmax()), readings)

    def _readings(self, observation: Tensor) -> list[str]:
        """Normalised inputs in the env's own units, with enough decimals to see each one move."""
        if self._inputs is None or self._inputs.statistics is None:
            return []
        decimals = (1 - self._inputs.statistics.deviation.log10().floor()).clamp(2, 6).int()
        raw = self._inputs.unscaled(observation)
        return [f"{v:.{d}f}" for v, d in zip(raw.tolist(), decimals.tolist(), strict=True)]
