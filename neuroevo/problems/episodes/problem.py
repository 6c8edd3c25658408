"""One generation: an algorithm asks, an engine plays, a formula scores, the algorithm is told."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Iterable
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor

from neuroevo import seeds
from neuroevo.engines import Compute, Engine, Episodes, Task, make_engine
from neuroevo.engines.engine import SEEN
from neuroevo.engines.ranks import play_shared
from neuroevo.policies import Policy
from neuroevo.policies.inputs import Moments
from neuroevo.problems.episodes import normalising
from neuroevo.problems.episodes.best import Judge
from neuroevo.problems.episodes.engines import Engines
from neuroevo.problems.episodes.pacing import Pace
from neuroevo.problems.episodes.scoring import scores
from neuroevo.protocol.checkpoint import Checkpoint, prefixed, under
from neuroevo.protocol.evolution import Evolution, FitnessFunction, Report, Snapshot
from neuroevo.usercode.names import without_loans
from neuroevo_envs.core.errors import InputError

if TYPE_CHECKING:
    from neuroevo.problems.episodes.experiment import EpisodeExperiment


class AskTell(Evolution):
    def __init__(self, experiment: EpisodeExperiment, compute: Compute) -> None:
        self.experiment = experiment
        self.policy = experiment.built_policy
        self.algorithm = experiment.new_algorithm(compute.device)
        if (first := self.policy.first_genome(experiment.seed)) is not None:
            self.algorithm.start_from(first[None])
        self._moments: Moments | None = None
        """All that has been seen, while normalisation is running."""
        if normalise := getattr(experiment.policy, "normalise", False):
            games = experiment.training_seeds(-1, (normalising.EPISODES,))
            generator = seeds.generator(experiment.seed, "normalising")
            moments, self.env_steps = normalising.of_random_play(experiment.task, games, generator)
            self._normalise_by(moments)
            self._moments = moments if normalise == "running" else None
        self._engines = Engines(
            experiment.task, lambda task: self._make_engine(task, self.policy, compute)
        )
        self.engine = self._engines.main
        self.engine_name = self.engine.name
        self._judge, self._pace = Judge(), Pace()
        self._function: FitnessFunction | None = None
        self._has_met_the_limit = False
        self._scored: tuple[Tensor, Tensor] | None = None

    def advance(self, at_most: int) -> Report:
        settings = self.experiment.at(self.generation)
        self.algorithm.settings = settings.algorithm
        if settings.fitness.meaning != self.experiment.at(self.generation - 1).fitness.meaning:
            self.algorithm.forget_fitness()
            self._engines.keep_only(settings.training_envs + settings.validation_envs)
        if self._moments:
            self._normalise_by(self._moments)

        with settings.algorithm.blamed():
            genomes = self.algorithm.ask()
        played = self._train(settings, genomes)
        episodes, fitness = played[0], self._fitness(settings, played)
        self._scored = genomes, fitness
        described = [settings.fitness.described(episodes)] if settings.fitness.descriptors else []
        with settings.algorithm.blamed():
            self.algorithm.tell(fitness, *described)
            own_metrics = {name: float(v) for name, v in self.algorithm.metrics().items()}

        report = Report(_metrics(fitness, scores(episodes).mean(1)) | own_metrics)
        if settings.validation.is_due(self.generation):
            self._validate(settings, report)
            if self.policy.layout is None:  # or else a gene means something else in each genome
                report.scalars["population/diversity"] = _diversity(genomes)
        report.metrics = {"best_score": self._judge.best_score} | report.metrics
        self.generation += 1
        return report

    def champion(self) -> Snapshot:
        return {"genome": self.algorithm.champions(1)[0]} | self.policy.carried()

    def population(self) -> Tensor:
        assert self._scored
        genomes, fitness = self._scored
        return genomes[(-_first_objective(fitness)).argsort(stable=True)]

    def state(self) -> Snapshot:
        own = {"env_steps": self.env_steps} | self._judge.state() | self.policy.carried()
        own |= prefixed("pace", self._pace.state())
        return (
            own | normalising.saved(self._moments) | prefixed("algorithm", self.algorithm.state())
        )

    def restore(self, state: Snapshot) -> None:
        self.algorithm.restore(under("algorithm", state))
        self.generation, self.env_steps = self.algorithm.generation, state["env_steps"]
        self._judge.restore(state)
        self._pace = Pace(**under("pace", state))
        self.policy, self._moments = self.policy.carrying(state), normalising.restored(state)

    def score_with(self, function: FitnessFunction | None) -> None:
        if function is None and (name := self.experiment.at(self.generation).fitness.function):
            raise InputError(
                f"this run's fitness is the function {without_loans(name)}: give it again, as "
                "fitness="
            )
        self._function = function

    def start_from(self, checkpoint: Checkpoint) -> None:
        """Saved genomes mean what they did only with the statistics that they evolved under."""
        genomes = self.experiment.genomes_in(checkpoint)
        saved = checkpoint.state or checkpoint.require_agent()
        self.policy = self.policy.carrying(saved)
        if self._moments:
            self._moments = normalising.restored(saved) or normalising.behind(self.policy)
        self.algorithm.start_from(genomes)

    def close(self) -> None:
        self._engines.close()

    def _make_engine(self, task: Task, policy: Policy, compute: Compute) -> Engine:
        return make_engine(task, policy, compute)

    def _normalise_by(self, moments: Moments) -> None:
        assert self.policy.inputs
        self.policy = self.policy.normalised(self.policy.inputs.statistics_from(moments))

    def _train(self, settings: EpisodeExperiment, genomes: Tensor) -> list[Episodes]:
        """The games of `fitness`, and then those of each of its terms."""
        fitness, played = settings.fitness, []
        counts = [self._pace.training_games(fitness), *(term.episodes for term in fitness.terms)]
        shape = (1 if fitness.shared_seeds else len(genomes), sum(counts))
        games = settings.training_seeds(self.generation, shape).squeeze(0).split(counts, -1)
        for task, some in zip(settings.training_envs, games, strict=True):
            engine = self._engines.of(task)
            engine.measures = self._moments is not None
            episodes = self._play(engine, genomes, some, exact=False)
            engine.measures = False
            if self._moments:
                self._moments = self._moments.plus(normalising.of_episodes(episodes))
                del episodes[SEEN]
            played.append(episodes)
        self._pace.note_training(played[0])
        return played

    def _fitness(self, settings: EpisodeExperiment, played: list[Episodes]) -> Tensor:
        fitness, several = settings.fitness, settings.algorithm.takes_objectives
        terms = zip((fitness, *fitness.terms), played, strict=True)
        return _sum(term.told(episodes, self._function, several) for term, episodes in terms)

    def _validate(self, settings: EpisodeExperiment, report: Report) -> None:
        validation, fitness = settings.validation, settings.fitness
        candidates = self.algorithm.champions(validation.candidates)
        if not self._pace.allows(validation, len(candidates), self.env_steps):
            return
        terms = validation.terms
        counts = [self._validation_games(settings, candidates), *(term.episodes for term in terms)]
        games = settings.validation_seeds(sum(counts)).split(counts)
        played = [
            self._play(self._engines.of(task), candidates, some)
            for task, some in zip(settings.validation_envs, games, strict=True)
        ]
        self._pace.note_validation(played)
        if validation.by_fitness:
            several = settings.algorithm.takes_objectives
            told = _sum(fitness.told(episodes, self._function, several) for episodes in played)
            merits, measure = _first_objective(told), f"{fitness.reduce} of {fitness.name}"
        else:
            pairs = zip((validation, *terms), played, strict=True)
            merits, measure = _sum(term.of(episodes) for term, episodes in pairs), ""
        self._judge.judge(candidates, played[0], merits, measure, report)
        if report.best:
            report.best |= self.policy.carried()

    def _validation_games(self, settings: EpisodeExperiment, candidates: Tensor) -> int:
        validation, pace = settings.validation, self._pace
        if pace.validation_length or pace.validation_games(validation) == validation.episodes:
            return pace.validation_games(validation)
        # These are the validation's first games, so their steps are counted there.
        self.engine.policy, games = self.policy, settings.validation_seeds(validation.episodes)
        return pace.first_validation_games(validation, play_shared(self.engine, candidates, games))

    def _play(
        self, engine: Engine, genomes: Tensor, games: Tensor, *, exact: bool = True
    ) -> Episodes:
        engine.policy = self.policy
        episodes = play_shared(engine, genomes, games, exact=exact)
        self.env_steps += int(episodes["steps"].sum())
        if engine.task.has_default_limit and not self._has_met_the_limit:
            self._note_the_limit(engine.task, episodes)
        return episodes

    def _note_the_limit(self, task: Task, episodes: Episodes) -> None:
        if episodes["steps"].max() >= task.max_episode_steps:
            self._has_met_the_limit = True
            warnings.warn(
                f"{task.id} has no step limit of its own, and ours of {task.max_episode_steps:,} "
                "is cutting episodes short. Set env.max_episode_steps to change it",
                stacklevel=1,
            )


def _sum(terms: Iterable[Tensor]) -> Tensor:
    return reduce(operator.add, terms)


def _first_objective(fitness: Tensor) -> Tensor:
    return fitness[:, 0] if fitness.dim() > 1 else fitness


def _diversity(genomes: Tensor) -> float:
    """The mean deviation of a gene. `torch.std` takes ten times as long over columns."""
    squares = (genomes - genomes.mean(0)).square_().sum(0)
    return float((squares / (len(genomes) - 1)).sqrt_().mean())


def _metrics(fitness: Tensor, score: Tensor) -> dict[str, float]:
    known, score_values = _first_objective(fitness).cpu().numpy(), score.cpu().numpy()
    known = known[~np.isnan(known)]
    return {
        "score_max": float(score_values.max()),
        "score_mean": float(score_values.mean()),
        "fitness_max": float(known.max()),
        "fitness_mean": float(known.mean()),
        "fitness_min": float(known.min()),
    }
