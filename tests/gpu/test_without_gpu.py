"""All that can be known of the CUDA path on a machine that has no GPU."""

import os
import re
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch

from neuroevo import engines
from neuroevo.algorithms import ALGORITHMS
from neuroevo.engines import Compute, Task, make_engine
from neuroevo.engines.errors import TooLargeForGpuError, explaining_gpu_memory
from neuroevo.engines.fused.choosing import player_for
from neuroevo.engines.fused.cuda_layout import Layout
from neuroevo.policies import MLP, POLICIES
from neuroevo.tools import gpu_trials
from neuroevo_envs import GAMES
from neuroevo_envs.core.errors import InputError
from tests.gpu import cases
from tests.gpu.pretence import pretend_gpu

ROOT = Path(__file__).parents[2]
OTHER_GAMES = (
    *("volley", "connect four", "racing"),
    *("arena, rule_table", "flappy", "xor", "double pole", "CartPole-v1, es", "Acrobot-v1"),
    *("MountainCar-v0", "MountainCarContinuous-v0", "Taxi-v4, rainy"),
)
"""Trials of `check-gpu`."""
needs_extra = pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the cuda extra")
without_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")


@pytest.fixture
def in_project(monkeypatch):
    """Lets a child process import `tests`."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)


@needs_extra
@pytest.mark.slow
@pytest.mark.usefixtures("in_project")
def test_the_gpu_tests_pass_in_the_simulator(python):
    tests = Path(__file__).with_name("test_with_gpu.py")
    plugins = ["-p", "tests.gpu.simulator", "-p", "no:cacheprovider"]
    outcome = python("-m", "pytest", "-q", *plugins, tests)
    assert outcome.code == 0, outcome.out + outcome.err
    assert re.search(r"\d+ passed, 2 skipped", outcome.out), outcome.out


@needs_extra
@pytest.mark.slow
@pytest.mark.usefixtures("in_project")
def test_the_kernels_compile_to_inlined_ptx_and_machine_code_once(python):
    names = (*cases.NAMES, *OTHER_GAMES)
    first, second = (python("-m", "tests.gpu.ptx", *names).json for _ in range(2))
    assert tuple(first) == names
    for name, kernel in first.items():
        assert kernel["machine_code_bytes"] > 0
        assert "atom" in kernel["instructions"]
        assert bool(kernel["called"]) == ("call" in kernel["instructions"])
        assert set(kernel["called"]) <= {"__internal_accurate_pow"}, name  # CUDA never inlines it
        assert second[name] == kernel | {"cached": True}


def test_without_the_extra_auto_takes_the_torch_engine_and_says_so(command, monkeypatch):
    monkeypatch.setattr(engines, "find_spec", lambda name: None)
    evaluate = ("evaluate", "walker", "--episodes", 5, "--json")
    with pretend_gpu():
        auto = command(*evaluate, "--device", "cuda")
        assert command(*evaluate, "--device", "cuda", "--engine", "fused").is_refusal("[cuda]")
    assert auto.json == command(*evaluate).json | {"engine": "torch"}
    assert re.match("warning: the fused engine needs the cuda extra.*Using the torch", auto.err)


def test_check_gpu_without_the_extra_says_how_to_install_it(command, monkeypatch):
    monkeypatch.setattr(engines, "find_spec", lambda name: None)
    with pretend_gpu():
        assert command("check-gpu").is_refusal("pip install '.[cuda]'")


@needs_extra
@without_gpu
def test_a_kernel_that_cannot_start_leaves_the_games_to_the_torch_engine():
    agent = cases.agent("walker")
    with pretend_gpu(), pytest.warns(UserWarning, match="could not start on the GPU .*driver"):
        assert make_engine(agent.task, agent.policy, Compute(device="cuda")).name == "torch"


def test_the_cases_have_every_policy_that_compiles():
    built = {type(cases.agent(name).policy).__module__ for name in cases.NAMES}
    assert built == {
        kind.__module__ for name, kind in POLICIES.items() if name not in ("module", "cnn")
    }


def test_check_gpu_has_a_trial_of_every_game_policy_and_algorithm():
    trials = [gpu_trials.experiment_of(table) for table in gpu_trials.all_trials().values()]
    assert {each.env.id for each in trials} > {id for id in GAMES if id.startswith("neuroevo/")}
    assert {each.policy.kind for each in trials} == POLICIES.keys()
    assert {each.algorithm.kind for each in trials} == ALGORITHMS.keys()


@without_gpu
def test_check_gpu_without_a_gpu_says_so(command):
    assert command("check-gpu").is_refusal("needs a GPU")


@needs_extra
@pytest.mark.parametrize(
    ("settings", "hidden", "cause"),
    [
        ({}, [600, 600], "weights on a GPU"),
        ({"observation": "grid", "rows": 64, "cols": 64}, [2048], "bytes for an episode"),
    ],
)
def test_what_is_too_large_for_a_lane_goes_to_the_torch_engine(settings, hidden, cause):
    task = Task("neuroevo/Snake-v0", **settings)
    policy = MLP(task.observation_space, task.action_space, hidden=hidden)
    with pretend_gpu():
        with pytest.warns(UserWarning, match=cause):
            assert make_engine(task, policy, Compute(device="cuda")).name == "torch"
        with pytest.raises(InputError, match=cause):
            make_engine(task, policy, Compute(device="cuda", engine="fused"))


def test_organisms_is_too_large_to_fuse_as_the_manual_says():
    smallest = gpu_trials.experiment_of(gpu_trials.all_trials()["organisms"])
    with pytest.raises(TooLargeForGpuError, match="bytes for an episode"):
        Layout(player_for(smallest.task, smallest.built_policy))


@pytest.mark.parametrize(
    ("name", "in_place", "copied"),
    [("snake-classic", True, True), ("walker", True, False), ("walker-large-mlp", False, False)],
)
def test_only_a_large_network_needs_a_second_tensor_of_weights(name, in_place, copied):
    agent = cases.agent(name)
    compiled, genomes = agent.policy.compile(), cases.mutants(agent, 2)
    layout = Layout(player_for(agent.task, agent.policy))
    blank = layout.blank(agent.policy.shared_weights())
    rows = layout.rows(genomes, torch.tensor(compiled.slots).long(), blank)
    assert (rows is genomes, layout.copies_weights) == (in_place, copied)


@needs_extra
@pytest.mark.parametrize(
    ("rounds", "seconds", "expected"), [(10, 1e-6, 40), (10, 0.01, 20), (100, 0.5, 4), (1, 9, 1)]
)
def test_launches_grow_with_care_and_shrink_at_once_towards_20_ms(rounds, seconds, expected):
    from neuroevo.engines.fused.cuda import next_rounds

    assert next_rounds(rounds, seconds) == expected


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("Tried to allocate 2.00 GiB"),
        RuntimeError("CUDA error: out of memory"),
        Exception("CUDA_ERROR_OUT_OF_MEMORY: The API call failed"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
def test_running_out_of_memory_says_what_to_do(error):
    with pytest.raises(InputError, match="or use --device cpu"), explaining_gpu_memory():
        raise error


@pytest.mark.parametrize(
    ("arguments", "hungry"),
    [
        (("train", "walker"), "neuroevo.ga.GA.ask"),
        (("evaluate", "walker"), "neuroevo.policies.Table.bind"),
    ],
)
def test_the_commands_explain_running_out_of_memory(command, monkeypatch, arguments, hungry):
    monkeypatch.setattr(hungry, Mock(side_effect=torch.OutOfMemoryError))
    with pretend_gpu():
        outcome = command(*arguments, "--device", "cuda", "--engine", "torch")
    assert outcome.code == 2
    assert outcome.err.splitlines()[-1].startswith("error: the GPU ran out of memory. Lower")


def test_an_experiment_without_a_torch_policy_refuses_the_gpu(command):
    with pretend_gpu():
        assert command("train", "arena", "--device", "cuda").is_refusal("on the CPU")


def test_other_errors_are_not_blamed_on_memory():
    with pytest.raises(RuntimeError, match="illegal"), explaining_gpu_memory():
        raise RuntimeError("CUDA error: an illegal memory access was encountered")
