"""The `[fitness]` and `[validation]` tables: which games are played, and what they are worth."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self

import torch
from pydantic import BeforeValidator, ConfigDict, Field, field_validator
from torch import Tensor

from neuroevo.engines import Episodes
from neuroevo.engines.matches import FAILED
from neuroevo.problems.episodes import behaviour, calling, formula
from neuroevo.protocol.evolution import FitnessFunction
from neuroevo.usercode.names import name_for, unmarked
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.settings import Settings

_MAX_FORMULAS, _MAX_DESCRIPTORS = 16, 64
_MAX_TERMS = 64
_MAX_ADDED_EPISODES = 10_000


class Term(Settings):
    """A further set of games, whose result is added.

    Attributes:
        env: Changes to the experiment's env for these games.
        episodes: Games for each genome. By default, as in the table that holds the term.
        formula: What a game is worth. By default, as in the table that holds the term.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True)

    env: dict[str, Any] | None = None
    episodes: Annotated[int, Field(ge=1)] | None = None
    formula: str | None = None


class Scoring(Settings):
    """How a genome's games become one number.

    Attributes:
        episodes: Games for each genome.
        steps: If episodes are short, give each genome enough of them to play about this many steps.
        formula: What a game is worth, such as `"score - steps / 100"`. By default, its score.
        env: Changes to the env for these games alone, such as a smaller board. Its observations and
            actions must stay the same.
        reduce: How the results of a genome's games are combined.
        plus: Up to 64 further sets of games, whose results are added. Each is a table with any of
            `env`, `episodes` and `formula`.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True)

    episodes: int = Field(1, ge=1)
    steps: Annotated[int, Field(ge=1, le=10**6)] | None = None
    formula: str | None = None
    env: dict[str, Any] | None = None
    reduce: Literal["mean", "min", "median"] = "mean"
    plus: tuple[Term, ...] = Field((), max_length=_MAX_TERMS)

    if_all_fail: ClassVar[float] = 0

    @property
    def terms(self) -> list[Self]:
        """How the games of each of `plus` are counted and scored."""
        own = (term.model_dump(exclude={"env"}, exclude_none=True) for term in self.plus)
        return [self.model_copy(update=each | {"plus": (), "steps": None}) for each in own]

    def count(self, length: float) -> int:
        """How many episodes a genome gets, when they last `length` steps on average."""
        return max(self.episodes, min(round((self.steps or 0) / length), _MAX_ADDED_EPISODES))

    def of(self, episodes: Episodes) -> Tensor:
        """One number for each genome: [P]."""
        values = formula.evaluate(self.formula, episodes) if self.formula else scores(episodes)
        return self.reduced(self._failures_last(values, episodes))

    @property
    def formulas(self) -> tuple[str, ...]:
        formulas = self.formula, *(term.formula for term in self.plus)
        return tuple(each for each in formulas if each is not None)

    def _failures_last(self, values: Tensor, episodes: Episodes) -> Tensor:
        """A failed episode is worth less than any other, by as much as those differ."""
        if FAILED not in episodes:
            return values
        failed = episodes[FAILED] > 0
        if values.shape != failed.shape:  # a function gave one value for each genome
            failed = failed.any(1).view(values.shape)
        if not len(others := values[~failed & values.isfinite()]):
            return torch.full_like(values, self.if_all_fail)
        return values.masked_fill(failed, others.min() - (float(others.max() - others.min()) or 1))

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
    """The training games, which selection goes by.

    Attributes:
        shared_seeds: All genomes of a generation play the same games. With `false`, each plays its
            own.
        function: Set by the run: the name of a fitness function that was given in Python. It is
            never imported.
        objectives: For `nsga2`: two or more formulas, in place of `formula`. Each is maximised.
        descriptors: Formulas that describe how a genome behaves, for an algorithm such as
            `map_elites`. Each is averaged over its games. Without any, `novelty` and an archive of
            `niches` take the last observation.
        describe: In place of `descriptors`, a function as `module:name`. `evolve` takes the
            function itself as `descriptors=`.
    """

    shared_seeds: bool = True
    function: str | None = None
    objectives: Annotated[tuple[str, ...], Field(max_length=_MAX_FORMULAS)] | None = None
    descriptors: Annotated[tuple[str, ...], Field(max_length=_MAX_DESCRIPTORS)] | None = None
    describe: Annotated[str | None, BeforeValidator(name_for)] = None

    fixed: ClassVar[tuple[str, ...]] = ("objectives", "descriptors", "describe")

    @field_validator("objectives", "descriptors")
    @classmethod
    def _check_distinct(cls, formulas: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if formulas and len(set(formulas)) < len(formulas):
            raise InputError(f"has the same formula twice: {list(formulas)}")
        return formulas

    @property
    def formulas(self) -> tuple[str, ...]:
        return *super().formulas, *(self.objectives or ()), *(self.descriptors or ())

    @property
    def name(self) -> str:
        return (
            unmarked(self.function or "") or (self.objectives or (self.formula,))[0] or "the score"
        )

    @property
    def meaning(self) -> tuple[object, ...]:
        """Fitness can be compared between generations that agree on this."""
        return self.formulas, self.function, self.reduce, self.env, self.plus

    @property
    def labels(self) -> dict[str, str]:
        """The formula behind each of an algorithm's names, such as `objective 0`."""
        kinds = {
            "objective": () if self.function else self.objectives,
            "descriptor": self.descriptors,
        }
        return {
            f"{kind} {number}": text
            for kind, formulas in kinds.items()
            for number, text in enumerate(formulas or ())
        }

    def check_given(self, function: FitnessFunction | None) -> None:
        if self.function and function is None:
            raise InputError(
                f"this run's fitness is the function {self.name}: give it again, as fitness="
            )

    def told(self, episodes: Episodes, function: FitnessFunction | None, several: bool) -> Tensor:
        """The fitness for `tell`: [P] or, if the algorithm takes `several`, [P, objectives]."""
        if function:
            return self._called(function, episodes, several)
        if not self.objectives:
            return self.of(episodes)
        values = [formula.evaluate(each, episodes) for each in self.objectives]
        return torch.stack([self.reduced(self._failures_last(v, episodes)) for v in values], 1)

    def described(self, episodes: Episodes) -> Tensor:
        """By the formulas in `descriptors`: [P, descriptors]."""
        return behaviour.by_formulas(episodes, self.descriptors or ())

    def _called(self, function: FitnessFunction, episodes: Episodes, several: bool) -> Tensor:
        name = f"the fitness function {self.name}"
        given = calling.called(function, name, episodes)
        parts = calling.parts_of(given, name, episodes["reward"], several=several)
        parts = [self._failures_last(part, episodes) for part in parts]
        values = [self.reduced(part) if part.dim() > 1 else part for part in parts]
        return torch.stack(values, 1) if several else values[0]


