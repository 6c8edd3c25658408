"""Whole episodes of a foreign env, shared out between this process and worker processes.

Each plays its episodes to the end with its own copy of the policy, so nothing travels between
steps. An episode comes out the same wherever it is played, so it is safe to start workers by the
clock: they take seconds to load torch, and join in once they are ready.
"""

import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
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
_HELD_BACK = 0.4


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

    def play(self, matches: Matches, *, holds_back: bool = False) -> list[tuple[Tensor, Outcome]]:
        """Each match is one episode. It gives the indices of each share, and its outcome.

        With `holds_back`, some episodes wait in small shares for whichever process is free first.
        That pays only where a small batch plays about as fast as a large one. Each process is sent
        all of those, so very large genomes are never held back.
        """
        played: list[tuple[Tensor, Outcome]] = []
        try:
            for lot in self._lots(matches):
                helpers = self._ready(len(matches.seeds))[: len(lot) - 1]
                fits = len(lot) * matches.players.shape[1] * matches.policy.genes <= _GENES_AT_ONCE
                played += self._play_lot(matches, lot, helpers, holds_back and fits)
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

    def _lots(self, matches: Matches) -> list[Tensor]:
        """As few as there is room for. They are dealt in turn, since neighbours are often alike."""
        episodes, seats = matches.players.shape
        processes = 1 + sum(each.done() for each in self._remotes.values())
        room = min(_MAX_EPISODES_EACH, max(_GENES_AT_ONCE // (seats * matches.policy.genes), 1))
        count = -(-episodes // (processes * room))
        return [torch.arange(first, episodes, count) for first in range(count)]

    def _play_lot(
        self, matches: Matches, lot: Tensor, helpers: list[Remote], holds_back: bool
    ) -> list[tuple[Tensor, Outcome]]:
        shares = _shares(lot, processes := 1 + len(helpers), holds_back and bool(helpers))
        spare = range(processes, len(shares))
        with TemporaryDirectory() if spare else nullcontext("") as claims:
            # From this thread: while it plays, another would hardly ever get the GIL.
            for own, remote in enumerate(helpers, 1):
                offered = {number: shares[number] for number in (own, *spare)}
                remote.ask("play", _packed(matches, offered), claims)
            started = time.perf_counter()
            parts = {number: matches.part(shares[number]) for number in (0, *spare)}
            outcomes = _play_unclaimed(self._here, parts, claims)
            self._seconds_played += time.perf_counter() - started
            for remote in helpers:
                outcomes |= self._answer(remote)
        return [(share, outcomes[number]) for number, share in enumerate(shares)]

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

    def play(self, packed: dict[int, list[Any]], claims: str) -> dict[int, Any]:
        parts = {
            number: Matches._make(torch.from_numpy(v) if hasattr(v, "dtype") else v for v in part)
            for number, part in packed.items()
        }
        return _play_unclaimed(self._plays, parts, claims)

    def apply(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(self._plays, *arguments)


def _shares(lot: Tensor, processes: int, holds_back: bool) -> list[Tensor]:
    """One for each process, and then any that are held back, ever smaller."""
    held = min(int(_HELD_BACK * len(lot)), len(lot) - processes) * holds_back
    shares = [lot[first : len(lot) - held : processes] for first in range(processes)]
    while held:
        size = -(-held // (processes + 1))
        shares.append(lot[len(lot) - held :][:size])
        held -= size
    return shares


def _play_unclaimed(
    plays: Plays[Outcome], parts: dict[int, Matches], claims: str
) -> dict[int, Outcome]:
    """The first is this process's own. It claims any other by being the one to make its file."""
    outcomes: dict[int, Outcome] = {}
    for number, part in parts.items():
        try:
            if outcomes:
                Path(claims, str(number)).touch(exist_ok=False)
        except FileExistsError:
            continue
        outcomes[number] = plays.play(part)
    return outcomes


def _packed(matches: Matches, shares: dict[int, Tensor]) -> dict[int, list[Any]]:
    """Each with only the genomes that play, and as arrays, which are quicker to send."""
    packed = {}
    for number, share in shares.items():
        part = matches.part(share)
        playing = part.players[part.players >= 0].unique()
        players = torch.searchsorted(playing, part.players).where(part.players >= 0, -1)
        fewer = part._replace(genomes=part.genomes[playing], players=players)
        packed[number] = [each.numpy() if isinstance(each, Tensor) else each for each in fewer]
    return packed
