"""A picture of a comparison."""

from matplotlib.figure import Figure

from neuroevo.plots.curves import styles
from neuroevo.tools.comparing import Comparison

_MAX_INCHES = 100


def draw(comparison: Comparison) -> Figure:
    """A row for each group, in its curves' colour: its runs, and its interquartile mean."""
    names = [group.name for group in comparison.groups]
    height = min(1 + 0.45 * len(names), _MAX_INCHES)
    figure = Figure(figsize=(8, height), dpi=110, layout="constrained")
    axes = figure.add_subplot()
    axes.use_sticky_edges = False
    for row, (group, style) in enumerate(zip(comparison.groups, styles(names), strict=True)):
        low, high = group.summary.iqm_interval or (group.summary.iqm,) * 2
        axes.barh(row, high - low, 0.6, low, color=style["color"], alpha=0.3)
        axes.vlines(group.summary.iqm, row - 0.3, row + 0.3, color="black")
        axes.scatter(group.scores, [row] * len(group.scores), s=14, color=style["color"])
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.invert_yaxis()
    what = f"score on {comparison.episodes:,} fresh games" if comparison.episodes else "best value"
    axes.set_xlabel(f"{what}: runs, interquartile mean and its 95% interval")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", alpha=0.25)
    return figure
