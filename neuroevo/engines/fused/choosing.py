"""A compiled policy and a game's action mask, as one function that both fused engines call."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from neuroevo.engines.errors import ObstacleError
from neuroevo.engines.task import Task
from neuroevo.policies import CompiledPolicy, Policy
from neuroevo.policies.policy import Floats
from neuroevo.policies.spaces import forbid
from neuroevo_envs.compiled import compiled
from neuroevo_envs.core.observations import MASK, packed_shape, span_of
from neuroevo_envs.game import Game, State


class Player(NamedTuple):
    """A sight is a flat observation, followed by the action mask if that comes from elsewhere."""

    game: Game
    compiled: CompiledPolicy
    look: Callable[[State, Floats], None]
    """`@compiled`: writes the sight."""
    choose: Callable[[Floats, Floats, Floats], int]
    """`@compiled`: (weights, sight, scratch) to a choice, as from `CompiledPolicy.decide`."""
    pick: Callable[[Floats, int, Floats], int]
    """`@compiled`: (array, where the scores start in it, mask) to a choice."""
    keep: Callable[[int, Floats, Any, int, int], None]
    """`@compiled`: (choice, the array that it is from, target, start, stride) writes the action."""
    observation_size: int
    sight_size: int
    mask_at: int | None
    """Where in a sight the mask starts, if there is one."""
    score_size: int
    memory_size: int
    action_size: int
    action_dtype: type


def player_for(task: Task, policy: Policy) -> Player:
    """An `ObstacleError` says why there is none."""
    game, form, actions = task.compiled, policy.compile(), policy.actions
    if game is None:
        if task.is_compiled:
            raise ObstacleError(f"the fused engine cannot play {task.id} through wrappers")
        if task.why_no_twin:
            raise ObstacleError(f"no twin can stand in for {task.id}, since {task.why_no_twin}")
        raise ObstacleError(f"the fused engine plays only compiled games, and not {task.id}")
    if form is None:
        raise ObstacleError(
            f"the fused engine has no compiled form of the policy {type(policy).__name__}"
        )
    size, decode = math.prod(packed_shape(task.observation_space)), actions.compile()
    observe, write_mask = game.rules().observe, game.action_mask()
    is_masked = task.manner.masks and bool(write_mask or (task.game and task.mask_source))
    mask_at = size if write_mask or not is_masked else span_of(task.observation_space, MASK).start
    mask_end, rate, scores_at = mask_at + actions.size, form.rate, form.scores_at
    if is_masked and rate is None:
        raise ObstacleError(
            "the policy's compiled form gives no scores, which an action mask needs"
        )
    action_size = math.prod(actions.shape) if actions.is_vector else 1
    appends_mask = bool(is_masked and write_mask)

    @compiled
    def look_with_mask(state: State, sight: Floats) -> None:
        observe(state, sight[:size])
        write_mask(state, sight[size:])  # type: ignore[misc]

    @compiled
    def pick(scores: Floats, start: int, mask: Floats) -> int:
        if is_masked:
            forbid(scores, start, mask)
        return decode(scores, start)

    @compiled
    def choose_legal(weights: Floats, sight: Floats, scratch: Floats) -> int:
        rate(weights, sight, scratch)  # type: ignore[misc]
        return pick(scratch, scores_at, sight[mask_at:mask_end])

    @compiled
    def keep_index(choice: int, scratch: Floats, kept: Any, start: int, stride: int) -> None:
        kept[start] = choice

    @compiled
    def keep_vector(choice: int, scratch: Floats, kept: Any, start: int, stride: int) -> None:
        for item in range(action_size):
            kept[start + item * stride] = scratch[choice + item]

    return Player(
        game,
        form,
        look=look_with_mask if appends_mask else observe,
        choose=choose_legal if is_masked else form.decide,
        pick=pick,
        keep=keep_vector if actions.is_vector else keep_index,
        observation_size=size,
        sight_size=mask_end if appends_mask else size,
        mask_at=mask_at if is_masked else None,
        score_size=actions.size,
        memory_size=policy.memory_size,
        action_size=action_size,
        action_dtype=np.float32 if actions.is_vector else np.int64,
    )
