"""Scoring genomes by the episodes that they play."""

import operator
import warnings
from collections.abc import Collection, Iterable
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from neuroevo import seeds
from neuroevo.algorithms.candidates import Candidates
from neuroevo.asktell.loop import first_objective
from neuroevo.asktell.problem import Champions, Problem, Scores
from neuroevo.engines import Compute, Engine, Episodes, Matches, Task, make_engine
from neuroevo.engines.matches import SEEN, gathered
from neuroevo.engines.ranks import play_shared
from neuroevo.policies.inputs import Moments
from neuroevo.problems.episodes import normalising
from neuroevo.problems.episodes.pacing import Pace
from neuroevo.problems.episodes.scoring import scores
from neuroevo.problems.episodes.settings import EpisodeSettings
from neuroevo.problems.episodes.starting import genomes_in
from neuroevo.protocol.evolution import FitnessFunction, Report
from neuroevo.protocol.snapshot import Saved, Snapshot, prefixed, under
from neuroevo_envs.core.errors import InputError


class EpisodeProblem(Problem):
    def __init__(self, settings: EpisodeSettings, compute: Compute) -> None:
        self.settings, self.compute, self.policy = settings, compute, settings.built_policy
        self._moments: Moments | None = None
        """All that has been seen, while normalisation is running."""
        if normalise := getattr(settings.policy, "normalise", False):
            games = settings.training_seeds(-1, (normalising.EPISODES,))
            generator = seeds.generator(settings.seed, "normalising")
            moments, self.steps = normalising.of_random_play(settings.task, games, generator)
            self._normalise_by(moments)
            self._moments = moments if normalise == "running" else None
        self._engines: dict[Task, Engine] = {}
        self.engine_name = self._engine(settings.task).name
        self._pace = Pace()
        self._best_merit: float | None = None
        """What the best was chosen for. It is comparable only while `_measure` stays the same."""
        self._measure = ""
        self._function: FitnessFunction | None = None
        self._has_met_the_limit = False

    def first_genomes(self, saved: Saved[Any] | None) -> Tensor | None:
        """Saved genomes mean what they did only with the statistics that they evolved under."""
        if saved is None:
            first = self.policy.first_genome(self.settings.seed)
            return first if first is None else first[None]
        genomes, carried = genomes_in(saved, self.settings), saved.state or saved.require_agent()
        self.policy = self.policy.carrying(carried)
        if self._moments:
            self._moments = normalising.restored(carried) or normalising.behind(self.policy)
        return genomes

    def prepare(self, generation: int) -> bool:
        if self._moments:
            self._normalise_by(self._moments)
        now, before = self.settings.at(generation), self.settings.at(generation - 1)
        if has_changed := now is not before and now.fitness.meaning != before.fitness.meaning:
            self.close(keeping=now.training_envs + now.validation_envs)
        return has_changed

    def evaluate(self, candidates: Candidates, generation: int) -> Scores:
        settings = self.settings.at(generation)
        fitness, several = settings.fitness, settings.algorithm.takes_objectives
        counts = [self._pace.training_games(fitness), *(term.episodes for term in fitness.terms)]
        shape = (1 if fitness.shared_seeds else candidates.count, sum(counts))
        games = settings.training_seeds(generation, shape).expand(candidates.count, -1)
        sets = zip(settings.training_envs, games.split(counts, -1), strict=True)
        played = [self._train(task, candidates, some) for task, some in sets]
        self._pace.note_training(played[0])
        terms = zip((fitness, *fitness.terms), played, strict=True)
        told = _sum(term.told(episodes, self._function, several) for term, episodes in terms)
        described = fitness.described(played[0]) if fitness.descriptors else None
        return Scores(told, described, scores(played[0]).mean(1))

    def is_validation_due(self, generation: int) -> bool:
        return self.settings.validation.is_due(generation)

    def validate(self, champions: Champions, generation: int, report: Report) -> None:
        settings = self.settings.at(generation)
        validation, fitness = settings.validation, settings.fitness
        genomes, terms = champions(validation.candidates), validation.terms
        if not self._pace.allows(validation, len(genomes), self.steps):
            return
        counts = [self._validation_games(genomes), *(term.episodes for term in terms)]
        games = settings.validation_seeds(sum(counts)).split(counts)
        played = [
            self._play(task, Matches.alone(self.policy, genomes, some))
            for task, some in zip(settings.validation_envs, games, strict=True)
        ]
        self._pace.note_validation(played)
        if validation.by_fitness:
            several = settings.algorithm.takes_objectives
            told = _sum(fitness.told(episodes, self._function, several) for episodes in played)
            merits = first_objective(told)
            measure = f"{fitness.reduce} of {fitness.function or fitness.name}"
        else:
            pairs = zip((validation, *terms), played, strict=True)
            merits, measure = _sum(term.of(episodes) for term, episodes in pairs), ""

        merits = merits.nan_to_num(nan=torch.finfo(torch.float64).min)
        winner = int(merits.argmax())
        merit, score = float(merits[winner]), float(scores(played[0])[winner].mean())
        for name, values in played[0].items():
            report.scalars[f"validation/{name}"] = float(values[winner].mean())
        report.scalars["validation/score"] = score
        if self._best_merit is None or merit > self._best_merit or measure != self._measure:
            self._best_merit, self.best_score, self._measure = merit, score, measure
            report.best = self.agent_of(genomes[winner]) | {"score": score}

    def agent_of(self, genome: Tensor) -> Snapshot:
        return {"genome": genome} | self.policy.carried()

    def score_with(self, function: FitnessFunction | None, generation: int) -> None:
        if function is None and (fitness := self.settings.at(generation).fitness).function:
            raise InputError(
                f"this run's fitness is the function {fitness.name}: give it again, as fitness="
            )
        self._function = function

    def state(self) -> Snapshot:
        best = {"merit": self._best_merit, "score": self.best_score, "measure": self._measure}
        inputs = self.policy.carried() | normalising.saved(self._moments)
        return best | inputs | prefixed("pace", self._pace.state())

    def restore(self, state: Snapshot) -> None:
        self._best_merit, self.best_score = state["merit"], state["score"]
        self._measure, self._pace = state["measure"], Pace(**under("pace", state))
        self.policy, self._moments = self.policy.carrying(state), normalising.restored(state)

    def close(self, keeping: Collection[Task] = ()) -> None:
        for task in self._engines.keys() - keeping:
            self._engines.pop(task).close()

    def _engine(self, task: Task) -> Engine:
        if task not in self._engines:
            self._engines[task] = make_engine(task, self.policy, self.compute)
        return self._engines[task]

    def _normalise_by(self, moments: Moments) -> None:
        assert self.policy.inputs
        self.policy = self.policy.normalised(self.policy.inputs.statistics_from(moments))

    def _train(self, task: Task, candidates: Candidates, games: Tensor) -> Episodes:
        measure = self._moments is not None
        parts = [
            (at, self._play(task, Matches.alone(self.policy, chunk, games[at], measure), False))
            for at, chunk in candidates.chunks()
        ]
        episodes = gathered(games.shape, parts) if len(parts) > 1 else parts[0][1]
        if self._moments:
            self._moments = self._moments.plus(normalising.of_episodes(episodes))
            del episodes[SEEN]
        return episodes

    def _validation_games(self, genomes: Tensor) -> int:
        validation, pace = self.settings.validation, self._pace
        if pace.validation_length or pace.validation_games(validation) == validation.episodes:
            return pace.validation_games(validation)
        # These are the validation's first games, so their steps are counted there.
        games = self.settings.validation_seeds(validation.episodes)
        first = play_shared(
            self._engine(self.settings.task), Matches.alone(self.policy, genomes, games)
        )
        return pace.first_validation_games(validation, first)

    def _play(self, task: Task, matches: Matches, exact: bool = True) -> Episodes:
        episodes = play_shared(self._engine(task), matches, exact=exact)
        self.steps += int(episodes["steps"].sum())
        is_watched = task.has_default_limit and not self._has_met_the_limit
        if is_watched and episodes["steps"].max() >= task.max_episode_steps:
            self._has_met_the_limit = True
            warnings.warn(
                f"{task.id} has no step limit of its own, and ours of {task.max_episode_steps:,} "
                "is cutting episodes short. Set env.max_episode_steps to change it",
                stacklevel=1,
            )
        return episodes


def _sum(terms: Iterable[Tensor]) -> Tensor:
    return reduce(operator.add, terms)
