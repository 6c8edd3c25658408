"""Running exported code with nothing but Python, Node or a C compiler."""

import json
import shutil
import subprocess
import sys
from typing import Any, NamedTuple

import numpy as np
import pytest

from neuroevo.playing.actor import actor_of
from neuroevo.tools.exporting.blueprint import Blueprint
from neuroevo.tools.exporting.source import export_source
from neuroevo_envs.core.observations import flat_mask, pack
from tests.policies.exported import ROUNDING

GCC = "gcc -std=c99 -O1 -Werror -Wall -Wextra -pedantic -Wshadow -Wconversion -Wdouble-promotion"

PYTHON = """
import json, sys
sys.path.insert(0, ".")
from agent import act, reset
for seed, steps in json.load(sys.stdin):
    reset(seed)
    for step in steps:
        print(json.dumps(act(*step)))
"""
JAVASCRIPT = """
import { readFileSync } from "node:fs";
import { act, reset } from "./agent.mjs";
for (const [seed, steps] of JSON.parse(readFileSync(0))) {
  reset(seed);
  for (const step of steps) console.log(JSON.stringify(act(...step)));
}
"""
C = """
#include "agent.h"
#include <stdio.h>
int main(void) {
    long seed, steps, flags;
    while (scanf("%ld %ld", &seed, &steps) == 2) {
        agent_memory memory = {0};
#ifdef IS_RANDOM
        if (seed >= 0) agent_seed(&memory, (uint64_t)seed);
#endif
        while (steps--) {
            float seen[AGENT_OBSERVATION_SIZE], action[AGENT_ACTION_SIZE];
            unsigned char mask[AGENT_MASK_SIZE + 1];
            for (int at = 0; at < AGENT_OBSERVATION_SIZE; at++) if (!scanf("%f", seen + at)) return 1;
            if (!scanf("%ld", &flags)) return 1;
            for (int at = 0; at < flags; at++) if (!scanf("%hhu", mask + at)) return 1;
            agent_act(&memory, seen, flags ? mask : NULL, action);
            for (int at = 0; at < AGENT_ACTION_SIZE; at++) printf("%c%.17g", at ? ',' : '[', (double)action[at]);
            puts("]");
        }
    }
    return 0;
}
"""  # noqa: E501


def _needing(suffix, program):
    absent = pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")
    return pytest.param(suffix, marks=[pytest.mark.slow, absent])


PY, JS, H = ".py", _needing(".mjs", "node"), _needing(".h", "gcc")
each_language = pytest.mark.parametrize("suffix", [PY, JS, H])


class Step(NamedTuple):
    observation: Any
    mask: Any = None
    action: Any = None


def games_of(agent, count):
    """By seed, the steps of whole games in the agent's own env."""
    env, games = agent.make_env(), {}
    for seed in range(count):
        (seen, info), is_over, games[seed] = env.reset(seed=seed), False, []
        while not is_over:
            mask = info.get("action_mask") if agent.task.mask_source == "info" else None
            games[seed].append(Step(seen, mask, agent.act(seen, mask)))
            seen, _, terminated, truncated, info = env.step(games[seed][-1].action)
            is_over = terminated or truncated
    return games


def output_of(line, folder, given=""):
    pipes = {"input": given, "capture_output": True, "encoding": "utf-8"}
    done = subprocess.run(line, cwd=folder, timeout=120, check=False, **pipes)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def actions_of_code(actor, games, suffix, folder):
    """For games as (seed or None, steps), each step's action as the code gives it."""
    export_source(plan := Blueprint.of(actor), folder / f"agent{suffix}")

    def arguments(step):
        seen = pack(actor.task.observation_space, [step.observation]).ravel().tolist()
        return [seen] if step.mask is None else [seen, (1 * flat_mask(step.mask)).tolist()]

    games = [(seed, list(map(arguments, steps))) for seed, steps in games]
    if suffix == ".py":
        printed = output_of([sys.executable, "-I", "-S", "-c", PYTHON], folder, json.dumps(games))
    elif suffix == ".mjs":
        line = ["node", "--input-type=module", "-e", JAVASCRIPT]
        printed = output_of(line, folder, json.dumps(games))
    else:
        flags = ["-DIS_RANDOM"] * plan.is_random
        output_of([*GCC.split(), *flags, "-xc", "-", "-o", "agent", "-lm"], folder, C)
        numbers = []
        for seed, steps in games:
            numbers += [-1 if seed is None else seed, len(steps)]
            for seen, mask, *_ in ((*step, []) for step in steps):
                numbers += [*seen, len(mask), *mask]
        printed = output_of([folder / "agent"], folder, " ".join(map(str, numbers)))
    return list(map(json.loads, printed.splitlines()))


def assert_code_acts_as(agent, games, suffix, folder, player=None):
    actor = actor_of(agent, player)
    given = actions_of_code(actor, games.items(), suffix, folder)
    space, own = actor.task.action_space, [step.action for game in games.values() for step in game]
    np.testing.assert_allclose(np.reshape(given, np.shape(own)), own, **ROUNDING)
    assert all(np.asarray(each, space.dtype).reshape(space.shape) in space for each in given)
