"""`python -m neuroevo.check_game`"""

import sys
from dataclasses import dataclass
from typing import Annotated

import tyro

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo.protocol import tables, world
from neuroevo_envs.core.errors import InputError, choose

_UNCOMPILED = "NUMBA_DISABLE_JIT is set, so what only compiling shows was not looked for."


@dataclass
class CheckGame(cli.Overrides, cli.Reporting):
    """Play a compiled game with checks on, and name the line of each mistake.

    It exits with 0 if the game is sound, and with 2 if not.
    """

    game: Annotated[tyro.conf.Positional[str], shown_as("ID")]
    """The game's id, as module:ID for one of your own."""

    def run(self) -> None:
        from neuroevo.engines.naming import resolved
        from neuroevo_envs import GAMES, checking, make_game
        from neuroevo_envs.compiled.kernels import IS_PLAIN_PYTHON

        for key in self.changes:
            choose(key, ["env"], "table")
        env_id = resolved(world.game_named(self.game).env_id, None)[1].rpartition(":")[2]
        if env_id not in GAMES:
            raise InputError(
                f"{self.game} is not the id of a compiled game, which register_game gives. Any "
                "other env is checked as train starts"
            )
        found = checking.check(make_game(env_id, **tables.get(self.changes, "env", {})))
        for fault in found.faults:
            print(f"error: {fault}", file=sys.stderr)
        count, played = len(found.faults), f"{found.episodes:,} episodes and {found.steps:,} steps"
        verdict = f"has {count} mistake{'s' * (count > 1)}" if count else f"is sound, in {played}"
        faults = [
            {"file": at and at.code.co_filename, "line": at and at.line, "cause": cause, "fix": fix}
            for _, at, cause, fix in found.faults
        ]
        self.report(
            {
                "sound": not count,
                "episodes": found.episodes,
                "steps": found.steps,
                "faults": faults,
            },
            f"{env_id} {verdict}." + f" {_UNCOMPILED}" * IS_PLAIN_PYTHON,
        )
        if count:
            sys.exit(2)


if __name__ == "__main__":
    cli.main(CheckGame)
