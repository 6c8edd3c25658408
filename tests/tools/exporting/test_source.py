"""Each policy's source code also plays whole games in tests/policies/test_contract.py."""

import json
import sys
from collections import Counter

import numpy as np
import pytest
import torch
from pettingzoo.utils import parallel_to_aec

import neuroevo
from neuroevo.engines import Task
from neuroevo.networks.activations import ACTIVATIONS
from neuroevo.playing.actor import actor_of
from neuroevo.policies import MLP
from neuroevo.policies.inputs import Statistics
from neuroevo.tools.exporting.blueprint import Blueprint
from neuroevo.tools.exporting.source import export_source, source_code
from tests.networks.building import genome
from tests.tools.exporting.agents import AWKWARD, alone, seated
from tests.tools.exporting.running import (
    JS,
    PY,
    Step,
    actions_of_code,
    assert_code_acts_as,
    each_language,
    output_of,
)

SPACES = [
    ("box", "whole", "mlp", {}),
    ("scalar", "half_open", "rnn", {}),
    ("discrete", "multi_binary", "mlp", {"sample": True}),
    ("multi_discrete", "box", "graph", {"recurrent": True, "activation": ["gelu", "elu"]}),
    ("multi_discrete", "multi_discrete", "table", {}),
    ("discrete", "discrete", "state_machine", {}),
    ("multi_binary", "half_open", "rule_table", {}),
    ("tuple", "multi_discrete", "rnn", {"sample": True}),
    ("dict", "multi_binary", "graph", {}),
]


def sampled_games(agent, player=None, count=4):
    """Random observations, with random masks in every other game."""
    actor, dice, games = actor_of(agent, player), np.random.default_rng(0), {}
    space, flags = actor.task.observation_space, sum(actor.policy.actions.parts)
    space.seed(0)
    for seed in range(count):
        agent.reset(seed)
        masks = dice.integers(2, size=(12, flags)) if flags and seed % 2 else [None] * 12
        steps = [(space.sample(), mask) for mask in masks]
        options = {"player": player} if player else {}
        games[seed] = [Step(*step, agent.act(*step, **options)) for step in steps]
    return games


def header_of(agent, player=None):
    return source_code(Blueprint.of(actor_of(agent, player)), "agent.py").partition("\n\n")[0]


@each_language
@pytest.mark.parametrize(("sees", "acts", "kind", "settings"), SPACES)
def test_it_acts_as_its_agent_in_every_kind_of_space(sees, acts, kind, settings, suffix, tmp_path):
    agent = alone({"sees": sees, "acts": acts}, kind, **settings)
    games = sampled_games(agent)
    assert len({str(step.action) for game in games.values() for step in game}) > 1
    assert_code_acts_as(agent, games, suffix, tmp_path)


@each_language
def test_every_activation_is_torchs_and_none_overflows(suffix, tmp_path):
    """The one hidden node passes the input on, to an open Box."""
    agents = [
        alone({"sees": "scalar", "acts": "half_open"}, hidden=[1], activation=name)
        for name in ACTIVATIONS
    ]
    points = np.float32([-1e6, -800, -30, -1.5, 0, 0.4, 3, 800, 1e6])
    for agent in agents:
        agent.genome = torch.tensor([1.0, 0, 1, 1, 1, 0, 0, 0])
        assert_code_acts_as(
            agent, {0: [Step(x, None, agent.act(x)) for x in points]}, suffix, tmp_path
        )


@each_language
def test_a_small_signal_on_a_large_number_is_normalised_as_in_training(suffix, tmp_path):
    agent = alone({"sees": "far", "acts": "box"}, activation="tanh")
    statistics = Statistics(torch.tensor([1000.0001, 999.9]), torch.tensor([0.0003, 0.01]))
    agent.policy = agent.policy.normalised(statistics)
    points = np.random.default_rng(0).normal(1000, [0.0005, 0.1], (30, 2))
    assert_code_acts_as(agent, {0: [Step(x, None, agent.act(x)) for x in points]}, suffix, tmp_path)


@each_language
def test_scores_that_saturate_in_float32_tie_and_the_first_is_played(suffix, tmp_path):
    agent = alone({"sees": "scalar"}, "graph", output_activation="tanh")
    agent.genome = genome(agent.policy.layout, [(1, 12, 0), (2, 15, 0), (3, 14, 0)], [])
    assert agent.act(0) == 2
    assert_code_acts_as(agent, {0: [Step(0, None, 2)]}, suffix, tmp_path)


@each_language
def test_a_mixture_keeps_to_one_champion_a_game_and_draws_each_by_its_share(suffix, tmp_path):
    agent = seated("Showdown", {"kind": "mlp", "hidden": []}, [0.2, 0.5, 0.3])
    agent.mixture.genomes[:] = torch.cat([torch.zeros(3, 3), torch.eye(3)], 1)
    games = [(seed, [Step(0)] * 3) for seed in [*range(1000), *range(1000), *[None] * 1000]]
    played = np.reshape(actions_of_code(actor_of(agent), games, suffix, tmp_path), (3, 1000, 3))
    assert (played == played[..., :1]).all()
    assert (played[0] == played[1]).all()
    for draws in played[1:, :, 0]:  # six deviations, as the last thousand have no seed
        assert Counter(draws) == pytest.approx({0: 200, 1: 500, 2: 300}, abs=95)


