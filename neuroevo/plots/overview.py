"""Figures of what checkpoints hold, alone or beside their run's curves."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neuroevo.algorithms.neat import NEATSettings
from neuroevo.plots import curves
from neuroevo.plots.members import draw_members
from neuroevo.plots.neat import draw_network, draw_species
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo_envs.core.errors import InputError


def with_curves(run: Path, x: str, last: Checkpoint) -> Figure:
    """A run's curves, and beside them any members or species that it has."""
    beside: list[Callable[[Axes], None]] = []
    if last.state and last.experiment.members(last.state):
        beside.append(partial(draw_members, saved=last, run=run))
    if last.agent and isinstance(getattr(last.experiment, "algorithm", None), NEATSettings):
        beside += [partial(draw_species, last=last), partial(_network_or_why_not, saved=last)]
    return curves.draw([run], x, beside=beside)


def only(what: str, checkpoints: Mapping[Path, Checkpoint]) -> Figure:
    """The `members`, `species` or `network` of each run or checkpoint, in a panel each."""
    figure, all_axes = curves.new_figure(len(checkpoints))
    for axes, (name, saved) in zip(all_axes, checkpoints.items(), strict=True):
        if what == "members":
            draw_members(axes, saved, name)
        else:
            (draw_network if what == "network" else draw_species)(axes, saved)
        axes.set_title(f"{name}: {axes.get_title() or what}", parse_math=False)
    return figure


def _network_or_why_not(axes: Axes, saved: Checkpoint) -> None:
    try:
        draw_network(axes, saved)
    except InputError as error:  # it is too large
        axes.set_axis_off()
        axes.text(0.5, 0.5, str(error), ha="center", wrap=True, parse_math=False)
