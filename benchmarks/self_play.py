"""How near a self-play run comes to the bare speed of a PettingZoo env."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

import numpy as np
from pettingzoo import AECEnv

from benchmarks.timing import one_core, print_ratios, rates
from neuroevo.engines import Compute
from neuroevo.problems.defaults import experiment_for
from neuroevo.runs.loading import load_experiment

ENVS = ["pettingzoo.classic.tictactoe_v3:env", "pettingzoo.classic.connect_four_v3:env"]
ENVS += ["mpe2.simple_spread_v4:parallel_env"] * bool(find_spec("mpe2"))
STEPS = 3000


def play(env: Any, seed: int, choose: Callable[[Any, Any], Any]) -> int:
    """One game by PettingZoo's own loop, and how many steps it took."""
    steps, opening = 0, env.reset(seed=seed)
    if isinstance(env, AECEnv):
        for agent in env.agent_iter():
            seen, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else choose(agent, seen))
            steps += not (terminated or truncated)
        return steps
    seen = opening[0]
    while env.agents:
        seen, steps = env.step({a: choose(a, seen[a]) for a in env.agents})[0], steps + 1
    return steps


def bare(env: Any) -> Callable[[], int]:
    """It replays random games, so that choosing the moves costs nothing."""
    moves, games, steps = [], 0, 0
    generator = np.random.default_rng(0)

    def at_random(agent: Any, seen: Any) -> int:
        legal = seen["action_mask"] if isinstance(seen, dict) else [1] * env.action_space(agent).n
        moves.append(int(generator.choice(np.flatnonzero(legal))))
        return moves[-1]

    while steps < STEPS:
        steps, games = steps + play(env, games, at_random), games + 1

    def replay() -> int:
        script = iter(moves)
        return sum(play(env, seed, lambda *_: next(script)) for seed in range(games))

    return replay


def generation(evolution: Any) -> int:
    before = evolution.env_steps
    evolution.advance(1)
    return evolution.env_steps - before


def main() -> None:
    for name in ENVS:
        experiment = load_experiment(experiment_for(name, {}))
        with one_core(), closing(experiment.begin(Compute(threads=1))) as evolution:
            works = {
                "the bare env, replaying actions": bare(resolve_name(name)()),
                "whole generations of self-play": partial(generation, evolution),
            }
            print_ratios(name, "steps/s", rates(works, rounds=7, clock=time.process_time))
