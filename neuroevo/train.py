"""`python -m neuroevo.train`"""

from __future__ import annotations

import sys
from contextlib import closing
from dataclasses import dataclass, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo.protocol import world
from neuroevo.runs import bundled
from neuroevo.text.words import amount
from neuroevo.viewing.windows.watch_callback import WatchCallback
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.processes.torchrun import is_follower

if TYPE_CHECKING:
    from neuroevo.runs.run import Run
    from neuroevo.runs.runner import Callback

_FLAGS = world.installed().flags
_WorldFlags: Any = make_dataclass(
    "_WorldFlags",
    [
        (name, Annotated[str | None, tyro.conf.arg(metavar=flag.metavar, help=flag.help)], None)
        for name, flag in _FLAGS.items()
    ],
    kw_only=True,
)


@dataclass
class Train(_WorldFlags, cli.Playing, cli.Reporting):  # type: ignore[misc]
    """Evolve an agent, and leave a run that can be watched, resumed, scored and rendered."""

    experiment: Annotated[tyro.conf.Positional[str | None], shown_as("EXPERIMENT")] = None
    """A bundled name or a TOML file. By default, snake."""
    env: Annotated[str | None, shown_as("ID")] = None
    """Train with no experiment file: a Gymnasium env as ID or MODULE:ID, or a function that makes a
    Gymnasium or PettingZoo env as MODULE:FUNCTION. The settings are chosen to suit it."""
    list: bool = False
    """Describe the bundled experiments."""
    out: Annotated[Path | None, shown_as("DIR")] = None
    """The run's folder. By default, a new one under runs/. A run is never overwritten."""
    seed: Annotated[int | None, shown_as("N")] = None
    """Decides everything random in the run."""
    generations: Annotated[int | None, shown_as("N")] = None
    """Train until this many generations in all. It lifts the experiment's max_env_steps."""
    target: Annotated[float | None, shown_as("SCORE")] = None
    """Stop once the best agent scores this on the validation games."""
    max_seconds: Annotated[float | None, shown_as("S")] = None
    """Stop after this many more seconds of training. The run can be resumed."""
    resume: Annotated[Path | None, shown_as("RUN")] = None
    """Continue a run exactly where it stopped. Any --set holds from there on."""
    resume_if_exists: bool = False
    """Continue the run at --out if there is one, for launchers that repeat a command."""
    start: Annotated[str | None, tyro.conf.arg(name="from", metavar="CHECKPOINT")] = None
    """Start a new run from a saved agent, or from the population in a last.safetensors."""
    watch: bool = False
    """Show the population playing as it evolves, in a window."""
    no_pictures: bool = False
    """Draw no pictures for TensorBoard."""

    def run(self) -> None:
        if self.list:
            described = bundled.descriptions()
            self.report(
                described, "\n".join(f"{name:<19}{text}" for name, text in described.items())
            )
            return
        self._check_flags()
        if is_follower():
            self._train(None)
            return
        with closing(WatchCallback(enabled=self.watch)) as watcher:
            try:
                run = self._train(watcher)
            except KeyboardInterrupt:
                if watcher.run:
                    resume = _command_for(watcher.run, "train", "--resume")
                    print(f"Stopped and saved. Continue with: {resume}", file=sys.stderr)
                raise
            self.report(_figures(run), _summary(run))
            sys.stdout.flush()
            watcher.linger()

    def _by_world_flags(self) -> dict[str, str]:
        return {name: value for name in _FLAGS if (value := getattr(self, name)) is not None}

    def _check_flags(self) -> None:
        for_new_runs = {
            "an experiment": self.experiment,
            "--env": self.env,
            "--out": self.out,
            "--seed": self.seed,
            "--from": self.start,
            "--resume-if-exists": self.resume_if_exists or None,
        } | {f"--{name}": value for name, value in self._by_world_flags().items()}
        for flag, value in for_new_runs.items():
            if self.resume and value is not None:
                raise InputError(f"--resume continues a run as it is, so it cannot go with {flag}")

    def _train(self, callback: Callback | None) -> Run:
        cli.import_library()
        from neuroevo.runs import api

        shared: dict[str, Any] = {
            "generations": self.generations,
            "set": self.changes
            | self._by_world_flags()
            | ({"pictures": False} if self.no_pictures else {}),
            "target": self.target,
            "trust": self.trust,
            "engine": self.engine,
            "device": self.device,
            "threads": self.threads,
            "max_seconds": self.max_seconds,
            "callback": callback,
        }
        if self.resume:
            return api.resume(self.resume, **shared)
        return api.evolve(
            self.experiment,
            env=self.env,
            seed=self.seed,
            start=self.start,
            out=self.out,
            resume_if_exists=self.resume_if_exists,
            **shared,
        )


def _figures(run: Run) -> dict[str, Any]:
    names = "generations", "env_steps", "seconds", "best_score", "engine"
    figures = {name: getattr(run, name) for name in names}
    if run.other_envs:
        figures["other_envs"] = {env: each.mean for env, each in run.other_envs.items()}
    return {"run": str(run.path), **figures, "device": run.compute.device} | run.findings.figures


def _command_for(run: Run, *words: str) -> str:
    return cli.command_line(*words, run.path, *["--trust"] * bool(run.experiment.code))


def _summary(run: Run) -> str:
    from neuroevo.runs import forecast

    words = run.experiment.wording
    played = f"{amount(run.generations, 'generation')} and {run.env_steps:,} {words.steps}"
    born = run.last.require_agent()["generation"]
    lines = [
        f"Played {played} in {run.seconds:,.1f} s.",
        f"The best is from generation {born:,}. {run.best.verdict()}",
        *(f"With {env}: {each.headline()}" for env, each in run.other_envs.items()),
        *run.findings.sentences,
        f"See it play: {_command_for(run, 'render')}"
        if words.plays
        else f"See the curves: {_command_for(run, 'plot')}",
    ]
    if not run.is_over:
        lines.append(f"Train on: {_command_for(run, 'train', '--resume')}")
    elif run.is_at_a_limit and (cause := forecast.shortfall(run)):
        longer = " ".join([_command_for(run, "train", "--resume"), *forecast.doubled_limit(run)])
        lines.append(f"{cause} Train on: {longer}")
    return "\n".join(lines)


if __name__ == "__main__":
    cli.main(Train)
