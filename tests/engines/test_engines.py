import _thread
import threading

import numpy as np
import pytest
import torch

import neuroevo
from neuroevo.engines import Compute, make_engine
from neuroevo.engines.fused import cpu
from neuroevo.engines.stepped import drivers
from neuroevo.runs import bundled
from tests import quick
from tests.engines.endless import dithering_snake
from tests.reference import mlp as reference
from tests.reference.snake import Snake

ENGINES = ["fused", "torch"]
NEAR_TIE = 1e-5
"""The engines may part only where the two best scores are this close, relative to their size."""


@pytest.fixture(scope="module")
def classic():
    return neuroevo.load("snake-classic")


def engine_for(agent, name, threads=1):
    return make_engine(agent.task, agent.policy, Compute(engine=name, threads=threads))


def mutants(agent, count):
    noise = torch.randn(count, agent.policy.genes, generator=torch.Generator().manual_seed(0))
    is_weight = agent.policy.weights_in(agent.genome)
    sizes = torch.linspace(0, 0.03, count)[:, None] * agent.genome[is_weight].std()
    return agent.genome + noise * is_weight * sizes


def as_lists(episodes):
    return {name: values.tolist() for name, values in episodes.items()}


@pytest.mark.parametrize(
    "name", quick.cases(name for name in bundled.checkpoints() if name.startswith("snake"))
)
def test_the_engines_play_the_same_games_but_for_near_ties(name):
    agent = neuroevo.load(name)
    genomes, seeds = mutants(agent, 20), torch.arange(200).view(20, 10)
    with engine_for(agent, "fused") as fused, engine_for(agent, "torch") as plain:
        ours, theirs = fused.play(genomes, seeds), plain.play(genomes, seeds)
        differs = torch.stack([ours[result] != theirs[result] for result in ours]).any(0)
        assert ours["score"].mean() > 5
        assert differs.double().mean() <= 0.02
        for row, column in differs.nonzero():
            genome, seed = genomes[row], int(seeds[row, column])
            env, module = agent.make_env(), agent.policy.module(genome)
            observation, _ = env.reset(seed=seed)
            gaps = []
            for action in fused.record(genome, seed):
                scores = module(torch.tensor(observation)[None])[0].detach()
                first, second = scores.topk(2).values
                assert first - scores[action] <= NEAR_TIE * scores.abs().max()
                gaps.append((first - second) / scores.abs().max())
                observation, *_ = env.step(action)
            assert min(gaps) <= NEAR_TIE


@pytest.mark.parametrize("name", ENGINES)
def test_an_engine_plays_the_game_that_plain_python_does(classic, name):
    naive = reference.MLP(classic.genome.tolist(), [9, 10, 10, 4], "sigmoid")
    for seed in (7, 2**62 + 1):
        game, actions, reward = Snake(seed, starve_after=50), [], 0
        while not game.over:
            actions.append(naive.act(game.space()))
            reward += game.step(actions[-1])
        with engine_for(classic, name) as engine:
            played = engine.play(classic.genome[None], [seed])
            assert engine.record(classic.genome, seed).tolist() == actions
        assert {k: v.item() for k, v in played.items()} == game.info() | {"reward": reward}


@pytest.mark.parametrize("name", ENGINES)
def test_threads_change_nothing(classic, name):
    def play(threads):
        with engine_for(classic, name, threads) as engine:
            return as_lists(engine.play(mutants(classic, 50), range(3)))

    before = torch.get_num_threads()
    assert play(1) == play(2) == play(5)
    assert torch.get_num_threads() == before


@pytest.mark.parametrize("name", ["snake-classic", "snake", "walker"])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_share_that_the_calling_thread_hands_over_comes_out_the_same(name, threads, monkeypatch):
    agent, seeds = neuroevo.load(name), torch.arange(1100 if name == "walker" else 40)

    def played(brief):
        monkeypatch.setattr(cpu, "_BRIEF", brief)
        with engine_for(agent, "fused", threads) as engine:
            episodes = engine.play(agent.genome[None], seeds)
            return as_lists(episodes), engine.record(agent.genome, 0).tolist()

    assert played(0) == played(2**13) == played(2**16) == played(2**50)


def test_the_torch_engine_stops_spending_on_finished_games(classic, monkeypatch):
    spent, bind = [], classic.policy.bind

    def counting(genomes):
        score = bind(genomes)
        return lambda seen: spent.append(seen.shape[0] * seen.shape[1]) or score(seen)

    monkeypatch.setattr(classic.policy, "bind", counting)
    steps = engine_for(classic, "torch").play(mutants(classic, 100), torch.arange(100)[:, None])[
        "steps"
    ]
    assert steps.sum() <= sum(spent) < 1.34 * steps.sum() < 0.9 * 100 * steps.max()


@pytest.mark.parametrize("shape", [(7, 2), (2, 7)])
def test_the_torch_engine_plays_in_parts_when_memory_is_short(classic, shape, monkeypatch):
    engine, genomes = engine_for(classic, "torch"), mutants(classic, shape[0])
    whole = engine.play(genomes, torch.arange(14).view(shape))
    monkeypatch.setattr(drivers, "MEMORY_BYTES", 4000)
    engine = engine_for(classic, "torch")
    assert as_lists(engine.play(genomes, torch.arange(14).view(shape))) == as_lists(whole)


def test_ctrl_c_stops_a_kernel_in_mid_episode():
    task, policy, dither = dithering_snake()
    with make_engine(task, policy, Compute(engine="fused", threads=2)) as engine:
        threading.Timer(0.2, _thread.interrupt_main).start()
        with pytest.raises(KeyboardInterrupt):
            engine.play(dither, range(1000))  # hours of play, unless it is called off
        assert engine.play(dither * 0, [0])["reward"].item() <= 0


@pytest.mark.parametrize("name", ENGINES)
def test_an_engine_takes_arrays_and_checks_their_shapes(classic, name):
    with engine_for(classic, name) as engine:
        assert engine.play(np.zeros((2, 254)), [1, 2, 3])["steps"].shape == (2, 3)
        assert engine.play(np.zeros((0, 254)), [1])["steps"].shape == (0, 1)
        with pytest.raises(ValueError, match=r"\[population, 254\], not \[2, 253\]"):
            engine.play(np.zeros((2, 253)), [1])
        with pytest.raises(ValueError, match="seeds should have shape"):
            engine.play(np.zeros((2, 254)), [[1], [2], [3]])
