"""A torch module's weights as a genome, and many such modules scored in one pass."""

import copy
import queue
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from neuroevo.algorithms.box import Array, Box, Variables
from neuroevo.problems.functions.spaces import Points, Space
from neuroevo.protocol.snapshot import Snapshot, prefixed, under
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.processes.pools import in_threads

MODULES_AT_ONCE = 32
"""The same whatever the threads and ranks, so that sums round alike."""
_LEAST_SCALE = 1 / 8
"""Of the median tensor's, so that a bias of zeros can move."""


class Modules(Space):
    """Copies of `module`, in `eval` mode. The genes are its parameters, but for frozen ones.

    A gene is a weight in units of its tensor's size, so one step size suits every layer.
    """

    def __init__(self, module: nn.Module, bounds: Any, device: str) -> None:
        if any(map(nn.parameter.is_lazy, module.parameters())):
            raise InputError("the module has lazy layers: call it on a batch first")
        self.template = template = copy.deepcopy(module).to(device).eval()
        floats = {
            k: v for k, v in template.named_parameters() if v.is_floating_point() and v.numel()
        }
        free = {name: each for name, each in floats.items() if each.requires_grad} or floats
        if not free:
            raise InputError(f"{type(module).__name__} has no parameters to evolve")
        self._free = {name: each.detach() for name, each in free.items()}
        self._sizes = [each.numel() for each in free.values()]
        is_double = any(each.dtype == torch.float64 for each in free.values())
        self._dtype = torch.float64 if is_double else torch.float32
        self.start = self.point_in(prefixed("weights", self._free))
        if not self.start.isfinite().all():
            raise InputError("the module has a weight that is NaN or infinite")
        self.variables = Variables.real(np.zeros(sum(self._sizes), bool))
        self._ends = None if bounds is None else self._checked_ends(bounds)
        self._set_scales(_scales_of(list(self._free.values())))
        self._origin = self.start[:0]
        """The weights that a genome of zeros stands for, if not zeros."""
        self._working = copy.deepcopy(template)

    def points(self, genomes: Tensor) -> Points:
        weights = genomes.to(self._scale) * self._scale
        if len(self._origin):
            weights += self._origin
        return weights.clamp_(*self._ends) if self._ends else weights

    def genomes(self, points: Points) -> Tensor:
        genomes: Tensor = (points - self._origin if len(self._origin) else points) / self._scale
        return genomes

    def narrow(self, around: Points, share: float) -> None:
        """Shrink what any step does to that share, and keep the genome of the point `around`."""
        origin = self._origin if len(self._origin) else torch.zeros_like(around)
        self._origin = around.lerp(origin, share)
        self._set_scales(self._scales * share)

    def arguments(self, points: Points) -> Iterator[nn.Module]:
        """One module, whose tensors are all set anew each time, since a call may change any."""
        own = _tensors_of(self._working)
        fixed = [(own[name], each) for name, each in self._fixed().items()]
        parts = [(own[name], each) for name, each in self.parts(points).items()]
        for index in range(len(points)):
            for target, source in chain(fixed, ((t, each[index]) for t, each in parts)):
                target.copy_(source)
            yield self._working

    def argument(self, points: Points) -> nn.Module:
        return self.solution(self.stored(points))

    def parts(self, points: Points) -> dict[str, Tensor]:
        """Each evolved parameter by name, [N, *its shape]."""
        pairs = zip(self._free.items(), points.split(self._sizes, 1), strict=True)
        return {name: part.reshape(-1, *like.shape).to(like.dtype) for (name, like), part in pairs}

    def stored(self, points: Points) -> Snapshot:
        evolved = {name: each[0].clone() for name, each in self.parts(points).items()}
        return prefixed("weights", self._fixed() | evolved)

    def point_in(self, stored: Snapshot) -> Points:
        weights = _like(self._free, under("weights", stored))
        parts = [weights[name].to(like.device, self._dtype) for name, like in self._free.items()]
        return torch.cat([each.flatten() for each in parts])[None]

    def solution(self, stored: Snapshot) -> nn.Module:
        module = copy.deepcopy(self.template)
        _assign(_tensors_of(module), under("weights", stored))
        return module

    def state(self) -> Snapshot:
        """A script may make its module with other random numbers when it resumes."""
        own = {"scales": self._scales, "origin": self._origin, "sizes": torch.tensor(self._sizes)}
        return own | prefixed("fixed", self._fixed())

    def restore(self, state: Snapshot) -> None:
        if not torch.equal(state["sizes"], torch.tensor(self._sizes)):
            raise InputError("the run was made with a module whose parameters have other shapes")
        self._set_scales(state["scales"])
        self._origin = state["origin"].to(self.start)
        _assign(self._fixed(), under("fixed", state))

    def _fixed(self) -> dict[str, Tensor]:
        return {k: v for k, v in _tensors_of(self.template).items() if k not in self._free}

    def _set_scales(self, scales: Tensor) -> None:
        self._scales = scales
        self._scale = scales.repeat_interleave(torch.tensor(self._sizes)).to(self.start)

    def _checked_ends(self, bounds: Any) -> tuple[Tensor, Tensor]:
        box = Box.of(bounds, self.genes, self._dtype)
        box.check_inside(self.start[0].double().cpu().numpy(), self._dtype, "the module")
        low, high = (torch.from_numpy(end).to(self.start) for end in (box.low, box.high))
        self.start = self.start.clamp(low, high)
        return low, high


