import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import InputError
from neuroevo.networks import Graph, GraphLayout
from neuroevo.networks.validation import survey
from tests.networks.building import genome, random_genome
from tests.reference import graph as reference

LAYOUT = GraphLayout(inputs=2, outputs=1, max_hidden=3, spare_connections=4)
NODES = [(2, 0.5, 0), (7, 0, 0), (9, 0, 0)]
LINKS = [(3, 0, 4, 1.0, 1, 0), (4, 4, 3, 1.0, 1, 0), (8, 3, 2, 1.0, 1, 0)]


def depths(layout, *genomes):
    return survey(layout, layout.rows(torch.stack(genomes))).tolist()


def test_a_node_lies_deeper_than_its_sources_and_padding_at_no_depth():
    assert depths(LAYOUT, genome(LAYOUT, NODES, LINKS)) == [[3, 2, 1, 0]]


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        ((9, 5, 2, 1, 1, 0), "index out of range"),
        ((9, -1, 2, 1, 1, 0), "index out of range"),
        ((9, 0.5, 2, 1, 1, 0), "index out of range"),
        ((9, 0, 1, 1, 1, 0), "index out of range"),
        ((9, 0, math.nan, 1, 1, 0), "index out of range"),
        ((9, 3, 4, 1, 1, 0), "cycle"),
        ((9, 3, 4, 1, 0, 0), "cycle"),
        ((9, 3, 3, 1, 1, 0), "cycle"),
        ((9, 2, 3, 1, 1, 0), "leaves an output"),
        ((9, 3, 4, 1, 1, 1), "feed-forward network has a recurrent"),
        ((9, 0, 2, math.inf, 1, 0), "not finite"),
        ((9, 0, 2, 1, 2, 0), "neither 0 nor 1"),
        ((8, 0, 2, 1, 1, 0), "out of order"),
    ],
)
def test_a_damaged_connection_is_named(link, cause):
    with pytest.raises(InputError, match=f"genome 1 is a damaged graph: .*{cause}"):
        depths(LAYOUT, genome(LAYOUT, NODES, LINKS), genome(LAYOUT, NODES, [*LINKS, link]))


@pytest.mark.parametrize(
    ("gene", "value", "cause"),
    [(0, 4, "count"), (0, -1, "count"), (1, 7, "count"), (3, math.nan, "finite"), (7, 1, "activ")],
)
def test_a_damaged_count_or_node_is_named(gene, value, cause):
    damaged = genome(LAYOUT, NODES, LINKS)
    damaged[gene] = value
    with pytest.raises(InputError, match=cause):
        depths(LAYOUT, damaged)


def test_a_loop_is_allowed_only_through_a_recurrent_connection_from_a_node():
    layout = GraphLayout.parse(LAYOUT.model_dump() | {"recurrent": True})
    assert depths(layout, genome(layout, NODES, [*LINKS, (9, 2, 4, 1, 1, 1)])) == [[3, 2, 1, 0]]
    for link, cause in [((9, 3, 4, 1, 1, 0), "cycle"), ((9, 0, 4, 1, 1, 1), "leaves an input")]:
        with pytest.raises(InputError, match=cause):
            depths(layout, genome(layout, NODES, [*LINKS, link]))


@given(st.integers(), st.integers(0, LAYOUT.genes - 1), st.floats(width=32) | st.integers(-1, 7))
def test_whatever_one_gene_becomes_the_graph_is_refused_or_can_be_run(seed, gene, value):
    changed = random_genome(LAYOUT, seed)
    changed[gene] = value
    try:
        graph = Graph.of(LAYOUT, changed)
    except InputError:
        return
    naive = reference.Graph(LAYOUT, changed)
    assert graph.connections == tuple(naive.links)
    assert len(naive.step([0.0, 1.0])) == 1


def test_pruning_keeps_only_what_can_affect_an_output():
    links = [(3, 0, 4, 1.0, 1, 0), (4, 4, 3, 1.0, 0, 0), (8, 3, 2, 1.0, 1, 0), (9, 1, 3, 2.0, 1, 0)]
    pruned = Graph.of(LAYOUT, genome(LAYOUT, NODES, links)).pruned()
    assert list(pruned.nodes) == [2, 3]
    assert [connection.innovation for connection in pruned.connections] == [8, 9]


def test_a_layout_too_large_to_number_is_refused():
    with pytest.raises(InputError, match="past the limit of 8,388,608"):
        GraphLayout.parse({"inputs": 10**6, "outputs": 9})
