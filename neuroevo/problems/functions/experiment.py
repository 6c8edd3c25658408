"""`evolution = "function"`: how a run on a function begins, and what its checkpoints open as."""

from functools import cached_property
from typing import Any

import numpy as np
import torch

from neuroevo.algorithms import Algorithm, AlgorithmSettings
from neuroevo.asktell.loop import AskTell
from neuroevo.engines import Compute
from neuroevo.problems.functions.modules import Modules, evolved_in
from neuroevo.problems.functions.problem import FunctionProblem
from neuroevo.problems.functions.ranking import HUGE
from neuroevo.problems.functions.settings import FunctionSettings
from neuroevo.problems.functions.solution import Solution
from neuroevo.problems.functions.spaces import Space
from neuroevo.protocol.experiment import Findings
from neuroevo.protocol.snapshot import Snapshot, under
from neuroevo.text.words import amount


class FunctionExperiment(FunctionSettings):
    def begin(self, compute: Compute) -> AskTell:
        self.import_code()
        return super().begin(compute)

    def new_problem(self, compute: Compute) -> FunctionProblem:
        return FunctionProblem(self, compute)

    def weight_counts(self) -> tuple[int, int]:
        if not self.module:
            return self.new_space().genes, 0
        module = self._at_hand("module")
        genes = sum(each.numel() for each in evolved_in(module).values())
        return genes, sum(each.numel() for each in module.parameters()) - genes

    def new_algorithm(self, device: str = "cpu") -> Algorithm[Any]:
        """Only a module's genomes are worth keeping on a GPU."""
        space, settings = self.new_space(), self._signed_algorithm
        known: dict[str, Any] = {"variables": space.variables} if settings.takes_variables else {}
        if settings.noise_rank and isinstance(space, Modules):
            known["weight_shapes"] = space.shapes
        where = device if self.module else "cpu"
        return settings.build(space.genes, choices=None, seed=self.seed, device=where, **known)

    def algorithm_at(self, generation: int) -> AlgorithmSettings:
        return self.at(generation)._signed_algorithm

    def open(self, snapshot: Snapshot, compute: Compute) -> Solution:
        ends = self.objectives, self.objectives + self.descriptor_count
        uncalled = torch.full((ends[1] + 1,), torch.nan)  # as a champion may be
        row = snapshot.get("row", uncalled).numpy().copy()
        return Solution(
            lambda: self.new_space(compute.device).solution(snapshot),
            row[: ends[0]],
            row[ends[0] : ends[1]],
            float(row[-1]) if self.constraints else 0.0,
            under("weights", snapshot),
        )

    def members(self, state: Snapshot) -> list[Snapshot]:
        """The feasible ones, with their values in the function's own sign."""
        keeps_any = self.algorithm.makes.members is not Algorithm.members
        if not keeps_any or (members := self.algorithm_in(state).members()) is None:
            return []
        space, figures = self.new_space(), {}
        space.restore(state)
        is_sound = np.ones(len(members.genomes), bool)
        for name, each in members.figures.items():
            if name == "fitness" or name.startswith("objective"):
                is_sound &= each.numpy() >= -HUGE
                name = name.replace("fitness", "value").replace("objective", "value")
                each = each * self.sign
            figures[name] = each.tolist()
        return [
            self._member(space, members.genomes[at], {k: v[at] for k, v in figures.items()})
            for at in np.flatnonzero(is_sound)
        ]

    def findings(self, state: Snapshot) -> Findings:
        if not (count := len(self.members(state))):
            return Findings({}, [])
        kept = f"It keeps {amount(count, 'point')}, which `members` lists and `plot` draws."
        return Findings({"members": count}, [kept])

    def _member(self, space: Space, genome: torch.Tensor, figures: dict[str, float]) -> Snapshot:
        is_start = not self.module and genome.equal(space.genomes(space.start)[0].to(genome))
        point = space.start if is_start else space.points(genome[None])
        row = [v for word in ("value", "descriptor") for k, v in figures.items() if word in k]
        row += [np.nan] * (self.objectives + self.descriptor_count - len(row))
        stored = torch.tensor([*row, 0], dtype=torch.float64)
        return space.stored(point) | {"row": stored, "figures": figures}

    @cached_property
    def _signed_algorithm(self) -> AlgorithmSettings:
        """Its settings that are values, turned from the function's sign into fitness."""
        algorithm, changes = self.algorithm, dict[str, Any]()
        if reference := getattr(algorithm, "reference", None):
            changes["reference"] = tuple(self.sign * each for each in reference)
        if offset := getattr(algorithm, "qd_offset", None):
            changes["qd_offset"] = self.sign * offset
        return algorithm.model_copy(update=changes)
