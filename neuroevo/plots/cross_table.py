"""A tournament's cross table, with its ratings beside it."""

import numpy as np
from matplotlib.figure import Figure

from neuroevo.playing.seated.cross_table import CrossTable

_MOST_LABELLED = 16


def draw(table: CrossTable) -> Figure:
    count, places = len(table.names), np.arange(len(table.names))
    side = min(2.5 + 0.5 * count, 14)
    figure = Figure(figsize=(side + 5, side), layout="constrained")
    grid, ratings = figure.subplots(1, 2, sharey=True, width_ratios=(side, 3.5))

    margins = np.ma.masked_where(np.eye(count, dtype=bool), table.rewards - table.rewards.T)
    widest = np.abs(margins).max() or 1
    grid.imshow(margins, cmap="RdBu", vmin=-1.6 * widest, vmax=1.6 * widest, aspect="auto")
    for row, column in np.argwhere(~np.eye(count, dtype=bool)) if count <= _MOST_LABELLED else ():
        grid.text(column, row, f"{table.rewards[row, column]:+z.2f}", ha="center", va="center")
    grid.set_yticks(places, table.names, parse_math=False)
    grid.set_xticks(places, table.names, parse_math=False, rotation=40, ha="right")
    grid.set_title(f"mean reward of the row, in {table.games:,} games")

    spans = np.abs(table.intervals - table.ratings[:, None]).T
    ratings.errorbar(table.ratings, places, xerr=spans, fmt="o", capsize=3)
    ratings.set_title("rating, with its 95% interval")
    ratings.grid(alpha=0.3)
    return figure
