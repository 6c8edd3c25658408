"""With `device="cuda"`, no tensor or generator is on the wrong device. A pretend GPU checks."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import neuroevo
from neuroevo.problems.episodes.experiment import EpisodeExperiment
from neuroevo.runs import bundled, recorder
from tests import quick
from tests.gpu.pretence import pretend_gpu
from tests.runs.outcomes import contents

SMALL = {"algorithm.population": 6, "fitness.episodes": 2, "validation.episodes": 2, "stages": []}
SHORT_GAMES = {"neuroevo/Snake-v0": {"env.starve_after": 10}, "neuroevo/Arena-v0": {"env.ticks": 8}}
OPTIONS = {"engine": "torch", "threads": 1, "progress": False, "trust": True}


class Recurrent(nn.Module):
    memory_size = 3

    def __init__(self):
        super().__init__()
        self.scale = nn.Buffer(torch.ones(9))
        self.layer = nn.Linear(9 + 3, 4 + 3)

    def forward(self, observations, memory):
        return (
            self.layer(torch.cat([observations * self.scale, memory], -1)).tanh().split([4, 3], -1)
        )


def on_snake(**tables):
    return {"env": {"id": "neuroevo/Snake-v0"}} | tables


VARIANTS = {
    "es": on_snake(algorithm={"kind": "es", "sigma_learning_rate": 0.1}),
    "cma": on_snake(algorithm={"kind": "cma"}),
    "diagonal cma": on_snake(algorithm={"kind": "cma", "covariance": "diagonal"}),
    "cma emitter": on_snake(
        algorithm={"kind": "map_elites", "cells": [3], "emitter": "both", "cma_emitters": 1},
        fitness={"descriptors": ["steps"]},
    ),
    "bounded nsga2": on_snake(
        algorithm={"kind": "nsga2", "weight_range": [-1, 1]},
        fitness={"objectives": ["score", "-steps", "starved"]},
    ),
    "truncation": on_snake(algorithm={"selection": "truncation", "crossover": "single_point"}),
    "five bits": on_snake(algorithm={"encoding": "bits", "bits": 5, "selection": "champion"}),
    "formula": on_snake(fitness={"formula": "2**score + min(3, steps)", "reduce": "median"}),
    "normalised": on_snake(policy={"normalise": True}),
    "module": on_snake(policy={"kind": "module", "module": f"{__name__}:Recurrent"}),
    "one-hot": {"env": {"id": "neuroevo/GridWalker-v0"}},
    "box actions": {"env": {"id": "Pendulum-v1", "max_episode_steps": 3}},
}


@pytest.fixture(autouse=True)
def _no_drawing(monkeypatch):
    """The champion's game is still recorded on the device."""
    monkeypatch.setattr(recorder, "picture_strip", lambda _: Image.new("RGB", (1, 1)))


def small(name):
    experiment = neuroevo.load_experiment(VARIANTS.get(name, name))
    if not isinstance(experiment, EpisodeExperiment):
        pytest.skip("it evolves without an engine")
    short_games = SHORT_GAMES.get(experiment.env.id, {})
    return experiment.with_changes(quick.changes(name)).with_changes(SMALL | short_games)


def devices_of(run):
    return {each.device.type for each in run.last.state.values() if torch.is_tensor(each)}


@pytest.mark.parametrize("name", [*quick.cases(bundled.experiments()), *VARIANTS])
def test_a_run_on_a_pretend_gpu_is_the_run_on_the_cpu(name, tmp_path):
    def train(device):
        out = tmp_path / device
        run = neuroevo.evolve(small(name), generations=2, out=out, device=device, **OPTIONS)
        assert device in devices_of(run)
        return contents(out), run.best.evaluate(2).scores

    with pretend_gpu():
        on_gpu = train("cuda")
    assert on_gpu == train("cpu")


def test_the_meadow_on_a_pretend_gpu_is_the_meadow_on_the_cpu(tmp_path):
    def train(device):
        out, changes = tmp_path / device, quick.changes("meadow")
        neuroevo.evolve("meadow", set=changes, generations=2, out=out, device=device, **OPTIONS)
        return contents(out)

    with pretend_gpu():
        on_gpu = train("cuda")
    assert on_gpu == train("cpu")


@pytest.mark.parametrize(
    "name", ["five bits", "es", "cma", "cma emitter", "bounded nsga2", "xor-neat", "normalised"]
)
def test_checkpoints_go_from_a_gpu_to_a_machine_without_one_and_back(name, tmp_path):
    moved, still = tmp_path / "moved", tmp_path / "still"

    def start_from(run, device):
        out, start = tmp_path / f"{device}-child", run / "last.safetensors"
        neuroevo.evolve(small(name), generations=1, out=out, start=start, device=device, **OPTIONS)
        return contents(out)

    with pretend_gpu():
        neuroevo.evolve(small(name), generations=1, out=moved, device="cuda", **OPTIONS)
    assert devices_of(neuroevo.resume(moved, generations=2, **OPTIONS)) == {"cpu"}
    with pretend_gpu():
        assert "cuda" in devices_of(neuroevo.resume(moved, generations=3, device="cuda", **OPTIONS))
        child = start_from(moved, "cuda")
    neuroevo.evolve(small(name), generations=3, out=still, **OPTIONS)
    assert contents(moved) == contents(still)
    assert child == start_from(still, "cpu")


@pytest.mark.parametrize(
    "mistake",
    [
        lambda gpu: gpu + torch.ones(2),
        lambda gpu: torch.ones(2)[gpu.long()],
        lambda gpu: gpu[1:].numpy(),
        lambda gpu: np.asarray(gpu * 2),
        lambda gpu: gpu.normal_(generator=torch.Generator()),
        lambda gpu: torch.rand(2, generator=torch.Generator("cuda")),
        lambda gpu: torch.vmap(lambda row: row @ torch.ones(2))(gpu[None]),
    ],
)
def test_the_pretend_gpu_refuses_what_a_real_one_does(mistake):
    with pretend_gpu(), pytest.raises((RuntimeError, TypeError), match=r"GPU|another device"):
        mistake(torch.ones(2, device="cuda"))
