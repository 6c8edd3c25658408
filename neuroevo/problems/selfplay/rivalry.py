"""Self-play between sides, with a league."""

from contextlib import closing
from functools import partial
from typing import Any

import torch
from torch import Tensor

from neuroevo import seeds
from neuroevo.algorithms.candidates import Candidates
from neuroevo.asktell.problem import Champions
from neuroevo.engines import Compute
from neuroevo.engines.seated.court import RANDOM, Fixtures
from neuroevo.engines.seated.deals import Rounds, stratified
from neuroevo.engines.seated.host import Host
from neuroevo.engines.seated.task import as_pettingzoo
from neuroevo.playing.seated.duels import Duels, duel, games_a_round
from neuroevo.playing.seated.mixture import Mixture
from neuroevo.problems.selfplay import starting
from neuroevo.problems.selfplay.league import League
from neuroevo.problems.selfplay.problem import SeatedProblem, agree
from neuroevo.problems.selfplay.settings import SelfPlaySettings
from neuroevo.problems.selfplay.sparring import rivals_for
from neuroevo.protocol.evolution import Report
from neuroevo.protocol.snapshot import Saved, Snapshot, prefixed, under


class LeagueProblem(SeatedProblem):
    """Candidates meet the league's champions, and the best is the league's mixture of them."""

    def __init__(self, settings: SelfPlaySettings, compute: Compute) -> None:
        super().__init__(settings, compute)
        self.league = League.empty(self.lineup.genes)
        self._inherited = self.league.genomes
        """The champions of the run's start, until the first generation lets them join."""
        self._rounds = self._chosen_rounds()

    def first_genomes(self, saved: Saved[Any] | None) -> Tensor | None:
        genomes = super().first_genomes(saved)
        if saved:
            self._inherited = starting.champions_in(saved)
        return genomes

    def prepare(self, generation: int) -> bool:
        """Fitness keeps its meaning only until a champion joins."""
        if len(self._inherited):
            for genome in self._inherited:
                self._admit(genome, generation)
            self._inherited = self._inherited[:0]
            self._pace.validation_steps = 0  # or new champions would wait until that was paid off
        return super().prepare(generation) or 0 < generation == self._pace.validated

    def metrics(self, champions: Champions) -> dict[str, float]:
        return {"league_rating": float(self.league.ratings[-1:].sum())}

    def state(self) -> Snapshot:
        inherited = {"inherited": self._inherited} if len(self._inherited) else {}
        return super().state() | prefixed("league", self.league._asdict()) | inherited

    def restore(self, state: Snapshot) -> None:
        super().restore(state)
        self.league = League(**under("league", state))
        self._inherited = state.get("inherited", self.league.genomes[:0])

    def _rivals(
        self, candidates: Candidates, shape: tuple[int, int], generation: int
    ) -> tuple[Tensor, Tensor]:
        generator = seeds.generator(self.settings.seed, "rivals", generation)
        if not self.league.size:  # until there is a champion, candidates meet each other
            peers = torch.randint(candidates.count, shape[1:], generator=generator)
            return candidates.rows(peers), torch.arange(shape[1]).expand(shape)
        settings = self.settings.at(generation).league
        return rivals_for(shape, self.league, settings, self.lineup, generator)

    def _games_a_trial(self) -> int:
        validation = self.settings.validation
        rounds = self.league.size * validation.episodes
        return rounds * games_a_round(len(self.sides)) + validation.scored_episodes

    def _trial(self, champion: Tensor, generation: int, report: Report) -> None:
        earlier = self._mixture(int(self.league.born[-1])) if generation else None
        self._admit(champion, generation)
        league, best = self.league, self._best(generation)
        if earlier is None or not all(map(Tensor.equal, earlier, self._mixture(generation))):
            report.best = best
        report.scalars |= {
            "league/score_against_random": self.best_score,
            "league/rating_of_mixture": float(league.ratings @ league.shares),
            "league/champions_in_mixture": float(league.shares.count_nonzero()),
        }

    def _rescored(self, best: Snapshot, generation: int) -> Snapshot:
        """If the score or the last duel comes out otherwise, the whole league is played again."""
        league = self.league
        again = self._duels(league.genomes[-2:-1], league.genomes[-1])
        margins = self._rounds.mean(again.margins).sum(), league.margins[-1, -2:-1].sum()
        if agree(*map(float, margins)) and agree(self._score_of(Mixture.of(best)), best["score"]):
            return best
        self.league = League.empty(self.lineup.genes)
        for genome, born in zip(league.genomes, league.born.tolist(), strict=True):
            self._admit(genome, born)
        return self._best(generation) | {"generation": best["generation"]}

    def _chosen_rounds(self) -> Rounds:
        """The seeds on which champions meet, which are the same for a whole run."""
        validation = self.settings.validation
        if validation.deals <= validation.episodes:
            return Rounds(self._validation_seeds(validation.episodes))
        task = as_pettingzoo(self.settings.validation_env)
        surveyed = self._validation_seeds(validation.deals)
        with closing(Host(task.recipe, task.seating)) as host:
            return stratified(surveyed, host.deals(surveyed.tolist()), validation.episodes)

    def _admit(self, genome: Tensor, generation: int) -> None:
        duels = self._duels(self.league.genomes, genome)
        room = self.settings.at(generation).league.size
        self.league = self.league.joined_by(genome, generation, duels, self._rounds, room)

    def _duels(self, members: Tensor, newcomer: Tensor) -> Duels:
        settings, places = self.settings, torch.arange(len(members))
        if not len(members):
            return Duels(*torch.empty(2, 0, settings.validation.episodes).double())
        genomes = torch.cat([members, newcomer[None].cpu()])
        return duel(
            partial(self._try, settings.validation_env, genomes),
            torch.full_like(places, len(members)),
            places,
            len(self.sides),
            self._rounds.seeds,
        )

    def _mixture(self, generation: int) -> Mixture:
        league = self.league
        if self.settings.at(generation).league.mixed:
            return league.safest()
        return Mixture.of({"genome": league.genomes[league.ratings.argmax()]})

    def _best(self, generation: int) -> Snapshot:
        best = self._mixture(generation)
        self.best_score = self._score_of(best)
        return best.snapshot() | self.lineup.carried() | {"score": self.best_score}

    def _score_of(self, best: Mixture) -> float:
        """Against random play. It is only reported, and nothing is selected by it."""
        games = self._validation_seeds(self.settings.validation.scored_episodes)
        sides = torch.arange(len(games)) % len(self.sides)
        fixtures = Fixtures.of(best.drawn(games.tolist(), "own"), RANDOM, sides, games)
        return float(self._try(self.settings.env, best.genomes, fixtures).reward.mean())