class Validation(Scoring):
    """The games that choose the run's best agent. Their seeds stay the same for the whole run.

    Attributes:
        every: Generations between validations. Before the first of those, there is one after
            generations 1, 2, 4 and so on.
        candidates: How many of the fittest genomes are validated, for an algorithm such as the GA.
        max_share: Put a validation off if validating would take more than this share of the run's
            steps.
        by_fitness: Choose the best by the fitness formula or function, in place of
            `validation.formula`.
        fresh_episodes: Games behind the score that `train` prints at the end.
    """

    episodes: int = Field(100, ge=1)
    every: int = Field(10, ge=1)
    candidates: int = Field(1, ge=1)
    max_share: float = Field(1, gt=0, le=1)
    by_fitness: bool = False
    fresh_episodes: Annotated[int, Field(ge=1, le=10**6)] = 1000

    if_all_fail: ClassVar[float] = -math.inf

    def is_due(self, generation: int) -> bool:
        """After 1, 2, 4 and so on, so that a short run has a recent best, then every `every`."""
        played = generation + 1
        return played.bit_count() == 1 if played < self.every else played % self.every == 0


def scores(episodes: Episodes) -> Tensor:
    """A game's own score, or else its reward: [P, E]."""
    return episodes.get("score", episodes["reward"])
