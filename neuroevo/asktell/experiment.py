"""The part of an experiment that every problem shares: its algorithm."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, SerializeAsAny

from neuroevo.algorithms import ALGORITHMS, Algorithm, AlgorithmSettings
from neuroevo.algorithms.ga.genetic import GASettings
from neuroevo.asktell.loop import AskTell
from neuroevo.asktell.memory import check_room
from neuroevo.asktell.problem import Problem
from neuroevo.engines import Compute
from neuroevo.policies import Policy
from neuroevo.policies.perturbed import weight_shapes
from neuroevo.protocol.experiment import Experiment, Findings
from neuroevo.protocol.snapshot import Snapshot, under
from neuroevo.text.words import amount
from neuroevo.usercode.plugins import by_kind


class AskTellExperiment(Experiment):
    algorithm: Annotated[
        SerializeAsAny[AlgorithmSettings], BeforeValidator(by_kind(ALGORITHMS, Algorithm))
    ] = GASettings()

    is_shared_by_ranks: ClassVar[bool] = True

    @abstractmethod
    def new_problem(self, compute: Compute) -> Problem: ...

    @abstractmethod
    def new_algorithm(self, device: str = "cpu") -> Algorithm[Any]:
        """`algorithm`, built for this problem's genomes."""

    @abstractmethod
    def weight_counts(self) -> tuple[int, int]:
        """The genes of a genome, and the frozen weights that go with them."""

    def algorithm_for(self, policy: Policy, seed: int, device: str) -> Algorithm[Any]:
        options: dict[str, Any] = {"choices": policy.choices, "seed": seed, "device": device}
        if policy.layout is not None:
            options["layout"] = policy.layout
        if self.algorithm.noise_rank:
            options["weight_shapes"] = weight_shapes(policy)
        return self.algorithm.build(policy.genes, **options)

    def algorithm_at(self, generation: int) -> AlgorithmSettings:
        return self.at(generation).algorithm

    def check_memory(self, device: str) -> None:
        """Refuse a run that cannot fit, in any of its stages."""
        counts = self.weight_counts()
        for generation in (0, *(stage["from_generation"] for stage in self.stages)):
            check_room(self.algorithm_at(generation), *counts, device)

    def begin(self, compute: Compute) -> AskTell:
        self.check_memory(compute.device)
        algorithm, problem = self.new_algorithm(compute.device), self.new_problem(compute)
        return AskTell(algorithm, problem, self.algorithm_at)

    def algorithm_in(self, state: Snapshot) -> Algorithm[Any]:
        """The algorithm of a run of this experiment, on the CPU."""
        algorithm = self.new_algorithm()
        algorithm.restore(under("algorithm", state))
        algorithm.settings = self.algorithm_at(max(state["generation"] - 1, 0))
        return algorithm

    def introduction(self) -> list[str]:
        name, population = self.algorithm.label, self.algorithm.population
        return [f"The algorithm is {name}, with a population of {population:,}."]

    def findings(self, state: Snapshot) -> Findings:
        if not (count := len(self.members(state))):
            return super().findings(state)
        kept = f"It keeps {amount(count, 'agent')}"
        how = "`members` lists, `plot` draws, and --member N picks from"
        return Findings({"members": count}, [f"{kept}, which {how}."])
