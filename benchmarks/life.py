"""How the cost of a full step of the life cycle grows with the population, at one density."""

from collections.abc import Callable

import numpy as np

from benchmarks.timing import print_ratios, rates
from neuroevo import agents

SMALL, LARGE = 10_000, 100_000
RADIUS = 2.0  # at one agent to a unit of area, about 12 are in range
TURNOVER = 0.02


def stepper(count: int) -> Callable[[], int]:
    """A function that plays as many agent-steps whatever the count, and returns the steps."""
    rng, side = np.random.default_rng(0), count**0.5
    pos, vel = rng.uniform(0, side, (count, 2)), rng.normal(size=(count, 2))
    pop = agents.Population(
        count,
        kinds=("prey", "hunter"),
        pos=pos,
        vel=vel,
        kind=rng.binomial(1, 0.2, count),
        energy=9.0,
    )
    genome = agents.Genome(pop, {"size": (0.5, 2.0)}, weight_count=15)
    genome.randomize(rng)
    soil = agents.Field((int(side),) * 2, side, wrap=True)

    def play() -> int:
        steps = 2 * LARGE // count
        for _ in range(steps):
            senses = pop.sense(RADIUS, wrap=side)
            for kind in pop.kinds:  # a snapshot does its work when it is asked
                senses.nearest_of(kind)
            agents.metabolize(pop, 0.1, genome.trait("size"))
            parents = rng.choice(count, int(TURNOVER * count), replace=False)
            agents.reproduce(pop, parents, rng=rng, crossover="uniform", spread=0.5)
            agents.die(pop, rng.choice(len(pop), len(parents), replace=False), leave=soil)
        return steps

    return play


def main() -> None:
    measured = rates({f"{count:,} agents": stepper(count) for count in (LARGE, SMALL)})
    print_ratios("Sense, metabolize, reproduce and die", "steps/s", measured)
