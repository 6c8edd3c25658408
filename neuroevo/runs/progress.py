"""A run's progress, on stderr."""

import math
import sys
from itertools import islice
from typing import Any

from tqdm import tqdm

from neuroevo.engines import ranks
from neuroevo.protocol.experiment import MAX_GENERATIONS, Experiment
from neuroevo.runs import forecast
from neuroevo.runs.run import Run
from neuroevo.text import shell
from neuroevo.text.words import amount

_TICKS = 10**9
_TIES_TO_MENTION = 10
_LABELS = {
    "score_max": "training max",
    "score_mean": "training mean",
    "value_best": "generation's best",
    "value_median": "median",
}
"""What the bar calls the figures of one generation, to tell them from the run's best."""


class Progress:
    """A callback that says where the run is and how to watch it, and then keeps a bar going."""

    def __init__(self) -> None:
        self._bar: tqdm[Any] | None = None
        self._start: Run | None = None
        self._events = self._ties = 0

    def __call__(self, run: Run) -> None:
        if self._bar is None:
            self._bar, self._start = self._open(run), run
            self._events = len(run.events)
            return
        for sentence in self._news(run):
            self._bar.write(sentence, sys.stderr)
        if self._start and not run.is_over:
            left = forecast.in_words(forecast.seconds_left(self._start, run))
            self._bar.write(f"At the first generation's pace, it may take {left}.", sys.stderr)
        self._start = None
        if run.is_over and forecast.misses_target(run):
            self._bar.bar_format = "target missed: {desc} [{elapsed}{postfix}]"  # and not 100%
        shown, words = islice(run.metrics.items(), 3), run.experiment.wording
        labels = _LABELS | {"best_score": words.best}
        figures = [f"{labels.get(name, name)} {value:,.4g}" for name, value in shown]
        speed = tqdm.format_sizeof(run.env_steps / run.seconds, f" {words.steps}/s")
        self._bar.set_postfix_str(", ".join([*figures, speed]), refresh=False)
        self._bar.set_description_str(f"generation {run.generations:,}", refresh=False)
        self._bar.update(round(_share_done(run) * _TICKS) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _news(self, run: Run) -> list[str]:
        news, highest = run.events[self._events :], run.metrics.get("fitness_max")
        self._events += len(news)
        self._ties += highest is not None and highest == run.metrics.get("fitness_min")
        if self._ties == run.generations == _TIES_TO_MENTION:
            news.append(
                f"In each of the first {self._ties} generations, all genomes got the same fitness, "
                f"last {highest:,.4g}. Until one does better, there is nothing to select on."
            )
        return news

    def _open(self, run: Run) -> "tqdm[Any]":
        threads = amount(run.compute.threads, "thread")
        if ranks.count() > 1:
            threads = f"{ranks.count()} ranks of {threads}"
        engine = f", on the {run.engine} engine" * run.experiment.wording.plays
        print(f"Training in {run.path}{engine} ({run.compute.device}, {threads}).", file=sys.stderr)
        print(f"It ends {_ending(run.experiment)}. Ctrl-C stops and saves it.", file=sys.stderr)
        for sentence in run.experiment.at(run.generations).introduction():
            print(sentence, file=sys.stderr)
        print(f"To see its curves: {tensorboard_command(run)}", file=sys.stderr)
        return tqdm(
            total=_TICKS,
            initial=round(_share_done(run) * _TICKS),
            miniters=0,
            bar_format="{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}{postfix}]",
            dynamic_ncols=True,
            mininterval=0.2 if _is_watched() else 10,
        )


def _is_watched() -> bool:
    """A terminal and a notebook redraw the bar in place, where a log file would keep each one."""
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")


def _ending(experiment: Experiment) -> str:
    words, is_endless = experiment.wording, experiment.generations == MAX_GENERATIONS
    limits = [] if is_endless else [f"after {amount(experiment.generations, 'generation')}"]
    if experiment.step_limit:
        limits.append(f"after {experiment.step_limit:,} {words.steps}")
    if experiment.target is not None:
        limits.append(f"at a {words.score} of {experiment.target:g}")
    return ", or ".join(limits) or "when it is stopped"


def _share_done(run: Run) -> float:
    by_steps = run.env_steps / (run.experiment.step_limit or math.inf)
    return 1 if run.is_over else max(run.generations / run.experiment.generations, by_steps)


def tensorboard_command(run: Run) -> str:
    return shell.join(shell.program("tensorboard"), "--logdir", run.path)
