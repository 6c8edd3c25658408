"""What one instance of an env shows without a step."""

from typing import Any, NamedTuple

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from neuroevo.engines.probe.checks import spaces_of, step_limit_of
from neuroevo_envs import twins
from neuroevo_envs.foreign.recipe import Recipe, close_quietly
from neuroevo_envs.game import Game

DEFAULT_MAX_EPISODE_STEPS = 200_000
"""The step limit of an env that has none. Atari's longest games have 108,000 frames."""
ENDLESS_STEPS = 1000
"""That of one which is known to let a policy go on for ever, as those with twins do."""


class Looks(NamedTuple):
    spaces: tuple[gym.Space[Any], gym.Space[Any]]
    can_draw: bool = True
    limit: int | None = None
    """The user's step limit, or else the env's own, or else ours."""
    has_own_limit: bool = True
    has_vector_env: bool = False
    twin: twins.Twin | None = None
    why_no_twin: str = ""


def of_game(game: Game) -> Looks:
    return Looks((game.observation_space(), game.action_space()))


def of(recipe: Recipe, is_compiled: bool) -> Looks:
    """`is_compiled` is for one of our games inside wrappers."""
    spec = recipe.source if isinstance(recipe.source, EnvSpec) else None
    env = recipe.make_quietly()
    try:
        can_draw = "rgb_array" in env.metadata.get("render_modes", ())
        looks = Looks(spaces_of(recipe.name, env), can_draw)
        if is_compiled:
            return looks
        own = (spec and spec.max_episode_steps) or step_limit_of(env, recipe.max_episode_steps)
        limit, twin, why_no_twin = recipe.max_episode_steps or own, None, ""
        try:
            twin = twins.twin_of(env, limit or ENDLESS_STEPS) if spec else None
        except twins.DiffersError as error:
            why_no_twin = str(error)
        is_bare = spec and not (spec.additional_wrappers or recipe.wrappers)
        return looks._replace(
            limit=limit or (ENDLESS_STEPS if twin else DEFAULT_MAX_EPISODE_STEPS),
            has_own_limit=bool(own),
            has_vector_env=bool(spec and is_bare and spec.vector_entry_point),
            twin=twin,
            why_no_twin=why_no_twin,
        )
    finally:
        close_quietly(recipe.name, env)
