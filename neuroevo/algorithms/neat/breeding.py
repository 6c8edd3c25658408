"""The first generation, and children from their parents."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo.algorithms.neat import innovations, mutation
from neuroevo.algorithms.neat.alignment import Mating, cross
from neuroevo.algorithms.neat.dice import Dice, chance, new_dice
from neuroevo.algorithms.neat.mutation import NOTHING, Marks, Rates
from neuroevo.algorithms.neat.settings import NEATSettings
from neuroevo.networks import GraphLayout
from neuroevo.networks.layout import CONNECTION_COUNT, Room, Rows
from neuroevo_envs.compiled import compiled, kernel


class Parents(NamedTuple):
    """For each child, indices into the population."""

    fitter: NDArray[np.int64]
    other: NDArray[np.int64]
    """The same again, for a child of one parent."""
    elites: int
    """So many of the first children are unchanged copies."""


def minimal(layout: GraphLayout, settings: NEATSettings, generator: np.random.Generator) -> Rows:
    """Networks with no hidden node, and inputs joined to outputs with random weights."""
    size, pairs = settings.population, layout.inputs * layout.outputs
    count = round(settings.initial_connections * layout.first_connections)
    rows = layout.blank(size)
    rows[:, CONNECTION_COUNT] = count

    layout.nodes(rows)["innovation"][:, : layout.outputs] = layout.inputs + np.arange(
        layout.outputs
    )

    # One pair from each of `count` stretches, so that they are distinct and in order.
    edges = np.arange(count + 1) * pairs // max(count, 1)
    chosen = generator.integers(edges[:-1], edges[1:], (size, count))
    connections = layout.connections(rows)[:, :count]
    connections["innovation"] = layout.inputs + layout.outputs + chosen
    connections["source"] = chosen // layout.outputs
    connections["target"] = chosen % layout.outputs + layout.inputs
    connections["weight"] = generator.normal(0, settings.initial_sigma, chosen.shape)
    connections["is_enabled"] = 1
    return rows


def breed(
    layout: GraphLayout,
    settings: NEATSettings,
    population: Rows,
    parents: Parents,
    unused: int,
    generator: np.random.Generator,
) -> tuple[Rows, int]:
    """The children, and the first innovation number that is still unused after them."""
    children, room = population.take(parents.fitter, 0), layout.room
    splits, joins = np.full((2, len(children)), NOTHING)
    rates = settings.figures(Rates)
    if innovations.may_run_out(unused, len(children)):
        rates = rates._replace(add_node_rate=0.0, add_connection_rate=0.0)
    chances = settings.figures(Mating), rates, new_dice(generator)
    marks = np.empty(room.nodes, bool)
    _breeder()(children, population, parents, room, *chances, marks, splits, joins)
    return children, innovations.number(layout, children, splits, joins, unused)


@cache
def _breeder() -> Any:
    def vary_children(
        children: Rows,
        population: Rows,
        parents: Parents,
        room: Room,
        mating: Mating,
        rates: Rates,
        dice: Dice,
        marks: Marks,
        splits: innovations.Keys,
        joins: innovations.Keys,
    ) -> None:
        for index in range(parents.elites, len(children)):
            child = children[index]
            if parents.other[index] != parents.fitter[index]:
                cross(child, population[parents.other[index]], room, mating, dice)
            _mutate(child, room, rates, dice)
            # One or the other, since a connection's key needs the numbers of both its nodes.
            if chance(dice, rates.add_node_rate):
                splits[index] = mutation.add_node(child, room, dice)
            if splits[index] == NOTHING and chance(dice, rates.add_connection_rate):
                joins[index] = mutation.add_connection(child, room, rates, dice, marks)

    return kernel(vary_children)


@compiled
def _mutate(child: Rows, room: Room, rates: Rates, dice: Dice) -> None:
    mutation.mutate_numbers(child, room, rates, dice)
    if room.activations > 1 and chance(dice, rates.activation_rate):
        mutation.change_activation(child, room, dice)
    if chance(dice, rates.toggle_rate):
        mutation.toggle(child, room, dice)
    if chance(dice, rates.remove_rate):
        mutation.remove_connection(child, room, dice)
