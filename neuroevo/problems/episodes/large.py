"""How a large network plays under low-rank noise: all genomes share the mean's matrix products."""

from neuroevo.algorithms.candidates import Candidates
from neuroevo.engines import Compute
from neuroevo.networks.perturbed import LARGE
from neuroevo.policies import Policy
from neuroevo.policies.perturbed import PerturbedPolicy
from neuroevo.problems.episodes.settings import EpisodeSettings


def compute_for(settings: EpisodeSettings, compute: Compute) -> Compute:
    """Only torch shares those products, so it is the faster engine for such a run."""
    is_shared = settings.algorithm.noise_rank and settings.built_policy.genes >= LARGE
    is_open = compute.engine == "auto"
    return compute.model_copy(update={"engine": "torch"}) if is_shared and is_open else compute


def in_short_form(policy: Policy, candidates: Candidates) -> tuple[Policy, Candidates]:
    """A policy and genomes that play as these do, with no copy of the weights for each genome."""
    samples = candidates.samples
    if not (samples and samples.noise.factoring.has_factors and policy.genes >= LARGE):
        return policy, candidates
    short = PerturbedPolicy(policy, samples.mean, samples.noise.factoring)
    return short, Candidates(candidates.count, short.genes, samples.steps)
