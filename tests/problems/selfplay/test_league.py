import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from examples import kuhn_poker
from neuroevo.engines.seated.deals import Rounds
from neuroevo.playing.seated.duels import Duels
from neuroevo.playing.seated.ratings import elo, equilibrium
from neuroevo.problems.selfplay.league import League
from neuroevo.problems.selfplay.settings import LeagueSettings
from neuroevo.problems.selfplay.sparring import rivals_for
from tests.toy_seated import WEIGHTED_RPS


def league_of(champions, margin, room):
    """Each champion is a genome of one gene."""
    league = League.empty(1)
    for generation, champion in enumerate(champions):
        margins = [[margin(champion, int(member))] for member in league.genomes]
        first = torch.tensor(margins).double().view(-1, 1)
        duels, rounds = Duels(first, 0 * first), Rounds(torch.zeros(1))
        league = league.joined_by(torch.tensor([float(champion)]), generation, duels, rounds, room)
    return league


@settings(max_examples=20)
@given(arrays(float, (5, 5), elements=st.integers(-9, 9)))
def test_no_player_beats_the_equilibrium(table):
    shares = equilibrium(table - table.T)
    assert shares.sum() == pytest.approx(1)
    assert ((table - table.T) @ shares).max() < 0.01


def test_three_points_in_four_are_191_rating_points():
    assert np.diff(elo(np.array([[0.5, 0.25], [0.75, 0.5]]), 10**6)) == pytest.approx(191, abs=0.5)


def test_copies_of_a_champion_never_push_out_an_old_lesson():
    league = league_of([0, 1, *[2] * 9], lambda a, b: WEIGHTED_RPS[a][b], room=3)
    assert league.born.tolist() == [0, 1, 10]
    assert league.shares.tolist() == pytest.approx([0.25, 0.5, 0.25], abs=1e-4)


def test_where_one_champion_is_safe_it_plays_alone_and_ratings_go_on_rising():
    early, late = (league_of(range(count), lambda a, b: a - b, room=4) for count in (5, 10))
    assert late.shares.tolist() == [0, 0, 0, 1]
    assert late.ratings[-1] > early.ratings[-1] > 0


def test_of_champions_that_nobody_beats_the_latest_is_saved():
    league = league_of([0, 5, 2, 1], lambda a, b: a * (b == 0) - b * (a == 0), room=4)
    assert league.safest().genomes.tolist() == [[1]]


def test_candidates_meet_the_mixture_the_latest_and_the_past_in_their_shares():
    league = league_of([9, 1, 2, 3], lambda a, b: a - b, room=4)
    shares = LeagueSettings(latest=0.2, past=0.4)
    _, met = rivals_for((3, 20), league, shares, None, torch.Generator().manual_seed(0))
    assert [row.bincount().tolist() for row in met] == [[10, 2, 2, 6]] * 3


def test_the_examples_best_reply_wins_nothing_from_kuhns_own_solution():
    def plan(text):
        return tuple(map("pb".index, text.replace(" ", "")))

    solution = {plan("pbpp ppbb pbbb"): 1 / 3, plan("pppp pppp pbbb"): 2 / 3}
    assert kuhn_poker.exploitability(solution) == pytest.approx(0)
    assert kuhn_poker.exploitability({plan("p" * 12): 1}) == 1  # a bet always takes the ante