class Together:
    """Calls the function once for many points, through `torch.vmap`."""

    def __init__(self, space: Modules, function: Callable[..., Any], threads: int) -> None:
        self._space, self._function, self._threads = space, function, threads
        self._idle: queue.SimpleQueue[_Scoring] = queue.SimpleQueue()

    def values(self, points: Points, batch: tuple[Any, ...]) -> Array:
        """[N, values]. It raises if the function or the module does what vmap cannot."""
        blocks = [(block, batch) for block in points.split(MODULES_AT_ONCE)]
        if self._threads == 1 or len(blocks) == 1:
            return np.concat([self._of_block(each) for each in blocks])
        return np.concat(list(in_threads(self._of_block, blocks, self._threads)))

    def _of_block(self, work: tuple[Points, tuple[Any, ...]]) -> Array:
        points, batch = work
        try:
            scoring = self._idle.get_nowait()
        except queue.Empty:  # a call swaps the module's tensors, so each thread needs its own
            scoring = _Scoring(copy.deepcopy(self._space.template), self._function)
        parts = {f"module.{name}": each for name, each in self._space.parts(points).items()}
        with torch.no_grad():
            values = vmap(lambda own: functional_call(scoring, own, batch))(parts)
        self._idle.put(scoring)
        columns = values if isinstance(values, tuple | list) else [values]
        return np.hstack([each.reshape(len(points), -1).double().cpu().numpy() for each in columns])


class _Scoring(nn.Module):
    def __init__(self, module: nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.module, self._call = module, [function]  # in a list, since it may be a module too

    def forward(self, *batch: Any) -> Any:
        return self._call[0](self.module, *batch)


def _tensors_of(module: nn.Module) -> dict[str, Tensor]:
    named = chain(module.named_parameters(), module.named_buffers())
    return {name: each.detach() for name, each in named}


def _like(own: dict[str, Tensor], stored: Snapshot) -> Snapshot:
    for name, each in own.items():
        if getattr(stored.get(name), "shape", None) != each.shape:
            raise InputError(f"the checkpoint has no {name} of shape {list(each.shape)}")
    return stored


def _assign(own: dict[str, Tensor], stored: Snapshot) -> None:
    _like(own, stored)
    for name, each in own.items():
        each.copy_(stored[name])


def _scales_of(weights: list[Tensor]) -> Tensor:
    sizes = [float(each.double().square().mean().sqrt()) for each in weights]
    least = _LEAST_SCALE * float(np.median([size for size in sizes if size] or [1 / _LEAST_SCALE]))
    return torch.tensor([max(size, least) for size in sizes], dtype=torch.float64)
