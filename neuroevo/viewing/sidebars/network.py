"""A sidebar with the network, and each node's value as it plays."""

import numpy as np
import torch
from numpy.typing import NDArray

from neuroevo.playing.diagram.drawing import Diagram, Values
from neuroevo.viewing.sidebars.scene import Moment, OwnReplay
from neuroevo_envs.canvas import pygame


class NetworkView:
    def __init__(self, replay: OwnReplay) -> None:
        self.diagram = Diagram(replay.agent, replay.action_names())
        self._policy = policy = replay.agent.policy
        self._decimals = []
        if statistics := policy.inputs and policy.inputs.statistics:  # enough to see each one move
            self._decimals = (1 - statistics.deviation.log10().floor()).clamp(2, 6).int().tolist()

    @torch.no_grad()
    def draw(self, moment: Moment) -> pygame.Surface:
        wiring = self.diagram.wiring
        values = np.nan_to_num(wiring.values(moment.observation, moment.memory).numpy())
        chosen = [0] * bool(moment.chosen) if wiring.rates_one_move else moment.chosen
        rated, readings = int(moment.scores.argmax()), self._in_units_of_the_env(values, moment)
        return self.diagram.draw(values, chosen, rated, readings, self._decimals)

    def _in_units_of_the_env(self, values: NDArray[np.float32], moment: Moment) -> Values:
        """Inputs before they are normalised, and a Box's numbers as they are played."""
        inputs, actions, wiring = self._policy.inputs, self._policy.actions, self.diagram.wiring
        readings = values.copy()
        if inputs and inputs.statistics:
            readings[: wiring.inputs] = inputs.unscaled(moment.observation).numpy()
        if not actions.parts:
            played = actions.decode(torch.from_numpy(moment.scores)).flatten()
            readings[wiring.inputs : wiring.inputs + wiring.outputs] = played.numpy()
        return readings
