"""What marks out each classic player."""

import numpy as np
import pytest

from neuroevo_envs.core.errors import InputError
from neuroevo_envs.organisms import classic
from neuroevo_envs.organisms.classic import tiles
from neuroevo_envs.organisms.match import Match
from neuroevo_envs.organisms.settings import World

LEAN = {"double_prob": 0.002}


def played(player, seed=0, **settings):
    match = Match(World(**settings), [player], seed)
    match.run(match.world.rounds)
    return match


def populations(player, games, **settings):
    return [played(player, seed, **settings).tallies["population"][0] for seed in range(games)]


def rounds(player, seed=0, **settings):
    """A match after each of its rounds."""
    match = Match(World(**settings), [player], seed)
    while not match.is_over:
        match.run(match.round + 1)
        yield match


def memories(match, player):
    """Those of the living, in row order."""
    return match.state["minds"][player][: match.world.cells][occupied(match).ravel()]


def occupied(match):
    return match.board().species >= 0


def neighbour_counts(cells):
    return sum(np.roll(cells, step, axis).astype(int) for step in (1, -1) for axis in (0, 1))


def test_idle_stays_one_and_moves_only_onto_food():
    moves, before = 0, None
    for match in rounds("idle", rounds=1500, food_prob=0.005, double_prob=0):
        board = match.board()
        assert match.tallies["population"][0] == 1
        if before is not None and not np.array_equal(board.species, before.species):
            moves += 1
            assert before.food[board.species == 0] > 0
            assert before.food[before.species == 0] == 0
        before = board
    assert moves > 5


def test_checkerboard_has_far_fewer_adjacent_pairs_than_chance():
    for seed in range(3):
        cells = occupied(played("checkerboard", seed, **LEAN))
        by_chance = 4 * (cells.sum() - 1) / (cells.size - 1)
        assert neighbour_counts(cells)[cells].mean() < by_chance / 2


def test_a_checkerboard_that_does_not_copy_shows_0_and_moves_as_before():
    copying, silent = (
        played("checkerboard", rounds=600, checkerboard_copies=copies).board()
        for copies in (True, False)
    )
    np.testing.assert_array_equal(copying.energy, silent.energy)
    assert silent.shown.max() == 0 < copying.shown.max()


def test_checkerboard_settles_at_30_to_50_percent_of_the_lean_world():
    assert 90 <= np.median(populations("checkerboard", 9, **LEAN)) <= 150


def test_checkerboard_collapses_when_food_is_worth_two_moves():
    assert np.median(populations("checkerboard", 41, food_energy=20, **LEAN)) <= 10


def test_life_cycle_divides_only_as_an_adult():
    """One organism's age is pinned, and its offspring are counted."""

    def births(age):
        match = Match(World(rounds=600, food_prob=0.2), ["life-cycle"], 0)
        while not match.is_over and match.tallies["population"][0] == 1:
            memory = match.state["minds"]["life_cycle"]
            memory["age"], memory["gain"], memory["childs_adult_age"] = age - 1, 20, 50
            match.run(match.round + 1)
        return match.tallies["population"][0] - 1

    assert [births(age) for age in (49, 50, 349, 350, 999)] == [0, 1, 1, 0, 0]


def test_life_cycle_hands_down_its_ages_and_starts_again_at_1000():
    oldest = [
        memories(match, "life_cycle")["age"].max() for match in rounds("life-cycle", rounds=1001)
    ]
    assert oldest[998] == 999
    assert max(oldest[999:]) < 999
    ages = memories(played("life-cycle", **LEAN), "life_cycle")
    assert np.all(ages["old_age"] - ages["adult_age"] == 300)
    assert np.ptp(ages["adult_age"]) > 2


def test_life_cycle_elders_are_better_fed_than_adults():
    match = played("life-cycle", **LEAN)
    ages, energy = memories(match, "life_cycle"), match.board().energy[occupied(match)]
    is_elder = ages["age"] >= ages["old_age"]
    assert energy[is_elder].mean() > energy[~is_elder].mean() + 50


def test_octopus_first_grows_a_cross():
    for match in rounds("octopus", rows=21, cols=21, rounds=30):
        match.state["energy"][:] = 500  # so that none is away feeding
    row, col = divmod(match.tallies["founded_on"][0], 21)
    cross = np.zeros((21, 21), bool)
    cross[10, 8:13] = cross[8:13, 10] = True  # a cell for each 12 rounds
    assert np.array_equal(np.roll(occupied(match), (10 - row, 10 - col), (0, 1)), cross)


def test_octopus_forms_thin_arms_that_fork_and_stay_in_place():
    match = Match(World(rows=30, cols=30, food_prob=0.1), ["octopus"], 0)
    match.run(1500)
    cells, memory = occupied(match), memories(match, "octopus")
    in_line = [np.roll(cells, 1, axis) & np.roll(cells, -1, axis) for axis in (0, 1)]
    density = cells.mean()
    straight = (cells & (in_line[0] | in_line[1]) & (neighbour_counts(cells) == 2)).sum()
    assert straight / cells.sum() > 2 * 2 * density**2 * (1 - density) ** 2  # twice chance
    assert set(memory["joint"][memory["is_fork"]]) == {3, 4}
    match.run(1700)
    assert occupied(match)[cells].mean() > 0.9


