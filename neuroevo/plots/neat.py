"""Panels for a NEAT run: its species, and its champion's network."""

from matplotlib.axes import Axes

from neuroevo.algorithms.neat import NEAT
from neuroevo.engines import Compute
from neuroevo.logs import species_chart
from neuroevo.playing.agent import Agent
from neuroevo.playing.diagram.drawing import Diagram
from neuroevo.problems.episodes.experiment import EpisodeExperiment
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo_envs.core.errors import InputError


def draw_network(axes: Axes, saved: Checkpoint) -> None:
    """That of any agent which `render --network` can show."""
    agent = saved.experiment.open(saved.require_agent(), Compute())
    if not isinstance(agent, Agent):
        raise InputError(f"{saved.path} holds no one network to draw")
    axes.imshow(Diagram(agent).still(), interpolation="lanczos")
    axes.set_axis_off()


def draw_species(axes: Axes, last: Checkpoint) -> None:
    experiment, neat = last.experiment, None
    if last.state and last.generation and isinstance(experiment, EpisodeExperiment):
        neat = experiment.algorithm_in(last.state)
    if not isinstance(neat, NEAT):
        raise InputError(f"{last.path} holds no species. Those are in a NEAT run's last checkpoint")
    species_chart.draw_species(axes, *neat.species_sizes())
