"""Mutation, crossover and innovation numbers."""

from collections import defaultdict

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from neuroevo import NEAT
from neuroevo.algorithms.neat import NEATSettings, breeding, innovations
from neuroevo.networks import GraphLayout
from neuroevo.networks.layout import MAX_NUMBER
from tests.networks.building import genome
from tests.reference.graph import Graph

LAYOUT = GraphLayout(inputs=2, outputs=1, max_hidden=3, spare_connections=6)
UNUSED = 20
STILL = {
    name: 0
    for name in NEATSettings.model_fields
    if name.endswith("_rate") and name != "crossover_rate"
}
DIRECT = genome(LAYOUT, [(2, 0.5, 0)], [(3, 0, 2, 1.5, 1, 0), (4, 1, 2, -2, 1, 0)])
SPLIT = genome(
    LAYOUT,
    [(2, -1, 0), (5, 0.25, 0)],
    [(3, 0, 2, 3, 0, 0), (4, 1, 2, 4, 1, 0), (6, 0, 3, 5, 1, 0), (7, 3, 2, 6, 1, 0)],
)


def children(fitter, other=None, count=200, layout=LAYOUT, **rates):
    rows = layout.rows(torch.stack([fitter, fitter if other is None else other]))
    parents = breeding.Parents(np.zeros(count, int), np.full(count, int(other is not None)), 0)
    options, dice = NEATSettings(**STILL | rates), np.random.default_rng(0)
    bred, unused = breeding.breed(layout, options, rows, parents, UNUSED, dice)
    return [Graph(layout, row) for row in bred], unused


@settings(max_examples=40)
@given(
    shape=st.fixed_dictionaries(
        {
            "inputs": st.integers(1, 3),
            "outputs": st.integers(1, 3),
            "recurrent": st.booleans(),
            "activation": st.sampled_from(["tanh", ["relu", "sigmoid"]]),
            "max_hidden": st.integers(0, 5),
            "spare_connections": st.integers(0, 20),
        }
    ),
    rates=st.dictionaries(
        st.sampled_from([*STILL, "crossover_rate", "initial_connections", "inherit_disabled"]),
        st.floats(0, 1),
    ),
    population=st.integers(2, 24),
    seed=st.integers(0, 2**32),
)
def test_offspring_are_valid_graphs_and_a_number_names_one_structure(
    shape, rates, population, seed
):
    rates = {"add_node_rate": 0.4, "add_connection_rate": 1} | rates
    neat = NEAT(**shape, **rates, population=population, seed=seed)
    dice, meanings = np.random.default_rng(seed), {}
    for _ in range(15):
        genomes = neat.ask()
        assert len(genomes) == population
        for graph in (Graph(neat.layout, each) for each in genomes):
            graph.assert_valid()
            for number, structure in graph.structure().items():
                assert meanings.setdefault(number, structure) == structure
        neat.tell(genomes[:, 1] + torch.tensor(dice.normal(size=population)))  # the larger, by luck


def test_the_first_networks_join_each_input_to_each_output_and_nothing_else():
    neat = NEAT(3, 2, population=5)
    graphs = [Graph(neat.layout, each) for each in neat.ask()]
    pairs = [(source, target, 0) for source in range(3) for target in (3, 4)]
    assert all(graph.structure() == dict(enumerate(pairs, 5)) for graph in graphs)
    assert all(list(graph.nodes) == [3, 4] for graph in graphs)
    assert len({link.weight for graph in graphs for link in graph.links}) == 30


@pytest.mark.parametrize(("inputs", "share", "count"), [(10, 0.25, 5), (10, 0, 0), (5000, 1, 4096)])
def test_a_sparse_or_a_very_wide_network_starts_with_some_of_the_pairs(inputs, share, count):
    neat = NEAT(inputs, 2, population=2, initial_connections=share)
    first, second = (Graph(neat.layout, each) for each in neat.ask())
    assert len(set(first.structure().values())) == len(second.links) == count
    assert (first.structure() != second.structure()) == bool(count)


def test_a_new_node_splits_a_connection_and_the_same_split_gets_the_same_numbers():
    bred, unused = children(DIRECT, add_node_rate=1)
    numbers = defaultdict(set)
    for child in bred:
        (old,) = (link for link in child.links if not link.is_enabled)
        into, out = child.links[2:]
        assert (into.source, into.target, out.source, out.target) == (old.source, 3, 3, 2)
        assert (into.weight, out.weight) == (1, old.weight)
        numbers[old.source].add((child.nodes[3].innovation, into.innovation, out.innovation))
    assert (numbers, unused) == ({0: {(20, 21, 22)}, 1: {(23, 24, 25)}}, 26)