def test_octopus_refills_a_gap():
    match = Match(World(rows=30, cols=30, food_prob=0.1), ["octopus"], 0)
    match.run(400)
    cells = occupied(match)
    gaps = np.flatnonzero(cells & np.roll(cells, 1, 0) & np.roll(cells, -1, 0))[::5]
    match.state["energy"][gaps], match.state["food"][gaps] = 1, 0
    match.run(405)
    assert occupied(match).flat[gaps].mean() < 0.5
    match.run(500)
    assert occupied(match).flat[gaps].mean() > 0.7


def tile_origins(match, tile):
    """Where each organism's external state puts the tile's corner, and the mark it stands on."""
    rows, cols = np.nonzero(occupied(match))
    shown = match.board().shown[rows, cols]
    x, y = shown & 7, shown >> 3 & 7
    origins = zip((rows - y) % len(tile), (cols - x) % len(tile[0]), strict=True)
    return list(origins), [tile[row][col] for row, col in zip(y, x, strict=True)]


@pytest.mark.parametrize(
    ("player", "given", "tile"),
    [
        ("farmland", "standard", tiles.TILES["standard"]),
        ("farmland", "compact", tiles.TILES["compact"]),
        ("farmland-compact", "standard", tiles.TILES["compact"]),
        ("farmland", "+++F/+F++/+FF+", ("+++F", "+F++", "+FF+")),
    ],
)
def test_farmland_keeps_to_its_streets_and_agrees_on_the_tile(player, given, tile):
    match = played(player, rows=24, cols=24, rounds=3000, farmland_tile=given, food_prob=0.02)
    origins, marks = tile_origins(match, tile)
    assert len(origins) > 30
    assert len(set(origins)) == 1
    assert marks.count("F") / len(marks) < 0.2 * "".join(tile).count("F") / len("".join(tile))


def test_farmland_comes_round_to_its_neighbours_view():
    tile = tiles.TILES["compact"]
    match = Match(World(rows=12, cols=12), ["farmland-compact"], 0)
    match.run(1000)
    misled = np.flatnonzero(occupied(match))[::6]
    memory = match.state["minds"]["farmland"]
    memory["x"][misled] = (memory["x"][misled] + 2) % 4
    match.run(1001)
    assert len(set(tile_origins(match, tile)[0])) > 1
    match.run(5000)
    assert len(set(tile_origins(match, tile)[0])) == 1


@pytest.mark.parametrize("name", tiles.TILES)
def test_the_built_in_tiles_are_sound(name):
    assert tiles.checked(list(tiles.TILES[name])) == tiles.TILES[name]


@pytest.mark.parametrize(
    ("tile", "cause"),
    [
        ("compcat", "Did you mean 'compact'"),
        ("++/F", "one length"),
        (["+" * 9, "F" * 9], "at most 8"),
        ("+x/FF", "mark 'x'"),
        ("FF/FF", "no street"),
        ("+++/+++/+++/FFF", "no farm beside the street in row 2"),
        ("++/FF/++/FF", "cannot be reached"),
        ("><F/FFF", "cannot be reached"),
        (3, "name or its rows"),
    ],
)
def test_an_unsound_tile_is_refused(tile, cause):
    with pytest.raises(InputError, match=cause):
        World.parse({"farmland_tile": tile})


def test_roamers_interval_is_inherited_with_a_small_change():
    match = Match(World(food_prob=0.1), ["roamer"], 0)
    assert memories(match, "roamer")["interval"].tolist() == [9]
    match.state["minds"]["roamer"]["interval"] = 40
    shifts = set()
    while match.round < 300:
        match.run(match.round + 1)
        minds = match.state["minds"][: match.world.cells][occupied(match).ravel()]
        children = minds[minds["key"] != -1]
        shifts |= set(children["roamer"]["interval"] - (children["key"] >> 2) % 1024)
        assert np.all(minds["roamer"]["round"] == match.round)
    assert shifts == {-1, 0, 1}
    assert abs(minds["roamer"]["interval"].mean() - 40) < 5


def test_roamer_walks_straight_and_slows_down_fourfold():
    settings = {"rows": 1, "cols": 200, "food_prob": 0, "rounds": 180, "roamer_slows_after": 72}
    match = Match(World(**settings), ["roamer"], 0)
    memory = match.state["minds"]["roamer"]
    memory["heading"], memory["threshold"] = 1, 1000
    start, walked = match.tallies["founded_on"][0], []
    for until in (72, 180):
        match.run(until)
        walked.append((np.flatnonzero(occupied(match)).item() - start) % 200)
    assert walked == [72 // 9, 72 // 9 + 108 // 36]


def test_roamers_threshold_rises_over_the_game_and_falls_with_rich_food():
    def thresholds(**settings):
        return memories(played("roamer", food_prob=0.05, **settings), "roamer")["threshold"] / 500

    late = thresholds(rounds=3000)
    assert thresholds(rounds=60).max() < 0.6
    assert 0.7 < np.median(late) < 0.85
    assert late.max() <= 0.95
    assert thresholds(rounds=3000, move_cost=2).max() < 0.7


@pytest.mark.parametrize("player", sorted(set(classic.PLAYERS) - {"idle"}))
@pytest.mark.parametrize(("food_energy", "max_energy"), [(60, 100), (300, 500), (10, 1000)])
def test_no_threshold_is_out_of_reach(player, food_energy, max_energy):
    settings = {"food_energy": food_energy, "max_energy": max_energy, "move_cost": 2}
    assert max(populations(player, 3, rounds=2500, food_prob=0.1, **settings)) > 8