@pytest.mark.parametrize("player", ["speaker", "listener"])
def test_each_of_unlike_seats_is_written_by_its_name(player, tmp_path):
    agent = seated("Signal", {"kind": "rnn", "hidden": [3]}, teams="one")
    assert_code_acts_as(agent, sampled_games(agent, player), ".py", tmp_path, player)
    assert f"Signal, as {player}." in header_of(agent, player)
    with pytest.raises(neuroevo.InputError, match="needs --player speaker or --player listener"):
        actor_of(agent)


@each_language
@pytest.mark.parametrize("name", ["volley", "connect-four"])
@pytest.mark.slow
def test_the_shipped_self_play_agents_play_their_games_against_themselves(name, suffix, tmp_path):
    agent, games = neuroevo.load(name, threads=1), {0: [], 1: []}
    env, game = agent.make_env(**{"max_steps": 300} if name == "volley" else {}), agent.task.game
    env = env if game.takes_turns else parallel_to_aec(env)
    env.reset(seed=0)
    for player in env.agent_iter():
        seen, _, terminated, truncated, _ = env.last()
        action = None if terminated or truncated else agent.act(seen, player=player)
        if action is not None:
            games[agent.players.index(player)].append(Step(*game.translated(seen), action))
        env.step(action)
    assert len(games[1]) > 5
    assert_code_acts_as(agent, games, suffix, tmp_path)


@each_language
def test_awkward_names_stay_text(suffix, tmp_path):
    agent = alone(Task("tests.tools.exporting.agents:Awkward-v0", acts="box"), "graph")
    links = [(source, source, 6, source - 2.5, 1, 0) for source in range(6)]
    agent.genome = genome(agent.policy.layout, [(6, 0, 0), (7, 0, 0)], links)
    assert_code_acts_as(agent, sampled_games(agent, count=1), suffix, tmp_path)
    code = (tmp_path / f"agent{suffix}").read_text("utf-8")
    assert "</script" not in code
    assert "<!--" not in code
    for name in (AWKWARD[0], r"*\/ #error /\*", r"two\nlines\r\u2028\x00 of", AWKWARD[-1]):
        assert code.count(name) >= 2  # in the header, and at its weight


def test_the_header_names_the_inputs_and_the_actions():
    flappy, four = (header_of(neuroevo.load(name)) for name in ("flappy", "connect-four"))
    assert "#   3  climb\n" in flappy
    assert "#   0  glide\n#   1  flap\n" in flappy
    assert "with observation = 'moves':\n#   7 rows, one after another." in four
    assert "#   33  rival's has a line on own rows\n" in four
    toy = header_of(alone({"sees": "dict", "acts": "multi_discrete"}))
    assert "#   0  b 0\n#   1  b 1\n#   2  a 0, 7 or 8\n" in toy
    assert "#   0  action 0: a whole number from -1 to 1\n#   1  action 1: 4 or 5\n" in toy


@pytest.mark.parametrize("suffix", [PY, JS])
def test_it_takes_nested_observations_and_refuses_what_it_cannot_read(suffix, tmp_path):
    agent = alone({"sees": "multi_discrete"}, "table")
    agent.task.mask_source, seen = "info", [[0, 1], [6, 3]]
    export_source(Blueprint.of(actor_of(agent)), tmp_path / f"agent{suffix}")
    calls = [seen, [1, 1, 1]], [seen], [seen[0], [1, 1, 1]], [seen, [1]], [[0, 1, 7, 3], [1, 1, 1]]
    python = f"""import agent
for call in {calls}:
    try: print(agent.act(*call))
    except ValueError as error: print(error)"""
    javascript = f"""import {{ act }} from "./agent.mjs";
for (const call of {json.dumps(calls)})
  try {{ console.log(`${{act(...call)}}`); }} catch (error) {{ console.log(error.message); }}"""
    lines = {
        ".py": [sys.executable, "-S", "-c", python],
        ".mjs": ["node", "--input-type=module", "-e", javascript],
    }
    expected = str(agent.act(seen, [1] * 3)), "needs the mask", "length 4", "length 3", "holds 7"
    printed = output_of(lines[suffix], tmp_path).splitlines()
    assert all(words in line for words, line in zip(expected, printed, strict=True))


@pytest.mark.parametrize("suffix", [JS])
def test_javascript_refuses_undefined_which_it_would_take_for_a_number(suffix, tmp_path):
    agent = alone({"sees": "multi_discrete"}, "table")
    export_source(Blueprint.of(actor_of(agent)), tmp_path / f"agent{suffix}")
    program = """import { act } from "./agent.mjs";
try { act([0, undefined, 6, 3]); } catch (error) { console.log(error.message); }"""
    printed = output_of(["node", "--input-type=module", "-e", program], tmp_path)
    assert "item 1 of the observation is not a number" in printed


def test_a_subclass_of_a_built_in_policy_is_refused_as_it_may_compute_anything():
    class Contrary(MLP): ...

    agent = alone({})
    agent.policy = Contrary(agent.task.observation_space, agent.task.action_space)
    with pytest.raises(neuroevo.InputError, match="Contrary as source code"):
        Blueprint.of(actor_of(agent))
