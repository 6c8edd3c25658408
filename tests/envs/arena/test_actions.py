from collections import Counter

import pytest

from neuroevo_envs.arena.names import ACTIONS, MOVES
from tests.envs.arena.scenes import Scene, stats

PLAIN = ("...", ".^.", "...")
STRONG, WEAK = stats(strength=100), stats(strength=1)


def outcomes(scene, orders, outcome, seeds=200):
    """How often each `outcome(scene)` follows one tick of `orders`."""
    return Counter(outcome(scene.restart(seed).tick(*orders)) for seed in range(seeds))


def facing(scene):
    return scene[0].facing


def in_the_open(*rows):
    return Scene(*["." * 13] * 3, *(row.center(13, ".") for row in rows), *["." * 13] * 3)


def test_actions_have_their_classic_numbers():
    assert [ACTIONS[n] for n in (1, 4, 8, 9, 14, 15, 16)] == [
        *("turn_left", "face_food", "rest", "set_red", "clear_yellow", "repeat", "random")
    ]
    assert MOVES[:5] == ("forward", "backward", "sidestep_right", "sidestep_left", "stay")


@pytest.mark.parametrize(
    ("order", "faces", "cell"),
    [
        ("nothing stay", "up", (1, 1)),
        ("turn_left", "left", (1, 1)),
        ("turn_right", "right", (1, 1)),
        ("turn_around", "down", (1, 1)),
        ("forward", "up", (0, 1)),
        ("backward", "up", (2, 1)),
        ("sidestep_right", "up", (1, 2)),
        ("sidestep_left", "up", (1, 0)),
        ("turn_right forward", "right", (1, 2)),
        ("turn_right sidestep_right", "right", (2, 1)),
        ("repeat move_repeat", "up", (1, 1)),
    ],
)
def test_a_move_is_relative_to_the_new_facing_and_leaves_it(order, faces, cell):
    standing = Scene(*PLAIN).tick(order)[0]
    assert (standing.facing, standing.cell) == (faces, cell)


@pytest.mark.parametrize(
    ("thing", "mark"),
    [("food", "*"), ("food", "!"), ("wall", "#"), ("hazard", "~"), ("entity", "^")],
)
def test_facing_takes_the_nearest_within_sight_along_the_longer_axis(thing, mark):
    assert facing(in_the_open(f"...^..{mark}", f"...{mark}...").tick(f"face_{thing}")) == "down"
    assert facing(in_the_open("..^..", f"{mark}....").tick(f"face_{thing}")) == "left"
    assert facing(in_the_open("..^..", ".....", f"{mark}....").tick(f"face_{thing}")) == "up"


def test_facing_breaks_ties_at_random():
    two_things = outcomes(in_the_open("*.^.*"), ["face_food"], facing)
    two_axes = outcomes(in_the_open(".^.", "..*"), ["face_food"], facing)
    assert two_things == pytest.approx({"left": 100, "right": 100}, abs=25)
    assert two_axes == pytest.approx({"down": 100, "right": 100}, abs=25)


def test_facing_ignores_the_cell_underfoot():
    assert (
        facing(in_the_open("..>~.", ".....", "...~.").act("forward").tick("face_hazard")) == "down"
    )


def test_memory_bits_are_set_and_cleared_one_by_one():
    scene = Scene(*PLAIN)
    orders = "set_red", "set_yellow", "set_blue", "clear_yellow", "clear_red", "clear_blue"
    assert ["+".join(scene.act(order)[0].memory) for order in orders] == [
        *("red", "red+yellow", "red+blue+yellow", "red+blue", "blue", "")
    ]


def test_an_early_rest_still_moves_and_refills_the_energy():
    scene = Scene(*PLAIN, seats=[stats(recovery=100, efficiency=100)]).act("rest forward")
    assert (scene.state.tick, scene[0].cell, scene[0].energy) == (18, (0, 1), 7)


def test_repeat_replays_the_last_concrete_action_and_move():
    scene = Scene(*PLAIN).act("turn_right forward").act("repeat move_repeat")
    assert (scene[0].facing, scene[0].cell) == ("down", (2, 2))
    assert scene.act("repeat move_repeat")[0].cell == (2, 1)


def test_random_is_uniform_over_the_concrete_ones_and_is_what_repeat_replays():
    def last(scene):
        return int(scene.state.bodies[0].last_action), scene[0].cell

    counts = outcomes(Scene(*PLAIN), ["random"], lambda scene: last(scene)[0], 900)
    assert counts == pytest.approx(dict.fromkeys(range(15), 60), abs=25)
    cells = outcomes(Scene(*PLAIN), ["move_random"], lambda scene: last(scene)[1], 300)
    assert cells == pytest.approx(
        dict.fromkeys([(0, 1), (1, 0), (1, 1), (1, 2), (2, 1)], 60), abs=22
    )
    scene = in_the_open("^")
    for seed in range(10):
        row, col = scene.restart(seed).act("move_random")[0].cell
        assert scene.act("move_repeat")[0].cell == (2 * row - 3, 2 * col - 6)


def test_a_wall_cannot_be_entered():
    assert Scene(">#").tick("forward")[0].cell == Scene("^.").tick("forward")[0].cell == (0, 0)


def test_a_mover_that_loses_stays_and_pays_a_point():
    scene = Scene(">^.", seats=[WEAK, STRONG]).tick("forward")
    assert [(each.cell, each.score) for each in scene[:]] == [((0, 0), -1), ((0, 1), 1)]


def test_an_occupant_that_loses_goes_to_any_free_side_and_pays_a_point():
    scene = Scene("#~#", ">^*", "###", seats=[stats(strength=100), stats(strength=1, charisma=1)])
    found = outcomes(scene, ["forward"], lambda s: (s[0].cell, s[0].score, s[1].cell), 150)
    refuges = [(1, 0), (0, 1), (1, 2)]
    assert found == pytest.approx({((1, 1), 1, cell): 50 for cell in refuges}, abs=18)


def test_an_occupant_that_has_just_arrived_goes_back_and_the_winner_eats():
    scene = Scene("...", ">*<", "...", seats=[stats(strength=100, charisma=1), WEAK])
    found = outcomes(scene, ["forward"] * 2, lambda s: tuple((e.cell, e.score) for e in s[:]), 40)
    assert set(found) == {(((1, 1), 11), ((1, 2), -1))}


def test_moves_come_in_random_order_and_a_pushed_entity_forfeits_its_own():
    scene = Scene("#.#", ">^#", seats=[STRONG, WEAK])
    found = outcomes(scene, ["forward"] * 2, lambda s: (s[1].score, s[1].cell), 400)
    # Had it moved after being pushed to the left, a wall would have denied it.
    assert found == pytest.approx({(0, (0, 1)): 200, (-1, (0, 1)): 100, (-1, (1, 0)): 100}, abs=30)
    scene = Scene("..#", ">^#", seats=[STRONG, WEAK])
    assert (0, 0) not in outcomes(scene, ["forward"] * 2, lambda s: s[1].cell, 40)


def test_a_resting_entity_eats_what_it_is_pushed_onto():
    scene = Scene("#*#", ">^#", seats=[stats(strength=100), stats(strength=1, charisma=1)])
    scores = {scene.restart(seed).act("", "rest").tick("forward")[1][1:5] for seed in range(12)}
    assert scores == {(9, (0, 1), "up", 0), (-1, (1, 0), "up", 0)}


def test_food_goes_and_a_hazard_stays():
    scene = Scene(">*!~.")
    for _ in range(4):
        scene.act("forward")
    assert scene.board == ["...~."]
