"""`python -m neuroevo.play`"""

import secrets
from dataclasses import dataclass
from typing import Annotated

import tyro

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo.protocol import tables, world
from neuroevo_envs.core.errors import InputError, choose

_FIRST = next(iter(world.installed().playable), "")


@dataclass
class Play(cli.Playing):
    """Play a game yourself.

    The window lists the game's keys. P pauses, + and - change the speed, R restarts, N starts a new
    game and Esc quits.
    """

    game: Annotated[tyro.conf.Positional[str], shown_as("GAME")] = _FIRST
    """A bundled game's name, or any env with discrete actions, as ID or module:ID."""
    against: Annotated[str | None, shown_as("CHECKPOINT")] = None
    """An agent that plays the same seed alongside."""
    seed: Annotated[int | None, shown_as("S")] = None
    """The first game's seed. By default, a random one."""
    speed: Annotated[float, shown_as("X")] = 1.0
    """Play this many times as fast."""
    pace: Annotated[float | None, shown_as("X")] = None
    """Run in real time, at this many steps a second. A step without a key repeats the last."""
    idle: Annotated[str | None, shown_as("ACTION")] = None
    """Run in real time, and play this action, by name or number, while no key is pressed."""

    def run(self) -> None:
        from neuroevo.engines import Task
        from neuroevo.viewing.windows import playback
        from neuroevo.viewing.windows.human import HumanGame

        env_id, pace = world.game_named(self.game)
        cli.check_speed(self.speed)
        if self.pace is not None and not 0.1 <= self.pace <= 1000:
            raise InputError(f"--pace should be from 0.1 to 1000, not {self.pace}")
        for key in self.changes:
            choose(key, ["env"], "table")
        rival = self.load(self.against) if self.against else None
        task = Task(env_id, **tables.get(self.changes, "env", {}))
        if rival:
            if not hasattr(rival, "task") or rival.task.id != task.id:
                raise InputError(f"{self.against} does not play {self.game}")
            task = rival.task  # the same rules for both

        playback.require_display("To see an agent play instead, use render with --out")
        first = secrets.randbelow(10**6) if self.seed is None else self.seed

        def game(turn: int) -> HumanGame:
            theirs = rival and rival.replay(first + turn)
            return HumanGame(task, first + turn, self.pace or pace, theirs, self.idle)

        playback.Playback(f"neuroevo: {self.game}", game, speed=self.speed).run()


if __name__ == "__main__":
    cli.main(Play)
