"""Calling a function on many of a module's candidates, with one copy of what they share."""

import queue
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import vmap
from torch.utils._pytree import tree_leaves, tree_map

from neuroevo.algorithms.box import Array
from neuroevo.networks.low_rank import Arithmetic
from neuroevo.networks.perturbed import Skeleton, hollow
from neuroevo.problems.functions.batches import rows_in
from neuroevo.problems.functions.caller import Caller
from neuroevo.problems.functions.modules import Modules, Nearby
from neuroevo.problems.functions.spaces import Points
from neuroevo.problems.functions.worker import fingerprint_of
from neuroevo.protocol.snapshot import prefixed
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.processes.pools import in_threads

Batch = tuple[Any, ...]

# A block's size is the same whatever the threads and ranks, so that sums round alike.
_MODULES_AT_ONCE = 32
_LEAST_BLOCKS = 8
"""A large population takes larger blocks, whose products are faster, but leaves threads so many."""
_PAIR = 2
_CUDA_FACTOR = 32
"""A GPU takes blocks that are so many times larger."""
_OUTPUTS_AT_ONCE, _WEIGHTS_AT_ONCE = 2**20, 2**24
_WEIGHTS_IN_ALL_THREADS = 2**26
_CHECKED_PAIRS = 4


class Footprint(NamedTuple):
    """How many numbers one candidate takes in a call."""

    outputs: float
    """The largest output of any layer, for each row of the batch."""
    weights: int
    """The matrices that had to be formed whole."""


