"""Any policy that is a network, played as its mean weights and a low-rank step for each genome."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.func import vmap

from neuroevo.networks.factors import Factoring
from neuroevo.networks.low_rank import Arithmetic
from neuroevo.networks.perturbed import Own, Perturbed, Skeleton, hollow
from neuroevo.policies.policy import Policy, Step
from neuroevo_envs.core.errors import InputError, blaming

_TILE = {"cpu": 32, "cuda": 1024}
"""Each shared product has this many rows, so a row's rounding ignores the rest of the batch."""


def weight_shapes(policy: Policy) -> list[torch.Size]:
    """Those of the tensors in its genome, or an `InputError` if it is no network of matrices."""
    if policy.choices is None and type(policy).embody is Policy.embody:
        genome = torch.rand(policy.genes, generator=torch.Generator().manual_seed(0))
        tensors = list(_evolved(policy.module(genome)).values())
        if sum(sizes := [each.numel() for each in tensors]) == policy.genes:
            pairs = zip(tensors, genome.split(sizes), strict=True)
            is_in_order = all(each.flatten().equal(genes.to(each)) for each, genes in pairs)
            if is_in_order and any(each.dim() > 1 for each in tensors):
                return [each.shape for each in tensors]
    raise InputError(
        f"algorithm.rank needs a network's weight matrices, and {type(policy).__name__} has none. "
        "Leave rank out"
    )


class PerturbedPolicy(Policy):
    """Its genomes are steps from `mean`, a genome of `policy`, in the form of `factoring`."""

    def __init__(self, policy: Policy, mean: Tensor, factoring: Factoring) -> None:
        self.genes, self.actions, self.inputs = factoring.width, policy.actions, policy.inputs
        self.memory_size, self._name = policy.memory_size, type(policy).__name__
        module = policy.module(mean.cpu())
        tensors = _on(dict((*module.named_parameters(), *module.named_buffers())), mean.device)
        self._means = {name: tensors.pop(name) for name in _evolved(module)}
        self._fixed, self._factoring = tensors, factoring
        self._skeleton = Skeleton(hollow(module, self._means))

    def bind_with_memory(self, genomes: Tensor) -> Step:
        means, fixed = (_on(each, genomes.device) for each in (self._means, self._fixed))
        perturbed, arithmetic = Perturbed(means, self._factoring), Arithmetic(_InTiles.apply)
        own = perturbed.own(genomes.clone())

        def call(own: Own, *inputs: Tensor) -> Any:
            return self._skeleton(fixed | perturbed.weights(own, arithmetic), *inputs)

        def step(seen: Tensor, memory: Tensor) -> Any:
            with blaming(self._name), torch.no_grad():
                if self.memory_size:
                    return vmap(call)(own, seen, memory)
                return vmap(call)(own, seen), memory

        return step


class _InTiles(torch.autograd.Function):
    """`linear` with no bias. It is a `Function` only to see the rows of all genomes at once."""

    @staticmethod
    def forward(inputs: Tensor, weight: Tensor) -> Tensor:
        rows, tile = inputs.reshape(-1, inputs.shape[-1]), _TILE[inputs.device.type]
        padded = nn.functional.pad(rows, (0, 0, 0, -len(rows) % tile)).contiguous()
        outputs = padded.new_empty(len(padded), len(weight))
        for some, into in zip(padded.split(tile), outputs.split(tile), strict=True):
            torch.mm(some, weight.mT, out=into)
        return outputs[: len(rows)].view(*inputs.shape[:-1], len(weight))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def vmap(info: Any, in_dims: tuple[int, None], *operands: Tensor) -> tuple[Tensor, int]:
        inputs, weight = operands
        return _InTiles.apply(inputs.movedim(in_dims[0], 0), weight), 0  # type: ignore[no-untyped-call]


def _evolved(module: nn.Module) -> dict[str, Tensor]:
    return {name: each for name, each in module.named_parameters() if each.requires_grad}


def _on(tensors: dict[str, Tensor], device: torch.device) -> dict[str, Tensor]:
    return {name: each.detach().to(device) for name, each in tensors.items()}
