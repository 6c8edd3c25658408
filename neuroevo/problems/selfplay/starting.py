"""Where a self-play run starts: its input statistics, and any genomes from a checkpoint."""

from typing import Any

import torch
from torch import Tensor

from neuroevo.engines.seated.seating import Lineup
from neuroevo.playing.seated.mixture import Mixture
from neuroevo.problems.selfplay.settings import SelfPlaySettings
from neuroevo.protocol.snapshot import Saved
from neuroevo_envs.core.errors import InputError


def first_lineup(settings: SelfPlaySettings) -> Lineup:
    """With `policy.normalise`, each role's inputs are standardised by what random play saw."""
    lineup = settings.lineup
    if not getattr(settings.policy, "normalise", False):
        return lineup
    policies = [
        policy.normalised(policy.inputs.statistics_from(seen)) if seen and policy.inputs else policy
        for policy, seen in zip(lineup.policies, settings.probed.moments, strict=True)
    ]
    return Lineup(lineup.seating, policies)


def own_start(lineup: Lineup, seed: int) -> Tensor | None:
    """Where the policies would have a run start, if they mind."""
    parts = [part for each in lineup.policies if (part := each.first_genome(seed)) is not None]
    return torch.cat(parts)[None] if parts else None


def genomes_in(saved: Saved[Any], settings: SelfPlaySettings) -> Tensor:
    """Those to search from: a run's population, fittest first, or else its leading champion."""
    source = saved.experiment
    if not isinstance(source, SelfPlaySettings):
        raise InputError(f"{saved.path} is not from self-play, so self-play cannot start from it")
    theirs, ours = source.lineup, settings.lineup
    if source.policy_meaning != settings.policy_meaning or theirs.spans != ours.spans:
        raise InputError(
            f"{saved.path} has the policy ({source.policy}) with {theirs.genes} genes, but this "
            f"experiment has ({settings.policy}) with {ours.genes}. Give both the same policy, or "
            "leave --from out"
        )
    if saved.state is None:
        genome: Tensor = saved.require_agent()["genome"]
        return genome[None]
    return source.algorithm_in(saved.state).champions()


def champions_in(saved: Saved[Any]) -> Tensor:
    """Those that a new league begins with: a run's own league, or else its agent's mixture."""
    if saved.state and "league.genomes" in saved.state:
        genomes: Tensor = saved.state["league.genomes"]
        return genomes
    return Mixture.of(saved.require_agent()).genomes
