"""A module with its mean weights, which many candidates share and each changes by a step."""

import copy
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from torch import Tensor, nn
from torch.func import functional_call

from neuroevo.networks.factors import Factoring, Factors
from neuroevo.networks.low_rank import Arithmetic, LowRank, placeholder_for

LARGE = 2**18
"""From this many weights on, a network gets the defaults and the handling of a large one."""

Own: TypeAlias = dict[str, Tensor | Factors]
"""By name, what candidates do not share: a tensor, or the factors of a matrix's change."""
ModuleT = TypeVar("ModuleT", bound=nn.Module)


class Perturbed:
    """`means` are the evolved tensors by name, in the genome's order. `scales` multiply a step."""

    def __init__(
        self,
        means: Mapping[str, Tensor],
        factoring: Factoring,
        scales: Sequence[float] | None = None,
    ) -> None:
        self._means, self._factoring = means, factoring
        self._scales = scales or [1.0] * len(means)

    def own(self, steps: Tensor) -> Own:
        """From steps [N, width], which it overwrites. Each tensor is [N, ...]."""
        own: Own = {}
        parts = zip(self._means.items(), self._factoring.parts(steps), self._scales, strict=True)
        for (name, mean), part, scale in parts:
            if isinstance(part, Factors):
                own[name] = Factors((part.left * scale).to(mean), part.right.to(mean).contiguous())
            else:
                own[name] = part.to(mean).mul_(scale).add_(mean)
        return own

    def weights(self, own: Own, arithmetic: Arithmetic) -> dict[str, Tensor]:
        """One candidate's tensors by name. Under `torch.vmap`, that is every candidate's."""
        return {
            name: LowRank.of(self._means[name], each, arithmetic)
            if isinstance(each, Factors)
            else each
            for name, each in own.items()
        }


class Skeleton:
    """A module that is called with other tensors than its own. It is not for two threads."""

    def __init__(self, module: nn.Module) -> None:
        self.module, names = module, dict[int, str]()
        self._places = {
            place: names.setdefault(id(each), place)
            for prefix, layer in module.named_modules()
            for members in (layer.named_parameters, layer.named_buffers)
            for place, each in members(prefix, recurse=False, remove_duplicate=False)
        }
        """Each tensor's name by its places: a tied one has several. torch would seek each time."""

    def __call__(self, tensors: Mapping[str, Tensor], *inputs: Any) -> Any:
        placed = {place: tensors[name] for place, name in self._places.items() if name in tensors}
        return functional_call(self.module, placed, inputs, tie_weights=False)


def hollow(module: ModuleT, evolved: Collection[str]) -> ModuleT:
    """A copy that takes no memory for parameters: the `evolved` are NaN, and it shares the rest."""
    memo: dict[int, Any] = {
        id(each): nn.Parameter(placeholder_for(each), each.requires_grad)
        if name in evolved
        else each
        for name, each in module.named_parameters()
    }
    return copy.deepcopy(module, memo)
