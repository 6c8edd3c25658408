"""Every form of a graph means what the naive evaluator says."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from hypothesis import given, settings
from hypothesis import strategies as st

from neuroevo import InputError
from neuroevo.engines import Compute, Task, make_engine
from neuroevo.playing.agent import Agent
from neuroevo.policies import GraphPolicy, GraphRater
from neuroevo_envs.core.observations import pack
from tests.networks.building import random_genome
from tests.policies.exported import ROUNDING
from tests.policies.test_contract import CASES
from tests.reference import graph as reference

seeds = st.lists(st.integers(), min_size=1, max_size=20)


def built(case):
    """As in the contract's tests, whose kernels then serve here too."""
    task, options = Task(**CASES[case]["env"]), dict(CASES[case]["policy"])
    del options["kind"]
    return task, GraphPolicy(task.observation_space, task.action_space, **options)


def naive_reward(env, policy, genome, seed):
    graph, total, is_over = reference.Graph(policy.layout, genome), 0, False
    seen, info = env.reset(seed=seed)
    while not is_over:
        inputs = policy.inputs(torch.tensor(pack(env.observation_space, [seen])))[0]
        scores, mask = torch.tensor(graph.step(inputs.tolist())), info.get("action_mask")
        action = policy.actions.for_env(scores, mask if mask is None else torch.tensor(mask) > 0)
        seen, reward, is_over, _, info = env.step(action)
        total += reward
    return total


@pytest.mark.parametrize("case", ["graph, recurrent, to a box", "graph, one-hot and masked"])
def test_both_engines_play_any_graphs_as_the_naive_evaluator_does(case):
    task, policy = built(case)
    env = task.make_env()
    fused, stepped = (
        make_engine(task, policy, Compute(engine=name, threads=1)) for name in ("fused", "torch")
    )

    @settings(max_examples=15)
    @given(seeds)
    def check(seeds):
        genomes = torch.stack([random_genome(policy.layout, seed) for seed in seeds])
        expected = [[naive_reward(env, policy, each, game) for game in (0, 1)] for each in genomes]
        for engine in (fused, stepped):
            np.testing.assert_allclose(engine.play(genomes, [0, 1])["reward"], expected, **ROUNDING)

    with fused, stepped:
        check()


@pytest.mark.parametrize("name", ["fused", "torch"])
def test_a_genomes_result_does_not_depend_on_the_others_in_its_batch(name):
    task, policy = built("graph, recurrent, to a box")
    genomes = torch.stack([random_genome(policy.layout, seed, seed % 33) for seed in range(99)])
    with make_engine(task, policy, Compute(engine=name, threads=1)) as engine:
        together = engine.play(genomes, [3])["reward"]
        alone = torch.cat([engine.play(genome[None], [3])["reward"] for genome in genomes])
    assert torch.equal(together, alone)


@settings(max_examples=30)
@given(st.integers())
def test_its_module_and_its_wiring_follow_the_naive_evaluator_step_after_step(seed):
    _, policy = built("graph, recurrent, to a box")
    genome, memory = random_genome(policy.layout, seed), policy.blank_memory()
    naive, module = reference.Graph(policy.layout, genome), policy.module(genome)
    wiring, kept = policy.wiring(genome), policy.graph(genome).pruned().nodes
    for seen in torch.randn(3, *policy.inputs.shape, generator=torch.Generator().manual_seed(0)):
        shown = wiring.values(seen, memory)[wiring.inputs :]
        scores, memory = module(seen, memory)
        assert scores.tolist() == pytest.approx(naive.step(seen.flatten().tolist()), abs=1e-4)
        remembered = [naive.before[index] for index in kept]
        assert shown.clamp(-1, 1).tolist() == pytest.approx(remembered, abs=1e-4)  # float32 sums
    indices = np.array([*range(wiring.inputs), *kept])
    edges = indices[wiring.sources], indices[wiring.targets], wiring.weights, wiring.is_delayed
    live = [link for link in naive.links if link.is_enabled and link.target in kept]
    assert list(zip(*edges, strict=True)) == [(*link[1:4], link.is_recurrent) for link in live]


def test_a_rater_runs_one_graph_on_each_row_and_shows_the_best():
    policy = GraphRater(Box(-9, 9, (4, 3)), Discrete(4))
    genome, rows = random_genome(policy.layout, 5), torch.linspace(-2, 2, 12).view(4, 3).sin()
    expected = [reference.Graph(policy.layout, genome).step(row)[0] for row in rows.tolist()]
    scores = policy.bind(genome[None])(rows[None, None]).flatten()
    assert scores.tolist() == pytest.approx(expected, abs=1e-5)  # float32 sums
    shown = policy.wiring(genome).values(rows, torch.zeros(0))
    assert shown[:3].tolist() == rows[np.argmax(expected)].tolist()
    with pytest.raises(InputError, match="cannot be recurrent"):
        GraphRater(Box(-9, 9, (4, 3)), Discrete(4), recurrent=True)


def test_its_weights_are_the_biases_and_the_enabled_connections():
    _, policy = built("graph, recurrent, to a box")
    genome = random_genome(policy.layout, 1)
    naive = reference.Graph(policy.layout, genome)
    weights = [link.weight for link in naive.links if link.is_enabled]
    biases = [node.bias for node in naive.nodes.values()]
    assert genome[policy.weights_in(genome)].tolist() == biases + weights


def test_a_damaged_genome_reaches_no_engine_and_makes_no_agent():
    task, policy = built("graph, recurrent, to a box")
    genome = random_genome(policy.layout, 1)
    genome[1] = 10**6
    with pytest.raises(InputError, match="damaged graph"):
        Agent(task, policy, genome)
    for name in ("fused", "torch"):
        engine = make_engine(task, policy, Compute(engine=name, threads=1))
        with engine, pytest.raises(InputError, match="damaged graph"):
            engine.play(genome[None], [0])
