"""A picture of a run's archive or front."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from neuroevo.algorithms.map_elites.archive import MAPElites
from neuroevo.algorithms.map_elites.grid import Grid
from neuroevo.asktell.experiment import AskTellExperiment
from neuroevo.plots import curves
from neuroevo.plots.curves import Column
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo_envs.core.errors import InputError

_MAX_NUMBERED_CELLS = 20
_NUMBERED_POINTS = 12
_DARK = 0.6


def draw_members(axes: Axes, saved: Checkpoint, run: Path) -> None:
    """Each is marked with the number that `--member` takes, where there is room."""
    rows = [member["figures"] for member in saved.members()]
    figures = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    figures.pop("plays", None)
    assert isinstance(saved.experiment, AskTellExperiment)
    algorithm = saved.experiment.algorithm_in(saved.state or {})
    if isinstance(algorithm, MAPElites) and isinstance(algorithm.grid, Grid):
        _archive(axes, algorithm.grid, figures, saved.experiment.sign)
    elif isinstance(algorithm, MAPElites):
        _niches(axes, figures, *algorithm.grid.cells)
    elif len(figures) < 2:
        raise InputError(
            f"the members of {run} need two figures to be drawn by, such as two descriptors or "
            "two objectives"
        )
    else:
        _front(axes, figures, curves.styles([str(run)])[0]["color"])
    for text in (axes.xaxis.label, axes.yaxis.label):
        text.set_parse_math(False)


def _archive(axes: Axes, grid: Grid, figures: dict[str, Column], sign: int) -> None:
    """The first two descriptors. With more, a square shows the best of all the cells behind it."""
    fitness = figures.pop(label := "fitness" if "fitness" in figures else "value")
    cells = np.unravel_index(grid.numbers(np.column_stack(list(figures.values()))), grid.cells)
    (x, y, *_), shape = (*cells, np.zeros_like(cells[0])), (*grid.cells, 1)[:2]
    holders = np.full(shape, -1)
    for member in (sign * fitness).argsort():
        holders[x[member], y[member]] = member
    ends = [_ends(low, high) for low, high in zip(grid.low, grid.high, strict=True)] + [(0, 1)]
    edges = [np.linspace(*ends[axis], shape[axis] + 1) for axis in range(2)]
    mesh = axes.pcolormesh(*edges, np.ma.masked_where(holders < 0, fitness[holders]).T)
    axes.figure.colorbar(mesh, ax=axes, label=label)
    names = [*figures, ""]
    title = f"{len(fitness):,} of {np.prod(grid.cells):,} cells filled"
    axes.set(xlabel=names[0], ylabel=names[1], title=title, facecolor="0.94")
    if len(figures) == 1:
        axes.set_yticks([])
    if max(shape) <= _MAX_NUMBERED_CELLS:
        shades = np.asarray(mesh.norm(fitness))
        for (column, row), member in np.ndenumerate(holders):
            if member >= 0:
                middle = edges[0][column : column + 2].mean(), edges[1][row : row + 2].mean()
                ink = "white" if shades[member] < _DARK else "black"
                axes.text(*middle, str(member), color=ink, size=6, ha="center", va="center")


def _ends(low: float, high: float) -> tuple[float, float]:
    """A range that stretches has no width while its descriptor has had one value."""
    return (low, high) if low < high else (low, low + 1) if low == high else (0, 1)


def _niches(axes: Axes, figures: dict[str, Column], count: int) -> None:
    """A point for each, by the two descriptors that take the most different values."""
    fitness = figures.pop(label := "fitness" if "fitness" in figures else "value")
    across, *others = sorted(figures.items(), key=lambda each: -len(np.unique(each[1])))
    shown = [others[0], across, (label, fitness)] if others else [(label, fitness), across]
    _front(axes, dict(shown), "C0")
    axes.set_title(f"{len(fitness):,} of {count:,} niches filled")


def _front(axes: Axes, figures: dict[str, Column], colour: str) -> None:
    """The first figure up, the second across, and any third as the colour."""
    (up, y), (across, x), *others = figures.items()
    if others:
        points = axes.scatter(x, y, c=others[0][1], s=22)
        axes.figure.colorbar(points, ax=axes).set_label(others[0][0], parse_math=False)
    else:
        axes.scatter(x, y, color=colour, s=22)
    for member in np.unique(np.linspace(0, len(x) - 1, _NUMBERED_POINTS).astype(int)):
        place = x[member], y[member]
        axes.annotate(str(member), place, (4, 4), textcoords="offset points", size=7)
    axes.set(xlabel=across, ylabel=up, title=f"a front of {len(x):,}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
