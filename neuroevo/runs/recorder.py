"""Everything that a run writes as it goes, and when."""

import time
import warnings
from contextlib import ExitStack, closing
from typing import Self

import tomli_w

from neuroevo.algorithms.neat import NEATSettings
from neuroevo.engines import Compute
from neuroevo.logs.board import Board, picture_strip
from neuroevo.logs.folder import FolderLostError, RunFolder
from neuroevo.logs.metrics import MetricsWriter
from neuroevo.networks.perturbed import LARGE
from neuroevo.playing.replay import only_in_another_process
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.protocol.evolution import Evolution, Report
from neuroevo.protocol.files import FileInUseError
from neuroevo.protocol.milestones import next_milestone
from neuroevo.protocol.snapshot import Snapshot, numbers_in
from neuroevo.text import shell
from neuroevo_envs.core.errors import InputError, describe

_SECONDS_BETWEEN_SAVES = 4
_SECONDS_BETWEEN_PICTURES = 30
_LARGE_CHECKPOINT = 2**20
"""One with so many numbers is saved only as time allows."""
_MOST_TIME_FOR_SAVING = 0.1
_TAGS = {
    "best_score": "validation/best_score",
    "env_steps": "time/env_steps",
    "seconds": "time/seconds",
}


class Recorder:
    """`last` is always the end of a whole generation, so it can be saved whatever goes wrong."""

    def __init__(
        self, folder: RunFolder, last: Checkpoint, evolution: Evolution, compute: Compute
    ) -> None:
        self.last = last
        self._folder = folder
        self._evolution = evolution
        self._compute = compute
        self._experiment = last.experiment
        self._started = time.perf_counter() - last.seconds
        self._began_at = self._saved_at = last.seconds
        self._has_large_champions = False
        self._has_unsaved_best = False
        self._pictured_at = last.seconds
        self._seen_playing: Snapshot | None = None
        self._takes_pictures = self._experiment.pictures
        self._unlogged: Report | None = None
        self._logged_totals = (evolution.env_steps, last.seconds)
        with ExitStack() as files:
            self._metrics = files.enter_context(
                closing(MetricsWriter(folder.place, last.generation, self._keeps_row))
            )
            self._amend_row()  # which undoes `conclude`
            self._board = files.enter_context(closing(Board(folder.place, last.generation)))
            self._board.config(last.generation, tomli_w.dumps(self._experiment.table()))
            self._files = files.pop_all()

    def generations_until_due(self) -> int:
        """How many may be played before a row or a champion is due, or the run is over."""
        played, experiment = self.last.generation, self._experiment
        waits = [experiment.next_logged(played) - played, -played % experiment.champion_every]
        if experiment.milestones:
            waits.append(next_milestone(played) - played)
        return min(experiment.generations - played, min(waits) + 1)

    def record(self, report: Report) -> None:
        """Take note of the generation just played."""
        self._folder.check_held()
        evolution, experiment = self._evolution, self._experiment
        generation, seconds = evolution.generation - 1, time.perf_counter() - self._started
        best = {"generation": generation} | report.best if report.best else self.last.agent
        last = Checkpoint(experiment, evolution.generation, best, evolution.state(), seconds)

        scalars, self._unlogged = report.scalars, report
        if experiment.next_logged(generation) == generation:
            scalars, self._unlogged = scalars | self._log_row(generation, seconds, report), None
        if scalars:
            self._board.scalars(generation, scalars)
        self._board.histograms(generation, report.histograms)
        self._keep_champion(generation)
        self._has_unsaved_best |= bool(report.best)
        self.last = last

        try:
            is_due = generation == 0 or seconds - self._saved_at >= _SECONDS_BETWEEN_SAVES
            if is_due and self._has_time_to_save():
                self.save()
            elif report.best and not experiment.has_brief_generations and self._has_time_to_save():
                self._save_best()
        except FileInUseError as error:
            warnings.warn(
                f"{error.filename} is saved once other programs let go of it", stacklevel=1
            )
        if seconds - self._pictured_at >= _SECONDS_BETWEEN_PICTURES:
            self.picture_best()

    def conclude(self) -> None:
        """Let the last champion compete for the best. A resume goes on as if it had not."""
        if self.last.generation and (best := self._evolution.conclude()):
            self.last = self.last.concluded(best | {"generation": self.last.generation - 1})
            self._has_unsaved_best = True
        if self._experiment.has_brief_generations and self._unlogged:
            generation, seconds = self.last.generation - 1, self.last.seconds
            self._board.scalars(generation, self._log_row(generation, seconds, self._unlogged))
        self._amend_row()

    def save(self) -> None:
        self._saved_at = self.last.seconds
        self._metrics.sync()
        try:
            self._save_best()
        finally:
            self._folder.save_last(self.last)
        self._evolution.note_saved(self.last.state or {})

    def picture_best(self) -> None:
        """Log the run's pictures, and its best playing if it is new. No failure ends the run."""
        best, pictures = self.last.agent, {}
        if not self._takes_pictures or best is None:
            return
        try:
            if isinstance(getattr(self._experiment, "algorithm", None), NEATSettings):
                from neuroevo.plots.neat import board_pictures  # it loads matplotlib and pygame

                pictures = board_pictures(self.last)
            if self._experiment.can_draw and best is not self._seen_playing:
                with only_in_another_process(), warnings.catch_warnings(action="ignore"):
                    replay = self._experiment.open(best, self._compute).replay()
                    pictures["champion/game"] = picture_strip(replay)
        except Exception as error:
            self._takes_pictures = False
            warnings.warn(
                f"TensorBoard gets no pictures of this run: {describe(error):.300}. "
                "--no-pictures, or pictures = false, stops the attempt",
                stacklevel=1,
            )
        for tag, picture in pictures.items():
            self._board.picture(self.last.generation - 1, tag, picture)
        self._pictured_at, self._seen_playing = self.last.seconds, best

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._files:
            try:
                self.save()
            except FolderLostError as error:
                raise InputError(f"{error}. {self._rescue()}") from None
            except FileInUseError as error:
                raise InputError(f"{error.filename}: {error.strerror}. {self._rescue()}") from None

    def _has_time_to_save(self) -> bool:
        """It leaves time for the save that ends the run. Each also writes the best."""
        if numbers_in(self.last.state) + numbers_in(self.last.agent) < _LARGE_CHECKPOINT:
            return True
        spent = self._folder.seconds_saving + 3 * self._folder.seconds_for_last
        return spent <= _MOST_TIME_FOR_SAVING * (self.last.seconds - self._began_at)

    def _keeps_row(self, generation: int) -> bool:
        """A log that thins out ends with the run's last generation, until the run goes on."""
        experiment, last = self._experiment, self.last
        goes_on = not (self._evolution.is_over or last.is_complete(self._evolution.env_steps))
        is_extra = (
            experiment.has_brief_generations and experiment.next_logged(generation) > generation
        )
        return not (is_extra and goes_on)

    def _amend_row(self) -> None:
        """Such a log's last row also has the run's totals."""
        if self._experiment.has_brief_generations and (best := self.last.agent):
            totals = {"best_score": best["score"], "env_steps": self._evolution.env_steps}
            self._metrics.amend(self.last.generation - 1, totals)

    def _save_best(self) -> None:
        if self._has_unsaved_best and self.last.agent:
            self._folder.save_best(self.last)
            self._has_unsaved_best = False

    def _rescue(self) -> str:
        """Save the run in a new folder, and say where."""
        trust = ["--trust"] * bool(self._experiment.code)
        with self._folder.sibling("rescued") as rescued:
            self._metrics.copy_to(rescued.place)
            rescued.save_last(self.last)
            rescued.rewind(self.last)
        return (
            f"The run has stopped at generation {self.last.generation:,}, and is saved in "
            f"{rescued.path}. To continue: train {shell.join('--resume', rescued.path, *trust)}"
        )

    def _keep_champion(self, generation: int) -> None:
        experiment = self._experiment
        is_regular = generation % experiment.champion_every == 0
        is_milestone = experiment.milestones and next_milestone(generation) == generation
        if not (is_regular or (is_milestone and not self._has_large_champions)):
            return
        champion = self._evolution.champion()
        self._has_large_champions = numbers_in(champion) >= LARGE
        if self._has_large_champions and not (is_regular and generation):
            return
        if is_milestone:
            champion = champion | self._evolution.population_sample()
        self._folder.save_champion(Checkpoint(experiment, generation + 1, champion))
        if is_regular and (weights := experiment.weights_of(champion)) is not None:
            self._board.histograms(generation, {"champion/weights": weights})

    def _log_row(self, generation: int, seconds: float, report: Report) -> dict[str, float]:
        """Write a row of metrics.csv, and return it as TensorBoard's curves."""
        steps = self._evolution.env_steps
        row = report.metrics | {"env_steps": steps, "seconds": round(seconds, 3)}
        self._metrics.write({"generation": generation} | row)
        (steps_before, seconds_before), self._logged_totals = self._logged_totals, (steps, seconds)
        speed = {"time/steps_per_second": (steps - steps_before) / (seconds - seconds_before)}
        return {_TAGS.get(name, name.replace("_", "/", 1)): v for name, v in row.items()} | speed
