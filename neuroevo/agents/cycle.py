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
    """Subtract `cost * dt` from `energy`, which may go below zero.

    `cost` is one number, or one an agent.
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
    """Give each picked agent one child, and return the children's indices in the mask's order.

    A child takes `share` of its parent's energy, has its kind and velocity, and starts at its
    position plus normal noise of deviation `spread`. Its genes are the parent's, mixed with a
    mate's if there is a `crossover`. Each then moves, with chance `mutation`, by a normal step of
    deviation `sigma`.

    `mates` has an index for each agent of the population, or -1 to breed alone. Without it, the
    mate is the nearest of the parent's kind in `pop.senses`.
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
    """Kill the picked agents, and return where they stood, [k, dim], in the mask's order.

    Each body deposits `amount` (one number, or one for each agent of the population) in `leave`.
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
