"""Learning curves from metrics.csv."""

import math
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from neuroevo.logs.groups import labelled
from neuroevo.logs.metrics import read_metrics
from neuroevo.protocol.files import replacing
from neuroevo_envs.core.errors import choose

Column = NDArray[np.float64]
Curve = tuple[Column, Column]
Metrics = Mapping[str, Column]
Style = dict[str, Any]

OF_MEMBERS = ("qd_score", "coverage", "hypervolume", "front_size")
"""The columns of a run that keeps an archive or a front."""
OF_SPECIES = "species"
"""A column of a NEAT run."""

_PANELS = {
    "score": ("best_score", "score_max", "score_mean"),
    "fitness": ("fitness_max", "fitness_mean", "fitness_min"),
}
_OF_A_FUNCTION = ("best_score", "value_best", "value_median")
_GROWTH = {
    "hidden nodes": ("champion_nodes", "nodes"),
    "connections": ("champion_connections", "connections"),
}
_LABELS = {
    **{best: "best of the generation" for best, _ in _GROWTH.values()},
    **{mean: "mean of the generation" for _, mean in _GROWTH.values()},
    "best_score": "best on validation seeds",
    "score_max": "best of the generation",
    "score_mean": "mean of the generation",
    "value_best": "best of the generation",
    "value_median": "median of the generation",
    "fitness_max": "best",
    "fitness_mean": "mean",
    "fitness_min": "worst",
}
_AXES = ("generation", "env_steps", "seconds")
_DISTINCT = ("#3f90da", "#f0a30a", "#009e73", "#a51c1c", "#4b0f9e")
"""Any two of these are easy to tell apart, also with red-green colour blindness."""
_COLOURS = (*_DISTINCT, "#e377c2", "#17cfdf", "#8c6d31", "#a5cc1f", "#000000")
_GREYS, _LINES = ("0.25", "0.7"), ("-", "--", ":", "-.")
_SMOOTHED_POINTS = 100
_BAND_POINTS = 1000


def draw(
    paths: Sequence[Path],
    x: str = "generation",
    columns: Sequence[str] = (),
    beside: Sequence[Callable[[Axes], None]] = (),
) -> Figure:
    """A run, or a sweep's group, gets its related curves together. Several get a panel for each.

    Each of `beside` draws one more panel.
    """
    groups = read_groups(paths)
    runs = [run for group in groups.values() for run in group]
    shared = [name for name in runs[0] if all(name in run for run in runs)]
    x = choose(x, shared, "column")
    asked = [choose(name, shared, "column") for name in columns]
    panels = {name: [name] for name in asked} or panels_for(shared, len(groups))
    figure, all_axes = new_figure(len(panels) + len(beside))
    for axes, (title, names) in zip(all_axes, panels.items(), strict=False):
        draw_panel(axes, groups, x, title, names)
    for axes, draw_other in zip(all_axes[len(panels) :], beside, strict=True):
        draw_other(axes)
    if len(groups) == 1:
        figure.suptitle(next(iter(groups)), parse_math=False)
    return figure


def new_figure(panels: int) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(panels / 3)
    columns = math.ceil(panels / rows)
    figure = Figure(figsize=(5.5 * columns, 4.2 * rows), dpi=110, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(panels)]


def read_groups(paths: Sequence[Path]) -> dict[str, list[Metrics]]:
    return {label: list(map(read_metrics, runs)) for label, runs in labelled(paths).items()}


def draw_panel(
    axes: Axes,
    groups: Mapping[str, Sequence[Metrics]],
    x: str,
    title: str,
    names: Sequence[str],
    colours: Sequence[str] = (),
) -> None:
    """The columns `names` of each group, against the column `x`. `colours` has one for each."""
    is_function = all(_OF_A_FUNCTION[1] in run for runs in groups.values() for run in runs)
    lines, labels = {}, _LABELS | ({"best_score": "best so far"} if is_function else {})
    for (group, runs), style in zip(groups.items(), styles(groups), strict=True):
        for name, colour in zip(names, cycle(colours or [style["color"], *_GREYS])):
            text = group if len(groups) > 1 else labels.get(name, name)
            curves = [(run[x], run[name]) for run in runs]
            draw_curves = _curve if len(runs) == 1 else _band
            lines[draw_curves(axes, curves, style | {"color": colour})] = text
    values = [run[name] for runs in groups.values() for run in runs for name in names]
    sizes = sorted({str(len(runs)) for runs in groups.values() if len(runs) > 1}, key=int)
    key = f"median and middle half of {' or '.join(sizes)} runs" if sizes else None
    _finish(axes, x, title, np.concat(values))
    # Given its labels, a legend keeps those that start with an underscore.
    legend = axes.legend(lines, lines.values(), frameon=False, fontsize="small")
    legend.set_title(key or "", FontProperties(size="x-small"))
    for label in legend.get_texts():
        label.set_parse_math(False)


