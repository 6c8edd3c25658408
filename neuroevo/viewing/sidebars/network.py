"""A sidebar with the network, and each node's value as it plays."""

import numpy as np
import torch

from neuroevo.playing.diagram.drawing import Diagram
from neuroevo.playing.replay import Replay
from neuroevo.viewing.sidebars.scene import Moment
from neuroevo_envs.canvas import pygame


class NetworkView:
    def __init__(self, replay: Replay) -> None:
        self.diagram = Diagram(replay.agent, replay.action_names())

    @torch.no_grad()
    def draw(self, moment: Moment) -> pygame.Surface:
        wiring = self.diagram.wiring
        values = np.nan_to_num(wiring.values(moment.observation, moment.memory).numpy())
        chosen = [0] * bool(moment.chosen) if wiring.rates_one_move else moment.chosen
        return self.diagram.draw(values, chosen, int(moment.scores.argmax()))
