"""Choosing a run's best, on games that selection never sees."""

import torch
from torch import Tensor

from neuroevo.engines import Episodes
from neuroevo.problems.episodes.scoring import scores
from neuroevo.protocol.evolution import Report, Snapshot


class Judge:
    """Keeps the merit that the best so far was chosen for, and its score."""

    def __init__(self) -> None:
        self.best_score = 0.0
        self._best_merit: float | None = None
        self._measure = ""

    def judge(
        self, candidates: Tensor, episodes: Episodes, merits: Tensor, measure: str, report: Report
    ) -> None:
        """Put the winner's results in the report, and the winner itself if it is a new best.

        `measure` names what `merits` are. Those of another measure cannot be compared.
        """
        merits = merits.nan_to_num(nan=torch.finfo(torch.float64).min)
        winner = int(merits.argmax())
        merit, score = float(merits[winner]), float(scores(episodes)[winner].mean())
        for name, values in episodes.items():
            report.scalars[f"validation/{name}"] = float(values[winner].mean())
        report.scalars["validation/score"] = score
        if self._best_merit is None or merit > self._best_merit or measure != self._measure:
            self._best_merit, self.best_score, self._measure = merit, score, measure
            report.best = {"genome": candidates[winner], "score": score}

    def state(self) -> Snapshot:
        return {"merit": self._best_merit, "score": self.best_score, "measure": self._measure}

    def restore(self, state: Snapshot) -> None:
        self._best_merit, self.best_score = state["merit"], state["score"]
        self._measure = state.get("measure", "")
