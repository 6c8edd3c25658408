"""The experiment behind `train --env`.

It follows from the env's spaces, its engine and a seeded probe of its rewards, and never from its
name or from a timing.
"""

from collections.abc import Mapping
from typing import Any

from neuroevo.algorithms.ars import ARSSettings
from neuroevo.engines import Task
from neuroevo.engines.shortcuts.referee import settled
from neuroevo.problems.episodes.defaults import recipes, rewards
from neuroevo.problems.episodes.defaults.kinds import for_kind
from neuroevo.problems.episodes.defaults.recipes import Table
from neuroevo.protocol import tables
from neuroevo_envs.core.errors import SeveralSeatsError

_GIVES_WAY: dict[str, Table] = {
    "fitness.episodes": {"fitness.steps": None},
    "validation.episodes": {"validation.steps": None},
    "validation.every": {"validation.max_share": 1},
}
"""Whoever gives one of these numbers gets exactly that number."""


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
    task = settled(task.played(twin=bool(asked.get("twin", True)) and engine != "torch"))
    paid = rewards.of(task)
    table = recipes.usual(task, paid)

    is_linear = (
        (kind == "ars" or recipes.suits_a_linear_policy(task, paid))
        and table["policy"]["kind"] == "mlp"
        and not (policy or "policy.hidden" in asked)
    )
    if is_linear:
        table = tables.merged(table, {"policy.hidden": []})
    if kind == "ars" or (is_linear and not kind and _suits_ars(asked)):
        # Weights of zero would leave a hidden layer nothing to learn from.
        table["algorithm"] = recipes.ARS | ({} if is_linear else {"initial_sigma": 0.1})
    if policy in ("mlp", "rnn", "cnn"):
        normalise = table["policy"]["normalise"]
        table = tables.merged(table, {"policy": {"kind": policy, "normalise": normalise}})
    for key in _GIVES_WAY.keys() & asked.keys():
        table = tables.merged(table, _GIVES_WAY[key])
    return for_kind(table, task, kind)


def _suits_ars(asked: Mapping[str, Any]) -> bool:
    """A command that sets a key of the ES's alone means the ES."""
    keys = {key.removeprefix("algorithm.") for key in asked if key.startswith("algorithm.")}
    return keys <= ARSSettings.model_fields.keys()
