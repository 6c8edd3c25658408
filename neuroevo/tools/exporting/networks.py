"""One genome's way from inputs to scores, as plain data that a template can write out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.networks.layout import MEMORY_LIMIT
from neuroevo.policies import (
    CNN,
    MLP,
    RNN,
    GraphPolicy,
    GraphRater,
    ModulePolicy,
    MoveRater,
    Policy,
    StateMachine,
)
from neuroevo.policies.rule_table import HASH_PRIME, RuleModule, RuleTable
from neuroevo.policies.table import Table
from neuroevo.text.words import amount
from neuroevo_envs.core.errors import InputError

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]


class Layer(NamedTuple):
    weights: Floats
    """[outputs, inputs]"""
    biases: Floats
    activation: str


@dataclass(frozen=True)
class Layers:
    """With a memory, the first layer takes that before the inputs, and gives the next one."""

    layers: list[Layer]
    memory_size: int

    kind = "layers"

    @property
    def activations(self) -> set[str]:
        return {layer.activation for layer in self.layers}

    def __str__(self) -> str:
        sizes = [self.layers[0].weights.shape[1] - self.memory_size]
        sizes += [len(layer.biases) for layer in self.layers]
        shape = "-".join(map(str, sizes))
        return f"a {'recurrent ' * bool(self.memory_size)}neural network of shape {shape}"


class Term(NamedTuple):
    weight: float
    source: str
    """Such as `inputs[3]`, `nodes[5]` or `memory[0]`."""
    label: str


class Node(NamedTuple):
    place: int
    bias: float
    activation: str
    terms: list[Term]


@dataclass(frozen=True)
class Nodes:
    """A graph's nodes, each after those that feed it. The first places are the outputs."""

    nodes: list[Node]
    outputs: int
    remembered: list[int]
    """The nodes whose values are kept for the next step, each within ± `limit`."""

    kind, limit = "nodes", MEMORY_LIMIT

    @property
    def memory_size(self) -> int:
        return len(self.remembered)

    @property
    def activations(self) -> set[str]:
        return {node.activation for node in self.nodes} - {"identity"}

    def __str__(self) -> str:
        hidden = amount(len(self.nodes) - self.outputs, "hidden node")
        connections = amount(sum(len(node.terms) for node in self.nodes), "connection")
        return f"a {'recurrent ' * bool(self.remembered)}network of {hidden} and {connections}"


@dataclass(frozen=True)
class Lookup:
    """An entry is `next state × actions + action`. A plain table has one state."""

    entries: Integers
    """[states × views]. The observation's values are the digits of a view, lowest first."""
    starts: list[int]
    sizes: list[int]
    """With `starts`, the range of each digit."""
    actions: int
    parts: list[tuple[int, int, int]]
    """For each part of an action: its first score, its stride in the action, and its choices."""
    memory_size: int

    kind, activations = "lookup", frozenset[str]()

    @property
    def views(self) -> int:
        return math.prod(self.sizes)

    def __str__(self) -> str:
        if self.memory_size:
            return f"a state machine with {amount(len(self.entries) // self.views, 'state')}"
        return f"a table of {amount(self.views, 'action')}, one for each observation"


@dataclass(frozen=True)
class Rules:
    """As `RuleTable` describes them."""

    priorities: Integers
    salts: Integers
    scores: Floats
    """[rules, scores]"""

    kind, activations, memory_size, prime = "rules", frozenset[str](), 0, HASH_PRIME

    def __str__(self) -> str:
        return f"a table of {amount(1 + int(np.count_nonzero(self.priorities)), 'rule')}"


Network = Layers | Nodes | Lookup | Rules


def _layers(policy: MLP | RNN | MoveRater, genome: Tensor, labels: Sequence[str]) -> Layers:
    *hidden, last = ((w.numpy(), b.numpy()) for w, b in policy.network.split(genome))
    layers = [Layer(*each, policy.network.activation_name) for each in hidden]
    return Layers([*layers, Layer(*last, "identity")], policy.memory_size)


def _nodes(policy: GraphPolicy | GraphRater, genome: Tensor, labels: Sequence[str]) -> Nodes:
    inputs, outputs, nodes, connections = policy.graph(genome).pruned()
    places = {index: place for place, index in enumerate(nodes)}
    remembered = sorted({places[each.source] for each in connections if each.is_recurrent})
    terms: dict[int, list[Term]] = {index: [] for index in nodes}
    for _, source, target, weight, _, is_recurrent in connections:
        if source < inputs:
            where = f"inputs[{source}]", labels[source]
        elif is_recurrent:
            where = f"memory[{remembered.index(places[source])}]", ""
        else:
            where = f"nodes[{places[source]}]", ""
        terms[target].append(Term(weight, *where))
    in_turn = sorted(nodes.items(), key=lambda item: item[1].depth)
    steps = [Node(places[at], node.bias, node.activation, terms[at]) for at, node in in_turn]
    return Nodes(steps, outputs, remembered)


def _lookup(policy: Table | StateMachine, genome: Tensor, labels: Sequence[str]) -> Lookup:
    table = policy.table if isinstance(policy, StateMachine) else policy
    entries = genome.where((genome >= 0) & (genome < policy.choices), 0).long().numpy()
    starts, sizes = map(list, zip(*table.digits, strict=True))
    choices = policy.actions.parts
    parts = [(sum(choices[:at]), math.prod(choices[at + 1 :]), n) for at, n in enumerate(choices)]
    return Lookup(entries, starts, sizes, table.choices, parts, policy.memory_size)


def _rules(policy: RuleTable, genome: Tensor, labels: Sequence[str]) -> Rules:
    module = RuleModule(*policy.decode(genome))
    return Rules(module.priorities.numpy(), module.salts.numpy(), module.scores.numpy())


Describe = Callable[[Any, Tensor, Sequence[str]], Network]
"""From a policy, a genome and a name for each input."""

_DESCRIBERS: dict[type[Policy], Describe] = {
    MLP: _layers,
    RNN: _layers,
    MoveRater: _layers,
    GraphPolicy: _nodes,
    GraphRater: _nodes,
    Table: _lookup,
    StateMachine: _lookup,
    RuleTable: _rules,
}


def describer_for(policy: Policy) -> Describe:
    """Only for our own classes, since a plug-in's subclass may compute anything."""
    own = type(policy)
    for kind, describe in _DESCRIBERS.items():
        if issubclass(own, kind) and own.__module__.startswith("neuroevo."):
            return describe
    known: dict[type[Policy], str] = {CNN: "a cnn", ModulePolicy: "your own module"}
    what = known.get(own, f"the plug-in policy {own.__name__}")
    raise InputError(f"export cannot write {what} as source code")
