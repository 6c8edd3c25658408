"""Runs that end with many agents: an archive or a front."""

import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import neuroevo
from neuroevo import InputError
from neuroevo.plots import overview
from neuroevo.tools.exporting import onnx_graph
from neuroevo.viewing import members
from tests import quick
from tests.runs.outcomes import rows

BOTH = pytest.mark.parametrize("name", ["snake-styles", "snake-front"])


@pytest.fixture
def train(tmp_path):
    def train(name, changes=None, generations=4, **options):
        changes = quick.changes(name) | {"pictures": False} | (changes or {})
        options |= {"out": tmp_path / "run", "progress": False, "threads": 1}
        return neuroevo.evolve(name, set=changes, generations=generations, **options)

    return train


@BOTH
def test_each_command_takes_the_member_that_load_does(name, command):
    agent = neuroevo.load(name, member=3)
    scores = agent.evaluate(20).scores
    assert scores != neuroevo.load(name).evaluate(20).scores
    flags = "--episodes", 20, "--json"
    assert command("evaluate", name, "--member", 3, *flags).json["scores"] == scores
    assert command("members", name, *flags).json["members"][3]["score"] == np.mean(scores)

    assert command("render", name, "--member", 3, "--out", "end.png").code == 0
    assert command("render", name, "--out", "best.png").code == 0
    assert not np.array_equal(Image.open("end.png"), Image.open("best.png"))


def test_export_writes_a_member(command, monkeypatch):
    exported = []
    monkeypatch.setattr(onnx_graph, "export_onnx", lambda actor, _: exported.append(actor))
    assert command("export", "snake-front", "--member", 2, "--out", "a.onnx").code == 0
    assert torch.equal(exported[0].genome, neuroevo.load("snake-front", member=2).genome)


def test_the_shipped_fronts_figures_hold_on_fresh_games(command):
    believed, fresh = (
        np.array(
            [row["score"] for row in command("members", "snake-front", *flags).json["members"]]
        )
        for flags in (["--json"], ["--json", "--episodes", 100])
    )
    assert abs((believed - fresh).mean()) < 2  # of scores up to 63


def test_an_archive_is_listed_logged_and_drawn_alike(train, command):
    run = train("snake-styles")
    listed, last = run.members, rows(run.path)[-1]
    assert list(listed) == ["min(steps / (score + 1), 14)", "starved", "fitness", "plays"]
    assert float(last["qd_score"]) == pytest.approx(sum(listed["fitness"]))
    assert float(last["coverage"]) == len(listed["fitness"]) / 112
    assert run.findings.figures == {"members": len(listed["fitness"])}

    axes = overview.only("members", {run.path: run.last}).axes[0]
    shown = axes.collections[0].get_array()
    assert shown.T.compressed().tolist() == listed["fitness"]
    for text in axes.texts:
        pace, starved = (listed[name][int(text.get_text())] for name in list(listed)[:2])
        assert abs(text.get_position()[0] - pace) <= 0.5
        assert abs(text.get_position()[1] - starved) <= 1 / 16
    assert command("plot", run.path, "--out", "all.png").code == 0
    assert Image.open("all.png").height > 900  # a second row of panels


def test_a_front_is_drawn_with_its_objectives_names(train):
    run = train("snake-front")
    axes = overview.only("members", {run.path: run.last}).axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("-steps", "score")
    expected = np.column_stack([run.members["-steps"], run.members["score"]])
    assert np.array_equal(axes.collections[0].get_offsets(), expected)


@pytest.mark.parametrize("descriptors", [["steps"], ["won", "steps", "score"]])
def test_a_grid_of_any_shape_is_drawn(descriptors, train, command):
    changes = {"cells": [3] * len(descriptors), "ranges": None}
    run = train("snake-styles", {"algorithm": changes, "fitness.descriptors": descriptors}, 1)
    assert command("plot", run.path, "--members", "--out", "grid.png").code == 0


def test_a_spread_holds_the_ends_of_a_front(command):
    count = len(command("members", "snake-front", "--json").json["members"])
    first, middle, last = members.spread("snake-front", 3, 64, trust=False).values()
    assert (first, last) == (0, count - 1)
    assert abs(middle - last / 2) <= 0.5
    flags = "--members", 3, "--steps", 2, "--out", "tiles.png"
    assert command("render", "snake-front", *flags).code == 0
    assert Image.open("tiles.png").width > 2.5 * Image.open("tiles.png").height


def test_a_new_formula_has_the_archive_play_again(train):
    run = train("snake-styles")
    changes = {"fitness.formula": "score - 1000"}
    later = neuroevo.resume(run.path, generations=5, set=changes, progress=False)
    assert max(later.members["fitness"]) < -900
    with pytest.raises(InputError, match=r"fitness\.descriptors cannot change"):
        neuroevo.resume(run.path, generations=6, set={"fitness.descriptors": ["won", "steps"]})


def test_a_descriptor_that_is_nan_is_named_and_the_run_is_kept(train, tmp_path):
    with pytest.raises(InputError, match="'score / score' is NaN for"):
        train("snake-styles", {"fitness.descriptors": ["steps", "score / score"]})
    assert (tmp_path / "run/last.safetensors").exists()


def test_a_functions_objectives_go_by_number(train):
    def three(results):
        return results["score"], -results["steps"], results["starved"]

    run = train("snake-front", {"algorithm.reference": None}, fitness=three)
    assert list(run.members) == ["objective 0", "objective 1", "objective 2", "plays"]
    assert len(overview.only("members", {run.path: run.last}).axes) == 2  # with a colour bar


@pytest.mark.parametrize("kind", ["ga", "cma", "map_elites", "nsga2"])
def test_a_kind_needs_no_other_setting_to_learn_an_env(kind, tmp_path):
    changes = {"algorithm.kind": kind, "pictures": False}
    with warnings.catch_warnings(action="error"):
        run = neuroevo.evolve(env="CartPole-v1", set=changes, target=475, out=tmp_path, threads=1)
    assert run.best_score >= 475


def test_nsga2s_default_objectives_prefer_the_longer_life_where_each_step_pays(tmp_path):
    changes = {"algorithm.kind": "nsga2", "algorithm.replay_share": 0, "pictures": False}
    run = neuroevo.evolve(env="CartPole-v1", set=changes, generations=1, out=tmp_path, threads=1)
    assert run.members["reward"] == [run.metrics["score_max"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evaluate", "snake-front", "--member", 999], "not 999"),
        (["evaluate", "snake-front", "--member", -1], "members 0 to"),
        (["render", "snake", "--members", 2], "holds one agent"),
        (["render", "snake-front", "--members", 0], "from 1 to 64"),
        (["render", "snake-front", "--members", 2, "--member", 1], "cannot go with"),
        (["members", "snake"], "holds one agent"),
        (["plot", "snake", "--members"], "holds one agent"),
        (["train", "snake-front", "--set", "fitness.objectives=['score']"], "two or more"),
        (["train", "snake-front", "--set", "fitness.objectives=['won','won']"], "twice"),
        (["train", "snake-front", "--set", "algorithm.reference=[0,0,0]"], "reference has 3"),
        (["train", "snake-front", "--set", "fitness.formula=won"], "only fitness.objectives"),
        (["train", "snake-styles", "--set", "fitness.descriptors=['won']"], "algorithm.cells"),
        (["train", "snake-styles", "--set", "algorithm.cells=[4000,4000]"], "past the limit"),
    ],
)
def test_a_mistake_is_one_message(command, arguments, cause):
    assert command(*arguments).is_refusal(cause)
    assert not Path("runs").exists()
