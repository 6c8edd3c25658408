"""A torch module's weights as a genome."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from neuroevo.algorithms.box import Box, Variables
from neuroevo.algorithms.noise import Samples
from neuroevo.networks.factors import Factoring
from neuroevo.networks.perturbed import Own, Perturbed, hollow
from neuroevo.problems.functions.spaces import Points, Space
from neuroevo.protocol.snapshot import Snapshot, prefixed, under
from neuroevo_envs.core.errors import InputError

_LEAST_SCALE = 1 / 8
"""Of the median tensor's, so that a bias of zeros can move."""


class Modules(Space):
    """Copies of `module`, in `eval` mode. The genes are its parameters, but for frozen ones.

    A gene is a weight in units of its tensor's size, so one step size suits every layer.
    """

    def __init__(self, module: nn.Module, bounds: Any, device: str) -> None:
        if any(map(nn.parameter.is_lazy, module.parameters())):
            raise InputError("the module has lazy layers: call it on a batch first")
        module = copy.deepcopy(module).to(device).eval()
        if not (free := evolved_in(module)):
            raise InputError(f"{type(module).__name__} has no parameters to evolve")
        self.template = hollow(module, free)
        """Its evolved parameters hold no weights."""
        self._free = {k: v for k, v in _tensors_of(self.template).items() if k in free}
        self.shapes = [each.shape for each in free.values()]
        self._sizes = [each.numel() for each in free.values()]
        self.weight_count = sum(each.numel() for each in module.parameters())
        """With those that are frozen."""
        is_double = any(each.dtype == torch.float64 for each in free.values())
        self._dtype = torch.float64 if is_double else torch.float32
        self.start = self.point_in(prefixed("weights", free))
        if not all(each.isfinite().all() for each in free.values()):
            raise InputError("the module has a weight that is NaN or infinite")
        self._ends = None if bounds is None else self._checked_ends(bounds)
        self._scales = _scales_of(list(free.values()))
        self._origin = self.start.new_empty(0, self.genes)
        """The weights that a genome of zeros stands for, if not zeros."""

    @property
    def genes(self) -> int:
        return sum(self._sizes)

    @cached_property
    def variables(self) -> Variables:  # type: ignore[override]
        return Variables.real(np.zeros(self.genes, bool))

    def points(self, genomes: Tensor) -> Points:
        weights = genomes.to(self.start, copy=True)
        for part, scale in zip(weights.split(self._sizes, 1), self._scales.tolist(), strict=True):
            part.mul_(scale)
        if len(self._origin):
            weights += self._origin
        return weights.clamp_(*self._ends) if self._ends else weights

    def genomes(self, points: Points) -> Tensor:
        genomes: Tensor = points - self._origin if len(self._origin) else points.clone()
        for part, scale in zip(genomes.split(self._sizes, 1), self._scales, strict=True):
            part.div_(scale.to(part))
        return genomes

    def nearby(self, samples: Samples) -> "Nearby":
        """All of those genomes as points. It knows nothing of bounds."""
        centre = self.points(samples.mean[None])
        means = {name: each[0] for name, each in self.parts(centre).items()}
        factoring = Factoring(self.shapes, samples.noise.factoring.rank)  # rank 0 knows no shapes
        perturbed = Perturbed(means, factoring, self._scales.tolist())
        in_pairs = torch.arange(2 * samples.noise.pairs).view(2, -1).T.flatten()
        return Nearby(samples, perturbed, in_pairs)

    def narrow(self, around: Points, share: float) -> None:
        """Shrink what any step does to that share, and keep the genome of the point `around`."""
        origin = self._origin if len(self._origin) else torch.zeros_like(around)
        self._origin = around.lerp(origin, share)
        self._scales = self._scales * share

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
        self._scales = state["scales"]
        self._origin = state["origin"].to(self.start)
        _assign(self._fixed(), under("fixed", state))

    @cached_property
    def _working(self) -> nn.Module:
        return copy.deepcopy(self.template)

    def _fixed(self) -> dict[str, Tensor]:
        return {k: v for k, v in _tensors_of(self.template).items() if k not in self._free}

    def _checked_ends(self, bounds: Any) -> tuple[Tensor, Tensor]:
        box = Box.of(bounds, self.genes, self._dtype)
        box.check_inside(self.start[0].double().cpu().numpy(), self._dtype, "the module")
        low, high = (torch.from_numpy(end).to(self.start) for end in (box.low, box.high))
        self.start = self.start.clamp(low, high)
        return low, high


@dataclass(frozen=True)
class Nearby:
    """Points that are never formed whole: each is the mean's weights and a step from them."""

    samples: Samples
    perturbed: Perturbed
    which: Tensor
    """Those of `samples` that it holds. Mirrored ones are neighbours, to draw their noise once."""

    @property
    def width(self) -> int:
        return self.samples.noise.factoring.width

    def own(self) -> Own:
        return self.perturbed.own(self.samples.steps(self.which))

    def head(self, genes: int) -> Tensor:
        """So many numbers of its mean and of its first step, which tell it from any other."""
        return torch.cat([self.samples.mean[:genes], self.samples.steps(self.which[:1])[0, :genes]])

    def __len__(self) -> int:
        return len(self.which)

    def __getitem__(self, index: Any) -> Self:
        return replace(self, which=self.which[index])


def evolved_in(module: nn.Module) -> dict[str, Tensor]:
    """Its parameters by name, but for frozen ones, unless all are."""
    floats = {k: v for k, v in module.named_parameters() if v.is_floating_point() and v.numel()}
    free = {name: each for name, each in floats.items() if each.requires_grad} or floats
    return {name: each.detach() for name, each in free.items()}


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
    sizes = [float(each.to(torch.float64, copy=True).square_().mean().sqrt()) for each in weights]
    least = _LEAST_SCALE * float(np.median([size for size in sizes if size] or [1 / _LEAST_SCALE]))
    return torch.tensor([max(size, least) for size in sizes], dtype=torch.float64)
