"""The engine for PettingZoo envs."""

import torch

from neuroevo.engines.compute import Compute
from neuroevo.engines.matches import Episodes, Matches
from neuroevo.engines.seated.host import Host
from neuroevo.engines.seated.movers import Brains, GenomePlayer, Player, RandomPlayer
from neuroevo.engines.seated.seating import Lineup
from neuroevo.engines.seated.task import PettingZooTask


class PettingZooEngine:
    name = "torch"

    def __init__(self, task: PettingZooTask, lineup: Lineup, compute: Compute) -> None:
        self.task, self.compute = task, compute
        self._host = Host(task.recipe, task.seating)
        self._brains = Brains(task.id, lineup, compute)
        self._random = RandomPlayer(task.id, task.seating)

    def play_matches(self, matches: Matches, *, exact: bool = True) -> Episodes:
        singly, lineup = matches.singly(), matches.policy
        assert isinstance(lineup, Lineup)
        players: list[Player] = [GenomePlayer(self._brains, lineup, g) for g in matches.genomes]
        players.append(self._random)
        tables = [[players[each] for each in row] for row in singly.players.tolist()]
        played = self._host.play(tables, singly.seeds.flatten().tolist())
        shape = matches.seeds.shape
        return {
            "reward": torch.from_numpy(played.rewards).view(*shape, matches.players.shape[1]),
            "steps": torch.from_numpy(played.steps).double().view(shape),
        }

    def close(self) -> None:
        self._host.close()
