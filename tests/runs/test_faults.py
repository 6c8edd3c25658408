import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runs.outcomes import contents
from tests.systems import linux_only, posix_only

ROOT = Path(__file__).parents[2]


@linux_only("it forks a process that has loaded torch")
@pytest.mark.slow
def test_kills_and_ctrl_cs_at_random_moments_change_no_result(python):
    counts = "--writing=16", "--anytime=6", "--cold=1", "--interrupts=6"
    outcomes = python("-m", "tests.runs.kills", *counts, env={"PYTHONPATH": str(ROOT)}).json
    assert (sum(outcomes["same"].values()), outcomes["different"]) == (29, [])


@posix_only("Windows sends no SIGTERM")
@pytest.mark.slow
def test_a_script_still_ends_on_sigterm_after_an_env_has_drawn_with_pygame(python):
    script = """if True:
        import signal, neuroevo
        small = {"algorithm.population": 2, "validation.episodes": 1}
        neuroevo.evolve(env="CartPole-v1", generations=1, set=small)
        signal.raise_signal(signal.SIGTERM)
    """
    assert python("-c", script, env={"SDL_NO_SIGNAL_HANDLERS": None}).code == -signal.SIGTERM


@posix_only("it takes permissions away with chmod")
def test_a_read_only_run_is_refused_and_can_still_be_scored(evolve):
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if as_user and not shutil.which("setpriv"):
        pytest.skip("root ignores permissions, and there is no setpriv to change that")
    run = evolve()
    before = contents(run.path)
    for path in (*run.path.rglob("*"), run.path):
        path.chmod(0o555)
    script = """if True:
        import sys, neuroevo, neuroevo.__main__
        print(neuroevo.load(sys.argv[3]).evaluate(2).episodes)
        neuroevo.__main__.main()
    """
    line = [sys.executable, "-c", script, "train", "--resume", run.path, "--generations", "9"]
    done = subprocess.run([*as_user, *line], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (2, "2\n")
    assert done.stderr.startswith(f"error: {run.path}")
    assert done.stderr.endswith("Permission denied\n")
    assert contents(run.path) == before


@linux_only("it caps its own memory")
@pytest.mark.slow
def test_a_huge_setting_is_refused_or_harmless_under_a_cap_on_memory(python):
    outcomes = python("-m", "tests.runs.huge", env={"PYTHONPATH": str(ROOT)}).json
    assert {k: v for k, v in outcomes.items() if v not in ("refused", "harmless")} == {}
    assert outcomes["map_elites: algorithm.cells = 1e+09"] == "refused"
