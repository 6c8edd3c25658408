"""The usual experiments, for each sort of task. docs/how-to/own-env.md has them as a table."""

from itertools import islice
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from neuroevo.engines import Task
from neuroevo.engines.probe.traits import SEED, playing
from neuroevo.policies import Actions, Inputs
from neuroevo.policies.cnn import is_image
from neuroevo.problems.episodes.defaults.rewards import Rewards
from neuroevo.problems.episodes.settings import MAX_MEASURED_VALUES
from neuroevo.protocol import tables
from neuroevo_envs.core.observations import leaves, values_of

Table = dict[str, Any]

_FOR_TABLES = {
    # One-hot inputs into a single layer are a table, which can already express any policy. Played
    # by its highest scores it walks in circles, which all tie. A sample that gets out is rare, so
    # the best count most.
    "policy": {"hidden": [], "sample": True},
    "algorithm": {"sigma": 1.5, "learning_rate": 0.2, "weight_decay": 0.02, "shaping": "top"},
}
_FOR_IMAGES = {
    # Steps are dear, and go further as more generations than as more episodes.
    "policy": {"kind": "cnn", "normalise": True},
    "algorithm": {"sigma": 0.1, "learning_rate": 0.03, "weight_decay": 0.01},
    "fitness": {"steps": 50},
}
_FOR_CONTROL: Table = {
    # Small steps and weights keep continuous actions off their bounds, where all genomes tie.
    "policy": {"hidden": [32], "activation": "relu"},
    "algorithm": {"population": 32, "sigma": 0.1, "learning_rate": 0.03, "weight_decay": 0.05},
}
_FOR_EXPLORING = {
    # Where the rewards show no way to go, some samples must stumble on it.
    "policy": {"hidden": [16], "activation": "tanh"},
    "algorithm": {
        "sigma": 0.5,
        "sigma_half_life": 150,
        "sigma_min": 0.2,
        "learning_rate": 0.1,
        "weight_decay": 0.01,
    },
}
_FOR_CHANCE = {
    # Amid such noise, large steps soon settle on the safest single action, and all samples tie.
    "policy": {"hidden": [16], "activation": "tanh"},
    "algorithm": {"sigma": 0.5, "learning_rate": 0.03, "weight_decay": 0.05},
    "fitness": {"steps": 50},
}
_ARS = {
    # Wide at first, to leave poor gaits behind, and then fine enough to keep a good one upright.
    "kind": "ars",
    "sigma_half_life": 80,
    "sigma_min": 0.03,
    "learning_rate_half_life": 80,
    "learning_rate_min": 0.015,
}
_CMA = {"kind": "cma", "population": 24, "sigma": 0.1, "restarts": False}

_IN_PYTHON = {
    "max_env_steps": 2_900_000,
    "fitness": {"steps": 200},
    "validation": {"every": 1, "episodes": 10, "steps": 8000},
}
_COMPILED = {
    "max_env_steps": 100_000_000,
    "algorithm": {"population": 128},
    "fitness": {"steps": 1000},
    "validation": {"every": 10, "episodes": 200, "steps": 100_000},
}
_VECTOR_ENV_FACTOR = 4
"""A native vector env steps a large batch in hardly more time than a small one."""
_MAX_GENES_IN_PYTHON = 300
"""A few million steps cannot fit a larger network, but they can fit a linear policy."""
_MAX_VALUES_ALWAYS_SCALED = 400
_STEPS_TO_SEE_INPUTS, _HARDLY_MOVES, _FAR_OUTSIDE = 200, 0.05, 3
_BONUS_TAKEN = 0.9
"""The rest of a bonus for living keeps a robot from throwing itself forward."""
_STEPS_WITH_BONUS = 200
_FIRST_PENALTY, _LAST_PENALTY, _STEPS_WITH_PENALTY = 0.5, 0.05, 400
"""Shares of a penalty for falling. With all of it a robot stands still, and with none it dives."""
_ARS_POPULATION_WITH_FALLS = 32
"""With fewer, lucky falls steer the search."""


def usual(task: Task, rewards: Rewards) -> Table:
    """With the ES, whose steps and population the other algorithms' defaults follow."""
    table: Table = {
        "description": f"Default settings for {task.id}.",
        "generations": 100_000,
        "env": task.table(),
        "policy": {"kind": "mlp", "normalise": "running" if _needs_scaling(task) else False},
        "algorithm": {"kind": "es", "population": 64},
        "validation": {"fresh_episodes": 100, "max_share": 0.12},
    }
    recipe = _recipe(task, rewards)
    for part in (recipe, _COMPILED) if task.compiled else (_IN_PYTHON, recipe):
        table = tables.merged(table, part)
    if formula := _formula(rewards):
        table = tables.merged(table, {"fitness.formula": formula})
    if not task.compiled and task.has_foreign_vector_env:
        sizes = {
            key: tables.flattened(table)[key] for key in ("max_env_steps", "algorithm.population")
        }
        table = tables.merged(
            table, {key: _VECTOR_ENV_FACTOR * size for key, size in sizes.items()}
        )
    sums = 2 * len(values_of(task.observation_space).widths)
    sums *= table["algorithm"]["population"] * table["fitness"]["steps"]
    if table["policy"]["normalise"] == "running" and sums > MAX_MEASURED_VALUES:
        table = tables.merged(table, {"policy.normalise": True})
    return table


