import random

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neuroevo_envs.core.errors import InputError
from tests.reference.stream import Stream
from tests.reference.walker import MOVES, Walker

UP, RIGHT, DOWN, LEFT = range(4)
ID = "neuroevo_envs:neuroevo/GridWalker-v0"


def make(**settings):
    return gym.make(ID, **settings).unwrapped


def board(*rows):
    return np.array([[mark == "#" for mark in row] for row in rows])


def compare_with_reference(seed, observation="index", **settings):
    """A walk that seldom crashes by choice, so that it gets far."""
    env = make(observation=observation, **settings)
    naive, chance = Walker(Stream(seed).uniform, **settings), random.Random(seed)
    seen, info = env.reset(seed=seed)
    path = [naive.position]
    while True:
        assert np.array_equal(seen, getattr(naive, observation)())
        assert (info, env.position, env.path) == (naive.info(), naive.position, path)
        assert np.array_equal(env.board, naive.board)
        if naive.over:
            return
        safe = [action for action, move in enumerate(MOVES) if not naive.is_blocked(*move)]
        action = chance.choice(safe if safe and chance.random() > 0.03 else range(4))
        seen, reward, terminated, truncated, info = env.step(action)
        assert (reward, terminated, truncated) == (naive.step(action), naive.over, False)
        path += [] if naive.over else [naive.position]


@settings(max_examples=200)
@given(
    seed=st.integers(0, 2**64 - 1),
    rows=st.integers(3, 16),
    cols=st.integers(3, 16),
    obstacle_prob=st.sampled_from([0, 0.05, 0.2, 1]),
    cylinder=st.booleans(),
    observation=st.sampled_from(["index", "bits"]),
)
def test_every_step_agrees_with_the_reference(seed, **settings):
    compare_with_reference(seed, **settings)


@pytest.mark.parametrize("cylinder", [False, True])
@pytest.mark.parametrize(("rows", "cols"), [(64, 64), (3, 64), (64, 3), (5, 63), (33, 40)])
def test_the_largest_boards_agree_with_the_reference(rows, cols, cylinder):
    for seed in range(6):
        compare_with_reference(seed, rows=rows, cols=cols, cylinder=cylinder)


def test_a_walk_can_fill_the_largest_cylinder():
    env = make(rows=64, cols=64, cylinder=True, obstacle_prob=0)
    env.reset(seed=0)
    for action in ([RIGHT] * 63 + [DOWN]) * 62:
        *_, terminated, _, info = env.step(action)
    assert terminated
    assert info == {"score": 62 * 64, "steps": 62 * 64, "avoidable": False}
    assert len(set(env.path)) == 62 * 64


def test_the_corner_sees_walls_to_the_north_and_west():
    nw, n, ne, w, sw = 1, 2, 4, 8, 32
    assert make(obstacle_prob=0).reset(seed=0)[0] == nw + n + ne + w + sw
    bits, _ = make(obstacle_prob=0, observation="bits").reset(seed=0)
    assert bits.tolist() == [1, 1, 1, 1, 0, 1, 0, 0]


def test_sight_and_moves_wrap_around_a_cylinder():
    env = make(rows=4, cols=5, cylinder=True)
    env.reset(options={"board": board("#####", ".....", "....#", "#####")})
    north, east, south_west = 7, 16, 32
    assert env.step(LEFT)[0] == north + east + south_west
    env.step(LEFT)
    assert env.position == (1, 4)


def test_the_fatal_move_scores_and_is_avoidable_only_if_a_move_was_free():
    env = make(obstacle_prob=1)
    env.reset(seed=0)
    assert env.step(DOWN)[1:] == (1.0, True, False, {"score": 1, "steps": 1, "avoidable": False})
    env.reset(options={"board": np.zeros((10, 10))})
    env.step(RIGHT)
    assert env.step(LEFT)[1:] == (1.0, True, False, {"score": 2, "steps": 2, "avoidable": True})


def test_boards_have_as_many_free_cells_as_the_chance_of_an_obstacle_implies():
    env = make()
    env.reset(seed=0)
    free = [env.reset() and np.count_nonzero(env.board == 0) for _ in range(2000)]
    assert np.mean(free) == pytest.approx(64 - 0.05 * 63, abs=0.15)


@pytest.mark.parametrize("form", [np.array, lambda cells: (cells * -2.5).tolist()])
def test_a_given_board_reads_back_with_its_border_blocked(form):
    env = make(rows=4, cols=5)
    env.reset(options={"board": form(board(".....", "..#..", ".....", "....."))})
    assert np.array_equal(env.board, board("#####", "#.#.#", "#...#", "#####"))


def test_a_given_board_keeps_its_last_column_on_the_widest_cylinder():
    cells = np.ones((3, 64))
    cells[1, 0:63] = 0
    env = make(rows=3, cols=64, cylinder=True)
    env.reset(options={"board": cells})
    assert np.array_equal(env.board, cells)


def test_the_vector_env_takes_a_given_board():
    envs = gym.make_vec(ID, 3, obstacle_prob=1)
    assert envs.reset(options={"board": np.zeros((10, 10))})[0].tolist() == [47] * 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"board": np.ones((10, 10))}, "blocks the start"),
        ({"board": np.zeros((8, 8))}, r"\(10, 10\) with the border, not the shape \(8, 8\)"),
        ({"board": [[0, 0], [0]]}, "same length"),
        ({"board": "....."}, "array of numbers"),
        ({"board": None}, "array of numbers"),
        ({"board": np.full((10, 10), np.nan)}, "array of numbers"),
        ({"bord": np.zeros((10, 10))}, "Did you mean 'board'"),
    ],
)
def test_a_bad_board_is_refused_and_the_game_goes_on(options, message):
    env = make(obstacle_prob=0)
    env.reset(seed=0)
    env.step(RIGHT)
    with pytest.raises(InputError, match=message):
        env.reset(options=options)
    assert env.path == [(1, 1), (1, 2)]


@pytest.mark.parametrize(
    ("key", "value", "limit"),
    [
        ("obstacle_prob", -0.1, "0"),
        ("obstacle_prob", 1.5, "1"),
        ("obstacle_prob", float("nan"), "finite"),
        ("rows", 2, "3"),
        ("cols", 65, "64"),
    ],
)
def test_a_setting_out_of_range_names_itself_and_its_limit(key, value, limit):
    with pytest.raises(InputError, match=f"{key}: .*{limit}.*, not {value}"):
        make(**{key: value})
