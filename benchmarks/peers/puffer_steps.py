"""PufferLib's envs on actions that are drawn beforehand, against ours with a network deciding.

Its snake is another game: many snakes on one board, each of which sees the cells around its head.
"""

import contextlib
import tempfile
from functools import partial

import numpy as np

from benchmarks.engine_work import playing, snake_vector_env, trained_cart_pole, trained_snake
from benchmarks.timing import fastest, print_ratios, rates

with tempfile.TemporaryDirectory() as _scratch, contextlib.chdir(_scratch):  # it leaves a link here
    from pufferlib.ocean.cartpole.cartpole import Cartpole
    from pufferlib.ocean.snake.snake import Snake

STEPS, RARELY = 2_000_000, 10**9
CART_POLES = {
    f"PufferLib, {count:,} at once": partial(Cartpole, count, report_interval=RARELY)
    for count in (512, 4096)
}
SNAKES = {
    f"PufferLib, {boards} × 256 snakes, a view of {2 * vision + 1} a side": partial(
        Snake, boards, vision=vision, report_interval=RARELY
    )
    for boards in (1, 4, 16)
    for vision in (1, 5)
}


def stepping(env):
    shape = max(STEPS // env.num_agents, 1), env.num_agents
    actions = np.random.default_rng(0).integers(env.single_action_space.n, size=shape)
    actions = actions.astype(env.actions.dtype)
    env.reset()

    def work() -> int:
        for each in actions:
            env.step(each)
        return actions.size

    return work


def main() -> None:
    for title, envs, agent, others in (
        ("CartPole", CART_POLES, trained_cart_pole(), {}),
        ("Snake", SNAKES, trained_snake(), {"Our vector env, with no network": snake_vector_env()}),
    ):
        theirs = fastest({name: stepping(make()) for name, make in envs.items()})
        with playing(agent) as ours:
            sides = theirs | others | {"Our engine, with a network": ours}
            print_ratios(title, "steps/s", rates(sides))
