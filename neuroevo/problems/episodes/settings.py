"""The tables of an experiment in one env, and the checks that they fit each other."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationInfo,
    model_validator,
)
from torch import Tensor

from neuroevo import seeds
from neuroevo.algorithms import AlgorithmSettings
from neuroevo.algorithms.ga.genetic import GASettings
from neuroevo.asktell.experiment import AskTellExperiment
from neuroevo.engines.engine import check_episode_count
from neuroevo.engines.task import Task, TaskTable
from neuroevo.policies import POLICIES, Policy, PolicySettings
from neuroevo.problems.episodes import reading
from neuroevo.problems.episodes.scoring import Fitness, Validation
from neuroevo.problems.episodes.stalls import Stalls
from neuroevo.protocol import tables
from neuroevo.usercode.plugins import by_kind
from neuroevo_envs.core.errors import InputError, SeveralSeatsError
from neuroevo_envs.core.observations import packed_shape

MAX_MEASURED_VALUES = 2**27


def _read_policy(table: Any, info: ValidationInfo) -> Any:
    suited = policies_for(info.data.get("algorithm", GASettings()))
    return by_kind(suited | POLICIES, Policy)(table)


PolicyTable = Annotated[SerializeAsAny[PolicySettings], BeforeValidator(_read_policy)]
"""With no `kind`, it is the first that the experiment's algorithm can evolve."""


