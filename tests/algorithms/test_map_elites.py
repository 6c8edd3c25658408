import math
import warnings

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from neuroevo import InputError, MAPElites
from neuroevo.algorithms.map_elites import variation
from neuroevo.algorithms.map_elites.grid import Grid

SQUARE = {"cells": [8, 8], "ranges": [(-2, 2), (-2, 2)]}


def skill(genomes):
    return 10 - (genomes[:, 2:].double() - 1).square().sum(1)


def explore(elites, generations, noise=0.0):
    for _ in range(generations):
        genomes, luck = elites.ask(), torch.Generator().manual_seed(elites.generation)
        fitness = skill(genomes) + noise * torch.randn(len(genomes), generator=luck)
        elites.tell(fitness, descriptors=genomes[:, :2])
    return elites


@pytest.mark.slow
def test_the_archive_is_the_one_that_pyribs_makes_of_the_same_genomes():
    archives = pytest.importorskip("ribs.archives")
    theirs = archives.GridArchive(
        solution_dim=5, dims=[8, 5], ranges=[(-2, 2), (-1, 3)], qd_score_offset=-7
    )
    ours = MAPElites(5, population=40, cells=[8, 5], ranges=[(-2, 2), (-1, 3)], qd_offset=-7)
    for _ in range(40):
        genomes = ours.ask().double()
        ours.tell(skill(genomes), descriptors=genomes[:, :2])
        theirs.add(genomes.numpy(), skill(genomes).numpy(), genomes[:, :2].numpy())
    stored = theirs.data()
    genomes, fitness, descriptors = ours.elites()
    assert np.array_equal(genomes, stored["solution"][stored["index"].argsort()])
    assert torch.equal(fitness, skill(genomes))
    assert torch.equal(descriptors, genomes[:, :2].double())
    expected = {"coverage": float(theirs.stats.coverage), "qd_score": theirs.stats.qd_score}
    assert ours.metrics() == pytest.approx(expected)
    assert not ours.is_noisy


def test_under_noise_replays_keep_better_elites_and_tell_the_truth_about_them():
    def outcome(**options):
        elites = MAPElites(8, population=100, iso_sigma=0.1, **SQUARE, **options)
        genomes, believed, _ = explore(elites, 300, noise=2).elites()
        return float(skill(genomes).mean()), float((believed - skill(genomes)).mean())

    (true, flattery), (plain_true, plain_flattery) = outcome(), outcome(replay_share=0)
    assert plain_flattery > 4  # the luckiest of hundreds of draws with a deviation of 2
    assert abs(flattery) < 1
    assert true > plain_true


@pytest.mark.parametrize("luck", [100, math.inf])
def test_a_lucky_elite_loses_its_cell_at_its_first_replay(luck):
    elites = MAPElites(4, population=50, cells=[1], ranges=[(0, 1)])
    worst = int(skill(elites.ask()).argmin())
    lucky, one_cell = elites.ask()[worst], torch.zeros(50, 1)
    elites.tell(skill(elites.ask()).index_fill(0, torch.tensor(worst), luck), one_cell)
    assert torch.equal(elites.champions()[0], lucky)
    elites.tell(skill(elites.ask()), one_cell)
    assert elites.elites()[1].max() <= 10
    for _ in range(12):
        elites.tell(skill(elites.ask()), one_cell)
    assert skill(elites.champions()) > skill(lucky[None])


def test_a_proven_elite_is_not_lost_to_one_lucky_game():
    elites = explore(MAPElites(4, population=20, cells=[1, 1]), 60, noise=0.1)
    proven = elites.champions()
    fitness = skill(elites.ask()) - 50 * (torch.arange(20) < 15)
    elites.tell(fitness.index_fill(0, torch.tensor(0), 100), elites.ask()[:, :2])
    assert torch.equal(elites.champions(), proven)


def test_the_cma_emitter_fills_the_grid_from_one_point_and_climbs():
    def outcome(emitter):
        elites = MAPElites(8, population=40, emitter=emitter, **SQUARE)
        elites.start_from(torch.zeros(1, 8))
        with warnings.catch_warnings(action="ignore"):  # a search may overshoot the grid
            return explore(elites, 100).metrics()

    searched, plain = outcome("cma"), outcome("iso_line")
    assert searched["coverage"] == 1 > plain["coverage"]
    assert searched["qd_score"] > 64 * 7  # it starts from 4 a cell, and 10 is the most


@settings(max_examples=15)
@given(st.sampled_from(["iso_line", "cma", "both"]), st.sampled_from([0, 1]), st.integers(0, 20))
def test_a_state_stays_as_it_was_and_continues_exactly(emitter, noise, generations):
    options = {"population": 24, "emitter": emitter, "cells": [5, 4], "covariance": "diagonal"}
    original = explore(MAPElites(600, **options), generations, noise)
    state, copy = original.state(), MAPElites(600, **options)
    explore(original, 9, noise)
    copy.restore(state)
    later = explore(copy, 9, noise).state()
    assert all(np.array_equal(later[name], value) for name, value in original.state().items())


