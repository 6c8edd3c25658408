"""The generation loop."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from neuroevo.engines import Compute
from neuroevo.engines.compute import torch_threads
from neuroevo.imports import Trust
from neuroevo.runs import layout
from neuroevo.runs.checkpoint import Checkpoint
from neuroevo.runs.evolution import Evolution, FitnessFunction
from neuroevo.runs.experiment import Experiment, Findings
from neuroevo.runs.folder import RunFolder, check_unused
from neuroevo.runs.loading import load_checkpoint
from neuroevo.runs.recorder import Recorder
from neuroevo_envs.errors import InputError


@dataclass(frozen=True)
class Run:
    """A run as it stands after a generation."""

    path: Path
    last: Checkpoint
    compute: Compute
    engine: str
    env_steps: int
    metrics: dict[str, float]
    """Those of the last generation that this process played."""
    is_over: bool
    """Whether resuming would play no further generation."""

    @property
    def experiment(self) -> Experiment:
        return self.last.experiment

    @property
    def generations(self) -> int:
        return self.last.generation

    @property
    def seconds(self) -> float:
        """Training time, without start-up and compilation."""
        return self.last.seconds

    @property
    def best_score(self) -> float:
        """The mean score of `best` on the validation seeds."""
        return float(self.last.require_agent()["score"])

    @property
    def findings(self) -> Findings:
        return self.experiment.findings(self.last.state or {})

    @cached_property
    def best(self) -> Any:
        """The best on validation seeds: an `Agent`, where the experiment evolves one."""
        return self.experiment.open(self.last.require_agent(), self.compute)


Callback = Callable[[Run], object]
"""Called before the first generation and after each. Returning True stops the run."""


@dataclass(frozen=True)
class Runner:
    compute: Compute
    max_seconds: float | None = None
    callbacks: tuple[Callback, ...] = ()
    fitness: FitnessFunction | None = None

    def __post_init__(self) -> None:
        if self.max_seconds is not None and not self.max_seconds >= 0:
            raise InputError(f"max_seconds should be 0 or more, not {self.max_seconds}")

    def start(self, experiment: Experiment, out: Path | None, name: str, trust: Trust) -> Run:
        """A new run. All is checked before its folder is made."""
        if out:
            check_unused(out)
        source = load_checkpoint(experiment.start, trust) if experiment.start else None
        with torch_threads(1), closing(experiment.begin(self.compute)) as evolution:
            evolution.score_with(self.fitness)
            if source:
                evolution.start_from(source)
                experiment = experiment.with_changes({"start": layout.START})
            first = Checkpoint(experiment, 0, None, evolution.state())
            with RunFolder.create(out, name) as folder:
                folder.rewind(first)
                if source:
                    source.save(folder.path / layout.START)
                return self._evolve(folder, first, evolution)

    def resume(self, folder: RunFolder, last: Checkpoint, experiment: Experiment) -> Run:
        """Continue from `last`, with the settings of `experiment`."""
        if last.state is None:
            raise InputError(f"{last.path} holds only an agent. Start from it with --from")
        with torch_threads(1), closing(experiment.begin(self.compute)) as evolution:
            evolution.restore(last.state)
            evolution.score_with(self.fitness)
            last = replace(last, experiment=experiment)
            folder.rewind(last)
            return self._evolve(folder, last, evolution)

    def _evolve(self, folder: RunFolder, last: Checkpoint, evolution: Evolution) -> Run:
        # Outside the engines torch has one thread: more would only spin, and change how sums round.
        deadline = last.seconds + (math.inf if self.max_seconds is None else self.max_seconds)
        with Recorder(folder, last, evolution, self.compute) as recorder:

            def standing(metrics: dict[str, float]) -> Run:
                is_over = evolution.is_over or _is_complete(recorder.last, evolution.env_steps)
                totals = evolution.engine_name, evolution.env_steps
                return Run(folder.path, recorder.last, self.compute, *totals, metrics, is_over)

            run = standing({})
            stop = self._announce(run)
            while not (stop or run.is_over):
                report = evolution.advance(recorder.generations_until_due())
                recorder.record(report)
                run = standing(report.metrics)
                stop = self._announce(run) or run.seconds >= deadline
            recorder.picture_best()
        return run

    def _announce(self, run: Run) -> bool:
        answers = [callback(run) for callback in self.callbacks]
        return any(answer is True for answer in answers)


def _is_complete(last: Checkpoint, env_steps: int) -> bool:
    """Whether the run has reached its generations, its steps or its target."""
    if last.agent is None:
        return False
    limits = last.experiment
    return (
        last.generation >= limits.generations
        or env_steps >= (limits.max_env_steps or math.inf)
        or (limits.target is not None and last.agent["score"] >= limits.target)
    )
