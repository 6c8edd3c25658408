"""Who enters a tournament, and its cross table as text and as data."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from neuroevo.logs import layout
from neuroevo.playing.agent import check_user_seeds
from neuroevo.playing.seated.agent import SeatedAgent
from neuroevo.playing.seated.cross_table import CrossTable, cross_table
from neuroevo.playing.seated.duels import games_a_round
from neuroevo.text.table import text_table
from neuroevo.text.words import amount
from neuroevo_envs.core.errors import InputError

MAX_PLAYERS = 64
_CHAMPIONS = 8


def enter(
    given: Sequence[str], rival: Callable[[str], Any], load: Callable[[str | Path], Any]
) -> dict[str, Any]:
    """Players by name. `rival` opens any player, and `load` a checkpoint with changed settings."""
    if not 1 <= len(given) <= MAX_PLAYERS:
        raise InputError(f"name from 1 to {MAX_PLAYERS} players, as in: tournament runs/a runs/b")
    players, seen = dict[str, Any](), Counter[str]()
    for name in given:
        seen[name] += 1
        player, has_host = rival(name), any(isinstance(p, SeatedAgent) for p in players.values())
        if isinstance(player, SeatedAgent) and not has_host:
            player = load(name)  # its game is the one played
        players[name + f"#{seen[name]}" * (seen[name] > 1)] = player
    if len(given) > 1:
        return players
    kept = list(layout.champions(Path(given[0]).expanduser()).items())
    places = np.unique(np.linspace(0, len(kept) - 1, min(_CHAMPIONS, len(kept))).round())
    champions = {f"generation {n}": load(path) for n, path in (kept[int(at)] for at in places)}
    return {"best": players[given[0]], **champions} if champions else players | {"random": "random"}


def play(players: dict[str, Any], games: int, seed: int) -> CrossTable:
    host = next((each for each in players.values() if isinstance(each, SeatedAgent)), None)
    if host is None:
        raise InputError("a tournament needs a run or a checkpoint, whose game it plays")
    host.check_has_rivals()
    rounds = math.ceil(games / games_a_round(len(host.sides)))
    check_user_seeds(seed, rounds)
    return cross_table(players, host, range(seed, seed + rounds))


def as_text(table: CrossTable) -> str:
    numbers = [str(place) for place in range(1, len(table.names) + 1)]
    rows = [
        [
            numbers[row],
            name,
            f"{table.ratings[row]:+z,.0f}",
            "{:+z,.0f} to {:+z,.0f}".format(*table.intervals[row]),
            f"{table.shares[row]:.0%}",
            *("." if row == at else f"{v:+z,.2f}" for at, v in enumerate(table.rewards[row])),
        ]
        for row, name in enumerate(table.names)
    ]
    headings = ["", "player", "rating", "95% interval", "mixture", *numbers]
    return (
        f"Each pair played {amount(table.games, 'game')}, from every side, on seeds "
        f"{table.seeds[0]:,} to {table.seeds[-1]:,}.\nA numbered column has each row's mean reward "
        "against that player. No player beats the mixture.\n\n"
        + text_table(headings, rows, labels=2)
    )


def as_data(table: CrossTable) -> dict[str, Any]:
    def against(values: Any, row: int) -> dict[str, float]:
        return {name: values[row, at].item() for at, name in enumerate(table.names) if at != row}

    players = {
        name: {
            "rating": table.ratings[row].item(),
            "interval": table.intervals[row].tolist(),
            "mixture": table.shares[row].item(),
            "rewards": against(table.rewards, row),
            "points": against(table.points, row),
        }
        for row, name in enumerate(table.names)
    }
    return {"games": table.games, "seed": table.seeds[0], "players": players}


def as_rows(table: CrossTable) -> list[dict[str, Any]]:
    return [
        {"player": name, "rating": own["rating"]}
        | dict(zip(("low", "high"), own["interval"], strict=True))
        | {"mixture": own["mixture"]}
        | {f"against {other}": own["rewards"].get(other) for other in table.names}
        for name, own in as_data(table)["players"].items()
    ]
