"""`python -m neuroevo.export`"""

import sys
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo.protocol import world
from neuroevo_envs.core.errors import InputError

_ONNX = "neuroevo.tools.onnx_export"
_EXPORTERS = {".onnx": (f"{_ONNX}:check_agent", f"{_ONNX}:export_onnx")}
"""As in `World.exporters`."""


@dataclass
class Export(cli.Overrides, cli.Picking):
    """Write an agent in a form that other programs and people can read."""

    checkpoint: cli.CheckpointName
    """A file, a run folder or a shipped name."""
    out: Annotated[Path, shown_as("FILE")]
    """Its suffix chooses the form: .onnx for a policy, or a world's own, such as .toml."""

    def run(self) -> None:
        from neuroevo.runs.api import load

        agent = load(self.checkpoint, set=self.changes, member=self.member, trust=self.trust)
        exporters, suffix = {**_EXPORTERS, **world.installed().exporters}, self.out.suffix.lower()
        obstacles = {each: _obstacle(check, agent) for each, (check, _) in exporters.items()}
        if cause := obstacles.get(suffix, f"export writes no such kind of file as {self.out}"):
            forms = " or ".join(each for each, obstacle in obstacles.items() if not obstacle)
            advice = f"End --out in {forms}" if forms else "It has no form that export writes"
            raise InputError(f"{cause}. {advice}")
        resolve_name(exporters[suffix][1])(agent, self.out.expanduser())
        print(f"Wrote {self.out}", file=sys.stderr)


def _obstacle(check: str, agent: object) -> str | None:
    try:
        resolve_name(check)(agent)
    except InputError as error:
        return str(error)
    return None


if __name__ == "__main__":
    cli.main(Export)
