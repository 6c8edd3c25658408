"""Training time until the champion averages 18 fruit: evosax's GA on Jumanji, and ours.

Both evolve one linear layer on the `adjacent` inputs, which gets there sooner than a deep one.
Both use truncation, uniform crossover and Gaussian mutation of every gene, since evosax's GA has
only those. All genomes play the same four games. Every fifth generation's fittest plays 100 others,
and training ends once it averages 18.
"""

import math
import statistics
import time
from functools import partial

import jax
import jax.numpy as jnp
import optax
from evosax.algorithms import SimpleGA

from benchmarks.peers.jax_networks import DENSE_FORMS, Dense, act, gene_count, layers_of
from benchmarks.peers.jax_snake import ENV, adjacent
from benchmarks.timing import scratch_run

TARGET, STARVE_AFTER, CHECK_EVERY, CHECK_GAMES = 18, 50, 5, 100
POPULATION, ELITE_SHARE, SIGMA, INITIAL_SIGMA = 200, 0.1, 0.2, 0.5
SIZES, EPISODES, MAX_GENERATIONS, SEEDS = (13, 4), 4, 600, range(5)


def play(dense: Dense, genome: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The score and the steps. Under vmap, the loop ends with the longest game."""
    layers = layers_of(genome, SIZES)

    def step(carry):
        state, hunger, _ = carry
        state, result = ENV.step(state, act(layers, adjacent(state), dense))
        hunger = jnp.where(result.reward > 0, 0, hunger + 1)
        return state, hunger, result.last() | (hunger >= STARVE_AFTER)

    state, _, _ = jax.lax.while_loop(lambda carry: ~carry[2], step, (ENV.reset(key)[0], 0, False))
    return state.length - 1, state.step_count


class Theirs:
    def __init__(self, dense: Dense) -> None:
        self.play = jax.vmap(partial(play, dense), (None, 0))
        self.ga = SimpleGA(POPULATION, jnp.zeros(gene_count(SIZES)), optax.constant_schedule(SIGMA))
        self.ga.elite_ratio = ELITE_SHARE
        self.settings = self.ga.default_params.replace(crossover_rate=0.5)
        self.begin, self.advance = jax.jit(self._begin), jax.jit(self._advance)

    def seconds(self, seed: int) -> float:
        """Infinity if it never gets there."""
        start, key = time.perf_counter(), jax.random.PRNGKey(seed)
        state = self.begin(key)
        for batch in range(MAX_GENERATIONS // CHECK_EVERY):
            state, mean = self.advance(state, jax.random.fold_in(key, batch), key)
            if mean >= TARGET:
                return time.perf_counter() - start
        return math.inf

    def start(self) -> float:
        """The seconds of its first generations. The first call compiles them."""
        start, key = time.perf_counter(), jax.random.PRNGKey(0)
        jax.block_until_ready(self.advance(self.begin(key), key, key))
        return time.perf_counter() - start

    def _costs(self, population: jax.Array, key: jax.Array) -> jax.Array:
        scores, steps = jax.vmap(self.play, (0, None))(population, jax.random.split(key, EPISODES))
        return -(scores + jnp.minimum(steps, 20) / 40).mean(1)

    def _begin(self, key: jax.Array):
        population = INITIAL_SIGMA * jax.random.normal(key, (POPULATION, gene_count(SIZES)))
        return self.ga.init(key, population, self._costs(population, key), self.settings)

    def _advance(self, state, key: jax.Array, check_key: jax.Array):
        def generation(state, key):
            ask_key, play_key, tell_key = jax.random.split(key, 3)
            population, state = self.ga.ask(ask_key, state, self.settings)
            costs = self._costs(population, play_key)
            return self.ga.tell(tell_key, population, costs, state, self.settings)[0], None

        state, _ = jax.lax.scan(generation, state, jax.random.split(key, CHECK_EVERY))
        games = jax.random.split(check_key, CHECK_GAMES)
        return state, self.play(self.ga.get_best_solution(state), games)[0].mean()


OURS = {
    "generations": MAX_GENERATIONS,
    "target": TARGET,
    "env": {"id": "neuroevo/Snake-v0", "observation": "adjacent", "starve_after": STARVE_AFTER},
    "policy": {"hidden": []},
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
    "fitness": {"episodes": EPISODES, "formula": "score + min(steps, 20) / 40"},
    "validation": {"every": CHECK_EVERY, "episodes": CHECK_GAMES},
}


def main() -> None:
    forms = [Theirs(dense) for dense in DENSE_FORMS]
    print(f"evosax compiles in {min(map(Theirs.start, forms)):.1f} s, which is not counted.\n")
    theirs = min(forms, key=Theirs.start)
    scratch_run(OURS, generations=1)
    runs = [scratch_run(OURS, seed=seed) for seed in SEEDS]
    assert all(run.best_score >= TARGET for run in runs)
    seconds = {
        "evosax on Jumanji": [theirs.seconds(seed) for seed in SEEDS],
        "neuroevo": [run.seconds for run in runs],
    }
    baseline = statistics.median(seconds["evosax on Jumanji"])
    print(
        f"| Until it averages {TARGET} | seconds, by seed | median | ratio |\n|---|---|---:|---:|"
    )
    for name, each in seconds.items():
        median, listed = statistics.median(each), ", ".join(f"{value:.2f}" for value in each)
        print(f"| {name} | {listed} | {median:.2f} | {baseline / median:.1f}× |")
    print(flush=True)
