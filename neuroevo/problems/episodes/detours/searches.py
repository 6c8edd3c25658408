"""One of the searches that take turns in a run."""

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from neuroevo import seeds
from neuroevo.algorithms import Algorithm
from neuroevo.algorithms.novelty.search import NoveltySettings
from neuroevo.problems.episodes.detours import trend
from neuroevo.problems.episodes.settings import EpisodeSettings
from neuroevo.protocol.snapshot import Snapshot, prefixed, under

SCOUTS = 0
"""The number of the novelty search. The others count from 1."""
_MAX_SCOUTED_GENES = 10_000
_SCOUTS = {"fitness_weight": 0, "survivors": 0.25, "mutation_sigma": 0.5, "crossover": "none"}


@dataclass
class Search:
    number: int
    algorithm: Algorithm[Any]
    context: Snapshot
    """`EpisodeProblem.context` as it was when this search last played."""
    history: Tensor = field(default_factory=trend.no_history)

    def state(self) -> Snapshot:
        own = {"number": self.number, "history": self.history}
        return (
            own | prefixed("algorithm", self.algorithm.state()) | prefixed("context", self.context)
        )

    def restore(self, state: Snapshot) -> None:
        self.algorithm.restore(under("algorithm", state))
        self.context, self.history = under("context", state), state["history"]


def can_scout(settings: EpisodeSettings) -> bool:
    """Random genomes and their mutants behave in varied ways only in a small, plain network."""
    policy = settings.built_policy
    return policy.layout is None and policy.genes <= _MAX_SCOUTED_GENES


def seed_of(number: int, settings: EpisodeSettings) -> int:
    return settings.seed if number == 1 else seeds.derive(settings.seed, "search", number)


def new_algorithm(number: int, settings: EpisodeSettings, device: str) -> Algorithm[Any]:
    changes: dict[str, Any] = {"seed": seed_of(number, settings)}
    if number == SCOUTS:
        encoding = "choice" if settings.built_policy.choices else "real"
        own = {"population": settings.algorithm.population, "encoding": encoding}
        changes["algorithm"] = NoveltySettings.parse(_SCOUTS | own)
    return settings.model_copy(update=changes).new_algorithm(device)
