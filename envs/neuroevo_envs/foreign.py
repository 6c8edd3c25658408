"""Other people's Gymnasium envs, played a list at a time.

`python -m neuroevo_envs.foreign` serves one such list to the process that started it. It lives
here so that it starts without importing torch.
"""

import os
import pickle
import signal
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from neuroevo_envs.errors import InputError, describe

Outcome = tuple[Any, float, bool]
"""The observation, the reward, and whether the episode has ended."""


class EnvError(InputError):
    """A user's env failed."""


@contextmanager
def blaming(env_id: str) -> Iterator[None]:
    """Turn whatever an env raises into one message, with the place that raised it."""
    try:
        yield
    except gym.error.DependencyNotInstalled as error:
        raise EnvError(f"{env_id} needs a package that is missing: {error}") from error
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}, line {place.lineno}"
        raise EnvError(f"{env_id} raised {describe(error)} ({where})") from error


class EnvList:
    """Envs by number, made when first needed and used again for later episodes."""

    def __init__(self, spec: EnvSpec) -> None:
        self._spec = spec
        self._envs: dict[int, gym.Env[Any, Any]] = {}

    def reset(self, which: Sequence[int], seeds: Sequence[int]) -> list[Outcome]:
        with blaming(self._spec.id):
            for index in set(which) - self._envs.keys():
                self._envs[index] = gym.make(self._spec, disable_env_checker=True)
            pairs = zip(which, seeds, strict=True)
            return [(self._envs[i].reset(seed=seed)[0], 0.0, False) for i, seed in pairs]

    def step(self, which: Sequence[int], actions: Sequence[Any]) -> list[Outcome]:
        outcomes = []
        with blaming(self._spec.id):
            for index, action in zip(which, actions, strict=True):
                observation, reward, terminated, truncated, _ = self._envs[index].step(action)
                outcomes.append((observation, float(reward), bool(terminated or truncated)))
        return outcomes

    def close(self) -> None:
        for env in self._envs.values():
            env.close()
        self._envs.clear()


def _serve() -> None:
    """Answer the parent's calls, until it closes the pipe or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    calls, answers = sys.stdin.buffer, os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what an env prints is no answer
    sys.path[:] = pickle.load(calls)
    envs = EnvList(pickle.load(calls))
    with suppress(EOFError, BrokenPipeError):
        while True:
            method, *arguments = pickle.load(calls)
            answer: list[Outcome] | str
            try:
                answer = getattr(envs, method)(*arguments)
            except EnvError as error:
                answer = str(error)
            pickle.dump(answer, answers)
            answers.flush()
    envs.close()


if __name__ == "__main__":
    _serve()
