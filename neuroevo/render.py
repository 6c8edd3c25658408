"""`python -m neuroevo.render`"""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo_envs.core.errors import InputError

if TYPE_CHECKING:
    from neuroevo.protocol.evolution import Scene

_MAX_GAMES = 64
_TIMELAPSE = "timelapse.gif"
_CORES_WHILE_FOLLOWING = 0.15
_CLASHES = {
    "population": ("timelapse", "champions", "games", "panel", "network"),
    "timelapse": ("champions", "games", "follow"),
    "against": ("population", "timelapse"),
    "member": ("members", "champions", "population", "timelapse"),
    "members": ("champions", "population", "timelapse"),
}


@dataclass
class Render(cli.Playing, cli.Picking, cli.Opposing):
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
    champions: bool = False
    """Show a run's champions from early to late, side by side on the same games."""
    population: bool = False
    """Show a run's generations in turn, each with many of its genomes playing at once."""
    timelapse: bool = False
    """Write a run's champions, from first to best, to --out, or to timelapse.gif in its folder."""
    generations: Annotated[str | None, shown_as("A,B,C")] = None
    """Which generations those three show. By default, a few from the first to the last."""
    members: Annotated[int | None, shown_as("N")] = None
    """Tile this many agents of an archive or a front, as unlike each other as can be."""
    panel: bool = False
    """Show what the policy sees and how it rates each move."""
    network: bool = False
    """Show the network as it plays: its inputs, weights, activations and actions."""
    speed: Annotated[float, shown_as("X")] = 1.0
    """Play this many times as fast."""
    steps: Annotated[int | None, shown_as("N")] = None
    """End a file after this many steps."""
    follow: bool = False
    """Keep playing, and take up each new best, or generation, of a run that is still training."""

    def run(self) -> None:
        from neuroevo.playing import recording
        from neuroevo.runs.loading import find_checkpoint
        from neuroevo.viewing.windows import playback

        self._check_flags()
        if out := self.out or (self.timelapse and self._folder("--timelapse") / _TIMELAPSE):
            recording.check_suffix(out)
            recording.save(self._scenes()(0), out, self.speed, self.steps)
            print(f"Wrote {out}", file=sys.stderr)
            return

        scenes = self._scenes()
        playback.require_display("Write a file with --out game.gif, .mp4 or .png")
        playback.Playback(
            f"neuroevo: {self.checkpoint}",
            scenes,
            speed=self.speed,
            follow=find_checkpoint(self.checkpoint) if self.follow else None,
            cores=_CORES_WHILE_FOLLOWING if self.follow else 1,
        ).run()

    def _check_flags(self) -> None:
        if not 1 <= self.games <= _MAX_GAMES:
            raise InputError(f"--games should be from 1 to {_MAX_GAMES}, not {self.games}")
        if self.steps is not None and self.steps < 0:
            raise InputError(f"--steps should be 0 or more, not {self.steps}")
        if self.follow and self.out:
            raise InputError("--follow needs a window, so it cannot go with --out")
        if self.generations is not None and not (
            self.champions or self.timelapse or self.population
        ):
            raise InputError(
                "--generations picks among a run's generations, so it needs --champions, "
                "--timelapse or --population"
            )
        for flag, others in _CLASHES.items():
            for other in others:
                if self._is_given(flag) and self._is_given(other):
                    raise InputError(f"--{flag} cannot go with --{other}")
        cli.check_speed(self.speed)

    def _is_given(self, flag: str) -> bool:
        return bool(getattr(self, flag) != getattr(type(self), flag))

    def _folder(self, flag: str) -> Path:
        from neuroevo.logs import layout

        path = Path(self.checkpoint).expanduser()
        if not ((path / layout.LAST).is_file() or layout.champions(path)):
            raise InputError(
                f"{flag} needs a run folder, which train makes, and {self.checkpoint} is none"
            )
        return path

    def _scenes(self) -> Callable[[int], Scene]:
        """From a game's turn, 0 at first, to what is shown."""
        from neuroevo.engines import Compute
        from neuroevo.viewing.history.population import Generations
        from neuroevo.viewing.history.timelapse import milestones_of, timelapse

        if self.population:
            compute = Compute.parse({"engine": self.engine or "auto", "threads": 1})
            run = Generations(self._folder("--population"), compute, self.changes, self.trust)
            if self.follow:
                return lambda turn: run.live(self.seed + turn, is_training=lambda: True)
            return lambda turn: run.story(self.seed + turn, self.generations)
        if self.timelapse:
            folder = self._folder("--timelapse")
            files = milestones_of(folder, self.generations, self.trust)
            champions = {generation: self.load(path) for generation, path in files.items()}
            return lambda _: timelapse(folder, champions, self.seed, self._with_sidebars)
        agents = self._agents()
        return lambda turn: self._scene(
            self._agents() if self.follow else agents, self.seed + turn * self.games
        )

    def _agents(self) -> dict[str, Any]:
        """Who plays, by caption."""
        from neuroevo.viewing.history.champions import pick_champions

        if self.members is not None:
            from neuroevo.viewing.members import spread

            spread_out = spread(self.checkpoint, self.members, _MAX_GAMES // self.games, self.trust)
            return {name: self.load(self.checkpoint, each) for name, each in spread_out.items()}
        if not self.champions:
            return {"": self.load(self.checkpoint, self.member)}
        picked = pick_champions(self._folder("--champions"), self.generations)
        if len(picked) * self.games > _MAX_GAMES:
            raise InputError(
                f"{len(picked)} champions on {self.games} games each is past the limit of "
                f"{_MAX_GAMES} games in one picture"
            )
        return {f"generation {number}": self.load(path) for number, path in picked.items()}

    def _scene(self, agents: dict[str, Any], seed: int) -> Scene:
        """Several agents on several games get a column for each agent and a row for each game."""
        from neuroevo.viewing.tiles import Tiles

        rival = self.opposed(next(iter(agents.values())), self.against)
        scenes: dict[str, Scene] = {
            f"{name}, seed {each}".removeprefix(", "): self._with_sidebars(
                agent.replay(each, **rival)
            )
            for each in range(seed, seed + self.games)
            for name, agent in agents.items()
        }
        if len(scenes) == 1 and not self.champions:
            return next(iter(scenes.values()))
        return Tiles(scenes, len(agents) if min(len(agents), self.games) > 1 else None)

    def _with_sidebars(self, replay: Scene) -> Scene:
        from neuroevo.viewing.sidebars.network import NetworkView
        from neuroevo.viewing.sidebars.panel import Panel
        from neuroevo.viewing.sidebars.scene import WithSidebars

        kinds = [
            kind for kind, is_on in ((NetworkView, self.network), (Panel, self.panel)) if is_on
        ]
        return WithSidebars(replay, kinds) if kinds else replay


if __name__ == "__main__":
    cli.main(Render)
