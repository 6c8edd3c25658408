"""Each name that a release's docs or examples gave, at the path that they gave."""

from pkgutil import resolve_name

import pytest

NAMES = {
    "neuroevo": "ES GA Agent InputError Run Algorithm AlgorithmSettings engines "
    "evolve ga load load_experiment "
    "policies resume",
    "neuroevo.ga": "GA GASettings flip_bits gaussian ranking redraw roulette single_point "
    "single_point_bits tournament truncation uniform uniform_bits",
    "neuroevo.engines": "Compute Engine Episodes FusedEngine Task TorchEngine make_engine",
    "neuroevo.policies": "MLP POLICIES CompiledPolicy MLPSettings ModulePolicy MoveRater Policy "
    "PolicySettings Table",
    "neuroevo.seeds": "training_seeds",
    "neuroevo_envs": "GAMES make_game register_game",
    "neuroevo_envs.compiled": "compiled kernel",
    "neuroevo_envs.compiled.stream": "below uniform",
    "neuroevo_envs.canvas": "blank framed pygame write",
    "neuroevo_envs.game": "Game Rules Status",
}


@pytest.mark.parametrize("module", NAMES)
def test_it_is_still_there(module):
    assert [name for name in NAMES[module].split() if not hasattr(resolve_name(module), name)] == []


@pytest.mark.parametrize("name", ["builder", "tournament"])
def test_a_worlds_command_still_runs_as_a_module(name, python):
    assert f"usage: neuroevo {name}" in python("-m", f"neuroevo.{name}", "--help").out
