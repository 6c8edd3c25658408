"""Scoring genomes by games with several seats."""

import math
import warnings
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from neuroevo import seeds
from neuroevo.algorithms.candidates import Candidates
from neuroevo.asktell.problem import Champions, Problem, Scores
from neuroevo.engines import Compute
from neuroevo.engines.seated.court import RANDOM, Court, Fixtures, Outcomes, membership
from neuroevo.engines.seated.task import MAX_STEPS, SeatedTask
from neuroevo.playing.seated.agent import Mixture
from neuroevo.playing.seated.duels import duel
from neuroevo.problems.selfplay import starting
from neuroevo.problems.selfplay.league import League
from neuroevo.problems.selfplay.settings import SelfPlaySettings
from neuroevo.problems.selfplay.sparring import rivals_for
from neuroevo.protocol.evolution import FitnessFunction, Report
from neuroevo.protocol.snapshot import Saved, Snapshot, prefixed, under
from neuroevo_envs.core.errors import InputError


@dataclass
class _Pace:
    length: float | None = None
    """The mean steps of a game in the last generation."""
    validation_steps: int = 0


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

    def agent_of(self, genome: Tensor) -> Snapshot:
        return {"genome": genome} | self.lineup.carried()

    def score_with(self, function: FitnessFunction | None, generation: int) -> None:
        if function is None and (fitness := self.settings.at(generation).fitness).function:
            raise InputError(
                f"this run's fitness is the function {fitness.name}: give it again, as fitness="
            )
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

    def _rivals(
        self, candidates: Candidates, shape: tuple[int, int], generation: int
    ) -> tuple[Tensor, Tensor]:
        """Their genomes, and which of them plays each game. A team has none."""
        return torch.empty(0, candidates.genes), torch.full(shape, RANDOM)

    @property
    def _is_foreign(self) -> bool:
        return not self.settings.env.game

    def _validation_seeds(self, count: int) -> Tensor:
        return seeds.validation_seeds(self.settings.seed, count, small=self._is_foreign)

    def _can_afford(self, games: int) -> bool:
        """Whether so many more would keep validation within its share. The first always may."""
        spent, cost = self._pace.validation_steps, games * (self._pace.length or 1)
        return not spent or spent + cost <= self.settings.validation.max_share * (self.steps + cost)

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
        if is_watched and not self._has_met_the_limit and (outcomes.steps >= MAX_STEPS).any():
            self._has_met_the_limit = True
            warnings.warn(
                f"games of {task.id} are being cut off at {MAX_STEPS:,} steps. Set "
                "env.max_episode_steps to change that",
                stacklevel=1,
            )
        return outcomes


class TeamProblem(SeatedProblem):
    """A genome takes every seat, and the best is the one that scores highest in validation."""

    _best_merit: float | None = None

    def validate(self, champions: Champions, generation: int, report: Report) -> None:
        validation = self.settings.validation
        if not self._can_afford(validation.episodes):
            return
        genomes, games = champions(1), self._validation_seeds(validation.episodes)
        played = self._try(self.settings.validation_env, genomes, Fixtures.of(0, 0, 0, games))
        score = report.scalars["validation/score"] = float(played.reward.mean())
        if self._best_merit is None or score > self._best_merit:
            self._best_merit = self.best_score = score
            report.best = self.agent_of(genomes[0]) | {"score": score}

    def state(self) -> Snapshot:
        return super().state() | {"merit": self._best_merit}

    def restore(self, state: Snapshot) -> None:
        super().restore(state)
        self._best_merit = state["merit"]


class LeagueProblem(SeatedProblem):
    """Candidates meet the league's champions, and the best is the league's mixture of them."""

    def __init__(self, settings: SelfPlaySettings, compute: Compute) -> None:
        super().__init__(settings, compute)
        self.league = League.empty(self.lineup.genes)

    def first_genomes(self, saved: Saved[Any] | None) -> Tensor | None:
        genomes = super().first_genomes(saved)
        for genome in starting.champions_in(saved) if saved else ():
            self._admit(genome, 0)
        return genomes

    def prepare(self, generation: int) -> bool:
        """Fitness keeps its meaning only until a champion joins."""
        has_grown = bool((self.league.born == generation - 1).any())
        return super().prepare(generation) or has_grown

    def validate(self, champions: Champions, generation: int, report: Report) -> None:
        validation, sides = self.settings.validation, len(self.sides)
        duels = self.league.size * validation.episodes * (sides if sides == 2 else 2 * sides)
        if not self._can_afford(duels + validation.scored_episodes):
            return
        self._admit(champions(1)[0], generation)
        league, best = self.league, self._best(generation)
        self.best_score = self._score_against_random(best)
        report.best = best.snapshot() | self.lineup.carried() | {"score": self.best_score}
        report.scalars |= {
            "league/score_against_random": self.best_score,
            "league/rating_of_latest": float(league.ratings[-1]),
            "league/rating_of_mixture": float(league.ratings @ league.shares),
            "league/champions_in_mixture": float(league.shares.count_nonzero()),
        }

    def metrics(self, champions: Champions) -> dict[str, float]:
        return {"league_rating": float(self.league.ratings[-1:].sum())}

    def state(self) -> Snapshot:
        return super().state() | prefixed("league", self.league._asdict())

    def restore(self, state: Snapshot) -> None:
        super().restore(state)
        self.league = League(**under("league", state))

    def _rivals(
        self, candidates: Candidates, shape: tuple[int, int], generation: int
    ) -> tuple[Tensor, Tensor]:
        generator = seeds.generator(self.settings.seed, "rivals", generation)
        if not self.league.size:  # until there is a champion, candidates meet each other
            peers = torch.randint(candidates.count, shape[1:], generator=generator)
            return candidates.rows(peers), torch.arange(shape[1]).expand(shape)
        settings = self.settings.at(generation).league
        return rivals_for(shape, self.league, settings, self.lineup, generator)

    def _admit(self, genome: Tensor, generation: int) -> None:
        league, settings = self.league, self.settings.at(generation)
        genomes, members = torch.cat([league.genomes, genome[None].cpu()]), torch.arange(league.size)
        duels = duel(
            partial(self._try, settings.validation_env, genomes),
            torch.full_like(members, league.size),
            members,
            len(self.sides),
            self._validation_seeds(settings.validation.episodes),
        )
        self.league = league.joined_by(genome, generation, duels, settings.league.size)

    def _best(self, generation: int) -> Mixture:
        league = self.league
        if self.settings.at(generation).league.mixed:
            return Mixture(league.genomes[league.shares > 0], league.shares[league.shares > 0])
        return Mixture.of({"genome": league.genomes[league.ratings.argmax()]})

    def _score_against_random(self, best: Mixture) -> float:
        """It is only reported: nothing is selected by it."""
        games = self._validation_seeds(self.settings.validation.scored_episodes)
        sides = torch.arange(len(games)) % len(self.sides)
        fixtures = Fixtures.of(best.drawn(games.tolist(), "own"), RANDOM, sides, games)
        return float(self._try(self.settings.env, best.genomes, fixtures).reward.mean())
