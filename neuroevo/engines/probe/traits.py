"""A few steps that show how an env must be played, and what is wrong with it."""

import random
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from itertools import islice, pairwise
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from gymnasium.envs.registration import EnvSpec

from neuroevo.engines.probe.random_play import MaskSource, RandomPlay, Step, mask_source
from neuroevo_envs.core.actions import mask_size
from neuroevo_envs.core.observations import MASK, span_of
from neuroevo_envs.foreign.recipe import Recipe, close_quietly
from neuroevo_envs.game import Game

_STEPS = 20
_OPENINGS, _OPENING_STEPS = 100, 4
_SEED, _OTHER_SEED = 1_499_999_000, 1_499_998_000  # beside those of validation

_UNSEEDED = (
    "{name} plays differently on the same seed, so this run cannot be repeated or resumed exactly. "
    "It draws random numbers from {cause}: call super().reset(seed=seed), and draw from "
    "self.np_random"
)
_REMEMBERS = (
    "the reset of {name} leaves something of the last episode behind, so each episode will get a "
    "new instance, which is slower"
)
_SHARES = (
    "instances of {name} share state, through a class attribute, a global or a global random "
    "generator. Each process will play one episode at a time, which is slower. Keep all state on "
    "self, and draw from self.np_random"
)


class EnvTraits(NamedTuple):
    spaces: tuple[gym.Space[Any], gym.Space[Any]]
    mask_source: MaskSource | None = None
    mask_size: int = 0
    shares_state: bool = False
    """Whether one instance's steps change another's, so that only one may play at a time."""
    remembers: bool = False
    """Whether its reset leaves something behind, so that each episode needs a new instance."""
    warnings: tuple[str, ...] = ()


def of_game(game: Game) -> EnvTraits:
    space = game.observation_space()
    source = "info" if game.action_mask() else mask_source(space, game.action_space(), {})
    size = (
        span_of(space, MASK)
        if source == "observation"
        else slice(0, mask_size(game.action_space()))
    )
    return EnvTraits((space, game.action_space()), source, size.stop - size.start)


def probe_env(recipe: Recipe) -> EnvTraits:
    """An `InputError` if the env cannot be trained on."""
    name = recipe.name
    with ExitStack() as stack, _keeping_global_generators():
        first, second = (RandomPlay(name, recipe.make_quietly()) for _ in range(2))
        for player in (first, second):
            stack.callback(close_quietly, name, player.env)
        pin: Callable[[], object] = lambda: None  # noqa: E731
        alone, notes = first.play(_SEED, _STEPS), list(first.notes.values())
        is_repeatable = second.play(_SEED, _STEPS) == alone
        remembers = is_repeatable and (
            first.play(_SEED, _STEPS) != alone or _remembers(first, second)
        )
        if not is_repeatable:  # with the global generators pinned, chance cannot pass for sharing
            pin = _pin_global_generators
            alone = first.play(_SEED, _STEPS, pin)
            is_repeatable = second.play(_SEED, _STEPS, pin) == alone
            cause = (
                "Python's, NumPy's or torch's global generator" if is_repeatable else "elsewhere"
            )
            notes.append(_UNSEEDED.format(name=name, cause=cause))

        shares_state = False
        if is_repeatable:
            fresh, rival = (
                RandomPlay(name, recipe.make_quietly()) if remembers else first,
                second.moments(_OTHER_SEED),
            )
            shares_state = fresh.play(_SEED, _STEPS, lambda: (next(rival), pin())) != alone
        notes += [_REMEMBERS.format(name=name)] * remembers + [
            _SHARES.format(name=name)
        ] * shares_state
        spaces = first.env.observation_space, first.env.action_space
        mask = first.mask_source, first.mask_size
        return EnvTraits(spaces, *mask, shares_state, remembers, tuple(notes))


def _remembers(first: RandomPlay, second: RandomPlay) -> bool:
    """Whether an episode can depend on the one before, as through a sticky last action.

    That may be rare, so it is sought at length, but only if a reset leaves something behind.
    """
    second.play(_OTHER_SEED, _STEPS + 1)
    for player in (first, second):
        player.play(_SEED, 1)
    if _plain_state(first.env.unwrapped) == _plain_state(second.env.unwrapped):
        return False
    seeds = range(_SEED, _SEED + _OPENINGS)
    forwards = [first.play(seed, _OPENING_STEPS) for seed in seeds]
    return forwards != [second.play(seed, _OPENING_STEPS) for seed in seeds[::-1]][::-1]


def _plain_state(holder: object, depth: int = 2) -> Any:
    """The whole numbers and flags that an object holds, and that the objects in it do."""
    if isinstance(holder, int | np.integer):
        return holder
    attributes = (
        getattr(holder, "__dict__", {}) if depth and not isinstance(holder, gym.Space) else {}
    )
    return {name: _plain_state(value, depth - 1) for name, value in attributes.items()}


def last_info_of(recipe: Recipe) -> Mapping[str, Any]:
    """The `info` at the end of an episode of random play."""
    env = recipe.make_quietly()
    try:
        player = RandomPlay(recipe.name, env)
        next(moment for moment in player.moments(_SEED) if moment.has_ended)
        return player.info
    finally:
        close_quietly(recipe.name, env)


def steps_of(recipe: Recipe, steps: int, spread: float) -> list[Step]:
    """What so many steps bring. With no `spread`, the action is the first, or a Box's middle."""
    env = recipe.make_quietly()
    try:
        with _keeping_global_generators():
            _pin_global_generators()
            pairs = pairwise(RandomPlay(recipe.name, env).moments(_SEED, spread))
            return list(islice((now for last, now in pairs if not last.has_ended), steps))
    finally:
        close_quietly(recipe.name, env)


def vector_env_fits(spec: EnvSpec, traits: EnvTraits) -> bool:
    if not spec.vector_entry_point or spec.additional_wrappers:
        return False
    if traits.mask_source or traits.shares_state or traits.remembers:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            envs = gym.make_vec(spec, 2, "vector_entry_point")
        with closing(envs):
            envs.reset(seed=_SEED)
            return (envs.single_observation_space, envs.single_action_space) == traits.spaces
    except Exception:  # it may take other keywords, or need another package
        return False


def _pin_global_generators() -> None:
    random.seed(0)
    np.random.seed(0)
    torch.default_generator.manual_seed(0)


@contextmanager
def _keeping_global_generators() -> Iterator[None]:
    states = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
