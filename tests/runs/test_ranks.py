"""Several ranks under torchrun, on loopback."""

import os
import signal
import socket
import sys
from pathlib import Path

import pytest

import neuroevo
from tests.runs.outcomes import contents, rows
from tests.screen import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")

RUNS = {
    "ga": {
        "experiment": "snake-classic",
        "set": {"algorithm.population": 31, "validation.every": 2},
    },
    "fewer than the ranks": {
        "experiment": "snake-classic",
        "set": {"algorithm.population": 2, "validation.episodes": 1, "fitness.shared_seeds": False},
    },
    "es": {"experiment": "snake", "set": {"validation.episodes": 7, "validation.every": 2}},
    "neat": {
        "experiment": "snake-neat",
        "set": {"validation.episodes": 7, "algorithm.population": 31},
    },
    "cma": {"experiment": "snake-cma", "set": {"validation.episodes": 7}},
    "map_elites": {
        "experiment": "snake-styles",
        "set": {"algorithm": {"population": 31, "emitter": "both"}, "validation.episodes": 7},
    },
    "nsga2": {
        "experiment": "snake-front",
        "set": {"algorithm.population": 31, "validation.episodes": 7},
    },
    "torch": {
        "experiment": "snake-classic",
        "engine": "torch",
        "set": {"algorithm.population": 50},
    },
    "self-play": {
        "env": "tests.toy_seated:Showdown",
        "engine": "torch",
        "set": {"algorithm.population": 5, "fitness.episodes": 2, "pictures": False},
    },
    "cartpole": {
        "env": "CartPole-v1",
        "engine": "torch",
        "set": {"algorithm.population": 10, "validation.episodes": 5, "pictures": False},
    },
    "low-rank noise": {
        "env": "CartPole-v1",
        "set": {
            "policy.hidden": [512, 512],
            "algorithm.population": 4,
            "env.max_episode_steps": 12,
            "fitness.episodes": 1,
            "validation.episodes": 1,
            "pictures": False,
        },
    },
    "instances that share state late": {
        "env": "tests.habits:LateSharer",
        "engine": "torch",
        "set": {"algorithm.population": 10, "fitness.episodes": 1, "validation.episodes": 2},
        "trust": True,
    },
    "running statistics, fused": {
        "env": "Pendulum-v1",
        "set": {"algorithm.population": 10, "policy.normalise": "running", "pictures": False},
    },
    "running statistics and info, in single envs": {
        "env": "tests.toy_envs:Toy-v0",
        "set": {
            "env": {"sees": "far", "acts": "box", "length": 9},
            "algorithm.population": 10,
            "policy.normalise": "running",
            "fitness": {"episodes": 3, "formula": "reward + info.last"},
            "validation.episodes": 2,
        },
        "trust": True,
    },
}


@pytest.fixture
def torchrun(spawn):
    launchers = []

    def start(ranks, *arguments, restarts=0):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        flags = {"nproc-per-node": ranks, "max-restarts": restarts, "master-port": port}
        flags |= {"master-addr": "127.0.0.1", "local-addr": "127.0.0.1"}
        line = ["-m", "torch.distributed.run", *(f"--{k}={v}" for k, v in flags.items())]
        launchers.append(
            spawn(
                *line,
                *arguments,
                env={"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": str(Path(__file__).parents[2])},
            )
        )
        return launchers[-1]

    yield start
    for launcher in launchers:
        launcher.terminate()  # which ends its ranks too
        launcher.wait()


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [2, 3])
def test_one_seed_gives_the_same_run_on_any_number_of_ranks(ranks, torchrun, tmp_path):
    (tmp_path / "script.py").write_text(f"""if True:
        import neuroevo
        for name, options in {RUNS}.items():
            neuroevo.evolve(generations=2, out=name, **options)
            assert neuroevo.resume(name, generations=5, trust=True).generations == 5
    """)
    launcher = torchrun(ranks, "script.py")
    _, err = launcher.communicate(timeout=600)
    assert launcher.returncode == 0, err
    assert err.count(f"{ranks} ranks of") == 2 * len(RUNS)
    for name, options in RUNS.items():
        alone = neuroevo.evolve(generations=5, out=tmp_path / "alone" / name, **options)
        assert contents(tmp_path / name) == contents(alone.path), name


@pytest.mark.slow
def test_after_a_rank_is_killed_the_restarted_run_ends_as_an_unbroken_one(torchrun, tmp_path):
    run, changes = tmp_path / "run", {"algorithm.population": 20, "validation.episodes": 5}
    flags = [f"--set={key}={value}" for key, value in changes.items()]
    train = ["-m", "neuroevo.train", "snake-classic", *flags, "--generations", 600, "--out", run]
    launcher = torchrun(2, *train, "--resume-if-exists", "--json", restarts=1)
    wait_until(lambda: (run / "metrics.csv").exists() and len(rows(run)) > 3)
    with open(f"/proc/{launcher.pid}/task/{launcher.pid}/children") as children:  # noqa: PTH123
        os.kill(int(children.read().split()[-1]), signal.SIGKILL)
    out, err = launcher.communicate(timeout=600)
    assert launcher.returncode == 0, err
    assert (err.count("Training in"), len(out.splitlines())) == (2, 1)
    unbroken = neuroevo.evolve(
        "snake-classic", set=changes, generations=600, out=tmp_path / "alone"
    )
    assert contents(run) == contents(unbroken.path)
