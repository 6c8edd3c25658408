"""The generation loop."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch import Tensor

from neuroevo.algorithms import Algorithm, AlgorithmSettings
from neuroevo.asktell.problem import Problem, Scores, first_objective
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
        algorithm, problem, first = self.algorithm, self.problem, self.generation
        for generation in range(first, first + (1 if self.is_watched else at_most)):
            scores = self._play(generation)
            if not problem.may_skip_report(generation) or self._has_ended():
                break

        with algorithm.settings.blamed():
            own_metrics = {name: float(value) for name, value in algorithm.metrics().items()}
        report = Report(own_metrics | {**scores.metrics, **problem.metrics(algorithm.champions)})
        if problem.is_validation_due(generation):
            problem.validate(algorithm.champions, generation, report)
            genomes = self._candidates.held
            if genomes is not None and algorithm.settings.layout_class is None:  # genes line up
                report.scalars["population/diversity"] = _diversity(genomes)
        summary = problem.summarise(scores, generation, report)
        report.metrics = {"best_score": problem.best_score} | summary | report.metrics
        self.generation, self.env_steps = generation + 1, problem.steps
        self.engine_name, self.is_over = problem.engine_name, self._has_ended()
        return report

    def _play(self, generation: int) -> Scores:
        algorithm, problem = self.algorithm, self.problem
        algorithm.settings = settings = self._settings_at(generation)
        if problem.prepare(generation):
            algorithm.forget_fitness()

        with settings.blamed():
            candidates = algorithm.ask_lazily()
        fitness, descriptors, *_ = scores = problem.evaluate(candidates, generation)
        with settings.blamed():
            algorithm.tell(fitness) if descriptors is None else algorithm.tell(fitness, descriptors)
        self._candidates, self._fitness = candidates, fitness
        return scores

    def _has_ended(self) -> bool:
        return self.problem.is_over(self.algorithm) or self.algorithm.is_spent

    def conclude(self) -> Snapshot | None:
        algorithm, problem = self.algorithm, self.problem
        if problem.has_steps_left_over(self.generation):
            algorithm.settings = self._settings_at(self.generation)
            problem.evaluate(algorithm.ask_lazily(), self.generation)
        best = problem.conclude(algorithm.champions, self.generation - 1)
        if problem.counts_closing_steps:
            self.env_steps = problem.steps
        return best

    def rescore(self, best: Snapshot) -> Snapshot:
        rescored, has_changed = self.problem.rescore(best, self.generation)
        if has_changed:
            self.algorithm.forget_fitness()
        if self.problem.counts_closing_steps:
            self.env_steps, self.is_over = self.problem.steps, self._has_ended()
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
        self.is_over = self.generation > 0 and self._has_ended()

    def score_with(self, function: FitnessFunction | None) -> None:
        self.problem.score_with(function, self.generation)

    def start_from(self, saved: Saved[Any] | None) -> None:
        if (genomes := self.problem.first_genomes(saved)) is not None:
            self.algorithm.start_from(genomes)

    def keep_journal(self, path: Path) -> None:
        self.problem.keep_journal(path)

    def note_saved(self, state: Snapshot) -> None:
        self.problem.note_saved(state)

    def close(self) -> None:
        self.problem.close()


def _diversity(genomes: Tensor) -> float:
    """The mean deviation of a gene. `torch.std` takes ten times as long over columns."""
    squares = (genomes - genomes.mean(0)).square_().sum(0)
    return float((squares / (len(genomes) - 1)).sqrt_().mean())
