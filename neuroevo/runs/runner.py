"""Driving an evolution from its start, or from a checkpoint, until it stops."""

import _thread
import copy
import math
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from neuroevo.engines import Compute, ranks
from neuroevo.engines.compute import torch_threads
from neuroevo.logs import layout
from neuroevo.logs.folder import RunFolder, check_unused
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.protocol.evolution import Evolution, FitnessFunction
from neuroevo.protocol.experiment import Experiment
from neuroevo.runs import followers
from neuroevo.runs.loading import load_start
from neuroevo.runs.recorder import Recorder
from neuroevo.runs.run import Run
from neuroevo.usercode.importing import Trust
from neuroevo_envs.core.errors import InputError

_SECONDS_TO_CONCLUDE = 1

Callback = Callable[[Run], object]
"""Called before the first generation and after each. Returning True stops the run."""


@dataclass(frozen=True)
class Runner:
    compute: Compute
    max_seconds: float | None = None
    callbacks: tuple[Callback, ...] = ()
    fitness: FitnessFunction | None = None
    is_watched: bool = False
    """Whether a callback is the user's, and so must see every generation."""

    def __post_init__(self) -> None:
        if self.max_seconds is not None and not self.max_seconds >= 0:
            raise InputError(f"max_seconds should be 0 or more, not {self.max_seconds}")

    def start(self, experiment: Experiment, out: Path | None, name: str, trust: Trust) -> Run:
        """A new run. All is checked before its folder is made."""
        if out:
            check_unused(out)
        source = load_start(experiment, trust)
        with torch_threads(1), closing(experiment.begin(self.compute)) as evolution:
            evolution.score_with(self.fitness)
            if source:
                evolution.start_from(source)
                experiment = experiment.with_changes({"start": layout.START})
            first = Checkpoint(experiment, 0, None, evolution.state())
            with RunFolder.create(out, name) as folder:
                if source:
                    folder.save_start(source)
                folder.save_last(first)
                evolution.keep_journal(folder.place / layout.JOURNAL)
                followers.begin(folder.path, first)
                folder.rewind(first, is_saved=True)
                with Recorder(folder, first, evolution, self.compute) as recorder:
                    del first, source  # a large model's would stay in memory for the whole run
                    return self._evolve(folder, recorder, evolution)

    def resume(self, folder: RunFolder, last: Checkpoint, experiment: Experiment) -> Run:
        """Continue from `last`, with the settings of `experiment`. It leaves `last` empty."""
        with torch_threads(1), closing(experiment.begin(self.compute)) as evolution:
            last = replace(_moved(last).unconcluded(), experiment=experiment)
            last.restore(evolution)
            evolution.score_with(self.fitness)
            evolution.keep_journal(journal := folder.place / layout.JOURNAL)
            if journal.exists():
                last = replace(last, state=evolution.state())
            followers.begin(folder.path, last)
            if last.agent and (best := evolution.rescore(last.agent)) is not last.agent:
                _note_new_score(last.agent["score"], best["score"])
                last = replace(last, agent=best, state=evolution.state())
            folder.rewind(last)
            with Recorder(folder, last, evolution, self.compute) as recorder:
                del last
                return self._evolve(folder, recorder, evolution)

    def _evolve(self, folder: RunFolder, recorder: Recorder, evolution: Evolution) -> Run:
        # Outside the engines torch has one thread: more would only spin, and change how sums round.
        allowed = math.inf if self.max_seconds is None else self.max_seconds
        deadline = recorder.last.seconds + allowed
        evolution.is_watched = self.is_watched
        run = Run.of(folder.path, folder.place, recorder.last, self.compute, evolution, {})
        with _concluding_if_cut_short(recorder, evolution):
            stop = self._call_back(run)
            while not (stop or run.is_over):
                at_most = recorder.generations_until_due()
                followers.announce(at_most)
                report = evolution.advance(at_most)
                recorder.record(report)
                run = Run.of(
                    folder.path,
                    folder.place,
                    recorder.last,
                    self.compute,
                    evolution,
                    report.metrics,
                )
                stop = self._call_back(run) or run.seconds >= deadline
        followers.announce(0)
        recorder.conclude()
        run = replace(run, last=recorder.last, env_steps=evolution.env_steps)
        followers.end(run.last)
        recorder.picture_best()
        return run

    def _call_back(self, run: Run) -> bool:
        answers = [callback(replace(run, metrics=dict(run.metrics))) for callback in self.callbacks]
        return any(map(_is_true, answers))


@contextmanager
def _concluding_if_cut_short(recorder: Recorder, evolution: Evolution) -> Iterator[None]:
    """After Ctrl-C or an error the run is saved, and its last champion gets a moment to compete."""
    try:
        yield
    except BaseException:
        if ranks.count() == 1 and threading.current_thread() is threading.main_thread():
            alarm = threading.Timer(_SECONDS_TO_CONCLUDE, _thread.interrupt_main)
            with suppress(Exception, KeyboardInterrupt):  # the first cause is the one to report
                recorder.save()
                try:
                    alarm.start()
                    evolution.restore(recorder.last.state or {})
                    recorder.conclude()
                finally:
                    alarm.cancel()
        raise


def _moved(last: Checkpoint) -> Checkpoint:
    """Its contents pass to a new one, so that whoever read it keeps no old weights in memory."""
    moved = replace(last, agent=copy.copy(last.agent), state=copy.copy(last.state))
    for contents in filter(None, (last.agent, last.state)):
        contents.clear()
    return moved


def _note_new_score(before: float, now: float) -> None:
    if f"{before:,.4g}" != f"{now:,.4g}":
        warnings.warn(
            f"the run's best scored {before:,.4g}, and now scores {now:,.4g}: its env, its code or "
            "its games have changed. The run goes on from the new score",
            stacklevel=1,
        )


def _is_true(answer: Any) -> bool:
    """True, from Python, NumPy or torch. A callback may return anything else by chance."""
    is_one_value = (
        isinstance(answer, np.generic | np.ndarray | Tensor) and math.prod(answer.shape) == 1
    )
    return (answer.item() if is_one_value else answer) is True
