"""Genomes made without NEAT: written out, or drawn at random."""

import random

import torch


def genome(layout, nodes, links):
    """From (innovation, bias, activation) and (innovation, source, target, weight, on, late)."""
    genes, start = torch.zeros(layout.genes), 2 + 3 * (layout.outputs + layout.max_hidden)
    genes[:2] = torch.tensor([len(nodes) - layout.outputs, len(links)])
    genes[2 : 2 + 3 * len(nodes)] = torch.tensor(nodes).flatten()
    genes[start : start + 6 * len(links)] = torch.tensor(links).flatten()
    return genes


def random_genome(layout, seed, most_hidden=6):
    """Any valid graph: hidden nodes in no useful order, some cut off, and some links disabled."""
    dice, first = random.Random(seed), layout.inputs + layout.outputs
    outputs = list(range(layout.inputs, first))
    hidden = list(range(first, first + dice.randint(0, min(most_hidden, layout.max_hidden))))
    kinds = len(layout.activation)
    nodes = [(n, dice.gauss(0, 1), dice.randrange(kinds) * (n >= first)) for n in outputs + hidden]
    dice.shuffle(hidden)
    pairs = [(source, target, 0) for source in range(layout.inputs) for target in hidden + outputs]
    pairs += [(a, b, 0) for n, a in enumerate(hidden) for b in hidden[n + 1 :] + outputs]
    pairs += [(a, b, 1) for a in hidden + outputs for b in hidden + outputs if layout.recurrent]
    chosen = dice.sample(pairs, dice.randint(0, min(len(pairs), layout.room.connections)))
    links = [
        (number, source, target, dice.gauss(0, 0.7), dice.random() < 0.8, late)
        for number, (source, target, late) in enumerate(chosen, layout.first_innovation)
    ]
    return genome(layout, nodes, links)
