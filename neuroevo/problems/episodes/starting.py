"""The genomes that a run takes from the checkpoint that it starts from."""

from typing import Any

from torch import Tensor

from neuroevo import seeds
from neuroevo.policies import PolicySettings
from neuroevo.problems.episodes.settings import EpisodeSettings
from neuroevo.protocol.snapshot import Saved
from neuroevo.usercode.names import unmarked
from neuroevo_envs.core.errors import InputError


def genomes_in(saved: Saved[Any], settings: EpisodeSettings) -> Tensor:
    """Those to start from: a run's population, fittest first, or else the one agent."""
    source = saved.experiment
    if not isinstance(source, EpisodeSettings):
        raise InputError(
            f"{saved.path} holds no genome that this experiment can start from. Give --from an "
            "agent of the same game"
        )
    theirs, ours = source.built_policy, settings.built_policy
    is_alike = _meaning(source.policy) == _meaning(settings.policy) and theirs.genes == ours.genes
    if is_alike and (outputs := theirs.actions.outputs) != ours.actions.outputs:
        raise InputError(
            f"the module in {saved.path} acts with policy.outputs = {outputs!r}. Set that here too"
        )
    grow = None if is_alike else ours.growth_from(theirs)
    if not (is_alike or grow):
        raise InputError(
            f"{saved.path} has the policy ({source.policy}) with {theirs.genes} genes, but this "
            f"experiment has ({settings.policy}) with {ours.genes}. Give both the same policy, or "
            "leave --from out"
        )
    if saved.state is None:
        genomes = saved.require_agent()["genome"][None]
    else:
        genomes = source.algorithm_in(saved.state).champions()
    return grow(genomes, seeds.generator(settings.seed, "growth")) if grow else genomes


def acts_alike(theirs: EpisodeSettings, ours: EpisodeSettings) -> bool:
    """Whether a genome means the same in both."""
    outputs = {each.built_policy.actions.outputs for each in (theirs, ours)}
    return len(outputs) == 1 and _meaning(theirs.policy) == _meaning(ours.policy)


def _meaning(policy: PolicySettings) -> str:
    """What decides how a genome acts. Its statistics come with it, however they were found."""
    table = policy.model_dump(exclude={"own_start", "evolve_frozen", "outputs", "sample"})
    return unmarked(repr(table | {"normalise": bool(table.get("normalise"))}))
