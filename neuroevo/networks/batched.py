"""A population of graphs in torch, which defines what a genome means.

A node's value is its activation of its bias plus the weighted values of its sources. A recurrent
connection takes its source's value from the step before.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from neuroevo.networks.activations import ACTIVATIONS
from neuroevo.networks.layout import CONNECTION_COUNT, MEMORY_LIMIT, GraphLayout, Rows
from neuroevo.networks.validation import survey

_WHOLE_VECTORS = 64
"""A stage is padded to a multiple of this. torch rounds an activation differently in the remainder
of a tensor, so a node's value would depend on what else is in the batch."""


class _Stage(NamedTuple):
    """The nodes of all the genomes that share a depth and an activation, as rows of one table."""

    nodes: Tensor
    biases: Tensor
    activate: Callable[[Tensor], Tensor]
    sources: Tensor
    weights: Tensor
    starts: Tensor
    """Where each node's sources and weights start."""


def bind(layout: GraphLayout, genomes: Tensor) -> Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]:
    """From inputs [P, E, inputs] and memory [P, E, M] to outputs [P, E, outputs] and memory."""
    stages, room = _stages(layout, layout.rows(genomes), genomes.device), layout.room

    def step(inputs: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        blank = inputs.new_zeros(len(inputs), room.nodes, inputs.shape[1])
        values = torch.cat([inputs.mT, blank, memory.mT], 1).contiguous()
        table = values.flatten(0, 1)
        for nodes, biases, activate, sources, weights, starts in stages:
            # A sparse product that sums in a fixed order, whatever else is in the batch.
            sums = embedding_bag(sources, table, starts, mode="sum", per_sample_weights=weights)
            table.index_copy_(0, nodes, activate(sums + biases)[: len(nodes)])
        computed = values[:, room.inputs :].mT
        remembered = computed[..., : layout.memory_size].clamp(-MEMORY_LIMIT, MEMORY_LIMIT)
        return computed[..., : room.outputs].contiguous(), remembered

    return step


def _stages(layout: GraphLayout, rows: Rows, device: torch.device) -> list[_Stage]:
    """A genome's part of the table is its inputs, its nodes, and then its memory."""
    room, depths, nodes = layout.room, survey(layout, rows), layout.nodes(rows)
    names = (*layout.activation, layout.output_activation)
    width = room.inputs + room.nodes + layout.memory_size

    owners, slots = np.nonzero(depths)
    stage_of = depths[owners, slots] * len(names) + nodes["activation"][owners, slots].astype(int)
    stage_of[slots < room.outputs] = (room.nodes + 2) * len(names) - 1  # no node waits for these
    order = np.argsort(stage_of, kind="stable")
    owners, slots, stage_of = owners[order], slots[order], stage_of[order]
    turns = np.zeros_like(depths)
    turns[owners, slots] = np.arange(len(order))
    places, biases = owners * width + room.inputs + slots, nodes["bias"][owners, slots]

    connections = layout.connections(rows)
    is_in_use = np.arange(room.connections) < rows[:, CONNECTION_COUNT, None]
    is_live = is_in_use & (connections["is_enabled"] != 0)
    holders, live = is_live.nonzero()[0], connections[is_live]
    feeds = turns[holders, live["target"].astype(int) - room.inputs]
    order = np.argsort(feeds, kind="stable")
    sources = holders * width + (live["source"] + room.nodes * live["is_recurrent"]).astype(int)
    sources, weights = sources[order], live["weight"][order]
    starts = np.searchsorted(feeds[order], np.arange(len(slots) + 1))

    def stage(first: int, last: int) -> _Stage:
        size, fed = last - first, slice(starts[first], starts[last])
        padded = np.arange(first, last + -size % _WHOLE_VECTORS)
        return _Stage(
            nodes=torch.tensor(places[first:last], device=device),
            biases=torch.tensor(biases.take(padded, mode="clip")[:, None], device=device),
            activate=ACTIVATIONS[names[stage_of[first] % len(names)]].module().forward,
            sources=torch.tensor(sources[fed], device=device),
            weights=torch.tensor(weights[fed], device=device),
            starts=torch.tensor(starts[padded.clip(max=last)] - starts[first], device=device),
        )

    firsts = np.unique(stage_of, return_index=True)[1]
    return [stage(first, last) for first, last in pairwise([*firsts, len(slots)])]
