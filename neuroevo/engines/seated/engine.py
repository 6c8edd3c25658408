"""The engine for PettingZoo envs."""

import warnings
from contextlib import closing
from functools import partial

import torch

from neuroevo.engines.compute import Compute
from neuroevo.engines.engine import Deal
from neuroevo.engines.matches import Episodes, Matches, gathered
from neuroevo.engines.seated.brains import Brains
from neuroevo.engines.seated.host import Host, Played
from neuroevo.engines.seated.movers import RandomPlayer
from neuroevo.engines.seated.probe import keeps_state
from neuroevo.engines.seated.seating import Lineup
from neuroevo.engines.seated.task import PettingZooTask
from neuroevo.engines.stepped.workers import Ask, Workers
from neuroevo_envs.foreign.seated import SeatedRecipe

_AFRESH = "gets a new instance for each game, since one game was seen to affect the next"
_GAMES_A_CHECK = 32
"""From so many games on, one is played again."""


class PettingZooEngine:
    """It reuses an env from game to game, and shares the games out among worker processes.

    Those are shortcuts for playing each game in a new env in this process. So one game of each call
    is also played that way, and if it comes out otherwise, all games are from then on.
    """

    name = "torch"

    def __init__(self, task: PettingZooTask, lineup: Lineup, compute: Compute) -> None:
        self.task = task
        make = partial(_Games, task.recipe, lineup, compute)
        self._here = make()
        self._workers = Workers(task.id, self._here, make, compute.threads, self._objection)
        self._is_plain = keeps_state(task.recipe, task.seating)
        if self._is_plain:
            self._warn(_AFRESH)
        self._checked: tuple[Matches, Played] | None = None

    def play_matches(self, matches: Matches) -> Episodes:
        """Its `players` are places in its genomes, or -1 for random play."""
        singly = matches._replace(genomes=matches.genomes.cpu()).singly()
        results = None if self._is_plain else self._play_quickly(singly)
        results = results or _as_episodes(self._here.play(singly, afresh=True))
        return {name: v.view(*matches.seeds.shape, *v.shape[2:]) for name, v in results.items()}

    def play_dealt(self, matches: Matches, deal: Deal, *, exact: bool = True) -> Episodes:
        return deal(self.play_matches, matches)

    def close(self) -> None:
        self._workers.close()
        self._here.close()

    def _play_quickly(self, games: Matches) -> Episodes | None:
        """None, if a shortcut has been found to change a game."""
        count, shares = len(games.seeds), self._workers.play(games)
        results = gathered((count, 1), ((which, _as_episodes(each)) for which, each in shares))
        if not count or (count < _GAMES_A_CHECK and self._checked):
            return results
        place = int(games.seeds.sum() + games.seeds[0]) % count
        game = games.part(slice(place, place + 1))
        plain = self._here.play(game, afresh=True)
        self._checked = game, plain
        if all(v[0].equal(results[name][place]) for name, v in _as_episodes(plain).items()):
            return results
        if not self._here.play(game, afresh=True).equals(plain):
            self._warn("plays differently on the same seed, so this cannot be repeated exactly")
            return results
        self._is_plain = True
        self._workers.close()
        self._warn(_AFRESH)
        return None

    def _objection(self, ask: Ask) -> str | None:
        if self._checked and not ask(_Games.play, self._checked[0]).equals(self._checked[1]):
            return "it plays otherwise in a worker, as if this program had changed its code"
        return None

    def _warn(self, text: str) -> None:
        warnings.warn(f"{self.task.id} {text}", stacklevel=1)


class _Games:
    """What each process plays with."""

    def __init__(self, recipe: SeatedRecipe, lineup: Lineup, compute: Compute) -> None:
        self._host = Host(recipe, lineup.seating, seeds_lazily=True)
        self._brains = Brains(recipe.name, lineup, compute)
        self._random = RandomPlayer(recipe.name, lineup.seating)

    def play(self, matches: Matches, *, afresh: bool = False) -> Played:
        lineup, rows = matches.policy, matches.players.tolist()
        assert isinstance(lineup, Lineup)
        playing = matches.players[matches.players >= 0].unique()
        evolved = self._brains.players(lineup, matches.genomes[playing]) if len(playing) else []
        players = dict(zip(playing.tolist(), evolved, strict=True))
        players[-1] = self._random
        tables, seeds = [[players[each] for each in row] for row in rows], matches.seeds[:, 0]
        if not afresh:
            return self._host.play(tables, seeds.tolist())
        with closing(Host(self._host.recipe, self._host.seating)) as host:
            return host.play(tables, seeds.tolist(), afresh=True)

    def close(self) -> None:
        self._host.close()


def _as_episodes(played: Played) -> Episodes:
    rewards, steps = (torch.from_numpy(each).double()[:, None] for each in played)
    return {"reward": rewards, "steps": steps}
