"""What every bundled experiment and shipped checkpoint must do."""

from ctypes.util import find_library

import pytest

import neuroevo
from neuroevo.logs import layout
from neuroevo.protocol.migrations import FORMAT
from neuroevo.runs import bundled
from neuroevo.runs.loading import load_checkpoint
from tests import quick
from tests.runs.outcomes import contents


@pytest.mark.parametrize("name", quick.cases(bundled.experiments()))
def test_a_run_is_the_same_resumed_on_other_threads_or_from_its_config(name, tmp_path):
    whole, halves, again = (tmp_path / part for part in ("whole", "halves", "again"))
    neuroevo.evolve(name, set=quick.changes(name), generations=4, out=whole, threads=1)
    neuroevo.evolve(name, set=quick.changes(name), generations=2, out=halves, threads=2)
    neuroevo.resume(halves, generations=4, threads=3)
    neuroevo.evolve(whole / "config.toml", out=again)
    assert contents(whole)["last.safetensors"][0] == 4
    assert contents(whole) == contents(halves) == contents(again)


@pytest.mark.parametrize("name", bundled.checkpoints())
def test_a_shipped_checkpoint_comes_from_a_bundled_experiment_as_it_stands(name):
    saved = load_checkpoint(name).experiment
    drawing = {"pictures": saved.pictures}  # drawing them changes nothing that evolves
    bundles = map(neuroevo.load_experiment, bundled.experiments())
    assert f'\\"format\\": {FORMAT},'.encode() in bundled.checkpoints()[name].read_bytes()
    (alike,) = (each for each in bundles if each.description == saved.description)
    copied = {"start": layout.START} if alike.start else {}  # a run names its own copy
    assert alike.with_changes(drawing | copied).table() == saved.table()


@pytest.mark.parametrize("name", quick.cases(bundled.checkpoints()))
def test_a_shipped_checkpoint_renders(name, command, tmp_path):
    env = getattr(load_checkpoint(name).experiment, "env", None)
    if env and "mujoco" in str(env.spec.entry_point) and not find_library("OSMesa"):
        pytest.skip("MuJoCo needs OSMesa to draw with no display")
    assert command("render", name, "--steps", 2, "--out", "game.png").code == 0
    assert (tmp_path / "game.png").read_bytes().startswith(b"\x89PNG")
