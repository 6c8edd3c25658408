"""Mutations of one genome, in place. One that has no room or no candidate changes nothing."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo.algorithms.neat.dice import Dice, bell, chance
from neuroevo.networks.layout import (
    CONNECTION_COUNT,
    HIDDEN_COUNT,
    Genes,
    Room,
    Rows,
    in_use,
)
from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.stream import below, uniform

NOTHING = -1
"""In place of the key of a new structure."""
MAX_WEIGHT = 1e6

_ATTEMPTS = 20
_KEY_SHIFT = 25

Marks = NDArray[np.bool_]
"""Scratch space: a flag for each of a layout's nodes."""


class Rates(NamedTuple):
    initial_sigma: float
    mutation_rate: float
    mutation_sigma: float
    sigma_range: float
    redraw_rate: float
    add_node_rate: float
    add_connection_rate: float
    remove_rate: float
    toggle_rate: float
    activation_rate: float


@compiled
def mutate_numbers(row: Rows, room: Room, rates: Rates, dice: Dice) -> None:
    """Each child has a step size of its own, so that some explore while others refine."""
    sigma = rates.mutation_sigma / rates.sigma_range ** uniform(dice)
    for connection in in_use(row, room).connections:
        if chance(dice, rates.mutation_rate):
            connection.weight = _mutated(connection.weight, sigma, rates, dice)
    for node in in_use(row, room).nodes:
        if chance(dice, rates.mutation_rate):
            node.bias = _mutated(node.bias, sigma, rates, dice)


@compiled
def _mutated(value: float, sigma: float, rates: Rates, dice: Dice) -> float:
    if chance(dice, rates.redraw_rate):
        return rates.initial_sigma * bell(dice)
    return min(max(value + sigma * bell(dice), -MAX_WEIGHT), MAX_WEIGHT)


@compiled
def change_activation(row: Rows, room: Room, dice: Dice) -> None:
    hidden = in_use(row, room).nodes[room.outputs :]
    if len(hidden):
        hidden[below(dice, len(hidden))].activation = below(dice, room.activations)


@compiled
def toggle(row: Rows, room: Room, dice: Dice) -> None:
    connections = in_use(row, room).connections
    if len(connections):
        connection = connections[below(dice, len(connections))]
        connection.is_enabled = 1 - connection.is_enabled


@compiled
def add_node(row: Rows, room: Room, dice: Dice) -> int:
    """Split an enabled connection, and give its key. The three new genes have no numbers yet."""
    connections, index = in_use(row, room).connections, room.inputs + len(in_use(row, room).nodes)
    has_room = index < room.inputs + room.nodes and len(connections) + 2 <= room.connections
    for _ in range(_ATTEMPTS if has_room and len(connections) else 0):
        old = connections[below(dice, len(connections))]
        if old.is_enabled:
            old.is_enabled = 0
            row[HIDDEN_COUNT] += 1
            in_use(row, room).nodes[-1].activation = below(dice, room.activations)
            _append(row, room, int(old.source), index, 1.0, old.is_recurrent != 0)
            _append(row, room, index, int(old.target), old.weight, False)
            return _key(old, in_use(row, room).nodes, room)
    return NOTHING


@compiled
def add_connection(row: Rows, room: Room, rates: Rates, dice: Dice, marks: Marks) -> int:
    """Join two nodes that are not yet joined, and give the key. The gene has no number yet."""
    nodes, connections = in_use(row, room)
    for _ in range(_ATTEMPTS if len(connections) < room.connections else 0):
        target = room.inputs + below(dice, len(nodes))
        is_recurrent = room.is_recurrent and chance(dice, 0.5)
        if is_recurrent:
            source = room.inputs + below(dice, len(nodes))
        else:
            source = below(dice, room.inputs + len(nodes) - room.outputs)
            source += room.outputs * (source >= room.inputs)
        if _is_joined(connections, source, target, is_recurrent):
            continue
        if is_recurrent or not _leads(connections, target, source, room, marks):
            _append(row, room, source, target, rates.initial_sigma * bell(dice), is_recurrent)
            return _key(in_use(row, room).connections[-1], nodes, room)
    return NOTHING


@compiled
def remove_connection(row: Rows, room: Room, dice: Dice) -> None:
    """A hidden node goes with the last connection out of it."""
    count = int(row[CONNECTION_COUNT])
    if count:
        _drop(in_use(row, room).connections, below(dice, count))
        row[CONNECTION_COUNT] -= 1
    slot = room.outputs
    while slot < len(in_use(row, room).nodes):
        if _has_a_way_out(in_use(row, room).connections, room.inputs + slot):
            slot += 1
        else:
            _remove_node(row, room, slot)
            slot = room.outputs


@compiled
def _remove_node(row: Rows, room: Room, slot: int) -> None:
    index = room.inputs + slot
    for place in range(int(row[CONNECTION_COUNT]) - 1, -1, -1):
        connections = in_use(row, room).connections
        connection = connections[place]
        if connection.target == index:
            _drop(connections, place)
            row[CONNECTION_COUNT] -= 1
        else:
            connection.source -= connection.source > index
            connection.target -= connection.target > index
    _drop(in_use(row, room).nodes, slot)
    row[HIDDEN_COUNT] -= 1


@compiled
def _drop(genes: Genes, place: int) -> None:
    """Close the gap, and leave zeros at the end."""
    numbers = genes[place:].view(np.float32)
    size = len(numbers) // (len(genes) - place)
    for at in range(len(numbers)):
        numbers[at] = numbers[at + size] if at + size < len(numbers) else 0


@compiled
def _append(
    row: Rows, room: Room, source: int, target: int, weight: float, is_recurrent: bool
) -> None:
    row[CONNECTION_COUNT] += 1
    new = in_use(row, room).connections[-1]
    new.source, new.target, new.weight = source, target, weight
    new.is_enabled, new.is_recurrent = 1, is_recurrent


@compiled
def _key(connection: Any, nodes: Genes, room: Room) -> int:
    """The same for any connection that joins the same two nodes in the same way."""
    source = int(connection.source)
    if source >= room.inputs:
        source = int(nodes[source - room.inputs].innovation)
    target = int(nodes[int(connection.target) - room.inputs].innovation)
    return ((source << _KEY_SHIFT) + target) * 2 + int(connection.is_recurrent)


@compiled
def _is_joined(connections: Genes, source: int, target: int, is_recurrent: bool) -> bool:
    is_joined = False
    for each in connections:
        joins = (each.source == source) & (each.target == target)
        is_joined |= joins & (each.is_recurrent == is_recurrent)
    return is_joined


@compiled
def _has_a_way_out(connections: Genes, index: int) -> bool:
    has_one = False
    for each in connections:
        has_one |= (each.source == index) & (each.target != index)
    return has_one


@compiled
def _leads(connections: Genes, start: int, end: int, room: Room, marks: Marks) -> bool:
    """Whether forward connections lead from one node to another. Disabled ones may come back."""
    if end < room.inputs:
        return False
    for slot in range(len(marks)):
        marks[slot] = room.inputs + slot == start
    is_spreading = True
    while is_spreading:
        is_spreading = False
        for each in connections:
            source, target = int(each.source) - room.inputs, int(each.target) - room.inputs
            if source >= 0 and not each.is_recurrent and marks[source] and not marks[target]:
                marks[target] = is_spreading = True
    return bool(marks[end - room.inputs])
