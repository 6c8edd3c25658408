"""Scoring genomes by the episodes that they play."""

import operator
from collections.abc import Iterable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from torch import Tensor

from neuroevo.algorithms.candidates import Candidates
from neuroevo.asktell.problem import Champions, Problem, Scores
from neuroevo.engines import Compute, Episodes, Matches, Task
from neuroevo.engines.matches import gathered, steps_in
from neuroevo.policies import Policy
from neuroevo.problems.episodes import behaviour, large
from neuroevo.problems.episodes.calling import WantedError
from neuroevo.problems.episodes.engines import Engines
from neuroevo.problems.episodes.normalising import Normaliser
from neuroevo.problems.episodes.pacing import Pace
from neuroevo.problems.episodes.scoring import scores
from neuroevo.problems.episodes.settings import EpisodeSettings
from neuroevo.problems.episodes.starting import genomes_in
from neuroevo.problems.episodes.validation import (
    Merit,
    Validated,
    measure_of,
    scores_by_env,
    validated,
)
from neuroevo.protocol.evolution import FitnessFunction, Report
from neuroevo.protocol.snapshot import Saved, Snapshot, prefixed, under
from neuroevo.usercode.importing import import_named


class EpisodeProblem(Problem):
    def __init__(self, settings: EpisodeSettings, compute: Compute) -> None:
        compute = large.compute_for(settings, compute)
        self.settings, self.compute = settings, compute
        self._normaliser = Normaliser(settings)
        self.steps = self._normaliser.first_steps
        self._engines = Engines(settings, compute)
        self.engine_name = self._engines.of(settings.task, self.policy).name
        self._pace = Pace()
        self._merit = Merit()
        self._best: Snapshot = {}
        self._start: Snapshot = {}
        """The agent that the run starts from, until it has been validated."""
        self._validated = 0
        """How many generations had been played at the last validation."""
        self._function: FitnessFunction | None = None
        fitness = settings.fitness
        self._describe = import_named(fitness.describe) if fitness.describe else None
        self._is_described_by_last = settings.algorithm.takes_any_descriptors and not (
            fitness.descriptors or fitness.describe
        )

    @property
    def policy(self) -> Policy:
        return self._normaliser.policy

    def first_genomes(self, saved: Saved[Any] | None) -> Tensor | None:
        """Saved genomes mean what they did only with the statistics that they evolved under."""
        if saved is None:
            first = self.policy.first_genome(self.settings.seed)
            self._start = {} if first is None else self.agent_of(first)
            return first if first is None else first[None]
        genomes, carried = genomes_in(saved, self.settings), saved.state or saved.require_agent()
        if saved.agent:
            (genome,) = genomes_in(replace(saved, state=None), self.settings)
            self._start = {"genome": genome} | self.policy.carrying(saved.agent).carried()
        self._normaliser.inherit(carried)
        return genomes

    def prepare(self, generation: int) -> bool:
        has_new_inputs = self._normaliser.prepare()
        now, before = self.settings.at(generation), self.settings.at(generation - 1)
        if has_changed := now is not before and now.fitness.meaning != before.fitness.meaning:
            self._engines.close(keeping=now.training_envs + now.validation_envs)
        return has_changed or has_new_inputs

    def evaluate(self, candidates: Candidates, generation: int) -> Scores:
        while True:
            try:
                return self._scores(candidates, generation)
            except WantedError as wanted:
                self._engines.read(wanted.key)

    def _scores(self, candidates: Candidates, generation: int) -> Scores:
        settings = self.settings.at(generation)
        fitness, several = settings.fitness, settings.algorithm.takes_objectives
        counts = [self._pace.training_games(fitness), *(term.episodes for term in fitness.terms)]
        shape = (1 if fitness.shared_seeds else candidates.count, sum(counts))
        games = settings.training_seeds(generation, shape).expand(candidates.count, -1)
        sets = zip(settings.training_envs, games.split_with_sizes(counts, -1), strict=True)
        played = [self._train(task, candidates, some) for task, some in sets]
        terms = zip((fitness, *fitness.terms), played, strict=True)
        function = self._engines.guarding(self._function)
        told = _sum(term.told(episodes, function, several) for term, episodes in terms)
        described = self._described(played[0])
        self.steps += self._normaliser.take_in(played, candidates, generation)
        self._pace.note_training(played[0])
        by_env = scores_by_env(settings, settings.training_envs, played, "score_mean")
        return Scores(told, described, scores(played[0]).mean(1), by_env)

    def _described(self, episodes: Episodes) -> Tensor | None:
        if describe := self._engines.guarding(self._describe):
            return behaviour.by_function(episodes, describe)
        if self._is_described_by_last:
            return behaviour.last_observation(episodes, self.settings.env.observation_space)
        fitness = self.settings.fitness
        return fitness.described(episodes) if fitness.descriptors else None

    def is_validation_due(self, generation: int) -> bool:
        return self.settings.validation.is_due(generation)

    def validate(self, champions: Champions, generation: int, report: Report) -> None:
        genomes = champions(self.settings.validation.candidates)
        if self._pace.allows(self.settings.validation, len(genomes), self.steps):
            self._validate(genomes, generation, report)

    def conclude(self, champions: Champions, generation: int) -> Snapshot | None:
        report = Report({})
        if self._validated <= generation:
            self._validate(champions(self.settings.validation.candidates), generation, report)
        return report.best

    def rescore(self, best: Snapshot, generation: int) -> tuple[Snapshot, bool]:
        before, steps, self._best = self._merit, self.steps, best
        if before.measure != measure_of(self.settings.at(generation)):
            return best, False  # the next validation scores it by the new measure
        games = before.games or self._pace.validation_games(self.settings.validation)
        with self._engines.uncounted():
            agent, now, *_ = self._validated_agent(best, games, generation)
        self.steps = steps  # so that no count shows where a run was stopped
        if before.games and now.agrees_with(before):
            return best, False
        self._merit, self.best_score, self._best = now, now.score, best | agent
        return self._best, bool(before.games)

    def agent_of(self, genome: Tensor) -> Snapshot:
        return {"genome": genome} | self.policy.carried()

    def score_with(self, function: FitnessFunction | None, generation: int) -> None:
        self.settings.at(generation).fitness.check_given(function)
        self._function = function

    def context(self) -> Snapshot:
        """The part of `state` that follows one search: its input statistics and episode length."""
        return self._normaliser.state() | {"pace.training_length": self._pace.training_length}

    def take_up(self, context: Snapshot, *, is_scouting: bool) -> None:
        """Play for the search that has this `context`. Scouts are told their last observations."""
        self._normaliser.inherit(context)
        self._pace.training_length = context["pace.training_length"]
        self._is_described_by_last = is_scouting

    def state(self) -> Snapshot:
        own = self._merit._asdict() | {
            "validated": self._validated,
            "engines": self._engines.state(),
        }
        own |= {"wanted": self._engines.wanted} if self._engines.wanted else {}
        inputs = self._normaliser.state()
        return own | inputs | prefixed("pace", self._pace.state()) | prefixed("start", self._start)

    def restore(self, state: Snapshot) -> None:
        self._merit, self._validated = (
            Merit(*map(state.__getitem__, Merit._fields)),
            state["validated"],
        )
        self.best_score = self._merit.score
        for key in state.get("wanted", ()):
            if key not in self._engines.wanted:
                self._engines.read(key)
        self._engines.restore(state["engines"])
        self._pace, self._start = Pace(**under("pace", state)), under("start", state)
        self._normaliser.inherit(state)

    def close(self) -> None:
        self._engines.close()

    def _train(self, task: Task, candidates: Candidates, games: Tensor) -> Episodes:
        policy, measure = self.policy, self._normaliser.is_measuring
        if self.compute.engine == "torch":
            policy, candidates = large.in_short_form(policy, candidates)
        alone = partial(Matches.alone, measure=measure, keeps_last=self._is_described_by_last)
        parts = [
            (at, self._play(task, alone(policy, chunk, games[at]), False))
            for at, chunk in candidates.chunks()
        ]
        return gathered(games.shape, parts) if len(parts) > 1 else parts[0][1]

    def _validate(self, genomes: Tensor, generation: int, report: Report) -> None:
        settings = self.settings.at(generation)
        if self._start:
            games = self._validation_games(*self._opened(self._start))
        else:
            games = self._validation_games(self.policy, genomes)
        # The start competes, and so does a best whose merit is of a measure that no longer holds.
        is_stale = self._best and self._merit.measure != measure_of(settings)
        if earlier := self._start or (self._best if is_stale else None):
            self._merit, self._start = Merit(), {}
            self._consider(self._validated_agent(earlier, games, generation), report)
        champion = validated(settings, self._play, self.policy, genomes, games, self._function)
        self._consider(champion, report)
        report.scalars |= champion.curves
        self._validated = generation + 1

    def _consider(self, candidate: Validated, report: Report) -> None:
        self._pace.note_validation(candidate.played)
        if candidate.merit.beats(self._merit):
            self._merit, self.best_score = candidate.merit, candidate.merit.score
            self._best = report.best = candidate.agent

    def _validated_agent(self, agent: Snapshot, games: int, generation: int) -> Validated:
        settings = self.settings.at(generation)
        return validated(settings, self._play, *self._opened(agent), games, self._function)

    def _opened(self, agent: Snapshot) -> tuple[Policy, Tensor]:
        return self.policy.carrying(agent), agent["genome"][None].to(self.compute.device)

    def _validation_games(self, policy: Policy, genomes: Tensor) -> int:
        validation, pace = self.settings.validation, self._pace
        if pace.validation_length or pace.validation_games(validation) == validation.episodes:
            return pace.validation_games(validation)
        # These are the validation's first games, so their steps are counted there.
        games, steps = self.settings.validation_seeds(validation.episodes), self.steps
        first = self._play(self.settings.validation_envs[0], Matches.alone(policy, genomes, games))
        self.steps = steps
        return pace.first_validation_games(validation, first)

    def _play(self, task: Task, matches: Matches, exact: bool = True) -> Episodes:
        revisions = self._engines.revisions
        episodes = self._engines.play(task, matches, exact)
        self.steps += steps_in(episodes)
        self.engine_name = self._engines.of(task, self.policy).name
        if self._engines.revisions != revisions:  # so the next validation scores the best again
            self._merit = self._merit._replace(measure="an env that has since changed")
        return episodes


def _sum(terms: Iterable[Tensor]) -> Tensor:
    return reduce(operator.add, terms)
