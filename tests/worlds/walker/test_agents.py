"""The figures of docs/games/walker.md, and the recipes behind them."""

import pytest

import neuroevo
from neuroevo.logs.metrics import read_metrics


@pytest.mark.parametrize(
    ("name", "mean", "avoidable"),
    [
        ("walker", 54.25, 6),
        ("walker-memory", 56.16, 43),
        ("walker-classic", 47.73, 7147),
        ("walker-cautious", 27.21, 13458),
        ("walker-cylinder", 67.74, 1774),
    ],
)
def test_a_shipped_walker_scores_as_stated(command, name, mean, avoidable):
    found = command("evaluate", name, "--episodes", 20_000, "--threads", 1, "--json").json
    assert found["mean"] == pytest.approx(mean, abs=0.005)
    assert found["rates"] == {"avoidable": avoidable / 20_000}


def test_the_classic_recipe_ends_where_the_classic_account_does(tmp_path):
    metrics = read_metrics(neuroevo.evolve("walker-classic", out=tmp_path, threads=1).path)
    assert 47 <= metrics["fitness_max"][-100:].mean() <= 54
    assert 36 <= metrics["fitness_mean"][-100:].mean() <= 44


def test_a_table_plays_alike_on_either_observation():
    on_bits = neuroevo.load("walker", set={"env.observation": "bits"})
    assert on_bits.evaluate(200).scores == neuroevo.load("walker").evaluate(200).scores


def test_an_agent_acts_in_its_env_as_it_does_in_the_engine():
    agent = neuroevo.load("walker-cylinder")
    env, scores = agent.make_env(), []
    for seed in range(5):
        (observation, info), is_over = env.reset(seed=seed), False
        while not is_over:
            observation, _, is_over, _, info = env.step(agent.act(observation))
        scores.append(info["score"])
    assert scores == agent.evaluate(5).scores


@pytest.mark.parametrize(
    "changes",
    [
        {"algorithm.encoding": "bits", "algorithm.mutation": "bit"},
        {"fitness.reduce": "median"},
    ],
)
def test_other_encodings_and_rankings_learn_too(tmp_path, changes):
    run = neuroevo.evolve("walker-classic", generations=150, set=changes, out=tmp_path, threads=1)
    assert read_metrics(run.path)["best_score"][0] < 10
    assert run.best_score > 15


def test_the_engines_evolve_the_very_same_table(tmp_path):
    fused, batched = (
        neuroevo.evolve("walker-classic", generations=20, engine=name, out=tmp_path / name)
        for name in ("fused", "torch")
    )
    assert (fused.env_steps, fused.metrics) == (batched.env_steps, batched.metrics)
    assert fused.best.genome.equal(batched.best.genome)
