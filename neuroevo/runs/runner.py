"""The generation loop."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from neuroevo.engines import Compute
from neuroevo.engines.compute import torch_threads
from neuroevo.logs import layout
from neuroevo.logs.folder import RunFolder, check_unused
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.protocol.evolution import Evolution, FitnessFunction
from neuroevo.protocol.experiment import Experiment
from neuroevo.runs import followers
from neuroevo.runs.loading import load_checkpoint
from neuroevo.runs.recorder import Recorder
from neuroevo.runs.run import Run
from neuroevo.usercode.importing import Trust
from neuroevo_envs.core.errors import InputError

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
        start = experiment.start_path
        source = load_checkpoint(start, trust, experiment.local_code) if start else None
        with torch_threads(1), closing(experiment.begin(self.compute)) as evolution:
            evolution.score_with(self.fitness)
            if source:
                evolution.start_from(source)
                experiment = experiment.with_changes({"start": layout.START})
            first = Checkpoint(experiment, 0, None, evolution.state())
            with RunFolder.create(out, name) as folder:
                if source:
                    folder.save_start(source)
                folder.rewind(first)
                return self._evolve(folder, first, evolution)

    def resume(self, folder: RunFolder, last: Checkpoint, experiment: Experiment) -> Run:
        """Continue from `last`, with the settings of `experiment`."""
        with torch_threads(1), closing(experiment.begin(self.compute)) as evolution:
            last.restore(evolution)
            evolution.score_with(self.fitness)
            last = replace(last, experiment=experiment)
            folder.rewind(last)
            return self._evolve(folder, last, evolution)

    def _evolve(self, folder: RunFolder, last: Checkpoint, evolution: Evolution) -> Run:
        # Outside the engines torch has one thread: more would only spin, and change how sums round.
        deadline = last.seconds + (math.inf if self.max_seconds is None else self.max_seconds)
        followers.begin(folder.path, last)
        with Recorder(folder, last, evolution, self.compute) as recorder:
            run = Run.of(folder.path, last, self.compute, evolution, {})
            stop = self._call_back(run)
            while not (stop or run.is_over):
                at_most = recorder.generations_until_due()
                followers.announce(at_most)
                report = evolution.advance(at_most)
                recorder.record(report)
                run = Run.of(folder.path, recorder.last, self.compute, evolution, report.metrics)
                stop = self._call_back(run) or run.seconds >= deadline
            followers.end(run.last)
            recorder.picture_best()
        return run

    def _call_back(self, run: Run) -> bool:
        answers = [callback(replace(run, metrics=dict(run.metrics))) for callback in self.callbacks]
        return any(map(_is_true, answers))


def _is_true(answer: Any) -> bool:
    """True, from Python, NumPy or torch. A callback may return anything else by chance."""
    is_one_value = (
        isinstance(answer, np.generic | np.ndarray | Tensor) and math.prod(answer.shape) == 1
    )
    return (answer.item() if is_one_value else answer) is True
