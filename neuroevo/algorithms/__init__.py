"""Ask/tell algorithms on tensors. They maximise, and know no game, policy or engine."""

from neuroevo.algorithms.algorithm import Algorithm, AlgorithmSettings
from neuroevo.algorithms.ars import ARSSettings
from neuroevo.algorithms.cma.strategy import CMASettings
from neuroevo.algorithms.es import ESSettings
from neuroevo.algorithms.ga.genetic import GASettings
from neuroevo.algorithms.map_elites.archive import MAPElitesSettings
from neuroevo.algorithms.mixed.strategy import MixedCMASettings
from neuroevo.algorithms.neat import NEATSettings
from neuroevo.algorithms.novelty.search import NoveltySettings
from neuroevo.algorithms.nsga2.front import NSGA2Settings
from neuroevo.algorithms.restarts import RestartsSettings

__all__ = ["ALGORITHMS", "Algorithm", "AlgorithmSettings"]

ALGORITHMS: dict[str, type[AlgorithmSettings]] = {
    "ga": GASettings,
    "es": ESSettings,
    "ars": ARSSettings,
    "cma": CMASettings,
    "neat": NEATSettings,
    "map_elites": MAPElitesSettings,
    "nsga2": NSGA2Settings,
    "novelty": NoveltySettings,
    "mixed_cma": MixedCMASettings,
    "restarts": RestartsSettings,
}
"""The settings of each `algorithm.kind`."""
