"""Envs shared out over worker processes."""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import cloudpickle
from gymnasium.envs.registration import EnvSpec, load_env_creator

from neuroevo_envs.foreign import EnvError, Outcome

_SECONDS_TO_CLOSE = 0.5


class Workers:
    """Works as an `EnvList` does. Env `i` lives in worker `i % count`.

    They are plain subprocesses: `multiprocessing` would import the user's script, and torch, anew.
    """

    def __init__(self, spec: EnvSpec, count: int) -> None:
        if isinstance(spec.entry_point, str):  # a class of the user's script travels by value
            creator: Any = load_env_creator(spec.entry_point)
            spec = replace(spec, entry_point=creator)
        greeting = pickle.dumps(sys.path) + cloudpickle.dumps(spec)
        self._id = spec.id
        self._processes = [
            subprocess.Popen(
                [sys.executable, "-m", "neuroevo_envs.foreign"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"OMP_NUM_THREADS": "1"},
            )
            for _ in range(count)
        ]
        for process in self._processes:
            self._send(process, greeting)

    def reset(self, which: Sequence[int], seeds: Sequence[int]) -> list[Outcome]:
        return self._call("reset", which, seeds)

    def step(self, which: Sequence[int], actions: Sequence[Any]) -> list[Outcome]:
        return self._call("step", which, actions)

    def close(self) -> None:
        for process in self._processes:
            with suppress(subprocess.TimeoutExpired, OSError):
                process.communicate(timeout=_SECONDS_TO_CLOSE / len(self._processes))
            process.kill()
            process.wait()

    def _call(self, method: str, which: Sequence[int], values: Sequence[Any]) -> list[Outcome]:
        shares: dict[subprocess.Popen[bytes], list[int]] = {}
        for position, index in enumerate(which):
            shares.setdefault(self._processes[index % len(self._processes)], []).append(position)
        for process, share in shares.items():
            call = method, [which[i] for i in share], [values[i] for i in share]
            self._send(process, pickle.dumps(call))
        # Every answer is read before any error is raised, so that none is left in a pipe.
        answers = [self._receive(process) for process in shares]
        outcomes: dict[int, Outcome] = {}
        for share, answer in zip(shares.values(), answers, strict=True):
            if isinstance(answer, str):
                raise EnvError(answer)
            outcomes.update(zip(share, answer, strict=True))
        return [outcomes[position] for position in range(len(which))]

    def _send(self, process: subprocess.Popen[bytes], message: bytes) -> None:
        assert process.stdin
        with suppress(BrokenPipeError):  # the missing answer reports the death
            process.stdin.write(message)
            process.stdin.flush()

    def _receive(self, process: subprocess.Popen[bytes]) -> list[Outcome] | str:
        assert process.stdout
        try:
            answer: list[Outcome] | str = pickle.load(process.stdout)  # from our own child
        except (EOFError, pickle.UnpicklingError):
            return f"a worker process for {self._id} died, with exit code {process.wait()}"
        return answer
