import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo import agents
from tests.reference import life


@given(
    seed=st.integers(0, 10**6),
    count=st.integers(0, 30),
    dim=st.integers(1, 3),
    on_a_grid=st.booleans(),  # which gives ties, clones, agents at rest and exact edges
    radius=st.sampled_from([0, 1, 2.5, 20]),
    fov=st.sampled_from([None, 0, 1, math.pi / 2, math.pi, 5, 7]),
    wrap=st.sampled_from([None, 5]),
)
def test_senses_agree_with_trying_every_pair(seed, count, dim, on_a_grid, radius, fov, wrap):
    rng = np.random.default_rng(seed)
    pos, vel = rng.uniform(-2, 6, (count, dim)), rng.normal(size=(count, dim))
    if on_a_grid:
        pos, vel = pos.round(), vel.round()
    kind = rng.integers(2, size=count)
    pop = agents.Population(count, dim, ("a", "b", "absent"), pos=pos, vel=vel, kind=kind)
    senses = pop.sense(radius, fov, wrap)
    pop.pos += 100 * rng.random(pos.shape)
    pop.vel *= -1
    found = life.sightings(pos.tolist(), vel.tolist(), radius, fov, wrap)

    assert list(zip(*senses.pairs(), strict=True)) == sorted(found)
    answers = [(senses.nearest_of(name), [index] * count) for index, name in enumerate(pop.kinds)]
    for (indices, distances), wanted in [*answers, (senses.nearest_kin(), kind)]:
        expected = [life.nearest(found, i, (kind == wanted[i]).__getitem__) for i in range(count)]
        assert indices.tolist() == [index for _, index in expected]
        assert distances == pytest.approx([distance for distance, _ in expected])
        lengths = np.linalg.norm(senses.offsets_to(indices), axis=1)
        assert lengths == pytest.approx(np.where(indices < 0, 0, distances))


def test_each_agent_may_have_its_own_radius():
    pop = agents.Population(2, pos=[[0, 0], [3, 4]])
    assert pop.sense([5, 4.9]).nearest_of(0)[0].tolist() == [1, -1]


def test_a_position_just_below_zero_wraps():
    pop = agents.Population(2, pos=[[-1e-20, 0], [9, 3]])
    assert pop.sense(2, wrap=(10, 3)).nearest_of("agent")[1].tolist() == [1, 1]


def test_a_heap_of_clones_finds_neighbours_without_listing_its_pairs():
    indices, distances = agents.Population(50_000).sense(1).nearest_of(0)
    assert indices.tolist() == [1] + [0] * 49_999
    assert not distances.any()


def test_too_many_pairs_are_refused():
    with pytest.raises(ValueError, match="24,995,000 pairs"):
        agents.Population(5000).sense(1).pairs()
