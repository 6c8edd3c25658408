"""`python -m neuroevo.export`"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, NamedTuple

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo.protocol import world
from neuroevo_envs.core.errors import InputError


class _Form(NamedTuple):
    """A kind of file."""

    take: Callable[[], Any]
    """Gives what `write` needs of the agent, or refuses an agent that has no such form."""
    write: Callable[[Any, Path], None]

    def obstacle(self) -> str | None:
        try:
            self.take()
        except InputError as error:
            return str(error)
        return None


@dataclass
class Export(cli.Overrides, cli.Picking):
    """Write an agent as source code, as a page to share, or as an ONNX graph."""

    checkpoint: cli.CheckpointName
    """A file, a run folder or a shipped name."""
    out: Annotated[Path, shown_as("FILE")]
    """Its suffix chooses the form: .py, .js, .mjs, .h, .html, .onnx, or a world's own."""
    player: Annotated[str | None, shown_as("NAME")] = None
    """Where the seats have different policies, the one to write. A page shows them all."""
    seed: Annotated[int | None, shown_as("S")] = None
    """The game that a page shows. By default, one in which the agent's score is typical."""

    def run(self) -> None:
        from neuroevo.playing.actor import actor_of

        suffix = self.out.suffix.lower()
        if self.seed is not None and suffix != ".html":
            raise InputError("--seed picks the game that a page shows, so it needs --out FILE.html")
        agent = self._load(self.checkpoint, self.member)
        if self.player is not None:
            actor_of(agent, self.player)  # a wrong name is no fault of one form
        forms = self._forms(agent)
        unknown = f"export writes no such kind of file as {self.out}"
        if cause := forms[suffix].obstacle() if suffix in forms else unknown:
            raise InputError(cause + _advice(forms))
        forms[suffix].write(forms[suffix].take(), self.out.expanduser())
        print(f"Wrote {self.out}", file=sys.stderr)

    def _load(self, checkpoint: str | Path, member: int | None = None) -> Any:
        from neuroevo.runs.api import load

        return load(checkpoint, set=self.changes, member=member, trust=self.trust)

    def _forms(self, agent: Any) -> dict[str, _Form]:
        """By suffix."""
        from neuroevo.playing.actor import actor_of, actors_of
        from neuroevo.tools.exporting import onnx_graph, source
        from neuroevo.tools.exporting.blueprint import Blueprint

        actor = partial(actor_of, agent, self.player)
        forms = dict.fromkeys(
            source.LANGUAGES, _Form(lambda: Blueprint.of(actor()), source.export_source)
        )
        forms[".html"] = _Form(partial(actors_of, agent), lambda _, path: self._page(agent, path))
        forms[".onnx"] = _Form(actor, onnx_graph.export_onnx)
        for suffix, names in world.installed().exporters.items():
            take, write = map(resolve_name, names)
            forms[suffix] = _Form(partial(take, agent), write)
        return forms

    def _page(self, agent: Any, path: Path) -> None:
        from neuroevo.viewing.page.page import Origin, export_page

        origin = Origin(self.checkpoint, self.trust, self._load)
        export_page(agent, path, origin, self.seed)
        if origin.run is None:
            print("Only a run folder's page has curves and earlier generations.", file=sys.stderr)


def _advice(forms: dict[str, _Form]) -> str:
    *others, last = [suffix for suffix, form in forms.items() if not form.obstacle()] or [""]
    return last and f". End --out in {', '.join(others)}{' or ' * bool(others)}{last}"


if __name__ == "__main__":
    cli.main(Export)
