"""Modules as people write them."""

import copy

import pytest
import torch
from gymnasium.spaces import Box, Discrete
from torch import nn

import neuroevo
from neuroevo import InputError
from neuroevo.policies import ModulePolicy
from neuroevo.policies.module.recurrent import make_plain
from tests import habits
from tests.policies.exported import ROUNDING, assert_onnx_acts_as
from tests.runs.outcomes import contents

SPACES = Box(-1, 1, (3,)), Discrete(3)


class Net(nn.Module):
    """Any layers, and any function of them."""

    def __init__(self, forward, **layers):
        super().__init__()
        self.function = forward
        for name, layer in layers.items():
            setattr(self, name, layer)

    def forward(self, seen):
        return self.function(self, seen)


class WithGRU(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.head = nn.GRU(3, 5, batch_first=True), nn.Linear(5, 3)

    def forward(self, seen, hidden=None):
        outputs, hidden = self.gru(seen[:, None], hidden)
        return self.head(outputs[:, -1]), hidden


class WithLSTMCell(nn.Module):
    """Its first state is learned, and it is written in float64."""

    def __init__(self):
        super().__init__()
        self.cell, self.first = nn.LSTMCell(3, 3).double(), nn.Parameter(torch.ones(1, 3).double())

    def forward(self, seen, state):
        state = self.cell(seen, state or (self.first.expand(len(seen), -1),) * 2)
        return state[0], state


def twice():
    layer = nn.Linear(3, 3)
    return nn.Sequential(layer, nn.Tanh(), layer)


def tied():
    net = nn.Sequential(nn.Linear(3, 3), nn.Tanh(), nn.Linear(3, 3))
    net[2].weight = net[0].weight
    return net


def half_frozen():
    return nn.Sequential(nn.Linear(3, 4).requires_grad_(False), nn.BatchNorm1d(4), nn.Linear(4, 3))


MODULES = {
    "a layer used twice": (twice, 12),
    "tied weights": (tied, 15),
    "frozen, with BatchNorm": (half_frozen, 23),
    "all frozen": (lambda: nn.Linear(3, 3).requires_grad_(False), 12),
    "dropout, in float64": (lambda: nn.Sequential(nn.Dropout(), nn.Linear(3, 3)).double(), 12),
    "weight norm": (lambda: nn.utils.parametrizations.weight_norm(nn.Linear(3, 3)), 15),
    "lazy": (lambda: nn.LazyLinear(3), 12),
    "squeezed": (lambda: Net(lambda net, x: net.a(x).squeeze(), a=nn.Linear(3, 3)), 12),
    "in place": (lambda: Net(lambda net, x: net.a(x.mul_(2)), a=nn.Linear(3, 3)), 12),
    "GRU": (WithGRU, 168),
    "LSTMCell": (WithLSTMCell, 99),
    "a bare LSTM": (lambda: nn.LSTM(3, 3), 96),
}


def scores_alone(module, genome, episode):
    """Plain torch, with none of our code: the genes go in, and each step is a batch of one."""
    module, state, scores = copy.deepcopy(module).eval(), None, []
    is_recurrent = isinstance(module, WithGRU | WithLSTMCell | nn.LSTM)
    if isinstance(module, nn.LazyLinear):
        module(episode)
    free = [each for each in module.parameters() if each.requires_grad] or list(module.parameters())
    nn.utils.vector_to_parameters(genome.to(free[0].dtype), free)
    for seen in episode.to(free[0].dtype).clone().split(1):
        rated, state = module(seen, state) if is_recurrent else (module(seen), None)
        scores.append(rated.flatten().float())
    return torch.stack(scores)


@pytest.mark.filterwarnings("error::UserWarning:neuroevo", "ignore:There is a performance drop")
@pytest.mark.parametrize("name", MODULES)
def test_a_genome_acts_in_a_population_as_in_the_users_own_module(name):
    make, genes = MODULES[name]
    torch.manual_seed(0)
    module = make()
    policy = ModulePolicy(module, *SPACES)
    assert policy.genes == genes
    genomes, episodes = torch.randn(2, genes), torch.randn(3, 2, 4, 3)
    step, memory = policy.bind_with_memory(genomes), torch.zeros(2, 4, policy.memory_size)
    together = []
    for seen in episodes:
        scores, memory = step(seen.clone(), memory)
        together.append(scores[1, 2])
    alone = scores_alone(module, genomes[1], episodes[:, 1, 2])
    torch.testing.assert_close(torch.stack(together), alone, **ROUNDING)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.RNNCell(3, 4, nonlinearity="relu"),
        lambda: nn.GRUCell(3, 4, bias=False),
        lambda: nn.LSTMCell(3, 4),
        lambda: nn.RNN(3, 4, 2),
        lambda: nn.GRU(3, 4, 2, batch_first=True, bidirectional=True),
        lambda: nn.LSTM(3, 4, 2, proj_size=2, bidirectional=True),
    ],
)
@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_a_plain_recurrent_layer_computes_what_torchs_does(make):
    torch.manual_seed(0)
    theirs = make()
    make_plain(ours := copy.deepcopy(theirs))
    is_cell = isinstance(theirs, nn.RNNCellBase)
    for inputs in (torch.randn(5, 3), torch.randn(3) if is_cell else torch.randn(5, 2, 3)):
        torch.testing.assert_close(ours(inputs), first := theirs(inputs))
        state = first if is_cell else first[1]
        torch.testing.assert_close(ours(inputs, state), theirs(inputs, state))


