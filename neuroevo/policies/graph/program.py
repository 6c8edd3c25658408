"""A population of graphs as dense programs of one shape, which the fused engine runs.

A topology is then only data: a missing connection is a zero. One kernel serves every generation,
and different genomes can play side by side in SIMD lanes.

Programs have `count` nodes, as many as the largest graph needs. The outputs come first, and the
hidden nodes follow from the deepest, so each feeds only those before it. A program is:

- `count` itself, and each node's bias;
- for each input, and then each remembered node, its weight to each node;
- for each hidden node from the last, a share for each activation, then its weights to those before.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.networks import GraphLayout
from neuroevo.networks.layout import HIDDEN_COUNT, Room, Rows, in_use
from neuroevo.networks.validation import Depths, survey
from neuroevo_envs.compiled import compiled, kernel

COUNT, BIASES = 0, 1

Places = NDArray[np.int64]


def programs_of(layout: GraphLayout, genomes: Tensor) -> Tensor:
    """Genomes [P, genes] as programs [P, size], on the same device."""
    rows, room = layout.rows(genomes), layout.room
    depths = survey(layout, rows)
    count = room.outputs + int(rows[:, HIDDEN_COUNT].max(initial=0))
    programs = np.zeros((len(rows), size_of(room, count)), np.float32)
    _writer()(rows, depths, room, count, programs, np.arange(room.nodes))
    return torch.from_numpy(programs).to(genomes.device)


def size_of(room: Room, count: int) -> int:
    return _hidden_at(room, count, room.outputs - 1)


@compiled
def _hidden_at(room: Room, count: int, place: int) -> int:
    """Where the part of the hidden node in this place starts."""
    first = BIASES + count * (1 + room.inputs + count * room.is_recurrent)
    after = count - 1 - place
    return first + after * room.activations + after * (place + count) // 2


@cache
def _writer() -> Any:
    def write_programs(
        rows: Rows, depths: Depths, room: Room, count: int, programs: Rows, places: Places
    ) -> None:
        for genome in range(len(rows)):
            _arrange(depths[genome, :count], room, places)
            _write(rows[genome], room, count, places, programs[genome])

    return kernel(write_programs)


@compiled
def _arrange(depths: Depths, room: Room, places: Places) -> None:
    """The hidden nodes' places. Padding has depth 0, and so comes last."""
    for node in range(room.outputs, len(depths)):
        places[node] = room.outputs
        for other in range(room.outputs, len(depths)):
            places[node] += depths[other] + (other < node) > depths[node]


@compiled
def _write(row: Rows, room: Room, count: int, places: Places, program: Rows) -> None:
    nodes, connections = in_use(row, room)
    program[COUNT] = count
    for node in range(len(nodes)):
        program[BIASES + places[node]] = nodes[node].bias
        if node >= room.outputs:
            program[_hidden_at(room, count, places[node]) + int(nodes[node].activation)] = 1
    for connection in connections:
        source, target = int(connection.source), int(connection.target)
        if source < room.inputs:
            start = BIASES + count * (1 + source)
        elif connection.is_recurrent:
            start = BIASES + count * (1 + room.inputs + places[source - room.inputs])
        else:
            start = _hidden_at(room, count, places[source - room.inputs]) + room.activations
        program[start + places[target - room.inputs]] += connection.weight * connection.is_enabled
