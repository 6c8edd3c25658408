"""`render --network` and `--panel`."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete

import neuroevo
from neuroevo.engines import Compute, Task
from neuroevo.playing.diagram.drawing import Diagram
from neuroevo.playing.diagram.placing import lay_out
from neuroevo.playing.names import input_names
from neuroevo.policies import MLP, RNN, Wiring
from neuroevo.policies.inputs import Statistics
from neuroevo.viewing.sidebars.network import NetworkView
from neuroevo.viewing.sidebars.panel import Panel
from neuroevo.viewing.sidebars.scene import Moment, WithSidebars
from neuroevo_envs import canvas
from tests.viewing.frames import words_in, writings


def random_agent(task, kind, **options):
    policy = kind(task.observation_space, task.action_space, **options)
    genome = torch.randn(policy.genes, generator=torch.Generator().manual_seed(1))
    return neuroevo.Agent(task, policy, genome, Compute(engine="torch", threads=1))


def test_the_network_names_what_it_sees_and_rings_the_action_that_it_plays():
    agent = neuroevo.load("flappy", threads=1)
    replay, played = agent.replay(0), set()
    scene, view = WithSidebars(replay, [NetworkView]), NetworkView(replay)
    for _ in range(25):
        action, (glide, flap) = replay.actions[replay.steps], agent.scores(replay.observation)
        picture = canvas.pixels(view.draw(scene.moment()))
        ring = np.flatnonzero((picture[:, 420:440] == canvas.GOLD).all(2).any(1))
        assert ring.mean() == pytest.approx(view.diagram.places[4 + action, 1], abs=2)  # pixels
        words = words_in(scene)
        assert {f"glide:  {glide:.2f}", f"flap:  {flap:.2f}"} < set(words)
        assert words[words.index("climb") - 1] == f"{replay.observation[3]:.2f}"
        played.add(action)
        scene.advance()
    assert played == {0, 1}


def test_a_normalised_network_shows_each_input_as_the_env_gave_it():
    agent = random_agent(Task("neuroevo/Flappy-v0"), MLP)
    statistics = Statistics(torch.full((4,), 7.0), torch.tensor([1, 1, 1, 0.003]))
    agent.policy = agent.policy.normalised(statistics)
    replay = agent.replay(0)
    scene = WithSidebars(replay, [NetworkView])
    scene.advance()
    words, names = words_in(scene), agent.task.game.observation_names()
    shown = [words[words.index(name) - 1] for name in names]
    assert shown == [f"{v:.{d}f}" for v, d in zip(replay.observation, (2, 2, 2, 4), strict=True)]


def test_a_box_action_is_shown_as_it_is_played():
    agent = random_agent(Task("Pendulum-v1"), MLP)
    seen = torch.tensor([0.6, 0.8, 3.0])
    moment = Moment(seen, torch.zeros(0), agent.scores(seen).numpy(), [])
    with writings() as words:
        NetworkView(SimpleNamespace(agent=agent, action_names=tuple)).draw(moment)
    assert abs(agent.scores(seen)) > 2
    assert f"torque:  {agent.act(seen)[0]:.2f}" in words


@pytest.mark.slow
@pytest.mark.parametrize(("name", "seat"), [("connect-four", "yellow"), ("volley", "red")])
def test_a_self_play_agent_is_shown_from_its_own_seat(name, seat):
    agent = neuroevo.load(name, threads=1)
    scene, moves = WithSidebars(agent.replay(1), [NetworkView, Panel]), 0
    assert f"The agent plays {seat}" in words_in(scene)
    while (moment := scene.moment()).chosen:
        parts = np.split(moment.scores, len(moment.chosen))
        assert moment.scores[moment.chosen].tolist() == [part.max() for part in parts]
        moves += scene.advance()
    assert moves > 3
    assert scene.score == agent.evaluate(1, seed=1).mean


@pytest.mark.parametrize("sidebar", [NetworkView, Panel])
def test_a_recurrent_policy_is_shown_with_its_memory(sidebar):
    agent = random_agent(Task("neuroevo/Flappy-v0"), RNN, hidden=(5,))
    replay = agent.replay(0)
    scene = WithSidebars(replay, [sidebar])
    for _ in range(10):
        agent.act(replay.observation)
        scene.advance()
    remembering = agent.scores(replay.observation)
    agent.reset()
    assert (remembering - agent.scores(replay.observation)).abs().max() > 0.1
    assert all(f"{score:.2f}" in " ".join(words_in(scene)) for score in remembering)


def test_inputs_without_names_are_named_after_their_space():
    task = Task("neuroevo/Flappy-v0").played()
    task.game, task.observation_space = None, Dict(door=Discrete(2, start=5), speed=Box(0, 1, (2,)))
    assert input_names(task, 4) == ["door = 5", "door = 6", "speed 0", "speed 1"]


def test_a_large_network_says_that_it_shows_a_part(command):
    agent = random_agent(Task("neuroevo/Snake-v0", observation="grid"), MLP)
    words = words_in(WithSidebars(agent.replay(0), [NetworkView]))
    weights = (agent.policy.inputs.size + 4) * 16
    assert any(f"the 320 largest of {weights:,} weights" in text for text in words)


def test_any_graph_is_laid_out_from_left_to_right():
    """Inputs 0 and 1, output 2. Node 4 feeds 3, which feeds 4 back a step late. Nothing feeds 5."""
    sources, targets = np.array([(0, 4), (4, 3), (3, 2), (1, 2), (3, 4), (5, 2)]).T
    is_delayed = np.arange(6) == 4
    places, radii = lay_out(Wiring(2, 1, 3, sources, targets, np.ones(6), is_delayed, None))
    assert (places[sources, 0] < places[targets, 0]).tolist() == (~is_delayed).tolist()
    apart = np.linalg.norm(places[:, None] - places, axis=2) + 99 * np.eye(6)
    assert apart.min() > 2 * radii.max()


@pytest.mark.parametrize("observation", ["index", "bits"])
def test_the_walkers_panel_shows_the_cells_around_it(observation):
    task = Task("neuroevo/GridWalker-v0", obstacle_prob=0, observation=observation)
    replay = random_agent(task, MLP).replay(0)
    scene = WithSidebars(replay, [Panel])
    picture = canvas.pixels(Panel(replay).draw(scene.moment()))
    centres = picture[-12 - 140 :: 56, 28::56][:3, :3]
    is_blocked = (centres == (112, 124, 143)).all(2)
    assert is_blocked.astype(int).tolist() == [[1, 1, 1], [1, 0, 0], [1, 0, 0]]  # the corner
    assert tuple(centres[1, 1]) == canvas.GOLD


def test_a_hidden_node_stands_clear_of_an_edge_that_skips_its_column():
    """Input 0 feeds output 1 directly, and also through 2 and then 3."""
    sources, targets = np.array([(0, 1), (0, 2), (2, 3), (3, 1)]).T
    places, radii = lay_out(Wiring(1, 1, 2, sources, targets, np.ones(4), np.zeros(4, bool), None))
    assert places[0, 1] == places[1, 1]
    assert (np.abs(places[2:, 1] - places[0, 1]) > 2 * radii[2:]).all()


def test_an_env_with_a_twin_takes_its_names():
    words = words_in(Diagram(random_agent(Task("CartPole-v1"), MLP)))
    assert {"cart place", "pole spin", "left", "right"} < set(words)
