"""An MLP on Python lists."""

import math
from itertools import pairwise

ACTIVATIONS = {
    "relu": lambda x: max(x, 0.0),
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
}


class MLP:
    def __init__(self, genome, sizes, activation):
        genes = iter(genome)
        self.activation = ACTIVATIONS[activation]
        self.layers = []
        for inputs, outputs in pairwise(sizes):
            weights = [[next(genes) for _ in range(inputs)] for _ in range(outputs)]
            self.layers.append((weights, [next(genes) for _ in range(outputs)]))

    def scores(self, values):
        for depth, (weights, biases) in enumerate(self.layers):
            if depth:
                values = [self.activation(value) for value in values]
            values = [
                bias + sum(weight * value for weight, value in zip(row, values, strict=True))
                for row, bias in zip(weights, biases, strict=True)
            ]
        return values

    def act(self, observation):
        scores = self.scores(observation)
        return scores.index(max(scores))
