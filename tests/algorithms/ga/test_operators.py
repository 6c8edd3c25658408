"""Each operator's statistics, against what its definition gives on paper."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import InputError, ga
from neuroevo.algorithms.ga import crossover, mutation, selection
from neuroevo.algorithms.ga.encodings import Bits, ChoiceBits

DRAWS = 100_000
INF, NAN = math.inf, math.nan


@pytest.fixture
def generator():
    return torch.Generator().manual_seed(0)


def assert_shares(indices, expected):
    """Within five standard errors, so a share of 0 or 1 must be exact."""
    expected = np.array(expected, float)
    shares = np.bincount(np.ravel(indices), minlength=len(expected)) / np.size(np.asarray(indices))
    limit = 5 * np.sqrt(expected * (1 - expected) / np.size(np.asarray(indices)))
    assert (abs(shares - expected) <= limit).all(), shares


def unpacked(packed, bit_count):
    return np.unpackbits(packed.numpy(), axis=1)[:, :bit_count]


@pytest.mark.parametrize(
    ("fitness", "shares"),
    [
        ([1, 2, 7], [0.1, 0.2, 0.7]),
        ([0, 0, 0], [1 / 3] * 3),
        ([-2, -2], [0.5, 0.5]),
        ([-3, -2, -1], [0, 1 / 3, 2 / 3]),
        ([-1, 1], [0, 1]),
        ([1, 1, 1.01], [1 / 3.01, 1 / 3.01, 1.01 / 3.01]),
        ([0, 5, 0], [0, 1, 0]),
        ([1.7e308, 1.7e308, -1.7e308], [0.5, 0.5, 0]),
        ([INF, 1, INF], [0.5, 0, 0.5]),
        ([-INF, 0, 0], [0, 0.5, 0.5]),
        ([-INF, -INF], [0.5, 0.5]),
    ],
)
def test_roulette_draws_in_proportion(fitness, shares, generator):
    assert_shares(ga.roulette(torch.tensor(fitness, dtype=torch.float64), DRAWS, generator), shares)


def test_a_tournament_picks_the_best_of_its_entrants(generator):
    fitness = torch.tensor([30.0, -10, 40, 20])
    shares = [(rank**3 - (rank - 1) ** 3) / 4**3 for rank in (3, 1, 4, 2)]
    assert_shares(ga.tournament(fitness, DRAWS, generator, size=3), shares)


@pytest.mark.parametrize(("share", "shares"), [(0.5, [0.5, 0, 0.5, 0]), (0.01, [0, 0, 1, 0])])
def test_truncation_draws_evenly_from_the_top(share, shares, generator):
    fitness = torch.tensor([30.0, -10, 40, 20])
    assert_shares(ga.truncation(fitness, DRAWS, generator, share=share), shares)


@pytest.mark.parametrize(
    ("select", "shares"),
    [
        (ga.roulette, [1 / 3, 0, 2 / 3]),
        (ga.tournament, [7 / 27, 1 / 27, 19 / 27]),
        (ga.truncation, [0, 0, 1]),
    ],
)
def test_nan_ranks_last_with_one_warning(select, shares, generator):
    with pytest.warns(RuntimeWarning, match="NaN") as warned:
        assert_shares(select(torch.tensor([1, NAN, 2]), DRAWS, generator), shares)
    assert len(warned) == 1
    with pytest.raises(ValueError, match="every genome's fitness is NaN"):
        select(torch.tensor([NAN, NAN]), 1, generator)


def test_single_point_cuts_once_anywhere_inside(generator):
    children = ga.single_point(torch.ones(DRAWS, 5), torch.zeros(DRAWS, 5), generator)
    assert (children.diff() <= 0).all()
    assert_shares(children.sum(1).long(), [0, 0.25, 0.25, 0.25, 0.25, 0])


def test_single_point_cuts_bit_strings_at_any_bit(generator):
    ones = torch.full((DRAWS, 3), 255, dtype=torch.uint8)
    children = unpacked(ga.single_point_bits(ones, ones * 0, generator, bit_count=21), 21).astype(
        int
    )
    assert (np.diff(children) <= 0).all()
    assert_shares(children.sum(1), [0, *[1 / 20] * 20, 0])


def test_uniform_crossover_tosses_an_independent_coin_for_each_gene_or_bit(generator):
    genes = (
        ga.uniform(torch.ones(DRAWS + 1, 5), torch.zeros(DRAWS + 1, 5), generator).long().numpy()
    )
    assert_shares(genes @ 2 ** np.arange(5), [1 / 32] * 32)
    ones = torch.full((DRAWS, 1), 255, dtype=torch.uint8)
    assert_shares(ga.uniform_bits(ones, ones * 0, generator), [1 / 256] * 256)


@pytest.mark.parametrize("rate", [0, 1e-300, 0.008, 0.3, 0.999, 1])
def test_each_bit_flips_independently_at_the_rate(rate, generator):
    before = torch.randint(256, (DRAWS, 2), generator=generator, dtype=torch.uint8)
    flips = unpacked(before ^ ga.flip_bits(before, generator, rate=rate, bit_count=11), 16)
    for column in flips[:, :11].T:
        assert_shares(column, [1 - rate, rate])
    assert_shares(flips[:, 3] & flips[:, 4], [1 - rate**2, rate**2])
    assert not flips[:, 11:].any()


def test_the_first_and_last_gene_mutate_as_often_as_any(generator):
    hits = [
        ga.gaussian(torch.zeros(1, 3), generator, rate=0.2, sigma=1)[0] != 0 for _ in range(3000)
    ]
    for column in torch.stack(hits).long().T:
        assert_shares(column, [0.8, 0.2])


def test_gaussian_mutation_adds_normal_noise_to_a_copy(generator):
    before = torch.full((DRAWS, 4), 5.0)
    changes = ga.gaussian(before, generator, rate=0.25, sigma=0.5) - 5
    noise = changes[changes != 0]
    assert_shares((changes != 0).long(), [0.75, 0.25])
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.5), abs=0.01)
    assert_shares((noise.abs() < 0.5).long(), [0.3173, 0.6827])
    assert (before == 5).all()


def test_a_redrawn_gene_may_come_out_the_same(generator):
    after = ga.redraw(torch.zeros(DRAWS, 2), generator, rate=0.2, choices=4)
    assert_shares(after.long(), [0.85, 0.05, 0.05, 0.05])


@given(genes=st.integers(1, 9), bits=st.integers(1, 24), seed=st.integers(0, 99))
def test_bit_strings_decode_linearly_with_the_highest_bit_first(genes, bits, seed):
    encoding = Bits(genes, bits, (-3, 3))
    stored = encoding.random(4, torch.Generator().manual_seed(seed))
    levels = unpacked(stored, genes * bits).reshape(4, genes, bits) @ 2 ** np.arange(bits)[::-1]
    decoded = encoding.decode(stored)
    assert stored.shape == (4, math.ceil(genes * bits / 8))
    np.testing.assert_allclose(decoded, -3 + 6 * levels / (2**bits - 1), atol=1e-6)
    np.testing.assert_allclose(encoding.decode(encoding.encode(decoded)), decoded, atol=1e-6)


@given(choices=st.integers(2, 40), spare_bits=st.integers(0, 5))
def test_every_choice_survives_being_stored_as_bits(choices, spare_bits):
    encoding = ChoiceBits(choices, (choices - 1).bit_length() + spare_bits, (0, choices))
    genomes = torch.arange(choices).float()[None]
    assert torch.equal(encoding.decode(encoding.encode(genomes)), genomes)
    assert encoding.decode(encoding.random(50, torch.Generator())).max() < choices


def test_tournaments_in_batches_pick_the_parents_that_one_batch_would(monkeypatch):
    def parents():
        return selection.tournament(
            torch.arange(50.0), 101, torch.Generator().manual_seed(0), size=7
        )

    whole = parents()
    monkeypatch.setattr(selection, "_ENTRANTS_AT_ONCE", 30)
    assert torch.equal(parents(), whole)


@pytest.mark.parametrize(
    "call",
    [
        lambda rows: selection.roulette(["a", "b"], 2),
        lambda rows: selection.tournament(rows, 2),
        lambda rows: selection.tournament(rows[0], 2.5),
        lambda rows: selection.truncation(rows[0], 2, share="half"),
        lambda rows: selection.truncation(rows[0], 2, 7),
        lambda rows: crossover.uniform(rows.numpy(), rows),
        lambda rows: crossover.single_point(rows, rows[:1]),
        lambda rows: crossover.uniform_bits(rows, rows),
        lambda rows: mutation.gaussian(rows.long(), rate=0.5, sigma=1),
        lambda rows: mutation.gaussian(rows, rate=2, sigma=1),
        lambda rows: mutation.redraw(rows.tolist(), rate=0.5, choices=3),
        lambda rows: mutation.flip_bits(rows.byte(), rate=0.5, bit_count=99),
    ],
)
def test_a_wrong_argument_is_refused(call):
    with pytest.raises(InputError):
        call(torch.ones(3, 4))


def test_operators_work_in_place_on_views():
    def seeded():
        return torch.Generator().manual_seed(0)

    rows = torch.arange(48.0).view(6, 8)[:, ::2]
    mutants = mutation.gaussian(rows, seeded(), rate=0.5, sigma=1)
    mutation.gaussian(rows, seeded(), rate=0.5, sigma=1, inplace=True)
    assert torch.equal(rows, mutants)
    children = crossover.uniform(rows[:-1], rows[1:], seeded())
    crossover.uniform(rows[:-1], rows[1:], seeded(), inplace=True)
    assert torch.equal(rows[:-1], children)
