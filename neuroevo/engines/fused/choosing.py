"""A compiled policy and a game's action mask, as one function that both fused engines call."""

import math
from collections.abc import Callable
from typing import NamedTuple

from neuroevo.engines.errors import ObstacleError
from neuroevo.engines.task import Task
from neuroevo.policies import Actions, CompiledPolicy, Policy
from neuroevo.policies.policy import Floats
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
    observation_size: int
    sight_size: int
    mask_at: int | None
    """Where in a sight the mask starts, if there is one."""
    actions: Actions
    memory_size: int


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
    size = math.prod(packed_shape(task.observation_space))
    observe, write_mask = game.rules().observe, game.action_mask()
    is_masked = task.uses_masks and bool(write_mask or (task.game and task.mask_source))
    mask_at = size if write_mask or not is_masked else span_of(task.observation_space, MASK).start
    mask_end, choose_action = (
        mask_at + actions.size * is_masked,
        form.choosing(actions, is_masked=is_masked),
    )
    if choose_action is None:
        raise ObstacleError(
            "the policy's compiled form gives no scores, which an action mask needs"
        )
    appends_mask = bool(is_masked and write_mask)

    @compiled
    def look_with_mask(state: State, sight: Floats) -> None:
        observe(state, sight[:size])
        write_mask(state, sight[size:])  # type: ignore[misc]

    @compiled
    def choose(weights: Floats, sight: Floats, scratch: Floats) -> int:
        return choose_action(weights, sight, sight[mask_at:mask_end], scratch)

    return Player(
        game,
        form,
        look=look_with_mask if appends_mask else observe,
        choose=choose,
        observation_size=size,
        sight_size=mask_end if appends_mask else size,
        mask_at=mask_at if is_masked else None,
        actions=actions,
        memory_size=policy.memory_size,
    )
