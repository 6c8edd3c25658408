"""`python -m neuroevo.compare`"""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tyro

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo.text.table import text_table

if TYPE_CHECKING:
    from neuroevo.tools.comparing import Comparison
    from neuroevo.tools.inference import Interval


@dataclass
class Compare(cli.Playing, cli.Reporting):
    """Score the runs of sweeps on the same fresh games, and say which groups can be told apart."""

    sweeps: Annotated[tyro.conf.Positional[tuple[Path, ...]], shown_as("SWEEP [SWEEP ...]")]
    """Sweep folders, or single groups or runs."""
    episodes: Annotated[int | None, shown_as("N")] = None
    """How many games each run's best plays. By default, its validation.fresh_episodes."""
    seed: Annotated[int, shown_as("S")] = 0
    """The first game's seed. The rest follow it."""
    out: Annotated[Path | None, shown_as("FILE")] = None
    """Also draw the scores and intervals, in a .png, .svg or .pdf."""

    def run(self) -> None:
        from neuroevo.plots import curves
        from neuroevo.tools import comparison_plot
        from neuroevo.tools.comparing import compare

        if self.out:
            curves.check_suffix(self.out)
        found = compare(
            self.sweeps, self.episodes, self.seed, self.changes, self.compute, self.trust
        )
        figures = {
            "episodes": found.episodes,
            "seed": self.seed,
            "groups": [group.figures() for group in found.groups],
            "pairs": [pair._asdict() for pair in found.pairs],
            "cautions": found.cautions,
        }
        self.report(figures, "\n\n".join(filter(None, self._paragraphs(found))))
        if self.out:
            curves.save(comparison_plot.draw(found), self.out.expanduser())
            print(f"Wrote {self.out}", file=sys.stderr)

    def _paragraphs(self, found: Comparison) -> list[str]:
        form = ",.2f" if found.episodes else ",.6g"
        groups = [
            [
                group.name,
                f"{len(group.runs):,}",
                f"{group.env_steps:,}",
                _within(group.summary.median, group.summary.median_interval, form),
                _within(group.summary.iqm, group.summary.iqm_interval, form),
            ]
            for group in found.groups
        ]
        pairs = [
            [first, second, verdict, _within(chance, interval, ".0%"), f"{p_value:.2g}"]
            for first, second, chance, interval, p_value, verdict in found.pairs
        ]
        last = self.seed + found.episodes - 1
        played = f"played seeds {self.seed:,} to {last:,}" if found.episodes else "gives its value"
        return [
            f"Each run's best {played}. In brackets are 95% bootstrap intervals over runs.",
            text_table(["group", "runs", "steps", "median", "interquartile mean"], groups),
            text_table(["this", "against", "is", "chance to win", "p"], pairs, labels=3)
            if pairs
            else "",
            "\n".join(found.cautions),
        ]


def _within(value: float, interval: Interval | None, form: str) -> str:
    return f"{value:{form}}" + (
        f" [{interval[0]:{form}}, {interval[1]:{form}}]" if interval else ""
    )


if __name__ == "__main__":
    cli.main(Compare)
