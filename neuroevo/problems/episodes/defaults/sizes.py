"""The defaults of `--env`, changed to suit a large network."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from neuroevo.algorithms.mirrored import MirroredSettings
from neuroevo.networks.perturbed import LARGE
from neuroevo.policies.perturbed import weight_shapes
from neuroevo.problems.episodes.experiment import EpisodeExperiment
from neuroevo.protocol import tables
from neuroevo_envs.core.errors import InputError

_IN_UNITS = {
    "initial_sigma": 1,
    "sigma": 0.5,
    "sigma_min": 0.1,
    "learning_rate": 0.1,
    "learning_rate_min": 0,
}
"""The unit is 1 / sqrt(inputs) of the largest layer, which is the usual size of its weights."""
_CHAMPION_EVERY = 1000


def suited_to_size(experiment: EpisodeExperiment, changes: Mapping[str, Any]) -> EpisodeExperiment:
    """`experiment` is the defaults with `changes`, which still hold."""
    policy, algorithm = experiment.built_policy, experiment.algorithm
    if policy.genes < LARGE:
        return experiment
    asked = {key.lower() for key in tables.flattened(changes)}
    usual: dict[str, Any] = {"champion_every": _CHAMPION_EVERY}
    if isinstance(algorithm, MirroredSettings):
        with suppress(InputError):  # it is no network
            largest = max(weight_shapes(policy), key=lambda shape: shape.numel())
            unit = largest[1:].numel() ** -0.5
            usual |= {f"algorithm.{k}": float(f"{v * unit:.2g}") for k, v in _IN_UNITS.items()}
            usual["algorithm.rank"] = int(not getattr(algorithm, "sigma_learning_rate", 0))
    if "algorithm.sigma" in asked:  # the floor might lie above it
        usual.pop("algorithm.sigma_min", None)
    changed = experiment.with_changes({k: v for k, v in usual.items() if k not in asked})
    assert isinstance(changed, EpisodeExperiment)
    return changed
