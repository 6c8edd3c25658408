"""Steps a second against Jumanji under jit, vmap and scan. With auto-reset, all its steps count."""

import statistics
import time

import gymnasium as gym
import jax
import numpy as np
from jumanji.wrappers import AutoResetWrapper

from benchmarks.peers import jax_snake
from benchmarks.timing import print_ratios, rates, scratch_run

ENV, SIZES = AutoResetWrapper(jax_snake.ENV), (9, 10, 10, 4)
POPULATION, SNAKES, STEPS = 500, 4096, 500


def compiled(function, *arguments):
    """`function` as a work that returns its steps. How long it took to compile is printed."""
    start = time.perf_counter()
    ready = jax.jit(jax.vmap(function)).lower(*arguments).compile()
    print(f"Jumanji compiles in {time.perf_counter() - start:.1f} s, which is not counted.\n")
    return lambda: len(jax.block_until_ready(ready(*arguments))) * STEPS


def compare_training() -> None:
    def play(genome, key):
        layers = jax_snake.layers_of(genome, SIZES)

        def step(state, _):
            state, result = ENV.step(state, jax_snake.act(layers, jax_snake.nine_inputs(state)))
            return state, result.reward

        return jax.lax.scan(step, ENV.reset(key)[0], length=STEPS)[1].sum()

    key = jax.random.PRNGKey(0)
    genomes = jax.random.normal(key, (POPULATION, jax_snake.gene_count(SIZES)))
    jumanji = compiled(play, genomes, jax.random.split(key, POPULATION))
    theirs, ours = [], []
    for seed in range(3):
        theirs.append(rates({"": jumanji}, rounds=3)[""])
        run = scratch_run("snake-classic", {"policy.activation": "relu"}, seed=seed)
        ours.append(run.env_steps / run.seconds)
    measured = {
        "Jumanji: play alone, no flood fill": statistics.median(theirs),
        "neuroevo: a whole `snake-classic` run": statistics.median(ours),
    }
    print_ratios("A 9-10-10-4 ReLU network for each of 500 genomes", "steps/s", measured)


def compare_vector_envs() -> None:
    actions = np.random.default_rng(0).integers(4, size=(STEPS, SNAKES))

    def play(own_actions, key):
        def step(state, action):
            state, result = ENV.step(state, action)
            return state, result.reward + jax_snake.nine_inputs(state).sum()

        return jax.lax.scan(step, ENV.reset(key)[0], own_actions)[1].sum()

    jumanji = compiled(play, actions.T, jax.random.split(jax.random.PRNGKey(0), SNAKES))
    envs = gym.make_vec("neuroevo_envs:neuroevo/Snake-v0", SNAKES)

    def ours() -> int:
        envs.reset(seed=0)
        live_steps, resets = 0, 0
        for each in actions:
            live_steps += SNAKES - resets  # the step after an end only resets
            _, _, terminated, truncated, _ = envs.step(each)
            resets = np.count_nonzero(terminated | truncated)
        return live_steps

    measured = rates({"Jumanji": jumanji, "neuroevo's vector env": ours})
    print_ratios("4,096 snakes, random actions", "steps/s", measured)


def main() -> None:
    compare_training()
    compare_vector_envs()
