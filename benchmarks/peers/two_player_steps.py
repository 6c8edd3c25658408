"""Steps a second of games between networks, with JAX under jit, vmap and scan.

JAX gets the best of several shapes of batch, and all of its steps count.
"""

import time
from itertools import pairwise

import jax
import jax.numpy as jnp
import torch
from evojax.task.slimevolley import SlimeVolley
from pgx._src.games.connect_four import Game  # Pgx's rules, without the cost of its env around them

from benchmarks.timing import print_ratios, rates
from neuroevo.engines import Compute, Matches, Task, make_engine
from neuroevo.policies import MLP

SHAPES = ((256, 1), (16, 16), (16, 64), (64, 64), (4, 256))
"""Matches, and the games that each plays at once."""
STEPS = 2**18
KEY = jax.random.PRNGKey(0)


def random_layers(matches, sizes):
    return [
        (jax.random.normal(KEY, (matches, before, after)), jnp.zeros((matches, 1, after)))
        for before, after in pairwise(sizes)
    ]


def scores(layers, values, activation):
    for weights, biases in layers[:-1]:
        values = activation(values @ weights + biases)
    return values @ layers[-1][0] + layers[-1][1]


def evojax(matches, games):
    """Only one side is the network. The other is EvoJAX's built-in player, which is smaller."""
    task, length = SlimeVolley(), STEPS // (matches * games)

    @jax.jit
    def play(layers, keys):
        def step(state, _):
            buttons = scores(layers, state.obs.reshape(matches, games, -1), jnp.tanh)
            state, reward, _ = task.step(state, buttons.reshape(-1, 3))
            return state, reward

        return jax.lax.scan(step, task.reset(keys), length=length)[1].sum(0)

    layers, keys = random_layers(matches, (12, 20, 3)), jax.random.split(KEY, matches * games)
    return lambda: len(jax.block_until_ready(play(layers, keys))) * length


def pgx(matches, games):
    """A finished game starts again with whoever is next, so a step needs only one network."""
    game, length = Game(), STEPS // (matches * games)
    for_each = lambda function: jax.vmap(jax.vmap(function))  # noqa: E731

    def look(state):
        mask = game.legal_action_mask(state)
        return jnp.hstack([mask, game.observe(state, state.color).ravel()]).astype(jnp.float32)

    def move(state, column):
        state = game.step(state, column)
        again = lambda new, old: jnp.where(game.is_terminal(state), new, old)  # noqa: E731
        return jax.tree.map(again, game.init(), state), game.rewards(state)[0]

    @jax.jit
    def play(seats, states):
        def both_move(states, _):
            paid = 0
            for layers in seats:
                seen = for_each(look)(states)
                legal = jnp.where(seen[..., :7], scores(layers, seen, jax.nn.relu), -jnp.inf)
                states, reward = for_each(move)(states, legal.argmax(-1))
                paid += reward
            return states, paid

        return jax.lax.scan(both_move, states, length=length // 2)[1].sum(0)

    seats = [random_layers(matches, (91, 32, 7)) for _ in range(2)]
    states = for_each(lambda _: game.init())(jnp.zeros((matches, games)))
    return lambda: jax.block_until_ready(play(seats, states)).size * length


def fused(task, hidden, activation, games):
    """64 matches, with a network of its own in each seat."""
    policy = MLP(task.observation_space, task.action_space, hidden=[hidden], activation=activation)
    engine = make_engine(task, policy, Compute(engine="fused", threads=1))
    genomes = torch.randn(128, policy.genes, generator=torch.Generator().manual_seed(0))
    seeds = torch.arange(64 * games).view(64, games)
    matches = Matches(policy, genomes, torch.arange(128).view(64, 2), seeds)
    return lambda: float(engine.play_matches(matches)["steps"].sum())


def race(title, peer, theirs, ours):
    works = {f"{peer}, {shape[0]} × {shape[1]} games": theirs(*shape) for shape in SHAPES}
    tried = rates(works, rounds=1, clock=time.process_time)
    fastest = max(tried, key=tried.get)
    measured = rates({fastest: works[fastest], "neuroevo": ours}, clock=time.process_time)
    print_ratios(title, "steps/s", measured)


def main() -> None:
    volley = fused(Task("neuroevo/Volley-v0"), 20, "tanh", games=32)
    race("Volleyball, 20 hidden tanh units", "EvoJAX", evojax, volley)
    # Without an opening, the processor would learn a match's one game by heart.
    connect_four = fused(Task("neuroevo/ConnectFour-v0", opening=4), 32, "relu", games=256)
    race("Connect Four, 32 hidden ReLU units", "Pgx", pgx, connect_four)
