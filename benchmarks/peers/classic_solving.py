"""Time to a solved CartPole and Pendulum: evosax's Open_ES on gymnax, and our ES on our engine.

Both have a 16-unit tanh network, check the mean's score on 100 other episodes as they go, and get
the best of the same settings. Compiling is not counted. Neither writes a file, so a whole
`train --env`, with its defaults, logs and checkpoints, is timed beside them, from outside.
"""

import math
import statistics
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import product

import jax
import jax.numpy as jnp
import optax
import torch
from evosax.algorithms import Open_ES

from benchmarks.peers.jax_classics import HIDDEN, Classic
from benchmarks.peers.jax_networks import DENSE_FORMS
from benchmarks.timing import fastest, scratch_run
from neuroevo import ES
from neuroevo.engines import Compute, Task, make_engine
from neuroevo.policies import MLP
from neuroevo.text.table import text_table

TARGETS = {"CartPole-v1": 475, "Pendulum-v1": -200}
SIZES = (16, 1), (32, 1), (64, 2)
"""The population, and each genome's episodes."""
STEPS = (0.1, 0.05), (0.2, 0.1)
"""Sigma, and Adam's learning rate."""
SEEDS, CHECK_EVERY, CHECK_GAMES, MAX_SECONDS = range(5), 5, 100, 1.5


@cache
def _fastest_form(name: str, batch: int) -> Classic:
    forms = [Classic(name, dense) for dense in DENSE_FORMS]
    (number,) = fastest({str(n): each.work(batch) for n, each in enumerate(forms)})
    return forms[int(number)]


class Theirs:
    def __init__(self, name: str, sizes: tuple[int, int], steps: tuple[float, float]) -> None:
        self._classic, self._target = _fastest_form(name, math.prod(sizes)), TARGETS[name]
        (population, self._episodes), (sigma, rate) = sizes, steps
        self._es = Open_ES(
            population,
            jnp.zeros(self._classic.genes),
            optimizer=optax.adam(rate),
            std_schedule=optax.constant_schedule(sigma),
        )
        self._settings, self._advance = self._es.default_params, jax.jit(self._generations)
        self.seconds(0, limit=0)  # which compiles it

    def seconds(self, seed: int, limit: float) -> float:
        """Infinity if it takes longer than `limit`."""
        key, check_key = jax.random.split(jax.random.PRNGKey(seed))
        first = 0.1 * jax.random.normal(key, (self._classic.genes,))
        state, start = self._es.init(key, first, self._settings), time.perf_counter()
        state = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), state)
        while True:
            state, key, mean = self._advance(state, key, check_key)
            if mean >= self._target:
                return time.perf_counter() - start
            if time.perf_counter() - start > limit:
                return math.inf

    def _generations(self, state, key: jax.Array, check_key: jax.Array):
        play = jax.vmap(self._classic.play, (None, 0))

        def generation(state, key):
            ask_key, play_key, tell_key = jax.random.split(key, 3)
            population, state = self._es.ask(ask_key, state, self._settings)
            games = jax.random.split(play_key, self._episodes)
            costs = -jax.vmap(play, (0, None))(population, games).mean(1)
            return self._es.tell(tell_key, population, costs, state, self._settings)[0], None

        keys = jax.random.split(key, CHECK_EVERY + 1)
        state, _ = jax.lax.scan(generation, state, keys[1:])
        return state, keys[0], play(state.mean, jax.random.split(check_key, CHECK_GAMES)).mean()


class Ours:
    def __init__(self, name: str, sizes: tuple[int, int], steps: tuple[float, float]) -> None:
        task, self._target = Task(name), TARGETS[name]
        spaces = task.observation_space, task.action_space
        policy = MLP(*spaces, hidden=[HIDDEN], activation="tanh")
        self._engine = make_engine(task, policy, Compute(engine="fused", threads=1))
        (population, self._episodes), (sigma, rate) = sizes, steps
        self._new_es = partial(
            ES, policy.genes, population=population, sigma=sigma, learning_rate=rate
        )

    def seconds(self, seed: int, limit: float) -> float:
        es, play, start = self._new_es(seed=seed), self._engine.play, time.perf_counter()
        checks = torch.arange(CHECK_GAMES) + 10**8 * seed
        games = checks[: self._episodes] + CHECK_GAMES
        while time.perf_counter() - start <= limit:
            for _ in range(CHECK_EVERY):
                es.tell(play(es.ask(), games)["reward"].mean(1))
                games = games + self._episodes
            if play(es.champions(1), checks)["reward"].mean() >= self._target:
                return time.perf_counter() - start
        return math.inf


def median_of(seconds: Callable[[int], float]) -> float:
    times = []
    for seed in SEEDS:
        times.append(seconds(seed))
        if times.count(math.inf) > len(SEEDS) // 2:
            return math.inf
    return statistics.median(times)


def tuned(side: type[Theirs | Ours], name: str) -> tuple[object, float]:
    """The best settings, and their median. A run that is slower than the best so far is cut."""
    best, least = None, math.inf
    for each in product(SIZES, STEPS):
        median = median_of(partial(side(name, *each).seconds, limit=min(least, MAX_SECONDS)))
        best, least = (each, median) if median < least else (best, least)
    return best, least


def training_seconds(name: str, seed: int) -> float:
    start = time.perf_counter()
    run = scratch_run(None, {"pictures": False}, env=name, target=TARGETS[name], seed=seed)
    return time.perf_counter() - start if run.best_score >= TARGETS[name] else math.inf


def main() -> None:
    for name in TARGETS:
        medians = {}
        for label, side in ("evosax on gymnax", Theirs), ("Our ES and engine", Ours):
            best, median = tuned(side, name)
            medians[f"{label}, {best}"] = median
        training_seconds(name, 0)  # which loads its kernels
        medians["A whole `train --env`"] = median_of(partial(training_seconds, name))
        theirs = next(iter(medians.values()))
        rows = [[side, f"{1000 * s:,.1f}", f"{theirs / s:.2f}×"] for side, s in medians.items()]
        head = [f"Until {name} averages {TARGETS[name]}", "median ms", "ratio"]
        print(text_table(head, rows, markdown=True), end="\n\n", flush=True)
