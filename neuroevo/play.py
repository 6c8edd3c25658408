"""`python -m neuroevo.play`"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo.protocol import tables, world
from neuroevo_envs.core.errors import InputError, SeveralSeatsError, choose

_FIRST = next(iter(world.installed().playable), "")


@dataclass
class Play(cli.Playing):
    """Play a game yourself.

    The window lists the game's keys. P pauses, + and - change the speed, R restarts, N starts a new
    game and Esc quits.
    """

    game: Annotated[tyro.conf.Positional[str], shown_as("GAME")] = _FIRST
    """A bundled game's name, any env as ID or module:ID, or a PettingZoo env as module:function."""
    against: Annotated[str | None, shown_as("RIVAL")] = None
    """Your rival: an agent, `random` or MODULE:FUNCTION. By default it is a bundled game's shipped
    agent, or else random. In a game of one seat, an agent plays the same seed alongside."""
    seat: Annotated[str | None, shown_as("SEAT")] = None
    """Yours, by name or from 0. By default the first, and in a game of turns each in turn."""
    seed: Annotated[int | None, shown_as("S")] = None
    """The first game's seed. By default, a random one."""
    speed: Annotated[float, shown_as("X")] = 1.0
    """Play this many times as fast."""
    pace: Annotated[float | None, shown_as("X")] = None
    """Run in real time, at this many steps a second. A step without a key repeats the last."""
    idle: Annotated[str | None, shown_as("ACTION")] = None
    """Run in real time, and play this action, by name or number, while no key is pressed."""

    def run(self) -> None:
        from neuroevo.viewing.windows import playback

        playable = world.game_named(self.game)
        cli.check_speed(self.speed)
        if self.pace is not None and not 0.1 <= self.pace <= 1000:
            raise InputError(f"--pace should be from 0.1 to 1000, not {self.pace}")
        for key in self.changes:
            choose(key, ["env"], "table")
        first = secrets.randbelow(10**6) if self.seed is None else self.seed
        task = self._task(playable.env_id)
        is_alone = getattr(task, "seats", None) == 1
        games = (self._alone if is_alone else self._versus)(task, playable, first)
        playback.require_display("To see an agent play instead, use render with --out")
        playback.Playback(f"neuroevo: {self.game}", games, speed=self.speed).run()

    def _task(self, env_id: str) -> Any:
        from neuroevo.engines import Task
        from neuroevo.engines.seated.task import seated_task

        settings = tables.get(self.changes, "env", {})
        try:
            return Task(env_id, **settings)
        except SeveralSeatsError:
            return seated_task({"id": env_id} | settings)

    def _agent(self, checkpoint: str, task: Any) -> Any:
        agent = self.load(checkpoint)
        if not hasattr(agent, "task") or agent.task.id != task.id:
            raise InputError(
                f"{checkpoint} does not play {self.game}. Give --against an agent that was "
                "trained on that game"
            )
        return agent

    def _alone(self, task: Any, playable: world.Playable, first: int) -> Callable[[int], Any]:
        from neuroevo.viewing.windows.human import HumanGame

        if self.seat is not None:
            raise InputError(f"{self.game} has one seat, so --seat has no use. Leave it out")
        rival = self._agent(self.against, task) if self.against else None
        task = rival.task if rival else task  # the same rules for both

        def game(turn: int) -> HumanGame:
            theirs = rival and rival.replay(first + turn)
            return HumanGame(task, first + turn, self.pace or playable.pace, theirs, self.idle)

        return game

    def _versus(self, task: Any, playable: world.Playable, first: int) -> Callable[[int], Any]:
        from neuroevo.viewing.windows.steering import Timing
        from neuroevo.viewing.windows.versus import Versus, seat_of

        rival: Any = self.against or playable.rival or "random"
        is_function = ":" in rival and not Path(rival).exists()
        if rival.lower() != "random" and not is_function:
            rival = self._agent(rival, task)
            task = rival.task
        seat = None if self.seat is None else seat_of(task, self.seat)
        timing = Timing(self.pace or playable.pace, self.idle)
        return lambda turn: Versus(task, first + turn, rival, timing, seat, turn)


if __name__ == "__main__":
    cli.main(Play)
