import numpy as np
import pytest

from neuroevo_envs.arena.names import PERCEPTS
from tests.envs.arena.scenes import Scene, stats

OPEN = "........."
SIDES = {"in_front": (0, 1), "left": (-1, 0), "right": (1, 0), "behind": (0, -1)}
NEARBY = {"food": "*", "obstacle": "#", "entity": "v"}


def field(marks=()):
    """Eleven cells a side, with an entity in the middle that faces right, and is seated first."""
    rows = [["."] * 11 for _ in range(11)]
    for (down, right), mark in {(0, 0): ">", **dict(marks)}.items():
        rows[5 + down][5 + right] = mark
    scene = Scene(*map("".join, rows))
    scene.places.sort(key=lambda place: place[:2] != (5, 5))
    return scene.restart(0)


def test_percepts_have_their_classic_numbers():
    numbers = {0: "always", 4: "entity_gone", 7: "low_energy", 13: "red_turned_on", 19: "chance"}
    numbers |= {21: "wall_left", 30: "food_right", 36: "all_clear", 42: "wholesome_in_front"}
    assert {number: PERCEPTS[number] for number in numbers} == numbers
    assert len(PERCEPTS) == 43


def test_in_the_open_all_is_clear_and_nothing_else():
    assert field().act().noticed() == {"all_clear"}


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(
    ("thing", "mark"),
    [("wall", "#"), ("hazard", "~"), ("food", "*"), ("food", "!"), ("entity", "^")],
)
def test_a_neighbour_is_noticed_on_its_side_and_as_adjacent(thing, mark, side):
    taste = {"*": {"wholesome_in_front"}, "!": {"poison_in_front"}}.get(mark, set())
    expected = {f"{thing}_{side}", f"{thing}_adjacent"} | (taste if side == "in_front" else set())
    assert field({SIDES[side]: mark}).act().noticed() == expected


def test_a_diagonal_is_not_adjacent():
    assert field({(1, 1): "#", (-1, 1): "*", (1, -1): "^"}).act().noticed() == {"all_clear"}


def test_the_outside_is_wall():
    assert Scene("^").act().noticed() == {"wall_adjacent", *(f"wall_{side}" for side in SIDES)}


@pytest.mark.parametrize(("thing", "mark"), [*NEARBY.items(), ("food", "!"), ("obstacle", "~")])
def test_a_thing_appears_and_goes_at_three_steps(thing, mark):
    scene, routine = field({(-2, 2): mark}), {"all_clear", "low_energy"}
    seen = [scene.act(order).noticed() - routine for order in ("forward", "", "backward")]
    assert seen == [{f"{thing}_appeared"}, set(), {f"{thing}_gone"}]


def test_everything_counts_as_false_before_the_first_activation():
    scene = Scene(*[OPEN] * 4, "....>..*.", *[OPEN] * 4, seats=[stats(wisdom=100)])
    assert "food_appeared" in scene.noticed()
    assert "food_appeared" not in scene.act().noticed()


def test_a_change_that_was_missed_is_not_noticed_later():
    scene = Scene(*[OPEN] * 4, "....>..*.", *[OPEN] * 4, seats=[stats(wisdom=1)])
    seed = next(s for s in range(50) if "food_appeared" not in scene.restart(s).noticed())
    assert "food_appeared" not in scene.restart(seed).act().noticed()


@pytest.mark.parametrize("colour", ["red", "blue", "yellow"])
def test_a_memory_bit_is_noticed_when_it_changes(colour):
    scene, routine = field(), {"all_clear", "low_energy"}
    orders = f"set_{colour}", f"set_{colour}", f"clear_{colour}", f"clear_{colour}"
    seen = [scene.act(order).noticed() - routine for order in orders]
    assert seen == [{f"{colour}_turned_on"}, set(), {f"{colour}_turned_off"}, set()]


def test_energy_is_low_for_the_last_two_activations_and_then_comes_a_rest():
    scene = field()  # an efficiency of 50 gives five activations
    seen = [scene.act().noticed() - {"all_clear"} for _ in range(6)]
    assert seen == [set(), set(), {"low_energy"}, {"low_energy"}, {"rested"}, set()]


@pytest.mark.parametrize(
    ("mark", "event"), [("#", "move_denied"), ("*", "ate"), ("!", "ate"), ("~", "hurt")]
)
def test_an_event_is_noticed_once(mark, event):
    scene = field({(0, 1): mark})
    assert scene.act("forward").noticed() & {"move_denied", "ate", "hurt", "pushed"} == {event}
    scene.act("backward")
    assert event not in scene.noticed()


@pytest.mark.parametrize(
    ("strength", "mover", "occupant"), [(100, set(), {"pushed"}), (1, {"move_denied"}, set())]
)
def test_only_the_loser_of_a_push_has_an_event(strength, mover, occupant):
    scene = Scene("><", seats=[stats(strength=strength, dexterity=50)]).act("forward")
    events = {"move_denied", "pushed"}
    assert (scene.noticed(0) & events, scene.noticed(1) & events) == (mover, occupant)


def test_always_is_never_missed_chance_is_a_tenth_and_wisdom_sets_the_misses():
    seats = [stats(wisdom=1, dexterity=100, efficiency=100, recovery=100)] * 15
    seats += [stats(wisdom=100, dexterity=100, efficiency=90, recovery=100)] * 15
    scene, seen = Scene("^" * 30, seats=seats, fallible=True), []
    while len(seen) < 200:
        if scene.infos["entity_0"]["due"]:
            seen.append(list(scene.observations.values()))
        scene.tick()
    foolish, wise = np.reshape(seen, (200, 2, 15, 43)).mean((0, 2))
    wall, chance = PERCEPTS.index("wall_in_front"), PERCEPTS.index("chance")
    assert foolish[0] == wise[0] == 1
    assert (foolish[wall], wise[wall]) == (
        pytest.approx(0.7, abs=0.025),
        pytest.approx(0.99, abs=0.006),
    )
    assert (foolish[chance], wise[chance]) == pytest.approx((0.07, 0.099), abs=0.015)
