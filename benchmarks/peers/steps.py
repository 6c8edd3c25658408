"""Steps a second against Jumanji under jit, vmap and scan, at its best batch size.

Its `AutoResetWrapper` would reset on every step, so it is left out. All of its steps count, even
those after a game's end. Only our live steps do.
"""

from itertools import product

import jax

from benchmarks.engine_work import SNAKES, snake_vector_env
from benchmarks.peers.jax_networks import DENSE_FORMS, Dense, act, gene_count, layers_of
from benchmarks.peers.jax_snake import ENV, nine_inputs
from benchmarks.timing import fastest, print_ratios, rates, scratch_run

SIZES, BATCHES = (9, 10, 10, 4), (64, 512, 4096)
STEPS = 200
KEY = jax.random.PRNGKey(0)


def as_work(play, given: jax.Array):
    """`play` takes one row of `given` and a key."""
    ready, keys = jax.jit(jax.vmap(play)), jax.random.split(KEY, len(given))
    return lambda: len(jax.block_until_ready(ready(given, keys))) * STEPS


def with_networks(batch: int, dense: Dense):
    def play(genome, key):
        layers = layers_of(genome, SIZES)

        def step(state, _):
            state, result = ENV.step(state, act(layers, nine_inputs(state), dense))
            return state, result.reward

        return jax.lax.scan(step, ENV.reset(key)[0], length=STEPS)[1].sum()

    return as_work(play, jax.random.normal(KEY, (batch, gene_count(SIZES))))


def at_random(batch: int):
    def step(state, action):
        state, result = ENV.step(state, action)
        return state, result.reward + nine_inputs(state).sum()

    def play(actions, key):
        return jax.lax.scan(step, ENV.reset(key)[0], actions)[1].sum()

    return as_work(play, jax.random.randint(KEY, (batch, STEPS), 0, 4))


def compare_training() -> None:
    forms = product(BATCHES, enumerate(DENSE_FORMS))
    theirs = {
        f"Jumanji, {batch:,} at once, dense form {form}": with_networks(batch, dense)
        for batch, (form, dense) in forms
    }
    changes = {"policy.activation": "relu", "pictures": False}
    ours = {"A whole `snake-classic` run": lambda: scratch_run("snake-classic", changes).env_steps}
    measured = rates(fastest(theirs) | ours, rounds=1)
    print_ratios("A 9-10-10-4 ReLU network for each genome", "steps/s", measured)


def compare_vector_envs() -> None:
    theirs = fastest({f"Jumanji, {batch:,} at once": at_random(batch) for batch in BATCHES})
    measured = rates(theirs | {f"Our vector env of {SNAKES:,}": snake_vector_env()})
    print_ratios("Snakes with random actions", "steps/s", measured)


def main() -> None:
    compare_training()
    compare_vector_envs()
