"""A `Network` as SIMD code, with its sizes as constants, in either of two forms.

For one episode, a block is `WIDTH` of a layer's outputs, padded with zeros. Abreast, a block is one
output in `WIDTH` episodes. Either way a block's weights are one vector of biases and then one
vector for each input, so each input costs one multiply-add, and the sums come out the same.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo.networks.activations import BRIEF, identity
from neuroevo.policies.network import Network
from neuroevo.policies.policy import Floats
from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.lanes import (
    WIDTH,
    Lanes,
    joined,
    load,
    local_floats,
    lowest_bit,
    store,
    total,
)
from neuroevo_envs.core.observations import Values

Forward = Callable[[Floats, Floats, int, Floats], None]
"""(weights, inputs, index of the first input, scratch). Results go to the scratch."""

_BITS = 64
_REGISTERS = 24
_LONG_SUM = 64
"""With so many inputs, the processor cannot look past one block's sums to start on the next."""


class Form(NamedTuple):
    """How an array holds numbers. Sizes and places are counted in these."""

    floats: int
    """In each number."""
    get: Callable[[Floats, int], Any]
    put: Callable[[Floats, int, Any], None]

    def padded(self, size: int) -> int:
        """The room that `size` numbers take in whole vectors."""
        return -(-size * self.floats // WIDTH) * WIDTH // self.floats


@compiled
def _get_one(array: Floats, place: int) -> Any:
    return array[place]


@compiled
def _put_one(array: Floats, place: int, value: Any) -> None:
    array[place] = value


@compiled
def _get_lanes(array: Floats, place: int) -> Lanes:
    return load(array, place * WIDTH)


@compiled
def _put_lanes(array: Floats, place: int, value: Lanes) -> None:
    store(array, place * WIDTH, value)


ALONE = Form(1, _get_one, _put_one)
ABREAST = Form(WIDTH, _get_lanes, _put_lanes)


class CompiledNetwork(NamedTuple):
    forward: Forward
    outputs_at: int
    """Where `forward` leaves the network's outputs in the scratch."""
    slots: NDArray[np.int32]
    weights_size: int
    scratch_size: int


def compile_network(
    network: Network,
    form: Form = ALONE,
    *,
    scratch_at: int = 0,
    digits: Values | None = None,
    is_board: bool = False,
) -> CompiledNetwork:
    """The first layer's outputs go to `scratch_at`.

    With `digits`, the inputs arrive as those values, and are never spelled out as one-hot.
    `is_board` says that they are all 0 or 1.
    """
    forward: Forward | None = None
    slots = []
    weights_at, inputs_at, outputs_at = 0, 0, scratch_at
    for depth, (inputs, outputs) in enumerate(network.layers):
        is_last = depth == len(network.layers) - 1
        activation = identity if is_last else network.activation.on_lanes
        layer, layout, size = compile_layer(
            (inputs, outputs),
            activation,
            form,
            (weights_at, outputs_at),
            digits=None if depth else digits,
            is_board=is_board and not depth,
            may_be_dot=is_last and depth > 0,
        )
        forward = layer if forward is None else _chain(forward, layer, inputs_at)
        slots.append(weights_at + layout)
        weights_at += size
        inputs_at, outputs_at = outputs_at, outputs_at + form.padded(outputs)
    assert forward is not None
    return CompiledNetwork(
        forward, inputs_at, np.concat(slots, dtype=np.int32), weights_at, outputs_at
    )


def compile_layer(
    sizes: tuple[int, int],
    activation: Callable[[Lanes], Lanes],
    form: Form,
    places: tuple[int, int],
    *,
    digits: Values | None,
    is_board: bool,
    may_be_dot: bool,
) -> tuple[Forward, NDArray[np.int64], int]:
    """Its code, where each weight and then each bias goes, and the room that those take.

    `sizes` are of its inputs and outputs, and `places` of its weights and outputs. `may_be_dot`
    says that it has no activation, and that its inputs are another layer's whole vectors.
    """
    (inputs, outputs), (weights_at, outputs_at) = sizes, places
    place = weights_at * form.floats, outputs_at * form.floats, outputs * form.floats
    layout, size = _dense_layout(inputs, outputs, form), (inputs + 1) * form.padded(outputs)
    if digits:
        layer = _sparse(digits, *place, activation)
    elif may_be_dot and outputs == 1 and form is ALONE:
        layer, room = _dot_product(inputs, weights_at, outputs_at), form.padded(inputs)
        layout, size = np.append(np.arange(inputs), room), room + WIDTH
    elif form is ALONE and inputs >= _LONG_SUM and form.padded(outputs) % (2 * WIDTH) == 0:
        layer = (_from_board if is_board else _dense_in_pairs)(inputs, *place, activation)
    else:
        is_put_off = form is ABREAST and activation not in BRIEF
        layer = _dense(inputs, *place, identity if is_put_off else activation, form.get)
        if form is ABREAST and inputs <= _REGISTERS:
            layer = _from_registers(layer, inputs)
        if is_put_off:
            layer = _then_activated(layer, *place[1:], activation)
    return layer, layout, size


def _dense_layout(inputs: int, outputs: int, form: Form) -> NDArray[np.int64]:
    vector = WIDTH // form.floats
    block, lane = np.divmod(np.arange(outputs), vector)
    biases = block * (inputs + 1) * vector + lane
    return np.append(biases[:, None] + vector * np.arange(1, inputs + 1), biases)


def _dense(
    inputs: int,
    weights_at: int,
    outputs_at: int,
    outputs: int,
    activation: Callable[[Lanes], Lanes],
    get: Callable[[Floats, int], Any],
) -> Forward:
    """But for `inputs`, the sizes and places are in floats."""

    @compiled
    def dense(weights: Floats, values: Floats, start: int, scratch: Floats) -> None:
        for block in range(0, outputs, WIDTH):
            biases = weights_at + block * (inputs + 1)
            first = biases + WIDTH
            # Two sums, so that a multiply-add need not wait for the one before.
            even, odd = load(weights, first) * get(values, start), load(weights, biases)
            for index in range(1, inputs - 1, 2):
                odd += load(weights, first + index * WIDTH) * get(values, start + index)
                even += load(weights, first + (index + 1) * WIDTH) * get(values, start + index + 1)
            if inputs % 2 == 0:
                odd += load(weights, first + (inputs - 1) * WIDTH) * get(values, start + inputs - 1)
            store(scratch, outputs_at + block, activation(even + odd))

    return dense


def _then_activated(
    layer: Forward, outputs_at: int, outputs: int, activation: Callable[[Lanes], Lanes]
) -> Forward:
    """Two blocks at a time, so that their long chains of instructions take turns."""

    @compiled
    def activated(weights: Floats, values: Floats, start: int, scratch: Floats) -> None:
        layer(weights, values, start, scratch)
        end = outputs_at + outputs
        for at in range(outputs_at, end - WIDTH, 2 * WIDTH):
            store(scratch, at, activation(joined(load(scratch, at), load(scratch, at + WIDTH))))
        if outputs % (2 * WIDTH):
            store(scratch, end - WIDTH, activation(load(scratch, end - WIDTH)))

    return activated


def _dense_in_pairs(
    inputs: int,
    weights_at: int,
    outputs_at: int,
    outputs: int,
    activation: Callable[[Lanes], Lanes],
) -> Forward:
    """`_dense` for one episode, two blocks at a time. The sums are the same."""
    apart = WIDTH * (inputs + 1)

    @compiled
    def dense(weights: Floats, values: Floats, start: int, scratch: Floats) -> None:
        for block in range(0, outputs, 2 * WIDTH):
            at = weights_at + block * (inputs + 1)
            odd, next_odd = load(weights, at), load(weights, at + apart)
            at, value = at + WIDTH, values[start]
            even, next_even = load(weights, at) * value, load(weights, at + apart) * value
            for index in range(1, inputs, 2):
                at, value = at + WIDTH, values[np.uint64(start + index)]
                odd += load(weights, at) * value
                next_odd += load(weights, at + apart) * value
                if inputs % 2 or index + 1 < inputs:
                    at, value = at + WIDTH, values[np.uint64(start + index + 1)]
                    even += load(weights, at) * value
                    next_even += load(weights, at + apart) * value
            store(scratch, outputs_at + block, activation(even + odd))
            store(scratch, outputs_at + block + WIDTH, activation(next_even + next_odd))

    return dense


def _from_board(
    inputs: int,
    weights_at: int,
    outputs_at: int,
    outputs: int,
    activation: Callable[[Lanes], Lanes],
) -> Forward:
    """`_dense_in_pairs` for inputs that are mostly zero. It sums only the others."""
    apart = WIDTH * (inputs + 1)

    @compiled
    def from_board(weights: Floats, values: Floats, start: int, scratch: Floats) -> None:
        for block in range(0, outputs, 2 * WIDTH):
            biases = weights_at + block * (inputs + 1)
            odd, next_odd = load(weights, biases), load(weights, biases + apart)
            even = next_even = odd * np.float32(0)
            for first in range(0, inputs, _BITS):
                left = _flag_nonzero(values, start + first, min(_BITS, inputs - first))
                while left:
                    index = first + lowest_bit(left)
                    at, value = biases + (1 + index) * WIDTH, values[np.uint64(start + index)]
                    even, odd = odd + load(weights, at) * value, even
                    next_even, next_odd = next_odd + load(weights, at + apart) * value, next_even
                    left &= left - 1
            store(scratch, outputs_at + block, activation(even + odd))
            store(scratch, outputs_at + block + WIDTH, activation(next_even + next_odd))

    return from_board


@compiled
def _flag_nonzero(values: Floats, start: int, count: int) -> int:
    """A bit for each of at most 64 values."""
    bits = 0
    for index in range(count):
        bits |= int(values[np.uint64(start + index)] != 0) << index
    return bits


def _from_registers(layer: Forward, inputs: int) -> Forward:
    """Without a copy, LLVM would load the inputs again after each store to the scratch."""
    new_copy = local_floats(inputs * WIDTH)

    @compiled
    def from_registers(weights: Floats, values: Floats, start: int, scratch: Floats) -> None:
        copy = new_copy()
        for index in range(inputs):
            store(copy, index * WIDTH, load(values, (start + index) * WIDTH))
        layer(weights, copy, 0, scratch)

    return from_registers


def _sparse(
    digits: Values,
    weights_at: int,
    outputs_at: int,
    outputs: int,
    activation: Callable[[Lanes], Lanes],
) -> Forward:
    """A digit picks one vector of weights, where its one-hot inputs would multiply them all."""
    is_digit, _, starts, widths = digits
    first_inputs, inputs, count = digits.first_inputs, int(widths.sum()), len(widths)

    @compiled
    def sparse(weights: Floats, values: Floats, start: int, scratch: Floats) -> None:
        for block in range(0, outputs, WIDTH):
            biases = weights_at + block * (inputs + 1)
            sums = load(weights, biases)
            for index in range(count):
                factor, offset = values[start + index], 0
                if is_digit[index]:
                    offset = int(factor) - starts[index]
                    factor = np.float32(0 <= offset < widths[index])
                    offset = offset if factor else 0
                sums += load(weights, biases + (1 + first_inputs[index] + offset) * WIDTH) * factor
            store(scratch, outputs_at + block, activation(sums))

    return sparse


def _dot_product(inputs: int, weights_at: int, outputs_at: int) -> Forward:
    """A last layer with one output, which would leave all but one lane of `_dense` idle."""
    bias = weights_at + ALONE.padded(inputs)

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
