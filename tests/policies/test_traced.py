"""Users' modules on the fused engine. The reference is always the module itself."""

import numpy as np
import pytest
import torch
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.spaces import Box, Dict, Discrete
from torch import nn
from torch.nn import functional

from examples.networks import Recurrent
from neuroevo.engines import Compute, Task, make_engine
from neuroevo.policies import MLP, Actions, ModulePolicy
from neuroevo.policies.inputs import Spread
from neuroevo.policies.module.traced import operators
from neuroevo_envs.compiled import kernel
from neuroevo_envs.compiled.lanes import WIDTH
from tests import quick
from tests.policies.test_module import MODULES, SPACES, Net, half_frozen, tied


def after_a_layer(function, **layers):
    return lambda: Net(lambda net, x: function(net, net.a(x)), a=nn.Linear(3, 3), **layers)


def between_layers(*middle):
    return lambda: nn.Sequential(nn.Linear(3, 4), *middle, nn.Linear(4, 3))


def dueling(net, seen):
    hidden = net.a(seen).relu()
    advantages = net.advantages(hidden)
    net.advantages(hidden.cumsum(1))  # nothing depends on this
    return net.value(hidden) + advantages - advantages.mean(1, keepdim=True)


def filled_in(net, x):
    out = x.new_ones(len(x), 3)
    out[:, 0], out[:, 1] = x[:, 2], 0.5
    x.add_(out)[:, :2].mul_(2)
    return x


def attending(net, x):
    tokens = net.embed(x[..., None])
    return (tokens @ tokens.mT / 2).softmax(-1).matmul(tokens).amax(-1)


def by_hand():
    weights = {"w": nn.Parameter(torch.ones(3, 3)), "b": nn.Parameter(torch.ones(1))}
    return Net(lambda net, x: (net.w @ (x @ net.w + net.b).T).T, **weights)


def standardising():
    net = Net(lambda net, x: net.a((x - net.mean) / (net.var + 1e-8).sqrt()), a=nn.Linear(3, 3))
    net.register_buffer("mean", torch.tensor([1.0, 2, 3]))
    net.register_buffer("var", torch.tensor([4.0, 0.5, 1]))
    return net


LAYERS = (
    *(nn.ReLU(inplace=True), nn.ReLU6(), nn.LeakyReLU(), nn.LeakyReLU(0.2), nn.PReLU(4)),
    *(nn.ELU(), nn.SELU(), nn.CELU(2), nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.Mish()),
    *(nn.Sigmoid(), nn.Tanh(), nn.Softsign(), nn.Softplus(2), nn.Hardswish(), nn.Hardsigmoid()),
    *(nn.Softmax(1), nn.LogSoftmax(1), nn.LayerNorm(4), nn.RMSNorm(4), nn.BatchNorm1d(4)),
    *(nn.Identity(), nn.Dropout(), nn.Flatten()),
)
UNTRACED = "dropout, in float64", "weight norm", "LSTMCell"
TRACED = {
    **{name: make for name, (make, _) in MODULES.items() if name not in UNTRACED},
    **{repr(layer): between_layers(layer) for layer in LAYERS},
    "dueling": lambda: Net(
        dueling, a=nn.Linear(3, 20), advantages=nn.Linear(20, 3), value=nn.Linear(20, 1)
    ),
    "residual": after_a_layer(lambda net, x: x + net.b(x.tanh()), b=nn.Linear(3, 3, bias=False)),
    "shuffled": after_a_layer(lambda _, x: torch.stack([x[:, [2, 0]].sum(1), *x.T[1:]], 1).flip(1)),
    "arithmetic": after_a_layer(lambda _, x: (1 - x**2).clamp(-2, 0.5) / -4 + x.sin() * x.cos()),
    "of unit length": after_a_layer(lambda _, x: -functional.normalize(x) * x.max(1).values),
    "filled in": after_a_layer(filled_in),
    "attention": lambda: Net(attending, embed=nn.Linear(1, 2)),
    "weights by hand": by_hand,
    "standardising": standardising,
}


@pytest.mark.parametrize("name", TRACED)
def test_a_module_of_usual_parts_has_a_compiled_form(name):
    """Tracing gives one only if it has just computed what the module does."""
    policy = ModulePolicy(TRACED[name](), *SPACES)
    assert policy.compile(), policy.why_not_compiled()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (after_a_layer(lambda _, x: x.cumsum(1)), "it uses cumsum"),
        (after_a_layer(lambda _, x: x.sqrt()), "root of a number that may be below 0"),
        (after_a_layer(lambda _, x: x / x.sum()), "divides by a number that may be 0"),
        (after_a_layer(lambda _, x: x.double().tanh()), "computes in torch.float64"),
        (after_a_layer(lambda _, x: x.long()), "computes in torch.int64"),
        (between_layers(*[nn.Softsign()] * 40), "the limit is 100"),
    ],
)
def test_any_other_has_none_and_says_why(make, cause):
    policy = ModulePolicy(make(), *SPACES)
    assert policy.compile() is None
    assert cause in policy.why_not_compiled()


def test_a_trace_that_differs_from_the_module_is_not_used(monkeypatch):
    monkeypatch.setitem(operators.OPERATORS, "tanh", operators.OPERATORS["sigmoid"])
    policy = ModulePolicy(tied(), *SPACES)
    assert policy.compile() is None
    assert "gives other scores" in policy.why_not_compiled()


