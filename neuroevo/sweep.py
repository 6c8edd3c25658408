"""`python -m neuroevo.sweep`"""

from __future__ import annotations

import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo.logs import layout
from neuroevo.protocol import tables
from neuroevo.text import shell
from neuroevo.text.table import text_table

if TYPE_CHECKING:
    from neuroevo.tools.sweeping import Outcome, Trial


@dataclass
class Sweep(cli.Playing, cli.Reporting):
    """Train an experiment over several seeds and settings, and compare the results.

    Repeating the command with the same --out continues the sweep.
    """

    experiment: Annotated[tyro.conf.Positional[str | None], shown_as("EXPERIMENT")] = None
    """A bundled name or a TOML file."""
    seeds: Annotated[int, shown_as("N")] = 5
    """How many seeds each combination gets."""
    vary: Annotated[tyro.conf.UseAppendAction[tuple[str, ...]], shown_as("KEY=A,B,C")] = ()
    """Values to try for a setting. With several of these, every combination is tried."""
    out: Annotated[Path | None, shown_as("DIR")] = None
    """The sweep's folder. By default, a new one under runs/."""
    seed: Annotated[int | None, shown_as("S")] = None
    """The first seed. By default, the experiment's."""
    generations: Annotated[int | None, shown_as("N")] = None
    """The total for each run to reach."""
    max_seconds: Annotated[float | None, shown_as("S")] = None
    """Stop each run, resumably, after this much more training."""
    env: Annotated[str | None, shown_as("ID")] = None
    """Any Gymnasium env, with the defaults of train --env, in place of an experiment."""

    def run(self) -> None:
        from neuroevo.runs.api import folder_name
        from neuroevo.tools import sweeping, variations

        name = f"{folder_name(self.env or self.experiment)}-sweep"
        out = self.out.expanduser() if self.out else layout.unused_folder(name)
        flags = {"seed": self.seed, "generations": self.generations, "engine": self.engine}
        given = {name: value for name, value in flags.items() if value is not None}
        trials = sweeping.plan(
            self.experiment,
            out,
            env=self.env,
            seeds=self.seeds,
            vary=variations.parse(self.vary),
            set=tables.merged(self.changes, given),
            trust=self.trust,
        )
        if len(budgets := {trial.experiment.max_env_steps for trial in trials}) == 1 and all(
            budgets
        ):
            print(f"Each run gets up to {budgets.pop():,} steps (max_env_steps).", file=sys.stderr)
        outcomes = []
        try:
            for number, trial in enumerate(trials, 1):
                outcomes.append(self._train(trial))
                sweeping.add_to_summary(out, outcomes[-1])
                progress = f"[{number}/{len(trials)}] {trial.path}"
                print(f"{progress} scores {outcomes[-1].score:,.2f}", file=sys.stderr)
        except KeyboardInterrupt:
            flag = shell.join("--out", out)
            print(f"Stopped and saved. To continue, repeat with {flag}", file=sys.stderr)
            raise
        groups = _compare(outcomes)
        trust = ["--trust"] * any(trial.experiment.code for trial in trials)
        lines = [
            _table(groups),
            f"See the curves: {cli.command_line('plot', out)}",
            f"See how sure this is: {cli.command_line('compare', out, *trust)}",
        ]
        self.report({"sweep": str(out), "groups": groups}, "\n".join(lines))

    def _train(self, trial: Trial) -> Outcome:
        return trial.train(
            device=self.device,
            threads=self.threads,
            max_seconds=self.max_seconds,
            trust=self.trust,
            progress=sys.stderr.isatty(),
        )


def _compare(outcomes: list[Outcome]) -> list[dict[str, Any]]:
    groups = []
    for group in dict.fromkeys(outcome.group for outcome in outcomes):
        runs = [outcome for outcome in outcomes if outcome.group == group]
        scores = [run.score for run in runs]
        figures = {"median": statistics.median(scores), "min": min(scores), "max": max(scores)}
        groups.append({"group": group, **figures, "runs": [run._asdict() for run in runs]})
    return groups


def _table(groups: list[dict[str, Any]]) -> str:
    columns = ("median", "min", "max")
    rows = [
        [group["group"] or "all seeds", *(f"{group[name]:,.2f}" for name in columns)]
        for group in groups
    ]
    return text_table(["score of each run's best", *columns], rows)


if __name__ == "__main__":
    cli.main(Sweep)
