"""`python -m neuroevo.plot`"""

from __future__ import annotations

import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tyro

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo.logs import layout
from neuroevo_envs.core.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass
class Plot:
    """Draw learning curves, and any archive, front or species, in a window or a file."""

    runs: Annotated[tyro.conf.Positional[tuple[Path, ...]], shown_as("RUN [RUN ...]")]
    """Run folders, or sweep folders, whose groups each get a median and a band."""
    out: Annotated[Path | None, shown_as("FILE")] = None
    """Write a .png, .svg or .pdf."""
    x: Annotated[str, shown_as("COLUMN")] = "generation"
    """The column of metrics.csv to plot against, such as env_steps or seconds."""
    y: Annotated[tyro.conf.UseAppendAction[tuple[str, ...]], shown_as("COLUMN")] = ()
    """A column to plot. By default, scores and fitness."""
    members: bool = False
    """Draw only the archive or front of each run, checkpoint or shipped name."""
    species: bool = False
    """Draw only the species of each NEAT run, stacked over time."""
    network: bool = False
    """Draw only the best network of each run, checkpoint or shipped name."""
    trust: bool = False
    """Let a checkpoint import the code that it names."""

    def run(self) -> None:
        from neuroevo.plots import curves

        figure = self._draw()
        if self.out:
            curves.save(figure, self.out)
            print(f"Wrote {self.out}", file=sys.stderr)
        else:
            _show(figure)

    def _draw(self) -> Figure:
        from neuroevo.plots import curves

        only = [name for name in ("members", "species", "network") if getattr(self, name)]
        if only and (others := [*only[1:], *["y"] * bool(self.y)]):
            raise InputError(f"--{only[0]} draws nothing else, so it cannot go with --{others[0]}")
        if not (self.runs and only) and (self.y or not self._is_one_run_with_more_to_show()):
            return curves.draw(self.runs, self.x, self.y)
        from neuroevo.plots import overview
        from neuroevo.runs.loading import load_checkpoint  # with torch, which curves do without

        if only:
            file = layout.BEST if self.network else layout.LAST
            saved = {run: load_checkpoint(run, self.trust, in_folder=file) for run in self.runs}
            return overview.only(only[0], saved)
        try:
            last = load_checkpoint(self.runs[0], self.trust, in_folder=layout.LAST)
        except InputError as error:
            warnings.warn(f"all but the curves is left out: {error}", stacklevel=1)
            return curves.draw(self.runs, self.x)
        return overview.with_curves(self.runs[0], self.x, last)

    def _is_one_run_with_more_to_show(self) -> bool:
        from neuroevo.logs.metrics import read_metrics
        from neuroevo.plots.curves import OF_MEMBERS, OF_SPECIES

        is_one_run = len(self.runs) == 1 and (self.runs[0] / layout.METRICS).is_file()
        signs = (*OF_MEMBERS, OF_SPECIES)
        return is_one_run and not read_metrics(self.runs[0]).keys().isdisjoint(signs)


def _show(figure: Figure) -> None:
    # pygame is here already, while matplotlib's own windows need a toolkit that may not be.
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    from neuroevo.viewing.windows import playback
    from neuroevo_envs import canvas

    playback.require_display("Write a file with --out curves.png")
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    playback.show_still("neuroevo: curves", canvas.pygame.image.frombytes(pixels, size, "RGBA"))


if __name__ == "__main__":
    cli.main(Plot)
