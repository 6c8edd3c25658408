"""Whole episodes of a foreign env, shared out between this process and worker processes.

Each plays its episodes to the end with its own copy of the policy, so nothing travels between
steps. An episode comes out the same wherever it is played, so it is safe to start workers by the
clock: they take seconds to load torch, and join in once they are ready.
"""

import time
import warnings
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import torch
from torch import Tensor

from neuroevo.engines.compute import Compute
from neuroevo.engines.matches import Matches
from neuroevo.engines.stepped.deciders import decider_for
from neuroevo.engines.stepped.foreign_drivers import SingleEnvDriver
from neuroevo.engines.stepped.rollouts import Results, Rollouts
from neuroevo.engines.task import Task
from neuroevo.policies import Policy
from neuroevo_envs.foreign.recipe import close_quietly
from neuroevo_envs.processes import waiting
from neuroevo_envs.processes.remote import NotSendableError, Remote

Played = list[tuple[Any, Results]]
"""Which episodes, and their results."""

SECONDS_BEFORE_WORKERS = 1.5
_MIN_EPISODES_EACH = 2
_GENES_AT_ONCE = 2**25


class Workers:
    def __init__(self, task: Task, here: Rollouts, compute: Compute, processes: int) -> None:
        self._task, self._here, self._compute = task, here, compute
        self._wanted = processes - 1
        self._seconds_played = 0.0
        self._remotes: dict[Remote, Future[None]] = {}
        self._pool = ThreadPoolExecutor(max(self._wanted, 1), "workers")

    def play(self, matches: Matches) -> Played:
        """Each match is one episode."""
        policy, count = matches.policy, len(matches.seeds)
        shares, played = deque(self._shares(count, policy.genes)), Played()
        try:
            while shares:
                own, lent = shares.popleft(), {}
                # From this thread: while it plays, another would hardly ever get the GIL.
                for remote in list(self._ready(policy, count))[: len(shares)]:
                    share = lent[remote] = shares.popleft()
                    part = matches.part(share)
                    work = part.in_seat(0).numpy(), part.seeds.numpy()  # quicker to send
                    remote.ask("play", policy, *work, matches.measure)
                started = time.perf_counter()
                results = self._here.play(matches.part(own))
                played.append((own.cpu().numpy(), results))
                self._seconds_played += time.perf_counter() - started
                for remote, share in lent.items():
                    results = waiting.result_of(self._pool.submit(remote.answer))
                    played.append((share.numpy(), results))
        except BaseException:
            self._stop()
            raise
        return played

    def close(self) -> None:
        self._stop()
        self._pool.shutdown()

    def _shares(self, episodes: int, genes: int) -> list[Tensor]:
        """As many for each process, and dealt in turn, since neighbours are often alike."""
        processes = 1 + sum(each.done() for each in self._remotes.values())
        room = min(self._here.driver.capacity, max(_GENES_AT_ONCE // genes, 1))
        rounds = -(-episodes // (processes * room))
        count = min(processes * rounds, episodes)
        return [torch.arange(first, episodes, count) for first in range(count)]

    def _ready(self, policy: Policy, episodes: int) -> set[Remote]:
        try:
            wanted = min(self._wanted, episodes // _MIN_EPISODES_EACH - 1)
            while len(self._remotes) < wanted and self._seconds_played >= SECONDS_BEFORE_WORKERS:
                what = f"a worker process for {self._task.id}"
                remote = Remote(partial(_Worker, self._task, policy, self._compute), what, {})
                self._remotes[remote] = self._pool.submit(remote.wait_until_ready)
            return {each for each, up in self._remotes.items() if up.done() and not up.result()}
        except NotSendableError as error:
            self._wanted = 0
            self._stop()
            warnings.warn(f"{self._task.id} is played in this process alone: {error}", stacklevel=1)
            return set()

    def _stop(self) -> None:
        while self._remotes:
            self._remotes.popitem()[0].close()


class _Worker:
    """The policy comes along, and an env is made, to find out now if either cannot be sent."""

    def __init__(self, task: Task, policy: Policy, compute: Compute) -> None:
        torch.set_num_threads(1)
        close_quietly(task.id, task.recipe.make_quietly())
        self._rollouts = Rollouts(SingleEnvDriver(task), decider_for(task, policy, compute))
        self.close = self._rollouts.close

    def play(self, policy: Policy, genomes: Any, seeds: Any, measure: bool) -> Results:
        tensors = torch.from_numpy(genomes), torch.from_numpy(seeds)
        return self._rollouts.play(Matches.alone(policy, *tensors, measure))
