import math

import pytest
import torch

from neuroevo import InputError, MixedCMA, Restarts


def rastrigin(x):
    return (x.square() + 10 * (1 - (2 * math.pi * x).cos())).sum(1)


def descend(algorithm, loss, generations):
    sizes = []
    for _ in range(generations):
        sizes.append(len(algorithm.ask()))
        algorithm.tell(-loss(algorithm.ask().double()))
    return sizes


def test_growing_searches_get_over_hills_that_stop_a_single_one():
    options = {"population": 6, "bounds": (-3, 7)}
    single, restarted = MixedCMA(3, **options), Restarts(3, growth=3, **options)
    descend(single, rastrigin, 200)
    assert sorted(set(descend(restarted, rastrigin, 450)))[:3] == [6, 18, 54]
    assert rastrigin(restarted.champions(1)) < 1e-4 < 0.9 < rastrigin(single.champions(1))


@pytest.mark.parametrize("kind", ["mixed_cma", "cma", "es", "ga"])
def test_it_wraps_any_search_and_resumes_across_a_restart(kind):
    def flat(x):
        return x[:, 0] * 0

    options = {"inner": {"kind": kind}, "population": 8, "small_share": 0.5}
    original, copy = Restarts(2, seed=3, **options), Restarts(2, **options)
    assert set(descend(original, flat, 70)) == {8, 16}
    state = original.state()
    assert (state["generation"], state["inner.generation"]) == (70, 10)
    descend(original, rastrigin, 25)
    copy.restore(state)
    descend(copy, rastrigin, 25)
    assert torch.equal(copy.ask(), original.ask())


def test_other_keys_go_to_the_inner_algorithm_which_must_have_one_fitness():
    assert Restarts(2, sigma=0.01).ask().abs().max() < 0.1
    with pytest.raises(InputError, match="kind"):
        Restarts(2, inner={"kind": "nsga2"})


def test_the_mixed_form_learns_a_rotated_ellipsoid_as_fast_as_the_plain_one():
    turn = torch.linalg.qr(torch.randn(8, 8, generator=torch.Generator().manual_seed(0))).Q.double()

    def ellipsoid(x):
        return ((x - 1) @ turn).square() @ torch.logspace(0, 4, 8).double()

    descend(algorithm := MixedCMA(8), ellipsoid, 260)  # pycma takes about 220
    assert ellipsoid(algorithm.champions(1).double()) < 1e-6
