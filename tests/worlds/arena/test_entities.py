"""Entities as genomes, agents and files, and the shipped ones."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import neuroevo
from neuroevo.engines import Compute, Task, make_engine
from neuroevo.worlds.arena.genome import entity_policy, from_genomes, to_genome
from neuroevo.worlds.arena.recipe import Lineage
from neuroevo_envs.arena import Arena, Entity
from tests import quick

SPRINTER = Path(__file__).parents[3] / "entities" / "sprinter.toml"


def untied(seed):
    """Random entities whose priorities all differ."""
    genes = Lineage(Arena(), (), seed).living["genes"][:4].copy()
    genes["priorities"][:, 1:] = 1 + np.random.default_rng(seed).permutation(42)
    return genes


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_a_genome_holds_an_entity_exactly(seed):
    genes = untied(seed)
    assert (from_genomes(torch.stack([to_genome(each) for each in genes])) == genes).all()


@given(st.lists(st.floats(width=32), min_size=8, max_size=8))
def test_any_genome_has_valid_stats(wishes):
    genome = torch.cat([torch.zeros(entity_policy().genes - 8), torch.tensor(wishes)])
    (stats,) = from_genomes(genome[None])["stats"]
    assert (stats.sum(), stats.min() >= 1, stats.max() <= 100) == (400, True, True)


def test_an_entity_plays_the_same_round_as_a_genome_as_an_agent_and_in_a_replay(tmp_path):
    genes = untied(0)
    genes["priorities"][2:, 1:] = 50  # two entities for which every choice is a tie
    with make_engine(Task("neuroevo/Arena-v0"), entity_policy()) as engine:
        by_rules = engine.play(torch.stack([*map(to_genome, genes)]), [5, 6])["score"]
    for each, scores in zip(genes, by_rules.tolist(), strict=True):
        (tmp_path / "entity.toml").write_text(Entity.from_genes(each).toml())
        agent = neuroevo.load(tmp_path / "entity.toml", threads=1)
        assert agent.evaluate(2, seed=5).scores == scores

        env, is_over = agent.make_env(), False
        observation, _ = env.reset(seed=5)
        while not is_over:
            observation, _, _, is_over, info = env.step(agent.act(observation))
        replay, ticks = agent.replay(5), 0
        while replay.advance():
            ticks += 1
        assert (ticks, replay.env.unwrapped.standings) == (250, env.unwrapped.standings)
        assert info["score"] == scores[0]


def test_both_engines_give_each_genome_its_own_stats():
    genomes, results = torch.stack([to_genome(each) for each in untied(1)]), []
    for name in ("fused", "torch"):
        compute = Compute(engine=name, threads=1)
        with make_engine(Task("neuroevo/Arena-v0"), entity_policy(), compute) as engine:
            results.append(engine.play(genomes, [0, 1]))
    for name in ("reward", "score", "steps", "rank"):
        assert torch.allclose(results[0][name], results[1][name])
    assert len(results[0]["steps"][:, 0].unique()) > 1


@pytest.mark.parametrize("start", [SPRINTER, "arena"])
def test_tuning_can_start_from_any_entity(start, tmp_path):
    flags = {"set": quick.changes("arena-tuned"), "generations": 1, "progress": False}
    assert neuroevo.evolve("arena-tuned", start=start, out=tmp_path, **flags).best_score > 150


@pytest.mark.parametrize("name", ["arena", "arena-tuned"])
def test_an_exported_entity_scores_as_its_checkpoint_does(name, command):
    assert command("export", name, "--out", "out/Entity.TOML").code == 0
    saved, exported = (
        command("evaluate", source, "--episodes", 20, "--json").json
        for source in (name, "out/Entity.TOML")
    )
    assert saved == exported


def test_a_plain_rule_table_exports_with_its_envs_stats(command, tmp_path):
    env = {"id": "neuroevo/Arena-v0", "stats": {"strength": 1, "wisdom": 99}}
    table = {"env": env, "policy": {"kind": "rule_table"}, "generations": 1, "engine": "torch"}
    run = neuroevo.evolve(table, set=quick.changes("arena-tuned"), out="run", progress=False)
    assert command("export", "run", "--out", "e.toml").code == 0
    assert Entity.read(tmp_path / "e.toml").stats.wisdom == 99
    assert neuroevo.load("e.toml").evaluate(3).scores == run.best.evaluate(3).scores


def test_render_takes_an_entity_file_and_named_opponents(command, tmp_path):
    flags = "--set", f"env.opponents={SPRINTER}", "--panel", "--steps", 30, "--out", "e.png"
    assert command("render", SPRINTER, *flags).code == 0
    assert (tmp_path / "e.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["export", "arena-mlp", "--out", "e.toml"], "not an arena entity"),
        (["export", "arena", "--out", "e.tom"], ".html, .onnx or .toml"),
        (["evaluate", "bad.toml"], "rules.always.move: unknown move 'forwart'. Did you mean"),
        (["builder", "bad.toml"], "bad.toml is not a valid entity"),
        (["builder", "arena"], "an entity is a .toml file"),
        (["builder", "--rivals", "arena-mlp"], "arena-mlp holds no rivals"),
    ],
)
def test_a_mistake_is_one_message_and_writes_nothing(command, tmp_path, arguments, phrase):
    (tmp_path / "bad.toml").write_text('rules.always.move = "forwart"')
    assert command(*arguments).is_refusal(phrase)
    assert [path.name for path in tmp_path.iterdir()] == ["bad.toml"]


@pytest.mark.parametrize(
    ("source", "stated"),
    [("arena", 324.9), ("arena-tuned", 556.7), ("arena-mlp", 556.5), (SPRINTER, 443.0)],
)
def test_a_shipped_agent_has_its_stated_score(source, stated):
    rounding = 3 if source == "arena-mlp" else 0.05  # a network's near-ties vary by processor
    mean = neuroevo.load(source, threads=1).evaluate(1000).mean
    assert mean == pytest.approx(stated, abs=rounding)