@pytest.mark.parametrize(
    "mix", [lambda x: x - x.mean(0), lambda x: x.flip(0), lambda x: x / x.norm()]
)
def test_a_module_that_mixes_rows_gets_each_alone(mix):
    policy = ModulePolicy(Net(lambda net, x: net.a(mix(x)), a=nn.Linear(3, 3)), *SPACES)
    genomes, seen = torch.randn(2, 12), torch.randn(2, 4, 3)
    alone = torch.cat([policy.module(genomes[1]).network(row) for row in seen[1].split(1)])
    torch.testing.assert_close(policy.bind(genomes)(seen)[1], alone)
    torch.testing.assert_close(policy.module(genomes[1])(seen[1]), alone)


def counting(net, seen):
    net.calls = getattr(net, "calls", 0) + 1
    return net.a(seen) * net.calls


@pytest.mark.parametrize(
    ("forward", "cause"),
    [
        (counting, "keep no state"),
        (lambda net, x: net.a(x) + torch.randn(3), "draw no random numbers"),
        (
            lambda net, x: net.a(x) if x.sum() > 0 else -net.a(x),
            r"torch.vmap.*control flow[\s\S]*test_module.py",
        ),
        (lambda net, x: (net.a(x), x.sum()), "one tensor of action scores, not a tuple"),
        (lambda net, x: net.a(x)[:, :2], r"shape \[1, 3\], as Discrete\(3\) needs, not \[1, 2\]"),
        (lambda net, x: net.b(x), r"AttributeError[\s\S]*test_module.py"),
    ],
)
def test_a_module_that_cannot_act_alike_is_refused_with_the_cause(forward, cause):
    with pytest.raises(InputError, match=cause):
        ModulePolicy(Net(forward, a=nn.Linear(3, 3)), *SPACES)


def test_nan_scores_in_every_episode_stop_the_run(train_on):
    net = Net(lambda net, x: net.a((x - 0.5).sqrt()), a=nn.Linear(2, 2))
    with pytest.raises(InputError, match="NaN as a score in every episode"):
        train_on(habits.Larger, {"policy": {"kind": "module", "module": net}})


@pytest.mark.parametrize("kind", ["es", "ga"])
def test_an_instance_is_the_starting_point_and_stays_as_it_was(kind, train_on):
    net = nn.Sequential(nn.Linear(2, 2).requires_grad_(False), nn.Linear(2, 2))
    for layer in net:
        layer.weight.data, layer.bias.data = 99 * torch.eye(2), torch.zeros(2)
    before, policy = copy.deepcopy(net.state_dict()), {"policy": {"kind": "module", "module": net}}
    run = train_on(habits.Larger, policy | {"algorithm.kind": kind, "algorithm.population": 8})
    assert run.metrics["fitness_mean"] > 5.5
    torch.testing.assert_close(net.state_dict(), before)
    assert (net.training, net[1].weight.requires_grad) == (True, True)

    # The frozen layer comes from the checkpoint, whatever the module that is given again holds.
    other = nn.Sequential(nn.Linear(2, 2).requires_grad_(False), nn.Linear(2, 2))
    loaded = neuroevo.load(run.path, set={"policy.module": other}, trust=True)
    assert loaded.evaluate(9).scores == run.best.evaluate(9).scores


def test_a_modules_own_start_follows_the_runs_seed(train_on):
    policy = {"policy": {"kind": "module", "module": tied}}
    first, again, other = (
        train_on(habits.Cue, policy, name, 1, seed=seed)
        for name, seed in zip("abc", (1, 1, 2), strict=True)
    )
    assert contents(first.path) == contents(again.path)
    starts = [run.best.policy.first_genome(run.experiment.seed) for run in (first, other)]
    assert not torch.equal(*starts)


@pytest.mark.slow
def test_a_gru_recalls_a_cue_that_no_policy_without_memory_can(train_on, tmp_path):
    changes = {
        "algorithm": {"population": 64, "sigma": 1},
        "fitness.episodes": 4,
        "validation.episodes": 20,
    }
    changes |= {"policy": {"kind": "module", "module": WithGRU}, "validation.every": 5}
    agent = train_on(habits.Cue, changes, generations=100, target=1).best
    # The last observation is always the same, so without memory the best is a half.
    assert agent.evaluate(100).mean == 1
    assert habits.played_by_hand(agent) == [1] * 6
    assert_onnx_acts_as(agent, tmp_path / "agent.onnx")
