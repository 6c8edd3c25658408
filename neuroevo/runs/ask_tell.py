"""The usual evolution: an algorithm asks, an engine plays, a formula scores."""

from functools import cached_property
from pkgutil import resolve_name
from typing import Annotated, ClassVar, Self

import numpy as np
import torch
from pydantic import BeforeValidator, SerializeAsAny, model_validator
from torch import Tensor

from neuroevo import seeds
from neuroevo.algorithm import AlgorithmSettings
from neuroevo.engines import Compute, Engine, Episodes, make_engine
from neuroevo.engines.engine import check_episode_count
from neuroevo.engines.ranks import play_shared
from neuroevo.engines.task import Task, TaskTable
from neuroevo.es import ESSettings
from neuroevo.ga import GASettings
from neuroevo.policies import POLICIES, MLPSettings, Policy, PolicySettings
from neuroevo.runs import formula, normalising, tables
from neuroevo.runs.agent import Agent
from neuroevo.runs.checkpoint import Checkpoint, prefixed, under
from neuroevo.runs.evolution import Evolution, FitnessFunction, Report, Snapshot
from neuroevo.runs.experiment import Experiment, by_kind
from neuroevo.runs.scoring import Fitness, Validation, scores
from neuroevo_envs.errors import InputError

ALGORITHMS: dict[str, type[AlgorithmSettings]] = {
    "ga": GASettings,
    "es": ESSettings,
}
"""The settings of each `algorithm.kind`."""

AGENTS = {"neuroevo/Organisms-v0": "neuroevo.worlds.organisms.scenes:Species"}
"""The subclass of `Agent`, for each env that has its own."""


class AskTellExperiment(Experiment):
    env: TaskTable
    policy: Annotated[SerializeAsAny[PolicySettings], BeforeValidator(by_kind(POLICIES))] = (
        MLPSettings()
    )
    algorithm: Annotated[
        SerializeAsAny[AlgorithmSettings], BeforeValidator(by_kind(ALGORITHMS))
    ] = GASettings()
    fitness: Fitness = Fitness()
    validation: Validation = Validation()

    is_shared_by_ranks: ClassVar[bool] = True
    stageable: ClassVar[tuple[str, ...]] = ("algorithm", "fitness")

    @cached_property
    def built_policy(self) -> Policy:
        return self.policy.build(self.env.observation_space, self.env.action_space)

    @cached_property
    def training_env(self) -> Task:
        """`env`, with the changes in `fitness.env`."""
        if not self.fitness.env:
            return self.env
        settings = tables.merged(self.env.settings, self.fitness.env)
        if tables.get(settings, "id") is not None:
            raise InputError("may change the env's settings, but not its id")
        task, own = Task(self.env.id, **settings), self.env
        if (task.observation_space, task.action_space) != (own.observation_space, own.action_space):
            raise InputError("must leave the env's observations and actions as they are")
        return task

    @property
    def code(self) -> tuple[str, ...]:
        return *self.env.code, *self.policy.code

    def begin(self, compute: Compute) -> "AskTell":
        return AskTell(self, compute)

    def open(self, snapshot: Snapshot, compute: Compute) -> Agent:
        policy = normalising.applied(self.built_policy, snapshot)
        games = self.validation.fresh_episodes
        agent: type[Agent] = resolve_name(AGENTS[self.env.id]) if self.env.id in AGENTS else Agent
        return agent(self.env, policy, snapshot["genome"], compute, verdict_episodes=games)

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        self.algorithm.check_fit(self.built_policy.genes, self.built_policy.choices)
        try:
            _ = self.training_env
        except InputError as error:
            raise InputError(f"fitness.env: {error}") from None
        candidates = min(self.validation.candidates, self.algorithm.population)
        for name, players in (("fitness", self.algorithm.population), ("validation", candidates)):
            scoring = getattr(self, name)
            try:
                check_episode_count(players * scoring.episodes)
                if scoring.formula is not None:
                    formula.check(scoring.formula, self.env.results)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        return self


