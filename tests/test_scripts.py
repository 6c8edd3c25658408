"""The benchmarks and the studies, each for a moment, so that none falls behind the toolkit."""

import itertools
import runpy
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

import pytest

from benchmarks import timing
from neuroevo.engines import Engine
from neuroevo.runs.runner import Runner
from neuroevo_envs.organisms.match import Match

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
FOLDERS = str(ROOT / "benchmarks"), str(ROOT / "studies")
OURS = ("neuroevo", "neuroevo_envs", "benchmarks", "studies", "tests")
MODULES = sorted(
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for folder in FOLDERS
    for path in Path(folder).rglob("*.py")
    if path.stem != "__main__"
)
SHRUNK = {
    "benchmarks.arena": {"WARM_UP": 2, "ROUNDS": 2, "PLAIN_ROUNDS": 1},
    "benchmarks.life": {"SMALL": 100, "LARGE": 200},
    "benchmarks.organisms": {"ROUNDS": 5},
}
"""These are run to their tables."""
ARGUMENTS = {"studies.arena_claims": ["runs"], "studies.defaults": ["CartPole-v1"]}
LINES = 400
"""Any other is stopped after so many lines of its own, or where a long piece of work begins."""


class UnderWayError(BaseException):
    pass


def imported(name):
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name.partition(".")[0] in OURS:
            raise
        pytest.skip(f"{error.name} is not installed")


@pytest.fixture(autouse=True)
def _elsewhere(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", SHRUNK)
def test_a_small_benchmark_prints_its_ratios(name, monkeypatch, capsys):
    module = imported(name)
    for constant, value in SHRUNK[name].items():
        monkeypatch.setattr(module, constant, value)
    module.main()
    assert "1.00×" in capsys.readouterr().out


@pytest.mark.parametrize("name", [each for each in MODULES if each not in SHRUNK])
def test_a_script_gets_under_way(name, monkeypatch, capsys):
    """By then its imports, its flags and its first experiment or agent have been accepted."""
    module, lines = imported(name), itertools.count()
    is_study = name.startswith("studies.")
    if not (is_study or (name.count(".") == 1 and hasattr(module, "main"))):
        return

    def stop(*_, **__):
        raise UnderWayError

    def count_lines(frame, *_):
        if not frame.f_code.co_filename.startswith(FOLDERS):
            return None
        return stop() if next(lines) > LINES else count_lines

    for owner, long_work in (
        (Runner, "start"),
        (Engine, "__init__"),
        (Match, "__init__"),
        (timing, "medians"),
        (subprocess, "run"),
        (ProcessPoolExecutor, "submit"),
    ):
        monkeypatch.setattr(owner, long_work, stop)
    monkeypatch.setattr(sys, "argv", [name, *ARGUMENTS.get(name, ())])
    tracer = sys.gettrace()
    sys.settrace(count_lines)
    try:
        runpy.run_path(module.__file__, run_name="__main__") if is_study else module.main()
    except UnderWayError:
        return
    finally:
        sys.settrace(tracer)
    assert capsys.readouterr().out.startswith("Skipped")
