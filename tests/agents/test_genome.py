import math

import numpy as np
import pytest

from neuroevo.agents import Genome, Population


def test_a_gene_is_a_writable_view_also_after_births_and_deaths():
    pop = Population(3)
    genome = Genome(pop, {"size": (1, 3), "shyness": (10, 0)}, weight_count=2)
    genome["shyness"] += 0.25
    pop.spawn(1)
    pop.kill([0])
    genome["size"][:] = [0, 0.5, 1]
    assert (genome.pop, genome.names) == (pop, ("size", "shyness"))
    assert pop.genome.dtype == np.float64
    assert pop.genome.tolist() == [[0, 0.25, 0, 0], [0.5, 0.25, 0, 0], [1, 0, 0, 0]]
    assert genome.trait("size").tolist() == [1, 2, 3]
    assert genome.trait("shyness").tolist() == [7.5, 7.5, 10]
    with pytest.raises(ValueError, match="unknown gene 'sise'"):
        genome.trait("sise")


def test_a_field_of_the_right_shape_is_adopted_and_randomize_draws_its_weights():
    pop = Population(2, genome=np.full((2, 3), 0.5))
    genome = Genome(pop, {}, weight_count=3)
    assert (genome.weights == 0.5).all()
    genome.randomize(np.random.default_rng(1))
    assert np.array_equal(pop.genome, np.random.default_rng(1).random((2, 3)))


@pytest.mark.parametrize(
    ("genes", "weight_count", "cause"),
    [
        ({}, 0, "at least one"),
        ({"a": (0, 1), "b": (0, 1)}, -1, "weight_count"),
        ({"a": (0, math.inf)}, 0, "finite"),
        ({"a": (0, 1, 2)}, 0, "pair"),
        ({"a": 1}, 0, "pair"),
        ({"a": ("0", "1")}, 0, "numeric"),
    ],
)
def test_an_impossible_genome_is_refused_and_adds_no_field(genes, weight_count, cause):
    pop = Population(2)
    with pytest.raises(ValueError, match=cause):
        Genome(pop, genes, weight_count=weight_count)
    assert "genome" not in pop.fields


def test_anything_else_called_genome_is_refused():
    no_field = Population(2)
    no_field.genome = np.zeros((2, 1))
    others = (Population(2, genome=values) for values in ([[0], [1]], np.zeros((2, 2)), 0.0))
    for pop in (no_field, *others):
        with pytest.raises(ValueError, match=r"pop\.genome should"):
            Genome(pop, {"a": (0, 1)})
