"""Work shared out over threads or processes, whose results come back in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from neuroevo_envs.processes import waiting
from neuroevo_envs.processes.remote import Remote

Result = TypeVar("Result")

_AHEAD = 16
"""For each worker, how many items may be handed out beyond the one whose result is awaited."""


def in_threads(
    function: Callable[[Any], Result], items: Iterable[Any], workers: int
) -> Iterator[Result]:
    pool, pending = ThreadPoolExecutor(workers), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > _AHEAD * workers:
                yield waiting.result_of(pending.popleft())
        yield from map(waiting.result_of, pending)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_processes(
    make: Callable[[], Callable[[Any], Result]], items: Iterable[Any], workers: int, what: str
) -> Iterator[Result]:
    """Each process calls `make` once, and then calls what that gave on its items."""
    remotes, own = [Remote(make, what, {}) for _ in range(workers)], threading.local()
    unclaimed = list(remotes)

    def call(item: Any) -> Any:
        if not hasattr(own, "remote"):
            own.remote = unclaimed.pop()
        return own.remote.call("__call__", item)

    try:
        yield from in_threads(call, items, workers)
    finally:
        for remote in remotes:
            remote.close()
