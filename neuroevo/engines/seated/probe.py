"""What seeded random play shows of a PettingZoo env: who is on whose side, and what it sees."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from neuroevo.engines.seated.host import Host
from neuroevo.engines.seated.movers import RandomPlayer, Reader
from neuroevo.engines.seated.seating import Seating, Sides
from neuroevo.engines.seated.task import PettingZooTask
from neuroevo.policies.inputs import Moments
from neuroevo_envs.foreign.seated import Mover

_SEED = 1_499_990_000  # beside those of validation
_FEWEST_GAMES, _MOST_GAMES, _MOVES = 8, 200, 10_000
_SEEDS_COMPARED = 8
_TOGETHER = 0.9
"""Teammates' rewards have at least this correlation, in a game that also has rivals."""


class Findings(NamedTuple):
    sides: Sides
    steps: float
    """In a game, on average."""
    moves: float
    """The same, counting each agent's action."""
    has_chance: bool
    """Whether the same moves can give another game, under another seed."""
    moments: list[Moments | None]
    """Of each role's observations."""


def probe(task: PettingZooTask, seating: Seating) -> Findings:
    """An `InputError` if the env cannot be trained on."""
    watcher, rewards, steps = _Watcher(task.id, seating), [], 0
    table = [[watcher] * len(seating.names)]
    with closing(Host(task.recipe, seating.names)) as host:
        while len(rewards) < _FEWEST_GAMES or (
            len(rewards) < _MOST_GAMES and watcher.moves < _MOVES
        ):
            played = host.play(table, [_SEED + len(rewards)])
            rewards.append([*played.rewards[0], played.steps[0]])
            steps += int(played.steps[0])
        moments, moves, games = watcher.moments(), watcher.moves, set()
        for seed in range(_SEED, _SEED + _SEEDS_COMPARED):
            watcher.same_moves, watcher.digest = True, 0
            games.add((host.play(table, [seed]).rewards.tobytes(), watcher.digest))
            if len(games) > 1:
                break
    results, count = np.array(rewards), len(rewards)
    sides = sides_from(results[:, :-1], results[:, -1])
    return Findings(sides, steps / count, moves / count, len(games) > 1, moments)


def sides_from(rewards: NDArray[np.float64], steps: NDArray[np.float64]) -> Sides:
    """From each seat's reward in some games, [games, seats], and how long those lasted.

    All are one team, unless some gain where others lose. Where the rewards show nothing, each seat
    plays for itself: that can still learn teamwork, while a team of true rivals learns nothing.
    """
    games, seats = rewards.shape
    if not np.ptp(rewards, axis=0).any():
        return tuple((seat,) for seat in range(seats))
    # A long game may pay rivals alike for lasting, so only what its length leaves open counts.
    line = np.stack([np.ones(games), steps], 1)
    rest = rewards - line @ np.linalg.lstsq(line, rewards)[0]
    spread = np.linalg.norm(rest, axis=0)
    is_open = spread > 1e-9 * np.abs(rewards).max()
    if not is_open.any():  # the length tells all, as when the last to move wins
        rest = rewards - rewards.mean(0)
        spread = np.linalg.norm(rest, axis=0)
        is_open = spread > 0
    scaled = rest / np.where(is_open, spread, np.inf)
    correlation = scaled.T @ scaled
    beyond_chance = np.tanh((2.5 + np.log10(seats)) / np.sqrt(max(games - 4, 1)))
    cancel_out = np.square(rest.sum(1)).sum() < 0.25 * np.square(spread).sum()
    if not (cancel_out or correlation.min() < -beyond_chance):
        return (tuple(range(seats)),)
    count, labels = connected_components(correlation > _TOGETHER, directed=False)
    return tuple(tuple(np.flatnonzero(labels == side).tolist()) for side in range(count))


class _Watcher:
    """A random player that checks and sums what it sees."""

    def __init__(self, name: str, seating: Seating) -> None:
        self._seating, self._random = seating, RandomPlayer(name, seating)
        self._readers = [Reader(name, role) for role in seating.roles]
        self._sums = [np.zeros((3, len(reader.row))) for reader in self._readers]
        self.moves = self.digest = 0
        self.same_moves = False

    def mover(self, seat: int, seed: int) -> Mover:
        role = self._seating.role_of[seat]
        reader, sums = self._readers[role], self._sums[role]
        at_random = self._random.mover(seat, seat if self.same_moves else seed)

        def move(observation: Any, info: Mapping[str, Any]) -> Any:
            reader.read(observation, info)
            reader.check()
            sums[0, 0] += 1
            sums[1] += reader.row
            sums[2] += np.square(reader.row, dtype=np.float64)
            self.moves += 1
            if self.same_moves:
                self.digest = hash((self.digest, seat, reader.row.tobytes()))
            return at_random(observation, info)

        return move

    def moments(self) -> list[Moments | None]:
        return [
            Moments(int(sums[0, 0]), *torch.tensor(sums[1:])) if sums[0, 0] else None
            for sums in self._sums
        ]
