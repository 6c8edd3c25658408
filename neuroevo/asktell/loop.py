"""The generation loop."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

from neuroevo.algorithms import Algorithm, AlgorithmSettings
from neuroevo.asktell.problem import Problem
from neuroevo.protocol.evolution import Evolution, FitnessFunction, Report
from neuroevo.protocol.milestones import sample_of
from neuroevo.protocol.snapshot import Saved, Snapshot, prefixed, under


class AskTell(Evolution):
    """`settings_at` gives the algorithm's settings for a generation, since stages change them."""

    def __init__(
        self,
        algorithm: Algorithm[Any],
        problem: Problem,
        settings_at: Callable[[int], AlgorithmSettings],
    ) -> None:
        self.algorithm, self.problem, self._settings_at = algorithm, problem, settings_at
        self.engine_name, self.env_steps = problem.engine_name, problem.steps
        self.start_from(None)

    def advance(self, at_most: int) -> Report:
        algorithm, problem, generation = self.algorithm, self.problem, self.generation
        algorithm.settings = settings = self._settings_at(generation)
        if problem.prepare(generation):
            algorithm.forget_fitness()

        with settings.blamed():
            candidates = algorithm.candidates()
        fitness, descriptors, score, further = problem.evaluate(candidates, generation)
        with settings.blamed():
            algorithm.tell(fitness) if descriptors is None else algorithm.tell(fitness, descriptors)
            own_metrics = {name: float(value) for name, value in algorithm.metrics().items()}

        report = Report(_metrics(fitness, score) | own_metrics)
        report.metrics |= {**further, **problem.metrics(algorithm.champions)}
        if problem.is_validation_due(generation):
            problem.validate(algorithm.champions, generation, report)
            if settings.layout_class is None:  # or else a gene means something else in each genome
                report.scalars["population/diversity"] = _diversity(next(candidates.chunks())[1])
        report.metrics = {"best_score": problem.best_score} | report.metrics
        self._candidates, self._fitness = candidates, fitness
        self.generation, self.env_steps = generation + 1, problem.steps
        self.engine_name = problem.engine_name
        return report

    def conclude(self) -> Snapshot | None:
        return self.problem.conclude(self.algorithm.champions, self.generation - 1)

    def rescore(self, best: Snapshot) -> Snapshot:
        rescored, has_changed = self.problem.rescore(best, self.generation)
        if has_changed:
            self.algorithm.forget_fitness()
        return rescored

    def champion(self) -> Snapshot:
        return self.problem.agent_of(self.algorithm.champions(1)[0])

    def population_sample(self) -> Snapshot:
        return sample_of(self._candidates, (-first_objective(self._fitness)).argsort(stable=True))

    def state(self) -> Snapshot:
        own = {"generation": self.generation, "env_steps": self.env_steps}
        return own | self.problem.state() | prefixed("algorithm", self.algorithm.state())

    def restore(self, state: Snapshot) -> None:
        self.algorithm.restore(under("algorithm", state))
        self.problem.restore(state)
        self.generation = state["generation"]
        self.algorithm.settings = self._settings_at(max(self.generation - 1, 0))
        self.env_steps = self.problem.steps = state["env_steps"]

    def score_with(self, function: FitnessFunction | None) -> None:
        self.problem.score_with(function, self.generation)

    def start_from(self, saved: Saved[Any] | None) -> None:
        if (genomes := self.problem.first_genomes(saved)) is not None:
            self.algorithm.start_from(genomes)

    def close(self) -> None:
        self.problem.close()


def first_objective(fitness: Tensor) -> Tensor:
    return fitness[:, 0] if fitness.dim() > 1 else fitness


def _diversity(genomes: Tensor) -> float:
    """The mean deviation of a gene. `torch.std` takes ten times as long over columns."""
    squares = (genomes - genomes.mean(0)).square_().sum(0)
    return float((squares / (len(genomes) - 1)).sqrt_().mean())


def _metrics(fitness: Tensor, score: Tensor) -> dict[str, float]:
    known, score_values = first_objective(fitness).cpu().numpy(), score.cpu().numpy()
    known = known[~np.isnan(known)]
    return {
        "score_max": float(score_values.max()),
        "score_mean": float(score_values.mean()),
        "fitness_max": float(known.max()),
        "fitness_mean": float(known.mean()),
        "fitness_min": float(known.min()),
    }
