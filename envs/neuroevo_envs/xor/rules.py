"""Each step shows a pair of bits, and the answer is a number from 0 to 1."""

from typing import Any

from numpy.typing import NDArray

from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.stream import below
from neuroevo_envs.game import State, Status

CASES = 4
"""A case is its two bits, read as a number."""


@compiled
def truth(case: int) -> int:
    return (case >> 1) ^ (case & 1)


@compiled
def reset(state: State) -> None:
    """The order is shuffled, so that a network with a memory cannot answer by counting."""
    for turn in range(CASES):
        other = below(state, turn + 1)
        state.order[turn] = state.order[other]
        state.order[other], state.answers[turn] = turn, 0
    state.info.score, state.info.steps, state.info.right, state.info.won = 0, 0, 0, False
    state.status = Status.RUNNING


@compiled
def step(state: State, action: NDArray[Any]) -> float:
    case, info = state.order[state.info.steps], state.info
    state.answers[case] = action[0]
    error = state.answers[case] - truth(case)
    reward: float = 1 - error * error
    info.score += reward
    info.steps += 1
    info.right += abs(error) < 0.5
    info.won = info.right == CASES
    if info.steps == CASES:
        state.status = Status.TERMINATED
    return reward


@compiled
def observe(state: State, out: NDArray[Any]) -> None:
    case = state.order[min(state.info.steps, CASES - 1)]
    out[0], out[1] = case >> 1, case & 1
