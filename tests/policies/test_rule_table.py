from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
import torch

from neuroevo.engines import Compute, Task, make_engine
from neuroevo.policies.rule_table import PRIORITY_PER_GENE, RuleTable
from neuroevo.worlds.arena.genome import entity_policy
from neuroevo_envs.core.errors import InputError


def table(priorities):
    """Rule i plays action i."""
    count = len(priorities)
    policy = RuleTable(gym.spaces.MultiBinary(count), gym.spaces.Discrete(count))
    genes = torch.tensor(priorities)[:, None] / PRIORITY_PER_GENE, torch.eye(count)
    return policy, torch.cat(genes, 1).flatten()


@pytest.mark.parametrize(
    ("bits", "fired"),
    [([1, 1, 1, 1], 2), ([1, 1, 0, 1], 1), ([1, 0, 0, 1], 0), ([0, 0, 0, 0], 0)],
)
def test_the_highest_priority_fires_and_rule_0_when_no_other_does(bits, fired):
    policy, genome = table([100, 1, 2, 0])
    assert policy.act(genome[None], torch.tensor([[bits]])).item() == fired
    assert policy.module(genome)(torch.tensor([bits])).argmax().item() == fired


def test_tied_rules_share_the_observations_evenly():
    policy, genome = table([0, 50, 50, 50, *[0] * 39])
    observations = torch.rand(1, 3000, 43, generator=torch.Generator().manual_seed(0)) < 0.2
    observations[..., :4] = True
    fired = Counter(policy.act(genome[None], observations)[0].tolist())
    assert fired == pytest.approx({1: 1000, 2: 1000, 3: 1000}, abs=90)


def test_a_population_acts_as_its_members_do_alone():
    policy, generator = entity_policy(), torch.Generator().manual_seed(0)
    genomes = torch.randn(3, policy.genes, generator=generator)
    observations = torch.rand(3, 50, 43, generator=generator) < 0.2
    alone = [
        policy.module(genome)(seen) for genome, seen in zip(genomes, observations, strict=True)
    ]
    assert torch.equal(policy.bind(genomes)(observations), torch.stack(alone))


@pytest.mark.parametrize("spread", [0.03, 1, 10])
def test_both_engines_play_alike_even_where_priorities_tie(spread):
    policy, task = entity_policy(), Task("neuroevo/Arena-v0")
    genomes = spread * torch.randn(6, policy.genes, generator=torch.Generator().manual_seed(1))
    results = []
    for name in ("fused", "torch"):
        with make_engine(task, policy, Compute(engine=name, threads=1)) as engine:
            results.append(engine.play(genomes, range(4))["score"].numpy())
    assert np.array_equal(*results)
    assert len(np.unique(results[0])) > 12


def test_it_needs_bits_to_observe():
    with pytest.raises(InputError, match="a rule table needs a row of bits"):
        RuleTable(gym.spaces.Box(0, 1, (3,)), gym.spaces.Discrete(2))