def compiled_scores(policy, form, floats, genomes, episodes):
    """[steps, P, A] for genomes [P, genes] and packed observations [steps, P, values]."""
    rate = form.rate
    run = kernel(lambda weights, seen, scratch: rate(weights, seen, scratch))
    weights = np.zeros((form.weights_size, floats), np.float32)
    weights[form.slots] = genomes[:floats].T
    weights[form.shared_slots] = policy.shared_weights()[:, None]
    scratch, scores = np.zeros((form.scratch_size, floats), np.float32), []
    for seen in episodes:
        run(weights.ravel(), seen[:floats].T.flatten().numpy(), scratch.ravel())
        scores.append(scratch[form.scores_at :][: policy.actions.size].T.copy())
    return torch.tensor(np.array(scores))


def mixed_up():
    """It has each kind of step."""
    last = Net(lambda net, x: x * net.a(x.abs().sqrt().sum(1, keepdim=True)), a=nn.Linear(1, 3))
    return nn.Sequential(nn.Linear(3, 20), nn.GELU(), nn.Linear(20, 1), nn.Linear(1, 3), last)


ONE_HOT = Dict({"a": Discrete(3, start=2), "b": Box(-1, 1, (2,))})
COMPILED = {
    "mixed up": (mixed_up, SPACES[0]),
    "one-hot, with a memory": (lambda: Recurrent(ONE_HOT, SPACES[1]), ONE_HOT),
    "one-hot": (lambda: nn.Linear(5, 3), ONE_HOT),
    "with a memory": (lambda: nn.RNNCell(3, 3), SPACES[0]),
}


@pytest.mark.parametrize("name", quick.cases(COMPILED, ["one-hot, with a memory"]))
def test_the_compiled_code_scores_as_the_module_does_step_after_step(name):
    torch.manual_seed(0)
    make, space = COMPILED[name]
    policy = ModulePolicy(make(), space, SPACES[1])
    by_value = Spread(np.float32([0.3, -1, 2]), np.float32([0.5, 1, 2]))
    policy = policy.normalised(policy.inputs.statistics_of(by_value))
    genomes, episodes = torch.randn(WIDTH, policy.genes), torch.randn(3, WIDTH, 3)
    if space is ONE_HOT:
        episodes[..., 0] = torch.randint(2, 5, (3, WIDTH))
    step, memory, expected = policy.bind_with_memory(genomes), policy.blank_memory(), []
    for seen in episodes:
        scores, memory = step(seen[:, None], memory.expand(WIDTH, 1, -1))
        expected.append(scores[:, 0])
    alone = policy.compile()
    for form, floats in [(alone, 1)] + [(alone.abreast, WIDTH)] * (space is not ONE_HOT):
        found = compiled_scores(policy, form, floats, genomes, episodes)
        torch.testing.assert_close(found, torch.stack(expected)[:, :floats], atol=1e-4, rtol=1e-4)


def test_saved_buffers_and_frozen_layers_reach_the_compiled_code():
    ours, saved = (ModulePolicy(half_frozen(), *SPACES) for _ in range(2))
    assert not np.array_equal(ours.shared_weights(), saved.shared_weights())
    assert np.array_equal(ours.carrying(saved.carried()).shared_weights(), saved.shared_weights())


@pytest.mark.parametrize(
    ("space", "outputs"),
    [
        (Box(np.float32([-np.inf, 0, -1]), np.float32([0.5, np.inf, 1])), "actions"),
        (Box(0, 9, (3,), np.int64), "unit"),
    ],
)
def test_compiled_code_clips_a_modules_actions_as_torch_does(space, outputs):
    actions, scores = Actions(space, outputs), torch.tensor([[2, -3, 0.3], [-7, 5, -1.5]])
    pick, found = actions.compile_highest(), scores.numpy().copy()
    for row in found:
        pick(row, 0, np.empty(0))
    np.testing.assert_array_equal(found, actions.decode(scores))


class Untraceable(nn.Linear):
    def __init__(self):
        super().__init__(4, 2)

    def forward(self, seen):
        return super().forward(seen).cumsum(1)


def test_a_module_with_no_compiled_form_plays_the_twin_and_that_is_checked(monkeypatch):
    task, steps, step = Task("CartPole-v1"), [], CartPoleEnv.step
    monkeypatch.setattr(CartPoleEnv, "step", lambda *given: steps.append(1) or step(*given))
    policy = ModulePolicy(Untraceable(), task.observation_space, task.action_space)
    genomes = torch.randn(200, policy.genes, generator=torch.Generator().manual_seed(0))
    with pytest.warns(UserWarning, match="cannot compile Untraceable, since it uses cumsum"):
        engine = make_engine(task, policy, Compute(threads=1))
    with engine, make_engine(task, policy, Compute(engine="torch", threads=1)) as plain:
        steps.clear()
        played = engine.play(genomes, [1, 2])["steps"]
        assert 0 < len(steps) < played.sum() / 4
        assert torch.equal(plain.play(genomes[:9], [1, 2])["steps"], played[:9])


@pytest.mark.slow
def test_a_module_plays_the_very_games_of_the_mlp_that_it_copies():
    task, played = Task("CartPole-v1"), []
    spaces = task.observation_space, task.action_space
    own = ModulePolicy(nn.Linear(4, 2), *spaces)
    genomes = torch.randn(20, own.genes, generator=torch.Generator().manual_seed(0))
    for policy in (own, MLP(*spaces, hidden=[])):
        with make_engine(task, policy, Compute(engine="fused", threads=1)) as engine:
            played.append(engine.play(genomes, [1, 2]))
    torch.testing.assert_close(*played, rtol=0, atol=0)
