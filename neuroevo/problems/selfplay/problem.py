"""Scoring genomes by games with several seats."""

import math
import warnings
from abc import abstractmethod
from dataclasses import asdict, dataclass, replace
from typing import Any

import torch
from torch import Tensor

from neuroevo import seeds
from neuroevo.algorithms.candidates import Candidates
from neuroevo.asktell.problem import Champions, Problem, Scores
from neuroevo.engines import Compute
from neuroevo.engines.probe.looks import DEFAULT_MAX_EPISODE_STEPS
from neuroevo.engines.seated.court import Court, Fixtures, Outcomes, membership
from neuroevo.engines.seated.task import SeatedTask
from neuroevo.problems.selfplay import starting
from neuroevo.problems.selfplay.settings import SelfPlaySettings
from neuroevo.protocol.evolution import FitnessFunction, Report
from neuroevo.protocol.snapshot import Saved, Snapshot, prefixed, under


@dataclass
class _Pace:
    length: float | None = None
    """The mean steps of a game in the last generation."""
    validation_steps: int = 0
    validated: int = 0
    """How many generations had been played at the last validation."""


class SeatedProblem(Problem):
    """What rivals and teams share: candidates take each side in turn, and each role is told."""

    def __init__(self, settings: SelfPlaySettings, compute: Compute) -> None:
        self.settings, self.compute, self.sides = settings, compute, settings.sides
        self.lineup = starting.first_lineup(settings)
        self._courts: dict[SeatedTask, Court] = {}
        self.engine_name = self._court(settings.env).engine.name
        self._pace = _Pace()
        self._function: FitnessFunction | None = None
        self._has_met_the_limit = False
        role_of = torch.tensor(self.lineup.seating.role_of)
        self._role_in_side = torch.stack(
            [membership(self.sides)[:, role_of == role].any(1) for role in role_of.unique()]
        )

    def first_genomes(self, saved: Saved[Any] | None) -> Tensor | None:
        if saved is None:
            return starting.own_start(self.lineup, self.settings.seed)
        genomes = starting.genomes_in(saved, self.settings)
        self.lineup = self.lineup.carrying(saved.state or saved.require_agent())
        return genomes

    def prepare(self, generation: int) -> bool:
        now, before = self.settings.at(generation), self.settings.at(generation - 1)
        return now.fitness.meaning != before.fitness.meaning

    def evaluate(self, candidates: Candidates, generation: int) -> Scores:
        settings, sides = self.settings.at(generation), len(self.sides)
        fitness, count = settings.fitness, candidates.count
        games = sides * math.ceil(fitness.count(self._pace.length or math.inf) / sides)
        # Genome i + P/2 mirrors genome i in the ES and ARS, so the two always get the same games.
        groups = 1 if fitness.shared_seeds else math.ceil(count / 2)
        rivals, met = self._rivals(candidates, (groups, games), generation)
        drawn = seeds.training_seeds(settings.seed, generation, met.shape, small=self._is_foreign)
        side, parts = torch.arange(games) % sides, []
        for at, chunk in candidates.chunks():
            group, own = torch.arange(count)[at] % groups, torch.arange(len(chunk))[:, None]
            fixtures = Fixtures.of(own + len(rivals), met[group], side, drawn[group])
            genomes = torch.cat([rivals.to(chunk), chunk])
            parts.append(self._play(settings.training_env, genomes, fixtures))
        results = Outcomes(*map(torch.cat, zip(*parts, strict=True)))._asdict()
        self._pace.length = float(results["steps"].mean())

        told = [
            fitness.told({k: v[:, its[side]] for k, v in results.items()}, self._function, False)
            for its in self._role_in_side
        ]
        return Scores(
            torch.stack(told, 1) if len(told) > 1 else told[0],
            fitness.described(results) if fitness.descriptors else None,
            results["reward"].mean(1),
        )

    def is_validation_due(self, generation: int) -> bool:
        return self.settings.validation.is_due(generation)

    def validate(self, champions: Champions, generation: int, report: Report) -> None:
        """Unless that would take validation past its share of the steps. The first always may."""
        spent, cost = self._pace.validation_steps, self._games_a_trial() * (self._pace.length or 1)
        share = self.settings.validation.max_share
        if not self._pace.validated or spent + cost <= share * (self.steps + cost):
            self._pace.validated = generation + 1
            self._trial(champions(1)[0], generation, report)

    def conclude(self, champions: Champions, generation: int) -> Snapshot | None:
        report = Report({})
        if self._pace.validated <= generation:
            self._trial(champions(1)[0], generation, report)
        return report.best

    def rescore(self, best: Snapshot, generation: int) -> tuple[Snapshot, bool]:
        steps, pace = self.steps, replace(self._pace)
        rescored = self._rescored(best, generation)
        self.steps, self._pace = steps, pace  # so that no count shows where a run was stopped
        return rescored, rescored is not best

    def agent_of(self, genome: Tensor) -> Snapshot:
        return {"genome": genome} | self.lineup.carried()

    def score_with(self, function: FitnessFunction | None, generation: int) -> None:
        self.settings.at(generation).fitness.check_given(function)
        self._function = function

    def state(self) -> Snapshot:
        own = {"score": self.best_score} | self.lineup.carried()
        return own | prefixed("pace", asdict(self._pace))

    def restore(self, state: Snapshot) -> None:
        self.best_score, self._pace = state["score"], _Pace(**under("pace", state))
        self.lineup = self.lineup.carrying(state)

    def close(self) -> None:
        while self._courts:
            self._courts.popitem()[1].close()

    @abstractmethod
    def _rivals(
        self, candidates: Candidates, shape: tuple[int, int], generation: int
    ) -> tuple[Tensor, Tensor]:
        """Their genomes, and which of them plays each game: [groups of candidates, games]."""

    @abstractmethod
    def _games_a_trial(self) -> int: ...

    @abstractmethod
    def _trial(self, champion: Tensor, generation: int, report: Report) -> None:
        """Validate a champion, and put any new best in the report."""

    @abstractmethod
    def _rescored(self, best: Snapshot, generation: int) -> Snapshot:
        """`best` itself, unless the env now plays otherwise than it did."""

    @property
    def _is_foreign(self) -> bool:
        return not self.settings.env.game

    def _validation_seeds(self, count: int) -> Tensor:
        return seeds.validation_seeds(self.settings.seed, count, small=self._is_foreign)

    def _court(self, task: SeatedTask) -> Court:
        if task not in self._courts:
            self._courts[task] = Court(task, self.lineup, self.sides, self.compute)
        return self._courts[task]

    def _try(self, task: SeatedTask, genomes: Tensor, fixtures: Fixtures) -> Outcomes:
        """`_play`, for a validation."""
        outcomes = self._play(task, genomes, fixtures)
        self._pace.validation_steps += int(outcomes.steps.sum())
        return outcomes

    def _play(self, task: SeatedTask, genomes: Tensor, fixtures: Fixtures) -> Outcomes:
        outcomes = self._court(task).play(self.lineup, genomes, fixtures, is_shared=True)
        self.steps += int(outcomes.steps.sum())
        is_watched = self._is_foreign and "max_episode_steps" not in task.table()
        if (
            is_watched
            and not self._has_met_the_limit
            and (outcomes.steps >= DEFAULT_MAX_EPISODE_STEPS).any()
        ):
            self._has_met_the_limit = True
            warnings.warn(
                f"games of {task.id} are being cut off at {DEFAULT_MAX_EPISODE_STEPS:,} steps. "
                "Set env.max_episode_steps to change that",
                stacklevel=1,
            )
        return outcomes


def agree(score: float, earlier: float) -> bool:
    return math.isclose(score, earlier, rel_tol=1e-6, abs_tol=1e-9)
