"""Calls made one at a time: here while they are quick, and in worker processes once they are slow.

A call gives the same wherever it is made, so it is safe to start workers by the clock.
"""

import queue
import time
import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from neuroevo.problems.functions.caller import Caller
from neuroevo.problems.functions.spaces import Points, Space
from neuroevo.problems.functions.worker import Worker, fingerprint_of
from neuroevo_envs.processes.pools import in_threads
from neuroevo_envs.processes.remote import NotSendableError, Remote

SECONDS_BEFORE_WORKERS = 0.5
_SLOW_CALL = 0.003


class Workers:
    def __init__(self, caller: Caller, space: Space, processes: int) -> None:
        self._caller, self._space, self._wanted = caller, space, processes
        self.fingerprint = fingerprint_of(caller)
        """Of the functions, as they were at first."""
        self._is_slow, self._slow_seconds = True, 0.0
        self._remotes: dict[Remote, Future[None]] = {}
        self._starter = ThreadPoolExecutor(processes, "workers")

    def call(self, points: Points, batch: tuple[Any, ...], rows: list[Any]) -> None:
        """Append each point's row to the empty `rows`, which keeps those before any error."""
        while len(rows) < len(points):
            rest = points[len(rows) :]
            if not (self._is_slow and min(self._wanted, len(points)) > 1):
                self._call_here(rest, batch, rows)
            elif len(ready := self._ready(len(points))) > 1:
                self._share_out(ready, rest, batch, rows)
            else:
                self._call_here(rest[:1], batch, rows)

    def close(self) -> None:
        self._stop()
        self._starter.shutdown()

    def _call_here(self, points: Points, batch: tuple[Any, ...], rows: list[Any]) -> None:
        space, started = self._space, time.perf_counter()
        self._caller.call_each(
            space.arguments(points), batch, rows, lambda at: space.argument(points[at : at + 1])
        )
        seconds = time.perf_counter() - started
        self._is_slow = seconds > _SLOW_CALL * len(points)
        self._slow_seconds = self._slow_seconds + seconds if self._is_slow else 0

    def _share_out(
        self, ready: list[Remote], points: Points, batch: tuple[Any, ...], rows: list[Any]
    ) -> None:
        idle: queue.SimpleQueue[Remote] = queue.SimpleQueue()
        for remote in ready:
            idle.put(remote)

        def row(index: int) -> Any:
            remote = idle.get()
            try:
                return remote.call("row", self._space.argument(points[index : index + 1]), batch)
            finally:
                idle.put(remote)

        try:
            for each in in_threads(row, range(len(points)), len(ready)):
                rows.append(each)
        except BaseException:
            self._stop()
            raise

    def _ready(self, points: int) -> list[Remote]:
        try:
            is_due = self._slow_seconds >= SECONDS_BEFORE_WORKERS
            if is_due and (lacking := min(self._wanted, points) - len(self._remotes)) > 0:
                self._start(lacking)
            return [each for each, up in self._remotes.items() if up.done() and not up.result()]
        except NotSendableError as error:
            self._wanted = 1
            self._stop()
            warnings.warn(f"the function is called in this process alone: {error}", stacklevel=1)
            return []

    def _start(self, count: int) -> None:
        if fingerprint_of(self._caller) != self.fingerprint:
            raise NotSendableError("it changes its variables, which workers could not share")
        make = partial(Worker, self._caller, self.fingerprint)
        for _ in range(count):
            remote = Remote(make, "a worker process for the function", {})
            self._remotes[remote] = self._starter.submit(remote.wait_until_ready)

    def _stop(self) -> None:
        while self._remotes:
            self._remotes.popitem()[0].close()