def test_the_shelf_stays_in_proportion_to_the_archive():
    state = explore(MAPElites(1000, population=30, **SQUARE), 60).state()
    assert len(state["shelf"]) <= 1.5 * len(state["rows"]) + 8


def test_all_the_given_genomes_play_even_if_they_outnumber_the_population():
    elites = MAPElites(3, population=10, cells=[32], ranges=[(0, 32)], line_sigma=0, iso_sigma=0)
    elites.start_from(given := torch.arange(32.0)[:, None].expand(-1, 3))
    for offset in (0, -100):
        for _ in range(4):
            elites.tell(torch.full((10,), offset), elites.ask()[:, :1])
        assert torch.equal(elites.elites()[0], given)
        assert elites.metrics()["qd_score"] == 32 * offset
        elites.forget_fitness()


def test_without_ranges_the_grid_stretches_over_what_it_meets():
    elites = MAPElites(1, population=4, cells=[4], replay_share=0)
    for descriptors, kept in [([5, 5, 5, 5], [5]), ([1, 2, 3, 4], [1, 2, 3, 4])]:
        elites.ask()
        elites.tell([-each for each in descriptors], torch.tensor(descriptors)[:, None])
        assert elites.elites()[2].flatten().tolist() == kept
    elites.ask()
    elites.tell([0, -9, -9, -9], [[17], [math.inf], [-math.inf], [3]])
    assert elites.elites()[2].flatten().tolist() == [1, 17]


def test_what_is_outside_goes_to_the_edge_with_one_warning_if_most_is():
    elites = MAPElites(1, population=4, cells=[4], ranges=[(0, 4)], replay_share=0)

    def tell(*descriptors):
        elites.ask()
        elites.tell([1, 2, 3, 4], torch.tensor(descriptors)[:, None])
        return elites.elites()[2].flatten().tolist()

    with warnings.catch_warnings(action="error"):
        assert tell(0, 4, -math.inf, 99) == [-math.inf, 99]
    with pytest.warns(UserWarning, match="descriptor 0 is outside.*0 to 4.*from 1 to 7") as warned:
        tell(1, 5, 6, 7), tell(1, 5, 6, 7)
    assert len(warned) == 1


def test_a_bad_descriptor_is_refused_and_nothing_is_lost():
    elites = explore(MAPElites(3, population=4, cells=[3, 3]), 3)
    before, genomes = elites.state(), elites.ask()
    for descriptors, cause in [
        (None, r"needs descriptors of shape \[4, 2\]"),
        (genomes, r"shape \[4, 2\], not \[4, 3\]"),
        ([[0, 0], [0, 0], [0, math.nan], [0, 0]], "descriptor 1 is NaN for genome 2"),
    ]:
        with pytest.raises(InputError, match=cause):
            elites.tell(skill(genomes), descriptors)
    assert all(np.array_equal(elites.state()[name], value) for name, value in before.items())


def test_a_genome_with_no_fitness_takes_no_cell():
    elites = MAPElites(1, population=2, cells=[2], ranges=[(0, 2)])
    for fitness, coverage in [([-math.inf] * 2, 0), ([math.nan, 1], 0.5)]:
        elites.ask()
        with warnings.catch_warnings(action="ignore"):
            elites.tell(fitness, [[0], [1]])
        assert elites.metrics()["coverage"] == coverage


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cells": [1000] * 4}, "1,000,000,000,000 cells is past the limit"),
        ({"cells": [2000, 2000]}, "past the limit of 1,073,741,824 genes"),
        ({"cells": [4], "ranges": [(0, 1), (0, 1)]}, "cells has 1 and ranges 2"),
        ({"cells": [4], "ranges": [(1, 1)]}, "low to high"),
        ({"cells": [0]}, "cells.0"),
        ({"emitter": "cma", "population": 4}, "fewer than two children"),
        ({"emitter": "cma", "covariance": "full", "cma_emitters": 90}, "full covariance"),
        ({"choices": 4}, "needs real ones"),
    ],
)
def test_impossible_settings_are_refused_before_allocating(options, cause):
    with pytest.raises(InputError, match=cause):
        MAPElites(1000, **options)


def test_overlapping_noise_is_normal_and_unrelated_between_genes_and_between_genomes():
    noise = torch.zeros(400, 400)
    variation.add_noise(noise, torch.Generator().manual_seed(0), 3)
    assert noise.std() == pytest.approx(3, rel=0.03)  # of 7,200 distinct numbers
    for each in (noise, noise.T):
        # Among 80,000 pairs of 400 numbers, chance alone reaches about 0.23.
        assert (each.corrcoef() - torch.eye(400)).abs().max() < 0.3


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("low", "cells", "parts"), [(0, 100, 100), (-7, 30, 10), (1000, 49, 49)])
def test_a_descriptor_on_an_edge_is_in_the_cell_above_it(low, cells, parts, dtype):
    edges = (low + np.arange(cells + 1)[:, None]) / parts
    grid = Grid.of([cells], [(edges[0, 0], edges[-1, 0])])
    assert grid.numbers(edges.astype(dtype).astype(float)).tolist() == [*range(cells), cells - 1]
    assert grid.numbers(edges[1:] - 1e-11).tolist() == list(range(cells))
