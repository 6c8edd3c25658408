"""Each stat's effect. Wisdom is with the percepts, and mutation with the recipe."""

import pytest

from tests.envs.arena.scenes import Scene, stats


def activations(count, **fixed):
    """The ticks of an idle entity's first activations."""
    scene = Scene("^", seats=[stats(**fixed)])
    return [0] + [int(scene.act().state.tick) for _ in range(count - 1)]


@pytest.mark.parametrize(("lead", "share"), [(0, 1 / 2), (5, 103 / 121), (10, 241 / 242), (11, 1)])
def test_strength_wins_pushes_but_for_luck_of_up_to_five_each(lead, share):
    scene = Scene(">^", seats=[stats(strength=50 + lead), stats(strength=50)])
    wins = sum(scene.restart(seed).tick("forward")[0].score == 1 for seed in range(300))
    assert wins / 300 == pytest.approx(share, abs=3 * (share * (1 - share) / 300) ** 0.5)


@pytest.mark.parametrize(
    ("dexterity", "ticks"),
    [(1, [0, 5, 10, 28, 33, 38]), (100, [0, 1, 2, 20, 21, 22]), (60, [0, 2, 5, 23, 25, 28])],
)
def test_dexterity_sets_the_wait_and_its_fractions_carry_across_rests(dexterity, ticks):
    # At 60 the wait is 2.616 ticks.
    assert activations(6, dexterity=dexterity, efficiency=1, recovery=100) == ticks


@pytest.mark.parametrize(("constitution", "share"), [(1, 1), (34, 0.75), (100, 0.25)])
def test_constitution_softens_poison_and_each_tick_on_a_hazard(constitution, share):
    seats = [stats(constitution=constitution, charisma=100)]
    assert Scene(">!", seats=seats).tick("forward")[0].score == -10 * share
    assert Scene(">~", seats=seats).tick("rest forward").tick().tick()[0].score == -3 * share


@pytest.mark.parametrize(("efficiency", "count"), [(1, 3), (13, 3), (14, 4), (88, 7), (100, 7)])
def test_efficiency_sets_the_activations_before_a_rest(efficiency, count):
    ticks = activations(count + 1, efficiency=efficiency, dexterity=100, recovery=1)
    assert ticks == [*range(count), count - 1 + 30]


@pytest.mark.parametrize(("recovery", "rest"), [(1, 30), (50, 24), (95, 19), (96, 18), (100, 18)])
def test_recovery_sets_the_length_of_a_rest(recovery, rest):
    assert activations(4, recovery=recovery, dexterity=100, efficiency=1)[3] == 2 + rest


@pytest.mark.parametrize(("charisma", "worth"), [(1, 10), (34, 10 + 5 / 3), (100, 15)])
def test_charisma_adds_to_food(charisma, worth):
    scene = Scene(">*", seats=[stats(charisma=charisma)]).tick("forward")
    assert scene.rewards["entity_0"] == pytest.approx(worth)
