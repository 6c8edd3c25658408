import json
import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest
import torch

import neuroevo
from neuroevo.engines import Compute
from neuroevo.logs import layout
from neuroevo.protocol import checkpoint, migrations, tables, world
from tests import quick
from tests.runs.outcomes import rows

HERE = Path(__file__).parent
RUNS = sorted(
    last.parent.relative_to(HERE).as_posix() for last in HERE.glob(f"format-*/*/{layout.LAST}")
)
QUICK = [run for run in RUNS if run.endswith(("/snake", "/snake-classic", "/walker", "/module"))]


@pytest.fixture(params=quick.cases(RUNS, QUICK))
def run(request):
    return HERE / request.param


def figures(verdict):
    return [float(each) for each in re.findall(r"-?\d+\.?\d*", verdict.replace(",", ""))]


def test_the_present_format_has_a_run_of_each_kind_of_evolution():
    present = HERE.glob(f"format-{migrations.FORMAT}/*/{layout.CONFIG}")
    assert {
        neuroevo.load_experiment(path, trust=True).evolution for path in present
    } == world.EVOLUTIONS.keys()


def test_its_checkpoints_open_and_its_best_plays_as_it_did(run):
    opened = {path.name: neuroevo.load(path, trust=True) for path in run.rglob("*.safetensors")}
    stored = json.loads(run.with_suffix(".json").read_text())
    as_then = pytest.approx(figures(stored["verdict"]), rel=0.03)  # processors round differently
    assert figures(opened[layout.BEST].verdict()) == as_then


def test_its_state_is_restored_whole(run):
    last = checkpoint.Checkpoint.read(run / layout.LAST, trust=True).unconcluded()
    with closing(last.experiment.begin(Compute(threads=1))) as evolution:
        evolution.restore(last.state)
        state = evolution.state()
    for name, value in last.state.items():
        if isinstance(value, dict) and not value:  # such as what is known of an env's shortcuts
            continue
        if name.endswith("made_with"):  # later settings may join those that it had
            now, then = (tables.flattened(json.loads(each)) for each in (state[name], value))
            assert {key: now[key] for key in then} == then
            continue
        assert torch.equal(state[name], value) if torch.is_tensor(value) else state[name] == value


def test_it_resumes(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    resumed = neuroevo.resume(copy, generations=4, trust=True, threads=1)
    assert resumed.generations == 4
    assert resumed.env_steps > json.loads(run.with_suffix(".json").read_text())["env_steps"]
    assert rows(copy)[: len(rows(run))] == rows(run)


def test_its_config_means_what_its_checkpoint_does_wherever_it_is_copied(run, tmp_path):
    stored = checkpoint.Checkpoint.read(run / layout.LAST, trust=True).experiment
    copy = shutil.copy(run / layout.CONFIG, tmp_path / "mine.toml")
    same = {"milestones": False}  # some runs of format 2 were stored before it had that key
    assert neuroevo.load_experiment(copy).table() | same == stored.table() | same


def test_a_persons_file_takes_todays_defaults_and_one_from_the_future_is_refused(tmp_path):
    path, env = tmp_path / "mine.toml", '[env]\nid = "CartPole-v1"\n'
    path.write_text(f"conventions = 1\n{env}")
    assert neuroevo.load_experiment(path).twin
    path.write_text(f"format = 1\n{env}")
    assert not neuroevo.load_experiment(path).twin
    path.write_text(f"format = {migrations.FORMAT + 1}\n{env}")
    with pytest.raises(neuroevo.InputError, match="newer neuroevo"):
        neuroevo.load_experiment(path)


@pytest.mark.parametrize("format", range(1, migrations.FORMAT + 1))
def test_a_launcher_that_repeats_its_command_continues_a_run_of_any_format(format, tmp_path):
    copy = shutil.copytree(HERE / f"format-{format}/walker", tmp_path / "run")
    stored = checkpoint.Checkpoint.read(copy / layout.LAST).experiment.table()
    asked = {
        key: v for key, v in stored.items() if key not in ("milestones", "twin", "action_masks")
    }
    assert neuroevo.evolve(asked, generations=3, out=copy, resume_if_exists=True).generations == 3
