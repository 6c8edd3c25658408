"""torch's operators in a program's terms. Each takes the arguments that torch's own does.

Compiled code does not look for NaN, so a division, root or logarithm counts only where its
operand is sure to allow it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from neuroevo.policies.module.traced.building import Numbers, Operand
from neuroevo.policies.module.traced.program import UntraceableError

MOVING = {
    *("clone", "_to_copy", "copy", "cat", "stack", "flip", "roll", "repeat"),
    *("index", "index_select", "gather", "index_put"),
}
"""These only move numbers, so they do the same to ids."""
SHAPED_LIKE = {
    *("zeros_like", "ones_like", "full_like", "empty_like"),
    *("new_zeros", "new_ones", "new_full", "new_empty"),
}
"""These read nothing but a shape."""

Axes = Sequence[int] | None


def _above_zero(x: Operand, doing: str, *, or_zero: bool = False) -> Any:
    lowest = x.lowest if isinstance(x, Numbers) else x
    if not np.all(lowest >= 0 if or_zero else lowest > 0):
        raise UntraceableError(f"it {doing} a number that may be {'below ' * or_zero}0")
    return x


def _divide(x: Numbers, by: Operand) -> Numbers:
    is_number = not isinstance(by, Numbers) and by != 0
    return x / (by if is_number else _above_zero(by, "divides by"))


def _root(x: Numbers) -> Numbers:
    checked: Numbers = _above_zero(x, "takes the root of", or_zero=True)
    return checked.mapped("sqrt")


def _power(x: Numbers, exponent: Operand) -> Numbers:
    if exponent == 0.5:
        return _root(x)
    if exponent in (2, 3):
        return x * x * (x if exponent == 3 else 1)
    raise UntraceableError("it uses a power other than 0.5, 2 or 3")


def _clamp(x: Numbers, low: "Operand | None" = None, high: "Operand | None" = None) -> Numbers:
    x = x if low is None else x.mapped("maximum", low)
    return x if high is None else x.mapped("minimum", high)


def _leaky_relu(x: Numbers, slope: Operand = 0.01) -> Numbers:
    if slope == 0.01:
        return x.mapped("leaky_relu")
    return x.mapped("relu") + _clamp(x, high=0) * slope


def _elu(x: Numbers, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Numbers:
    if alpha == scale == input_scale == 1:
        return x.mapped("elu")
    return (x.mapped("relu") + (_clamp(x, high=0) * input_scale).mapped("elu") * alpha) * scale


def _softplus(x: Numbers, beta: float = 1, threshold: float = 20) -> Numbers:
    """Past the usual threshold, torch's shortcut is the same to within rounding."""
    if threshold < 20:
        raise UntraceableError("it uses softplus with a low threshold")
    x *= beta
    return (x.mapped("relu") + ((x.mapped("abs") * -1).mapped("exp") + 1).mapped("log")) * (
        1 / beta
    )


def _sum(x: Numbers, axes: Axes = None, keep: bool = False) -> Numbers:
    return x.folded("add", axes or (), keep=keep)


def _mean(x: Numbers, axes: Axes = None, keep: bool = False) -> Numbers:
    total = _sum(x, axes, keep)
    return total * (total.ids.size / x.ids.size)


def _norm(x: Numbers, order: float = 2, axes: Axes = None, keep: bool = False) -> Numbers:
    if order != 2:
        raise UntraceableError(f"it uses a norm of order {order}")
    return _root(_sum(x * x, axes, keep))


def _extreme(function: str) -> Callable[..., Numbers]:
    def extreme(x: Numbers, axes: int | Sequence[int] = (), keep: bool = False) -> Numbers:
        return x.folded(function, [axes] if isinstance(axes, int) else axes, keep=keep)

    return extreme


def _softmax(x: Numbers, axis: int, _: bool) -> Numbers:
    weights = (x - x.folded("maximum", [axis], keep=True)).mapped("exp")
    return weights / _sum(weights, [axis], keep=True)


