import shutil
import statistics
from pathlib import Path

import pytest
from PIL import Image

import neuroevo

WALKER = "sweep", "walker-classic", "--threads", 1, "--set", "pictures=false"


def test_it_scores_each_runs_best_on_the_same_games_and_tells_a_real_difference(command):
    varied = "--vary", "fitness.formula=-score,score", "--set", "validation.by_fitness=true"
    assert command(*WALKER, *varied, "--seeds", 4, "--generations", 8, "--out", "s").code == 0
    outcome = command("compare", "s", "--episodes", 30, "--seed", 7, "--json", "--out", "c.png")
    found = outcome.json
    best, worst = found["groups"]
    assert (best["group"], worst["group"]) == ("fitness.formula=score", "fitness.formula=-score")
    for group in (best, worst):
        scores = [neuroevo.load(run["run"]).evaluate(30, seed=7).mean for run in group["runs"]]
        assert [run["score"] for run in group["runs"]] == scores
        assert group["median"] == statistics.median(scores)
    (pair,) = found["pairs"]
    assert (pair["first"], pair["chance"], pair["verdict"]) == (best["group"], 1, "better")
    assert f"{best['iqm']:.2f} [{best['iqm_interval'][0]:.2f}," in outcome.err
    assert Image.open("c.png").width > 800


def test_it_says_what_makes_a_comparison_unsound(command):
    command(*WALKER, "--seeds", 2, "--generations", 1, "--out", "a")
    command(*WALKER, "--seeds", 2, "--generations", 4, "--set", "env.rows=8", "--out", "b")
    text = command("compare", "a", "b", "--episodes", 5).out
    for phrase in ("too few seeds", "at least 4", "different envs", "unequal steps"):
        assert phrase in text
    assert "different envs" not in command("compare", "a", "b", "--set", "env.rows=9").out

    shutil.copytree("a/seed-0", "b/seed-7")
    text = command("compare", "a", "b", "a/seed-1", "--episodes", 5).out
    assert "of b differ in more than their seed" in text
    shutil.copytree("a/seed-0", "a/seed-7")
    assert command("compare", "a").is_refusal("seed-7", "one run twice")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "at least one"),
        (["empty"], "neither a sweep nor a run"),
        (["nowhere"], "neither a sweep nor a run"),
        (["run", "--episodes", 0], "at least 1"),
        (["run", "--out", "c.txt"], "kind of file"),
    ],
)
def test_a_mistake_is_one_message(command, evolve, arguments, cause):
    Path("empty").mkdir()
    evolve(generations=1, changes={"pictures": False})
    assert command("compare", *arguments).is_refusal(cause)
