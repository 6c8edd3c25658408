"""Fast neuroevolution of game-playing agents, on PyTorch."""

from importlib import import_module
from typing import TYPE_CHECKING

from neuroevo.problems import PROBLEMS
from neuroevo.protocol.world import install
from neuroevo.worlds import WORLDS

install(PROBLEMS, WORLDS)

__all__ = [
    "ARS",
    "CMA",
    "ES",
    "GA",
    "NEAT",
    "NSGA2",
    "Agent",
    "Algorithm",
    "AlgorithmSettings",
    "Evaluation",
    "InputError",
    "MAPElites",
    "Run",
    "engines",
    "evolve",
    "ga",
    "load",
    "load_experiment",
    "policies",
    "resume",
]

# Names load on first use, so that `--help` answers without importing torch.
_HOMES = {
    "ARS": "neuroevo.algorithms.ars",
    "CMA": "neuroevo.algorithms.cma.strategy",
    "ES": "neuroevo.algorithms.es",
    "GA": "neuroevo.ga",
    "NEAT": "neuroevo.algorithms.neat",
    "NSGA2": "neuroevo.algorithms.nsga2.front",
    "Agent": "neuroevo.playing.agent",
    "Algorithm": "neuroevo.algorithms.algorithm",
    "AlgorithmSettings": "neuroevo.algorithms.algorithm",
    "Evaluation": "neuroevo.playing.evaluation",
    "InputError": "neuroevo_envs.core.errors",
    "MAPElites": "neuroevo.algorithms.map_elites.archive",
    "Run": "neuroevo.runs.run",
    "evolve": "neuroevo.runs.api",
    "load": "neuroevo.runs.api",
    "load_experiment": "neuroevo.runs.loading",
    "resume": "neuroevo.runs.api",
}

if TYPE_CHECKING:
    from neuroevo import engines, ga, policies
    from neuroevo.algorithms.algorithm import Algorithm, AlgorithmSettings
    from neuroevo.algorithms.ars import ARS
    from neuroevo.algorithms.cma.strategy import CMA
    from neuroevo.algorithms.es import ES
    from neuroevo.algorithms.map_elites.archive import MAPElites
    from neuroevo.algorithms.neat import NEAT
    from neuroevo.algorithms.nsga2.front import NSGA2
    from neuroevo.ga import GA
    from neuroevo.playing.agent import Agent
    from neuroevo.playing.evaluation import Evaluation
    from neuroevo.runs.api import evolve, load, resume
    from neuroevo.runs.loading import load_experiment
    from neuroevo.runs.run import Run
    from neuroevo_envs.core.errors import InputError
else:  # hidden from type checkers, which would take any misspelt name for one of these

    def __getattr__(name):
        if name in _HOMES:
            return getattr(import_module(_HOMES[name]), name)
        if name in __all__:
            return import_module(f"neuroevo.{name}")
        raise AttributeError(f"module 'neuroevo' has no attribute {name!r}")

    def __dir__():
        return __all__
