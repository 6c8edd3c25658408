"""A weight matrix plus a low-rank change, which a module uses as it would any other tensor.

A product with it is one with the shared matrix, and a thin one with the factors. Under `torch.vmap`
the first is a single product for all candidates. Any other use forms the sum, so it is still right.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from types import FunctionType
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils._pytree import tree_map_only

from neuroevo.networks.factors import Factors


@dataclass
class Arithmetic:
    """What the matrices of one module share."""

    linear: Callable[[Tensor, Tensor], Tensor] = functional.linear
    formed: int = 0
    """How many numbers the sums that had to be formed hold."""


class LowRank(Tensor):
    """Its own data is NaN, so code that reads it behind torch's back cannot pass for right."""

    shared: Tensor
    factors: Factors
    arithmetic: Arithmetic
    total: Tensor | None

    @classmethod
    def of(cls, shared: Tensor, factors: Factors, arithmetic: Arithmetic) -> "LowRank":
        made = placeholder_for(shared).as_subclass(cls)
        made.shared, made.factors, made.arithmetic, made.total = shared, factors, arithmetic, None
        return made

    @classmethod
    def __torch_function__(
        cls, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name == "__get__":  # a property
            name = func.__self__.__name__
            if name not in _SHORTCUTS:
                return func(args[0].shared)
        if name in _BLIND or name.startswith(("new_", "is_")):
            return _call(func, args, kwargs, lambda each: each.shared)
        with suppress(KeyError, TypeError):  # no shortcut, or none for these keywords
            if (result := _SHORTCUTS[name](func, *args, **kwargs)) is not None:
                return result
        return _call(func, args, kwargs, _formed)


def placeholder_for(tensor: Tensor) -> Tensor:
    """NaNs of its shape, which take no memory."""
    return tensor.new_full((), torch.nan).expand(tensor.shape)


def _call(func: Any, args: Any, kwargs: Any, stand_in: Callable[[LowRank], Tensor]) -> Any:
    args, kwargs = tree_map_only(LowRank, stand_in, (args, kwargs))
    return func(*args, **kwargs)


def _formed(weight: LowRank) -> Tensor:
    """It is kept, since the module may change it in place."""
    if weight.total is None:
        weight.total = weight.shared + weight.factors.left @ weight.factors.right.mT
        weight.arithmetic.formed += weight.shared.numel()
    return weight.total


def _is_thin(weight: Any) -> bool:
    return isinstance(weight, LowRank) and weight.total is None


def _linear(_: Any, input: Tensor, weight: Any, bias: Tensor | None = None) -> Tensor | None:
    if not _is_thin(weight) or isinstance(input, LowRank):
        return None
    left, right = weight.factors
    thin = input @ right
    change = thin * left[:, 0] if left.shape[1] == 1 else thin @ left.mT  # the first is faster
    outputs: Tensor = change.add_(weight.arithmetic.linear(input, weight.shared))
    return outputs if bias is None else outputs.add_(bias)


def _product(func: Any, input: Any, other: Any) -> Tensor | None:
    if _is_thin(other):
        return _linear(func, input, _transposed(func, other))
    if isinstance(other, LowRank):
        return None
    if other.dim() == 1:
        return _linear(func, other, input)
    product = _linear(func, other.mT, input)
    return product if product is None else product.mT


def _added_product(func: Any, input: Tensor, mat1: Tensor, mat2: Tensor) -> Tensor | None:
    product = _product(func, mat1, mat2)
    return product if product is None else product.add_(input)


def _embedding(_: Any, input: Tensor, weight: LowRank, **options: Any) -> Tensor | None:
    if options.get("max_norm") is not None or not _is_thin(weight):
        return None
    left, right = weight.factors
    return functional.embedding(input, weight.shared) + functional.embedding(input, left) @ right.mT


def _transposed(_: Any, weight: LowRank, dim0: int = 0, dim1: int = 1) -> LowRank | None:
    if not _is_thin(weight) or (dim0 - dim1) % 2 == 0:
        return None
    return LowRank.of(weight.shared.mT, Factors(*weight.factors[::-1]), weight.arithmetic)


def _rows(func: Any, weight: LowRank, index: Any) -> Tensor | None:
    if not _is_thin(weight):
        return None
    left, right = weight.factors
    if isinstance(index, slice):
        return LowRank.of(weight.shared[index], Factors(left[index], right), weight.arithmetic)
    is_lookup = isinstance(index, Tensor) and index.dtype in (torch.int64, torch.int32)
    return weight.shared[index] + left[index] @ right.mT if is_lookup else None


def _pieces(func: Any, weight: LowRank, sizes: Any, dim: int = 0) -> tuple[Tensor, ...] | None:
    if dim != 0 or not _is_thin(weight):
        return None
    left, right = weight.factors
    pairs = zip(func(weight.shared, sizes), func(left, sizes), strict=True)
    return tuple(LowRank.of(a, Factors(b, right), weight.arithmetic) for a, b in pairs)


def _itself(_: Any, weight: LowRank) -> LowRank:
    return weight


def _converted(func: Any, tensor: Tensor, *like: Any, **options: Any) -> Any:
    """Most often it has the type and the device already, or is only asked for them."""
    converted = _call(func, (tensor, *like), options, lambda each: each.shared)
    if not isinstance(tensor, LowRank):
        return converted
    return tensor if converted is tensor.shared else None


def _attention(func: Any, *args: Any, **kwargs: Any) -> Any:
    return _without_handing_over(func)(*args, **kwargs)


@cache
def _without_handing_over(func: FunctionType) -> Callable[..., Any]:
    """A Python function of torch's, made to run its body, so that its own products come to us."""
    names = func.__globals__ | {"has_torch_function": lambda _: False}
    return FunctionType(func.__code__, names, func.__name__, func.__defaults__)


_BLIND = {"size", "dim", "numel", "nelement", "ndimension", "__len__", "element_size", "stride"}
"""Functions that read no weight."""
_SHORTCUTS: dict[str, Callable[..., Any]] = {
    "linear": _linear,
    "addmm": _added_product,
    "embedding": _embedding,
    "__getitem__": _rows,
    "multi_head_attention_forward": _attention,
    **dict.fromkeys(("matmul", "__matmul__", "mm"), _product),
    **dict.fromkeys(("T", "mT", "H", "mH", "t", "transpose"), _transposed),
    **dict.fromkeys(("split", "chunk"), _pieces),
    **dict.fromkeys(("data", "real", "detach", "contiguous"), _itself),
    **dict.fromkeys(("to", "type_as", "float", "double", "half", "bfloat16"), _converted),
}
"""By a function's name. Each takes the function and its arguments, and gives None to decline."""
