"""Two genomes lined up by innovation number: how far apart they are, and their child."""

from typing import NamedTuple

from neuroevo.algorithms.neat.dice import Dice, chance
from neuroevo.networks.layout import Genes, Room, Rows, in_use
from neuroevo_envs.compiled import compiled
from neuroevo_envs.compiled.stream import below


class Costs(NamedTuple):
    excess_cost: float
    disjoint_cost: float
    weight_cost: float


class Mating(NamedTuple):
    blend_rate: float
    inherit_disabled: float
    """NaN leaves a connection enabled or not, as it is in the fitter parent."""


@compiled
def distance(first: Rows, second: Rows, room: Room, costs: Costs) -> float:
    """The compatibility distance, from the connections that one lacks and those that both have."""
    ours, theirs = in_use(first, room).connections, in_use(second, room).connections
    mine = other = matches = 0
    difference = 0.0
    while mine < len(ours) and other < len(theirs):
        gap = ours[mine].innovation - theirs[other].innovation
        if gap == 0:
            matches += 1
            difference += abs(ours[mine].weight - theirs[other].weight)
        mine, other = mine + (gap <= 0), other + (gap >= 0)
    excess = len(ours) - mine + len(theirs) - other
    disjoint = mine + other - 2 * matches
    return (
        costs.excess_cost * excess
        + costs.disjoint_cost * disjoint
        + costs.weight_cost * difference / max(matches, 1)
    )


@compiled
def cross(child: Rows, mate: Rows, room: Room, mating: Mating, dice: Dice) -> None:
    """`child` starts as its fitter parent, so it keeps that one's disjoint and excess genes."""
    is_blend = chance(dice, mating.blend_rate)
    (nodes, connections), (their_nodes, theirs) = in_use(child, room), in_use(mate, room)

    other = 0
    for connection in connections:
        other = _seek(theirs, other, connection.innovation)
        if other < len(theirs) and theirs[other].innovation == connection.innovation:
            share = 0.5 if is_blend else below(dice, 2)
            connection.weight = (1 - share) * connection.weight + share * theirs[other].weight
            are_enabled = connection.is_enabled and theirs[other].is_enabled
            if not are_enabled and mating.inherit_disabled >= 0:
                connection.is_enabled = not chance(dice, mating.inherit_disabled)

    other = 0
    for node in nodes:
        other = _seek(their_nodes, other, node.innovation)
        if other < len(their_nodes) and their_nodes[other].innovation == node.innovation:
            share = 0.5 if is_blend else below(dice, 2)
            node.bias = (1 - share) * node.bias + share * their_nodes[other].bias
            if share == 1:
                node.activation = their_nodes[other].activation


@compiled
def _seek(genes: Genes, start: int, innovation: float) -> int:
    """The first place from `start` on whose number is not below `innovation`."""
    while start < len(genes) and genes[start].innovation < innovation:
        start += 1
    return start
