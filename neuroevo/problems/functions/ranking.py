"""From what the function gave to the fitness that an algorithm maximises."""

import numpy as np

from neuroevo.algorithms.box import Array

HUGE = 1e100
"""Values are cut off here, so that any point which breaks a constraint can rank below them."""


def fitness_of(values: Array, violations: Array | None, sign: int) -> Array:
    """[N, objectives]. Feasible points come first, then the least infeasible, and NaN last."""
    fitness = values * sign
    sizes = np.abs(fitness)
    if not sizes.flat[sizes.argmax()] <= HUGE:  # `max` takes five times as long on so few
        has_nan = np.isnan(fitness).any(1, keepdims=True)
        fitness = np.where(has_nan, -np.inf, fitness.clip(-HUGE, HUGE))
    if violations is None:
        return fitness
    is_broken = (violations > 0) & (fitness[:, 0] > -np.inf)
    # A logarithm keeps the order of violations of any size. It is from -745 to 710.
    depth = 1000 + np.log(np.minimum(violations[is_broken], np.finfo(float).max))
    fitness[is_broken] = -HUGE * depth[:, None]
    return fitness
