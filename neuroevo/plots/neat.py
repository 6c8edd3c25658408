"""Pictures of a NEAT run: its species, and its champion's network."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from PIL import Image

from neuroevo.algorithms.neat import NEAT
from neuroevo.asktell.experiment import AskTellExperiment
from neuroevo.engines import Compute
from neuroevo.playing.actor import actors_of
from neuroevo.playing.agent import Agent
from neuroevo.playing.diagram.drawing import MAX_NODES, Diagram
from neuroevo.playing.seated.agent import SeatedAgent
from neuroevo.problems.episodes.experiment import EpisodeExperiment
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo_envs.core.errors import InputError


def draw_network(axes: Axes, saved: Checkpoint) -> None:
    """That of any agent which `render --network` can show."""
    axes.imshow(_network_of(saved), interpolation="lanczos")
    axes.set_axis_off()


def draw_species(axes: Axes, last: Checkpoint) -> None:
    """A band for each species over the generations, with the oldest at the bottom."""
    generations, sizes = _neat_in(last).species_sizes()
    if len(generations) == 1:  # which would have no width
        generations, sizes = generations + np.arange(2), sizes.repeat(2, 1)
    colours = colormaps["tab20"](np.arange(len(sizes)) * 2 % 19)
    for size, top, colour in zip(sizes, sizes.cumsum(0), colours, strict=True):
        alive = np.flatnonzero(size)
        span = slice(max(alive[0] - 1, 0), alive[-1] + 2)  # a long run has thousands of brief ones
        axes.fill_between(generations[span], (top - size)[span], top[span], color=colour, lw=0)
    axes.set(xlabel="generation", ylabel="genomes in each species")
    axes.xaxis.set_major_locator(MaxNLocator(nbins="auto", integer=True))
    axes.margins(0)


def board_pictures(last: Checkpoint) -> dict[str, Image.Image]:
    """Both, by their tags in TensorBoard. A self-play run has no one network, and gets neither."""
    if not isinstance(last.experiment, EpisodeExperiment):
        return {}
    figure, layout = Figure(figsize=(7, 4), dpi=100, layout="constrained"), _neat_in(last).layout
    draw_species(figure.add_subplot(), last)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    pictures = {"species/sizes": Image.frombytes("RGBA", size, pixels).convert("RGB")}
    if layout.inputs + layout.room.nodes <= MAX_NODES:
        pictures["champion/network"] = Image.fromarray(_network_of(last))
    return pictures


def _network_of(saved: Checkpoint) -> NDArray[np.uint8]:
    agent = saved.experiment.open(saved.require_agent(), Compute())
    actors = actors_of(agent) if isinstance(agent, Agent | SeatedAgent) else []
    if len(actors) != 1 or len(actors[0].mixture.shares) > 1:
        raise InputError(f"{saved.path} holds no one network to draw")
    return Diagram(actors[0]).still()


def _neat_in(last: Checkpoint) -> NEAT:
    experiment, neat = last.experiment, None
    if last.state and last.generation and isinstance(experiment, AskTellExperiment):
        neat = experiment.algorithm_in(last.state)
    if not isinstance(neat, NEAT):
        raise InputError(f"{last.path} holds no species. Those are in a NEAT run's last checkpoint")
    return neat
