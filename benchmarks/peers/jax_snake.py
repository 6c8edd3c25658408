"""Jumanji's snake, with inputs like ours."""

import jax
import jax.numpy as jnp
from jumanji.environments import Snake

SIDE = 10
ENV = Snake(SIDE, SIDE, time_limit=100_000)


def _ahead(state) -> jax.Array:
    return jnp.stack(state.head_position) + ENV.MOVES


def _fruit_distances(state) -> jax.Array:
    return jnp.abs(_ahead(state) - jnp.stack(state.fruit_position)).sum(1) / (2 * SIDE)


def nine_inputs(state) -> jax.Array:
    """Our `space`, with Jumanji's ready-made action mask in place of the flood fills."""
    return jnp.hstack([_fruit_distances(state), state.action_mask, state.length / SIDE**2])


def adjacent(state) -> jax.Array:
    cells = _ahead(state)
    wall = ((cells < 0) | (cells >= SIDE)).any(1)
    body = state.body[cells[:, 0], cells[:, 1]] & ~wall
    return jnp.hstack([_fruit_distances(state), wall, body, state.length / SIDE**2])
