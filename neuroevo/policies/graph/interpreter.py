"""Compiled code that runs a graph's program for one step, in either `Form`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from neuroevo.networks import GraphLayout
from neuroevo.networks.activations import ACTIVATIONS
from neuroevo.networks.layout import MEMORY_LIMIT
from neuroevo.policies.compiled_network import ALONE, Form
from neuroevo.policies.graph.program import BIASES, COUNT
from neuroevo.policies.policy import Floats, Rate
from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.lanes import Lanes, maximum, minimum, one_lane
from neuroevo_envs.core.observations import Values

Encode = Callable[[Floats, Floats, int], Any]
"""`@compiled`: (weights, observation, which value) to that value as the network takes it."""
Push = Callable[[Floats, int, int, Any, Floats], None]
"""`@compiled`: (weights, start, count, value, scratch) adds a weighted value to `count` sums."""

_LIMIT = np.float32(MEMORY_LIMIT)


def compile_graph(
    layout: GraphLayout, form: Form, values: Values, encode: Encode, program_at: int
) -> Rate:
    """The scratch holds the memory, and then each node's sum. The outputs end up in their own."""
    inputs, outputs, kinds = layout.inputs, layout.outputs, len(layout.activation)
    sums, is_recurrent = layout.memory_size, layout.recurrent
    (floats, get, put), push = form, _pushing(form, sums)
    feed = _feeding(values, encode, push)
    activate = _blend_of(form, layout.activation)
    finish = _in_form(form, layout.output_activation)

    @compiled
    def remember(scratch: Floats, node: int, value: Any) -> None:
        if is_recurrent:
            put(scratch, node, minimum(maximum(value, -_LIMIT), _LIMIT))

    @compiled
    def run(weights: Floats, observation: Floats, scratch: Floats) -> None:
        count, at = int(weights[(program_at + COUNT) * floats]), program_at + BIASES
        for node in range(count):
            put(scratch, sums + node, get(weights, at + node))
        feed(weights, at + count, count, observation, scratch)
        at += count * (1 + inputs)
        for node in range(count * is_recurrent):
            push(weights, at, count, get(scratch, node), scratch)
            at += count
        for node in range(count - 1, outputs - 1, -1):
            value = activate(weights, at, get(scratch, sums + node))
            push(weights, at + kinds, node, value, scratch)
            remember(scratch, node, value)
            at += kinds + node
        for node in range(outputs):
            value = finish(get(scratch, sums + node))
            put(scratch, sums + node, value)
            remember(scratch, node, value)

    return run


def _pushing(form: Form, sums: int) -> Push:
    _, get, put = form

    @compiled
    def push(weights: Floats, start: int, count: int, value: Any, scratch: Floats) -> None:
        for node in range(count - 1, -1, -1):  # from the one whose turn is next
            put(
                scratch, sums + node, get(scratch, sums + node) + get(weights, start + node) * value
            )

    return push


def _feeding(values: Values, encode: Encode, push: Push) -> Push:
    """The same for a whole observation. Of a digit's one-hot inputs, only one has any effect."""
    is_digit, _, lowest, widths = values
    first_inputs, size = values.first_inputs, len(widths)

    @compiled
    def feed_numbers(
        weights: Floats, start: int, count: int, seen: Floats, scratch: Floats
    ) -> None:
        for index in range(size):
            push(weights, start + index * count, count, encode(weights, seen, index), scratch)

    @compiled
    def feed(weights: Floats, start: int, count: int, seen: Floats, scratch: Floats) -> None:
        for index in range(size):
            value, offset = encode(weights, seen, index), 0
            if is_digit[index]:
                value, offset = np.float32(1), int(value) - lowest[index]
            if 0 <= offset < widths[index]:
                push(weights, start + (first_inputs[index] + offset) * count, count, value, scratch)

    return feed if is_digit.any() else feed_numbers


def _blend_of(form: Form, names: tuple[str, ...]) -> Callable[[Floats, int, Any], Any]:
    """`@compiled`: (weights, where the shares start, x) to the activation whose share is 1."""
    get, last, activate = form.get, len(names) - 1, _in_form(form, names[-1])

    @compiled
    def share(weights: Floats, start: int, x: Any) -> Any:
        return get(weights, start + last) * activate(x)

    if not last:
        return share
    others = _blend_of(form, names[:-1])

    @compiled
    def blend(weights: Floats, start: int, x: Any) -> Any:
        return others(weights, start, x) + share(weights, start, x)

    return blend


def _in_form(form: Form, name: str) -> Callable[[Lanes], Lanes]:
    on_lanes = ACTIVATIONS[name].on_lanes

    @compiled
    def on_a_number(x: float) -> Any:
        return on_lanes(one_lane(x))[0]

    return on_a_number if form is ALONE else on_lanes
