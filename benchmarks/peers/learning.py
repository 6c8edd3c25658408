"""Training time until the champion averages 18 fruit: evosax's GA on Jumanji, and ours.

Both evolve a 13-10-10-4 ReLU network on the `adjacent` inputs, by truncation, uniform crossover and
Gaussian mutation of every gene, which is all that evosax's GA offers. Each genome plays one game.
Every fifth generation's fittest plays 100 games, and training ends once it averages 18 there.
"""

import statistics
import time

import jax
import jax.numpy as jnp
import optax
from evosax.algorithms import SimpleGA

from benchmarks.peers.jax_snake import ENV, act, adjacent, gene_count, layers_of
from benchmarks.timing import scratch_run

TARGET, STARVE_AFTER, CHECK_EVERY, CHECK_GAMES = 18, 50, 5, 100
POPULATION, ELITE_SHARE, SIGMA, INITIAL_SIGMA = 500, 0.05, 0.05, 0.3
MAX_GENERATIONS, SEEDS, INPUTS = 1000, range(5), 13


def play(genome: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The score and the steps. Under vmap, the loop ends with the longest game."""
    layers = layers_of(genome, INPUTS)

    def step(carry):
        state, hunger, _ = carry
        state, result = ENV.step(state, act(layers, adjacent(state)))
        hunger = jnp.where(result.reward > 0, 0, hunger + 1)
        return state, hunger, result.last() | (hunger >= STARVE_AFTER)

    state, _, _ = jax.lax.while_loop(lambda carry: ~carry[2], step, (ENV.reset(key)[0], 0, False))
    return state.length - 1, state.step_count


class Theirs:
    def __init__(self) -> None:
        self.ga = SimpleGA(
            POPULATION, jnp.zeros(gene_count(INPUTS)), optax.constant_schedule(SIGMA)
        )
        self.ga.elite_ratio = ELITE_SHARE
        self.settings = self.ga.default_params.replace(crossover_rate=0.5)
        self.begin, self.advance = jax.jit(self._begin), jax.jit(self._advance)

    def seconds(self, seed: int, generations: int = MAX_GENERATIONS) -> float:
        start, key = time.perf_counter(), jax.random.PRNGKey(seed)
        state = self.begin(key)
        for batch in range(generations // CHECK_EVERY):
            state, score = self.advance(state, jax.random.fold_in(key, batch), key)
            if score >= TARGET:
                break
        return time.perf_counter() - start

    def _costs(self, population: jax.Array, key: jax.Array) -> jax.Array:
        score, steps = jax.vmap(play)(population, jax.random.split(key, POPULATION))
        return -(score + jnp.minimum(steps, 20) / 40)

    def _begin(self, key: jax.Array):
        population = INITIAL_SIGMA * jax.random.normal(key, (POPULATION, gene_count(INPUTS)))
        return self.ga.init(key, population, self._costs(population, key), self.settings)

    def _advance(self, state, key: jax.Array, check_key: jax.Array):
        def generation(state, key):
            ask_key, play_key, tell_key = jax.random.split(key, 3)
            population, state = self.ga.ask(ask_key, state, self.settings)
            costs = self._costs(population, play_key)
            return self.ga.tell(tell_key, population, costs, state, self.settings)[0], None

        state, _ = jax.lax.scan(generation, state, jax.random.split(key, CHECK_EVERY))
        games = jax.random.split(check_key, CHECK_GAMES)
        scores, _ = jax.vmap(play, (None, 0))(self.ga.get_best_solution(state), games)
        return state, scores.mean()


OURS = {
    "generations": MAX_GENERATIONS,
    "target": TARGET,
    "env": {"id": "neuroevo/Snake-v0", "observation": "adjacent", "starve_after": STARVE_AFTER},
    "policy": {"hidden": [10, 10], "activation": "relu"},
    "algorithm": {
        "population": POPULATION,
        "initial_sigma": INITIAL_SIGMA,
        "selection": "truncation",
        "truncation_share": ELITE_SHARE,
        "crossover": "uniform",
        "mutation_rate": 1.0,
        "mutation_sigma": SIGMA,
        "survivors": 0.0,
    },
    "fitness": {"shared_seeds": False, "formula": "score + min(steps, 20) / 40"},
    "validation": {"every": CHECK_EVERY, "episodes": CHECK_GAMES},
}


def main() -> None:
    theirs = Theirs()
    print(
        f"evosax compiles in about {theirs.seconds(0, CHECK_EVERY):.1f} s, which is not counted.\n"
    )
    scratch_run(OURS, generations=1)
    seconds = {
        "evosax on Jumanji": [theirs.seconds(seed) for seed in SEEDS],
        "neuroevo": [scratch_run(OURS, seed=seed).seconds for seed in SEEDS],
    }
    baseline = statistics.median(seconds["evosax on Jumanji"])
    print(
        "| Until the champion averages 18 | seconds, by seed | median | ratio |\n|---|---|---:|---:|"
    )
    for name, each in seconds.items():
        median, listed = statistics.median(each), ", ".join(f"{value:.2f}" for value in each)
        print(f"| {name} | {listed} | {median:.2f} | {baseline / median:.1f}× |")
    print(flush=True)
