"""A stack of dense layers whose weights are a genome."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Annotated

import numpy as np
import torch
from pydantic import BeforeValidator, Field
from torch import Tensor, nn

from neuroevo.networks.activations import ACTIVATIONS
from neuroevo.policies.policy import PolicySettings
from neuroevo.policies.wiring import Wiring
from neuroevo_envs.core.errors import choose

Sizes = Annotated[tuple[Annotated[int, Field(ge=1, le=65536)], ...], Field(max_length=64)]


class NetworkSettings(PolicySettings):
    """Dense layers.

    Attributes:
        hidden: The size of each hidden layer. `[]` gives a linear policy.
        activation: `relu`, `leaky_relu`, `elu`, `sigmoid`, `tanh`, `silu`, `gelu`, `softsign` or
            `identity`.
    """

    hidden: Sizes = (16,)
    activation: Annotated[
        str, BeforeValidator(lambda name: choose(name, ACTIVATIONS, "activation"))
    ] = "relu"


class Network:
    """Layers of the given `sizes`, inputs first. The last has no activation.

    A genome holds each layer's weights [outputs, inputs] and then its biases, which is the order
    of `torch.nn.utils.parameters_to_vector`.
    """

    def __init__(self, sizes: Sequence[int], activation: str) -> None:
        self.layers = list(pairwise(sizes))
        self.activation_name = choose(activation, ACTIVATIONS, "activation")
        self.activation = ACTIVATIONS[self.activation_name]
        self.genes = sum((inputs + 1) * outputs for inputs, outputs in self.layers)

    def bind(self, genomes: Tensor) -> Callable[[Tensor], Tensor]:
        """For genomes [P, genes], a function from inputs [P, E, in] to outputs [P, E, out]."""
        return self.chained(self.bound_layers(genomes))

    def bound_layers(self, genomes: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Each layer's weights [P, in, out] and biases [P, 1, out]."""
        return [
            (weights.mT.contiguous(), biases[:, None]) for weights, biases in self.split(genomes)
        ]

    def chained(self, layers: Sequence[tuple[Tensor, Tensor]]) -> Callable[[Tensor], Tensor]:
        """Some of `bound_layers` in turn, with the activation between them."""
        activate = self.activation.module().forward

        def forward(values: Tensor) -> Tensor:
            for depth, (weights, biases) in enumerate(layers):
                values = torch.baddbmm(biases, activate(values) if depth else values, weights)
            return values

        return forward

    def modules(self, genome: Tensor) -> list[nn.Module]:
        """One genome's layers as ordinary modules."""
        modules: list[nn.Module] = []
        for weights, biases in self.split(genome):
            outputs, inputs = weights.shape
            linear = nn.Linear(inputs, outputs, device="meta")  # draws no random numbers
            linear.weight, linear.bias = nn.Parameter(weights.clone()), nn.Parameter(biases.clone())
            modules += [linear, self.activation.module()]
        return modules[:-1]

    def wiring(self, genome: Tensor, encode: Callable[[Tensor], Tensor], memory: int = 0) -> Wiring:
        """`encode` gives an observation's inputs, or rows of them to rate one at a time.

        The first `memory` inputs are no nodes, but the first hidden layer's last values.
        """
        layers, activate = self.split(genome), self.activation.module()
        *hidden, outputs = (size for _, size in self.layers)
        inputs = self.layers[0][0] - memory
        first, last, *middle = np.split(
            np.arange(inputs + outputs + sum(hidden)), np.cumsum([inputs, outputs, *hidden])[:-1]
        )
        columns = [np.concat([middle[0], first]) if memory else first, *middle, last]
        pairs = [np.meshgrid(before, after) for before, after in pairwise(columns)]
        sources, targets = (np.concat(ends, axis=None) for ends in zip(*pairs, strict=True))
        weights = np.concat([weights.numpy() for weights, _ in layers], axis=None)
        is_delayed = (np.arange(len(sources)) < pairs[0][0].size) & (sources >= inputs)

        def values(observation: Tensor, remembered: Tensor) -> Tensor:
            seen = torch.atleast_2d(encode(observation))
            found = [torch.cat([remembered.expand(len(seen), -1), seen], 1)]
            for depth, layer in enumerate(layers, 1):
                sums = nn.functional.linear(found[-1], *layer)
                found.append(sums if depth == len(layers) else activate(sums))
            return torch.cat([seen, found[-1], *found[1:-1]], 1)[found[-1][:, 0].argmax()]

        return Wiring(inputs, outputs, sum(hidden), sources, targets, weights, is_delayed, values)

    def split(self, genomes: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Each layer's weights [..., out, in] and biases [..., out]."""
        sizes = [size for inputs, outputs in self.layers for size in (inputs * outputs, outputs)]
        parts = genomes.split(sizes, -1)
        return [
            (weights.unflatten(-1, (outputs, inputs)), biases)
            for (inputs, outputs), weights, biases in zip(
                self.layers, parts[::2], parts[1::2], strict=True
            )
        ]
