"""`python -m neuroevo.members`"""

from dataclasses import dataclass
from typing import Annotated

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo.logs import layout
from neuroevo.text.table import text_table


@dataclass
class Members(cli.Playing, cli.Reporting):
    """List the agents of a run's archive or front, by the number that --member takes."""

    checkpoint: cli.CheckpointName
    """A run folder, its last checkpoint or a shipped name."""
    episodes: Annotated[int | None, shown_as("N")] = None
    """Measure each on this many fresh games. By default, the figures are those of training."""
    seed: Annotated[int, shown_as("S")] = 0
    """The first of those games' seeds."""

    def run(self) -> None:
        from neuroevo.runs.loading import load_checkpoint
        from neuroevo.tools.remeasuring import remeasured

        saved = load_checkpoint(self.checkpoint, self.trust, in_folder=layout.LAST)
        if self.episodes is None:
            rows, source = [member["figures"] for member in saved.members()], "training games"
        else:
            rows = remeasured(saved, self.changes, self.compute, self.episodes, self.seed)
            source = f"{self.episodes:,} fresh games each"
        rows = [{"member": number} | row for number, row in enumerate(rows)]
        table = text_table(list(rows[0]), [[f"{v:,.5g}" for v in row.values()] for row in rows])
        figures = {"episodes": self.episodes, "members": rows}
        note = f"\nThese are means over {source}." * saved.experiment.wording.plays
        self.report(figures, table + note)


if __name__ == "__main__":
    cli.main(Members)