def _formula(rewards: Rewards) -> str | None:
    """Fitness, where the env's own reward would teach a robot to stand still."""
    if rewards.for_living:
        return f"reward - {_BONUS_TAKEN * rewards.for_living:.2g} * steps"
    if penalty := rewards.for_falling:
        first, last = _FIRST_PENALTY * penalty, _LAST_PENALTY * penalty
        fading = f"{first:.3g} * (steps / {_STEPS_WITH_PENALTY} - 1)"
        return f"sum(max(reward, min({fading}, -{last:.3g})))"
    return None


def suits_a_linear_policy(task: Task, rewards: Rewards) -> bool:
    if (
        task.compiled
        or not rewards.is_dense
        or _recipe(task, rewards) in (_FOR_TABLES, _FOR_IMAGES, _FOR_CHANCE)
    ):
        return False
    ends = Inputs(task.observation_space).size + 1 + Actions(task.action_space).size
    return bool(ends * _FOR_CONTROL["policy"]["hidden"][0] > _MAX_GENES_IN_PYTHON)


def for_ars(usual: Table, rewards: Rewards, *, has_our_mlp: bool) -> Table:
    """`_ARS` suits a linear policy. A table, or our hidden layer, takes the ES's sigma."""
    policy, es, algorithm = usual["policy"], usual["algorithm"], _ARS.copy()
    if rewards.for_falling:
        algorithm["population"] = _ARS_POPULATION_WITH_FALLS
    if not has_our_mlp or policy["hidden"]:  # weights of zero would leave it nothing to learn from
        algorithm["initial_sigma"] = 0.1
    if policy.get("sample"):  # as with the ES, the best count most
        algorithm |= _ars_steps(es["sigma"], 0.5, 0.15)
        algorithm |= {"population": es["population"], "top_share": 0.1}
    elif has_our_mlp and policy["hidden"]:
        algorithm |= _ars_steps(es["sigma"], 1.5, 0.15) | {"population": 64}
    return usual | {"algorithm": algorithm}


def _ars_steps(sigma: float, first_rate: float, last_rate: float) -> Table:
    """The learning rates are given in sigmas."""
    shares = {"sigma_min": 0.3, "learning_rate": first_rate, "learning_rate_min": last_rate}
    return {"sigma": sigma} | {key: round(share * sigma, 3) for key, share in shares.items()}


def is_a_small_robot(task: Task, rewards: Rewards) -> bool:
    """Whether it is paid to travel and to stay up, and a linear policy for it has few weights."""
    genes = (Inputs(task.observation_space).size + 1) * Actions(task.action_space).size
    return bool(rewards.for_living) and genes <= _MAX_GENES_IN_PYTHON


def for_a_small_robot(usual: Table, rewards: Rewards) -> Table:
    """CMA-ES learns which steps topple it, and soon finds how to stand still, or else to dive.

    So the rest of the bonus is paid only for the first steps.
    """
    bonus = rewards.for_living
    rest = f"{(1 - _BONUS_TAKEN) * bonus:.1g} * min(steps, {_STEPS_WITH_BONUS})"
    formula = f"reward - {bonus:.2g} * steps + {rest}"
    return tables.merged(usual, {"fitness.formula": formula}) | {"algorithm": _CMA}


def _recipe(task: Task, rewards: Rewards) -> Table:
    if is_image(task.observation_space) and not task.compiled:
        return _FOR_IMAGES
    if isinstance(task.action_space, Box):
        return _FOR_CONTROL if rewards.is_dense else _FOR_EXPLORING
    if isinstance(task.observation_space, Discrete):
        return _FOR_TABLES
    return _FOR_CHANCE if rewards.is_brief and not task.compiled else _FOR_EXPLORING


def _needs_scaling(task: Task) -> bool:
    """Bounds of ±1 may hide a far smaller spread. In a compiled game that is cheap to measure."""
    boxes = [leaf for leaf in leaves(task.observation_space) if isinstance(leaf, Box)]
    if task.compiled and 0 < sum(box.low.size for box in boxes) <= _MAX_VALUES_ALWAYS_SCALED:
        return True
    bounds = [np.array([box.low, box.high], float) for box in boxes]
    if not all(np.abs(both).max() <= 1 and np.ptp(both, 0).min() >= 0.5 for both in bounds):
        return True
    is_probed = boxes and not task.compiled and not is_image(task.observation_space)
    return bool(is_probed) and _belies_its_bounds(task)


def _belies_its_bounds(task: Task) -> bool:
    """Whether random play shows an input that hardly moves, or one that lies far outside."""
    with playing(task.recipe) as player:
        moments = islice(player.moments(SEED), _STEPS_TO_SEE_INPUTS)
        rows = [
            np.frombuffer(each.observation, np.float32) for each in moments if not each.has_ended
        ]
    values = np.array(rows)[:, values_of(task.observation_space).from_box]
    widths = np.ptp(values, 0)
    return bool(
        ((widths > 0) & (widths < _HARDLY_MOVES)).any() or np.abs(values).max() > _FAR_OUTSIDE
    )
