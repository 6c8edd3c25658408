"""How many games a generation and a validation play, as episodes grow longer or shorter."""

import math
from dataclasses import dataclass

from neuroevo.engines import Episodes
from neuroevo.engines.matches import steps_in
from neuroevo.problems.episodes.scoring import Fitness, Validation
from neuroevo.protocol.snapshot import Snapshot

_OVERRUN = 2


@dataclass
class Pace:
    training_length: float | None = None
    """The mean steps of an episode in the last generation."""
    validation_length: float | None = None
    validation_steps: int = 0
    """In the whole run."""

    def training_games(self, fitness: Fitness) -> int:
        return fitness.count(self.training_length or math.inf)

    def validation_games(self, validation: Validation) -> int:
        return validation.count(self._champions_length)

    def first_validation_games(self, validation: Validation, some: Episodes) -> int:
        """Given `some` of them. The first champion may last far longer than its samples did."""
        planned, fitting = self.validation_games(validation), validation.count(_length(some))
        return fitting if planned > _OVERRUN * fitting else planned

    def allows(self, validation: Validation, candidates: int, env_steps: int) -> bool:
        """Whether a validation now would keep within its share. The first always may."""
        if self.validation_length is None:
            return True
        cost = candidates * self.validation_games(validation) * self._champions_length
        return self.validation_steps + cost <= validation.max_share * (env_steps + cost)

    def note_training(self, episodes: Episodes) -> None:
        self.training_length = _length(episodes)

    def note_validation(self, played: list[Episodes]) -> None:
        """The steps of any further terms count towards the length of the first's episodes."""
        steps = sum(map(steps_in, played))
        self.validation_length = steps / played[0]["steps"].numel()
        self.validation_steps += steps

    def state(self) -> Snapshot:
        return dict(vars(self))

    @property
    def _champions_length(self) -> float:
        return max(self.validation_length or 1, self.training_length or 1)


def _length(episodes: Episodes) -> float:
    return steps_in(episodes) / episodes["steps"].numel()