def styles(labels: Collection[str]) -> list[Style]:
    """A colour follows from a run's or group's own name, so it is the same in every plot.

    Where two names in one plot want the same, the later in the alphabet takes the next that is
    free. Up to five names get only distinct colours. Past ten, the colours come round again on
    other kinds of line.
    """
    places: dict[str, int] = {}
    count = len(_DISTINCT)
    for label in sorted(labels, key=lambda label: Path(label).name):
        wanted, first = crc32(os.fsencode(Path(label).name)), len(places) // count * count
        choices = (first + (wanted + step) % count for step in range(count))
        places[label] = next(place for place in choices if place not in places.values())
    turns = (divmod(places[label], len(_COLOURS)) for label in labels)
    return [
        {"color": _COLOURS[hue], "linestyle": _LINES[turn % len(_LINES)]} for turn, hue in turns
    ]


def check_suffix(path: Path) -> None:
    choose(path.suffix, (".png", ".svg", ".pdf", ".jpg"), "kind of file")


def save(figure: Figure, path: Path) -> None:
    check_suffix(path)
    with replacing(path) as partial:
        figure.savefig(partial)


def panels_for(shared: list[str], groups: int = 1) -> Mapping[str, Sequence[str]]:
    """By title, which of the columns that all runs have go into each panel."""
    own: dict[str, Sequence[str]] = {name: [name] for name in OF_MEMBERS if name in shared}
    if _OF_A_FUNCTION[1] in shared:
        return {"value": _OF_A_FUNCTION[: 1 if groups > 1 else None], **own}
    if not all(name in shared for names in _PANELS.values() for name in names):
        return {name: [name] for name in [name for name in shared if name not in _AXES][:3]}
    if groups > 1:
        scores = ["best_score"] if own else ["best_score", "score_mean"]
        return {**{f"score, {_LABELS[name]}": [name] for name in scores}, **own}
    if all(name in shared for names in _GROWTH.values() for name in names):
        return {**_PANELS, **_GROWTH}
    return {"score": _PANELS["score"], **own} if own else dict(_PANELS)


def _curve(axes: Axes, curves: Sequence[Curve], style: Style) -> Line2D:
    """The smoothed curve, over the faint raw values."""
    ((x, y),) = curves
    smooth_x, smooth_y = _smoothed(x, y)
    if len(smooth_y) < len(y):
        axes.plot(x, y, color=style["color"], alpha=0.2, linewidth=0.7)
    return axes.plot(smooth_x, smooth_y, marker="o" if len(y) == 1 else None, **style)[0]


def _band(axes: Axes, curves: Sequence[Curve], style: Style) -> Line2D:
    """The median and quartiles of all the runs, from where the last of them begins.

    One that has ended keeps its last value. Runs end early for a reason, such as that they reached
    the target, so leaving them out would skew the rest.
    """
    smooth = [_smoothed(*curve) for curve in curves]
    grid = np.unique(np.concat([x for x, _ in smooth]))
    grid = grid[grid >= max(x[0] for x, _ in smooth)]
    grid = grid[np.linspace(0, len(grid) - 1, min(len(grid), _BAND_POINTS)).astype(int)]
    values = [np.interp(grid, x, y) for x, y in smooth]
    low, median, high = np.nanquantile(values, (0.25, 0.5, 0.75), axis=0)
    axes.fill_between(grid, low, high, color=style["color"], alpha=0.2, linewidth=0)
    return axes.plot(grid, median, marker="o" if len(grid) == 1 else None, **style)[0]


def _smoothed(x: Column, y: Column) -> tuple[Column, Column]:
    """A running mean, unless the curve is short or goes only one way."""
    window = len(y) // _SMOOTHED_POINTS
    if window < 2 or (np.diff(y) >= 0).all() or (np.diff(y) <= 0).all():
        return x, y
    weights = np.full(window, 1 / window)
    return np.convolve(x, weights, "valid"), np.convolve(y, weights, "valid")


def _finish(axes: Axes, x: str, title: str, values: Column) -> None:
    axes.set(xlabel=x.replace("_", " "), ylabel=title.replace("_", " "))
    axes.locator_params("x", integer=x == "generation")
    if title == "fitness" and np.nanmin(values) >= 0 and np.nanmax(values) > 10_000:
        axes.set_yscale("symlog")  # a formula with powers spans many decades
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if title == "value" and len(sizes) and sizes.max() > 1000 * sizes.min():
        axes.set_yscale("log" if np.nanmin(values) >= 0 else "symlog")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
