"""`neuroevo tournament`"""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from neuroevo import cli, round_robin
from neuroevo.cli import shown_as
from neuroevo.protocol import tables
from neuroevo.tools import spreadsheet, variations
from neuroevo_envs.core.errors import InputError, choose

if TYPE_CHECKING:
    from neuroevo_envs.organisms.settings import World

_SEARCHES = {"p": "food_prob", "q": "double_prob"}
_MAX_WORLDS, _GAMES = 1000, 20
_OF_ORGANISMS = ("players", "solo", "world", "vary", "lowest", "watch", "speed")


@dataclass
class Tournament(round_robin.Tournament):
    """Play agents against each other, for a cross table and ratings, or play Organisms species.

    With no PLAYER, it plays Organisms. The flags from --players on are for that alone.
    """

    players: Annotated[str, shown_as("A,B")] = "classic"
    """Names, .py files or checkpoints. classic stands for idle, checkerboard, life-cycle, octopus,
    farmland and roamer. There are also farmland-compact, surveyor, organisms and organisms-contest.
    """
    games: Annotated[int | None, shown_as("N")] = None
    """How many games each pair plays, by default 200. In Organisms, how many seeds, by default 20.
    """
    solo: bool = False
    """Play each player alone."""
    world: Annotated[str, shown_as("tournament|default|lean")] = "tournament"
    """The settings that --set changes. tournament is 23 x 36 for 20,000 rounds, default is the
    env's own, and lean is that with q = 0.002."""
    vary: Annotated[tyro.conf.UseAppendAction[list[str]], shown_as("KEY=A,B,C")] = field(
        default_factory=list
    )
    """Play at each value of a setting, as in --vary env.food_prob=0.01,0.003."""
    lowest: Annotated[str | None, shown_as("p|q")] = None
    """Search for the lowest p or q that each player survives alone."""
    watch: bool = False
    """Show the game of --seed in a window."""
    out: Annotated[Path | None, shown_as("FILE")] = None
    """The same as --plot. In Organisms, a .gif, .mp4 or .png of the game of --seed."""
    speed: Annotated[float, shown_as("X")] = 1.0
    """Show it this many times as fast."""

    def run(self) -> None:
        if not self.entrants:
            self._run_organisms()
            return
        for flag in _OF_ORGANISMS:
            if getattr(self, flag) != getattr(Tournament(), flag):
                raise InputError(f"--{flag} is for Organisms, whose players go in --players A,B")
        super().run()

    @property
    def _games(self) -> int:
        return _GAMES if self.games is None else self.games

    def _run_organisms(self) -> None:
        from neuroevo.playing.agent import check_user_seeds

        if self._games < 1:
            raise InputError(f"--games should be at least 1, not {self.games}")
        is_shown = self.watch or self.out
        check_user_seeds(self.seed, 1 if is_shown else self._games)
        if is_shown:
            self._show()
        else:
            self._play()

    def _play(self) -> None:
        from neuroevo.engines import Compute
        from neuroevo.plots import curves
        from neuroevo.worlds.organisms import games, plots, standings

        worlds, lowest = self._worlds(), self._searched()
        if lowest in worlds[0][0]:
            raise InputError(f"--lowest searches {lowest}, so --vary cannot set it")
        if self.plot:
            curves.check_suffix(self.plot)
        rows = games.play(
            self.players,
            worlds,
            range(self.seed, self.seed + self._games),
            solo=self.solo,
            lowest=lowest,
            workers=Compute.parse({"threads": self.threads}).threads,
            trust=self.trust,
        )
        varied, world = worlds[0]
        summary = standings.summarise(rows, list(varied), solo=self.solo)
        shared = world.model_dump(mode="json", exclude={*varied, lowest or ""})
        title = self._title(shared, lowest)
        figures = standings.as_data(summary) | {"games": self._games, "seed": self.seed}
        self.report(figures | {"env": shared}, f"{title}\n\n{standings.as_table(summary)}")
        if self.csv:
            spreadsheet.write_csv(rows, self.csv)
        if self.plot:
            curves.save(plots.draw(summary, title), self.plot)

    def _show(self) -> None:
        from neuroevo.playing import recording
        from neuroevo.viewing.tiles import Tiles
        from neuroevo.viewing.windows import playback
        from neuroevo.worlds.organisms.entrants import enter
        from neuroevo.worlds.organisms.scenes import TournamentGame

        for flag in ("vary", "lowest", "csv", "plot", "json", *["out"] * self.watch):
            if getattr(self, flag):
                shows = "--watch" if self.watch else "--out"
                raise InputError(f"{shows} shows one game, so it cannot go with --{flag}")
        cli.check_speed(self.speed)
        if self.out:
            recording.check_suffix(self.out)
        else:
            playback.require_display("Write a file with --out game.gif, .mp4 or .png")
        ((_, world),), entrants = self._worlds(), enter(self.players, trust=self.trust)

        def scene(turn: int) -> Any:
            def game(table: Any) -> TournamentGame:
                return TournamentGame(table, world, self.seed + turn, every_round=self.watch)

            if self.solo and len(entrants) > 1:
                return Tiles({each.name: game([each]) for each in entrants}, columns=2)
            return game(entrants)

        if self.out:
            recording.save(scene(0), self.out, self.speed)
            print(f"Wrote {self.out}", file=sys.stderr)
        else:
            playback.Playback("neuroevo: tournament", scene, speed=self.speed).run()

    def _searched(self) -> str | None:
        if self.lowest is None:
            return None
        name = choose(self.lowest, [*_SEARCHES, *_SEARCHES.values()], "setting for --lowest")
        return _SEARCHES.get(name, name)

    def _worlds(self) -> list[tuple[dict[str, Any], World]]:
        """Each combination of the varied settings, and its world."""
        from neuroevo_envs.organisms.settings import WORLDS, World

        named = WORLDS[choose(self.world, WORLDS, "world")]
        base = tables.merged(named, _env_table(self.changes, "--set"))
        varied = {}
        for key, values in variations.parse(self.vary).items():
            (name,) = _env_table(tables.merged({}, {key: 0}), "--vary")
            varied[choose(name, World.model_fields, "key")] = values
        if variations.count(varied) > _MAX_WORLDS:
            raise InputError(f"--vary makes more than the limit of {_MAX_WORLDS:,} worlds")
        worlds = dict.fromkeys(
            World.parse(tables.merged(base, {k: tables.parse_value(v) for k, v in typed.items()}))
            for typed in variations.combinations(varied)
        )
        return [({key: getattr(world, key) for key in varied}, world) for world in worlds]

    def _title(self, shared: dict[str, Any], lowest: str | None) -> str:
        from neuroevo_envs.organisms.settings import World

        kind = f"Lowest {lowest} survived alone" if lowest else "Alone" if self.solo else "Together"
        settings = [
            f"{key} {value}"
            for key, value in shared.items()
            if key in ("rows", "cols", "rounds") or value != World.model_fields[key].default
        ]
        seeds = f"seeds {self.seed} to {self.seed + self._games - 1}"
        figures = "Medians" if lowest else "Means at the end"
        return f"{kind}: {', '.join(settings)}\n{figures} on {seeds}, with 95% confidence intervals"


def _env_table(changes: dict[str, Any], flag: str) -> dict[str, Any]:
    for key, table in changes.items():
        if key.lower() != "env" or not isinstance(table, dict):
            raise InputError(f"{flag} takes the world's settings, such as env.rows, not {key!r}")
    return dict(tables.get(changes, "env", {}))
