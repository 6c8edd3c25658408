"""Pictures of what NEAT evolves: the champion's network, and the species."""

from PIL import Image

from neuroevo.algorithms.neat import NEAT
from neuroevo.logs.species_chart import species_picture
from neuroevo.playing.agent import Agent
from neuroevo.playing.diagram.drawing import MAX_NODES, Diagram


def neat_pictures(neat: NEAT, best: Agent) -> dict[str, Image.Image]:
    """By their tags in TensorBoard."""
    pictures = {"species/sizes": species_picture(*neat.species_sizes())}
    if neat.layout.inputs + neat.layout.room.nodes <= MAX_NODES:
        pictures["champion/network"] = Image.fromarray(Diagram(best).still())
    return pictures
