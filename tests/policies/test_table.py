import itertools

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete, Tuple

from neuroevo.engines import Compute, Task, make_engine
from neuroevo.policies.mlp import MLP
from neuroevo.policies.table import Table
from neuroevo_envs.core.errors import InputError
from tests.reference.stream import Stream
from tests.reference.walker import MOVES, NEIGHBOURS, Walker

WALKER = "neuroevo/GridWalker-v0"

# Each space, with the values that each item of a flat observation takes.
OBSERVATIONS = {
    "offset": (Discrete(19, start=2), [range(2, 21)]),
    "multi": (MultiDiscrete([3, 4], start=[-1, 5]), [range(-1, 2), range(5, 9)]),
    "square": (MultiDiscrete([[2, 3], [1, 2]]), [range(2), range(3), range(1), range(2)]),
    "bits": (MultiBinary([2, 2]), [range(2)] * 4),
    "nested": (
        Tuple([Discrete(3, start=1), Tuple([MultiBinary(2), MultiDiscrete([4])])]),
        [range(1, 4), range(2), range(2), range(4)],
    ),
}
ACTIONS = {
    "offset": (Discrete(3, start=2), [2, 3, 4]),
    "multi": (MultiDiscrete([2, 3], start=[0, -1]), [[a, b] for a in (0, 1) for b in (-1, 0, 1)]),
}


def genomes_for(policy, count):
    generator = torch.Generator().manual_seed(0)
    return torch.randint(policy.choices, (count, policy.genes), generator=generator).float()


def careful_tables(count):
    """Random tables that take a free move where there is one, so that their games are long."""
    generator = np.random.default_rng(0)
    free = [[not view >> NEIGHBOURS.index(move) & 1 for move in MOVES] for view in range(256)]
    return torch.tensor((generator.random((count, 256, 4)) + free).argmax(-1)).float()


def play(engine, task, policy, genomes, seeds):
    with make_engine(task, policy, Compute(engine=engine, threads=1)) as opened:
        return {name: values.tolist() for name, values in opened.play(genomes, seeds).items()}


@pytest.mark.parametrize("actions", ACTIONS)
@pytest.mark.parametrize("observations", OBSERVATIONS)
def test_each_observation_plays_its_own_gene_in_every_form(observations, actions):
    (space, values), (action_space, meanings) = OBSERVATIONS[observations], ACTIONS[actions]
    rows = [row[::-1] for row in itertools.product(*values[::-1])]  # the first varies fastest
    seen = torch.tensor(rows).view(len(rows), *((-1,) if space.shape is None else space.shape))
    table = Table(space, action_space)
    assert (table.genes, table.choices) == (len(rows), len(meanings))

    genomes = genomes_for(table, 3)
    expected = [[meanings[int(gene)] for gene in genome] for genome in genomes]
    assert table.act(genomes, seen.expand(3, *seen.shape)).tolist() == expected
    assert table.actions.decode(table.module(genomes[1])(seen.float())).tolist() == expected[1]
    decide = table.compile().decide
    decided = [decide(genomes[1].numpy(), np.float32(row), None) for row in rows]
    assert decided == (genomes[1] + table.actions.lowest).tolist()


def test_the_module_exports_for_any_batch_size():
    table = Table(OBSERVATIONS["multi"][0], ACTIONS["multi"][0])
    module, seen = table.module(genomes_for(table, 1)[0]), torch.tensor([[-1, 5], [1, 8], [0, 6]])
    program = torch.export.export(module, (seen[:2],), dynamic_shapes=[{0: torch.export.Dim("n")}])
    assert torch.equal(program.module()(seen), module(seen))


@pytest.mark.parametrize("engine", ["fused", "torch"])
@pytest.mark.parametrize(
    ("observation", "settings"),
    [
        ("index", {}),
        ("index", {"rows": 5, "cols": 13, "cylinder": True}),
        ("bits", {"rows": 12, "cols": 6, "obstacle_prob": 0.15}),
    ],
)
def test_both_engines_score_a_table_as_the_reference_does(engine, observation, settings):
    task, genomes = Task(WALKER, observation=observation, **settings), careful_tables(6)
    played = play(
        engine, task, Table(task.observation_space, task.action_space), genomes, range(30)
    )
    expected = [
        [Walker(Stream(seed).uniform, **settings).play(table) for seed in range(30)]
        for table in genomes.int().tolist()
    ]
    assert played["score"] == played["steps"] == played["reward"] == expected
    assert np.mean(expected) > 8
    assert not np.any(played["avoidable"])


def test_both_engines_count_a_gene_that_is_no_action_as_the_first():
    task, clean = Task(WALKER), careful_tables(6)
    table = Table(task.observation_space, task.action_space)
    junk = torch.tensor([-1, 4, 1e30, torch.nan, -torch.inf, -0.5])[:, None]
    expected = play("fused", task, table, clean, range(20))
    for engine in ("fused", "torch"):
        assert play(engine, task, table, clean.where(clean > 0, junk), range(20)) == expected


def test_both_engines_agree_on_an_mlp_over_the_bits():
    task = Task(WALKER, observation="bits")
    mlp = MLP(task.observation_space, task.action_space)
    genomes = torch.randn(200, mlp.genes, generator=torch.Generator().manual_seed(0))
    fused, batched = (play(name, task, mlp, genomes, range(10)) for name in ("fused", "torch"))
    assert fused == batched
    assert np.max(fused["score"]) > 10


def test_values_that_float32_would_round_are_left_to_the_torch_form():
    table = Table(Discrete(2, start=2**24), Discrete(2))
    assert table.compile() is None
    seen = torch.tensor([[2**24, 2**24 + 1]])
    assert table.act(torch.tensor([[0.0, 1.0]]), seen).tolist() == [[0, 1]]


def test_the_largest_table_is_allowed():
    assert Table(MultiBinary(24), Discrete(2)).genes == 2**24


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (Box(0, 1, (3,)), Discrete(2), "discrete observation .* not a Box"),
        (Tuple([Discrete(2), Box(0, 1)]), Discrete(2), "not a Box"),
        (Discrete(2**24 + 1), Discrete(2), "16,777,217 states is past the limit of 16,777,216"),
        (MultiDiscrete([2**32] * 2), Discrete(2), "18,446,744,073,709,551,616 states"),
        (MultiBinary(20_000), Discrete(2), r"about 2\^20,000 states"),
        (Discrete(2), Box(0, 1), "discrete actions"),
        (Discrete(2), MultiDiscrete([2] * 25), "at most 16,777,216 actions"),
    ],
)
def test_spaces_that_no_table_can_serve_are_refused(observations, actions, message):
    with pytest.raises(InputError, match=message):
        Table(observations, actions)