@pytest.mark.parametrize("recurrent", [False, True])
def test_a_new_connection_is_any_that_is_allowed_and_has_one_number(recurrent):
    layout = GraphLayout.parse(LAYOUT.model_dump() | {"recurrent": recurrent})
    bred, unused = children(SPLIT, layout=layout, add_connection_rate=1)
    new = {item for child in bred for item in child.structure().items() if item[0] >= UNUSED}
    loops = {(source, target, 1) for source in (2, 5) for target in (2, 5) if recurrent}
    assert {structure for _, structure in new} == {(1, 5, 0), *loops}
    assert sorted(number for number, _ in new) == list(range(UNUSED, unused))


def test_a_genome_at_either_limit_stays_within_it_and_its_weights_still_change():
    for limit in ({"max_hidden": 0}, {"spare_connections": 1}):
        layout = GraphLayout.parse(LAYOUT.model_dump() | limit)
        full = genome(layout, [(2, 0.5, 0)], [(3, 0, 2, 1.5, 1, 0), (4, 1, 2, -2, 1, 0)])
        rates = {"add_node_rate": 1, "add_connection_rate": 1, "mutation_rate": 1}
        bred, unused = children(full, layout=layout, **rates)
        assert {(len(child.nodes), len(child.links)) for child in bred} == {(1, 2)}
        assert (unused, len({child.links[0].weight for child in bred}) > 20) == (UNUSED, True)


def test_a_hidden_node_goes_with_the_last_connection_out_of_it():
    bred, _ = children(SPLIT, remove_rate=1)
    left = {(len(child.nodes), *child.structure()) for child in bred}
    assert left == {(2, 4, 6, 7), (2, 3, 6, 7), (2, 3, 4, 7), (1, 3, 4)}


def test_a_toggle_flips_one_connection():
    bred, _ = children(SPLIT, toggle_rate=1)
    states = {tuple(link.is_enabled for link in child.links) for child in bred}
    assert states == {(1, 1, 1, 1), (0, 0, 1, 1), (0, 1, 0, 1), (0, 1, 1, 0)}


def test_only_a_hidden_node_changes_its_activation():
    layout = GraphLayout.parse(LAYOUT.model_dump() | {"activation": ["tanh", "relu", "sigmoid"]})
    bred, _ = children(SPLIT, layout=layout, activation_rate=1)
    kinds = {(child.nodes[2].activation, child.nodes[3].activation) for child in bred}
    assert kinds == {(0, 0), (0, 1), (0, 2)}


def test_a_child_has_its_fitter_parents_structure_and_matching_genes_from_either():
    bred, _ = children(SPLIT, DIRECT)
    assert all(child.structure() == Graph(LAYOUT, SPLIT).structure() for child in bred)
    weights = {(child.nodes[2].bias, *(link.weight for link in child.links)) for child in bred}
    assert weights == {(b, u, v, 5, 6) for b in (-1, 0.5) for u in (3, 1.5) for v in (4, -2)}
    bred, _ = children(DIRECT, SPLIT)
    assert {tuple(child.structure()) for child in bred} == {(3, 4)}


def test_a_blend_takes_the_mean_of_matching_genes():
    bred, _ = children(SPLIT, DIRECT, blend_rate=1)
    weights = {(child.nodes[2].bias, *(link.weight for link in child.links)) for child in bred}
    assert weights == {(-0.25, 2.25, 1, 5, 6)}


@pytest.mark.parametrize(("chance", "shares"), [(None, [1, 0]), (0.75, [0.75, 0.75])])
def test_a_gene_disabled_in_one_parent_follows_the_fitter_or_the_chance_given(chance, shares):
    for parents, share in zip([(SPLIT, DIRECT), (DIRECT, SPLIT)], shares, strict=True):
        bred, _ = children(*parents, inherit_disabled=chance)
        disabled = np.mean([[not link.is_enabled for link in c.links[:2]] for c in bred], 0)
        assert disabled == pytest.approx([share, 0], abs=0.1)  # over three deviations


def test_when_numbers_run_short_the_living_ones_close_up_and_growth_goes_on():
    neat = NEAT(2, 1, population=20, add_node_rate=0.5, max_hidden=3, spare_connections=6)
    late = SPLIT.clone()
    numbers = LAYOUT.connections(late.numpy())["innovation"]
    numbers[2:4] = MAX_NUMBER - 70, MAX_NUMBER - 62
    neat.start_from(late[None])
    for _ in range(4):
        neat.tell(neat.ask()[:, 0])
    assert innovations.first_unused(LAYOUT, neat.ask().numpy()) < 200
    assert neat.metrics()["champion_nodes"] == 3
    for each in neat.ask():
        Graph(neat.layout, each).assert_valid()
