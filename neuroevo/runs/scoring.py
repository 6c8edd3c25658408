"""The `[fitness]` and `[validation]` tables: which games are played, and what they are worth."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field
from torch import Tensor

from neuroevo.engines import Episodes
from neuroevo.runs import formula
from neuroevo_envs.settings import Settings


class Scoring(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    episodes: int = Field(1, ge=1)
    formula: str | None = None
    """What an episode is worth. By default, its score."""
    reduce: Literal["mean", "min", "median"] = "mean"

    def of(self, episodes: Episodes) -> Tensor:
        """One number for each genome: [P]."""
        values = formula.evaluate(self.formula, episodes) if self.formula else scores(episodes)
        return self.reduced(values)

    def reduced(self, values: Tensor) -> Tensor:
        """[P, E] to [P]."""
        match self.reduce:
            case "mean":
                return values.mean(1)
            case "min":
                return values.amin(1)
            case "median":
                ordered, middle = values.sort(1).values, (values.shape[1] - 1) // 2
                median = (ordered[:, middle] + ordered[:, -1 - middle]) / 2
                return median.masked_fill(values.isnan().any(1), float("nan"))


class Fitness(Scoring):
    shared_seeds: bool = True
    env: dict[str, Any] | None = None
    """Changes to the env for training games alone, such as a smaller board."""
    function: str | None = None
    """The name of the function that Python gave in place of the formula. It is never imported."""


class Validation(Scoring):
    episodes: int = Field(100, ge=1)
    every: int = Field(10, ge=1)
    candidates: int = Field(1, ge=1)
    fresh_episodes: Annotated[int, Field(ge=1, le=10**6)] = 1000
    """How many games the score that `train` prints at the end comes from."""

    def is_due(self, generation: int) -> bool:
        """After 1, 2, 4 and so on, so that a short run has a recent best, then every `every`."""
        played = generation + 1
        return played.bit_count() == 1 if played < self.every else played % self.every == 0


def scores(episodes: Episodes) -> Tensor:
    """A game's own score, or else its reward: [P, E]."""
    return episodes.get("score", episodes["reward"])
