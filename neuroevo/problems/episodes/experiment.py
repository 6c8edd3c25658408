"""`evolution = "ask_tell"`: an env, a policy, an algorithm, and how games are scored."""

import math
import warnings
from collections.abc import Mapping
from functools import cached_property
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar, Self, cast

from PIL.Image import Image
from pydantic import (
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)
from torch import Tensor

from neuroevo import seeds
from neuroevo.algorithms import ALGORITHMS, Algorithm, AlgorithmSettings
from neuroevo.algorithms.ga.genetic import GASettings
from neuroevo.algorithms.neat import NEAT, NEATSettings
from neuroevo.engines import Compute, probe
from neuroevo.engines.engine import check_episode_count
from neuroevo.engines.stepped.foreign_drivers import numbers_in
from neuroevo.engines.task import Task, TaskTable
from neuroevo.playing.agent import Agent
from neuroevo.policies import POLICIES, Policy, PolicySettings
from neuroevo.problems.episodes import formula
from neuroevo.problems.episodes.problem import AskTell
from neuroevo.problems.episodes.scoring import Fitness, Validation
from neuroevo.protocol import tables, world
from neuroevo.protocol.checkpoint import Checkpoint, under
from neuroevo.protocol.evolution import Snapshot
from neuroevo.protocol.experiment import Experiment, Findings
from neuroevo.text.words import amount
from neuroevo.usercode.names import without_loans
from neuroevo.usercode.plugins import by_kind
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import packed_shape

_MAX_MEASURED_VALUES = 2**27


