"""Whole rounds, against the plain-Python reference and the invariants."""

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neuroevo_envs.arena import Entity, board
from neuroevo_envs.arena.position import advance_tick, board_of, standings
from neuroevo_envs.core.errors import InputError
from tests.envs.arena.scenes import stats
from tests.reference import arena as reference
from tests.reference.stream import Stream

FORAGER = {"rules": {"always": {"action": "face_food", "move": "forward"}}}
SHOVER = {"rules": {"always": {"action": "face_entity", "move": "forward"}}}
seeds = st.integers(0, 2**64 - 1)


def make(**changes):
    return gym.make("neuroevo_envs:neuroevo/Arena-v0", **changes).unwrapped


def reference_round(env, seed):
    game, dice = env.game, Stream(seed)
    kept = env.state.genes[: 1 + len(game.opponents)]
    everyone = [
        reference.Genes(*(each[name].tolist() for name in kept.dtype.names)) for each in kept
    ]
    everyone += [reference.random_genes(dice) for _ in range(game.entities - len(everyone))]
    shares = game.food, game.poison, game.hazard, game.wall
    return reference.Round(dice, everyone, game.rows, game.cols, shares)


CROWDS = [
    {},
    {"rows": 5, "cols": 6, "food": 0.1, "ticks": 120, "opponents": [SHOVER] * 8},
    {"rows": 1, "cols": 64, "entities": 9, "ticks": 120, "opponents": [FORAGER] * 3},
    {"rows": 64, "cols": 3, "entities": 32, "hazard": 0.3, "food": 0.2, "ticks": 60},
]


@pytest.mark.parametrize("changes", CROWDS)
@settings(max_examples=6)
@given(seed=seeds)
def test_every_tick_agrees_with_the_reference(changes, seed):
    env = make(**changes)
    env.reset(seed=seed)
    plain, state = reference_round(env, seed), env.state
    for tick in range(env.game.ticks):
        due = state.due[: state.due_count].tolist()
        noticed = state.bodies["noticed"][due].tolist()
        advance_tick(state)
        plain.play_tick()
        assert noticed == [sum(1 << p for p in plain.bodies[seat].noticed) for seat in due], tick
        if due:
            assert [(e.cell, round(e.score, 6), set(e.memory)) for e in standings(state)] == [
                (body.cell, round(body.score, 6), body.memory) for body in plain.bodies
            ]
    assert "".join(board_of(state)) == "".join(plain.board.values())
    assert state.random == plain.dice.counter


@settings(max_examples=25)
@given(seeds, st.integers(3, 9), st.integers(3, 9), st.sampled_from([0, 0.2, 0.5]))
def test_each_entity_has_a_cell_of_its_own_and_none_is_in_a_wall(seed, rows, cols, wall):
    count = min(int(rows * cols * (0.9 - wall)), 32)
    crowd = {"entities": count, "opponents": [SHOVER] * (count // 2), "ticks": 60}
    env = make(rows=rows, cols=cols, food=0, wall=wall, **crowd)
    env.reset(seed=seed)
    state = env.state
    grid, walls = board.grid(state), board.grid(state) == board.WALL
    for _ in range(60):
        advance_tick(state)
        cells = sorted(each.cell for each in standings(state))
        assert cells == [tuple(cell) for cell in np.argwhere(grid & board.ENTITY)]
        assert not (grid[walls] != board.WALL).any()


def test_boards_have_their_shares_and_entities_start_fresh_on_empty_cells():
    env, marks, facings = make(), Counter(), Counter()
    for seed in range(50):
        env.reset(seed=seed)
        rows = env.board
        marks.update("".join(rows))
        facings.update(each.facing for each in env.standings)
        starts = {(rows[e.cell[0]][e.cell[1]], e.score, e.memory) for e in env.standings}
        assert starts == {(".", 0, ())}
    shares = {mark: count / marks.total() for mark, count in marks.items()}
    assert shares == pytest.approx({".": 0.4, "*": 0.45, "!": 0.05, "~": 0.05, "#": 0.05}, abs=0.01)
    assert facings == pytest.approx(dict.fromkeys(["up", "right", "down", "left"], 250), abs=45)


def test_a_step_is_an_activation_and_the_rewards_sum_to_the_score():
    env = make(stats=stats(dexterity=100, efficiency=100, recovery=100))
    env.reset(seed=3)
    total, ticks, truncated = 0, [], False
    while not truncated:
        ticks.append(env.tick)
        observation, reward, terminated, truncated, info = env.step((4, 0))
        total += reward
        assert not terminated
    assert ticks == [tick for tick in range(250) if tick % 24 < 7]
    assert total == pytest.approx(info["score"]) == env.standings[0].score
    assert info["steps"] == len(ticks)
    assert (info["rank"], info["won"], observation.any()) == (1, True, False)


def test_the_highest_priority_fires_and_ties_are_drawn_at_random():
    rules = {
        "wall_left": {"priority": 60, "action": "set_red"},
        "wall_right": {"priority": 60, "action": "set_blue"},
        "wall_adjacent": {"priority": 59, "action": "set_yellow"},
    }
    opponent = Entity.parse({"stats": stats(wisdom=100), "rules": rules})
    env = make(rows=2, cols=1, entities=2, food=0, poison=0, hazard=0, wall=0, opponents=opponent)
    fired = Counter()
    for seed in range(200):
        env.reset(seed=seed, options={"places": [(0, 0, "up"), (1, 0, "up")]})
        advance_tick(env.state)
        fired[env.standings[1].memory] += 1
    assert fired == pytest.approx({("red",): 100, ("blue",): 100}, abs=25)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"entities": 161}, "161 entities need as many empty cells, but a 20 × 20 board .* 160"),
        ({"rows": 3, "cols": 3}, "20 entities need as many empty cells"),
        ({"food": 0.85}, "has 0 on average"),
        ({"food": 0.9}, "sum to 1.05"),
        ({"rows": 65}, "rows: should be less than or equal to 64"),
        ({"stats": [50] * 7}, "stats: there are 8, not 7"),
        ({"stats": {"wisdom": 60}}, "stats: should sum to 400, not 410"),
        ({"entities": 2, "opponents": [FORAGER] * 2}, "2 opponents and the learner"),
        ({"opponents": ["nobody.toml"]}, "there is no entity file at nobody.toml"),
    ],
)
def test_impossible_settings_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        make(**changes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"board": [".."]}, "should be 1 rows of 3 marks"),
        ({"board": ["..x"]}, "unknown mark 'x'"),
        ({"board": ["#.."], "places": [(0, 0, "up")]}, "on a wall"),
        ({"places": [(0, 3, "up")]}, "off the 1 × 3 board"),
        ({"places": []}, "need a place each"),
    ],
)
def test_an_impossible_position_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        make(rows=1, cols=3, entities=1).reset(options=options)


def test_the_picture_shows_facing_rest_memory_and_scores():
    env = make(render_mode="rgb_array")
    env.reset(seed=0)
    pictures, body = [env.render()], env.state.bodies[5]
    for field, value in [("facing", body.facing ^ 1), ("energy", 0), ("score", 4000)]:
        body[field] = value
        pictures.append(env.render())
    for memory in (1, 2, 4):
        body.memory = memory
        pictures.append(env.render())
    assert len({picture.tobytes() for picture in pictures}) == 7
