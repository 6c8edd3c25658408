"""The experiment behind `train --env`.

It follows from the env's spaces, its engine and a seeded probe of the envs that training plays,
and never from its name or from a timing.
"""

import math
from collections.abc import Mapping
from typing import Any

from neuroevo.algorithms import AlgorithmSettings
from neuroevo.algorithms.ars import ARSSettings
from neuroevo.algorithms.cma.strategy import CMASettings
from neuroevo.engines import Task
from neuroevo.engines.shortcuts.referee import settled
from neuroevo.problems.episodes.defaults import recipes, rewards
from neuroevo.problems.episodes.defaults.kinds import KIND_FOR_POLICY, for_kind, wants_few_weights
from neuroevo.problems.episodes.defaults.recipes import Table
from neuroevo.problems.episodes.defaults.training_envs import training_envs
from neuroevo.protocol import tables
from neuroevo_envs.core.errors import SeveralSeatsError

_GIVES_WAY: dict[str, Table] = {
    "fitness.episodes": {"fitness.steps": None},
    "validation.episodes": {"validation.steps": None},
    "validation.every": {"validation.max_share": 1},
}
"""Whoever gives one of these numbers gets exactly that number."""
_CLIMBERS = ("", "es", "ars", "cma", "mixed_cma", "ga", "neat")
"""The kinds that climb one hill, and so may need another start."""


def experiment_for(env: Any, changes: Mapping[str, Any]) -> Table:
    """A table of settings, for `changes` to go on top of."""
    changes = tables.merged({"env": {"id": env}}, changes)
    task = Task.from_table(changes["env"])
    if task.seats > 1:
        raise SeveralSeatsError(task.id)
    asked = {key.lower(): value for key, value in tables.flattened(changes).items()}
    engine, kind, policy = (
        str(asked.get(key, "")).lower() for key in ("engine", "algorithm.kind", "policy.kind")
    )
    policy = policy or "module" * ("policy.module" in asked)
    kind = kind or KIND_FOR_POLICY.get(policy, "")
    has_twin = bool(asked.get("twin", True)) and engine != "torch"
    envs = [each.played(twin=has_twin) for each in training_envs(task, changes)]
    envs[0] = settled(envs[0])
    paid = rewards.of(envs)
    table = recipes.usual(envs[0], paid) | {"env": task.table()}

    has_our_mlp = table["policy"]["kind"] == "mlp" and not (policy or "policy.hidden" in asked)
    is_linear = has_our_mlp and (
        wants_few_weights(kind, envs[0]) or recipes.suits_a_linear_policy(envs[0], paid)
    )
    if is_linear:
        table = tables.merged(table, {"policy.hidden": []})
    is_open = is_linear and not kind
    if is_open and recipes.is_a_small_robot(envs[0], paid) and _has_keys(CMASettings, asked):
        table = recipes.for_a_small_robot(table, paid)
    elif kind == "ars" or (is_open and _has_keys(ARSSettings, asked)):
        table = recipes.for_ars(table, paid, has_our_mlp=has_our_mlp)
    for key in _GIVES_WAY.keys() & asked.keys():
        table = tables.merged(table, _GIVES_WAY[key])
    table = _with_policy(for_kind(table, envs[0], kind, asked), policy)
    table["stalls"] = _stalls(task, kind, table["max_env_steps"])
    return tables.merged(table, _lowered_floors(table, asked))


def _stalls(task: Task, kind: str, budget: int) -> Table:
    """Many a search begins on a plateau that it would soon leave by itself."""
    stalls: Table = {"enabled": kind in _CLIMBERS, "after_steps": budget // 3}
    threshold = getattr(task.recipe.source, "reward_threshold", None)
    if threshold is not None and math.isfinite(threshold):
        stalls["solved_score"] = float(threshold)
    return stalls


def _with_policy(table: Table, policy: str) -> Table:
    """A user's own module gets its inputs as they are, which is how their own loop gives them."""
    if policy in ("mlp", "rnn", "cnn", "graph"):
        normalise = table["policy"]["normalise"]
        return tables.merged(table, {"policy": {"kind": policy, "normalise": normalise}})
    if policy in ("table", "state_machine") and table["algorithm"]["kind"] == "ga":
        table = tables.merged(table, {"algorithm.encoding": "choice"})
    return tables.merged(table, {"policy.kind": policy} if policy == "module" else {})


def _lowered_floors(table: Table, asked: Mapping[str, Any]) -> Table:
    """A step that is asked for is not raised to a floor that nobody asked for."""
    floors, usual = {}, tables.flattened(table)
    for key in ("algorithm.sigma", "algorithm.learning_rate"):
        if isinstance(size := asked.get(key), int | float) and 0 < size < usual.get(
            f"{key}_min", 0
        ):
            floors[f"{key}_min"] = size
    return floors


def _has_keys(settings: type[AlgorithmSettings], asked: Mapping[str, Any]) -> bool:
    """A command that sets a key which this algorithm lacks means another one."""
    keys = {key.removeprefix("algorithm.") for key in asked if key.startswith("algorithm.")}
    return keys <= settings.model_fields.keys()
