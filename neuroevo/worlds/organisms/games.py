"""A tournament's games, shared out over the cores."""

import math
import sys
from bisect import bisect_left
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, redirect_stdout
from functools import partial
from typing import Any, NamedTuple

from tqdm import tqdm

from neuroevo.worlds.organisms.entrants import Entrant, begin, enter
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.organisms.settings import World
from neuroevo_envs.processes import pools

MAX_GAMES = 10**6

LADDER = (0.0, *(float(f"{10 ** (step / 12):.2g}") for step in range(-60, 1)))
"""The chances that a search tries: 0, and twelve to a decade from 0.00001 to 1."""

_CELL_ROUNDS_PER_CALL = 10**6  # Ctrl-C waits for a call to return

Row = dict[str, Any]
"""How one player did in one game."""


class Fixture(NamedTuple):
    """One game, or with `lowest` one search."""

    players: tuple[int, ...]
    world: World
    varied: Mapping[str, Any]
    seed: int
    lowest: str | None


def play(
    players: str | Sequence[str],
    worlds: Sequence[tuple[Mapping[str, Any], World]],
    seeds: range,
    *,
    solo: bool = False,
    lowest: str | None = None,
    workers: int = 1,
    trust: bool = False,
) -> list[Row]:
    """Play each seed in each world, which comes with the settings that label its rows.

    With `lowest`, a setting's name, each seed is instead a search for the least value of it at
    which a player survives alone. The rows do not depend on the number of workers.
    """
    with redirect_stdout(sys.stderr):  # a player's prints must not land in `--json` output
        entrants = enter(players, trust=trust)
    everyone = tuple(range(len(entrants)))
    tables = [(each,) for each in everyone] if solo or lowest else [everyone]
    if (total := len(worlds) * len(tables) * len(seeds)) > MAX_GAMES:
        raise InputError(f"{total:,} games is past the limit of {MAX_GAMES:,}")
    for _, world in worlds:
        world.check_room(len(tables[0]))
    fixtures = [
        Fixture(table, world, varied, seed, lowest)
        for varied, world in worlds
        for table in tables
        for seed in seeds
    ]
    rejoin = (players if isinstance(players, str) else tuple(players), trust)
    with (
        redirect_stdout(sys.stderr),
        closing(_played(entrants, rejoin, fixtures, min(workers, total))) as played,
    ):
        unit, interval = "search" if lowest else "game", 0.2 if sys.stderr.isatty() else 10
        bar = tqdm(played, total=total, unit=unit, mininterval=interval, delay=1, leave=False)
        return [row for rows in bar for row in rows]


def play_game(entrants: Sequence[Entrant], world: World, seed: int) -> list[Row]:
    referee = begin(entrants, world, seed)
    match = referee.match
    while not match.is_over:
        referee.run(match.round + math.ceil(_CELL_ROUNDS_PER_CALL / world.cells))
    populations = match.tallies["population"].tolist()
    return [
        {
            "player": entrant.name,
            "survived": int(population > 0),
            "population": population,
            "energy": int(tally["energy"]),
            "won": int(0 < population == max(populations) and populations.count(population) == 1),
            "extinct_in": int(tally["extinct_in"]) or None,
        }
        for entrant, population, tally in zip(entrants, populations, match.tallies, strict=True)
    ]


def search(entrant: Entrant, world: World, seed: int, setting: str) -> Row:
    """The lowest rung of `LADDER` that it survives, by bisection, or infinity if there is none."""

    def survives(chance: float) -> bool:
        (row,) = play_game([entrant], world.model_copy(update={setting: chance}), seed)
        return bool(row["survived"])

    rung = bisect_left(LADDER, True, key=survives)
    return {"player": entrant.name, "lowest": (*LADDER, math.inf)[rung]}


def _played(
    entrants: list[Entrant], rejoin: tuple[Any, bool], fixtures: list[Fixture], workers: int
) -> Generator[list[Row], None, None]:
    """Compiled players release the GIL, so threads will do. Python players need processes."""
    # Compile now, once, and on the thread that Ctrl-C reaches.
    for table in dict.fromkeys(fixture.players for fixture in fixtures):
        begin([entrants[each] for each in table], fixtures[0].world, fixtures[0].seed).run(0)
    if workers == 1:
        yield from map(partial(_play_fixture, entrants), fixtures)
    elif any(entrant.load_player for entrant in entrants):
        make = partial(_player_of_fixtures, *rejoin)
        yield from pools.in_processes(make, fixtures, workers, "a tournament's worker process")
    else:
        yield from pools.in_threads(partial(_play_fixture, entrants), fixtures, workers)


def _play_fixture(entrants: Sequence[Entrant], fixture: Fixture) -> list[Row]:
    table = [entrants[each] for each in fixture.players]
    if fixture.lowest:
        rows = [search(table[0], fixture.world, fixture.seed, fixture.lowest)]
    else:
        rows = play_game(table, fixture.world, fixture.seed)
    return [{**fixture.varied, "seed": fixture.seed, **row} for row in rows]


def _player_of_fixtures(players: Any, trust: bool) -> Callable[[Fixture], list[Row]]:
    return partial(_play_fixture, enter(players, trust=trust))
