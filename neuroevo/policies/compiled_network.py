"""A `Network` as SIMD code, with its sizes as constants.

A layer's outputs are cut into blocks of `WIDTH`. A block's weights are one vector of biases and
then one vector for each input, padded with zeros, so each input costs one multiply-add.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo.policies.activations import identity
from neuroevo.policies.network import Network
from neuroevo.policies.policy import Floats
from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.lanes import WIDTH, Lanes, load, store, total

Forward = Callable[[Floats, Floats, int, Floats], None]
"""(weights, inputs, index of the first input, scratch). Results go to the scratch."""


class CompiledNetwork(NamedTuple):
    forward: Forward
    outputs_at: int
    """Where `forward` leaves the network's outputs in the scratch."""
    slots: NDArray[np.int32]
    weights_size: int
    scratch_size: int


def compile_network(network: Network) -> CompiledNetwork:
    forward: Forward | None = None
    slots = []
    weights_at = inputs_at = outputs_at = 0
    for depth, (inputs, outputs) in enumerate(network.layers):
        is_last = depth == len(network.layers) - 1
        if is_last and depth and outputs == 1:
            layer = _dot_product(inputs, weights_at, outputs_at)
            layout, size = np.append(np.arange(inputs), _padded(inputs)), _padded(inputs) + WIDTH
        else:
            activation = identity if is_last else network.activation.on_lanes
            layer = _dense(inputs, outputs, weights_at, outputs_at, activation)
            layout, size = _dense_layout(inputs, outputs), (inputs + 1) * _padded(outputs)
        forward = layer if forward is None else _chain(forward, layer, inputs_at)
        slots.append(weights_at + layout)
        weights_at += size
        inputs_at, outputs_at = outputs_at, outputs_at + _padded(outputs)
    assert forward is not None
    return CompiledNetwork(
        forward, inputs_at, np.concat(slots, dtype=np.int32), weights_at, outputs_at
    )


def _padded(size: int) -> int:
    return -(-size // WIDTH) * WIDTH


def _dense_layout(inputs: int, outputs: int) -> NDArray[np.int64]:
    block, lane = np.divmod(np.arange(outputs), WIDTH)
    biases = block * (inputs + 1) * WIDTH + lane
    return np.append(biases[:, None] + WIDTH * np.arange(1, inputs + 1), biases)


def _dense(
    inputs: int,
    outputs: int,
    weights_at: int,
    outputs_at: int,
    activation: Callable[[Lanes], Lanes],
) -> Forward:
    @compiled
    def dense(weights: Floats, values: Floats, start: int, scratch: Floats) -> None:
        for block in range(0, outputs, WIDTH):
            biases = weights_at + block * (inputs + 1)
            first = biases + WIDTH
            # Two sums, so that a multiply-add need not wait for the one before.
            even, odd = load(weights, first) * values[start], load(weights, biases)
            for index in range(1, inputs - 1, 2):
                odd += load(weights, first + index * WIDTH) * values[start + index]
                even += load(weights, first + (index + 1) * WIDTH) * values[start + index + 1]
            if inputs % 2 == 0:
                odd += load(weights, first + (inputs - 1) * WIDTH) * values[start + inputs - 1]
            store(scratch, outputs_at + block, activation(even + odd))

    return dense


def _dot_product(inputs: int, weights_at: int, outputs_at: int) -> Forward:
    """A last layer with one output, which would leave all but one lane of `_dense` idle."""
    bias = weights_at + _padded(inputs)

    @compiled
    def dot_product(weights: Floats, values: Floats, start: int, scratch: Floats) -> None:
        products = load(weights, bias)
        for block in range(0, inputs, WIDTH):
            products += load(weights, weights_at + block) * load(values, start + block)
        scratch[outputs_at] = total(products)

    return dot_product


def _chain(earlier: Forward, later: Forward, between: int) -> Forward:
    @compiled
    def chain(weights: Floats, values: Floats, start: int, scratch: Floats) -> None:
        earlier(weights, values, start, scratch)
        later(weights, scratch, between, scratch)

    return chain