class EpisodeSettings(AskTellExperiment):
    """One player in one env. Only `env.id` is needed.

    Attributes:
        action_masks: Never play an action that the env's mask forbids.
        twin: Allow training on a faster copy of the env, where there is one.
        strict_env: Refuse an env whose scores could mislead, such as one that plays differently on
            the same seed.
        env_errors: What to do when a Gymnasium env raises. `stop` ends the run. `rank_last` makes
            that episode the worst of its generation, and goes on.
    """

    env: TaskTable
    policy: PolicyTable = Field({}, validate_default=True)
    fitness: Fitness = Fitness()
    validation: Validation = Validation()
    stalls: Stalls = Stalls()
    action_masks: bool = True
    twin: bool = True
    strict_env: bool = True
    env_errors: Literal["stop", "rank_last"] = "stop"

    stageable: ClassVar[tuple[str, ...]] = ("algorithm", "fitness", "stalls")

    @cached_property
    def built_policy(self) -> Policy:
        return self.policy.build(self.env.observation_space, self.env.action_space)

    @cached_property
    def task(self) -> Task:
        """`env`, played as these settings say."""
        return self._as_played(self.env)

    @cached_property
    def training_env(self) -> Task:
        """`task`, with the changes in `fitness.env`."""
        return self._changed_env("fitness.env", self.fitness.env)

    @cached_property
    def training_envs(self) -> list[Task]:
        """`training_env`, and then the env of each term of `fitness.plus`."""
        return [self.training_env, *self._further_envs("fitness")]

    @cached_property
    def validation_envs(self) -> list[Task]:
        """`task` with the changes in `validation.env`, and then the env of each of its terms."""
        return [
            self._changed_env("validation.env", self.validation.env),
            *self._further_envs("validation"),
        ]

    @property
    def formulas(self) -> tuple[str, ...]:
        return *self.fitness.formulas, *self.validation.formulas

    @property
    def takes_stalls(self) -> bool:
        """Whether the algorithm climbs one fitness, and so can stall."""
        return not (self.algorithm.takes_objectives or self.algorithm.descriptor_count)

    def label_of(self, task: Task) -> str:
        """How one of its envs differs from `env`, as in `rows=5, cols=5`."""
        own, other = (tables.flattened(each.table()) for each in (self.env, task))
        changed = [f"{key}={value}" for key, value in other.items() if own.get(key) != value]
        return ", ".join(changed) or "as in [env]"

    def training_seeds(self, generation: int, shape: tuple[int, ...]) -> Tensor:
        return seeds.training_seeds(self.seed, generation, shape, small=not self.env.game)

    def validation_seeds(self, count: int) -> Tensor:
        return seeds.validation_seeds(self.seed, count, small=not self.env.game)

    def _further_envs(self, name: str) -> list[Task]:
        terms = enumerate(getattr(self, name).plus)
        return [self._changed_env(f"{name}.plus.{index}.env", term.env) for index, term in terms]

    def _changed_env(self, key: str, changes: Mapping[str, Any] | None) -> Task:
        if not changes:
            return self.task
        try:
            if any(tables.get(changes, name) for name in ("id", "entry_point", "wrappers")):
                raise InputError("may change the env's settings, but not its id or wrappers")
            task = Task.from_table(tables.merged(self.env.table(), changes))
            spaces = task.observation_space, task.action_space
            if spaces != (self.env.observation_space, self.env.action_space):
                raise InputError("must leave the env's observations and actions as they are")
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
        return self._as_played(task)

    def _as_played(self, task: Task) -> Task:
        twin = self.twin and self.engine != "torch"
        terms = {"strict": self.strict_env, "survives_errors": self.env_errors == "rank_last"}
        task = task.played(masks=self.action_masks, twin=twin, **terms)
        return reading.reading(task, self.formulas)

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        if self.env.seats > 1:
            raise SeveralSeatsError(self.env.id)
        self._check_genomes()
        self._check_feedback()
        population = self.algorithm.largest_population(self.built_policy.genes)
        candidates = min(self.validation.candidates, population)
        for name, players in (("fitness", population), ("validation", candidates)):
            scoring = getattr(self, name)
            try:
                check_episode_count(players * sum(e.count(1) for e in (scoring, *scoring.terms)))
                for each in scoring.formulas:
                    reading.check(self.env, each)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        _ = self.training_envs, self.validation_envs
        return self

    def _check_genomes(self) -> None:
        policy, algorithm = self.built_policy, self.algorithm
        if not isinstance(policy.layout, algorithm.layout_class or type(None)):
            raise InputError(
                f"algorithm.kind = {algorithm.kind!r} cannot evolve the genomes of policy.kind = "
                f"{self.policy.kind!r}. It takes {', '.join(policies_for(algorithm)) or 'others'}"
            )
        algorithm.check_fit(policy.genes, policy.choices)
        if (normalise := getattr(self.policy, "normalise", False)) and policy.inputs is None:
            raise InputError("policy.normalise needs a policy that has self.inputs")
        values = math.prod(packed_shape(self.env.observation_space))
        games = max(each.count(1) for each in (self.fitness, *self.fitness.terms))
        measured = 2 * values * algorithm.population * games
        if normalise in ("running", "stepwise") and measured > MAX_MEASURED_VALUES:
            raise InputError(
                f"{normalise} normalisation would sum {measured:,} values a generation, past the "
                f"limit of {MAX_MEASURED_VALUES:,}. Set policy.normalise = true"
            )

    def _check_feedback(self) -> None:
        algorithm, fitness, kind = self.algorithm, self.fitness, repr(self.algorithm.kind)
        if fitness.objectives is not None and not algorithm.takes_objectives:
            raise InputError(f"fitness.objectives: {kind} takes one fitness.formula instead")
        if (
            algorithm.takes_objectives
            and not fitness.function
            and len(fitness.objectives or ()) < 2
        ):
            raise InputError(
                f"fitness.objectives: {kind} needs two or more, as in ['reward', '-steps']"
            )
        self._check_descriptors()
        if self.stalls.enabled and not self.takes_stalls:
            raise InputError(
                f"stalls.enabled: {kind} keeps many kinds of agent already, and has no one fitness "
                "to level off. Set it to false"
            )
        if fitness.objectives and fitness.formula:
            raise InputError(f"fitness.formula: {kind} takes only fitness.objectives")
        if fitness.objectives and not fitness.function:
            algorithm.check_objectives(len(fitness.objectives))
        if (fitness.objectives or fitness.function) and any(term.formula for term in fitness.plus):
            raise InputError(
                "fitness.plus: a term can have no formula of its own beside fitness.objectives or "
                "a fitness function"
            )
        if self.validation.by_fitness and self.validation.formulas:
            raise InputError("validation.by_fitness cannot go with a validation.formula")

    def _check_descriptors(self) -> None:
        algorithm, fitness = self.algorithm, self.fitness
        given, wanted = len(fitness.descriptors or ()), algorithm.descriptor_count
        if fitness.describe and given:
            raise InputError("give descriptors as formulas or as a function, and not both")
        if fitness.describe and not wanted:
            raise InputError(
                f"{algorithm.kind!r} takes no descriptors. Set algorithm.kind to 'novelty' or "
                "'map_elites'"
            )
        if given != wanted and not (fitness.describe or algorithm.takes_any_descriptors):
            hint = ": one for each item of algorithm.cells. With algorithm.niches it takes any"
            raise InputError(
                f"fitness.descriptors: {algorithm.kind!r} takes {wanted}, not {given}"
                + hint * hasattr(algorithm, "cells")
            )


def policies_for(algorithm: AlgorithmSettings) -> dict[str, type[PolicySettings]]:
    return {k: each for k, each in POLICIES.items() if each.layout_class is algorithm.layout_class}
