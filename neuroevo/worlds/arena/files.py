"""Entity files, for the commands that take or write checkpoints."""

from pathlib import Path

from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.protocol.experiment import Experiment
from neuroevo.protocol.files import write_whole
from neuroevo.worlds.arena.agent import ENV_ID
from neuroevo.worlds.arena.genome import to_genome
from neuroevo_envs.arena import Entity


def read_as_checkpoint(path: Path) -> Checkpoint:
    """The entity in a file, in the default arena."""
    entity = Entity.read(path)
    experiment = Experiment.from_table({"evolution": "entity", "env": {"id": ENV_ID}})
    agent = {"genome": to_genome(entity.genes()), "name": entity.name}
    return Checkpoint(experiment, 0, agent, path=path)


def write_entity(entity: Entity, path: Path) -> None:
    write_whole(path, entity.toml().encode())
