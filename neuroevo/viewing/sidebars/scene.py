"""A replay with pictures beside it of what its policy makes of each step."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.playing.replay import Replay
from neuroevo.playing.seated.replay import CompiledReplay
from neuroevo.protocol.evolution import Scene
from neuroevo.viewing.sidebars.seat import SeatReplay
from neuroevo_envs import canvas
from neuroevo_envs.canvas import pygame
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import pack

OwnReplay = Replay | SeatReplay
"""A game that is played one of the agent's moves at a time."""


class Moment(NamedTuple):
    """The policy before a step."""

    observation: Tensor
    """Packed."""
    memory: Tensor
    scores: NDArray[np.float32]
    chosen: list[int]
    """Which of the scores are played next. A Box has none, and neither has a game that is over."""


class Sidebar(Protocol):
    def draw(self, moment: Moment) -> pygame.Surface: ...


class WithSidebars:
    def __init__(self, replay: Scene, kinds: Sequence[Callable[[OwnReplay], Sidebar]]) -> None:
        if isinstance(replay, CompiledReplay):
            replay = SeatReplay(replay)
        if not isinstance(replay, OwnReplay):
            raise InputError(
                "--panel and --network need a checkpoint of one agent that plays alone, or that "
                "plays a compiled game against random play or a rival with the same policy"
            )
        self._replay, agent = replay, replay.agent
        self._sidebars = [kind(replay) for kind in kinds]
        self._step = agent.policy.bind_with_memory(agent.genome[None])
        self._memory = agent.policy.blank_memory()
        self.frames_per_second = replay.frames_per_second

    @property
    def score(self) -> float:
        return self._replay.score

    def advance(self) -> bool:
        if not len(self._memory):
            return self._replay.advance()
        (*_, memory), before = self._think(), self._replay.steps
        has_moved = self._replay.advance()
        if self._replay.steps > before + 1:
            raise InputError("this game's replay skips steps, so it cannot show a policy's memory")
        if self._replay.steps > before:
            self._memory = memory
        return has_moved

    def moment(self) -> Moment:
        replay, actions = self._replay, self._replay.agent.policy.actions
        observation, scores, _ = self._think()
        chosen = []
        if actions.parts and len(coming := replay.coming):
            picks = np.ravel(coming[0] - getattr(actions.space, "start", 0))
            chosen = (np.cumsum([0, *actions.parts[:-1]]) + picks).tolist()
        return Moment(observation, self._memory, scores.numpy(), chosen)

    def draw(self) -> pygame.Surface:
        moment, gap = self.moment(), canvas.blank(canvas.MARGIN, 1)
        sidebars = [each.draw(moment) for each in self._sidebars]
        return canvas.beside(self._replay.draw(), gap, *sidebars)

    @torch.no_grad()
    def _think(self) -> tuple[Tensor, Tensor, Tensor]:
        """The packed observation, its scores, and the memory after them."""
        replay = self._replay
        seen = torch.tensor(pack(replay.task.observation_space, [replay.observation]))
        scores, memory = self._step(seen[None], self._memory[None, None])
        return seen[0], scores[0, 0], memory[0, 0]
