"""The count of a run's calls, and the ways of not making one twice."""

import warnings
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from neuroevo.algorithms.box import Array
from neuroevo.engines import Compute, ranks
from neuroevo.problems.functions.caller import Caller
from neuroevo.problems.functions.journal import HEAD, Journal
from neuroevo.problems.functions.modules import Modules, Nearby
from neuroevo.problems.functions.spaces import Points, Space
from neuroevo.problems.functions.together import Footprint, Together
from neuroevo.problems.functions.workers import Workers
from neuroevo.protocol.snapshot import Snapshot, prefixed, under
from neuroevo_envs.core.errors import describe

_CHECKED_GENES = 256
_MAX_REMEMBERED = 2**17
_TOLERANCE = 1e-3
_MAX_SENT_WEIGHTS = 2**22
"""A worker process gets a copy of the module with each call."""


class Calls:
    """With `remembers`, a point that has been called is never called again."""

    def __init__(
        self, caller: Caller, space: Space, compute: Compute, *, batched: bool, remembers: bool
    ) -> None:
        self._caller, self._space, self._is_batched = caller, space, batched
        self._width, self._remembers = caller.width, remembers
        threads = compute.threads if compute.device == "cpu" else 1
        self._together = Together(space, caller, threads) if isinstance(space, Modules) else None
        is_heavy = isinstance(space, Modules) and space.weight_count > _MAX_SENT_WEIGHTS
        self._workers = Workers(caller, space, 1 if is_heavy else threads)
        self._ranks = ranks.count()
        self.is_together = False
        """Whether a generation's modules go through the function in one pass."""
        self.count = 0
        self.memory: dict[bytes, bytes] = {}
        """The rows of points."""
        self.first: Array | None = None
        """The row of the start, if it was called before the run began."""
        self._spare: dict[tuple[float, float], Array] = {}
        """Entries of a journal, for calls that this run has yet to come to again."""
        self._journal: Journal | None = None

    @property
    def fingerprint(self) -> int:
        return self._workers.fingerprint

    @property
    def takes_nearby(self) -> bool:
        return bool(self._together and self._together.footprint)

    def of_candidates(self, points: Points, batch: tuple[Any, ...], key: int, room: float) -> Array:
        """Their rows, which are NaN past `room` calls. `key` tells this occasion from others."""
        if isinstance(points, Nearby):  # a run on a module keeps room for whole generations
            rows = self._rows(points, None, batch, key, self.is_together)
            return rows.take(points.which.argsort().numpy(), 0)
        if not self._remembers:
            if room >= len(points):
                return self._rows(points, None, batch, key, self.is_together)
            rows = np.full((len(points), self._width), np.nan)
            rows[: int(room)] = self._rows(points, np.arange(room), batch, key, self.is_together)
            return rows
        names = [point.tobytes() for point in points]
        firsts = dict(zip(names[::-1], range(len(names))[::-1], strict=True))
        new = sorted(at for name, at in firsts.items() if name not in self.memory)
        new = new[: int(min(room, len(new)))]
        made = self._rows(points, np.array(new, int), batch, key, False)
        fresh = {names[at]: row.tobytes() for at, row in zip(new, made, strict=True)}
        missing = np.full(self._width, np.nan).tobytes()
        known = b"".join(self.memory.get(name) or fresh.get(name, missing) for name in names)
        if len(self.memory) < _MAX_REMEMBERED:
            self.memory |= fresh
        return np.frombuffer(known).reshape(len(points), self._width).copy()

    def afresh(self, points: Points, batch: tuple[Any, ...], key: int) -> Array:
        """Their rows, from plain calls of the function."""
        return self._rows(points, None, batch, key, False)

    def is_feasible(self, point: Points) -> bool:
        """It asks only the constraints, and so is no evaluation."""
        assert self._caller.constraints
        asking = Caller(self._caller.constraints, None, None, None, None)
        with torch.no_grad():
            return bool((asking.probe(self._space, point, batched=self._is_batched)[0] <= 0).all())

    def try_nearby(self, point: Nearby, batch: tuple[Any, ...]) -> None:
        """From now on, take `Nearby` points if the module runs on this one. It costs a call."""
        assert self._together
        self.count += 1
        try:
            self._together.measure(point, batch)
        except Exception as error:
            warnings.warn(
                "each candidate gets a whole copy of the weights, which is slower, since the "
                f"module cannot run on shared ones ({describe(error.__cause__ or error):.150})",
                stacklevel=1,
            )

    def try_together(self, copies: Points, batch: tuple[Any, ...], row: Array) -> None:
        """From now on, score modules in one pass if that gives two `copies` of a point its `row`.

        It costs a call.
        """
        assert self._together
        self.count += 1
        try:
            with warnings.catch_warnings(action="ignore"):  # torch's, of a pass that may not serve
                rows = self._together.values(copies, batch)
            self.is_together = rows.shape[1:] == row.shape and np.allclose(
                rows, row, _TOLERANCE, _TOLERANCE**2, equal_nan=True
            )
            cause = "it gives another value there"
        except Exception as error:
            cause = f"{describe(error):.150}"
        if batch and not self.is_together and self._together.block(copies, batch) > len(copies):
            warnings.warn(
                "the candidates are scored one at a time, since torch.vmap cannot run the "
                f"function ({cause}). It is faster if it uses only torch and returns a tensor",
                stacklevel=1,
            )

    def keep_journal(self, path: Path) -> None:
        self._journal = Journal(path, self._width)
        self._set_aside(self._journal.keep_from(self.count))

    def note_saved(self, count: int) -> None:
        if self._journal:
            self._journal.keep_from(count)

    def forget(self) -> None:
        """The function has changed."""
        self.memory, self._spare, self.first = {}, {}, None
        if self._journal:
            self._journal.keep_from(np.inf)

    def state(self) -> Snapshot:
        arrays = {
            "points": np.frombuffer(bytearray().join(self.memory)),
            "rows": np.frombuffer(bytearray().join(self.memory.values())),
            "spare": np.array(list(self._spare.values())),
            "first": np.empty(0) if self.first is None else self.first,
        }
        tensors = {name: torch.from_numpy(each) for name, each in arrays.items()}
        footprint = self._together and self._together.footprint
        measured = prefixed("footprint", footprint._asdict()) if footprint else {}
        return tensors | measured | {"is_together": self.is_together}

    def restore(self, state: Snapshot) -> None:
        points = state["points"].numpy().reshape(-1, self._space.genes)
        pairs = zip(points, state["rows"].numpy().reshape(-1, self._width), strict=True)
        self.memory = {point.tobytes(): row.tobytes() for point, row in pairs}
        self.first = state["first"].numpy() if len(state["first"]) else None
        self.is_together, self._spare = state["is_together"], {}
        self._set_aside(state["spare"].numpy())
        if self._together:
            measured = under("footprint", state)
            self._together.footprint = Footprint(**measured) if measured else None

    def close(self) -> None:
        self._workers.close()
        if self._journal:
            self._journal.close()

    def _set_aside(self, entries: Array) -> None:
        self._spare |= {(entry[1], entry[2]): entry for entry in entries}

    def _rows(
        self, points: Points, which: Array | None, batch: tuple[Any, ...], key: int, together: bool
    ) -> Array:
        """Those of the points at `which`, or of all. Each counts as a call."""
        if isinstance(points, Nearby):
            head: Any = points.head(_CHECKED_GENES)
        else:
            head = points[:: max(len(points) - 1, 1), :_CHECKED_GENES]  # the first and the last
        checksum = zlib.crc32((head.cpu().numpy() if self._together else head).tobytes(), key)
        places = np.arange(len(points)) if which is None else which
        entries = np.empty((len(places), HEAD + self._width))
        entries[:, 0] = np.arange(self.count, self.count + len(places))
        entries[:, 1], entries[:, 2] = checksum, places
        if self._spare or self.first is not None:
            lacking = self._fill_in(entries)
            entries[lacking] = self._made(
                points[places[lacking]], batch, entries[lacking], together
            )
        else:
            self._made(points if which is None else points[which], batch, entries, together)
        self.count += len(places)
        return entries[:, HEAD:]

    def _fill_in(self, entries: Array) -> Array:
        """From the calls that were made earlier. It gives the indices of the others."""
        is_known = np.zeros(len(entries), bool)
        for at, entry in enumerate(entries):
            if (spare := self._spare.pop((entry[1], entry[2]), None)) is not None:
                entry[HEAD:], is_known[at] = spare[HEAD:], True
        if self.first is not None and len(entries):
            entries[0, HEAD:], is_known[0], self.first = self.first, True, None
        self._spare = {name: each for name, each in self._spare.items() if each[0] >= self.count}
        return np.flatnonzero(~is_known)

    def _made(
        self, points: Points, batch: tuple[Any, ...], entries: Array, together: bool
    ) -> Array:
        """`entries`, with their rows. Even after an error, the journal has each that was made."""
        rows: list[Any] = []
        made: Any = rows
        try:
            if self._ranks > 1:
                made = self._among_ranks(points, batch, together)
            else:
                made = self._here(points, batch, together, rows)
        finally:
            if count := len(made):
                entries[:count, HEAD:].flat[:] = made
                if self._journal:
                    self._journal.add(entries[:count])
        return entries

    def _here(self, points: Points, batch: tuple[Any, ...], together: bool, rows: list[Any]) -> Any:
        if not len(points):
            return rows
        if self._is_batched:
            return np.hstack(self._caller.call_batched(self._space.arguments(points)))
        if not self._together:
            self._workers.call(points, batch, rows)
            return rows
        if together:
            with suppress(Exception):  # a plain call shows the cause, if there is one
                return self._together.values(points, batch)
        call = self._together.call_singly if isinstance(points, Nearby) else self._workers.call
        with torch.no_grad():
            call(points, batch, rows)
        return rows

    def _among_ranks(self, points: Points, batch: tuple[Any, ...], together: bool) -> Array:
        block = 2 if isinstance(points, Nearby) else 1
        if together and self._together:
            block = self._together.block(points, batch)
        owners = np.arange(len(points)) // block % self._ranks
        own = self._here(points[np.flatnonzero(owners == ranks.own())], batch, together, [])
        shares = ranks.gathered_rows(
            torch.from_numpy(np.array(own, float).reshape(-1, self._width))
        )
        rows = np.empty((len(points), self._width))
        for rank, share in enumerate(shares):
            rows[owners == rank] = share.numpy()
        return rows
