"""Random play in one env, checked at each step."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import gymnasium as gym
import torch
from gymnasium.spaces import Dict

from neuroevo.engines.probe.checks import as_number, misshape, packed
from neuroevo.policies.spaces import Actions
from neuroevo_envs.core.actions import mask_size
from neuroevo_envs.core.errors import InputError, UsersCodeError, blaming
from neuroevo_envs.core.observations import MASK, flat_mask, leaves
from neuroevo_envs.foreign.recipe import Env

MaskSource: TypeAlias = Literal["info", "observation"]

MAX_FAILURES = 8
"""How many episodes in a row may raise before a probe gives up."""


class Step(NamedTuple):
    """What one call of `reset` or `step` gave."""

    observation: bytes
    reward: float
    has_ended: bool


FAILURE = Step(b"", 0, True)
"""The end of an episode in which the env raised."""


class RandomPlay:
    """Plays an env at random, the same way for the same seed."""

    def __init__(self, name: str, env: Env) -> None:
        self.misshape = ""
        """How an observation's axes differed from those of its space."""
        self.observation: Any = None
        self.mask_source: MaskSource | None = None
        self.mask_size = 0
        self.info: Mapping[str, Any] = {}
        self._name, self.env = name, env
        leaves(env.observation_space)
        self._actions = Actions(env.action_space)

    def moments(self, first_seed: int, spread: float = 1) -> Iterator[Step]:
        """One episode after another, without end. With no `spread`, it keeps to one action."""
        generator, failures = torch.Generator().manual_seed(first_seed), 0
        for seed in itertools.count(first_seed):
            try:
                yield from self._episode(seed, spread, generator)
                failures = 0
            except UsersCodeError:  # whether a rare error stops the run is for its settings to say
                if (failures := failures + 1) == MAX_FAILURES:
                    raise
                yield FAILURE

    def _episode(self, seed: int, spread: float, generator: torch.Generator) -> Iterator[Step]:
        observation, self.info = self._call("reset", 2, seed=seed)
        moment = self._moment(observation, 0, False)
        while not moment.has_ended:
            scores = spread * torch.randn(1, self._actions.size, generator=generator)
            action = self._actions.for_env(scores, self._mask(observation))[0]
            yield moment
            is_scalar = isinstance(self.env.action_space, gym.spaces.Discrete)
            outcome = self._call("step", 5, int(action) if is_scalar else action)
            observation, reward, terminated, truncated, self.info = outcome
            flags = [as_number(self._name, "end flag", f) for f in (terminated, truncated)]
            moment = self._moment(observation, reward, any(flags))
        yield moment

    def _moment(self, observation: Any, reward: Any, has_ended: bool) -> Step:
        space = self.env.observation_space
        reward = as_number(self._name, "reward", reward)
        if has_ended:  # no policy sees the last observation
            return Step(b"", reward, True)
        row = packed(self._name, space, observation)
        self.observation = observation
        self.misshape = self.misshape or misshape(space, observation) or ""
        return Step(row.tobytes(), reward, False)

    def _mask(self, observation: Any) -> torch.Tensor | None:
        source = mask_source(self.env.observation_space, self.env.action_space, self.info)
        if source is None:
            return None
        self.mask_source = self.mask_source or source
        mask = flat_mask((self.info if source == "info" else observation)[MASK])
        self.mask_size = len(mask)
        return torch.tensor(mask) if len(mask) == self._actions.size else None

    def _call(self, method: str, count: int, *arguments: Any, **keywords: Any) -> Any:
        try:
            with blaming(self._name):
                outcome = getattr(self.env, method)(*arguments, **keywords)
        except InputError as error:
            if not _is_about_the_form(error.__cause__):
                raise
            outcome = None
        is_right = isinstance(outcome, tuple | list) and len(outcome) == count
        if not (is_right and isinstance(outcome[-1], Mapping)):
            raise InputError(f"{self._name} does not follow Gymnasium's API: {_FORMS[method]}")
        return outcome


_FORMS = {
    "reset": "reset(self, *, seed=None, options=None) should return (observation, info)",
    "step": "step should return (observation, reward, terminated, truncated, info)",
}


def _is_about_the_form(error: BaseException | None) -> bool:
    """Whether a wrapper of Gymnasium's failed to call the env, or to unpack what it gave."""
    trace = error and error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    home = str(trace.tb_frame.f_globals.get("__name__")) if trace else ""
    is_ours = home.startswith(("gymnasium.core", "gymnasium.wrappers", __name__))
    return is_ours and any(words in str(error) for words in ("unpack", "argument"))


def mask_source(
    observations: gym.Space[Any], actions: gym.Space[Any], info: Mapping[str, Any]
) -> MaskSource | None:
    if not mask_size(actions):
        return None
    if isinstance(observations, Dict) and MASK in observations.spaces:
        return "observation"
    return "info" if info.get(MASK) is not None else None