def _log_softmax(x: Numbers, axis: int, _: bool) -> Numbers:
    x -= x.folded("maximum", [axis], keep=True)
    return x - _sum(x.mapped("exp"), [axis], keep=True).mapped("log")


def _scaled(x: Numbers, variance: Numbers, weight: Numbers | None, bias: Numbers | None) -> Numbers:
    x = _divide(x, _root(variance))
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _layer_norm(x: Numbers, shape: Sequence[int], weight: Any, bias: Any, eps: float) -> Numbers:
    axes = range(-len(shape), 0)
    x -= _mean(x, axes, keep=True)
    return _scaled(x, _mean(x * x, axes, keep=True) + eps, weight, bias)


def _batch_norm(x: Numbers, *given: Any) -> Numbers:
    *by_channel, is_training, _, eps = given
    if is_training:
        raise UntraceableError("it normalises by the statistics of its batch")
    shape = -1, *[1] * (x.ids.ndim - 2)
    weight, bias, mean, variance = (each and each.reshaped(*shape) for each in by_channel)
    return _scaled(x - mean, variance + eps, weight, bias)


def _products(left: Numbers, right: Numbers) -> Numbers:
    each = [left.builder.product(left[at], right[at]).ids for at in range(len(left.ids))]
    return Numbers(left.builder, np.stack(each))


def _applying(function: str) -> Callable[..., Numbers]:
    return lambda x, *others: x.mapped(function, *others)


_AS_THEY_ARE = "relu sigmoid tanh silu abs exp sin cos maximum minimum"

OPERATORS: dict[str, Callable[..., Numbers]] = {
    **{name: _applying(name) for name in _AS_THEY_ARE.split()},
    "addmm": lambda biases, x, weights: x.builder.product(x, weights, biases),
    "mm": lambda x, weights: x.builder.product(x, weights),
    "mv": lambda x, vector: x.builder.product(x, vector[:, None])[:, 0],
    "bmm": _products,
    "add": lambda x, y, alpha=1: x + y * alpha,
    "sub": lambda x, y, alpha=1: x - y * alpha,
    "rsub": lambda x, y: y - x,
    "mul": lambda x, y: x * y,
    "fill": lambda x, value: x.spread(value, x.ids.shape),
    "neg": lambda x: x * -1,
    "div": _divide,
    "reciprocal": lambda x: 1 / _above_zero(x, "divides by"),
    "sqrt": _root,
    "rsqrt": lambda x: 1 / _above_zero(_root(x), "divides by"),
    "pow": _power,
    "log": lambda x: _above_zero(x, "takes the logarithm of").mapped("log"),
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clamp_max": lambda x, high: _clamp(x, high=high),
    "hardtanh": lambda x, low=-1, high=1: _clamp(x, low, high),
    "hardsigmoid": lambda x: _clamp(x + 3, 0, 6) / 6,
    "hardswish": lambda x: x * _clamp(x + 3, 0, 6) / 6,
    "leaky_relu": _leaky_relu,
    "_prelu_kernel": _leaky_relu,
    "elu": _elu,
    "celu": lambda x, alpha=1: _elu(x, alpha, 1, 1 / alpha),
    "gelu": lambda x, approximate="none": x.mapped(
        "gelu" if approximate == "tanh" else "exact_gelu"
    ),
    "softplus": _softplus,
    "mish": lambda x: x * _softplus(x).mapped("tanh"),
    "sum": _sum,
    "mean": _mean,
    "linalg_vector_norm": _norm,
    "amax": _extreme("maximum"),
    "amin": _extreme("minimum"),
    "max": _extreme("maximum"),
    "min": _extreme("minimum"),
    "_softmax": _softmax,
    "_log_softmax": _log_softmax,
    "native_layer_norm": _layer_norm,
    "native_batch_norm": _batch_norm,
}
"""By its name in `torch.ops.aten`. Where torch gives several results, this is the first."""
