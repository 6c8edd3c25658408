"""Novelty search, and the archive of MAP-Elites that has no grid."""

import math
import statistics

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import GA, InputError, MAPElites, Novelty
from neuroevo.algorithms.novelty import archive


def points(count, seed, width=2):
    return torch.randn(count, width, generator=torch.Generator().manual_seed(seed)).double()


@given(st.integers(2, 9), st.integers(0, 9), st.integers(1, 20), st.floats(1e-200, 1e200))
def test_novelty_is_the_mean_distance_to_the_nearest_in_any_unit(count, kept, neighbours, unit):
    known = points(count + kept, 0)
    rows = (known / known.std(0, correction=0)).tolist()
    nearest = [sorted(math.dist(row, other) for other in rows)[1:][:neighbours] for row in rows]
    scaled = torch.cat([known * known.new_tensor([unit, 1]), torch.ones(len(known), 1)], 1)
    found = archive.novelty_of(scaled[:count], scaled[count:], neighbours)
    assert found.tolist() == pytest.approx([statistics.mean(each) for each in nearest[:count]])


def test_a_full_archive_forgets_the_oldest():
    kept, dice = torch.empty(0), torch.Generator()
    for generation in range(5):
        kept = archive.remembering(kept, torch.full((3, 1), generation), dice, capacity=5)
    assert kept[:, 0].tolist() == [3, 3, 4, 4, 4]


def deceptive(genomes):
    """A hill at zero, and a higher ledge far down its side."""
    distance = genomes[:, :2].norm(dim=1)
    return torch.where(distance > 6, 1, -distance)


@pytest.mark.parametrize("weight", [0, 0.25])
def test_it_leaves_a_hill_on_which_the_ga_stays_and_keeps_what_it_finds(weight):
    settings = {"population": 32, "mutation_rate": 0.5, "mutation_sigma": 0.5}
    plain, novel = GA(4, **settings), Novelty(4, fitness_weight=weight, **settings)
    bests = []
    for _ in range(60):
        plain.tell(deceptive(plain.ask()))
        novel.tell(deceptive(novel.ask()), novel.ask()[:, :2])
        bests.append(float(deceptive(novel.champions(1))))
    assert deceptive(plain.champions(1)) < 0
    assert bests == sorted(bests)
    assert bests[-1] == 1


@pytest.mark.parametrize("make", [lambda: Novelty(6, population=8), lambda: MAPElites(6, niches=4)])
def test_any_number_of_descriptors_will_do_but_always_the_same(make):
    first, second = make(), make()
    for _ in range(3):
        first.tell(first.ask()[:, 0], first.ask()[:, :5] * torch.tensor([1, 1, 1, 0, torch.inf]))
    second.restore(first.state())
    assert second.ask().equal(first.ask())
    with pytest.raises(InputError, match=r"should have shape \[\d+, 5\]"):
        second.tell(second.ask()[:, 0], second.ask()[:, :3])
    for each in (first, second):
        each.tell(each.ask()[:, 0], each.ask()[:, :5])
    assert second.ask().equal(first.ask())


def test_niches_spread_over_a_thin_ring_in_many_descriptors_and_keep_the_best():
    elites, mixing, best = (
        MAPElites(2, population=64, niches=20, iso_sigma=0.1),
        points(2, 1, 40),
        0,
    )
    elites.start_from([0.0, 0])
    for _ in range(60):
        angle, fitness = elites.ask().double().T
        elites.tell(
            -fitness.abs() + angle.cos(), torch.stack([angle.cos(), angle.sin()], 1) @ mixing
        )
        best = max(best, float((-fitness.abs() + angle.cos()).max()))
    genomes, fitness, descriptors = elites.elites()
    assert descriptors.shape == (20, 40)
    assert elites.metrics()["coverage"] == 1
    assert fitness.max() == best
    angles = (genomes[:, 0] % math.tau).sort().values
    assert angles.diff(append=angles[:1] + math.tau).max() < 4 * math.tau / 20
