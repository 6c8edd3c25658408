"""An algorithm and a policy of your own. docs/how-to/plugins.md walks through them.

python -m neuroevo.train --env CartPole-v1 --generations 30 \
    --set algorithm.kind=examples.plugins:CrossEntropy --set policy.kind=examples.plugins:Prototypes
"""

import torch

import neuroevo
from neuroevo.policies import Actions, Inputs, Policy


class CrossEntropy(neuroevo.Algorithm):
    """Samples from a normal distribution, and fits it to the best of the samples."""

    def __init__(self, genes, elite_share: float = 0.2, **options):
        super().__init__(genes, **options)
        self.elite_share = elite_share
        self.mean = torch.zeros(genes, device=self.device)
        self.spread = torch.ones(genes, device=self.device)

    def _propose(self, generator):
        shape = (self.settings.population, self.genes)
        return self.mean + self.spread * torch.randn(shape, generator=generator, device=self.device)

    def _learn(self, fitness):
        count = max(int(self.elite_share * len(fitness)), 2)
        elite = self.ask()[fitness.argsort(descending=True, stable=True)[:count]]
        self.mean, self.spread = elite.mean(0), elite.std(0) + 0.02

    def champions(self, count=None):
        return self.mean[None]

    def start_from(self, genomes):
        self.mean, self.spread = genomes[0], torch.full_like(self.spread, 0.1)

    def metrics(self):
        return {"spread": self.spread.mean()}

    def _tensors(self):
        return {"mean": self.mean, "spread": self.spread}

    def _set_tensors(self, tensors):
        self.mean, self.spread = tensors["mean"], tensors["spread"]


class Prototypes(Policy):
    """Each action has a few typical observations. It plays the action of the nearest."""

    def __init__(self, observation_space, action_space, each: int = 2):
        self.inputs, self.actions = Inputs(observation_space), Actions(action_space)
        self.shape = (self.actions.size, each, self.inputs.size)
        self.genes = self.actions.size * each * self.inputs.size

    def bind(self, genomes):
        prototypes = genomes.view(-1, 1, *self.shape)

        def score(observations):  # [genomes, episodes, ...] to [genomes, episodes, actions]
            offsets = self.inputs(observations)[:, :, None, None] - prototypes
            return -offsets.square().sum(-1).amin(-1)

        return score
