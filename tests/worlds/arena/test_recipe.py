import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neuroevo.worlds.arena.recipe import Lineage
from neuroevo_envs.arena import Arena, Entity
from neuroevo_envs.arena.names import PERCEPTS
from tests.envs.arena.scenes import stats
from tests.reference import arena as reference
from tests.reference.stream import Stream

CHILDREN = (6, 4, 3, 2, 2)
BRIEF = Arena(ticks=1, food=0, poison=0, hazard=0)
seeds = st.integers(0, 2**62)


def plain(genes):
    return [reference.Genes(*(part.tolist() for part in each)) for each in genes.tolist()]


def broods(parent, count):
    """`count` times 17 children of one parent."""
    lineage, children = Lineage(BRIEF, CHILDREN, 0), []
    for seed in range(count):
        lineage.living["genes"] = parent
        lineage.play(seed, 1)
        children.append(lineage.living["genes"][:17].copy())
    return np.concat(children)


@st.composite
def splits(draw):
    """Valid stats, often at their limits."""
    values = []
    for later in range(7, -1, -1):
        left = 400 - sum(values)
        low, high = max(1, left - 100 * later), min(100, left - later)
        values.append(draw(st.sampled_from([low, high]) | st.integers(low, high)))
    return draw(st.permutations(values))


@settings(max_examples=3)
@given(seeds)
def test_generations_agree_with_the_reference(seed):
    lineage, dice = Lineage(Arena(), CHILDREN, seed), Stream(seed)
    everyone = [reference.random_genes(dice) for _ in range(20)]
    for played in range(5):
        dice = Stream(seed + 1 + played)
        scores = reference.Round(dice, everyone).play()
        everyone = reference.next_generation(dice, everyone, scores)
    lineage.play(seed + 1, 5)
    assert plain(lineage.living["genes"]) == everyone
    assert lineage.ranked["score"] == pytest.approx(sorted(scores, reverse=True))


@given(splits(), st.sampled_from([1, 100]), seeds)
def test_genes_stay_valid_after_any_mutations(split, priority, seed):
    rules = {percept: {"priority": priority} for percept in PERCEPTS[1:]}
    lineage = Lineage(BRIEF, CHILDREN, seed)
    lineage.living["genes"] = Entity.parse({"stats": split, "rules": rules}).genes()
    for played in range(5):
        lineage.play(seed + played, 1)
        genes = lineage.living["genes"]
        assert (genes["stats"].sum(1) == 400).all()
        for values in (genes["stats"], genes["priorities"][:, 1:]):
            assert 1 <= values.min() <= values.max() <= 100
        assert not genes["priorities"][:, 0].any()
        assert (genes["actions"].max() < 17, genes["moves"].max() < 7) == (True, True)


@pytest.mark.parametrize(
    ("mutation", "redraw", "shift", "largest", "change", "raised"),
    [(1, 0.01, 0.1, 3, 0.25, 2), (100, 0.05, 0.2, 10, 0.5, 6)],
)
def test_the_mutation_stat_sets_how_children_differ(
    mutation, redraw, shift, largest, change, raised
):
    rules = {percept: {"priority": 50} for percept in PERCEPTS[1:]}
    parent = Entity.parse({"stats": stats(mutation=mutation), "rules": rules}).genes()
    children = broods(parent, 1000)
    actions, moves = ((children[name] != parent[name]).mean() for name in ("actions", "moves"))
    assert (actions, moves) == pytest.approx(
        (redraw * 0.8 * 16 / 17, redraw * 0.2 * 6 / 7), rel=0.1
    )
    shifts = children["priorities"][:, 1:].astype(int) - 50
    assert (shifts != 0).mean() == pytest.approx(shift, rel=0.02)
    assert set(shifts.flat) == set(range(-largest, largest + 1))
    changes = children["stats"].astype(int) - parent["stats"]
    assert changes.any(1).mean() == pytest.approx(change, abs=0.025)
    assert (changes.max(), (changes > 0).sum(1).max()) == (largest, raised)


def test_a_percept_that_is_left_out_stays_left_out():
    assert not broods(Entity(rules={}).genes(), 20)["priorities"].any()


def test_the_top_five_have_6_4_3_2_and_2_children_and_ties_go_by_chance():
    lineage, counts = Lineage(BRIEF, CHILDREN, 0), []
    for seed in range(2000):
        lineage.living["genes"], lineage.living["is_marked"] = Entity(rules={}).genes(), False
        lineage.living["is_marked"][0] = True
        lineage.play(seed, 1)
        place = lineage.ranked["is_marked"].argmax()
        counts.append(lineage.living["is_marked"].sum())
        assert counts[-1] == (*CHILDREN, *[0] * 15)[place]
    assert np.mean(np.array(counts) > 0) == pytest.approx(5 / 20, abs=0.03)


def test_random_stats_are_uniform_over_the_valid_splits():
    founders = [Lineage(BRIEF, CHILDREN, seed).living["genes"]["stats"] for seed in range(300)]
    values, ways = np.concat(founders), np.ones(1)
    for _ in range(7):
        ways = np.convolve(ways, np.r_[0, np.ones(100)])
    chances = ways[400 - np.arange(1, 101)]
    for column in (0, 7):
        shares = np.bincount((values[:, column] - 1) // 20) / len(values)
        assert shares == pytest.approx(chances.reshape(5, 20).sum(1) / chances.sum(), abs=0.016)
