"""The rules of David Ha's slime volleyball. `Volley.state_fields` describes the state.

The fence is at x = 0, with seat 0 on its left. Speeds are lengths a second.
"""

import math
from typing import Any, TypeAlias

from numpy.typing import NDArray

from neuroevo_envs.compiled import compiled, stream
from neuroevo_envs.game import State, Status

Body: TypeAlias = Any
"""A player or the ball: a record of `x`, `y`, `vx` and `vy`."""

BUTTONS = ("forward", "backward", "jump")
FORWARD, BACKWARD, JUMP = range(3)
LEFT, RIGHT = range(2)

OBSERVATION_NAMES = tuple(
    f"{body}{value}" for body in ("", "ball ", "rival ") for value in ("x", "y", "vx", "vy")
)
OBSERVATION_SCALE = 0.1

TICK = 1 / 30
GRAVITY = -29.4
WALL, GROUND, CEILING = 24.0, 1.5, 48.0
FENCE_RADIUS, FENCE_TOP = 0.5, 3.5
PLAYER_RADIUS, RUN_SPEED, JUMP_SPEED, START = 1.5, 17.5, 13.5, 12.0
BALL_RADIUS, BALL_SPEED, SERVE_HEIGHT, SERVE_STEPS = 0.5, 22.5, 12.0, 30
NUDGE = 0.1
CLEARANCE = NUDGE * TICK


@compiled
def reset(state: State) -> None:
    state.status = Status.RUNNING
    state.info.steps = state.info.left_points = state.info.right_points = 0
    _place(state.left, -START, GROUND, 0.0, 0.0)
    _place(state.right, START, GROUND, 0.0, 0.0)
    state.retreat = state.jump = 0
    _serve(state)


@compiled
def step(state: State, actions: NDArray[Any], rewards: NDArray[Any]) -> None:
    ball, left, right, info = state.ball, state.left, state.right, state.info
    info.steps += 1
    if not (state.lag and stream.uniform(state) < state.lag):
        state.retreat, state.jump = _read(actions[RIGHT])
    _run(left, -1.0, *_read(actions[LEFT]))
    _run(right, 1.0, state.retreat, state.jump)
    last_x = ball.x
    if state.hang > 0:
        state.hang -= 1
    else:
        _fly(ball)
    _bounce(ball, left.x, left.y, left.vx, left.vy, PLAYER_RADIUS)
    _bounce(ball, right.x, right.y, right.vx, right.vy, PLAYER_RADIUS)
    _bounce(ball, 0.0, FENCE_TOP, 0.0, 0.0, FENCE_RADIUS)

    if ball.y <= GROUND + BALL_RADIUS:
        has_left_won = ball.x > 0
        info.left_points += has_left_won
        info.right_points += not has_left_won
        rewards[LEFT] = 1.0 if has_left_won else -1.0
        rewards[RIGHT] = -rewards[LEFT]
        _serve(state)
    else:
        _rebound(ball, last_x)

    if max(info.left_points, info.right_points) >= state.points:
        state.status = Status.TERMINATED
    elif info.steps >= state.max_steps:
        state.status = Status.TRUNCATED


@compiled
def observe(state: State, seat: int, out: NDArray[Any]) -> None:
    side = -1.0 if seat == LEFT else 1.0
    _show(state.left if seat == LEFT else state.right, side, out, 0)
    _show(state.ball, side, out, 4)
    _show(state.right if seat == LEFT else state.left, -side, out, 8)


@compiled
def _show(body: Body, side: float, out: NDArray[Any], first: int) -> None:
    out[first] = body.x * side * OBSERVATION_SCALE
    out[first + 1] = body.y * OBSERVATION_SCALE
    out[first + 2] = body.vx * side * OBSERVATION_SCALE
    out[first + 3] = body.vy * OBSERVATION_SCALE


@compiled
def _place(body: Body, x: float, y: float, vx: float, vy: float) -> None:
    body.x, body.y, body.vx, body.vy = x, y, vx, vy


@compiled
def _serve(state: State) -> None:
    vx = -20 + 40 * stream.uniform(state)
    vy = 10 + 15 * stream.uniform(state)
    _place(state.ball, 0.0, SERVE_HEIGHT, vx, vy)
    state.hang = SERVE_STEPS


@compiled
def _read(buttons: NDArray[Any]) -> tuple[float, float]:
    """Whether a player retreats (1) or advances (-1), and whether it jumps."""
    return buttons[BACKWARD] - buttons[FORWARD], buttons[JUMP]


@compiled
def _run(player: Body, side: float, retreat: float, jump: float) -> None:
    """`side` is the sign of x in the player's half."""
    is_standing = player.y <= GROUND + CLEARANCE
    vy = JUMP_SPEED * jump if is_standing else player.vy + GRAVITY * TICK
    away = RUN_SPEED * retreat
    distance, y = player.x * side + away * TICK, player.y + vy * TICK
    nearest, farthest = FENCE_RADIUS + PLAYER_RADIUS, WALL - PLAYER_RADIUS
    player.x, player.y = side * min(max(distance, nearest), farthest), max(y, GROUND)
    player.vx = side * away if (nearest < distance) & (distance < farthest) else 0.0
    player.vy = vy if y > GROUND else 0.0


@compiled
def _fly(ball: Body) -> None:
    ball.vy += GRAVITY * TICK
    square = ball.vx * ball.vx + ball.vy * ball.vy
    if square > BALL_SPEED * BALL_SPEED:
        slowing = BALL_SPEED / math.sqrt(square)
        ball.vx *= slowing
        ball.vy *= slowing
    ball.x += ball.vx * TICK
    ball.y += ball.vy * TICK


@compiled
def _bounce(ball: Body, x: float, y: float, vx: float, vy: float, radius: float) -> None:
    """Off a round body, if they overlap. The ball is pushed out by whole nudges."""
    dx, dy, reach = ball.x - x, ball.y - y, radius + BALL_RADIUS
    square = dx * dx + dy * dy
    if 0 < square < reach * reach:
        distance = math.sqrt(square)
        nx, ny = dx / distance, dy / distance
        push = NUDGE * math.ceil((reach - distance) / NUDGE)
        twice_inward = 2 * ((ball.vx - vx) * nx + (ball.vy - vy) * ny)
        ball.x += push * nx
        ball.y += push * ny
        ball.vx -= twice_inward * nx
        ball.vy -= twice_inward * ny


@compiled
def _rebound(ball: Body, last_x: float) -> None:
    """Off the walls, the ceiling and the sides of the fence."""
    if abs(ball.x) >= WALL - BALL_RADIUS:
        ball.x, ball.vx = math.copysign(WALL - BALL_RADIUS - CLEARANCE, ball.x), -ball.vx
    if ball.y >= CEILING - BALL_RADIUS:
        ball.y, ball.vy = CEILING - BALL_RADIUS - CLEARANCE, -ball.vy
    side, reach = math.copysign(1.0, last_x), FENCE_RADIUS + BALL_RADIUS
    if ball.y <= FENCE_TOP and ball.x * side <= reach < last_x * side:
        ball.x, ball.vx = side * (reach + CLEARANCE), -ball.vx
