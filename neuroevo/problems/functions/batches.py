"""A module's data: one batch for each generation, and the batches that pick the best."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from neuroevo import seeds
from neuroevo.protocol.snapshot import Snapshot
from neuroevo.usercode.fingerprint import fingerprint
from neuroevo_envs.core.errors import InputError, blaming, shown

_END = object()
_MAX_VALIDATION, _STAND_INS = 10_000, 16


class Batches:
    """Goes through `data` again and again. What a loader shuffles by follows the run's seed."""

    def __init__(self, data: Any, validation: Any, seed: int, device: str) -> None:
        self._data, self._seed, self._device = _checked(data, "data"), seed, device
        self._epoch = self._place = self._checksum = 0
        self._iterator: Iterator[Any] | None = None
        self._latest: Any = _END
        self.validation = [self._moved(each) for each in self._held(validation)]
        """Without any from the user, the first few of `data`."""

    def next(self) -> Any:
        if self._iterator is None and self._place:
            self._find_place()
        batch = self._take()
        if batch is _END and self._place:
            self._epoch, self._place, self._iterator = self._epoch + 1, 0, None
            batch = self._take()
        if batch is _END:
            raise InputError(
                "data has run out. It is gone through many times, so it should be a list or a "
                "DataLoader, and not a generator that ends"
            )
        self._latest = batch
        return self._moved(batch)

    def state(self) -> Snapshot:
        if self._latest is not _END:
            self._checksum, self._latest = fingerprint(self._latest), _END
        return {"epoch": self._epoch, "place": self._place, "checksum": self._checksum}

    def restore(self, state: Snapshot) -> None:
        self._epoch, self._place, self._checksum = state["epoch"], state["place"], state["checksum"]
        self._iterator, self._latest = None, _END

    def _take(self) -> Any:
        with self._seeded(f"batch {self._epoch}", self._place), blaming("data"):
            if self._iterator is None:
                self._iterator = iter(self._data)
            batch = next(self._iterator, _END)
        self._place += batch is not _END
        return batch

    def _find_place(self) -> None:
        place, self._place, batch = self._place, 0, _END
        for _ in range(place):
            batch = self._take()
        if batch is _END or fingerprint(batch) != self._checksum:
            warnings.warn(
                "data does not give the batches that it gave before the run stopped, so the run "
                "cannot go on exactly as it would have. The data has changed, or it is shuffled by "
                "a generator of its own",
                stacklevel=1,
            )

    def _held(self, validation: Any) -> list[Any]:
        name = "data" if validation is None else "validation"
        source = self._data if validation is None else _checked(validation, name)
        with self._seeded("validation batches"), blaming(name):
            held = list(islice(source, _STAND_INS if validation is None else _MAX_VALIDATION + 1))
        if not 0 < len(held) <= _MAX_VALIDATION:
            raise InputError(f"{name} should give from 1 to {_MAX_VALIDATION:,} batches")
        if validation is None and isinstance(source, Iterator):
            self._data = chain(held, source)
        return held

    @contextmanager
    def _seeded(self, purpose: str, place: int = 0) -> Iterator[None]:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seeds.derive(self._seed, purpose, place))
            yield

    def _moved(self, batch: Any) -> Any:
        if self._device == "cpu":
            return batch
        return tree_map_only(Tensor, lambda each: each.to(self._device), batch)


def rows_in(batch: Any) -> int:
    """The length of its first array, which is its weight in a mean."""
    arrays = (each for each in tree_leaves(batch) if isinstance(each, Tensor | np.ndarray))
    return next((len(each) for each in arrays if each.ndim and len(each)), 1)


def _checked(data: Any, name: str) -> Iterable[Any]:
    arrays = Tensor | np.ndarray
    is_one_batch = isinstance(data, arrays | Mapping) or (
        isinstance(data, tuple)
        and all(isinstance(each, arrays) for each in data)
        and len({each.shape[1:] for each in data}) > 1
    )
    if is_one_batch:
        raise InputError(f"{name} should be batches. For a single batch, put it in a list")
    if isinstance(data, str) or not isinstance(data, Iterable):
        raise InputError(f"{name} should be batches, in a list or a DataLoader, not {shown(data)}")
    return data
