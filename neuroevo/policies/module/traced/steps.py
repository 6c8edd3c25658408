"""The compiled code of each kind of step. All take (weights, observation, scratch)."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from neuroevo.policies.compiled_network import Form, Forward
from neuroevo.policies.module.traced.arithmetic import Function
from neuroevo.policies.module.traced.program import Ids
from neuroevo.policies.policy import Floats, Rate
from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.lanes import WIDTH, load, store
from neuroevo_envs.core.observations import Values

WEIGHTS, SEEN, SCRATCH = range(3)


class Place(NamedTuple):
    """Where an operand begins. Results always go to the scratch."""

    array: int
    start: int


@compiled
def _weights(weights: Floats, seen: Floats, scratch: Floats) -> Floats:
    return weights


@compiled
def _seen(weights: Floats, seen: Floats, scratch: Floats) -> Floats:
    return seen


@compiled
def _scratch(weights: Floats, seen: Floats, scratch: Floats) -> Floats:
    return scratch


_ARRAYS = _weights, _seen, _scratch


def feeding(layer: Forward, inputs: Place) -> Rate:
    array, start = _ARRAYS[inputs.array], inputs.start

    @compiled
    def feed(weights: Floats, seen: Floats, scratch: Floats) -> None:
        layer(weights, array(weights, seen, scratch), start, scratch)

    return feed


def mapping(form: Form, function: Function, given: Sequence[Place], count: int, to: int) -> Rate:
    apply, end, start = function.compiled, count * form.floats, to * form.floats
    left, left_at = _ARRAYS[given[0].array], given[0].start * form.floats
    right, right_at = _ARRAYS[given[-1].array], given[-1].start * form.floats

    @compiled
    def map_singly(weights: Floats, seen: Floats, scratch: Floats) -> None:
        for at in range(end):
            scratch[start + at] = apply(left(weights, seen, scratch)[left_at + at])

    @compiled
    def map_one(weights: Floats, seen: Floats, scratch: Floats) -> None:
        for at in range(0, end, WIDTH):
            store(scratch, start + at, apply(load(left(weights, seen, scratch), left_at + at)))

    @compiled
    def map_two(weights: Floats, seen: Floats, scratch: Floats) -> None:
        lefts, rights = left(weights, seen, scratch), right(weights, seen, scratch)
        for at in range(0, end, WIDTH):
            store(
                scratch, start + at, apply(load(lefts, left_at + at), load(rights, right_at + at))
            )

    return map_two if len(given) == 2 else map_one if function.takes_lanes else map_singly


def folding(form: Form, function: Function, given: Place, shape: Sequence[int], to: int) -> Rate:
    (_, get, put), apply, (rows, columns) = form, function.compiled, shape
    array, start = _ARRAYS[given.array], given.start

    @compiled
    def fold(weights: Floats, seen: Floats, scratch: Floats) -> None:
        values = array(weights, seen, scratch)
        for row in range(rows):
            found = get(values, start + row * columns)
            for column in range(1, columns):
                found = apply(found, get(values, start + row * columns + column))
            put(scratch, to + row, found)

    return fold


def copying(form: Form, source: int, places: Ids, targets: Ids) -> Rate:
    (_, get, put), array, count = form, _ARRAYS[source], len(places)
    table = np.stack([places, targets], 1).astype(np.int32)

    @compiled
    def copy(weights: Floats, seen: Floats, scratch: Floats) -> None:
        values = array(weights, seen, scratch)
        for index in range(count):
            put(scratch, table[index, 1], get(values, table[index, 0]))

    return copy


def encoding(form: Form, encode: Callable[[Floats, Floats, int], Any], count: int, to: int) -> Rate:
    put = form.put

    @compiled
    def encode_all(weights: Floats, seen: Floats, scratch: Floats) -> None:
        for value in range(count):
            put(scratch, to + value, encode(weights, seen, value))

    return encode_all


def spelling_out(values: Values, packed: Place, to: int) -> Rate:
    """A packed observation as inputs, with its digits one-hot. It has only the form `ALONE`."""
    is_digit, _, lowest, widths = values
    array, start, firsts, count = (
        _ARRAYS[packed.array],
        packed.start,
        values.first_inputs,
        len(widths),
    )

    @compiled
    def spell_out(weights: Floats, seen: Floats, scratch: Floats) -> None:
        for index in range(count):
            value = array(weights, seen, scratch)[start + index]
            for offset in range(widths[index]):
                is_hot = np.float32(value == lowest[index] + offset)
                scratch[to + firsts[index] + offset] = is_hot if is_digit[index] else value

    return spell_out


def in_turn(code: Sequence[Rate]) -> Rate:
    """By halves, since numba's compiler calls itself once for each level."""
    if len(code) == 1:
        return code[0]
    earlier, later = in_turn(code[: len(code) // 2]), in_turn(code[len(code) // 2 :])

    @compiled
    def both(weights: Floats, seen: Floats, scratch: Floats) -> None:
        earlier(weights, seen, scratch)
        later(weights, seen, scratch)

    return both
