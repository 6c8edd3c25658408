"""What the generation loop needs of whatever it is solving."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from torch import Tensor

from neuroevo.algorithms import Algorithm
from neuroevo.algorithms.candidates import Candidates
from neuroevo.protocol.evolution import FitnessFunction, Report
from neuroevo.protocol.snapshot import Saved, Snapshot

Champions = Callable[[int | None], Tensor]
"""From a count to the algorithm's most promising genomes, best first: [at most count, genes]."""


class Scores(NamedTuple):
    fitness: Tensor
    """[P], or [P, objectives]. The algorithm maximises it."""
    descriptors: Tensor | None
    """[P, descriptors], for an algorithm that takes them."""
    score: Tensor
    """[P]: what the user reads, which the fitness may have reshaped."""
    metrics: Mapping[str, float] = {}
    """Any further figures of this generation."""


class Problem(ABC):
    """It scores candidates, and decides which genome is the run's best."""

    engine_name: str
    steps: int = 0
    """The work done so far, validation included."""
    best_score: float = 0.0
    counts_closing_steps: ClassVar[bool] = False
    """Whether the steps that a run reports include those of `conclude` and `rescore`."""

    @abstractmethod
    def first_genomes(self, saved: Saved[Any] | None) -> Tensor | None:
        """Where the search starts: at what was `saved`, or at the problem's own choice, if any."""

    @abstractmethod
    def prepare(self, generation: int) -> bool:
        """Get ready for a generation. True if its fitness means something else than before."""

    @abstractmethod
    def evaluate(self, candidates: Candidates, generation: int) -> Scores: ...

    @abstractmethod
    def is_validation_due(self, generation: int) -> bool: ...

    @abstractmethod
    def validate(self, champions: Champions, generation: int, report: Report) -> None:
        """Try the champions on what selection never sees, and put any new best in the report."""

    def summarise(self, scores: Scores, generation: int, report: Report) -> dict[str, float]:
        """A generation's first columns in metrics.csv. It may also put a best in the report."""
        known, score = first_objective(scores.fitness).cpu().numpy(), scores.score.cpu().numpy()
        known = known[~np.isnan(known)]
        return {
            "score_max": float(score.max()),
            "score_mean": float(score.mean()),
            "fitness_max": float(known.max()),
            "fitness_mean": float(known.mean()),
            "fitness_min": float(known.min()),
        }

    def may_skip_report(self, generation: int) -> bool:
        """Whether the next generation may follow this one at once, with no validation between."""
        return False

    def is_over(self, algorithm: Algorithm[Any]) -> bool:
        """Whether no further generation can be played, or none would be of use."""
        return False

    def has_steps_left_over(self, generation: int) -> bool:
        """Whether a run that stops before this generation should evaluate what it can of it."""
        return False

    def conclude(self, champions: Champions, generation: int) -> Snapshot | None:
        """As `Evolution.conclude`, where `generation` was the last to be played."""
        return None

    def rescore(self, best: Snapshot, generation: int) -> tuple[Snapshot, bool]:
        """As `Evolution.rescore`, and whether the problem has changed since it was scored."""
        return best, False

    @abstractmethod
    def agent_of(self, genome: Tensor) -> Snapshot:
        """The genome, with all else that a saved agent needs."""

    @abstractmethod
    def score_with(self, function: FitnessFunction | None, generation: int) -> None:
        """As `Evolution.score_with`, for a run that is about to play `generation`."""

    @abstractmethod
    def state(self) -> Snapshot: ...

    @abstractmethod
    def restore(self, state: Snapshot) -> None: ...

    def metrics(self, champions: Champions) -> dict[str, float]:
        """Further columns of metrics.csv, the same in every generation."""
        return {}

    def keep_journal(self, path: Path) -> None:  # noqa: B027
        """As `Evolution.keep_journal`."""

    def note_saved(self, state: Snapshot) -> None:  # noqa: B027
        """As `Evolution.note_saved`."""

    def close(self) -> None:  # noqa: B027
        """Release threads and processes."""


def first_objective(fitness: Tensor) -> Tensor:
    return fitness[:, 0] if fitness.dim() > 1 else fitness
