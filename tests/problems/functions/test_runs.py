"""Resuming, workers, ranks and the commands."""

import os
import socket
import sys
from pathlib import Path

import numpy as np
import pytest

import neuroevo
from neuroevo import Float, InputError, Int
from neuroevo.problems.functions import workers
from tests.problems.functions import samples
from tests.problems.functions.samples import Recording, sphere
from tests.runs.outcomes import rows

ROOT = Path(__file__).parents[3]
EXPERIMENT = """
evolution = "function"
function = "tests.problems.functions.samples:sphere"
initial = [0, 0, 0]
bounds = [-5, inf]
evaluations = 300
"""


def of_ranges(point):
    return (point["x"] - 0.3) ** 2 + abs(point["n"] - 3)


@pytest.mark.parametrize(
    ("function", "over", "first", "total"),
    [(sphere, np.zeros(2), 1103, 2500), (of_ranges, {"x": Float(0, 1), "n": Int(0, 9)}, 33, 70)],
)
def test_a_larger_budget_goes_on_as_one_run_would_have(search, function, over, first, total):
    whole = search(at_once := Recording(function), over, evaluations=total)
    part = search(parts := Recording(function), over, evaluations=first)
    for _ in range(2):
        resumed = search(parts, over, evaluations=total, out=part.path, resume_if_exists=True)
        assert parts.values == at_once.values
        assert (resumed.evaluations, resumed.best.value) == (whole.evaluations, whole.best.value)
        assert rows(resumed.path) == rows(whole.path)


def test_an_exception_shows_its_frames_and_point_and_no_call_is_lost(search, tmp_path):
    options = {"evaluations": 1200, "out": tmp_path / "run", "resume_if_exists": True}
    search(whole := Recording(sphere), np.zeros(3), evaluations=1200)
    with pytest.raises(InputError, match="ZeroDivisionError: the simulator broke") as raised:
        search(broken := Recording(sphere, fails_at=950), np.zeros(3), **options)
    assert "samples.py" in str(raised.value)
    assert "caller.py" not in str(raised.value)
    assert repr(whole.points[950].tolist()) in str(raised.value)
    search(mended := Recording(sphere), np.zeros(3), **options)
    assert broken.values + mended.values == whole.values


def test_a_changed_function_has_its_best_scored_again(search):
    def shifted(by):
        return lambda x: sphere(x) + by

    part = search(shifted(0), np.zeros(2), generations=20)
    with pytest.warns(UserWarning, match="now scores 100"):
        run = search(
            shifted(100), np.zeros(2), generations=25, out=part.path, resume_if_exists=True
        )
    assert run.best.value == sphere(run.best.solution) + 100


@pytest.mark.slow
def test_the_commands_work_on_a_file_that_names_a_function(command, tmp_path):
    (tmp_path / "sphere.toml").write_text(EXPERIMENT)
    trained = command("train", "sphere.toml", "--out", "run", "--json").json
    assert trained["env_steps"] == 300
    assert neuroevo.load("run").value == trained["best_score"]
    assert command("train", "--resume", "run").is_refusal("--trust")
    assert command("train", "run").is_refusal("--trust")
    more = command("train", "--resume", "run", "--trust", "--set", "evaluations=400", "--json")
    assert more.json["best_score"] < trained["best_score"]
    assert command("render", "run", "--out", "run.gif").is_refusal("no game")
    assert command("plot", "run", "--out", "run.png").code == 0

    vary = "--vary", "algorithm.sigma=0.3,1e-9", "--seeds", 2, "--set", "evaluations=60"
    assert command("sweep", "sphere.toml", "--out", "sweep", *vary).code == 0
    found = command("compare", "sweep", "--json").json
    assert found["groups"][0]["group"] == found["pairs"][0]["first"] == "algorithm.sigma=0.3"
    assert 0 < found["groups"][0]["median"] < found["groups"][1]["median"]


def test_a_slow_function_that_changes_its_variables_stays_in_this_process(search, monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_BEFORE_WORKERS", 0.01)
    calls = []

    def counting(x):
        calls.append(1)
        return samples.slow_sphere(x)

    with pytest.warns(UserWarning, match="changes its variables"):
        search(counting, np.zeros(2), evaluations=6, threads=2)
    assert len(calls) == 6


@pytest.mark.slow
def test_slow_calls_go_to_workers_and_give_the_same_run(search):
    def elsewhere(run):
        return run.metrics.get("value_median", os.getpid()) != os.getpid()

    constant = {"algorithm.kind": "ga", "algorithm.population": 6}
    options = {"generations": 500, "threads": 3, "callback": elsewhere, "set": constant}
    assert search(samples.slow_process_id, np.zeros(2), **options).generations < 500
    shared = search(samples.slow_sphere, np.zeros(2), evaluations=300, threads=3)
    assert rows(shared.path) == rows(search(sphere, np.zeros(2), evaluations=300).path)


@pytest.mark.slow
def test_a_killed_run_loses_at_most_a_generation_of_calls(search, python, tmp_path):
    script = """if True:
        import os, sys, numpy, neuroevo
        from tests.problems.functions import samples
        samples.ZeroDivisionError = lambda _: os._exit(9)
        function = samples.Recording(samples.sphere, fails_at=950)
        neuroevo.minimize(function, numpy.zeros(3), evaluations=1200, out="run")
    """
    assert python("-c", script, env={"PYTHONPATH": path_with_root()}).code == 9
    search(whole := Recording(sphere), np.zeros(3), evaluations=1200)
    options = {"evaluations": 1200, "out": tmp_path / "run", "resume_if_exists": True}
    search(rest := Recording(sphere), np.zeros(3), **options)
    assert 250 <= len(rest.values) <= 250 + 7
    assert set(rest.values) <= set(whole.values)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_ranks_give_the_same_run(search, python, tmp_path):
    (tmp_path / "script.py").write_text(
        "import neuroevo\n"
        "f = lambda x: float(((x - 1) ** 2).sum())\n"
        "neuroevo.minimize(f, [0, 0, 0], evaluations=200, out='run')\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = f"--master-port={port}", "--master-addr=127.0.0.1", "--local-addr=127.0.0.1"
    launch = "-m", "torch.distributed.run", "--nproc-per-node=2", *flags
    done = python(*launch, "script.py", env={"GLOO_SOCKET_IFNAME": "lo"})
    assert done.code == 0, done.err
    assert rows(tmp_path / "run") == rows(search(sphere, [0, 0, 0], evaluations=200).path)


def path_with_root():
    return os.pathsep.join([str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])])
