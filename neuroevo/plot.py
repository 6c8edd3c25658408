"""`python -m neuroevo.plot`"""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from neuroevo import cli
from neuroevo.cli import shown_as


@dataclass
class Plot:
    """Draw learning curves, in a window or a file."""

    runs: Annotated[tyro.conf.Positional[tuple[Path, ...]], shown_as("RUN [RUN ...]")]
    """Run folders, or sweep folders, whose groups each get a median and a band."""
    out: Annotated[Path | None, shown_as("FILE")] = None
    """Write a .png, .svg or .pdf."""
    x: Annotated[str, shown_as("COLUMN")] = "generation"
    """The column of metrics.csv to plot against, such as env_steps or seconds."""
    y: Annotated[tyro.conf.UseAppendAction[tuple[str, ...]], shown_as("COLUMN")] = ()
    """A column to plot. By default, scores and fitness."""

    def run(self) -> None:
        from neuroevo.viewing import curves

        figure = curves.draw(self.runs, self.x, self.y)
        if self.out:
            curves.save(figure, self.out)
            print(f"Wrote {self.out}", file=sys.stderr)
        else:
            curves.show(figure)


if __name__ == "__main__":
    cli.main(Plot)
