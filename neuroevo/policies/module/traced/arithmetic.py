"""What a traced module can do to each number, both in torch and in compiled code."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from neuroevo.networks.activations import ACTIVATIONS, exp
from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.lanes import Lanes, maximum, minimum

_ERFC_SLOPE = 0.3275911 / math.sqrt(2)
_ERFC_SERIES = 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429
"""Formula 7.1.26 of Abramowitz and Stegun (1964), which is right to within 1.5e-7."""


class Function(NamedTuple):
    in_torch: Callable[..., Tensor]
    compiled: Callable[..., Any]
    takes_lanes: bool = True
    """Otherwise it takes one number at a time."""


@compiled
def _add(a: Lanes, b: Lanes) -> Lanes:
    return a + b


@compiled
def _subtract(a: Lanes, b: Lanes) -> Lanes:
    return a - b


@compiled
def _multiply(a: Lanes, b: Lanes) -> Lanes:
    return a * b


@compiled
def _divide(a: Lanes, b: Lanes) -> Lanes:
    return a / b


@compiled
def _abs(x: Lanes) -> Lanes:
    return maximum(x, 0 - x)


@compiled
def _exact_gelu(x: Lanes) -> Lanes:
    size, (c1, c2, c3, c4, c5) = _abs(x), _ERFC_SERIES
    t = 1 / (1 + _ERFC_SLOPE * size)
    erfc = t * (c1 + t * (c2 + t * (c3 + t * (c4 + t * c5)))) * exp(-0.5 * x * x)
    return maximum(x, 0) - 0.5 * size * erfc


FUNCTIONS = {
    **{name: Function(each.module(), each.on_lanes) for name, each in ACTIVATIONS.items()},
    "exact_gelu": Function(nn.GELU(), _exact_gelu),
    "abs": Function(torch.abs, _abs),
    "exp": Function(torch.exp, exp),
    "sqrt": Function(torch.sqrt, math.sqrt, takes_lanes=False),
    "log": Function(torch.log, math.log, takes_lanes=False),
    "sin": Function(torch.sin, math.sin, takes_lanes=False),
    "cos": Function(torch.cos, math.cos, takes_lanes=False),
    "add": Function(torch.add, _add),
    "subtract": Function(torch.sub, _subtract),
    "multiply": Function(torch.mul, _multiply),
    "divide": Function(torch.div, _divide),
    "maximum": Function(torch.maximum, maximum),
    "minimum": Function(torch.minimum, minimum),
}
