"""The life cycle: spending energy, dividing and dying."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroevo.agents import arguments
from neuroevo.agents.arguments import Floats, Indices
from neuroevo.agents.field import Field
from neuroevo.agents.genome import Crossover, crossed, genes_of, mutated
from neuroevo.agents.population import Population


def metabolize(pop: Population, dt: float, cost: ArrayLike) -> None:
    """Subtract `cost * dt` from each agent's `energy`, which may go below zero.

    Args:
        pop: It needs an `energy` field. One of whole numbers becomes float.
        dt: The time that passes.
        cost: The energy spent in a unit of time: one number, or one for each agent.

    Raises:
        ValueError: If there is no `energy`, `dt` is negative, or a cost is negative, not finite or
            of the wrong length.
    """
    energy = _energy(pop)
    spent = arguments.amounts(cost, len(pop), "cost") * arguments.number(dt, "dt")
    if energy.dtype.kind == "f":
        energy -= spent
    else:  # whole numbers cannot hold what is left, so the field becomes float
        pop._store(energy=energy - spent)


def reproduce(
    pop: Population,
    mask: ArrayLike,
    *,
    rng: np.random.Generator,
    share: float = 0.5,
    mutation: float = 0.05,
    sigma: float = 0.1,
    crossover: Crossover | str | None = None,
    mates: ArrayLike | None = None,
    spread: float = 0.0,
) -> Indices:
    """Give each picked agent one child.

    A child has its parent's kind and velocity. Any field that is not named here is zero.

    Args:
        pop: It needs a float `energy` field.
        mask: The parents, as flags [n] or as indices.
        rng: The source of random numbers.
        share: The part of the parent's energy, whatever its sign, that moves to the child.
        mutation: The chance that each gene mutates.
        sigma: The standard deviation of a mutation. The gene is reflected back into [0, 1].
        crossover: With `Crossover.UNIFORM` or `"uniform"`, a fair coin takes each gene from the
            parent or its mate, before mutation. The mate is unchanged.
        mates: An index for each agent of the population, or -1 to breed alone. By default, the
            nearest of the parent's kind in `pop.senses`, if there is one.
        spread: The standard deviation, on each axis, of the child's distance from its parent.

    Returns:
        The children's indices, in the mask's order.

    Raises:
        ValueError: If `energy` or `genome` is not float; `share` or `mutation` is outside [0, 1];
            `sigma` or `spread` is negative or not finite; `crossover` is unknown, or has neither
            `mates` nor senses; or `mates` has the wrong length or no `crossover`.
        IndexError: If a parent or a mate is out of range.

    Examples:
        >>> pop = Population(2, energy=4.0)
        >>> reproduce(pop, [0], rng=np.random.default_rng(0)).tolist(), pop.energy.tolist()
        ([2], [2.0, 4.0, 2.0])
    """
    energy, genes = _energy(pop), genes_of(pop)
    if energy.dtype.kind != "f":
        raise ValueError(f"energy should be float, as in energy=1.0, not {energy.dtype}")
    share, mutation = arguments.number(share, "share", 1), arguments.number(mutation, "mutation", 1)
    sigma, spread = arguments.number(sigma, "sigma"), arguments.number(spread, "spread")
    rng, parents = arguments.generator(rng), arguments.picked(mask, len(pop))
    partners = _partners(pop, parents, crossover, mates)
    pop.check_room(len(parents))

    child = {name: pop.fields[name][parents] for name in ("kind", "pos", "vel")}
    child["energy"] = energy[parents] * share
    if spread:
        child["pos"] += rng.normal(0, spread, child["pos"].shape)
    if genes is not None:
        mixed = (
            genes[parents] if partners is None else crossed(genes[parents], genes[partners], rng)
        )
        child["genome"] = mutated(mixed, mutation, sigma, rng)
    children = pop.spawn(len(parents), **child)
    pop.energy[parents] -= child["energy"]
    return children


def die(
    pop: Population, mask: ArrayLike, *, leave: Field | None = None, amount: ArrayLike = 1.0
) -> Floats:
    """Kill the picked agents.

    Args:
        pop: The population.
        mask: Who dies, as flags [n] or as indices.
        leave: A field in which each body is deposited.
        amount: What a body deposits: one number, or one for each agent of the population.

    Returns:
        Where they stood, [k, dim], in the mask's order.

    Raises:
        ValueError: If an amount is negative, not finite or of the wrong length, even with no
            `leave`.
    """
    dead = arguments.picked(mask, len(pop))
    places, remains = pop.pos[dead], arguments.amounts(amount, len(pop), "amount")[dead]
    if leave is not None:
        leave.deposit(places, remains)
    pop.kill(dead)
    return places


def _energy(pop: Population) -> NDArray[Any]:
    energy = pop.fields.get("energy")
    if energy is None or energy.ndim != 1:
        raise ValueError(
            "the population needs an energy field with one number an agent, as from "
            "Population(n, energy=1.0) or add_field"
        )
    return energy


def _partners(
    pop: Population, parents: Indices, crossover: Crossover | str | None, mates: ArrayLike | None
) -> Indices | None:
    """Whose genes each parent mixes with: its own where it has no mate. None if none mix."""
    if crossover is None:
        if mates is not None:
            raise ValueError('mates need a crossover, such as crossover="uniform"')
        return None
    Crossover(crossover)
    if mates is not None:
        chosen = arguments.partners(mates, len(pop), "mates")
    elif genes_of(pop) is None:
        return None
    elif pop.senses is None or len(pop.senses) != len(pop):
        raise ValueError(
            "a crossover needs mates, or a call of pop.sense since the last birth or death"
        )
    else:
        chosen, _ = pop.senses.nearest_kin(parents)
    return np.where(chosen[parents] < 0, parents, chosen[parents])
