import math

import numpy as np
from gymnasium.spaces import Box, Discrete
from pydantic import Field

from neuroevo_envs import register_game
from neuroevo_envs.compiled import compiled, rays, shared, stream
from neuroevo_envs.game import Game, Rules, Status

SIGHT = 6


@compiled
def look(state, turn):
    walls, angle = shared.read(state.walls), state.heading + turn
    return rays.to_cells(walls, state.x, state.y, math.cos(angle), math.sin(angle), SIGHT)


@compiled
def reset(state):
    state.status, state.info.score, state.info.steps = Status.RUNNING, 0, 0
    state.x = state.y = 1.5
    state.heading = stream.uniform(state) * math.pi / 2


@compiled
def step(state, action):
    state.info.steps += 1
    state.heading += 0.4 * (action - 1)
    if look(state, 0) < 0.3 or state.info.steps == 200:
        state.status = Status.TERMINATED
        return 0.0
    state.x += 0.25 * math.cos(state.heading)
    state.y += 0.25 * math.sin(state.heading)
    gain = max(int(state.x + state.y) - state.info.score, 0)
    state.info.score += gain
    return float(gain)


@compiled
def observe(state, out):
    for ray in range(5):
        out[ray] = look(state, 0.6 * (ray - 2)) / SIGHT
    out[5] = math.sin(state.heading - math.pi / 4)


class Maze(Game):
    size: int = Field(40, ge=4, le=4000)

    def rules(self):
        return Rules(reset, step, observe)

    def shared_arrays(self):
        walls = np.random.default_rng(0).random((self.size, self.size)) < 0.15
        walls[:3, :3] = False
        return {"walls": walls}

    def state_fields(self):
        return dict.fromkeys(["x", "y", "heading"], np.float64)

    def observation_space(self):
        return Box(-1, 1, (6,))

    def action_space(self):
        return Discrete(3)


register_game("Maze-v0", f"{__name__}:Maze")