class AskTell(Evolution):
    def __init__(self, experiment: AskTellExperiment, compute: Compute) -> None:
        self.experiment = experiment
        policy = experiment.built_policy
        self.algorithm = experiment.algorithm.build(
            policy.genes, choices=policy.choices, seed=experiment.seed, device=compute.device
        )
        self._statistics: Snapshot = {}
        if getattr(experiment.policy, "normalise", False):
            self._statistics, self.env_steps = normalising.measure(experiment.env, experiment.seed)
        self.engine = self._make_engine(
            experiment.env, normalising.applied(policy, self._statistics), compute
        )
        self._trainer = self.engine
        self._function: FitnessFunction | None = None
        self.engine_name = self.engine.name
        self._best_merit: float | None = None
        self._best_score = 0.0

    def advance(self, at_most: int) -> Report:
        settings = self.experiment.at(self.generation)
        self.algorithm.settings = settings.algorithm

        genomes = self.algorithm.ask()
        shape = (1 if settings.fitness.shared_seeds else len(genomes), settings.fitness.episodes)
        games = seeds.training_seeds(settings.seed, self.generation, shape).squeeze(0)
        episodes = self._play(self._train_on(settings.training_env), genomes, games, exact=False)
        fitness = self._fitness(settings.fitness, episodes)
        self.algorithm.tell(fitness)

        report = Report(_metrics(fitness, scores(episodes).mean(1)))
        if settings.validation.is_due(self.generation):
            self._validate(report)
            report.scalars["population/diversity"] = float(genomes.std(0).mean())
        report.metrics = {"best_score": self._best_score} | report.metrics
        self.generation += 1
        return report

    def champion(self) -> Snapshot:
        return {"genome": self.algorithm.champions(1)[0]} | self._statistics

    def state(self) -> Snapshot:
        totals = {"env_steps": self.env_steps, "merit": self._best_merit, "score": self._best_score}
        return totals | self._statistics | prefixed("algorithm", self.algorithm.state())

    def restore(self, state: Snapshot) -> None:
        self.algorithm.restore(under("algorithm", state))
        self.generation, self.env_steps = self.algorithm.generation, state["env_steps"]
        self._best_merit, self._best_score = state["merit"], state["score"]
        self._adopt_statistics(state)

    def score_with(self, function: FitnessFunction | None) -> None:
        if function is None and (name := self.experiment.at(self.generation).fitness.function):
            raise InputError(
                f"this run's fitness is the function {name}: give it again, as fitness="
            )
        self._function = function

    def start_from(self, checkpoint: Checkpoint) -> None:
        source, ours = checkpoint.experiment, self.experiment
        if not isinstance(source, AskTellExperiment):
            raise InputError(
                f"{checkpoint.path} holds no genome that this experiment can start from"
            )
        theirs = source.built_policy
        if source.policy != ours.policy or theirs.genes != ours.built_policy.genes:
            raise InputError(
                f"{checkpoint.path} has the policy ({source.policy}) with {theirs.genes} genes, "
                f"but this experiment has ({ours.policy}) with {ours.built_policy.genes}"
            )
        self._adopt_statistics(checkpoint.state or checkpoint.require_agent())
        if checkpoint.state is None:
            self.algorithm.start_from(checkpoint.require_agent()["genome"][None])
            return
        saved = source.algorithm.build(theirs.genes, choices=theirs.choices)
        saved.restore(under("algorithm", checkpoint.state))
        self.algorithm.start_from(saved.champions())

    def close(self) -> None:
        for engine in {self.engine, self._trainer}:
            engine.close()

    def _make_engine(self, task: Task, policy: Policy, compute: Compute) -> Engine:
        return make_engine(task, policy, compute)

    def _train_on(self, task: Task) -> Engine:
        """The engine for training games, which is `engine` unless `fitness.env` changes them."""
        if task != self._trainer.task:
            main, earlier = self.engine, self._trainer
            self._trainer = (
                main if task == main.task else self._make_engine(task, main.policy, main.compute)
            )
            if earlier is not main:
                earlier.close()
        return self._trainer

    def _adopt_statistics(self, snapshot: Snapshot) -> None:
        """Saved genomes mean what they did only with the statistics that they evolved under."""
        self._statistics = normalising.statistics_in(snapshot)
        self.engine.policy = normalising.applied(self.engine.policy, snapshot)

    def _fitness(self, fitness: Fitness, episodes: Episodes) -> Tensor:
        if self._function is None:
            return fitness.of(episodes)
        like = episodes["reward"]
        values = torch.as_tensor(self._function(episodes), dtype=like.dtype, device=like.device)
        return fitness.reduced(values) if values.shape == like.shape else values

    def _play(
        self, engine: Engine, genomes: Tensor, games: Tensor, *, exact: bool = True
    ) -> Episodes:
        episodes = play_shared(engine, genomes, games, exact=exact)
        self.env_steps += int(episodes["steps"].sum())
        return episodes

    def _validate(self, report: Report) -> None:
        """Play the leaders on games that selection never sees, and note any new best."""
        validation = self.experiment.validation
        candidates = self.algorithm.champions(validation.candidates)
        games = seeds.validation_seeds(self.experiment.seed, validation.episodes)
        episodes = self._play(self.engine, candidates, games)
        merits = validation.of(episodes).nan_to_num(nan=torch.finfo(torch.float64).min)
        winner = int(merits.argmax())
        merit, score = float(merits[winner]), float(scores(episodes)[winner].mean())
        report.scalars["validation/score"] = score
        for name in episodes.keys() - {"score"}:
            report.scalars[f"validation/{name}"] = float(episodes[name][winner].mean())
        if self._best_merit is None or merit > self._best_merit:
            self._best_merit, self._best_score = merit, score
            report.best = {"genome": candidates[winner], "score": score} | self._statistics


def _metrics(fitness: Tensor, score: Tensor) -> dict[str, float]:
    known, score_values = fitness.cpu().numpy(), score.cpu().numpy()
    known = known[~np.isnan(known)]
    return {
        "score_max": float(score_values.max()),
        "score_mean": float(score_values.mean()),
        "fitness_max": float(known.max()),
        "fitness_mean": float(known.mean()),
        "fitness_min": float(known.min()),
    }
