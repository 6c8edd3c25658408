"""Whole runs, their agents and the commands that take them."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image

import neuroevo
from examples import kuhn_poker
from neuroevo import InputError
from neuroevo.problems.defaults import experiment_for
from neuroevo.protocol import tables
from tests import toy_seated
from tests.runs.outcomes import contents, rows

SHOWDOWN = {
    "evolution": "self_play",
    "engine": "torch",
    "pictures": False,
    "env": {"id": "tests.toy_seated:Showdown"},
    "seats": {"teams": "none"},
    "policy": {"kind": "mlp", "hidden": []},
    "algorithm": {"kind": "ga", "population": 8, "mutation_sigma": 2.0, "mutation_rate": 1.0},
    "league": {"size": 4},
    "fitness": {"episodes": 4},
    "validation": {"every": 1, "episodes": 1, "scored_episodes": 2, "fresh_episodes": 4},
}
SIGNAL = {
    "env.id": "tests.toy_seated:Signal",
    "seats.teams": "one",
    "algorithm": {"kind": "es", "population": 16, "sigma": 0.5, "learning_rate": 0.3},
    "fitness.shared_seeds": False,
    "validation": {"episodes": 8, "every": 5},
}


def train(out, changes=(), generations=2, **options):
    table = tables.merged(SHOWDOWN, dict(changes))
    return neuroevo.evolve(table, generations=generations, out=out, progress=False, **options)


def rock(observation):
    return 0


@pytest.fixture(scope="module")
def showdown(tmp_path_factory):
    return train(tmp_path_factory.mktemp("showdown") / "run", generations=12, threads=1)


@pytest.fixture(scope="module")
def signal(tmp_path_factory):
    return train(tmp_path_factory.mktemp("signal") / "run", SIGNAL, generations=25, threads=1)


def test_where_no_move_is_safe_the_best_is_the_safe_mixture(showdown):
    agent = showdown.best

    def move(seed):
        agent.reset(seed=seed)
        return agent.act(0)

    moves = [move(seed) for seed in range(400)]
    assert np.bincount(moves) / 400 == pytest.approx([0.25, 0.5, 0.25], abs=0.07)
    assert [move(seed) for seed in range(20)] == moves[:20]
    assert len({move(None) for _ in range(60)}) > 1
    assert len(showdown.last.state["league.genomes"]) == 4

    scores = agent.evaluate(20, against=rock).scores
    assert scores == [toy_seated.WEIGHTED_RPS[each][0] for each in moves[:20]]


def test_two_copies_of_a_mixture_draw_apart(showdown):
    assert set(showdown.best.evaluate(40, against=showdown.best).scores) == {-2, -1, 0, 1, 2}


@pytest.mark.slow
def test_unlike_seats_learn_side_by_side(signal):
    agent = signal.best
    assert agent.evaluate(20).min > 0.5
    word = agent.act(np.float32([-1]), player="speaker")
    assert agent.act(word, player="listener")[0] < -0.5
    with pytest.raises(InputError, match="player='speaker'"):
        agent.act(word)
    with pytest.raises(InputError, match="one team"):
        agent.evaluate(against=rock)


@pytest.mark.parametrize(
    "changes",
    [
        {"league.size": 2},
        {"algorithm": {"kind": "es", "population": 4}, "league.shake": 2.0},
        SIGNAL | {"seats.teams": "none", "algorithm": {"kind": "cma", "population": 4}},
        SIGNAL | {"policy": {"kind": "rnn", "hidden": [2]}, "algorithm.population": 4},
        pytest.param(
            {"algorithm": {"kind": "neat", "population": 6}, "policy": {"kind": "graph"}}
            | {"league.shake": 1.0, "seats.shared": False},
            marks=pytest.mark.slow,
        ),
    ],
    ids=["ga", "es, shaken", "cma, unlike rivals", "a team with memory", "neat"],
)
def test_a_resumed_run_is_the_same_as_one_that_never_stopped(changes, tmp_path):
    changes = tables.merged({}, changes) | {"validation.every": 2}
    whole = train(tmp_path / "whole", changes, generations=4, threads=1)
    halves = train(tmp_path / "halves", changes, generations=3, threads=1)
    neuroevo.resume(halves.path, generations=4, trust=True, threads=1, progress=False)
    assert contents(halves.path) == contents(whole.path)
    assert rows(halves.path) == rows(whole.path)


@pytest.mark.filterwarnings("ignore:.*scor")
def test_if_the_env_has_changed_the_league_is_played_again(showdown, tmp_path, monkeypatch):
    monkeypatch.setattr(toy_seated, "STAKE", 10)
    copy = shutil.copytree(showdown.path, tmp_path / "run")
    resumed = neuroevo.resume(copy, trust=True, threads=1, progress=False)
    assert resumed.last.state["league.margins"].equal(10 * showdown.last.state["league.margins"])


def test_a_run_from_another_keeps_its_lessons(showdown, tmp_path):
    run = train(tmp_path / "run", generations=1, start=showdown.path, threads=1)
    assert sorted(run.best.mixture.shares.tolist()) == pytest.approx([0.25, 0.25, 0.5], abs=1e-4)


def test_a_mask_is_needed_and_a_rivals_illegal_move_is_named(tmp_path):
    agent = train(tmp_path / "run", {"env.id": "tests.toy_seated:Masked"}, 1, threads=1).best
    assert agent.act(0, mask=[0, 0, 1]) == 2
    with pytest.raises(InputError, match="action mask"):
        agent.act(0)
    with pytest.raises(InputError, match="rock played 0, which is illegal"):
        agent.evaluate(2, against=rock)
    with pytest.raises(InputError, match=r"played 1\.5, which is not in Discrete"):
        agent.evaluate(2, against=lambda _: 1.5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"evolution": "ask_tell", "seats": None, "league": None}, "evolution = 'self_play'"),
        ({"env.id": "CartPole-v1"}, "has one player"),
        ({"env.id": "tests.toy_seated:Unseeded"}, "strict_env = false"),
        ({"seats.teams": [["a", "c"]]}, "unknown player 'c'"),
        ({"algorithm.kind": "nsga2"}, "one fitness"),
        ({"policy.normalise": "running"}, "past champions"),
    ],
)
def test_what_cannot_work_is_refused_before_a_folder_is_made(changes, cause, tmp_path):
    table = {key: v for key, v in tables.merged(SHOWDOWN, changes).items() if v is not None}
    with pytest.raises(InputError, match=cause):
        neuroevo.evolve(table, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_the_arenas_entities_and_organisms_species_are_rivals():
    arena = experiment_for("neuroevo_envs.arena:parallel_env", {"env": {"entities": 3, "ticks": 2}})
    settings = {"species": 2, "rows": 4, "cols": 5, "rounds": 1}
    species = experiment_for("neuroevo_envs.organisms.aec:OrganismsAEC", {"env": settings})
    assert [len(neuroevo.load_experiment(each).sides) for each in (arena, species)] == [3, 2]


def test_a_tournament_gives_a_cross_table_with_ratings(showdown, command, tmp_path):
    moves = "def rock(seen):\n    return 0\ndef paper(seen):\n    return 1\n"
    (tmp_path / "plain_moves.py").write_text(moves)
    players = showdown.path, "plain_moves:rock", "plain_moves:paper"
    flags = "--trust", "--json", "--games", 20, "--engine", "torch"
    table = command("tournament", *players, *flags, "--csv", "table.csv").json["players"]
    rock, paper = table["plain_moves:rock"], table["plain_moves:paper"]
    assert paper["rewards"]["plain_moves:rock"] == paper["points"]["plain_moves:rock"] == 1
    assert rock["interval"][0] < rock["rating"] < rock["interval"][1] < paper["rating"]
    lines = (tmp_path / "table.csv").read_text("utf-8-sig").splitlines()
    assert [row["player"] for row in csv.DictReader(lines)] == list(table)
    assert command("tournament", *players, "--solo").is_refusal("--solo is for Organisms")

    played = command(
        "evaluate", *players[:1], "--against", players[1], "--episodes", 10, *flags[:2], *flags[4:]
    )
    assert played.json["scores"] == showdown.best.evaluate(10, against=lambda _: 0).scores
    assert command("evaluate", "flappy", "--against", "random").is_refusal("plays alone")


@pytest.mark.slow
def test_its_pictures_and_the_commands_over_many_runs(showdown, command):
    run, flags = showdown.path, ("--trust", "--engine", "torch", "--threads", 1)
    table = command("tournament", run, *flags, "--games", 4, "--plot", "table.png", "--json").json
    assert {"best", "generation 0", "generation 10"} <= table["players"].keys()
    assert command("render", run, *flags, "--against", run, "--out", "game.png").code == 0
    assert np.asarray(Image.open("game.png").convert("L")).max() == 40  # after its one step
    assert command("plot", run, "--out", "curves.png").code == 0
    config = run / "config.toml"
    swept = command("sweep", config, *flags, "--seeds", 2, "--generations", 1, "--out", "sweep")
    assert swept.code == 0, swept.err
    assert len(command("compare", "sweep", *flags, "--json").json["groups"][0]["runs"]) == 2


@pytest.mark.slow
def test_kuhn_poker_with_no_config_beats_every_fixed_way_of_playing(tmp_path):
    changes = {"max_env_steps": 120_000, "validation.deals": 5000}
    run = neuroevo.evolve(
        env=kuhn_poker.KuhnPoker, set=changes, out=tmp_path, threads=1, progress=False
    )
    assert kuhn_poker.exploitability(kuhn_poker.plans_of(run.best, 500)) < 1 / 6 - 0.02
