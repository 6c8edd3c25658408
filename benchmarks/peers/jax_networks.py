"""Our genomes' dense layers, in JAX."""

from collections.abc import Callable
from itertools import pairwise

import jax
import jax.numpy as jnp

Layers = list[tuple[jax.Array, jax.Array]]
Dense = Callable[[jax.Array, jax.Array], jax.Array]
DENSE_FORMS: tuple[Dense, ...] = (jnp.matmul, lambda weights, inputs: (weights * inputs).sum(1))
"""XLA compiles these two differently, and either may be the faster."""


def gene_count(sizes: tuple[int, ...]) -> int:
    return sum((before + 1) * after for before, after in pairwise(sizes))


def layers_of(genome: jax.Array, sizes: tuple[int, ...]) -> Layers:
    layers = []
    for before, after in pairwise(sizes):
        weights, biases, genome = jnp.split(genome, [before * after, (before + 1) * after])
        layers.append((weights.reshape(after, before), biases))
    return layers


def act(layers: Layers, values: jax.Array, dense: Dense) -> jax.Array:
    for weights, biases in layers[:-1]:
        values = jax.nn.relu(dense(weights, values) + biases)
    weights, biases = layers[-1]
    return jnp.argmax(dense(weights, values) + biases)
