"""A compiled policy and a game's action mask, as one function that both fused engines call."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray

from neuroevo.engines.errors import ObstacleError
from neuroevo.engines.task import Task
from neuroevo.policies import Actions, CompiledPolicy, Policy
from neuroevo.policies.dice import Dice
from neuroevo.policies.policy import Floats
from neuroevo_envs.compiled import compiled
from neuroevo_envs.core.observations import packed_shape
from neuroevo_envs.game import Game, State
from neuroevo_envs.seats import looking, mask_span, movers


class Player(NamedTuple):
    """A sight is a flat observation, followed by the action mask if that comes from elsewhere."""

    game: Game
    compiled: CompiledPolicy
    look: Callable[[State, int, Floats], None]
    """`@compiled`: writes a seat's sight."""
    choose: Callable[[Floats, Floats, Dice, Floats], int]
    """`@compiled`: (weights, sight, dice, scratch) to a choice, as from `CompiledPolicy.decide`."""
    observation_size: int
    sight_size: int
    mask_at: int | None
    """Where in a sight the mask starts, if there is one."""
    actions: Actions
    memory_size: int

    @property
    def move_size(self) -> int:
        """How many numbers the actions of one step take."""
        return movers(self.game) * self.actions.width

    def recorded(self, trace: NDArray[Any]) -> NDArray[Any]:
        """[steps, move_size] as actions, with an axis for the seats where they move at once."""
        actions = self.actions.from_rules(trace.reshape(-1, self.actions.width))
        count = movers(self.game)
        return actions.reshape(-1, count, *self.actions.shape) if count > 1 else actions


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
        raise ObstacleError(policy.why_not_compiled())
    size = math.prod(packed_shape(task.observation_space))
    flags = mask_span(game)
    is_masked = task.uses_masks and bool(game.action_mask() or (task.game and task.mask_source))
    mask_at, mask_end = (flags.start, flags.stop) if is_masked else (0, 0)
    choose_action = form.choosing(actions, is_masked=is_masked)
    if choose_action is None:
        raise ObstacleError(
            "the policy's compiled form gives no scores, which action masks and policy.sample need"
        )

    @compiled
    def choose(weights: Floats, sight: Floats, dice: Dice, scratch: Floats) -> int:
        return choose_action(weights, sight, sight[mask_at:mask_end], dice, scratch)

    return Player(
        game,
        form,
        look=looking(game),
        choose=choose,
        observation_size=size,
        sight_size=max(flags.stop, size),
        mask_at=mask_at if is_masked else None,
        actions=actions,
        memory_size=policy.memory_size,
    )
