"""A game of your own: move a paddle to catch falling balls. See docs/how-to/own-game.md.

python -m neuroevo.train --env examples.catch:Catch-v0 --target 20
"""

import numpy as np
from gymnasium.spaces import Box, Discrete
from pydantic import Field

from neuroevo_envs import register_game
from neuroevo_envs.compiled import compiled, stream
from neuroevo_envs.game import Game, Rules, Status

LEFT, STAY, RIGHT = range(3)


@compiled
def drop_ball(state):
    state.ball, state.height = stream.below(state, state.size), state.size


@compiled
def reset(state):
    state.status = Status.RUNNING
    state.info.score = state.info.steps = 0
    state.paddle = state.size // 2
    drop_ball(state)


@compiled
def step(state, action):
    state.info.steps += 1
    state.paddle = min(max(state.paddle + action - STAY, 0), state.size - 1)
    state.height -= 1
    if state.height > 0:
        return 0.0
    if state.paddle != state.ball:
        state.status = Status.TERMINATED
        return 0.0
    state.info.score += 1
    if state.info.score == state.balls:
        state.status = Status.TERMINATED
    drop_ball(state)
    return 1.0


@compiled
def observe(state, out):
    out[0] = (state.ball - state.paddle) / state.size
    out[1] = state.height / state.size


class Catch(Game):
    size: int = Field(8, ge=2, le=64)
    balls: int = Field(20, ge=1)

    action_names = ("left", "stay", "right")
    idle_action = STAY
    frames_per_second = 6

    def rules(self):
        return Rules(reset, step, observe)

    def observation_space(self):
        return Box(-1, 1, (2,))

    def observation_names(self):
        return "ball to the right", "ball's height"

    def action_space(self):
        return Discrete(3)

    def state_fields(self):
        return dict.fromkeys(["size", "balls", "paddle", "ball", "height"], np.int64)

    def text(self, state):
        rows = [["."] * self.size for _ in range(self.size + 1)]
        rows[-1][state.paddle], rows[self.size - state.height][state.ball] = "=", "o"
        return "\n".join(map(" ".join, rows))


register_game("Catch-v0", f"{__name__}:Catch")
