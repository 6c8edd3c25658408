"""Checking graphs, and finding the order in which their nodes can be worked out."""

import math
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo.networks.layout import (
    CONNECTION_COUNT,
    HIDDEN_COUNT,
    MAX_NUMBER,
    Genes,
    GraphLayout,
    Room,
    Rows,
    in_use,
)
from neuroevo_envs.compiled import compiled, kernel
from neuroevo_envs.core.errors import InputError

Depths = NDArray[np.int64]


class _Fault(IntEnum):
    NONE = 0
    COUNT = 1
    INNOVATION = 2
    NUMBER = 3
    ACTIVATION = 4
    INDEX = 5
    FLAG = 6
    RECURRENT = 7
    SOURCE = 8
    CYCLE = 9


_WORDS = {
    _Fault.COUNT: "its count of nodes or of connections is out of range",
    _Fault.INNOVATION: "its innovation numbers are out of range or out of order",
    _Fault.NUMBER: "a weight or a bias is not finite",
    _Fault.ACTIVATION: "a node's activation is out of range",
    _Fault.INDEX: "a connection has a node index out of range",
    _Fault.FLAG: "a connection has a flag that is neither 0 nor 1",
    _Fault.RECURRENT: "a feed-forward network has a recurrent connection",
    _Fault.SOURCE: "a recurrent connection leaves an input, or a forward one leaves an output",
    _Fault.CYCLE: "its forward connections form a cycle",
}


def survey(layout: GraphLayout, rows: Rows) -> Depths:
    """Each node's depth, [P, room.nodes], or an `InputError` if any graph is damaged.

    A node is deeper than every source of its forward connections, enabled or not. Inputs would be
    at depth 0, which here marks padding.
    """
    depths = np.zeros((len(rows), layout.room.nodes), np.int64)
    genome, fault = _surveyor()(rows, layout.room, depths)
    if fault:
        which = f"genome {genome}" if len(rows) > 1 else "the genome"
        raise InputError(f"{which} is a damaged graph: {_WORDS[_Fault(fault)]}")
    return depths


@cache
def _surveyor() -> Any:
    def survey_graphs(rows: Rows, room: Room, depths: Depths) -> tuple[int, int]:
        for genome in range(len(rows)):
            fault = _fault_in(rows[genome], room, depths[genome])
            if fault != _Fault.NONE:
                return genome, fault.value
        return 0, 0

    return kernel(survey_graphs)


@compiled
def _fault_in(row: Rows, room: Room, depths: Depths) -> _Fault:
    has_room = _is_within(row[HIDDEN_COUNT], 0, room.nodes - room.outputs + 1)
    if not (has_room and _is_within(row[CONNECTION_COUNT], 0, room.connections + 1)):
        return _Fault.COUNT
    nodes, connections = in_use(row, room)
    if not (_is_in_order(nodes) and _is_in_order(connections)):
        return _Fault.INNOVATION
    for node in nodes:
        if not math.isfinite(node.bias):
            return _Fault.NUMBER
        if not _is_within(node.activation, 0, room.activations):
            return _Fault.ACTIVATION
    for connection in connections:
        fault = _fault_of(connection, room, room.inputs + len(nodes))
        if fault != _Fault.NONE:
            return fault
    return _Fault.NONE if _deepen(connections, room, depths[: len(nodes)]) else _Fault.CYCLE


@compiled
def _fault_of(connection: Any, room: Room, indices: int) -> _Fault:
    source = connection.source
    if not (_is_within(source, 0, indices) and _is_within(connection.target, room.inputs, indices)):
        return _Fault.INDEX
    if not (_is_within(connection.is_enabled, 0, 2) and _is_within(connection.is_recurrent, 0, 2)):
        return _Fault.FLAG
    if not math.isfinite(connection.weight):
        return _Fault.NUMBER
    if not connection.is_recurrent:
        return _Fault.SOURCE if 0 <= source - room.inputs < room.outputs else _Fault.NONE
    if not room.is_recurrent:
        return _Fault.RECURRENT
    return _Fault.SOURCE if source < room.inputs else _Fault.NONE


@compiled
def _deepen(connections: Genes, room: Room, depths: Depths) -> bool:
    """Push targets below their sources until nothing moves. Only a cycle never settles."""
    for node in range(len(depths)):
        depths[node] = 1
    for _ in range(len(depths)):
        is_settled = True
        for connection in connections:
            if connection.source >= room.inputs and not connection.is_recurrent:
                source, target = int(connection.source), int(connection.target)
                if depths[target - room.inputs] <= depths[source - room.inputs]:
                    depths[target - room.inputs] = depths[source - room.inputs] + 1
                    is_settled = False
        if is_settled:
            return True
    return False


@compiled
def _is_in_order(genes: Genes) -> bool:
    lowest = 0
    for gene in genes:
        if not _is_within(gene.innovation, lowest, MAX_NUMBER):
            return False
        lowest = int(gene.innovation) + 1
    return True


@compiled
def _is_within(value: float, start: int, stop: int) -> bool:
    """Whether `value` is a whole number in that range. NaN is not."""
    return start <= value < stop and value == int(value)
