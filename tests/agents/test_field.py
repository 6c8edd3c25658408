import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroevo.agents import Field


@given(
    shape=st.lists(st.integers(1, 7), min_size=1, max_size=3),
    diffusion=st.floats(0, 1e6),
    dt=st.floats(0, 1e3),
    wrap=st.booleans(),
)
def test_deposits_and_diffusion_conserve_the_total(shape, diffusion, dt, wrap):
    rng, field = np.random.default_rng(0), Field(shape, 10, diffusion, wrap=wrap)
    amounts = rng.random(9)
    field.deposit(rng.uniform(-20, 30, (9, len(shape))), amounts)
    field.step(dt)
    assert field.values.sum() == pytest.approx(amounts.sum(), rel=1e-12)
    assert field.values.min() >= 0


@pytest.mark.parametrize("wrap", [False, True])
def test_a_drop_spreads_with_the_variance_2dt_on_each_axis(wrap):
    field = Field((81, 41), (40.5, 41), diffusion=0.5, wrap=wrap)
    field.deposit([20.25, 20.5], 1)
    field.step(3)
    assert field.values.sum(1) @ (np.arange(-40, 41) / 2) ** 2 == pytest.approx(3)
    assert field.values.sum(0) @ np.arange(-20, 21) ** 2 == pytest.approx(3)


def test_only_a_wrapping_field_joins_its_edges():
    walled, wrapped = (Field((20,), 20, diffusion=1, wrap=wrap) for wrap in (False, True))
    for field in (walled, wrapped):
        field.deposit([[-0.5]], 1)
        field.step(1)
    assert (walled.values.argmax(), wrapped.values.argmax()) == (0, 19)
    assert walled.values[19] < 1e-9
    assert wrapped.values[0] == pytest.approx(wrapped.values[18])


def test_decay_and_regrowth_follow_their_equation_up_to_the_cap():
    field = Field((2,), 2, decay=0.5, regrowth=1, cap=3)
    field.deposit([[0]], 10)
    assert field.values.tolist() == [3, 0]
    field.step(2)
    assert field.values == pytest.approx([2 + 1 / math.e, 2 - 2 / math.e])
    field.decay = 0
    field.step(1)
    assert field.values == pytest.approx([3, 3 - 2 / math.e])


def test_a_shortage_is_shared_in_proportion():
    field = Field((3, 1), (3, 1))
    field.values = [[2], [5], [0]]
    got = field.take([[0.1, 0], [1.5, 0], [0.9, 0], [2.5, 0]], [1, 2, 3, 0])
    assert got.tolist() == [0.5, 2, 1.5, 0]
    assert field.sample([[0, 0], [1, 0], [3, 1]]).tolist() == [0, 3, 0]


def test_the_gradient_of_a_ramp_is_its_slope_even_at_the_edges():
    field = Field((4, 5), (8, 5))
    field.values = 6 * np.arange(4)[:, None] - np.arange(5)
    assert field.gradient([[0, 0], [3, 2], [8, 5]]).tolist() == [[3, -1]] * 3


@pytest.mark.parametrize(
    "arguments",
    [
        {"shape": (0, 2)},
        {"shape": (10**6, 10**6)},
        {"extent": 0},
        {"extent": (1, 2, 3)},
        {"diffusion": -1},
        {"decay": math.nan},
        {"regrowth": -1},
        {"cap": -1},
    ],
)
def test_an_impossible_field_is_refused(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        Field(**{"shape": (2, 2), "extent": 1} | arguments)
