"""One graph on Python lists, read from its genome as docs/how-to/neat.md lays that out."""

import math
from collections import namedtuple
from graphlib import TopologicalSorter

ACTIVATIONS = {
    "identity": lambda x: x,
    "relu": lambda x: max(x, 0.0),
    "sigmoid": lambda x: (1 + math.tanh(x / 2)) / 2,
    "tanh": math.tanh,
}

Node = namedtuple("Node", "innovation bias activation")
Link = namedtuple("Link", "innovation source target weight is_enabled is_recurrent")


class Graph:
    def __init__(self, layout, genome):
        hidden, links, *genes = genome.tolist()
        nodes, start = layout.outputs + int(hidden), 3 * (layout.outputs + layout.max_hidden)
        self.layout = layout
        self.nodes = {layout.inputs + n: Node(*genes[3 * n : 3 * n + 3]) for n in range(nodes)}
        self.links = [Link(*genes[start + 6 * n : start + 6 * n + 6]) for n in range(int(links))]
        self.padding = genes[3 * nodes : start] + genes[start + 6 * int(links) :]
        self.outputs = list(self.nodes)[: layout.outputs]
        self.before = dict.fromkeys(self.nodes, 0.0)

    def step(self, inputs):
        now = dict(enumerate(inputs))

        def value(index):
            if index not in now:
                total = self.nodes[index].bias
                for link in self.links:
                    if link.is_enabled and link.target == index:
                        carried = self.before.get if link.is_recurrent else value
                        total += link.weight * carried(link.source)
                now[index] = ACTIVATIONS[self.activation(index)](total)
            return now[index]

        self.before = {index: min(max(value(index), -1), 1) for index in self.nodes}
        return [now[index] for index in self.outputs]

    def activation(self, index):
        if index in self.outputs:
            return self.layout.output_activation
        return self.layout.activation[int(self.nodes[index].activation)]

    def number_of(self, index):
        return self.nodes[index].innovation if index in self.nodes else index

    def structure(self):
        """By innovation number: the numbers of the two nodes, and whether it is recurrent."""
        return {
            link.innovation: (*map(self.number_of, link[1:3]), link.is_recurrent)
            for link in self.links
        }

    def assert_valid(self):
        assert not any(self.padding)
        assert len(self.nodes) <= self.layout.outputs + self.layout.max_hidden
        for genes in (self.nodes.values(), self.links):
            numbers = [gene.innovation for gene in genes]
            assert numbers == sorted(set(numbers))
        assert len(set(self.structure().values())) == len(self.links)
        order = TopologicalSorter()
        for link in self.links:
            assert link.target in self.nodes
            assert math.isfinite(link.weight)
            if link.is_recurrent:
                assert self.layout.recurrent
                assert link.source in self.nodes
            else:
                assert link.source in {*range(self.layout.inputs), *self.nodes} - {*self.outputs}
                order.add(link.target, link.source)
        order.prepare()  # which refuses a cycle


def distance(first, second, excess_cost, disjoint_cost, weight_cost):
    ours, theirs = ({link.innovation: link.weight for link in g.links} for g in (first, second))
    common_end = min(max(ours, default=-1), max(theirs, default=-1))
    unmatched = ours.keys() ^ theirs.keys()
    excess = sum(number > common_end for number in unmatched)
    gaps = [abs(ours[number] - theirs[number]) for number in ours.keys() & theirs.keys()]
    mean_gap = sum(gaps) / len(gaps) if gaps else 0
    return excess_cost * excess + disjoint_cost * (len(unmatched) - excess) + weight_cost * mean_gap
