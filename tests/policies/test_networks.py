import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from torch.nn.utils import parameters_to_vector

from neuroevo.networks.activations import ACTIVATIONS
from neuroevo.policies import MLP, MoveRater
from neuroevo.policies.compiled_network import compile_network
from neuroevo.policies.network import Network
from neuroevo_envs.compiled import kernel
from neuroevo_envs.compiled.lanes import WIDTH, load, store
from tests.reference import mlp as reference


def normal(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def test_the_classic_network_has_254_genes():
    assert MLP(Box(0, 1, (9,)), Discrete(4), hidden=[10, 10]).genes == 254


@pytest.mark.parametrize("hidden", [[], [5], [4, 3, 6]])
@pytest.mark.parametrize("activation", reference.ACTIVATIONS)
def test_a_population_scores_as_each_genome_would_alone(hidden, activation):
    policy = MLP(Box(-9, 9, (2, 3)), Discrete(4), hidden=hidden, activation=activation)
    genomes, observations = normal(3, policy.genes), normal(3, 5, 2, 3)
    for genome, seen, scores in zip(
        genomes, observations, policy.bind(genomes)(observations), strict=True
    ):
        naive = reference.MLP(genome.tolist(), [6, *hidden, 4], activation)
        expected = torch.tensor([naive.scores(each.flatten().tolist()) for each in seen])
        module = policy.module(genome)
        torch.testing.assert_close(scores, expected)
        torch.testing.assert_close(module(seen), expected)
        assert torch.equal(parameters_to_vector(module.parameters()), genome)


def test_a_move_rater_applies_one_network_to_each_row():
    policy = MoveRater(Box(-9, 9, (4, 6)), Discrete(4), hidden=[5])
    genomes, observations = normal(2, policy.genes), normal(2, 3, 4, 6)
    naive = reference.MLP(genomes[1].tolist(), [6, 5, 1], "relu")
    expected = torch.tensor(
        [[naive.scores(row)[0] for row in rows] for rows in observations[1].tolist()]
    )
    torch.testing.assert_close(policy.bind(genomes)(observations)[1], expected)
    torch.testing.assert_close(policy.module(genomes[1])(observations[1]), expected)


def test_a_move_rater_needs_a_row_for_each_action():
    with pytest.raises(ValueError, match="observation = 'moves'"):
        MoveRater(Box(0, 1, (9,)), Discrete(4))


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_a_compiled_activation_matches_torchs(name):
    module, on_lanes, _ = ACTIVATIONS[name]

    def activate(values):
        for start in range(0, len(values), WIDTH):
            store(values, start, on_lanes(load(values, start)))

    inputs = torch.cat(
        [torch.linspace(-12, 12, 1594), torch.tensor([0, 1e-20, -100, 100, -1e9, 1e9])]
    )
    outputs = inputs.numpy().copy()
    kernel(activate)(outputs)
    np.testing.assert_allclose(outputs, module()(inputs.double()), rtol=2e-6, atol=5e-7)


@pytest.mark.parametrize(
    ("sizes", "is_board"),
    [([1, 1], False), ([2, 33, 16, 17], False), ([7, 20, 1], False), ([131, 64, 32, 2], True)],
)
def test_a_compiled_network_matches_torchs_for_any_widths(sizes, is_board):
    network = Network(sizes, "relu")
    genome, inputs = normal(1, network.genes), normal(1, 1, sizes[0])
    if is_board:
        genome, inputs = genome / 8, (inputs > -0.5).float()
    forward, outputs_at, slots, weights_size, scratch_size = compile_network(
        network, is_board=is_board
    )
    weights, scratch = np.zeros(weights_size, np.float32), np.zeros(scratch_size, np.float32)
    weights[slots] = genome[0]
    kernel(forward)(weights, inputs.flatten().numpy(), 0, scratch)
    expected = network.bind(genome)(inputs).flatten()
    np.testing.assert_allclose(scratch[outputs_at:][: sizes[-1]], expected, rtol=1e-5, atol=1e-5)


def test_compiled_and_torch_decoding_agree_and_take_the_first_of_a_tie():
    actions = MLP(Box(0, 1, (1,)), MultiDiscrete([3, 2])).actions
    scores = torch.tensor([0.0, 5, 5, -2, -1])
    index = kernel(actions.compile())(scores.numpy(), 0, None, None)
    assert (
        actions.decode(scores).tolist()
        == actions.from_rules(np.array([[index]]))[0].tolist()
        == [1, 1]
    )
