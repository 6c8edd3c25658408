"""A tournament's games, shared out over the cores."""

import math
import multiprocessing
import signal
import sys
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cache, partial
from multiprocessing.pool import ThreadPool
from typing import Any, NamedTuple

from tqdm import tqdm

from neuroevo.worlds.organisms.entrants import Entrant, begin, enter
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.organisms.settings import World
from neuroevo_envs.processes import waiting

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
        _played(entrants, rejoin, fixtures, min(workers, total)) as played,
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


@contextmanager
def _played(
    entrants: list[Entrant], rejoin: tuple[Any, bool], fixtures: list[Fixture], workers: int
) -> Iterator[Iterator[list[Row]]]:
    """Compiled players release the GIL, so threads will do. Python players need processes."""
    # Compile now, once, and on the thread that Ctrl-C reaches.
    for table in dict.fromkeys(fixture.players for fixture in fixtures):
        begin([entrants[each] for each in table], fixtures[0].world, fixtures[0].seed).run(0)
    if workers == 1:
        yield map(partial(_play_fixture, entrants), fixtures)
    elif any(entrant.load_player for entrant in entrants):
        ignore_ctrl_c = signal.signal, (signal.SIGINT, signal.SIG_IGN)
        with multiprocessing.get_context("spawn").Pool(workers, *ignore_ctrl_c) as processes:
            yield waiting.results_of(processes.imap(partial(_play_in_process, rejoin), fixtures))
    else:
        with ThreadPool(workers) as threads:
            yield waiting.results_of(threads.imap(partial(_play_fixture, entrants), fixtures))


def _play_fixture(entrants: Sequence[Entrant], fixture: Fixture) -> list[Row]:
    table = [entrants[each] for each in fixture.players]
    if fixture.lowest:
        rows = [search(table[0], fixture.world, fixture.seed, fixture.lowest)]
    else:
        rows = play_game(table, fixture.world, fixture.seed)
    return [{**fixture.varied, "seed": fixture.seed, **row} for row in rows]


def _play_in_process(rejoin: tuple[Any, bool], fixture: Fixture) -> list[Row]:
    with redirect_stdout(sys.stderr):
        return _play_fixture(_entered(*rejoin), fixture)


@cache
def _entered(players: Any, trust: bool) -> list[Entrant]:
    return enter(players, trust=trust)
