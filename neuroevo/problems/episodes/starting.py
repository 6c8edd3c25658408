"""The genomes that a run takes from the checkpoint that it starts from."""

from typing import Any

from torch import Tensor

from neuroevo import seeds
from neuroevo.problems.episodes.settings import EpisodeSettings
from neuroevo.protocol.snapshot import Saved
from neuroevo.usercode.names import unmarked
from neuroevo_envs.core.errors import InputError


def genomes_in(saved: Saved[Any], settings: EpisodeSettings) -> Tensor:
    """Those to start from: a run's population, fittest first, or else the one agent."""
    source = saved.experiment
    if not isinstance(source, EpisodeSettings):
        raise InputError(f"{saved.path} holds no genome that this experiment can start from")
    theirs, ours = source.built_policy, settings.built_policy
    is_alike = _meaning(source) == _meaning(settings) and theirs.genes == ours.genes
    grow = None if is_alike else ours.growth_from(theirs)
    if not (is_alike or grow):
        raise InputError(
            f"{saved.path} has the policy ({source.policy}) with {theirs.genes} genes, "
            f"but this experiment has ({settings.policy}) with {ours.genes}"
        )
    if saved.state is None:
        genomes = saved.require_agent()["genome"][None]
    else:
        genomes = source.algorithm_in(saved.state).champions()
    return grow(genomes, seeds.generator(settings.seed, "growth")) if grow else genomes


def _meaning(settings: EpisodeSettings) -> str:
    """What decides how a genome acts. Its statistics come with it, however they were found."""
    table = settings.policy.model_dump(exclude={"own_start", "evolve_frozen"})
    table["outputs"] = settings.built_policy.actions.outputs
    return unmarked(repr(table | {"normalise": bool(table.get("normalise"))}))
