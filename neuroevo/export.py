"""`python -m neuroevo.export`"""

import sys
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo.protocol import world
from neuroevo_envs.core.errors import choose

_EXPORTERS = {".onnx": "neuroevo.tools.onnx_export:export_onnx"}
"""By suffix, a function that takes (agent, path) and writes such a file."""


@dataclass
class Export(cli.Overrides, cli.Picking):
    """Write an agent in a form that other programs and people can read."""

    checkpoint: cli.CheckpointName
    """A file, a run folder or a shipped name."""
    out: Annotated[Path, shown_as("FILE")]
    """Its suffix chooses the form: .onnx for a policy, or a world's own, such as .toml."""

    def run(self) -> None:
        exporters = {**_EXPORTERS, **world.installed().exporters}
        exporter = exporters[choose(self.out.suffix, exporters, "kind of file")]
        from neuroevo.runs.api import load

        agent = load(self.checkpoint, set=self.changes, member=self.member, trust=self.trust)
        resolve_name(exporter)(agent, self.out.expanduser())
        print(f"Wrote {self.out}", file=sys.stderr)


if __name__ == "__main__":
    cli.main(Export)
