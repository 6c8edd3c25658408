"""The rules of racing, on any kind of road. `Racing.state_fields` describes the state.

Lengths are metres. As in a picture, y runs down, so a larger angle is further to the right.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.compiled import compiled, maths, stream
from neuroevo_envs.game import Rules, State, Status

ACTIONS = ("steering", "throttle")
STEERING, THROTTLE = range(2)

STEPS_A_SECOND = 25
TOP_SPEED, TIGHTEST_RADIUS = 40.0, 3.0
GRIP, ENGINE, BRAKES, FRICTION = 24.0, 16.0, 20.0, 1.0
"""Metres a second squared. The engine's push fades to nothing at top speed."""
WHEEL_RATE = 0.25
"""How far the steering wheel turns in a step, where 1 is full lock."""
HALF_LENGTH, HALF_WIDTH = 2.0, 1.0
CHECKPOINT, PATIENCE = 10.0, 5 * STEPS_A_SECOND
"""A car has to get this much further within so many steps."""

REACH, USUAL_RAY = 60.0, 12.0
RAY_DEGREES = (-145, -110, -80, -50, -30, -12, 0, 12, 30, 50, 80, 110, 145)
"""The outermost look back, to where a hairpin goes on."""
RAYS, AHEAD = len(RAY_DEGREES), RAY_DEGREES.index(0)
RAY_TURNS = np.exp(1j * np.radians(RAY_DEGREES))
_BODY = 1 / np.maximum(abs(RAY_TURNS.real) / HALF_LENGTH, abs(RAY_TURNS.imag) / HALF_WIDTH)
"""How much of each ray lies within the car."""

OBSERVATION_NAMES = (
    *(
        f"{'left' if each < 0 else 'right'} {abs(each)}°" if each else "ahead"
        for each in RAY_DEGREES
    ),
    "speed",
    "wheel",
)


class Road(NamedTuple):
    """What the rules need of a kind of track, as `@compiled` functions."""

    prepare: Callable[[State], None]
    """Set `length`, `start_x`, `start_y` and `start_heading`."""
    locate: Callable[[State], float]
    """How far round the lap the car is, from any fixed point. It is called after each move."""
    cast: Callable[[State, complex, float], float]
    """(state, direction, reach) gives the distance from the car to the edge of the road."""


@cache
def rules_on(road: Road) -> Rules:
    prepare, locate, cast = road

    @compiled
    def look(state: State) -> bool:
        """Cast the rays, and tell whether one of them ends within the car."""
        forward, touches = direction(state.heading), False
        for ray in range(RAYS):
            state.rays[ray] = cast(state, forward * RAY_TURNS[ray], REACH)
            touches |= state.rays[ray] < _BODY[ray]
        return touches

    @compiled
    def reset(state: State) -> None:
        state.status = Status.RUNNING
        state.info.score = state.info.laps = state.info.speed = state.info.steps = 0
        state.info.won = state.info.crashed = False
        state.speed = state.wheel = state.throttle = state.distance = 0
        state.checkpoint, state.deadline = CHECKPOINT, PATIENCE
        prepare(state)
        aside = direction(state.start_heading) * 1j * (2 * stream.uniform(state) - 1)
        state.x, state.y = state.start_x + aside.real, state.start_y + aside.imag
        state.heading = state.start_heading + 0.2 * (stream.uniform(state) - 0.5)
        state.place = locate(state)
        look(state)

    @compiled
    def step(state: State, action: NDArray[np.float32]) -> float:
        state.info.steps += 1
        turn = _drive(state, _bounded(action[STEERING]), _bounded(action[THROTTLE]))
        # It moves along the ray ahead, so it cannot pass through a wall, however thin.
        wish, room = state.speed / STEPS_A_SECOND, max(state.rays[AHEAD] - HALF_LENGTH, 0.0)
        move = direction(state.heading) * min(wish, room)
        state.x, state.y = state.x + move.real, state.y + move.imag
        state.heading += turn
        place = locate(state)
        gain, state.place = place - state.place, place
        state.distance += gain - state.length * maths.nearest(gain / state.length)
        return _judge(state, look(state) or wish > room)

    return Rules(reset, step, observe)


@compiled
def observe(state: State, out: NDArray[Any]) -> None:
    # Near walls stand out, and usual values lie on both sides of 0, which speeds up learning.
    for ray in range(RAYS):
        out[ray] = (state.rays[ray] - USUAL_RAY) / (state.rays[ray] + USUAL_RAY)
    out[RAYS] = 2 * state.speed / TOP_SPEED - 1
    out[RAYS + 1] = state.wheel


@compiled
def direction(angle: float) -> complex:
    sine, cosine = maths.sin_cos(angle)
    return complex(cosine, sine)


@compiled
def _drive(state: State, steering: float, throttle: float) -> float:
    """Work the wheel and the pedals. Returns the angle that the car turns by in this step."""
    state.wheel += min(max(steering - state.wheel, -WHEEL_RATE), WHEEL_RATE)
    state.throttle = throttle
    push = throttle * (ENGINE * (1 - state.speed / TOP_SPEED) if throttle > 0 else BRAKES)
    state.speed = speed = max(state.speed + (push - FRICTION) / STEPS_A_SECOND, 0.0)
    # The tyres have only so much grip, and what the pedals take is lost to steering.
    sideways = math.sqrt(GRIP * GRIP - push * push)
    radius = max(speed * speed / sideways, TIGHTEST_RADIUS)
    return float(state.wheel * speed / (radius * STEPS_A_SECOND))


@compiled
def _judge(state: State, has_crashed: bool) -> float:
    """Bring the results and the status up to date. Returns what the score has gained."""
    info, before = state.info, state.info.score
    info.laps = min(max(state.distance / state.length, 0.0), state.laps)
    info.speed = state.distance * STEPS_A_SECOND / info.steps
    info.won = info.laps == state.laps
    info.crashed = has_crashed and not info.won
    info.score = 100 * info.laps / state.laps + (info.speed if info.won else 0.0)
    if state.distance >= state.checkpoint:
        state.checkpoint, state.deadline = state.distance + CHECKPOINT, info.steps + PATIENCE
    if info.won or info.crashed:
        state.status = Status.TERMINATED
    elif info.steps == state.deadline:
        state.status = Status.TRUNCATED
    return float(info.score - before)


@compiled
def _bounded(action: Any) -> float:
    """NaN counts as 0, since the car's place has to stay a number."""
    return min(max(np.float64(action), -1.0), 1.0) if action == action else 0.0
