"""A game of your own for two players. docs/tutorials/self-play.md explains it.

python -m neuroevo.train --env examples.pong:Pong-v0 --generations 100
"""

import numpy as np
from gymnasium.spaces import Box, Discrete

from neuroevo_envs import register_game
from neuroevo_envs.compiled import compiled, stream
from neuroevo_envs.game import Game, Rules, Status

UP, STAY, DOWN = range(3)
REACH = 0.25


@compiled
def reset(state):
    state.status, state.info.steps = Status.RUNNING, 0
    state.x = state.y = state.paddles[0] = state.paddles[1] = 0
    state.vx = 0.04 if stream.below(state, 2) else -0.04
    state.vy = 0.08 * stream.uniform(state) - 0.04


@compiled
def step(state, actions, rewards):
    state.info.steps += 1
    for seat in range(2):
        state.paddles[seat] = min(max(state.paddles[seat] + 0.04 * (actions[seat] - STAY), -1), 1)
    state.x, state.y = state.x + state.vx, state.y + state.vy
    if abs(state.y) > 1:
        state.y, state.vy = np.sign(state.y), -state.vy
    if abs(state.x) >= 1:
        seat = int(state.x > 0)
        miss = state.y - state.paddles[seat]
        state.x, state.vx, state.vy = np.sign(state.x), -state.vx, 0.4 * miss
        if abs(miss) > REACH:
            state.status, rewards[seat], rewards[1 - seat] = Status.TERMINATED, -1, 1
    if state.status == Status.RUNNING and state.info.steps == 1000:
        state.status = Status.TRUNCATED


@compiled
def observe(state, seat, out):
    side = 2 * seat - 1  # mirrored, so that one policy can play on either side
    out[0], out[1] = side * state.x, state.y - state.paddles[seat]
    out[2], out[3] = 10 * side * state.vx, 10 * state.vy
    out[4], out[5] = state.paddles[seat], state.paddles[1 - seat]


class Pong(Game):
    seats = 2
    action_names = ("up", "stay", "down")
    idle_action = STAY
    frames_per_second = 30

    def rules(self):
        return Rules(reset, step, observe)

    def observation_space(self):
        return Box(-8, 8, (6,))

    def action_space(self):
        return Discrete(3)

    def state_fields(self):
        return dict.fromkeys(["x", "y", "vx", "vy"], np.float64) | {"paddles": (np.float64, 2)}

    def draw(self, state):
        from neuroevo_envs import canvas

        court = canvas.blank(420, 300)
        for x, y in zip((0, 410), state.paddles, strict=True):
            court.fill(canvas.TEXT, (x, 150 + 120 * (y - REACH), 10, 240 * REACH))
        court.fill(canvas.GOLD, (205 + 195 * state.x, 145 + 120 * state.y, 10, 10))
        return court


register_game("Pong-v0", f"{__name__}:Pong")
