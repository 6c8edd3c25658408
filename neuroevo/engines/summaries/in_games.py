"""A compiled game whose rules also keep summaries, so that no engine needs to know of them."""

import copy
import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, ClassVar

import numpy as np

from neuroevo.engines.summaries.arithmetic import Reader, Summary, compile_program, observed_index
from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.lanes import local_floats
from neuroevo_envs.core.observations import packed_shape
from neuroevo_envs.game import Fields, Game, Rules, State


def summarising(game: Game, summaries: tuple[Summary, ...]) -> Game:
    """`game`, which has one seat, with each summary among its results."""
    if not summaries:
        return game
    summarised = copy.copy(game)
    object.__setattr__(summarised, "__class__", _subclass(type(game), summaries))
    return summarised


@cache
def _subclass(base: Any, summaries: tuple[Summary, ...]) -> type:
    class Summarising(base):  # type: ignore[misc]
        results: ClassVar[Fields] = {**base.results, **{s.name: np.float64 for s in summaries}}
        check_on_first_use: ClassVar[bool] = False

        def state_fields(self) -> Fields:
            tallies = (field for each in summaries for field in _tally_fields(each))
            return {**super().state_fields(), **dict.fromkeys(tallies, np.float64)}

        def rules(self) -> Rules:
            size = math.prod(packed_shape(self.observation_space()))
            return _with_summaries(super().rules(), summaries, size)

    return Summarising


def _tally_fields(summary: Summary) -> tuple[str, str]:
    return f"total of {summary.name}", f"steps of {summary.name}"


@lru_cache(maxsize=64)
def _with_summaries(rules: Rules, summaries: tuple[Summary, ...], size: int) -> Rules:
    reset, step, observe = rules
    clear, note = (_in_turn([make(each) for each in summaries]) for make in (_clearing, _noting))
    looks = any(observed_index(name) is not None for each in summaries for name in each.reads)
    new_observation = local_floats(size)

    @compiled
    def reset_summaries(state: State) -> None:
        reset(state)
        clear(state)

    @compiled
    def step_summaries(state: State, action: Any) -> Any:
        observation = new_observation()
        if looks:
            observe(state, observation)
        reward = step(state, action)
        note((state, np.float64(reward), observation))
        return reward

    return Rules(reset_summaries, step_summaries, observe)


def _in_turn(functions: list[Callable[[Any], None]]) -> Callable[[Any], None]:
    if not (half := len(functions) // 2):
        return functions[0]
    first, second = _in_turn(functions[:half]), _in_turn(functions[half:])

    @compiled
    def both(argument: Any) -> None:
        first(argument)
        second(argument)

    return both


def _clearing(summary: Summary) -> Callable[[State], None]:
    name, (total, steps) = summary.name, _tally_fields(summary)
    blank = 0.0 if summary.kind == "sum" else math.nan

    @compiled
    def clear(state: State) -> None:
        state.info[name], state[total], state[steps] = blank, 0.0, 0.0

    return clear


def _noting(summary: Summary) -> Callable[[Any], None]:
    """`@compiled`: takes in a step, as (state, reward, observation)."""
    name, (total, steps) = summary.name, _tally_fields(summary)
    value_at = compile_program(summary.program, _reader_of)
    is_mean, is_sum, is_min, is_max = (summary.kind == k for k in ("mean", "sum", "min", "max"))

    @compiled
    def note(step: Any) -> None:
        state, value = step[0], value_at(step)
        so_far = state.info[name]
        if math.isnan(value) or (is_min and so_far < value) or (is_max and so_far > value):
            return
        if is_mean:
            state[total], state[steps] = state[total] + value, state[steps] + 1
            value = state[total] / state[steps]
        state.info[name] = so_far + value if is_sum else value

    return note


def _reader_of(name: str) -> Reader:
    index = observed_index(name)

    @compiled
    def result(step: Any) -> float:
        return np.float64(step[0].info[name])

    @compiled
    def observed(step: Any) -> float:
        return np.float64(step[2][index])

    return _reward if name == "reward" else result if index is None else observed


@compiled
def _reward(step: Any) -> float:
    return np.float64(step[1])
