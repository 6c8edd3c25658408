"""A few steps that show where an env keeps its masks, and whether a policy can read it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice, pairwise
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from neuroevo.engines import generators
from neuroevo.engines.probe.random_play import FAILURE, MaskSource, RandomPlay, Step, mask_source
from neuroevo_envs.core.actions import mask_size
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import MASK, leaves, span_of
from neuroevo_envs.foreign.recipe import Recipe, close_quietly
from neuroevo_envs.game import Game
from neuroevo_envs.processes.memory import Growth

SEED = 1_499_999_000
"""The first that probes play. They lie beside those of validation."""
_STEPS, _MAX_STEPS_TO_AN_END = 20, 10_000
_OPENINGS, _OPENING_STEPS = 8, 100
_LIGHT_BYTES = 2**21
_LARGE = 100
_NOISE, _TOO_FINE = 1e-14, 2e-6
"""Spreads, as shares of a value: that of float64's rounding, and of about 20 steps of float32."""


class EnvTraits(NamedTuple):
    mask_source: MaskSource | None = None
    mask_size: int = 0
    misshape: str = ""
    """How an observation's axes differed from those of its space."""
    bytes_in_play: int = 0
    """The memory that an instance takes up once it is reset and stepped."""


def of_game(game: Game) -> EnvTraits:
    space = game.observation_space()
    source = "info" if game.action_mask() else mask_source(space, game.action_space(), {})
    if source == "observation":
        return EnvTraits(source, span_of(space, MASK).stop - span_of(space, MASK).start)
    return EnvTraits(source, mask_size(game.action_space()))


def probe_env(recipe: Recipe) -> EnvTraits:
    """An `InputError` if the env does not follow Gymnasium's API."""
    with playing(recipe) as player:
        if (taken := _bytes_to_play(player)) > _LIGHT_BYTES:
            with playing(recipe) as other:  # the first may have paid for imports
                taken = _bytes_to_play(other)
        return EnvTraits(player.mask_source, player.mask_size, player.misshape, taken)


def _bytes_to_play(player: RandomPlay) -> int:
    growth = Growth()
    list(islice(player.moments(SEED), _STEPS))
    return growth.bytes()


def check_readable(recipe: Recipe, space: gym.Space[Any], traits: EnvTraits) -> None:
    """Refuse an env whose observations a policy would misread."""
    if traits.misshape:
        raise InputError(
            f"an observation of {recipe.name} {traits.misshape}, so a policy would read it "
            "scrambled. Mend the space, or set strict_env = false"
        )
    _check_precision(recipe, space)


def _check_precision(recipe: Recipe, space: gym.Space[Any]) -> None:
    """A value may vary, but by less than a policy's float32 can show."""
    boxes = [each for each in leaves(space) if isinstance(each, gym.spaces.Box)]
    if all(np.can_cast(each.dtype, np.float32) for each in boxes):
        return
    seen: list[Any] = []
    with playing(recipe) as player:
        for seed in range(SEED, SEED + _OPENINGS):
            for moment in islice(player.moments(seed), _OPENING_STEPS):
                if moment.has_ended:
                    break
                seen.append(np.asarray(gym.spaces.flatten(space, player.observation), float))
            if seen and np.abs(seen).max() < _LARGE:
                return
    if not seen:
        return
    sizes, spreads = np.abs(np.mean(seen, 0)), np.std(np.array(seen) - seen[0], 0)
    is_lost = (sizes >= _LARGE) & (spreads > _NOISE * sizes) & (spreads < _TOO_FINE * sizes)
    for at in np.flatnonzero(is_lost):
        raise InputError(
            f"value {at} of an observation of {recipe.name} varies by about {spreads[at]:.2g} "
            f"around {seen[0][at]:.6g}. A policy reads float32, whose precision would round that "
            "away. Subtract the offset in the env or in a wrapper, or set strict_env = false"
        )


def infos_of(recipe: Recipe) -> Iterator[Mapping[str, Any]]:
    """Each `info` of random play, up to the end of an episode."""
    with playing(recipe) as player:
        for moment in islice(player.moments(SEED), _MAX_STEPS_TO_AN_END):
            yield player.info
            if moment.has_ended and moment is not FAILURE:
                return


def steps_of(recipe: Recipe, steps: int, spread: float) -> list[Step]:
    """What so many steps bring. With no `spread`, the action is the first, or a Box's middle."""
    with playing(recipe) as player:
        pairs = pairwise(player.moments(SEED, spread))
        return list(islice((now for last, now in pairs if not last.has_ended), steps))


@contextmanager
def playing(recipe: Recipe) -> Iterator[RandomPlay]:
    with generators.kept():
        generators.seed_all(0)
        env = recipe.make_quietly()
        try:
            yield RandomPlay(recipe.name, env)
        finally:
            close_quietly(recipe.name, env)
