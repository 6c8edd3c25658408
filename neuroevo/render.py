"""`python -m neuroevo.render`"""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo_envs.errors import InputError

if TYPE_CHECKING:
    from neuroevo.runs.evolution import Scene

_MAX_GAMES = 64


@dataclass
class Render(cli.Playing):
    """Show an agent playing, in a window or a file.

    In the window, Space pauses, Right steps, + and - change the speed, R restarts, N shows the next
    game and Esc quits.
    """

    checkpoint: cli.CheckpointName
    """A file, a run folder or a shipped name."""
    out: Annotated[Path | None, shown_as("FILE")] = None
    """Write a .gif or .mp4 of the game, or a .png of its last position."""
    seed: Annotated[int, shown_as("S")] = 0
    """Show the game that evaluate scores for this seed."""
    games: Annotated[int, shown_as("N")] = 1
    """Tile this many games, on the seeds from --seed on."""
    panel: bool = False
    """Show what the policy sees and how it rates each move."""
    speed: Annotated[float, shown_as("X")] = 1.0
    """Play this many times as fast."""
    steps: Annotated[int | None, shown_as("N")] = None
    """End a file after this many steps."""
    follow: bool = False
    """Keep playing, and take up each new best of a run that is still training."""

    def run(self) -> None:
        from neuroevo.viewing import playback, recording

        self._check_flags()
        if self.out:
            recording.check_suffix(self.out)
            recording.save(
                self._scene(self.load(self.checkpoint), self.seed), self.out, self.speed, self.steps
            )
            print(f"Wrote {self.out}", file=sys.stderr)
            return

        from neuroevo.runs.loading import find_checkpoint

        path, agent = find_checkpoint(self.checkpoint), self.load(self.checkpoint)
        playback.require_display("Write a file with --out game.gif, .mp4 or .png")
        playback.Playback(
            f"neuroevo: {self.checkpoint}",
            lambda turn: self._scene(
                self.load(self.checkpoint) if self.follow else agent, self.seed + turn * self.games
            ),
            speed=self.speed,
            follow=path if self.follow else None,
        ).run()

    def _check_flags(self) -> None:
        if not 1 <= self.games <= _MAX_GAMES:
            raise InputError(f"--games should be from 1 to {_MAX_GAMES}, not {self.games}")
        if self.steps is not None and self.steps < 0:
            raise InputError(f"--steps should be 0 or more, not {self.steps}")
        if self.follow and self.out:
            raise InputError("--follow needs a window, so it cannot go with --out")
        cli.check_speed(self.speed)

    def _scene(self, agent: Any, seed: int) -> Scene:
        from neuroevo.viewing.panel import WithPanel
        from neuroevo.viewing.tiles import Tiles

        scenes = {f"seed {each}": agent.replay(each) for each in range(seed, seed + self.games)}
        if self.panel:
            scenes = {caption: WithPanel(scene) for caption, scene in scenes.items()}
        return Tiles(scenes) if self.games > 1 else next(iter(scenes.values()))


if __name__ == "__main__":
    cli.main(Render)
