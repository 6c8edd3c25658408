import copy

import pytest
import torch
from torch import nn
from torch.func import vmap
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from neuroevo.networks.factors import Factoring
from neuroevo.networks.low_rank import Arithmetic
from neuroevo.networks.perturbed import Perturbed, Skeleton, hollow


class Custom(nn.Module):
    """A [6, 8] matrix and a bias, used as `forward` says."""

    def __init__(self, forward):
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.randn(6, 8)), nn.Parameter(torch.randn(8))
        self.use = forward

    def forward(self, x):
        return self.use(x, self.weight, self.bias)


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.head = nn.Embedding(9, 6, padding_idx=0), nn.Linear(6, 9, bias=False)
        self.head.weight = self.words.weight

    def forward(self, x):
        return self.head(self.words(x.argmax(1)).tanh())


class Attending(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(6, 2)

    def forward(self, x):
        return self.attention(x, x, x)[0] + self.attention(x, x.flip(0), x + 1)[0]


THIN = {
    "linear": lambda: nn.Sequential(nn.Linear(6, 7), nn.LayerNorm(7), nn.Linear(7, 5, bias=False)),
    "GPT-2's Conv1D": lambda: Custom(lambda x, w, b: torch.addmm(b, x.view(-1, w.size(0)), w)),
    "tied embeddings": Tied,
    "attention": Attending,
    "matmul": lambda: Custom(lambda x, w, b: (x @ w) @ w.T + (w.t() @ x.T).T[:, :6] + w @ b),
    "rows": lambda: Custom(lambda x, w, b: w[x.argmax(1)] + x[:, :4] @ w[2:].to(x.dtype)),
}
FORMED = {
    "a norm": lambda: Custom(lambda x, w, b: x @ (w / w.norm(dim=0))),
    "einsum": lambda: Custom(lambda x, w, b: torch.einsum("ni,io->no", x, w)),
    "a change in place": lambda: Custom(lambda x, w, b: x @ (w.clamp_min_(0), w)[1]),
    "scaled addmm": lambda: Custom(lambda x, w, b: torch.addmm(b, x, w, alpha=2)),
    "another type": lambda: Custom(lambda x, w, b: (x.double() @ w.double()).float()),
}


@pytest.mark.parametrize("name", THIN | FORMED)
@torch.no_grad()
def test_a_module_gives_what_it_would_with_the_whole_weights(name):
    torch.manual_seed(0)
    module, x = (THIN | FORMED)[name]().eval(), torch.randn(4, 6)
    means = {key: each.detach() for key, each in module.named_parameters()}
    factoring = Factoring([each.shape for each in means.values()], 2)
    steps = 0.3 * torch.randn(3, factoring.width)
    expected, whole = [], copy.deepcopy(module)
    for genome in parameters_to_vector(means.values()) + factoring.expanded(steps):
        vector_to_parameters(genome, whole.parameters())
        expected.append(whole(x))

    perturbed, arithmetic = Perturbed(means, factoring), Arithmetic()
    skeleton = Skeleton(hollow(module, means))
    outputs = vmap(lambda own: skeleton(perturbed.weights(own, arithmetic), x))(
        perturbed.own(steps)
    )
    torch.testing.assert_close(outputs, torch.stack(expected), rtol=1e-4, atol=1e-4)
    assert factoring.width < factoring.genes
    assert bool(arithmetic.formed) == (name in FORMED)
