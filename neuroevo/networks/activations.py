"""The activations, each as a torch module, a function of SIMD lanes, and a formula."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from torch import nn

from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.lanes import Lanes, maximum, minimum, power_of_two

_LOG2_E = math.log2(math.e)
_ROUNDER = 1.5 * 2**23  # a float32 this large has no fraction
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(7))
_LN_2 = math.log(2)
_GELU_SCALE = 2 * math.sqrt(2 / math.pi)


@compiled
def exp(x: Lanes) -> Lanes:
    """e ** x, as a power of two times a short series for what is left."""
    x = minimum(maximum(x, -80), 80)
    whole = (x * _LOG2_E + _ROUNDER) - _ROUNDER
    rest = x - whole * _LN_2
    c0, c1, c2, c3, c4, c5, c6 = _EXP_SERIES
    square = rest * rest
    # Grouped in pairs, which the processor can work on at the same time.
    upper = (c4 + c5 * rest) + c6 * square
    return ((c0 + c1 * rest) + square * ((c2 + c3 * rest) + square * upper)) * power_of_two(whole)


@compiled
def identity(x: Lanes) -> Lanes:
    return x


@compiled
def _relu(x: Lanes) -> Lanes:
    return maximum(x, 0)


@compiled
def _leaky_relu(x: Lanes) -> Lanes:
    return maximum(x, 0.01 * x)


@compiled
def _elu(x: Lanes) -> Lanes:
    return maximum(x, 0) + (exp(minimum(x, 0)) - 1)


@compiled
def _sigmoid(x: Lanes) -> Lanes:
    return 1 / (1 + exp(0 - x))


@compiled
def _tanh(x: Lanes) -> Lanes:
    return 2 * _sigmoid(2 * x) - 1


@compiled
def _silu(x: Lanes) -> Lanes:
    return x * _sigmoid(x)


@compiled
def _gelu(x: Lanes) -> Lanes:
    return x * _sigmoid(_GELU_SCALE * (x + 0.044715 * x * x * x))


@compiled
def _softsign(x: Lanes) -> Lanes:
    return x / (1 + maximum(x, 0 - x))


class Activation(NamedTuple):
    module: Callable[[], nn.Module]
    on_lanes: Callable[[Lanes], Lanes]
    formula: str
    """For exported code. It reads the same in Python, JavaScript and C, and cannot overflow."""


ACTIVATIONS = {
    "relu": Activation(nn.ReLU, _relu, "max(x, 0.0)"),
    "leaky_relu": Activation(nn.LeakyReLU, _leaky_relu, "max(x, 0.01 * x)"),
    "elu": Activation(nn.ELU, _elu, "max(x, 0.0) + expm1(min(x, 0.0))"),
    "sigmoid": Activation(nn.Sigmoid, _sigmoid, "1.0 / (1.0 + exp(min(-x, 88.0)))"),
    "tanh": Activation(nn.Tanh, _tanh, "tanh(x)"),
    "silu": Activation(nn.SiLU, _silu, "x / (1.0 + exp(min(-x, 88.0)))"),
    "gelu": Activation(
        partial(nn.GELU, approximate="tanh"),
        _gelu,
        "0.5 * x * (1.0 + tanh(0.79788456 * (x + 0.044715 * x * x * x)))",
    ),
    "softsign": Activation(nn.Softsign, _softsign, "x / (1.0 + abs(x))"),
    "identity": Activation(nn.Identity, identity, "x"),
}
BRIEF = identity, _relu, _leaky_relu
"""The compiled forms that take only an instruction or two."""
