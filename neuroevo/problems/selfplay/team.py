"""Self-play where all seats are on one side."""

from typing import Any

import torch
from torch import Tensor

from neuroevo.algorithms.candidates import Candidates
from neuroevo.engines.seated.court import Fixtures
from neuroevo.problems.selfplay.problem import SeatedProblem, agree
from neuroevo.protocol.evolution import Report
from neuroevo.protocol.snapshot import Saved, Snapshot


class TeamProblem(SeatedProblem):
    """A genome takes every seat, and the best is the one that scores highest in validation."""

    _start: Tensor | None = None
    """The saved agent that the run started from, until the first validation has tried it."""

    def first_genomes(self, saved: Saved[Any] | None) -> Tensor | None:
        genomes = super().first_genomes(saved)
        self._start = saved.agent["genome"] if saved and saved.agent else None
        return genomes

    def state(self) -> Snapshot:
        return super().state() | ({} if self._start is None else {"start": self._start})

    def restore(self, state: Snapshot) -> None:
        super().restore(state)
        self._start = state.get("start")

    def _rivals(
        self, candidates: Candidates, shape: tuple[int, int], generation: int
    ) -> tuple[Tensor, Tensor]:
        return torch.empty(0, candidates.genes), torch.zeros(shape, dtype=torch.int64)

    def _games_a_trial(self) -> int:
        return self.settings.validation.episodes

    def _trial(self, champion: Tensor, generation: int, report: Report) -> None:
        has_best, start, self._start = generation > 0, self._start, None
        for genome in [champion] if start is None else [start, champion]:
            score = report.scalars["validation/score"] = self._score_of(genome)
            if not has_best or score > self.best_score:
                has_best, self.best_score = True, score
                report.best = self.agent_of(genome) | {"score": score}

    def _rescored(self, best: Snapshot, generation: int) -> Snapshot:
        if agree(score := self._score_of(best["genome"]), best["score"]):
            return best
        self.best_score = score
        return best | {"score": score}

    def _score_of(self, genome: Tensor) -> float:
        games = Fixtures.of(0, 0, 0, self._validation_seeds(self.settings.validation.episodes))
        return float(self._try(self.settings.validation_env, genome[None], games).reward.mean())
