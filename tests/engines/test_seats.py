"""Both engines, on compiled games with several seats."""

import numpy as np
import pytest
import torch

from neuroevo.engines import Compute, Matches, Task, make_engine
from neuroevo.engines.matches import SEEN
from neuroevo.policies import POLICIES
from neuroevo_envs import parallel_env
from neuroevo_envs.core.errors import InputError

CHORUS, ROUND = "tests.toy_games:Chorus-v0", "tests.toy_games:Round-v0"
CASES = {
    "in turns": ({"id": "neuroevo/ConnectFour-v0", "opening": 3}, "mlp", [20]),
    "abreast": ({"id": CHORUS, "acts": "multi_discrete", "masked": True}, "rnn", [3]),
    "apart": ({"id": CHORUS, "sees": "discrete", "acts": "box"}, "mlp", [3]),
    "memories in turns": ({"id": ROUND, "acts": "multi_binary"}, "rnn", [3]),
}
NAMES = ["in turns", *(pytest.param(name, marks=pytest.mark.slow) for name in list(CASES)[1:])]


def contest(name):
    """A task, and matches among four genomes and random players."""
    env, kind, hidden = CASES[name]
    task, random = Task(**env), torch.Generator().manual_seed(0)
    policy = POLICIES[kind](hidden=hidden).build(task.observation_space, task.action_space)
    genomes = torch.randn(4, policy.genes, generator=random)
    players = torch.randint(-1, 4, (12, task.seats), generator=random)
    players[0] = torch.arange(task.seats)
    players[1, 0] = players[2, 1] = -1
    return task, Matches(policy, genomes, players, torch.arange(24).view(12, 2), measure=True)


@pytest.mark.parametrize("name", NAMES)
def test_the_engines_agree_and_a_recorded_game_pays_the_same_in_pettingzoo(name):
    task, matches = contest(name)
    one, played = matches.part(slice(1, 2), slice(1)), []
    for compute in (Compute(engine="torch"), Compute(engine="fused", threads=2)):
        with make_engine(task, matches.policy, compute) as engine:
            played.append(engine.play_matches(matches))
            played[-1]["actions"] = torch.tensor(engine.record_match(one))
    torch.testing.assert_close(*played, rtol=1e-4, atol=1e-4)
    results = played[0]
    assert results["reward"].shape == (12, 2, task.seats)
    assert results[SEEN].shape[:3] == (12, 2, 2)
    assert len(results["reward"].unique()) > 1

    env, paid = parallel_env(**CASES[name][0]), np.zeros(task.seats)
    env.reset(seed=int(one.seeds))
    for actions in results["actions"].numpy():
        movers = [env.mover] if task.game.takes_turns else env.agents
        each = [actions] if task.game.takes_turns else actions
        paid += list(env.step(dict(zip(movers, each, strict=True)))[1].values())
    assert not env.agents
    assert paid == pytest.approx(results["reward"][1, 0].numpy(), abs=1e-4)


@pytest.mark.parametrize(
    ("players", "cause"), [([[0]], "has 2 seats, not 1"), ([[0, 4]], "from -1 to 3")]
)
def test_players_that_do_not_fit_the_seats_or_the_genomes_are_refused(players, cause):
    task, matches = contest("in turns")
    engine = make_engine(task, matches.policy, Compute(engine="torch"))
    with pytest.raises(InputError, match=cause):
        engine.play_matches(matches.part(slice(1))._replace(players=torch.tensor(players)))
