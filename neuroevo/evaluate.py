"""`python -m neuroevo.evaluate`"""

from dataclasses import dataclass
from typing import Annotated

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo_envs.core.errors import InputError


@dataclass
class Evaluate(cli.Playing, cli.Picking, cli.Opposing, cli.Reporting):
    """Score an agent on seeds that no run trains or validates on."""

    checkpoint: cli.CheckpointName
    """A file, a run folder or a shipped name."""
    episodes: Annotated[int, shown_as("N")] = 1000
    """How many games to play."""
    seed: Annotated[int, shown_as("S")] = 0
    """The first game's seed. The rest follow it."""

    def run(self) -> None:
        agent = self.load(self.checkpoint, self.member)
        if not hasattr(agent, "evaluate"):
            raise InputError(f"{self.checkpoint} holds no agent that plays for a score. Try render")
        evaluation = agent.evaluate(self.episodes, self.seed, **self.opposed(agent, self.against))
        self.report(dict(evaluation), str(evaluation))


if __name__ == "__main__":
    cli.main(Evaluate)