class EpisodeExperiment(Experiment):
    env: TaskTable
    algorithm: Annotated[
        SerializeAsAny[AlgorithmSettings], BeforeValidator(by_kind(ALGORITHMS, Algorithm))
    ] = GASettings()
    policy: SerializeAsAny[PolicySettings] = Field({}, validate_default=True)
    fitness: Fitness = Fitness()
    validation: Validation = Validation()
    action_masks: bool = True
    twin: bool = True
    """Whether a faster copy of the env may stand in for it in training."""
    conventions: int = Field(2, ge=1, le=2)
    """1 is for runs of format 1. docs/files.md says what it keeps as it was."""

    is_shared_by_ranks: ClassVar[bool] = True
    stageable: ClassVar[tuple[str, ...]] = ("algorithm", "fitness")

    @classmethod
    def as_of(cls, format: int, table: Mapping[str, Any]) -> dict[str, Any]:
        if format > 1:
            return {}
        is_module = table.get("policy", {}).get("kind") == "module"
        modules = {"policy.evolve_frozen": True, "policy.own_start": False} if is_module else {}
        own = {"conventions": 1, "action_masks": False, "twin": False}
        return super().as_of(format, table) | own | modules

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
        """`task`, and then the env of each term of `validation.plus`."""
        return [self.task, *self._further_envs("validation")]

    @property
    def code(self) -> tuple[str, ...]:
        return *self.env.code, *self.policy.code, *self.algorithm.code

    @property
    def can_draw(self) -> bool:
        return self.env.can_draw

    def begin(self, compute: Compute) -> AskTell:
        self._meet_the_env()
        return AskTell(self, self._for_engine(compute))

    def open(self, snapshot: Snapshot, compute: Compute) -> Agent:
        own = world.installed().agents.get(self.env.id) if self.env.game else None
        agent: type[Agent] = resolve_name(own) if own else Agent
        policy, games = self.built_policy.carrying(snapshot), self.validation.fresh_episodes
        compute = self._for_engine(compute)
        return agent(self.task, policy, snapshot["genome"], compute, verdict_episodes=games)

    def members(self, state: Snapshot) -> list[Snapshot]:
        keeps_any = self.algorithm.makes.members is not Algorithm.members
        if not keeps_any or (members := self.algorithm_in(state).members()) is None:
            return []
        labels = self.at(state["algorithm.generation"]).fitness.labels
        carried = self.built_policy.carrying(state).carried()
        figures = {labels.get(name, name): v.tolist() for name, v in members.figures.items()}
        return [
            {"genome": genome, "figures": {k: v[index] for k, v in figures.items()}} | carried
            for index, genome in enumerate(members.genomes)
        ]

    def population(self, state: Snapshot) -> Snapshot:
        algorithm = self.algorithm_in(state)
        algorithm.settings = self.at(algorithm.generation).algorithm
        return {"population": algorithm.ask()} | self.built_policy.carrying(state).carried()

    def findings(self, state: Snapshot) -> Findings:
        if not (count := len(self.members(state))):
            return super().findings(state)
        kept = f"It keeps {amount(count, 'agent')}"
        how = "`members` lists, `plot` draws, and --member N picks from"
        return Findings({"members": count}, [f"{kept}, which {how}."])

    def pictures_of(self, best: Snapshot, state: Snapshot) -> dict[str, Image]:
        if not isinstance(self.algorithm, NEATSettings):
            return {}
        from neuroevo.problems.episodes.neat_pictures import (
            neat_pictures,  # it loads matplotlib and pygame
        )

        return neat_pictures(cast(NEAT, self.algorithm_in(state)), self.open(best, Compute()))

    def weights_of(self, champion: Snapshot) -> Tensor:
        genome: Tensor = champion["genome"]
        return genome[self.built_policy.weights_in(genome)]

    def introduction(self) -> list[str]:
        fitness, validation, sentences = self.fitness, self.validation, []
        if not self.env.is_compiled:
            sentences.append(f"An episode ends after {self.env.max_episode_steps:,} steps at most.")
        if validation.by_fitness:
            sentences.append(f"The best is picked by the fitness, {fitness.name}.")
        elif fitness.name != "the score":
            picker = (
                f"validation.formula, {validation.formula}"
                if validation.formula
                else "the plain score"
            )
            sentences.append(
                f"The best is picked by {picker}. With validation.by_fitness = true, the fitness "
                "picks it."
            )
        return [without_loans(sentence) for sentence in sentences]

    def new_algorithm(self, device: str = "cpu") -> Algorithm[Any]:
        policy = self.built_policy
        layout = {} if policy.layout is None else {"layout": policy.layout}
        options = {"choices": policy.choices, "seed": self.seed, "device": device}
        return self.algorithm.build(policy.genes, **options, **layout)

    def algorithm_in(self, state: Snapshot) -> Algorithm[Any]:
        """The algorithm of a run of this experiment, on the CPU."""
        algorithm = self.new_algorithm()
        algorithm.restore(under("algorithm", state))
        algorithm.settings = self.at(max(algorithm.generation - 1, 0)).algorithm
        return algorithm

    def genomes_in(self, checkpoint: Checkpoint) -> Tensor:
        """Those to start from: a run's population, fittest first, or else the one agent."""
        source = checkpoint.experiment
        if not isinstance(source, EpisodeExperiment):
            raise InputError(
                f"{checkpoint.path} holds no genome that this experiment can start from"
            )
        theirs, ours = source.built_policy, self.built_policy
        is_alike = _meaning(source.policy) == _meaning(self.policy) and theirs.genes == ours.genes
        grow = None if is_alike else ours.growth_from(theirs)
        if not (is_alike or grow):
            raise InputError(
                f"{checkpoint.path} has the policy ({source.policy}) with {theirs.genes} genes, "
                f"but this experiment has ({self.policy}) with {ours.genes}"
            )
        if checkpoint.state is None:
            genomes = checkpoint.require_agent()["genome"][None]
        else:
            genomes = source.algorithm_in(checkpoint.state).champions()
        return grow(genomes, seeds.generator(self.seed, "growth")) if grow else genomes

    def training_seeds(self, generation: int, shape: tuple[int, ...]) -> Tensor:
        return seeds.training_seeds(self.seed, generation, shape, small=self._has_small_seeds)

    def validation_seeds(self, count: int) -> Tensor:
        return seeds.validation_seeds(self.seed, count, small=self._has_small_seeds)

    @property
    def _has_small_seeds(self) -> bool:
        return self.conventions > 1 and not self.env.game

    @property
    def _formulas(self) -> tuple[str, ...]:
        return *self.fitness.formulas, *self.validation.formulas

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
        task = task.played(masks=self.action_masks, twin=twin, apart=self.conventions > 1)
        needs_info = task.compiled and not task.game and any(map(formula.info_keys, self._formulas))
        return task.without_twin("a formula uses its info") if needs_info else task

    def _for_engine(self, compute: Compute) -> Compute:
        """Runs of format 1 played such inputs on the torch engine."""
        inputs, is_auto = self.built_policy.inputs, compute.engine == "auto"
        is_encoded = inputs and (inputs.has_one_hot or getattr(self.policy, "normalise", False))
        is_old = self.conventions == 1 and is_encoded and is_auto
        return compute.model_copy(update={"engine": "torch"}) if is_old else compute

    def _meet_the_env(self) -> None:
        """Say what a few steps show to be wrong, before any generation is played."""
        if self.task.compiled:
            return
        for warning in self.task.traits.warnings:
            warnings.warn(warning, stacklevel=1)
        staged = (self.at(stage["from_generation"]) for stage in self.stages)
        formulas = [each for settings in (self, *staged) for each in settings._formulas]
        if any(map(formula.info_keys, formulas)):
            found = dict(numbers_in(probe.last_info_of(self.task.recipe)))
            for each in formulas:
                formula.check(each, [*self.env.results, *found])

    @field_validator("policy", mode="before")
    @classmethod
    def _read_policy(cls, table: Any, info: ValidationInfo) -> Any:
        """With no `kind`, it is the first that the algorithm can evolve."""
        suited = _policies_for(info.data.get("algorithm", GASettings()))
        return by_kind(suited | POLICIES, Policy)(table)

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        self._check_genomes()
        self._check_feedback()
        _ = self.training_envs, self.validation_envs
        population = self.algorithm.largest_population(self.built_policy.genes)
        candidates = min(self.validation.candidates, population)
        for name, players in (("fitness", population), ("validation", candidates)):
            scoring = getattr(self, name)
            try:
                check_episode_count(players * sum(e.count(1) for e in (scoring, *scoring.terms)))
                for each in scoring.formulas:
                    # Only play can show which keys a foreign env's info has.
                    unknown = () if self.env.game else formula.info_keys(each)
                    formula.check(each, [*self.env.results, *unknown])
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        return self

    def _check_genomes(self) -> None:
        policy, algorithm = self.built_policy, self.algorithm
        if not isinstance(policy.layout, algorithm.layout_class or type(None)):
            raise InputError(
                f"algorithm.kind = {algorithm.kind!r} cannot evolve the genomes of policy.kind = "
                f"{self.policy.kind!r}. It takes {', '.join(_policies_for(algorithm)) or 'others'}"
            )
        algorithm.check_fit(policy.genes, policy.choices)
        if (normalise := getattr(self.policy, "normalise", False)) and policy.inputs is None:
            raise InputError("policy.normalise needs a policy that has self.inputs")
        values = math.prod(packed_shape(self.env.observation_space))
        games = max(each.count(1) for each in (self.fitness, *self.fitness.terms))
        measured = 2 * values * algorithm.population * games
        if normalise == "running" and measured > _MAX_MEASURED_VALUES:
            raise InputError(
                f"running normalisation would sum {measured:,} values a generation, past the limit "
                f"of {_MAX_MEASURED_VALUES:,}. Use normalise = true"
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
        if (given := len(fitness.descriptors or ())) != algorithm.descriptor_count:
            hint = ": one for each item of algorithm.cells" * hasattr(algorithm, "cells")
            raise InputError(
                f"fitness.descriptors: {kind} takes {algorithm.descriptor_count}, not {given}{hint}"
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


def _policies_for(algorithm: AlgorithmSettings) -> dict[str, type[PolicySettings]]:
    return {k: each for k, each in POLICIES.items() if each.layout_class is algorithm.layout_class}


def _meaning(policy: PolicySettings) -> str:
    """What decides how a genome acts. Its statistics come with it, however they were found."""
    table = policy.model_dump(exclude={"own_start", "evolve_frozen"})
    return without_loans(repr(table | {"normalise": bool(table.get("normalise"))}))
