"""`neuroevo builder`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from neuroevo import cli
from neuroevo.cli import shown_as


@dataclass
class Builder(cli.Overrides):
    """Make or edit an arena entity in a window, and try it against evolved rivals.

    Up and Down choose a percept. With Ctrl, N starts anew, O opens, S saves, Shift+S saves under
    another name, T tries the entity and Q quits.
    """

    entity: Annotated[tyro.conf.Positional[Path | None], shown_as("ENTITY")] = None
    """A .toml file to edit, or to create on saving."""
    rivals: Annotated[str, shown_as("CHECKPOINT")] = "arena"
    """A run or checkpoint of the classic recipe, whose population the entity is tried against."""

    def run(self) -> None:
        from neuroevo.viewing.windows.playback import require_display
        from neuroevo.worlds.arena.builder.draft import Draft
        from neuroevo.worlds.arena.builder.tryout import arena_with_rivals
        from neuroevo.worlds.arena.builder.window import BuilderWindow

        draft = Draft.at(self.entity.expanduser()) if self.entity else Draft()
        arena = arena_with_rivals(self.rivals, self.changes)
        require_display("An entity is a TOML file, so any text editor will do instead")
        BuilderWindow(draft, arena).run()
