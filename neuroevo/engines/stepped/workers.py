"""Whole episodes of a foreign env, shared out between this process and worker processes.

Each plays its episodes to the end with its own copy of the policy, so nothing travels between
steps. An episode comes out the same wherever it is played, so it is safe to start workers by the
clock: they take seconds to load torch, and join in once they are ready.
"""

import time
import warnings
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

import torch
from torch import Tensor

from neuroevo.engines.matches import Matches
from neuroevo_envs.processes import waiting
from neuroevo_envs.processes.remote import NotSendableError, Remote

Outcome = TypeVar("Outcome", covariant=True)

SECONDS_BEFORE_WORKERS = 1.5
_SECONDS_TO_SEEM_HUNG = 2
_MIN_EPISODES_EACH = 2
_MAX_EPISODES_EACH = 256
_GENES_AT_ONCE = 2**25


class Plays(Protocol[Outcome]):
    """What each process has one of."""

    def play(self, matches: Matches) -> Outcome:
        """Each match is one episode, with any number of seats."""

    def close(self) -> None: ...


Ask = Callable[..., Any]
"""(function, *arguments): what `function(its Plays, *arguments)` gives in a worker."""
Objection = Callable[[Ask], str | None]


class Workers(Generic[Outcome]):
    """`here` plays in this process, and each worker calls `make` for one of its own.

    `objection` questions the first worker to be ready. If it gives a cause, no worker plays.
    """

    def __init__(
        self,
        name: str,
        here: Plays[Outcome],
        make: Callable[[], Plays[Outcome]],
        processes: int,
        objection: Objection = lambda _: None,
    ) -> None:
        self._name, self._here, self._make, self._objection = name, here, make, objection
        self._wanted = processes - 1
        self._seconds_played = 0.0
        self._remotes: dict[Remote, Future[None]] = {}
        self._are_admitted = False
        self._pool = ThreadPoolExecutor(max(self._wanted, 1), "workers")

    def play(self, matches: Matches) -> list[tuple[Tensor, Outcome]]:
        """Each match is one episode. It gives the indices of each share, and its outcome."""
        shares, played = deque(self._shares(matches)), []
        lent: dict[Remote, Tensor] = {}
        try:
            while shares:
                own = shares.popleft()
                # From this thread: while it plays, another would hardly ever get the GIL.
                for remote in self._ready(len(matches.seeds))[: len(shares)]:
                    lent[remote] = shares.popleft()
                    remote.ask("play", _packed(matches.part(lent[remote])))
                started = time.perf_counter()
                played.append((own, self._here.play(matches.part(own))))
                self._seconds_played += time.perf_counter() - started
                for remote in list(lent):
                    outcome = self._answer(remote)
                    played.append((lent.pop(remote), outcome))
        except BaseException:
            self._stop()
            raise
        return played

    def question_again(self) -> bool:
        """Whether `objection` has now sent the workers away."""
        was_admitted, self._are_admitted = self._are_admitted, False
        return was_admitted and not self._ready(0)

    def close(self) -> None:
        self._stop()
        self._pool.shutdown()

    def _shares(self, matches: Matches) -> list[Tensor]:
        """As many for each process, and dealt in turn, since neighbours are often alike."""
        episodes, seats = matches.players.shape
        processes = 1 + sum(each.done() for each in self._remotes.values())
        room = min(_MAX_EPISODES_EACH, max(_GENES_AT_ONCE // (seats * matches.policy.genes), 1))
        rounds = -(-episodes // (processes * room))
        count = min(processes * rounds, episodes)
        return [torch.arange(first, episodes, count) for first in range(count)]

    def _ready(self, episodes: int) -> list[Remote]:
        try:
            wanted = min(self._wanted, episodes // _MIN_EPISODES_EACH - 1)
            while len(self._remotes) < wanted and self._seconds_played >= SECONDS_BEFORE_WORKERS:
                what = f"a worker process for {self._name}"
                remote = Remote(partial(_Worker, self._make), what, {})
                self._remotes[remote] = self._pool.submit(remote.wait_until_ready)
            ready = [each for each, up in self._remotes.items() if up.done() and not up.result()]
            if ready and not self._are_admitted:
                if cause := self._objection(partial(self._ask, ready[0])):
                    raise NotSendableError(cause)
                self._are_admitted = True
            return ready
        except NotSendableError as error:
            self._wanted = 0
            self._stop()
            warnings.warn(f"{self._name} is played in this process alone: {error}", stacklevel=1)
            return []

    def _ask(self, remote: Remote, *call: Any) -> Any:
        remote.ask("apply", *call)
        return self._answer(remote)

    def _answer(self, remote: Remote) -> Any:
        started = time.monotonic()
        try:
            return waiting.result_of(self._pool.submit(remote.answer))
        except KeyboardInterrupt:
            if time.monotonic() - started > _SECONDS_TO_SEEM_HUNG:
                remote.last_words()
            raise

    def _stop(self) -> None:
        self._are_admitted = False
        while self._remotes:
            self._remotes.popitem()[0].close()


class _Worker:
    def __init__(self, make: Callable[[], Plays[Any]]) -> None:
        torch.set_num_threads(1)
        self._plays = make()
        self.close = self._plays.close

    def play(self, packed: list[Any]) -> Any:
        tensors = (torch.from_numpy(v) if hasattr(v, "dtype") else v for v in packed)
        return self._plays.play(Matches._make(tensors))

    def apply(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(self._plays, *arguments)


def _packed(matches: Matches) -> list[Any]:
    """With only the genomes that play, and as arrays, which are quicker to send."""
    playing = matches.players[matches.players >= 0].unique()
    players = torch.searchsorted(playing, matches.players).where(matches.players >= 0, -1)
    fewer = matches._replace(genomes=matches.genomes[playing], players=players)
    return [each.numpy() if isinstance(each, Tensor) else each for each in fewer]