class Together:
    """Calls it once for a block of points, through `torch.vmap`, or else for each in threads."""

    def __init__(self, space: Modules, caller: Caller, threads: int) -> None:
        self._space, self._caller, self._threads = space, caller, threads
        self._idle: queue.SimpleQueue[Skeleton] = queue.SimpleQueue()
        self.footprint: Footprint | None = None
        """It is known once the module has been seen to run on `Nearby` points."""
        self._suits_threads: bool | None = None

    def measure(self, point: Nearby, batch: Batch) -> None:
        """Find the `footprint` by one call. It raises if the module cannot run on such points."""
        skeleton, arithmetic, largest = self._new_skeleton(), Arithmetic(), [1]

        def note(layer: nn.Module, inputs: Any, outputs: Any) -> None:
            for each in filter(torch.is_tensor, tree_leaves(outputs)):
                if each.isnan().any():
                    raise ValueError(f"{type(layer).__name__} gives NaN")
                largest.append(each.numel())

        for layer in skeleton.module.modules():
            layer.register_forward_hook(note)
        self._call_each(skeleton, point, batch, [], arithmetic)
        self.footprint = Footprint(max(largest) / rows_in(batch), arithmetic.formed)

    def block(self, points: Points, batch: Batch) -> int:
        """How many of these points `values` takes in one pass."""
        if not self.footprint:
            return _MODULES_AT_ONCE
        outputs = self.footprint.outputs * rows_in(batch)
        population = 2 * points.samples.noise.pairs if isinstance(points, Nearby) else 0
        most = min(_OUTPUTS_AT_ONCE / outputs, max(population / _LEAST_BLOCKS, _MODULES_AT_ONCE))
        most *= _CUDA_FACTOR if self._space.start.is_cuda else 1
        most = min(most, _WEIGHTS_AT_ONCE / self._weights_of_each(points))
        return max(int(most) // _PAIR, 1) * _PAIR

    def values(self, points: Points, batch: Batch) -> Array:
        """[N, values]. It raises if the function or the module does what vmap cannot."""
        blocks = _blocks(points, self.block(points, batch))
        return np.concat(list(self._each(partial(self._in_one_pass, batch=batch), blocks)))

    def call_singly(self, points: Nearby, batch: Batch, rows: list[Any]) -> None:
        """Append each point's row to the empty `rows`, which keeps those before any error."""
        pairs = _blocks(points, _PAIR)
        if self._suits_threads is None and self._threads > 1:
            self._try_threads(pairs[:_CHECKED_PAIRS], batch, rows)
            pairs = pairs[_CHECKED_PAIRS:]
        if self._suits_threads:
            for some in self._each(partial(self._rows_of, batch=batch), pairs):
                rows += some
        else:
            for pair in pairs:
                self._rows_of(pair, batch, rows)

    def _try_threads(self, pairs: list[Nearby], batch: Batch, rows: list[Any]) -> None:
        """Call these alone, and then again side by side. Equal values would prove nothing."""
        before = fingerprint_of(self._caller)
        for pair in pairs:
            self._rows_of(pair, batch, rows)
        cause = "it changes its variables"
        if fingerprint_of(self._caller) == before:
            if len(np.unique(rows, axis=0)) < _PAIR:
                return
            cause = "it gives other values when calls overlap"
            with suppress(InputError):
                again = np.concat(list(self._each(partial(self._rows_of, batch=batch), pairs)))
                self._suits_threads = np.array_equal(again, rows, equal_nan=True)
        if not self._suits_threads:
            self._suits_threads = False
            warnings.warn(f"the function is called in one thread alone: {cause}", stacklevel=1)

    def _each(self, work: Callable[[Points], Any], blocks: list[Points]) -> Iterator[Any]:
        room = blocks and _WEIGHTS_IN_ALL_THREADS // (
            (len(blocks[0]) + 1) * self._weights_of_each(blocks[0])
        )
        threads = min(self._threads, len(blocks), room or 1)
        return in_threads(work, blocks, threads) if threads > 1 else map(work, blocks)

    def _weights_of_each(self, points: Points) -> int:
        """Those that a call has to make. Points that are rows of weights exist already."""
        is_made = isinstance(points, Nearby) and self.footprint
        return points.width + self.footprint.weights if is_made else 1  # type: ignore[union-attr]

    def _in_one_pass(self, points: Points, batch: Batch) -> Array:
        is_nearby = isinstance(points, Nearby)

        def call(own: Any) -> Any:
            weights = points.perturbed.weights(own, Arithmetic()) if is_nearby else own
            return skeleton(prefixed("module", weights), self._caller.function, *batch)

        with self._skeleton() as skeleton, torch.no_grad():
            values = vmap(call)(points.own() if is_nearby else self._space.parts(points))
        columns = values if isinstance(values, tuple | list) else [values]
        return np.hstack([each.reshape(len(points), -1).double().cpu().numpy() for each in columns])

    def _rows_of(self, points: Nearby, batch: Batch, rows: list[Any] | None = None) -> list[Any]:
        rows = [] if rows is None else rows
        with self._skeleton() as skeleton:
            self._call_each(skeleton, points, batch, rows, Arithmetic())
        return rows

    @torch.no_grad()
    def _call_each(
        self,
        skeleton: Skeleton,
        points: Nearby,
        batch: Batch,
        rows: list[Any],
        arithmetic: Arithmetic,
    ) -> None:
        def call(module: nn.Module) -> None:
            self._caller.call_each([module], batch, rows, lambda _: module)

        own = points.own()
        for index in range(len(points)):
            one = tree_map(lambda each: each[index], own)  # noqa: B023
            # A call may change a buffer, such as a running mean.
            buffers = {name: each.clone() for name, each in self._space.template.named_buffers()}
            skeleton(prefixed("module", buffers | points.perturbed.weights(one, arithmetic)), call)

    @contextmanager
    def _skeleton(self) -> Iterator[Skeleton]:
        try:
            skeleton = self._idle.get_nowait()
        except queue.Empty:  # a call swaps the module's tensors, so each thread needs its own
            skeleton = self._new_skeleton()
        yield skeleton
        self._idle.put(skeleton)

    def _new_skeleton(self) -> Skeleton:
        return Skeleton(_Calling(hollow(self._space.template, ())))


class _Calling(nn.Module):
    """It lets any function of `module` pass for a forward pass."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, function: Callable[..., Any], *batch: Any) -> Tensor:
        value: Tensor = function(self.module, *batch)
        return value


def _blocks(points: Points, size: int) -> list[Points]:
    return [points[first : first + size] for first in range(0, len(points), size)]
