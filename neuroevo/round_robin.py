"""`neuroevo tournament`, for any game with several seats. A world may add flags of its own."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from neuroevo import cli
from neuroevo.cli import shown_as
from neuroevo_envs.core.errors import InputError

_GAMES = 200


@dataclass
class Tournament(cli.Playing, cli.Reporting):
    """Play agents against each other, for a cross table and ratings."""

    entrants: Annotated[tyro.conf.Positional[tuple[str, ...]], shown_as("[PLAYER ...]")] = ()
    """Runs or checkpoints from self-play, random, or MODULE:FUNCTION. One run: its champions."""
    games: Annotated[int | None, shown_as("N")] = None
    """How many games each pair plays. By default, 200."""
    seed: Annotated[int, shown_as("S")] = 0
    """The first game's seed. The rest follow it."""
    csv: Annotated[Path | None, shown_as("FILE")] = None
    """Write the table as a spreadsheet."""
    plot: Annotated[Path | None, shown_as("FILE")] = None
    """Draw the table, in a .png, .svg, .pdf or .jpg."""
    out: Annotated[Path | None, shown_as("FILE")] = None
    """The same as --plot."""

    def run(self) -> None:
        from neuroevo.plots import cross_table, curves
        from neuroevo.tools import spreadsheet, tournaments

        pictures = [each.expanduser() for each in (self.plot, self.out) if each]
        for path in pictures:
            curves.check_suffix(path)
        if (games := _GAMES if self.games is None else self.games) < 1:
            raise InputError(f"--games should be at least 1, not {games}")
        entrants = tournaments.enter(self.entrants, self.rival, self.load)
        table = tournaments.play(entrants, games, self.seed)
        self.report(tournaments.as_data(table), tournaments.as_text(table))
        if self.csv:
            spreadsheet.write_csv(tournaments.as_rows(table), self.csv)
        for path in pictures:
            curves.save(cross_table.draw(table), path)
            print(f"Wrote {path}", file=sys.stderr)
