"""The experiment behind `train --env`. It follows from the env's spaces, and never its name."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from neuroevo.engines import Task
from neuroevo.policies.inputs import leaves
from neuroevo.runs import tables


def experiment_for(env_id: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    """A table of settings. `changes` matter because an env's settings may change its spaces."""
    env = tables.merged({"env": {"id": env_id}}, changes)["env"]
    task = Task.from_table(env)
    boxes = [leaf for leaf in leaves(task.observation_space) if isinstance(leaf, Box)]
    is_well_scaled = all(np.abs([box.low, box.high], dtype=float).max() <= 1 for box in boxes)
    # One-hot inputs into a single layer are a table, which can already express any policy.
    is_tabular = task.observation_space.shape == () and not boxes
    return {
        "description": f"Default settings for {task.id}.",
        "generations": 1000,
        "max_env_steps": 200_000_000 if task.game else 2_000_000,
        "env": env,
        "policy": {
            "kind": "mlp",
            "hidden": [] if is_tabular else [16],
            "activation": "tanh",
            "normalise": not is_well_scaled,
        },
        "algorithm": {
            "kind": "es",
            "population": 64,
            "sigma": 0.3,
            "learning_rate": 0.1,
            "weight_decay": 0.01,
        },
        "fitness": {"episodes": 4 if is_tabular else 1},
        "validation": {"every": 10, "episodes": 200 if is_tabular else 32, "fresh_episodes": 100},
    }
